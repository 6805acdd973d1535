"""A good call of each function in the headers. A new function needs a line here only if it has a new kind of input."""

import struct
from pathlib import Path

from gguf_files import decoder
from script import FUNCTIONS, Phase, Script

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
SAVED = SAMPLES / "saved/0.1"
TENSORS = b'{"w": {"dtype": "F16", "shape": [3, 5], "data_offsets": [0, 30]}}'

# By the end of "function.input"; the longest that matches wins. A Path is read where the input is bytes.
INPUTS = {
    ".accelerator": "H100_SXM",
    ".accelerators": ["H100_SXM"],
    ".arguments": ["--seed", "7"],
    ".axes": "tp",
    ".axis_name": "all",
    ".axis_names": ["dp", "tp"],
    ".b": 1,
    ".cache_path": "no-cache",
    ".command": ["vllm", "serve", "a-model-with-a-long-name", "--max_model_len=1k", "--enable-lora"],
    ".coordinates": [1, 0],
    ".count": 1,
    ".cuda_count": 4,
    ".devices": 4,
    ".device_count": 4,
    ".domains": ["spine", "leaf"],
    ".free_ids": [0, 1, 2],
    ".free_uuids": ["GPU-a0", "GPU-a1"],
    ".gpu_count": 2,
    ".ids": [0, 1, 2, 3],
    ".instance": "g6.12xlarge",
    ".label": "a-label-that-is-long-enough-to-allocate",
    ".memory": "40GiB",
    ".memory_gb": 48.0,
    ".min_memory": "40GiB",
    ".name": "a-name-that-is-long-enough-to-allocate",
    ".names": ["h100"],
    ".order": "tp-cp-ep-dp-pp",
    ".per_machine": -1,
    ".platform": "runpod",
    ".provider": "aws",
    ".required_ids": [1],
    ".required_uuids": ["GPU-a1"],
    ".revision": "0123456789abcdef0123456789abcdef",
    ".settings": ["CUDA_VISIBLE_DEVICES=0,1"],
    ".size": "40GiB",
    ".sizes": [2, 2],
    ".source": "an-organization/a-long-name",
    ".spec": "1",
    ".target": "shell",
    ".target_id": 1,
    ".values": ["batch=8"],
    **dict.fromkeys([".tp", ".cp", ".ep", ".dp", ".pp", ".pcp", ".batch", ".lanes", ".bytes_per_s"], 2),
    "dims": [2, 3],
    "memory_bytes": 1 << 30,
    "shared_bytes": 1 << 30,
    "catalog_builder_add_accelerator.id": "Lab_X2_with_a_long_name",
    "catalog_builder_add_instance.id": "rack-b-with-a-long-name",
    "catalog_builder_add_instance.provider": "a-provider-with-a-long-name",
    "catalog_entry_kind.name": "H100_SXM",
    "choose_gguf_files.files": ["a-long-name-Q8_0.gguf", "mmproj-a-long-name-F16.gguf"],
    "choose_gguf_files.tag": "Q8_0",
    "cluster_claim_devices.ids": [1],
    **{f"cluster_{call}.machine": "a" for call in ("machine_topology", "remove_machine", "set_cordoned")},
    "cluster_machine_kinds.machines": ["a", "b"],
    "cluster_update_machines.machine": "a-name-that-is-long-enough-to-allocate",
    "cluster_save.path": "saved-cluster.json",
    "data_type_from_name.name": "bf16",
    "data_type_from_protocol_name.name": "FP16",
    "mesh_builder_add_device.type": "GPU",
    "mesh_builder_add_link.source_id": 1,
    "mesh_builder_add_link.target_id": 2,
    "mesh_builder_add_link.type": "NVL",
    "mesh_flatten.axes": "dp-tp",
    "mesh_from_megatron.ep": 1,
    "mesh_from_text.text": "dp=2,tp=2",
    "mesh_groups_to_json.axes": ["tp"],
    "model_builder_add_gguf.data": decoder(layers=1).header(),
    "model_builder_add_quant_config.data": '{"quantization": {"quant_algo": "FP8"}}',
    "model_builder_add_safetensors.data": struct.pack("<Q", len(TENSORS)) + TENSORS,
    "options_set.name": "context",
    "options_set.value": "8k",
    "selection_from_ids.ids": [0, 1],
    "selection_from_physical.ids": [0, 1],
    "selection_from_trainer.accelerator": "cuda",
    "tensor_dims_from_text.text": "2x3",
    "topology_builder_add_device.uuid": "GPU-new",
    "topology_builder_add_link.a": 1,
    "topology_builder_add_link.b": 2,
    "topology_find_device.uuid": "GPU-a1",
    "topology_mesh.name": "grid",
}
# By the function's start; the first that matches wins.
NAMES = {
    "catalog_accelerator": "H100_SXM",
    "catalog_instance": "p5.48xlarge",
    "cluster_claimed": "held",
    "cluster_release": "held",
    "model_builder_add_name": "gpt2",
    "model_from_name": "gpt2",
    "topology_builder_add_name": "g6.xlarge",
    "topology_from_name": "g6.xlarge",
}
FILES = {
    "catalog": SAVED / "overlay.yaml",
    "check": SAMPLES / "check/deployment.yaml",
    "cluster": SAMPLES / "topology/cluster.json",
    "launch": SAVED / "serving-plan.json",
    "mesh": SAVED / "mesh.json",
    "model_builder_add_architecture": SAVED / "architecture.json",
    "model": SAMPLES / "model/config.json",
    "topology": SAMPLES / "topology/nvidia-list.txt",
    "triton": SAMPLES / "triton/resize/config.pbtxt",
}


