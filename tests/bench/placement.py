"""Placing beside NVIDIA's go-gpuallocator, and how placing and loading grow with the cluster. Needs Go."""

import json
import os
import shutil
import subprocess
import tempfile
from itertools import combinations, pairwise, permutations
from pathlib import Path

from _go_and_rust import go_program
from _harness import BUILD, ROOT, Table, ours, timings

PEER, PEER_MODULE = "go-gpuallocator", "github.com/NVIDIA/go-gpuallocator/gpuallocator@v0.6.0"
PEER_SECONDS = 30
QUIET_CGO = {"CGO_CFLAGS": "-O2 -w"}


def build_peer():
    folder = ROOT / ".tools/peers/gpuallocator"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("placement_peer.go"), folder / "main.go")
    if not (folder / "go.sum").exists():
        (folder / "go.mod").write_text("module peer\n\ngo 1.21\n")
        subprocess.run(["go", "get", PEER_MODULE], cwd=folder, check=True)
    subprocess.run(["go", "build", "-o", "peer", "main.go"], cwd=folder, check=True, env={**os.environ, **QUIET_CGO})
    return folder / "peer"


def described(hardware):
    return timings([BUILD / "cli/accelplan", "topology", "--json", "--on", hardware])


def matrix(topology, key):
    layout = topology["layouts"][0]
    cells = [[0] * len(layout["devices"]) for _ in layout["devices"]]
    for link in layout["links"]:
        cells[link["a"]][link["b"]] = cells[link["b"]][link["a"]] = link[key] or 0
    return cells


def save(folder, topology):
    path = folder / "topology.json"
    path.write_text(json.dumps(topology))
    return path


def two_boards(board):
    """A machine of 16 devices: two of these boards, on different sockets."""
    layout = board["layouts"][0]
    second = [{**link, "a": link["a"] + 8, "b": link["b"] + 8} for link in layout["links"]]
    across = [{"a": a, "b": b, "type": "SYS", "lanes": None} for a, b in combinations(range(16), 2) if a < 8 <= b]
    return {
        "layouts": [{"devices": layout["devices"] * 2, "links": layout["links"] + second + across}],
        "machines": [{}],
    }


def compare_speed(
    table, peer, folder, name, topology, targets, program=lambda path: ours("placement", "machine", path)
):
    own = program(save(folder, topology))
    nvlinks = json.dumps(matrix(topology, "lanes")).encode()
    for count, times in targets.items():
        try:
            who, theirs = PEER, timings([peer, str(count)], input=nvlinks, timeout=PEER_SECONDS)
        except subprocess.TimeoutExpired:
            who, theirs = f"{PEER} stopped", PEER_SECONDS
        table.faster(f"{name}, k = {count}", own[str(count)], who, theirs, times)


def compare_rings(table, peer, folder, topology):
    speeds = matrix(topology, "bytes_per_s")

    def best_ring(devices):
        rings = ((devices[0], *rest, devices[0]) for rest in permutations(devices[1:]))
        return max(min(speeds[a][b] for a, b in pairwise(ring)) for ring in rings) / 1e9

    own = ours("placement", "rings", save(folder, topology))
    choices = timings([peer], input=json.dumps(matrix(topology, "lanes")).encode())
    theirs = {case: best_ring(choices[case]) for case in own}
    we_lose, they_lose = sum(own[c] < theirs[c] for c in own), sum(theirs[c] < own[c] for c in own)
    case = f"Slower rings in all {len(own)} cases of the DGX-1"
    table.row(case, we_lose, f"{PEER}, {they_lose}", f"{they_lose / len(own):.1%} of theirs", "none", we_lose == 0)


def cluster(board, machines, per_rack, per_block):
    entries = [
        {"name": f"n{i}", "layout": 0, "path": [f"b{i // per_block}", f"r{i // per_rack}"]} for i in range(machines)
    ]
    return {**board, "machines": entries}


def compare_scale(table, folder, board):
    # In the second shape no block holds the job, which is the harder search.
    for per_rack, per_block in ((10, 250), (16, 64)):
        small, large = (
            ours("placement", "cluster", save(folder, cluster(board, n, per_rack, per_block))) for n in (1250, 12500)
        )
        for state in small:
            case = f"128 of 12,500 machines, blocks of {per_block}, {state}"
            table.at_most(case, large[state], "of 1,250", small[state], 3)


def slurm_network(machines):
    racks = (f"SwitchName=r{i} Nodes=n[{10 * i}-{10 * i + 9}]\n" for i in range(machines // 10))
    blocks = (f"SwitchName=b{i} Switches=r[{25 * i}-{25 * i + 24}]\n" for i in range(machines // 250))
    return "".join([*racks, *blocks])


def kubernetes_nodes(machines):
    def node(i):
        layer, gpus = "topology.k8s.aws/network-node-layer-", {"nvidia.com/gpu": "8"}
        labels = {
            "node.kubernetes.io/instance-type": "p5.48xlarge",
            layer + "1": f"b{i // 250}",
            layer + "2": f"r{i // 10}",
        }
        return {"metadata": {"name": f"n{i}", "labels": labels}, "status": {"capacity": gpus, "allocatable": gpus}}

    return json.dumps({"items": [node(i) for i in range(machines)]})


def compare_loading(table, folder, source, text_of, *names):
    def load(machines):
        path = folder / "machines"
        path.write_text(text_of(machines))
        return min((ours("placement", "load", path, *names) for _ in range(5)), key=lambda run: run["seconds"])

    small, large = load(12_500), load(125_000)
    table.at_most(f"Loading 125,000 machines, {source}", large["seconds"], "12,500", small["seconds"], 12)
    own, other = (f"{run['peak_bytes'] / 2**20:.0f} MiB" for run in (large, small))
    ratio = large["peak_bytes"] / small["peak_bytes"]
    table.row("Its peak memory", own, f"12,500, {other}", f"{ratio:.2f}x", "at most 12x", ratio <= 12)


def main():
    peer, dgx1, hgx = build_peer(), described("p3.16xlarge"), described("p5.48xlarge")
    table = Table("Placement, from C unless it says otherwise")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compare_speed(table, peer, folder, "8 free GPUs (DGX-1)", dgx1, dict.fromkeys((2, 3, 4), 100))
        compare_speed(table, peer, folder, "The same, from Go", dgx1, dict.fromkeys((2, 3, 4), 20), go_program())
        targets = {**dict.fromkeys((2, 3, 4, 5), 100_000), 8: 100}
        compare_speed(table, peer, folder, "16 free GPUs (two DGX-1 boards)", two_boards(dgx1), targets)
        compare_rings(table, peer, folder, dgx1)
        compare_scale(table, folder, hgx)
        compare_loading(table, folder, "saved", lambda machines: json.dumps(cluster(hgx, machines, 10, 250)))
        compare_loading(table, folder, "topology.conf", slurm_network, "p5.48xlarge")
        compare_loading(table, folder, "Kubernetes", kubernetes_nodes)


if __name__ == "__main__":
    main()
