"""Plans against published logs, the engines' rules, and mistakes that other estimators made."""

import json
import os
import pty
import re
import subprocess

import pytest

GIB = 2**30
H100 = "--on=p5.48xlarge"


def axes(plan):
    return tuple(plan["parallel"][axis] for axis in ("tp", "pp", "dp"))


def codes(plan):
    return [reason["code"] for reason in plan["reasons"]]


def line(plan, name):
    return sum(entry["bytes"] for entry in plan["memory"]["lines"] if entry["name"] == name)


def argv(plan):
    return " ".join(plan["processes"][0]["argv"])


def llama(cli, **changes):
    sizes = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32}
    rest = {"num_key_value_heads": 8, "vocab_size": 128256, "max_position_embeddings": 8192, "dtype": "bfloat16"}
    return cli.write("model/config.json", {"model_type": "llama", **sizes, **rest, **changes})


# From the logs of llm-d-planner's accuracy campaign: vLLM 0.19.0 on H100, utilization 0.95, context 8,192.
@pytest.mark.parametrize(
    ("model", "flags", "weights", "pool", "concurrency"),
    [
        ("llama-3.1-8b", [], 14.99, 58.11, 58.11),
        ("llama-3.1-8b", ["--kv-dtype=fp8"], 14.99, 58.11, 116.21),
        ("llama-3.1-8b", ["--tp=4"], 3.77, 67.44, 269.75),
        ("llama-3.1-8b", ["--tp=1", "--pp=4"], 4.26, None, 275.54),
        ("llama-3.1-70b", ["--tp=2", "--quant=fp8"], 33.88, 37.28, 29.82),
        ("gemma-3-27b", [], 51.45, 19.53, 4.46),
        ("mixtral-8x7b", ["--tp=2"], 43.51, 28.44, 56.88),
        ("gpt-oss-20b", ["--tp=2"], 7.01, 63.28, 337.17),
    ],
)
def test_published_logs(cli, model, flags, weights, pool, concurrency):
    plan = cli.json("plan", model, H100, "--engine=vllm@0.19.0", "--utilization=0.95", "--context=8192", *flags)
    assert max(stage["weights_bytes"] for stage in plan["stages"]) / GIB == pytest.approx(weights, abs=0.25)
    assert plan["serving"]["max_concurrency"] == pytest.approx(concurrency, rel=0.025)
    assert pool is None or plan["memory"]["kv_cache_bytes"] / GIB == pytest.approx(pool, abs=0.5)


def test_an_h100_is_not_80_gib(cli):
    assert round(cli.json("plan", "qwen3-4b", "--on=H100_SXM")["memory"]["total_bytes"] / GIB, 2) == 79.19


@pytest.mark.parametrize(("model", "each"), [("qwen3-4b", 147_456), ("llama-2-7b", 524_288)])
def test_the_cache_that_a_sequence_needs(cli, model, each):
    plan = cli.json("plan", model, "--on=H100_SXM", "--context=4096", "--block-size=16")
    assert plan["serving"]["kv_needed_bytes"] == (4096 + 16) * each  # the engine keeps one block for itself


def test_a_latent_cache_is_whole_on_every_rank(cli):
    plan = cli.json("plan", "deepseek-v3", "--on=p5en.48xlarge", "--context=4096", "--block-size=16")
    assert axes(plan) == (8, 1, 1)
    assert plan["serving"]["kv_needed_bytes"] == (4096 + 16) * 70_272


@pytest.mark.parametrize("goal", ["devices", "latency", "throughput"])
def test_three_cards_take_a_pipeline(cli, goal):
    plan = cli.json("plan", "gemma-3-27b", "--on=3xRTX_4090", "--context=2048", f"--goal={goal}")
    assert plan["fits"] and axes(plan) == (1, 3, 1)
    assert [stage["layers"] for stage in plan["stages"]] == [21, 21, 20]


def test_each_engine_deals_spare_layers_its_own_way(cli):
    def layers(engine):
        plan = cli.json("plan", "deepseek-v3", "--on=4xp5.48xlarge", "--pp=4", "--tp=8", f"--engine={engine}")
        return [stage["layers"] for stage in plan["stages"]]

    assert (layers("vllm"), layers("sglang")) == ([15, 15, 16, 15], [15, 15, 15, 16])


@pytest.mark.parametrize(
    ("changes", "flags", "words"),
    [
        ({}, ["--tp=3"], "attention heads"),
        ({"hidden_size": 3072, "num_attention_heads": 24}, ["--tp=6"], "KV heads"),
        (
            {"hidden_size": 5120, "num_attention_heads": 40, "num_key_value_heads": 10, "intermediate_size": 17920},
            ["--tp=5"],
            "vocabulary",
        ),
        ({"intermediate_size": 29568}, ["--tp=2", "--quant=awq"], "group of 128"),
        ({}, ["--expert-parallel"], "experts"),
        ({"num_hidden_layers": 2}, ["--pp=4"], "layers"),
    ],
)
def test_meshes_that_the_engine_refuses(cli, changes, flags, words):
    plan = cli.json("plan", llama(cli, **changes), H100, *flags)
    assert codes(plan) == ["mesh"] and words in plan["reasons"][0]["message"]
    assert plan["remedies"] and not plan["processes"]


