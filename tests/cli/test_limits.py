"""Input at a limit is read. Past it, input is refused in a process that is given too little memory to expand it."""

import json
import resource
import subprocess

import pytest
from safetensors_files import CONFIG, framed

MIB = 1 << 20
DEVICES = 4_194_304
TOPOLOGY, CATALOG, MODEL, MESH, TRITON = (
    ["topology", "--on"],
    ["catalog", "--catalog"],
    ["model"],
    ["mesh"],
    ["triton"],
)


def refusal(cli, *arguments, mebibytes=200):
    def confine():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB, mebibytes * MIB))

    # A sanitizer maps terabytes at the start.
    is_sanitized = b"__asan_init" in cli.path.read_bytes()
    command = [cli.path, *arguments, "--json"]
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, preexec_fn=None if is_sanitized else confine)
    assert done.returncode == 2, done.stdout[:300]
    return json.loads(done.stdout)["error"]


def nested(depth):
    return "[" * depth + "]" * depth


def saved(layout, machines, **more):
    return {"schema": "accelplan.topology/1", "layouts": [layout], "machines": [{}] * machines, **more}


def mesh(*shape, **more):
    return {"schema": "accelplan.mesh/1", "shape": shape, **more}


def tensor(rank):
    return framed({"a": {"dtype": "U8", "shape": [1] * rank, "data_offsets": [0, 1]}})


def pbtxt(rank):
    return f'name: "m" backend: "python" input {{ name: "a" data_type: TYPE_FP32 dims: {[1] * rank} }}'


def chain_of_switches(levels):
    return "SwitchName=s0 Nodes=n\n" + "".join(f"SwitchName=s{i} Switches=s{i - 1}\n" for i in range(1, levels))


def aliases(leaf):
    lines = [f"k0: &k0 {leaf}", *(f"k{i}: &k{i} [{', '.join([f'*k{i - 1}'] * 10)}]" for i in range(1, 10))]
    return "\n".join(lines) + "\n"


def kubernetes(*counts):
    labels = ({"nvidia.com/gpu.count": str(count)} for count in counts)
    return {"items": [{"metadata": {"name": f"n{i}", "labels": each}} for i, each in enumerate(labels)]}


# The command, the file's name, its content for a size, and the limit on that size.
EDGES = {
    "JSON nesting": (MODEL, "config.json", lambda n: json.dumps(CONFIG)[:-1] + f', "x": {nested(n - 1)}}}', 64),
    "YAML nesting": (TOPOLOGY, "t", lambda n: "- topology: t\n  ring: {rings: [{ring: r, nodes: n}]}\n"
                                              f"  x: {nested(n - 2)}\n", 64),
    "XML nesting": (TOPOLOGY, "t", lambda n: "<nvidia_smi_log><gpu><product_name>L4</product_name></gpu>"
                                             f"{'<a>' * (n - 1)}{'</a>' * (n - 1)}</nvidia_smi_log>", 64),
    "safetensors nesting": (MODEL, "m.safetensors",
                            lambda n: framed(f'{{"__metadata__": {nested(n - 1)}, '.encode() + tensor(1)[9:]), 64),
    "levels of switches": (TOPOLOGY, "t", chain_of_switches, 64),
    "safetensors rank": (MODEL, "m.safetensors", tensor, 32),
    "Triton rank": (TRITON, "config.pbtxt", pbtxt, 32),
    "mesh rank": (MESH, "m.json", lambda n: mesh(*[1] * n), 32),
    "layers": (MODEL, "config.json", lambda n: {**CONFIG, "num_hidden_layers": n}, 4096),
    "saved machine": (TOPOLOGY, "t", lambda n: saved({"devices": [{}] * n}, 1), 4096),
    "slurm.conf machine": (TOPOLOGY, "t", lambda n: f"NodeName=n Gres=gpu:{n}\n", 4096),
    "gres.conf machine": (TOPOLOGY, "t", lambda n: f"Name=gpu File=/dev/nvidia[1-{n}]\n", 4096),
    "slices": (TOPOLOGY, "t", lambda n: "Name=gpu Type=1g.5gb MultipleFiles=/dev/nvidia0,/dev/cap\n" * n, 64),
    "Kubernetes machine": (TOPOLOGY, "t", kubernetes, 4096),
    "CSV machine": (TOPOLOGY, "t", lambda n: "index, name\n" + "".join(f"{i}, L4\n" for i in range(n)), 4096),
    "XML machine": (TOPOLOGY, "t", lambda n: f"<nvidia_smi_log>{'<gpu/>' * n}</nvidia_smi_log>", 4096),
    "Neuron machine": (TOPOLOGY, "t", lambda n: [{"neuron_device": i} for i in range(n)], 4096),
}  # fmt: skip


@pytest.mark.parametrize("case", EDGES)
def test_a_limit_is_where_the_manual_says(cli, case):
    command, name, content, limit = EDGES[case]
    cli.write(name, content(limit))
    done = cli.run(*command, name, "--json")
    assert done.returncode in (0, 1), done.stdout
    cli.write(name, content(limit + 1))
    error = refusal(cli, *command, name)
    assert (error["status"], error["file"]) == ("limit", name)
    assert str(limit) in error["message"].replace(",", "")


