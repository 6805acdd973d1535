"""Saves one file of each kind into the folder of the built release, in tests/samples/saved: write_saved.py BUILD"""

import json
import sys
import tempfile
from pathlib import Path

from exports import SAMPLES, SAVED
from host import Host
from jobs import options_from
from script import Script


def hardware(script):
    builder = script.topology_builder_create(None)
    for machine, name in enumerate(["a", "b"]):
        script.topology_builder_add_machine(builder, name, None, ["spine", f"leaf-{name}"])
        for index in range(2):
            script.topology_builder_add_device(builder, machine, "H100_SXM", f"GPU-{name}{index}", -1, index)
        script.topology_builder_add_link(builder, machine, 0, 1, 6, 18, -1)
    for paste in ("nodes.json", "lstopo.xml", "node.txt"):
        script.topology_builder_add_buffer(builder, (SAMPLES / "topology" / paste).read_bytes(), paste)
    return script.topology_with_mesh(
        script.topology_builder_build(builder), script.mesh_create("pair", [2], [0, 1], ["tp"])
    )


def mesh(script):
    return script.mesh_bind(script.mesh_create("grid", [2, 2], [2, 3, 0, 1], ["dp", "tp"]), hardware(script))


def cluster(script):
    cluster = script.cluster_create(hardware(script))
    script.cluster_claim_devices(cluster, "whole", [0, 1], -1)
    script.cluster_claim_devices(cluster, "part", [2], 1 << 30)
    script.cluster_set_healthy(cluster, 3, False)
    script.cluster_set_cordoned(cluster, "b", True)
    return cluster


def plan(script, model, **settings):
    inputs = script.model_from_name(model), script.topology_from_name(None, "2xg6e.xlarge")
    return script.plan_create(*inputs, options_from(script, {"context": "4k", **settings}))


MAKERS = {
    "catalog": lambda script: script.catalog_from_path(SAVED / "overlay.yaml"),
    "topology": hardware,
    "mesh": mesh,
    "cluster": cluster,
    "serving-plan": lambda script: plan(script, "qwen3-32b", engine="vllm", pp="2"),
    "training-plan": lambda script: plan(script, "qwen3-1.7b", train="full", engine="deepspeed", dp="2"),
}


def main(host):
    script = Script("version")
    script.version()
    version = host.succeed("plain", [script])[0].trial[0].result
    folder = SAVED.parent / version.rpartition(".")[0]
    folder.mkdir(exist_ok=True)
    for name, make in MAKERS.items():
        script = Script(name)
        script.describe(make(script))
        saved = json.loads(host.succeed("plain", [script])[0].trial[-1].outputs[0])
        (folder / f"{name}.json").write_text(json.dumps(saved, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Host(Path(sys.argv[1]).resolve(), Path(scratch)))
