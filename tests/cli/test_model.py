import json
import re

import pytest

SMALL = {
    "model_type": "llama",
    "dtype": "bfloat16",
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 12,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1000,
}
ATTENTION = [(256, 256), (128, 256), (128, 256), (256, 256)]
MLP = [(512, 256), (512, 256), (256, 512)]
PLAIN_BYTES = 2 * (2 * 1000 * 256 + 256 + 12 * (2 * 256 + sum(o * i for o, i in ATTENTION + MLP)))
SCHEMA = {"schema": "accelplan.architecture/1"}


def model(cli, *flags, **changes):
    return cli.json("model", cli.write("m/config.json", {**SMALL, **changes}), *flags)


def saved(size, matrices):
    return sum(2 * o * i - size(o, i) for o, i in matrices)


@pytest.mark.parametrize(
    ("name", "parameters", "kv_bytes"),
    [
        ("qwen3-4b", 4_022_468_096, 147_456),
        ("gpt-oss-120b", 116_829_156_672, 73_728),
        ("llama-2-7b", 6_738_415_616, 524_288),
        ("llama-3.1-70b", 70_553_706_496, 327_680),
        ("deepseek-v3", 671_026_404_352, 70_272),
        ("qwen3.5-27b", 27_356_728_560, 16 * 2**30 // 262_144),
        ("mistral-small-3.1-24b", 24_011_361_280, 163_840),
        ("llama-4-maverick", 401_583_781_376, 196_608),
    ],
)
def test_published_figures(cli, name, parameters, kv_bytes):
    found = cli.json("model", name)
    assert (found["parameters"], found["kv_bytes_per_token"]) == (parameters, kv_bytes)


def sized(model_type, hidden, inner, layers, heads, kv_heads, vocabulary, **more):
    keys = "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads vocab_size"
    sizes = dict(zip(keys.split(), (hidden, inner, layers, heads, kv_heads, vocabulary), strict=True))
    return {"model_type": model_type, "tie_word_embeddings": False, **sizes, **more}


@pytest.mark.parametrize(
    ("config", "parameters"),
    [
        (sized("internlm2", 4096, 14336, 32, 32, 8, 92544), 7_737_708_544),
        (sized("internlm3", 4096, 10240, 48, 32, 2, 128512), 8_804_241_408),
        (sized("exaone", 4096, 14336, None, 32, 8, 102400, num_layers=32), 7_818_448_896),
        (sized("minicpm", 2304, 5760, 40, 36, 36, 122753, tie_word_embeddings=True), 2_724_880_896),
        (
            sized("deepseek", 2048, 10944, 28, 16, 16, 102400, moe_intermediate_size=1408, n_routed_experts=64)
            | {"n_shared_experts": 2, "first_k_dense_replace": 1, "num_experts_per_tok": 6},
            16_375_728_128,
        ),
        (
            {"model_type": "chatglm", "architectures": ["ChatGLMModel"], "num_layers": 40, "add_qkv_bias": True}
            | {"padded_vocab_size": 151552, "multi_query_attention": True, "multi_query_group_num": 2},
            9_399_951_360,
        ),
        # InternVL3-8B.
        (
            {"model_type": "internvl_chat", "llm_config": sized("qwen2", 3584, 18944, 28, 28, 4, 151674)}
            | {"vision_config": {"qkv_bias": True}},
            7_944_373_760,
        ),
        # Phi-3.5-vision.
        (sized("phi3_v", 3072, 8192, 32, 32, 32, 32064), 4_146_621_440),
        # Ling-mini-2.0, less its routers' corrections.
        (
            sized("bailing_moe", 2048, 5120, 20, 16, 4, 157184, num_experts=256, moe_intermediate_size=512)
            | {"num_experts_per_tok": 8, "num_shared_experts": 1, "first_k_dense_replace": 1, "use_qk_norm": True},
            16_255_643_392 - 19 * 256,
        ),
        # FLAN-T5-large, whose checkpoint has a head of its own.
        (
            {"model_type": "t5", "d_model": 1024, "d_ff": 2816, "num_layers": 24, "num_heads": 16}
            | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
            783_150_080,
        ),
    ],
    ids=lambda value: value["model_type"] if isinstance(value, dict) else "",
)
def test_published_counts_that_transformers_cannot_give(cli, config, parameters):
    assert cli.json("model", cli.write("config.json", config))["parameters"] == parameters


def test_sizes_that_makers_give_only_roughly(cli):
    ling = sized("bailing_hybrid", 4096, 9216, 32, 32, 32, 157184, layer_group_size=8, q_lora_rank=1536)
    ling |= {"num_experts": 256, "num_experts_per_tok": 8, "num_shared_experts": 1, "moe_intermediate_size": 1024}
    found = cli.json("model", cli.write("config.json", ling | {"first_k_dense_replace": 1}))
    assert (found["parameters"], found["active_parameters"]) == pytest.approx((104e9, 7.4e9), rel=0.01)
    text = sized("deepseek_v3", 2048, 11264, 27, 16, 16, 163840, q_lora_rank=None, first_k_dense_replace=1)
    text |= {"n_routed_experts": 64, "n_shared_experts": 2, "moe_intermediate_size": 1408}
    found = cli.json("model", cli.write("config.json", {"model_type": "kimi_vl", "text_config": text}))
    assert found["parameters"] == pytest.approx(16.4e9, rel=0.001)
    assert cli.json("model", "kimi-k3")["parameters"] == pytest.approx(2.8e12, rel=0.01)


FLASH_NEXT = {
    "model_type": "qwen4_exp",
    "text_config": {"hidden_size": 2560, "num_hidden_layers": 48, "num_attention_heads": 24, "ple_layer_ids": [2]}
    | {"moe_intermediate_size": 640, "shared_expert_intermediate_size": 640, "linear_num_value_heads": 48}
    | {"indexer_n_heads": 4, "indexer_head_dim": 128, "indexer_compress_ratio": 4},
    "vision_config": {"out_hidden_size": 2560},
}


def test_an_n_gram_table_is_counted_but_for_its_rounding_to_primes(cli):
    found = cli.json("model", cli.write("config.json", FLASH_NEXT))
    assert found["parameters"] == pytest.approx(177_392_830_576, rel=1e-5)


@pytest.mark.parametrize(
    ("source", "in_vllm"),
    [
        ("deepseek-v4-flash", 1_002_240 / 256),  # a block of 256 tokens
        ("minimax-m3", 60 * 2 * 4 * 128 * 2 + 57 * 128 * 2),
        (FLASH_NEXT, 12 * (2 * 2 * 256 * 2 + 128 * 2 / 4)),
        ({"model_type": "glm5_next", "text_config": {"index_kpool": 4}}, 11 * (512 * 2 + 132 / 4)),
    ],
)
def test_sparse_caches_are_no_smaller_than_vllms(cli, source, in_vllm):
    found = cli.json("model", source if isinstance(source, str) else cli.write("config.json", source))
    assert in_vllm <= found["kv_bytes_per_token"] <= 1.02 * in_vllm


@pytest.mark.parametrize("nested", [False, True])
def test_an_eagle3_draft_in_either_form(cli, nested):
    config = SMALL | {"num_hidden_layers": 1}
    if nested:
        config = {"speculators_model_type": "eagle3", "transformer_layer_config": config}
    found = cli.json("model", cli.write("config.json", config | {"draft_vocab_size": 300}))
    layer = sum(o * i for o, i in ATTENTION[:3] + ATTENTION + MLP) + 3 * 256
    assert found["parameters"] == 1000 * 256 + 256 * 3 * 256 + layer + 256 + 300 * 256


@pytest.mark.parametrize(
    ("ending", "head"),
    [
        ("Model", 0),
        ("ForSequenceClassification", 3 * 256),
        ("ForTokenClassification", 3 * 257),
        ("ForRewardModel", 256),
    ],
)
def test_any_decoder_may_score(cli, ending, head):
    labels = {"0": "a", "1": "b", "2": "c"}
    found = model(cli, model_type="internlm2", architectures=["InternLM2" + ending], id2label=labels)
    assert found["parameters"] == PLAIN_BYTES // 2 - 1000 * 256 + head


def test_an_embedder_loads_no_head(cli):
    cli.write("m/modules.json", [{"type": "sentence_transformers.models.Transformer"}])
    assert model(cli)["weight_bytes"] == PLAIN_BYTES
    cli.write("m/modules.json", [{"type": "sentence_transformers.models.Pooling"}])
    assert model(cli)["weight_bytes"] == PLAIN_BYTES - 2 * 1000 * 256


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", SMALL | {"quantization": {"bits": 4}, "quantization_config": {"bits": 4}}, "MLX"),
        ("params.json", {"dim": 256, "n_layers": 2}, "Mistral"),
        ("adapter_config.json", {"peft_type": "LORA", "base_model_name_or_path": "org/base"}, "org/base"),
    ],
)
def test_other_formats_are_named(cli, name, content, words):
    path = cli.write(f"m/{name}", content)
    for given in (path, path.parent):
        error = cli.error("model", given)
        assert (error["reason"], error["file"]) == ("other_format", str(path)) and words in error["message"]