LONG = "x" * 100_000
WIDEST = {"devices": [{}] * 4096}
EXPANSIONS = {
    "YAML values": (CATALOG, lambda: aliases("1")),
    "YAML text": (CATALOG, lambda: aliases(LONG)),
    "YAML in a paste": (TOPOLOGY, lambda: "apiVersion: v1\nkind: Node\nspec:\n  " + aliases("1").replace("\n", "\n  ")),
    "hosts": (TOPOLOGY, lambda: f"SwitchName=s Nodes=n[0-{DEVICES}]\n"),
    "hosts multiplied": (TOPOLOGY, lambda: "NodeName=" + "n[0-999999999]" * 8 + " CPUs=1\n"),
    "hosts in YAML": (TOPOLOGY, lambda: f"- topology: t\n  ring:\n    rings: [{{ring: r, nodes: 'n[0-{DEVICES}]'}}]\n"),
    "hosts that are down": (TOPOLOGY, lambda: f"NodeName=n CPUs=1\nDownNodes=n[0-{DEVICES}]\n"),
    "child switches": (TOPOLOGY, lambda: f"SwitchName=s Switches=s[0-{DEVICES}]\n"),
    "long host names": (TOPOLOGY, lambda: f"SwitchName=s Nodes={LONG}[1-9999]\n"),
    "a long switch name": (TOPOLOGY, lambda: f"SwitchName={LONG} Nodes=n[1-9999]\n"),
    "devices of hosts": (TOPOLOGY, lambda: "NodeName=n[0-1024] Gres=gpu:4096\n"),
    "a long type of hosts": (TOPOLOGY, lambda: f"NodeName=n[1-9999] Gres=gpu:{LONG}:1\n"),
    "devices of gres.conf": (TOPOLOGY, lambda: "NodeName=n[0-1024] Name=gpu Count=4096\n"),
    "saved devices": (TOPOLOGY, lambda: saved(WIDEST, 1025)),
    "a long saved product": (TOPOLOGY, lambda: saved({"devices": [{"product": LONG}]}, 9999)),
    "saved slices": (TOPOLOGY, lambda: saved({"devices": [{"slices": [{"profile": "1g.5gb"}] * 64}] * 64}, 9999)),
    "saved NICs": (TOPOLOGY, lambda: saved({**WIDEST, "nics": [{"name": "n"}] * 99_999}, 1)),
    "a long product of many": (TOPOLOGY, lambda: f"SwitchName=s Nodes=n[1-9999]\nindex, name\n0, {LONG}\n"),
    "lines": (TOPOLOGY, lambda: "\n" * (16 * MIB + 1)),
    "mesh devices": (MESH, lambda: mesh(DEVICES + 1)),
    "Triton nesting": (TRITON, lambda: "unknown {" * 65 + "}" * 65),
}  # fmt: skip


@pytest.mark.parametrize("case", EXPANSIONS)
def test_a_short_file_does_not_expand_past_a_limit(cli, case):
    command, content = EXPANSIONS[case]
    name = "input.yaml" if command == CATALOG else "input.json"
    cli.write(name, content())
    assert refusal(cli, *command, name)["status"] == "limit"


def test_a_long_path_is_not_repeated_past_the_limit(cli):
    cli.write("t", {**saved({"devices": [{}]}, 1), "machines": [{"path": [LONG]}]})
    assert refusal(cli, *TOPOLOGY, "t", "--nodes=9999")["status"] == "limit"


@pytest.mark.parametrize(
    "arguments",
    [
        [*TOPOLOGY, "4097xL4"],
        [*TOPOLOGY, f"{DEVICES // 8 + 1}xp5.48xlarge"],
        [*TOPOLOGY, "8xL4", f"--nodes={DEVICES // 8 + 1}"],
        ["mesh", "x".join("1" * 33)],
        ["mesh", "2048x2049"],
        ["tensor", "fp32", "x".join("1" * 33)],
    ],
)
def test_an_argument_past_a_limit_is_refused(cli, arguments):
    assert refusal(cli, *arguments)["status"] == "limit"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (TOPOLOGY, "t"),
        (CATALOG, "c.yaml"),
        (MESH, "m.json"),
        (TRITON, "config.pbtxt"),
        (MODEL, "config.json"),
        (MODEL, "model.safetensors.index.json"),
    ],
)
def test_a_file_that_is_too_large_is_not_read(cli, command, name):
    with cli.write(name, "{").open("r+b") as file:
        file.truncate(256 * MIB + 1)
    error = refusal(cli, *command, name)
    assert error["status"] == "limit" and "256 MiB" in error["message"]


def test_an_overlay_cannot_make_a_larger_machine(cli):
    cli.write("c.json", {"instances": [{"id": "big", "provider": "lab", "accelerator": "L4", "devices": 4097}]})
    assert "4096" in refusal(cli, *CATALOG, "c.json")["message"]
