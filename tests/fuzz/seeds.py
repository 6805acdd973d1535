"""What each campaign starts from: our sample files, the built-in data, and a few inputs written here."""

import json
import random
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/cli")]
import gguf_files  # noqa: E402
import safetensors_files  # noqa: E402

HARDWARE = ["8xH100", "p4d.24xlarge", "2xL4", "4xMI300X", "trn1.32xlarge", "A100-80GB:2", "g5.12xlarge", "1g.10gb"]
PRESETS = ["llama-3.1-8b", "qwen3-30b-a3b", "gpt-oss-20b", "gemma-3-4b", "deepseek-v2-lite", "gpt2"]
# A training plan that does not fit takes seconds under the sanitizers, in looking for remedies.
SMALL_PRESETS = ["gpt2", "llama-3.2-1b", "qwen3-0.6b"]
TRAININGS = [
    f"train={method}\nengine={engine}"
    for method in ("full", "lora", "qlora")
    for engine in ("fsdp", "deepspeed", "megatron")
]
WEIGHTS = {"num_bits": 4, "group_size": 128, "type": "int", "strategy": "group", "block_structure": [128, 128]}
QUANTIZATIONS = [
    {"quant_method": "fp8", "weight_block_size": [128, 128], "ignored_layers": ["model.layers.0.*"]},
    {"quant_method": "awq", "bits": 4, "group_size": 128, "modules_to_not_convert": ["mlp.gate"]},
    {"quant_method": "gptq", "bits": 4, "dynamic": {r"+:.*\.([0-1]|1\d)\.mlp.*": {"bits": 8}, "-:.*attn$": {}}},
    {"quant_method": "auto-round", "bits": 4, "extra_config": {"model.layers.1.mlp.up_proj": {"bits": 8}}},
    {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_use_double_quant": True},
    {
        "quant_method": "compressed-tensors",
        "config_groups": {"a": {"targets": ["Linear", "re:(?!.*(q|k)_proj).*attn.+"], "weights": WEIGHTS}},
        "ignore": ["lm_head", r"re:^model\.layers\.[0-9]{1,2}\.(?:mlp)?[^x]*$"],
    },
]
MODELOPT = {
    "quantization": {
        "quant_algo": "MIXED_PRECISION",
        "kv_cache_quant_algo": "FP8",
        "exclude_modules": ["lm_head", "model.layers.0*"],
        "quantized_layers": {"model.layers.1.mlp.up_proj": {"quant_algo": "NVFP4", "group_size": 16}},
    }
}
TEXT_VALUES = {
    "engine": ["vllm", "sglang", "vllm@0.11.0", "llama.cpp"],
    "tensor-split": ["3,1"],
    "host-tensors": ["exps", r"blk\.[01]\.ffn"],
    "nodes": ["2", "auto"],
    "devices": ["2", "0-3"],
    "env": ["CUDA_VISIBLE_DEVICES=1,0"],
    "provider": ["aws"],
    "offload": ["optimizer", "parameters", "activations"],
    "set-env": ["A=b c"],
    "time-limit": ["2-00:00:00"],
    "volume": ["claim:/data"],
    "node-selector": ["pool=a"],
    "hub-secret": ["hub:key"],
    "among": ["g5.xlarge,4xL4"],
}
TYPED_VALUES = {
    "integer": ["1", "2", "4"],
    "count": ["1000000", "15T"],
    "tokens": ["512", "8k"],
    "real": ["0.9", "1"],
    "size": ["2GiB", "40 GB"],
    "switch": ["true", "false"],
}


@dataclass
class Campaign:
    target: str
    share: int  # of the time
    seeds: Iterable[bytes]
    words_from: str  # the sources whose string literals make the dictionary


def parts(*values: object) -> bytes:
    texts = (value if isinstance(value, str | bytes) else json.dumps(value, indent=0) for value in values)
    return b"\n%%\n".join(text if isinstance(text, bytes) else text.encode() for text in texts)


def files(folder: str, *patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted((ROOT / folder).glob(pattern))]


def topologies(share: int, *patterns: str) -> Campaign:
    singles = files("tests/samples/topology", *patterns)
    pairs = [parts(*pair) for pair in zip(singles, singles[1:], strict=False)]
    return Campaign("topology", share, [*singles, *pairs, *pairs[:1]], "src/topology")


def configs() -> Iterator[bytes]:
    yield from (parts(config, "tp=2") for config in files("data/presets", "*.json"))
    for architecture in map(json.loads, files("data/architectures", "*.json")):
        sizes = {key: value for key, value in architecture.get("defaults", {}).items() if not isinstance(value, str)}
        yield parts({**safetensors_files.CONFIG, **sizes, "model_type": architecture["model_type"]}, "engine=sglang")


def architectures() -> Iterator[bytes]:
    for architecture in map(json.loads, files("data/architectures", "*.json")):
        yield parts({**safetensors_files.CONFIG, "model_type": architecture["model_type"]}, "", "", architecture)


def quantized() -> Iterator[bytes]:
    yield parts(safetensors_files.CONFIG, "tp=2", MODELOPT)
    for each in QUANTIZATIONS:
        yield parts({**safetensors_files.CONFIG, "quantization_config": each}, "tp=2")


def headers() -> Iterator[bytes]:
    def packed(outputs: int, inputs: int) -> dict:
        return {"qweight": ("I32", [inputs, outputs // 8]), "scales": ("F16", [inputs // 128, outputs])}

    for store, extra in ((None, {}), (packed, {"quantization_config": QUANTIZATIONS[1]})):
        header = safetensors_files.header(safetensors_files.llama(store))[8:]
        yield parts({**safetensors_files.CONFIG, **extra}, "", "", "", header)
        yield parts("", "", "", "", header)


def gguf_headers() -> Iterator[bytes]:
    for family in gguf_files.FAMILIES:
        model = gguf_files.decoder(family, layers=4 if family == "qwen35" else 2)
        keys = {key: value for key, value in model.keys.items() if not key.startswith("tokenizer")}
        model = gguf_files.Gguf(keys | {"tokenizer.ggml.tokens": ["a", "b"]}, model.tensors)
        yield parts("kv-dtype=q8_0\nconcurrency=2", model.header())
        yield parts("device-memory=1GiB", *(shard.header() for shard in model.shards("m", 2).values()))
    yield parts("quant=Q4_K_M\nhost-tensors=ffn", model.header(), gguf_files.projector().header())


def shards() -> Iterator[bytes]:
    name = safetensors_files.shard_name(1, 1)
    index = {"metadata": {"total_size": 16, "a": [1.5, None, "\u00e9\n"]}, "weight_map": {"a.weight": name}}
    yield parts(index, safetensors_files.header({"a.weight": ("BF16", [2, 4])}), name)


def option_lines(draw: random.Random, *scopes: str) -> str:
    options = [
        each for each in json.loads(files("data", "options.json")[0])["options"] if {*scopes} & {*each["scopes"]}
    ]
    lines = []
    for each in draw.sample(options, draw.randint(1, 5)):
        values = each.get("choices") or TYPED_VALUES.get(each["type"]) or TEXT_VALUES.get(each["name"], ["1"])
        lines.append(f"{each['name']}={draw.choice(values)}")
    return "\n".join(lines)


def option_sets(starts: list[str], models: list[str], *scopes: str) -> Iterator[bytes]:
    draw = random.Random(0)
    for _ in range(100):
        lines = f"{draw.choice(starts)}\n{option_lines(draw, 'plan', 'hardware', *scopes)}"
        yield parts(lines, draw.choice(models), draw.choice([*HARDWARE[:5], ""]))


def launches() -> Iterator[bytes]:
    draw = random.Random(0)
    for plan in files("tests/fuzz/inputs/launch", "seed-*") * 5:
        yield parts(plan, "model-path=m\nimage=i\n" + option_lines(draw, "launch"), "train.py\n--seed=1")


def commands() -> Iterator[bytes]:
    for command in (
        "HF_TOKEN=k CUDA_VISIBLE_DEVICES=0,1 vllm serve m -tp=2 --max_model_len 32k --api-key a b -cc.mode 0 -O3",
        "python3 -m vllm.entrypoints.openai.api_server --model m --dtype half -q fp8 --no-enforce-eager",
        "sglang serve m --tp 2 --dp 2 --enable-dp-attention --mem-frac 0.5 --context-length 1.5M",
        "LLAMA_ARG_CTX_SIZE=9000 llama-server -hf a/b:Q4_K_M -np 2 -ngl 20 -ts 3,1 -ot ffn=CPU -ctk q8_0 -dev CUDA1",
    ):
        yield parts(command.replace(" ", "\n"), "device-memory=20GiB")


def sources(*patterns: str, folder: str = "check") -> Campaign:
    """Most are only read, which is a hundred times as fast."""
    paths = [path for pattern in patterns for path in sorted((ROOT / "tests/samples" / folder).glob(pattern))]
    seeds = [parts(path.read_bytes(), path.name, options) for path in paths for options in ("", "set-env=A=1")]
    return Campaign("source", 2, seeds, "src/import")


def selections() -> Iterator[bytes]:
    machines = [*HARDWARE, *files("tests/samples/topology", "nvidia-list.txt", "neuron.json", "gaudi.txt")]
    variables = "CUDA NVIDIA HIP ROCR ASCEND_RT".split()  # noqa: SIM905
    settings = [f"{name}_VISIBLE_DEVICES={ids}" for name in variables for ids in ("1,0", "GPU-b1,MIG-b00", "0:1")]
    settings += ["NEURON_RT_VISIBLE_CORES=0-3", "HABANA_VISIBLE_MODULES=1,0", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "gpu"]
    draw = random.Random(0)
    for _ in range(200):
        spec = draw.choice(["", "2", "0,1", "0-1", "[0, 1]", "-1", "all", "auto", "GPU-b0"])
        yield parts(spec, "\n".join(draw.sample(settings, draw.randint(1, 2))), draw.choice(machines))


def campaigns() -> dict[str, Campaign]:
    """By name. The inputs in tests/fuzz/inputs/TARGET are added to each."""
    overlays = [parts(each, name) for each in files("tests/samples/catalog", "*") for name in ("rack-a", "2xLab_X1")]
    meshes = [parts("dp=2,tp=4", "tp", "megatron"), parts("2x4"), parts("pp=2,dp=2,tp=2", "dp,tp", "tp-dp-pp")]
    pbtxt = [parts(each, "size=8") for each in files("tests/samples/triton", "*/config.pbtxt")]
    return {
        "nvidia": topologies(4, "nvidia-*.txt", "nvidia-*.csv"),
        "other_tools": topologies(
            4, "amd-*", "ascend*", "gaudi*", "metax*", "neuron.txt", "rocm.txt", "rocm.csv", "xpu-*"
        ),
        "xml": topologies(3, "*.xml"),
        "json": topologies(3, "neuron.json", "paddle.json", "rocm.json"),
        "kubernetes": topologies(4, "node*"),
        "slurm": topologies(4, "*.conf", "scontrol.txt", "topology.yaml"),
        "saved_topology": Campaign("topology", 4, [], "src/topology"),
        "overlay": Campaign("catalog", 4, overlays, "src/catalog"),
        "hardware_name": Campaign("hardware_name", 2, [parts(each, "40GiB") for each in HARDWARE], "src/catalog"),
        "saved_mesh": Campaign("mesh", 2, [], "src/mesh"),
        "mesh_text": Campaign("mesh_text", 1, meshes, "src/mesh"),
        "saved_cluster": Campaign("cluster", 2, [], "src/place"),
        "config": Campaign("model", 8, configs(), "src/model"),
        "quantization": Campaign("model", 3, quantized(), "src/model"),
        "architecture": Campaign("model", 4, architectures(), "src/model"),
        "safetensors": Campaign("model", 3, headers(), "src/model/safetensors"),
        "shards": Campaign("shards", 1, shards(), "src/model/safetensors"),
        "gguf": Campaign("gguf", 4, gguf_headers(), "src/model/gguf"),
        "triton": Campaign("triton", 3, pbtxt, "src/triton"),
        "selection": Campaign("selection", 2, selections(), "src/select"),
        "tensor": Campaign("tensor", 1, [parts("[3, 224, -1]", "TYPE_FP16"), parts("2x64", "nvfp4")], "src/tensor"),
        "options": Campaign("options", 4, option_sets([""], PRESETS, "serving", "recommend"), "src/options"),
        "training": Campaign("options", 8, option_sets(TRAININGS, SMALL_PRESETS, "training"), "src/train"),
        "saved_plan": Campaign("launch", 6, launches(), "src/launch"),
        "command": Campaign("check", 2, commands(), "src/import"),
        "trainer": sources("*", folder="trainers"),
        "script": sources("*.sbatch", "*.md", "*.service", "Dockerfile"),
        "manifest": sources("*.yaml"),
        "log": sources("*.log"),
    }
