"""Whole pieces of work, as a host does them: a load of each kind, plans and launches."""

import json
import struct

from exports import SAMPLES, SAVED, Samples
from script import Phase, Script

SERVING = {"context": "4k", "utilization": "0.85"}
TRAINING = {"train": "lora", "context": "1k"}


def job(name, function, *inputs):
    script = Script(name)
    script.call(function, *inputs)
    return script


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def safetensors(table):
    return struct.pack("<Q", len(table)) + table.encode()


def hub_cache(folder):
    """A cached checkpoint, org/small, in two shards. Returns the snapshot's folder."""
    snapshot = folder / "models--org--small/snapshots/0123456789"
    write(snapshot / "config.json", (SAMPLES / "model/config.json").read_bytes())
    shards = {"wte.weight": "model-00001-of-00002.safetensors", "wpe.weight": "model-00002-of-00002.safetensors"}
    for name, file in shards.items():
        table = {name: {"dtype": "F16", "shape": [100, 64], "data_offsets": [0, 12800]}}
        write(snapshot / file, safetensors(json.dumps(table)))
    write(snapshot / "model.safetensors.index.json", json.dumps({"weight_map": shards}))
    return snapshot


def overlaid(path):
    script = Script(path.name, Phase.SETUP)
    builder = Samples(script)["catalog_builder"]
    if path.name == "platform.yaml":
        script.catalog_builder_add_accelerator(builder, "Lab_X1", 32.0)
    script.phase = Phase.TRIAL
    script.catalog_builder_add_path(builder, path)
    return script


def loads(folder):
    snapshot = hub_cache(folder / "cache")
    pastes = [path for path in sorted((SAMPLES / "topology").iterdir()) if path.name != "cluster.json"]
    config = json.loads((SAMPLES / "model/config.json").read_text())
    quantized = {**config, "quantization_config": {"quant_method": "fp8", "ignored_layers": ["re:.*\\.(0|1)\\.mlp.*"]}}
    aliases = (
        "accelerators:\n- &a {id: X1, memory_gb: 8.5}\n- {<<: *a, id: !!str X2}\n- id: >-\n    X3\n  memory_gb: 1\n"
    )
    return [
        *(job(path.name, "topology_from_path", None, path) for path in pastes),
        *(overlaid(path) for path in sorted((SAMPLES / "catalog").iterdir())),
        job("aliases", "catalog_from_buffer", aliases, None),
        job("saved topology", "topology_from_path", None, SAVED / "topology.json"),
        job("saved catalog", "catalog_from_path", SAVED / "catalog.json"),
        job("repository", "triton_config_from_path", SAMPLES / "triton", ["batch=8"], 2),
        job("cached", "model_from_spec", "org/small", "cache"),
        job("relative shard", "model_from_path", snapshot.relative_to(folder) / "model-00002-of-00002.safetensors"),
        job("quantized", "model_from_buffer", json.dumps(quantized), None),
        job("with a tower", "model_from_name", "gemma-3-4b"),
    ]


def refusals():
    return [
        job("missing file", "mesh_from_path", "no-such-file"),
        job("misspelt name", "topology_from_name", None, "p5.48xlarg"),
        job("bad JSON", "model_from_buffer", '{"a": [1, 2.5,, "é"]}', "config.json"),
        job("bad YAML", "catalog_from_buffer", "prices:\n  a: [1\n\tb", "site.yaml"),
        job("bad XML", "topology_from_buffer", None, '<system version="1"><cpu></system>', "topo.xml"),
        job("no models", "triton_config_from_path", SAMPLES / "catalog", [], -1),
    ]


def options_from(script, settings):
    options = script.options_create()
    for name, value in settings.items():
        script.options_set(options, name, value)
    return options


def planned(name, model, hardware, settings, target=None, begin="load"):
    """Loads, plans and perhaps launches. The steps before `begin` are the setup."""
    script = Script(name, Phase.TRIAL if begin == "load" else Phase.SETUP)
    inputs = script.model_from_name(model), script.topology_from_name(None, hardware), options_from(script, settings)
    script.phase = Phase.SETUP if begin == "launch" else Phase.TRIAL
    plan = script.plan_create(*inputs)
    script.phase = Phase.TRIAL
    if target:
        options = options_from(script, {"image": "example/image"} if target == "kubernetes" else {})
        script.launch_create(plan, target, ["train.py"] if "train" in settings else [], options)
    elif begin == "plan":
        script.plan_to_json(plan)
    return script


def plans():
    return [
        planned("serving", "qwen3-4b", "g6.12xlarge", SERVING, begin="plan"),
        planned("too large", "qwen3-14b", "g6.xlarge", {**SERVING, "engine": "sglang"}, begin="plan"),
        planned("training", "qwen3-0.6b", "2xL4", TRAINING, begin="plan"),
    ]


def launches():
    serving, training = {**SERVING, "pp": "2"}, {**TRAINING, "dp": "2", "engine": "deepspeed"}
    return [
        planned(f"{kind} {target}", "qwen3-0.6b", "2xg6.xlarge", settings, target, begin="launch")
        for kind, settings in [("serving", serving), ("training", training)]
        for target in ("shell", "slurm", "kubernetes")
    ]


def first_uses():
    """Each needs one of the tables that the library builds when it is first asked."""
    return [
        job("catalog", "catalog_accelerator_id", None, "h100 sxm", None),
        job("triton", "triton_config_from_buffer", 'name: "a"', None, [], -1),
        planned("engines", "gpt2", "1xL4", {}, begin="plan"),
        planned("frameworks", "gpt2", "1xL4", {"train": "full"}, begin="plan"),
    ]


def from_nothing():
    """From a name to a launch, with no setup."""
    return [
        planned("serving", "qwen3-4b", "g6.12xlarge", SERVING, "kubernetes"),
        planned("training", "qwen3-0.6b", "2xL4", TRAINING, "slurm"),
        job("repository", "triton_config_from_path", SAMPLES / "triton", ["batch=8"], 2),
    ]