def test_layers_may_each_have_their_own_shape(cli):
    whole = {"attention": {"no_op": False, "n_heads_in_group": 2}, "ffn": {"no_op": False, "ffn_mult": 2.9}}
    blocks = [whole] * 11 + [{**whole, "attention": {"no_op": True, "n_heads_in_group": None}}]
    found = model(cli, model_type="nemotron-nas", block_configs=blocks)
    assert found["weight_bytes"] == PLAIN_BYTES - 2 * (256 + sum(o * i for o, i in ATTENTION))
    assert found["kv_bytes_per_token"] == 11 * 2 * 128 * 2


def test_every_preset_is_listed_and_loads(cli, root):
    presets = cli.json("presets")["presets"]
    assert {preset["name"] for preset in presets} == {path.stem for path in (root / "data/presets").iterdir()}
    for preset in presets:
        if size := re.search(r"-([\d.]+)b(-|$)", preset["name"]):
            assert preset["parameters"] == pytest.approx(float(size[1]) * 1e9, rel=0.35), preset
    assert max(map(len, cli.run("presets").stdout.splitlines())) <= 80
    assert cli.json("model", "Llama-3.1-70B")["source"] == "meta-llama/Llama-3.1-70B-Instruct"
    assert "did you mean llama-3.1-70b" in cli.error("model", "lama-3.1-70b")["message"]