def test_expert_parallelism_lifts_the_width_rule(cli):
    flags = ["qwen3-30b-a3b", H100, "--quant=fp8-block", "--tp=4", "--engine=vllm@0.28"]
    assert codes(cli.json("plan", *flags, "--expert-parallel=false")) == ["mesh"]
    assert "--enable-expert-parallel" in argv(cli.json("plan", *flags))


def test_several_machines_keep_tp_inside_each(cli):
    plan = cli.json("plan", "deepseek-v3", H100, "--nodes=auto", "--context=32k")
    assert axes(plan) == (8, 2, 1) and plan["nodes"] == 2
    assert plan["usd_per_hour"] == 2 * cli.json("catalog", "p5.48xlarge")["usd_per_hour"]
    head, worker = (process["argv"] for process in plan["processes"])
    assert worker == [*head[:-5], "1", *head[-4:-2], "--headless", *head[-2:]]
    assert head[-8:-5] == ["--nnodes", "2", "--node-rank"]


@pytest.mark.parametrize(
    ("version", "card", "utilization", "tokens", "block"),
    [
        ("0.8.5.post1", "H100_SXM", "0.9", "8192", "16"),
        ("0.19.1", "A100_SXM", "0.9", "2048", "16"),
        ("0.27.0", "B200", "0.92", "8192", "16"),
        ("0.28.0", "B200", "0.92", "16384", "16"),
        ("0.35.0", "L4", "1", "2048", "64"),
        ("0.35.0", "GB10", "0.8", "2048", "64"),
    ],
)
def test_defaults_follow_the_version(cli, version, card, utilization, tokens, block):
    options = cli.json("plan", "qwen3-4b", f"--on={card}", f"--engine=vllm@{version}")["options"]
    assert (options["utilization"], options["max-batched-tokens"], options["block-size"]) == (
        utilization,
        tokens,
        block,
    )


def test_a_hybrid_caches_only_its_attention_layers(cli):
    plan = cli.json("plan", "qwen3.5-27b", "--on=H100_SXM", "--context=262144")
    assert 16 < plan["serving"]["kv_needed_bytes"] / GIB < 16.7  # 16 GiB, and a few blocks of state


def test_a_hybrid_lowers_the_batch_that_would_fail_to_start(cli):
    flags = ["qwen3.5-27b", "--on=H100_SXM", "--context=8192"]
    plan = cli.json("plan", *flags)
    assert plan["fits"] and int(plan["options"]["max-seqs"]) < 1024
    assert f"--max-num-seqs {plan['options']['max-seqs']}" in argv(plan)
    assert codes(cli.json("plan", *flags, "--max-seqs=1024")) == ["kv_cache"]


def test_a_chosen_context_has_room_and_is_announced(cli):
    plan = cli.json("plan", "llama-3.1-8b", "--on=L4")
    assert plan["fits"] and not plan["tight"] and plan["serving"]["context"] < 131072
    assert any("no context was given" in warning for warning in plan["warnings"])


def test_yarn_extends_the_context_and_the_command(cli):
    config = llama(cli, rope_theta=500000)
    assert codes(cli.json("plan", config, H100, "--context=32k")) == ["context"]
    words = cli.json("plan", config, H100, "--context=32k", "--rope-factor=4")["processes"][0]["argv"]
    rope = {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 8192, "rope_theta": 500000}
    override = json.loads(words[words.index("--hf-overrides") + 1])
    assert override == {"rope_parameters": rope, "max_position_embeddings": 32768}


def test_formats_that_a_card_lacks(cli):
    assert codes(cli.json("plan", "gpt-oss-20b", "--on=4xT4"))[0] == "unsupported"
    assert "--dtype float16" in argv(cli.json("plan", "qwen3-4b", "--on=T4"))
    remedies = cli.json("plan", "llama-3.1-8b", "--on=A10G", "--context=64k")["remedies"]
    assert remedies and not any("kv-dtype" in remedy["options"] for remedy in remedies)