class Samples:
    """A handle of each type, made when first asked for."""

    def __init__(self, script):
        self.script, self.handles = script, {}

    def __getitem__(self, type):
        if type not in self.handles:
            self.handles[type] = (
                getattr(self, type)(self.script) if hasattr(self, type) else self.call(f"{type}_create")
            )
        return self.handles[type]

    def call(self, name):
        return self.script.call(name, *self.inputs(name))

    def inputs(self, name):
        return [self.input(name, value) for value in FUNCTIONS[name].inputs]

    def input(self, name, value):
        by_start = {"name": NAMES, "path": FILES, "data": FILES}.get(value.name, {})
        ends = [end for end in INPUTS if f"{name}.{value.name}".endswith(end)]
        found = [INPUTS[max(ends, key=len)]] if ends else []
        if not ends or max(ends, key=len).startswith("."):
            found = [given for start, given in by_start.items() if name.startswith(start)] + found
        if value.kind == "handle":
            return None if value.target == "error" else self[value.target]
        if found:
            return found[0].read_bytes() if value.kind == "bytes" and isinstance(found[0], Path) else found[0]
        assert value.kind in ("enum", "bool", "int32", "int64", "double"), f"add {name}.{value.name} to INPUTS"
        return {"enum": 2, "double": 1.5}.get(value.kind, 0)

    def catalog_builder(self, script):
        builder = script.catalog_builder_create()
        for card in ("A100_SXM", "H100_SXM", "H200_SXM"):
            script.catalog_builder_add_accelerator(builder, card, 80.0)
        for instance in ("g6.12xlarge", "ml.p5e.48xlarge"):
            script.catalog_builder_add_instance(builder, instance, "aws", "H200_SXM", 4)
        return builder

    def check_builder(self, script):
        builder = script.check_builder_create()
        script.check_builder_add_check(builder, self.call("check_from_path"))
        return builder

    def started(self, script):
        """A check that can be calibrated on."""
        builder = script.check_builder_create()
        script.check_builder_add_check(builder, script.check_from_path(None, SAMPLES / "check/started.log", None))
        script.check_builder_plan_job(builder, 0, script.model_from_name("qwen3-8b"), self["topology"], None)
        return script.check_builder_build(builder)

    def cluster(self, script):
        cluster = self.call("cluster_create")
        script.cluster_claim_devices(cluster, "held", [3], -1)
        return cluster

    def mesh(self, script):
        return script.mesh_bind(self.call("mesh_create"), self["topology"])

    def model(self, script):
        return script.model_from_name("gpt2")

    def packing_builder(self, script):
        builder = self.call("packing_builder_create")
        script.packing_builder_add_model(builder, self["model"], None)
        return builder

    def packing(self, script):
        return self.call("packing_builder_build")

    def recommendation(self, script):
        options = script.options_create()
        script.options_set(options, "among", "g6.xlarge")
        return script.recommendation_create(self["model"], None, options)

    def suggestion(self, script):
        return script.suggestion_create(script.topology_from_name(None, "H100_SXM"), None)

    def topology(self, script):
        grid = script.mesh_create("grid", [2], [0, 1], ["tp"])
        return script.topology_with_mesh(script.topology_builder_build(self["topology_builder"]), grid)

    def topology_builder(self, script):
        builder = script.topology_builder_create(None)
        script.topology_builder_add_machine(builder, "a", None, ["spine", "leaf"])
        for index in range(4):
            script.topology_builder_add_device(builder, 0, "H100_SXM", f"GPU-a{index}", -1, 0)
        script.topology_builder_add_link(builder, 0, 0, 1, 6, 18, -1)
        return builder

    def triton_config(self, _):
        return self.call("triton_config_from_path")


def good_call(name, null=None):
    """A script whose trial is one call of this function, with NULL for the C parameter named `null`."""
    script = Script(name if null is None else f"{name} without {null}", Phase.SETUP)
    samples = Samples(script)
    if name == "model_builder_build":
        script.model_builder_add_name(samples["model_builder"], "gpt2")
    if name.startswith("recommendation_create"):
        script.options_set(samples["options"], "among", "g6.xlarge")
    inputs = [None] if name.endswith("_free") else samples.inputs(name)
    if name.startswith("model_") and name.endswith("_spec"):
        inputs[-2] = "gpt2"
    if name == "check_calibration_to_json":
        inputs = [samples["started"]]
    script.phase = Phase.TRIAL
    script.call(name, *inputs, null=null)
    return script


def functions_by_owner():
    owners = {}
    for name, function in FUNCTIONS.items():
        owners.setdefault(function.owner or "others", []).append(name)
    return owners


def stand_in_driver(host):
    """The environment in which the calls that ask NVIDIA's driver find a machine."""
    (host.folder / "libnvidia-ml.so.1").symlink_to(host.build / "tests/probe/libnvml_new.so")
    return {"LD_LIBRARY_PATH": str(host.folder), "MACHINE": "switched"}
