"""Builds each architecture in transformers, at its defaults and at seeded random sizes, and compares every count."""

import collections
import copy
import json
import os
import random
import re
from pathlib import Path

import pytest
import torch
import transformers
from draw import draw

ROOT = Path(__file__).resolve().parents[2]
FILES = {path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "data/architectures").glob("*.json"))}
CLASSES = [
    (model_type, name)
    for model_type, file in FILES.items()
    if model_type in transformers.CONFIG_MAPPING
    for name in file.get("classes", [])
    if hasattr(transformers, name)
]
MAIN_CLASSES = list({model_type: (model_type, name) for model_type, name in reversed(CLASSES)}.values())[::-1]
SEED = int(os.environ.get("ORACLE_SEED", "1"))
DRAWS = int(os.environ.get("ORACLE_DRAWS", "3"))
TOKENS = 5

INDEXER = {f"indexer_{key}": 4 for key in ("n_heads", "budget", "compress_ratio")} | {
    "indexer_kv_heads": 1,
    "indexer_head_dim": 256,
}
# Keys that a default config needs, since transformers' own defaults do not build, or are not those of any checkpoint.
NEEDED = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "hunyuan_vl": {"text_config": {"head_dim": 128}},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 16},
    "ministral": {"head_dim": 128},
    "mistral3": {"tie_word_embeddings": False},
    "nemotron": {"num_key_value_heads": 8},
    "qwen4_exp": {"text_config": INDEXER},
    "qwen4_exp_text": INDEXER,
}
# vLLM lays these caches out in its own way, to which tests/cli/test_model.py holds them.
OWN_CACHES = ("deepseek_v4", "glm5_next", "minimax_m3_vl", "qwen4_exp")

transformers.logging.set_verbosity_error()
torch.set_num_threads(1)


def build(name, config, device):
    with torch.device(device):
        return getattr(transformers, name)(transformers.AutoConfig.for_model(**copy.deepcopy(config)))


def counts_of(model):
    parameters = sum(tensor.numel() for tensor in model.parameters())
    names = {name for name, _ in model.named_parameters(remove_duplicate=False)}
    buffers = sum(tensor.numel() for name, tensor in model.state_dict().items() if name not in names)
    idle = 0
    for name, module in model.named_modules():
        if name.endswith(".experts"):
            text = model.config.get_text_config()
            chosen = getattr(text, "top_k_experts", None) or text.num_experts_per_tok
            idle += sum(tensor[0].numel() * (len(tensor) - chosen) for tensor in module.parameters())
    return {
        "parameters": parameters,
        "active_parameters": parameters - idle,
        "weight_bytes": 2 * parameters + 4 * buffers,
    }


def caches_of(model):
    """What a run over a few tokens leaves in the cache: elements a token by window, and those of fixed states."""
    tokens = torch.full((1, TOKENS), 2)
    inputs = {"input_ids": tokens}
    if model.config.is_encoder_decoder:
        inputs = {"decoder_input_ids": tokens, "encoder_outputs": (torch.zeros(1, 3, model.config.hidden_size),)}
    with torch.no_grad():
        output = model.eval()(**inputs, use_cache=True)
    cache = output.get("past_key_values") or output.get("cache_params")
    found = collections.Counter()
    for layer in getattr(cache, "self_attention_cache", cache).layers:
        if getattr(layer, "keys", None) is not None:
            found[getattr(layer, "sliding_window", None)] += (layer.keys.numel() + layer.values.numel()) // TOKENS
        for index_keys in getattr(layer, "compressed_states", {}).values():
            # vLLM keeps each in a byte, with a 32-bit scale; we count those bytes as 16-bit elements.
            found[None] += (index_keys.numel() // TOKENS + 4) // 2
        for states in (getattr(layer, "conv_states", {}), getattr(layer, "recurrent_states", {})):
            found["state"] += sum(state.numel() for state in states.values() if state is not None)
    return +found


def our_caches(answer):
    found = collections.Counter()
    for cache in answer["caches"]:
        if cache["kind"] == "recurrent":
            found["state"] += cache["layers"] * cache["state_elements"]
        elif cache["kind"] != "cross":
            vectors = 1 if cache["kind"] == "latent" else 2 * cache["kv_heads"]
            found[cache["window"]] += cache["layers"] * vectors * cache["head_dim"]
    assert answer["kv_bytes_per_token"] == 2 * sum(count for key, count in found.items() if key != "state")
    return found


def ours(cli, name, config):
    return cli.json("model", cli.write("config.json", {**config, "architectures": [name], "dtype": "bfloat16"}))


def check_counts(cli, name, config, model):
    answer, expected = ours(cli, name, config), counts_of(model)
    assert {key: answer[key] for key in expected} == expected, json.dumps(config)


def drawn(model_type, name, attempt, wanted):
    """Random configs, with what `attempt` makes of each. Those that transformers refuses are drawn again."""
    generator = random.Random(f"{SEED} {name} {attempt.__name__}")
    refusals = []
    while wanted > 0:
        config = draw(transformers.CONFIG_MAPPING[model_type], generator)
        try:
            result = attempt(config)
        except Exception as error:
            refusals.append(repr(error)[:300])
            assert len(refusals) < 20 * DRAWS, collections.Counter(refusals).most_common(2)
        else:
            wanted -= 1
            yield config, result


@pytest.mark.parametrize(("model_type", "name"), MAIN_CLASSES)
def test_defaults(cli, model_type, name):
    config = {"model_type": model_type, **NEEDED.get(model_type, {})}
    check_counts(cli, name, config, build(name, config, "meta"))


@pytest.mark.parametrize(("model_type", "name"), CLASSES)
def test_random_sizes_and_switches(cli, model_type, name):
    def on_meta(config):
        return build(name, config, "meta")

    for config, model in drawn(model_type, name, on_meta, DRAWS if (model_type, name) in MAIN_CLASSES else 1):
        check_counts(cli, name, config, model)
        # As transformers saves it again, with every key spelled its own way.
        check_counts(cli, name, json.loads(model.config.to_json_string(use_diff=False)), model)


@pytest.mark.parametrize(
    ("model_type", "name"),
    [c for c in MAIN_CLASSES if hasattr(getattr(transformers, c[1]), "generate") and not c[0].startswith(OWN_CACHES)],
)
def test_caches(cli, model_type, name):
    def run(config):
        return caches_of(build(name, config, "cpu"))

    for config, expected in drawn(model_type, name, run, max(DRAWS // 3, 1)):
        assert our_caches(ours(cli, name, config)) == expected, json.dumps(config)


def test_the_manual_says_which_architectures_go_unchecked():
    listed = re.search(r"no class in transformers[^:]*:(.*?)\n\n", (ROOT / "docs/models.md").read_text(), re.S)[1]
    whole_models = {model_type for model_type, file in FILES.items() if file.get("classes")}
    assert whole_models - {model_type for model_type, _ in CLASSES} == set(re.findall(r"`(.+?)`", listed))