def test_a_variant_is_found_by_its_hub_id(cli, root):
    sources = []
    for path in (root / "data/presets").iterdir():
        preset = json.loads(path.read_text())
        sources += [preset["source"], *preset.get("variants", {})]
        for source, quantization in preset.get("variants", {}).items():
            found = cli.json("model", source.lower())
            assert (found["name"], found["source"]) == (source, source)
            assert quantization is None or found["quantization"] == quantization["quant_method"]
            assert found["exact"] != bool(quantization and quantization.get("estimated"))
    assert len({source.lower() for source in sources}) == len(sources)


@pytest.mark.parametrize(
    ("source", "gigabytes"),
    [("Qwen/Qwen3-32B-FP8", 34.3), ("Qwen/Qwen3-32B-AWQ", 19.3), ("nvidia/Kimi-K2.5-NVFP4", 591)],
)
def test_variants_have_their_published_sizes(cli, source, gigabytes):
    assert cli.json("model", source)["weight_bytes"] == pytest.approx(gigabytes * 1e9, rel=0.003)


def quark(weight, **more):
    return {"quant_method": "quark", "global_quant_config": {"weight": weight}, **more}


def grouped(dtype, size):
    return {"dtype": dtype, "qscheme": "per_group", "group_size": size}


def rounded(data_type, bits, group_size):
    return {"quant_method": "auto-round", "data_type": data_type, "bits": bits, "group_size": group_size}