def test_what_an_engine_would_not_start_is_not_proposed(cli):
    assert not cli.json("plan", "gemma-2-27b", "--on=3xRTX_5090", "--engine=sglang", "--context=4k")["fits"]
    config = llama(cli, quantization_config={"quant_method": "bitsandbytes", "load_in_8bit": True})
    plan = cli.json("plan", config, H100, "--goal=latency")
    assert plan["parallel"]["tp"] == 1 and any("vllm-bnb-plugin" in warning for warning in plan["warnings"])
    # Gemma falls back to float32 on a T4, which no quantized kernel takes.
    remedies = cli.json("plan", "gemma-3-27b", "--on=8xT4", "--context=4k")["remedies"]
    assert remedies and all("engine" in remedy["options"] for remedy in remedies if "quant" in remedy["options"])


def test_added_machines_never_split_a_layer(cli):
    plan = cli.json("plan", "kimi-k2", "--on=g6e.xlarge", "--nodes=auto", "--context=4k")
    assert plan["fits"] and plan["parallel"]["tp"] == 1


def test_a_huge_batch_is_not_blamed_on_the_weights(cli):
    assert codes(cli.json("plan", "qwen3-4b", "--on=L40S", "--max-seqs=100000")) == ["memory"]


def test_a_bare_size_promises_no_capacity(cli):
    plan = cli.json("plan", "70B", "--on=3xH100_SXM", "--context=8k", "--concurrency=5")
    assert plan["tight"] and (plan["serving"]["max_context"], plan["serving"]["max_concurrency"]) == (8192, 5)
    assert cli.error("recommend", "70B")["reason"] == "size_only"


def test_a_speed_has_an_error_only_where_one_was_measured(cli):
    one, staged = (cli.json("plan", "qwen3-4b", "--on=2xL40S", "--context=2k", f"--pp={n}") for n in (1, 2))
    assert one["speed"]["decode_median_error"] and staged["speed"]["decode_median_error"] is None


def test_remedies_say_what_they_cost(cli):
    plan = cli.json("plan", "llama-3.1-70b", "--on=g5.12xlarge", "--context=32k")
    (quantized,) = (remedy for remedy in plan["remedies"] if "quant" in remedy["options"])
    assert quantized["needs_checkpoint"] and quantized["changes_quality"] and "checkpoint" in quantized["message"]
    assert codes(plan) == ["weights"] and plan["reasons"][0]["short_bytes"] == -plan["spare_bytes"] > 10 * GIB


def machine(cli, cards, links=(), **per_device):
    layout = {"devices": [{"accelerator": card} for card in cards], "links": list(links)}
    saved = {
        "schema": "accelplan.topology/1",
        "layouts": [layout],
        "machines": [{"name": "n1", "layout": 0, **per_device}],
    }
    return f"--on={cli.write('machine.json', saved)}"


def test_tp_lands_on_an_nvlink_pair(cli):
    pairs = {(0, 2), (1, 3), (4, 5), (6, 7)}
    links = [
        {"a": a, "b": b, **({"type": "NVL", "lanes": 12} if (a, b) in pairs else {"type": "SYS"})}
        for a in range(8)
        for b in range(a + 1, 8)
    ]
    plan = cli.json("plan", "qwen3-4b", machine(cli, ["A100_PCIe"] * 8, links), "--tp=2", "--pp=2")
    assert {tuple(sorted(plan["devices"][:2])), tuple(sorted(plan["devices"][2:]))} <= pairs


