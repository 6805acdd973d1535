"""Every reader at its deepest, on a thread with a stack of 128 KiB."""

import json

import jobs
import pytest
from exports import SAMPLES, SAVED, functions_by_owner, good_call, stand_in_driver
from jobs import job
from script import Script

CONFIG = json.loads((SAMPLES / "model/config.json").read_text())
GPU = '<pci busid="0000:90:00.0" class="0x030200" vendor="0x10de" device="0x2330"/>'
HWLOC_GPU = '<object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:1db5] [10de:0000] a1"/>'


def nest(depth, before, inner, after):
    return before * depth + inner + after * depth


def lists(depth):
    return nest(depth, "[", "1", "]")


def topology(text):
    return job("topology", "topology_from_buffer", None, text, None)


def model(text):
    return job("model", "model_from_buffer", text, None)


def built(method, content):
    script = Script(method)
    builder = script.model_builder_create()
    script.call(f"model_builder_add_{method}", builder, content, None)
    if method == "architecture":
        script.model_builder_add_config(builder, json.dumps(CONFIG), None)
    script.model_builder_build(builder)
    return script


def architecture(**keys):
    file = {"schema": "accelplan.architecture/1", "model_type": "gpt2", "extends": "gpt2", **keys}
    return built("architecture", json.dumps(file))


def grouped(depth, width):
    part = {"kind": "rms_norm", "width": width}
    for _ in range(depth):
        part = {"kind": "group", "parts": {"inner": part}}
    return {"extra": part}


def chained(depth):
    """A chain of names, whose last formula is parsed at the bottom of the evaluation, within the deepest groups."""
    values = {f"v{n}": f"v{n + 1}" for n in range(depth)} | {f"v{depth}": nest(31, "(", "8", ")")}
    return architecture(values=values, layer=grouped(8, "v0"))


def merged(depth):
    chain = "".join(f"- &a{n + 1} {{<<: *a{n}, id: X{n + 1}}}\n" for n in range(depth))
    return job("catalog", "catalog_from_buffer", f"accelerators:\n- &a0 {{id: X0, memory_gb: 8}}\n{chain}", None)


def pattern(depth):
    ignored = ["re:" + nest(depth, "(?=", ".*mlp", ")") + ".*"]
    return model(json.dumps({**CONFIG, "quantization_config": {"quant_method": "fp8", "ignored_layers": ignored}}))


def network(depth):
    """Two machines, whose only common switch is that many levels up."""
    script = Script("network")
    builder = script.topology_builder_create(None)
    for name in "ab":
        script.topology_builder_add_machine(builder, name, "g6.xlarge", ["top", *[name] * (depth - 1)])
    script.topology_place_to_json(script.topology_builder_build(builder), 2, -1, None, [0, 1], [])
    return script


def switches(depth):
    above = "".join(f"SwitchName=s{n + 1} Switches=s{n}\n" for n in range(depth - 1))
    return topology("SwitchName=s0 Nodes=gpu[1-2]\n" + above)


def saved_mesh(depth):
    names = [f"a{n}" for n in range(depth)]
    text = json.dumps({"schema": "accelplan.mesh/1", "names": names, "shape": [1] * depth, "devices": [0]})
    return job("mesh", "mesh_from_buffer", text, None)


def saved_plan(depth):
    text = (SAVED / "serving-plan.json").read_text().rstrip()[:-1] + f', "later": {lists(depth)}}}'
    return job("plan", "launch_from_buffer", text, None, "shell", [], None)


# Each gives a script for an input that is so deep. Depths run from 8, which all take, to 70, which none does.
READERS = {
    "JSON": lambda n: model(json.dumps(CONFIG)[:-1] + f', "extra": {lists(n)}}}'),
    "YAML": lambda n: topology(
        (SAMPLES / "topology/nodes.yaml").read_text() + "spec:\n  extra: " + nest(n, "{a: ", "1", "}")
    ),
    "YAML merges": merged,
    "NCCL": lambda n: topology(
        '<system version="1"><cpu numaid="0">'
        + nest(n, '<pci busid="0000:10:00.0" class="0x060400">', GPU, "</pci>")
        + "</cpu></system>"
    ),
    "hwloc": lambda n: topology(
        '<topology version="2.0"><object type="Machine">'
        + nest(n, '<object type="Bridge" bridge_type="1-1">', HWLOC_GPU, "</object>")
        + "</object></topology>"
    ),
    "Slurm switches": switches,
    "host lists": lambda n: topology("SwitchName=s Nodes=" + "a[1]" * n),
    "networks": network,
    "meshes": saved_mesh,
    "plans": saved_plan,
    "Triton": lambda n: job("triton", "triton_config_from_buffer", nest(n, "a {", "b: 1", "}"), None, [], -1),
    "safetensors": lambda n: built(
        "safetensors",
        jobs.safetensors(f'{{"w": {{"dtype": "U8", "shape": [1], "data_offsets": [0, 1], "x": {lists(n)}}}}}'),
    ),
    "groups": lambda n: architecture(layer=grouped(n, 8)),
    "formulas": lambda n: architecture(layer=grouped(8, nest(n, "max(1, ", "8", ")"))),
    "names in formulas": chained,
    "patterns": pattern,
}


def kibibytes(host):
    return 4096 if host.is_sanitized else 128  # the sanitizers pad every frame


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_reaches_its_limit(host, reader):
    depths = [8, 30, 60, 70] if host.is_sanitized else range(8, 71)
    transcripts = host.run("stack", [READERS[reader](depth) for depth in depths], kibibytes(host))
    assert transcripts[0].failures == [] and transcripts[-1].failures != []


def test_every_function_and_job(host):
    scripts = [good_call(name) for names in functions_by_owner().values() for name in names]
    scripts += jobs.loads(host.folder) + jobs.plans() + jobs.launches() + jobs.from_nothing()
    scripts.append(jobs.planned("large", "deepseek-v3", "512xp5.48xlarge", {"train": "full", "engine": "megatron"}))
    host.succeed("stack", scripts, kibibytes(host), env=stand_in_driver(host))