def compressed(**weights):
    return {"quant_method": "compressed-tensors", "config_groups": {"g": {"targets": ["Linear"], "weights": weights}}}


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, lambda o, i: o * i + 4 * (o // 128) * (i // 128)),
        ({"quant_method": "fbgemm_fp8"}, lambda o, i: o * i + 4 * o),
        ({"quant_method": "mxfp8"}, lambda o, i: o * i + o * i // 32),
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, lambda o, i: o * i // 2 + i // 64 * o * 2.5),
        ({"quant_method": "auto-round", "bits": 4, "group_size": 64}, lambda o, i: o * i // 2 + i // 64 * o * 2.5),
        ({"quant_method": "gptq", "bits": 8, "group_size": -1}, lambda o, i: o * i + o * 3 + 4 * i),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, lambda o, i: o * i // 2 + o * i // 16 + 8),
        ({"load_in_8bit": True}, lambda o, i: o * i + 4 * o + 1),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, lambda o, i: o * i // 2 + 4 * o * i // 64 + 64),
        (
            {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_use_double_quant": True},
            lambda o, i: o * i // 2 + o * i // 64 + 4 * o * i // 16384 + 1088,
        ),
        (compressed(type="float", num_bits=8, strategy="channel"), lambda o, i: o * i + 2 * o),
        (compressed(type="int", num_bits=8, strategy="channel"), lambda o, i: o * i + 2 * o),
        (compressed(type="int", num_bits=4, group_size=32), lambda o, i: o * i // 2 + 2 * o * i // 32 + 8),
        (compressed(type="float", num_bits=4, group_size=16), lambda o, i: o * i // 2 + o * i // 16 + 8),
        (quark(grouped("fp4", 32)), lambda o, i: o * i * 17 // 32),
        (quark(grouped("fp6_e2m3", 32)), lambda o, i: o * i * 25 // 32),
        (quark([grouped("fp4", 16), {"dtype": "fp8_e4m3"}]), lambda o, i: o * i * 9 // 16 + 8),
        (quark({"dtype": "fp8_e4m3", "qscheme": "per_channel"}), lambda o, i: o * i + 4 * o),
        (quark(grouped("uint4", 64)), lambda o, i: o * i // 2 + i // 64 * o * 2.5),
        (rounded("nv_fp", 4, 16), lambda o, i: o * i * 9 // 16 + 8),
        (rounded("mx_fp", 4, 32), lambda o, i: o * i * 17 // 32),
        (rounded("mx_fp", 8, 32), lambda o, i: o * i * 33 // 32),
        (rounded("fp", 8, [128, 128]), lambda o, i: o * i + 4 * (o // 128) * (i // 128)),
        ({"quant_method": "mxfp4"}, lambda o, i: 2 * o * i),
    ],
)
def test_formats(cli, settings, size):
    found = model(cli, quantization_config=settings)
    assert found["weight_bytes"] == PLAIN_BYTES - 12 * saved(size, ATTENTION + MLP)
    assert found["parameters"] == PLAIN_BYTES // 2


@pytest.mark.parametrize(
    ("skipped", "left_plain"),
    [
        (["lm_head", "gate"], []),
        (["self_attn"], 12 * ATTENTION),
        (["model.layers.1"], ATTENTION + MLP),
        (["model.layers.1*"], 3 * (ATTENTION + MLP)),
        ([r"re:.*\.(0|11)\.mlp\.down_proj$"], 2 * MLP[2:]),
        ([f"model.layers.{layer}.self_attn.k_proj" for layer in (2, 3, 5)], 3 * ATTENTION[1:2]),
    ],
)
def test_skipped_modules_stay_plain(cli, skipped, left_plain):
    def size(o, i):
        return o * i + 8

    cli.write("m/hf_quant_config.json", {"quantization": {"quant_algo": "FP8", "exclude_modules": skipped}})
    assert model(cli)["weight_bytes"] == PLAIN_BYTES - 12 * saved(size, ATTENTION + MLP) + saved(size, left_plain)


def test_a_parent_skips_nothing_where_vllm_matches_whole_names(cli):
    def size(o, i):
        return o * i + 2 * o

    skipped = ["model.layers.0.self_attn", "model.layers.0.self_attn.o_proj"]
    expected = PLAIN_BYTES - 12 * saved(size, ATTENTION + MLP) + saved(size, ATTENTION[3:])
    for settings in (
        compressed(type="int", num_bits=8, strategy="channel") | {"ignore": skipped},
        quark({"dtype": "int8", "qscheme": "per_channel"}, exclude=skipped),
    ):
        assert model(cli, quantization_config=settings)["weight_bytes"] == expected


@pytest.mark.parametrize(
    ("name", "settings", "method"),
    [
        ("quantize_config.json", {"bits": 8, "group_size": 64}, "gptq"),
        ("quant_config.json", {"w_bit": 4, "q_group_size": 64, "zero_point": True}, "awq"),
    ],
)
def test_a_file_beside_the_config_may_be_all_that_tells(cli, name, settings, method):
    declared = model(cli, quantization_config=settings | {"quant_method": method})
    cli.write(f"m/{name}", settings)
    assert model(cli) == declared and declared["weight_bytes"] < PLAIN_BYTES
    assert model(cli, quantization_config={"quant_method": "fp8"})["quantization"] == "fp8"


def test_the_experts_of_an_fp8_checkpoint_may_have_four_bits(cli):
    def stored(settings=None, **changes):
        config = {"model_type": "deepseek_v4", "quantization_config": {"quant_method": "fp8", **(settings or {})}}
        return cli.json("model", cli.write("config.json", config | changes))["weight_bytes"]

    matrices, each = 43 * 256 * 3, 4096 * 2048
    assert stored(expert_dtype="fp8") - stored() == matrices * (each + 4 - each * 17 // 32)
    # ModelOpt's list names what it left in FP8.
    modelopt = {"moe_quant_algo": "NVFP4", "quant_algo": "MIXED_PRECISION", "ignore": ["*.attn.*"]}
    assert stored(modelopt) - stored() == matrices * (each // 32 + 8)


def test_modules_may_differ_in_format(cli):
    def gptq(bits):
        return lambda o, i: o * i * bits // 8 + i // 128 * o * (2 + bits / 8) + 4 * i

    dynamic = {r"-:.*\.0\.": {}, r"+:.*mlp": {"bits": 8}}
    found = model(cli, quantization_config={"quant_method": "gptq", "bits": 4, "dynamic": dynamic, "lm_head": True})
    layers = 11 * (saved(gptq(4), ATTENTION) + saved(gptq(8), MLP))
    assert found["weight_bytes"] == PLAIN_BYTES - layers - saved(gptq(4), [(1000, 256)])

    listed = {"model.layers.4.mlp.up_proj": {"quant_algo": "FP8"}}
    settings = {"quant_method": "modelopt", "quant_algo": "MIXED_PRECISION", "quantized_layers": listed}
    assert model(cli, quantization_config=settings)["weight_bytes"] == PLAIN_BYTES - 512 * 256 + 8
    listed["lm_head"] = {"quant_algo": "FP8"}
    assert model(cli, quantization_config=settings)["weight_bytes"] == PLAIN_BYTES - (512 + 1000) * 256 + 16


@pytest.mark.parametrize(
    ("changes", "reason", "named"),
    [
        ({"num_attention_heads": 0}, "bad_value", "num_attention_heads"),
        ({"num_key_value_heads": 0}, "bad_value", "num_key_value_heads"),
        ({"num_key_value_heads": 3}, "bad_value", "num_key_value_heads"),
        ({"hidden_size": 2**63}, "bad_value", "hidden_size"),
        ({"hidden_size": -256}, "bad_value", "hidden_size"),
        ({"hidden_size": True}, "bad_value", "hidden_size"),
        ({"hidden_size": 2**30, "intermediate_size": 2**31 - 1}, "overflow", "intermediate_size"),
        ({"intermediate_size": 1.5}, "bad_value", "intermediate_size"),
        ({"num_hidden_layers": 10**6}, "too_large", "num_hidden_layers"),
        ({"vocab_size": None}, "bad_value", "vocab_size"),
        ({"mlp_bias": "perhaps"}, "bad_value", "mlp_bias"),
        ({"dtype": "int3"}, "bad_value", "dtype"),
        ({"layer_types": ["full_attention"]}, "bad_value", "layer_types"),
        ({"layer_types": ["linear_attention"] * 12}, "bad_value", "layer_types"),
        ({"rope_scaling": {"type": "linear", "factor": 0}}, "bad_value", "factor"),
        ({"model_type": "mixtral", "num_experts_per_tok": 9}, "bad_value", "num_experts_per_tok"),
        ({"model_type": None}, "bad_value", "model_type"),
        ({"model_type": "llama9"}, "unknown_architecture", "llama9"),
        ({"model_type": "pixtral"}, "unknown_architecture", "pixtral"),
        ({"architectures": ["LlamaForCausalLMEagle3"]}, "unknown_architecture", "LlamaForCausalLMEagle3"),
        ({"quantization_config": {"quant_method": "aqlm"}}, "unknown_quantization", "aqlm"),
        ({"quantization_config": {"version": 4}}, "missing_key", "quant_method"),
        ({"quantization_config": quark({"dtype": "int3"})}, "bad_value", "dtype"),
        ({"quantization_config": rounded("nf", 4, 16)}, "bad_value", "data_type"),
        ({"model_type": "kimi_linear", "dsa_config": {"index_topk": 8}}, "bad_value", "dsa_config"),
        ({"model_type": "deepseek_v4", "vision_n_layers": 2}, "bad_value", "vision_n_layers"),
        ({"model_type": "mimo_v2", "vision_config": {"depth": 2}}, "bad_value", "vision_config"),
    ],
)
def test_a_bad_config_is_refused_by_file_and_key(cli, changes, reason, named):
    path = cli.write("config.json", json.dumps({**SMALL, **changes}, indent=1))
    error = cli.error("model", path)
    assert (error["reason"], error["file"]) == (reason, str(path))
    assert f'"{named}"' in error["message"]


@pytest.mark.parametrize("content", ["", json.dumps(SMALL)[:60], "hidden_size: 4096", "[1]", "null"])
def test_what_is_not_a_config_is_refused_by_file(cli, content):
    path = cli.write("config.json", content)
    assert cli.error("model", path)["file"] == str(path)


def test_a_users_file_may_amend_a_built_in_architecture(cli):
    amended = {**SCHEMA, "model_type": "llama", "extends": "llama", "layer": {"mlp": {"gated": False}}}
    found = model(cli, "--architecture", cli.write("a.json", amended))
    assert found["weight_bytes"] == PLAIN_BYTES - 12 * 2 * 512 * 256


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"extends": "lama"}, "did you mean llama"),
        ({"extends": "mine"}, 'unknown architecture "mine"'),
        ({"layers": {}}, "did you mean layer"),
        ({"layer": {"mlp": {"gatd": False}}}, "did you mean gated"),
        ({"layer": {"extra": "norm"}}, "a kind of part"),
        ({"layer": {"mlp": {"inner": "4 *"}}}, "expected a value"),
        ({"values": {"head_dim": "other", "other": "head_dim"}}, "in a circle"),
        ({"schema": "accelplan.architecture/2"}, "upgrade"),
    ],
)
def test_a_mistake_in_an_architecture_is_placed_in_its_file(cli, changes, words):
    path = cli.write("a.json", {**SCHEMA, "model_type": "mine", "extends": "llama", **changes})
    error = cli.error("model", cli.write("config.json", {**SMALL, "model_type": "mine"}), "--architecture", path)
    assert words in error["message"]
    assert error["file"] == str(path)


def test_the_manual_lists_every_architecture(root):
    files = {path.stem: json.loads(path.read_text()) for path in (root / "data/architectures").iterdir()}

    def is_whole(name):
        return files[name].get("classes", "extends" in files[name] and is_whole(files[name]["extends"]))

    coverage = (root / "docs/models.md").read_text().split("\n## ")[1]
    listed = re.findall(r"`(.+?)`", "".join(line for line in coverage.splitlines() if line.startswith("|")))
    assert sorted(listed) == sorted(filter(is_whole, files))
    assert f"{len(listed)} values of `model_type`" in coverage