def test_memory_in_use_counts(cli):
    on = machine(cli, ["H100_SXM"] * 2, used_bytes=[70 * GIB, 30 * GIB])
    plan = cli.json("plan", "llama-3.1-8b", on, "--context=8k", "--engine=vllm@0.22")
    assert plan["devices"] == [1] and plan["processes"][0]["env"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert line(plan, "other processes") == 30 * GIB
    # This release refuses to start when less is free than its share of the total.
    assert float(plan["options"]["utilization"]) < (79.19 - 30) / 79.19 and "--gpu-memory-utilization" in argv(plan)
    assert codes(cli.json("plan", "llama-3.1-8b", on, "--engine=vllm@0.22", "--utilization=0.9")) == ["memory"]


def test_unequal_cards_get_unequal_stages(cli):
    plan = cli.json("plan", "llama-3.1-8b", "--on=RTX_3060+RTX_4090", "--context=64k")
    large, small = (stage["layers"] for stage in plan["stages"])
    assert plan["fits"] and plan["devices"] == [1, 0] and large > small
    assert plan["processes"][0]["env"]["VLLM_PP_LAYER_PARTITION"] == f"{large},{small}"


def test_a_mig_slice_is_used_alone(cli):
    plan = cli.json("plan", "qwen3-4b", "--on=A100_SXM/2g.20gb", "--context=4k")
    assert plan["ranks"][0]["slice"] == "2g.20gb" and plan["memory"]["total_bytes"] < 20 * GIB


def test_a_later_slice_is_never_named_by_its_cards_index(cli):
    card = {"accelerator": "A100_SXM", "slices": [{"profile": "1g.10gb"}, {"profile": "3g.40gb"}]}
    saved = {"schema": "accelplan.topology/1", "layouts": [{"devices": [card]}], "machines": [{"layout": 0}]}
    plan = cli.json("plan", "qwen3-4b", f"--on={cli.write('mig.json', saved)}")
    assert plan["processes"][0]["env"]["CUDA_VISIBLE_DEVICES"] == "UUID_OF_SLICE_1"


def test_other_vendors_are_tight_and_count_workers(cli):
    plan = cli.json("plan", "llama-3.1-8b", "--on=trn1.32xlarge", "--tp=8", "--context=4k")
    assert plan["fits"] and plan["tight"] and plan["devices"] == [0, 0, 1, 1, 2, 2, 3, 3]


def test_the_reserve_comes_out_of_the_pool(cli):
    plain, reserved = (cli.json("plan", "qwen3-4b", "--on=L4", f"--reserve={size}") for size in ("0", "4GiB"))
    assert line(reserved, "reserve") == 4 * GIB and reserved["memory"]["used_bytes"] <= plain["memory"]["total_bytes"]
    assert (line(plain, "KV cache") - line(reserved, "KV cache")) / GIB == pytest.approx(4, abs=0.3)


def test_goals_pick_their_best(cli):
    def speed(goal):
        return cli.json("plan", "llama-3.1-8b", H100, "--context=4k", f"--goal={goal}")["speed"]

    few, quick, busy = speed("devices"), speed("latency"), speed("throughput")
    assert quick["decode_tokens_per_s"] > few["decode_tokens_per_s"]
    assert busy["peak_tokens_per_s"] > max(quick["peak_tokens_per_s"], few["peak_tokens_per_s"])


def test_decode_speed_is_near_a_published_run(cli):
    # gpt-fast reports 93.83 tokens a second.
    speed = cli.json("plan", "llama-3.1-8b", "--on=A100_SXM", "--context=205")["speed"]
    assert speed["decode_tokens_per_s"] == pytest.approx(93.83, rel=0.15)


def test_a_path_stays_one_word_in_the_command(cli):
    folder = "it's --my $(touch ran) 模型"
    config = cli.write(f"{folder}/config.json", llama(cli).read_bytes())
    cli.write(f"{folder}/model.safetensors", "")
    screen = cli.run("plan", config, "--on=H100_SXM").stdout
    command = re.search(r"^vllm serve.*?(?<!\\)$", screen, re.M | re.S)[0]
    script = f'vllm() {{ printf "%s\\n" "$@"; }}\n{command}'
    words = subprocess.run(["bash", "-c", script], cwd=cli.folder, capture_output=True, text=True).stdout.splitlines()
    assert words[1] == str(config.parent) and not (cli.folder / "ran").exists()


@pytest.mark.parametrize(
    "flags",
    [
        ["llama-3.1-70b", H100, "--context=32k"],
        ["llama-3.1-405b", "--on=g5.12xlarge", "--context=32k"],
        ["deepseek-v3", "--on=4xp5.48xlarge", "--pp=4"],
    ],
)
def test_a_plan_fits_one_plain_screen(cli, flags):
    lines = cli.run("plan", *flags).stdout.splitlines()
    assert re.match("Fits|Does not fit", lines[0]) and len(lines) <= 24
    assert max(map(len, lines)) <= 80 and "\x1b" not in "".join(lines)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(cli, no_color, coloured):
    reader, terminal = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([cli.path, "plan", "qwen3-4b", "--on=L4"], stdout=terminal, env=env, check=True)
    assert (b"\x1b[" in os.read(reader, 1000)) == coloured
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--on=p5.48xlarg", "did you mean p5.48xlarge"),
        ("--engine=vlm", "did you mean vllm"),
        ("--engine=vllm@new", "like vllm or vllm@0."),
        ("--contxt=4k", "did you mean --context"),
        ("--context=lots", "32k"),
        ("--utilization=90", "from 0.01 to 1"),
        ("--reserve=2", "unit"),
        ("--nodes=0", "nodes"),
        ("--cp=2", "serving"),
        ("--block-size=7", "multiple of 16"),
        ("--quant=mxfp4", "routed experts"),
        ("--max-model-len=9", "did you mean --context"),
        ("--eager=perhaps", "eager"),
        ("--rope-factor=2", "scaled already"),
    ],
)
def test_bad_flags(cli, flag, words):
    hardware = [] if flag.startswith("--on") else [H100]
    assert words in cli.error("plan", "llama-3.1-8b", *hardware, flag)["message"]


def test_no_rental_is_offered_with_made_up_device_memory(cli):
    def rentals(*flags):
        plan = cli.json("plan", "llama-3.1-8b", "--on=g4dn.xlarge", "--context=4k", *flags)
        return [remedy for remedy in plan["remedies"] if "Rent " in str(remedy)]

    assert rentals() and not rentals("--device-memory=14GiB")
