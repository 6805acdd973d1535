"""Speculation, adapters, encoders, dp attention, dcp, a fixed pool and offload. vLLM's own answers for most of them are
in tests/vllm_oracle; these are worked out by hand from the configs, or come from published logs."""

import json

import pytest

GIB = 2**30
EAGLE3 = {
    "architectures": ["Eagle3LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "num_hidden_layers": 1,
    "vocab_size": 128256,
    "draft_vocab_size": 32000,
}


def plan(cli, words):
    return cli.json("plan", *words.split())


def line(result, name):
    return sum(each["bytes"] for each in result["memory"]["lines"] if each["name"] == name)


def test_an_eagle3_head_shares_the_embedding_and_adds_a_layer_of_cache(cli):
    ask = "llama-3.1-8b --on=A100_SXM --context=8k --engine=vllm@0.24"
    plain, drafted = plan(cli, ask), plan(cli, f"{ask} --draft={cli.write('head/config.json', EAGLE3)}")
    assert drafted["options"]["speculate"] == "eagle3"
    # Logs of this pair load 15.0 GiB without the head and 15.8 with it.
    assert line(drafted, "draft weights") / GIB == pytest.approx(0.8, abs=0.02)
    assert drafted["serving"]["block_bytes"] * 32 == plain["serving"]["block_bytes"] * 33


def test_adapter_slots_are_two_matrices_for_each_projection(cli):
    result = plan(cli, "llama-3.1-8b --on=H100_SXM --adapters=4 --adapter-rank=32")
    widths = 2 * (4096 + 4096) + 2 * (4096 + 1024) + 3 * (4096 + 14336)
    assert line(result, "adapters") == 32 * widths * 4 * 32 * 2


def test_the_video_profile_can_take_the_whole_pool(cli):
    ask = "qwen2.5-vl-7b --on=L4 --context=128000"
    refused = plan(cli, ask)
    assert not refused["fits"] and line(refused, "activation peak") > 10 * GIB
    assert line(plan(cli, f"{ask} --videos=0"), "activation peak") < 2.5 * GIB
    text, whole = plan(cli, f"{ask} --text-only"), plan(cli, f"{ask} --videos=0")
    assert (line(whole, "weights") - line(text, "weights")) / 2 == pytest.approx(676.6e6, rel=0.001)
    assert line(plan(cli, f"{ask} --images=0 --videos=0"), "weights") == line(text, "weights")


def test_a_pool_of_fixed_size(cli):
    ask = "llama-3.1-8b --on=L40S --context=8k"
    result = plan(cli, f"{ask} --kv-cache-size=4GiB")
    assert (result["memory"]["kv_cache_bytes"], result["serving"]["kv_tokens"]) == (4 * GIB, 32768)
    assert result["fits"] and not result["tight"]
    for size, code in (("40GiB", "memory"), ("512MiB", "kv_cache")):
        refused = plan(cli, f"{ask} --kv-cache-size={size}")
        assert [reason["code"] for reason in refused["reasons"]] == [code]
        assert "kv-cache-size" in refused["remedies"][0]["options"]


def test_offloaded_weights_must_fit_the_host(cli):
    result = plan(cli, "qwen3-14b --on=L4 --context=4k --cpu-offload=12GiB")
    assert result["fits"] and line(result, "weights") == result["model"]["weight_bytes"] - 12 * GIB
    refused = plan(cli, "qwen3-32b --on=g6.xlarge --context=4k --cpu-offload=48GiB")
    assert [reason["code"] for reason in refused["reasons"]] == ["host"]


def test_dcp_and_dp_attention_each_spread_a_latent_cache(cli):
    ask = "deepseek-v3 --on=8xH200_SXM --context=32k"
    whole, spread = plan(cli, f"{ask} --tp=8"), plan(cli, f"{ask} --tp=8 --dcp=8")
    assert whole["serving"]["request_blocks"] == 8 * spread["serving"]["request_blocks"]
    grouped = plan(cli, f"{ask} --engine=sglang --dp-attention")
    assert grouped["fits"] and (grouped["parallel"]["tp"], grouped["parallel"]["dp"]) == (1, 8)
    assert "--tp-size 8 --attn-dp-size 8" in " ".join(grouped["processes"][0]["argv"])
    refused = plan(cli, "llama-3.1-70b --on=8xH200_SXM --tp=8 --dcp=2")
    assert [reason["code"] for reason in refused["reasons"]] == ["mesh"]


def test_sglang_loads_in_16_bits_before_it_quantizes(cli):
    ask = "qwen3-14b --on=RTX_4090 --context=2k --quant=fp8 --utilization=0.85"
    assert plan(cli, ask)["fits"]
    assert "while they load" in plan(cli, f"{ask} --engine=sglang")["reasons"][0]["message"]


@pytest.mark.parametrize(
    "words",
    [
        "qwen3.5-27b --on=H200_SXM --speculate=mtp --draft-tokens=2 --images=2 --videos=0 --state-dtype=bfloat16",
        "qwen3.5-27b --on=2xH100_SXM --tp=2 --replicate-encoders --prefix-caching=false --max-graph-size=64",
        "qwen3-8b --on=H100_SXM --draft=qwen3-0.6b --adapters=3 --cpu-offload=1536MiB --kv-cache-size=9GiB",
        "qwen3.5-27b --on=H200_SXM --engine=sglang --speculate=mtp --text-only --prefix-caching=false --adapters=2",
        "deepseek-v3 --on=8xH200_SXM --engine=sglang --dp-attention --max-seqs=16",
        "deepseek-v3 --on=8xH200_SXM --engine=sglang@0.5.10 --dp-attention --tp=2 --dp=4 --max-graph-size=32",
    ],
)
def test_the_command_carries_the_setting(cli, words):
    first = plan(cli, f"{words} --context=8k")
    assert first["fits"]
    hardware = [word for word in words.split() if word.startswith(("--on", "--engine"))]
    job = cli.json("check", *hardware, "--", *first["processes"][0]["argv"])["jobs"][0]
    assert job["unread"] == [] and job["plan"]["stages"] == first["stages"]


def test_a_drafts_name_stays_text(cli):
    folder = cli.write('a"b\\ c/config.json', EAGLE3).parent
    argv = cli.json("plan", "llama-3.1-8b", "--on=H100_SXM", f"--draft={folder}")["processes"][0]["argv"]
    assert json.loads(argv[argv.index("--speculative-config") + 1])["model"] == str(folder)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--speculate=mtp", "has none"),
        ("--speculate=eagle3", "needs a draft"),
        ("--speculate=ngram --draft=qwen3-0.6b", "loads no model"),
        ("--draft-tokens=2", "draft-tokens"),
        ("--draft=7B", "layers are not known"),
        ("--adapter-rank=8", "adapter-rank"),
        ("--engine=sglang --kv-cache-size=1GiB", "kv-cache-size"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(cli, flags, says):
    assert says in cli.error("plan", "qwen3-8b", "--on=H100_SXM", *flags.split())["message"]
