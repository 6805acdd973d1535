"""Sizing for traffic: its flags, remedies, launches and recommendations. tests/fit has its laws and its accuracy."""

import json

import pytest
import yaml
from launching import RECORDER, Recorder, after, save_plan

CHAT = ("--input-tokens=2000", "--output-tokens=300")
SMALL = ("llama-3.1-8b", "--on=H100_SXM", *CHAT)
THREE_SERVERS = ("llama-3.1-8b", "--on=g6e.xlarge", "--nodes=3", "--dp=3", "--servers=3", "--context=4k")
TWO_WIDE_SERVERS = ("llama-3.1-8b", "--on=g6e.xlarge", "--nodes=4", "--pp=2", "--dp=2", "--servers=2", "--context=4k")
SPLIT = ("llama-3.1-8b", "--on=8xH100_SXM", *CHAT, "--rate=30", "--tpot=20ms", "--disaggregate")


def traffic(cli, *arguments):
    return cli.json("plan", *arguments)["traffic"]


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ((*CHAT, "--ttft=500"), "ttft"),
        ((*CHAT, "--tpot=nans"), "tpot"),
        (("--ttft=1s",), "ttft"),
        (("--input-tokens=100",), "output-tokens"),
        ((*CHAT, "--rate=0"), "rate"),
        ((*CHAT, "--rate=inf"), "rate"),
        ((*CHAT, "--rate=1", "--concurrency=4"), "concurrency"),
        ((*CHAT, "--context=2048"), "input-tokens"),
        ((*CHAT, "--disaggregate"), "rate"),
        ((*CHAT, "--draft-acceptance=0.5"), "draft-acceptance"),
        (("--dp=3", "--servers=2"), "servers"),
        (("--draft=qwen3-0.6b",), "vocabulary"),
    ],
)
def test_bad_traffic_names_its_flag(cli, arguments, flag):
    assert flag in cli.error("plan", "llama-3.1-8b", "--on=H100_SXM", *arguments)["message"]


def test_a_time_is_the_same_in_each_unit(cli):
    assert cli.json("plan", *SMALL, "--ttft=1500ms") == cli.json("plan", *SMALL, "--ttft=1.5s")


@pytest.mark.parametrize(("load", "code"), [(("--rate=500",), "rate"), (("--rate=8", "--tpot=5ms"), "latency")])
def test_a_miss_is_a_no_whose_remedies_fit(cli, load, code):
    plan = cli.json("plan", *SMALL, *load)
    assert not plan["fits"] and plan["reasons"][0]["code"] == code and plan["traffic"]
    assert len(plan["remedies"]) > 1
    for remedy in plan["remedies"]:
        flags = dict(word[2:].split("=") for word in (*SMALL[1:], *load)) | remedy["options"] | remedy["hardware"]
        assert cli.json("plan", SMALL[0], *(f"--{name}={value}" for name, value in flags.items()))["fits"], remedy


def test_a_cached_prefix_shortens_the_wait_and_a_good_guess_each_token(cli):
    plain = traffic(cli, *SMALL)
    assert traffic(cli, *SMALL, "--cached-share=0.9")["ttft_s"] < 0.7 * plain["ttft_s"]
    # Three guesses, each right half of the time, give 1 + 1/2 + 1/4 + 1/8 tokens a step.
    guessed = [traffic(cli, *SMALL, "--speculate=ngram", f"--draft-acceptance={share}") for share in (0, 0.5)]
    assert guessed[0]["tpot_s"] / guessed[1]["tpot_s"] == pytest.approx(1.875, rel=1e-3)
    assert guessed[0]["error"] is None and plain["error"] > 0


def test_an_answer_of_one_token_meets_any_limit_on_later_ones(cli):
    ask = ("llama-3.1-8b", "--on=H100_SXM", "--input-tokens=200", "--rate=5", "--tpot=1ms")
    assert [cli.json("plan", *ask, f"--output-tokens={count}")["fits"] for count in (1, 2)] == [True, False]


def test_requests_beyond_the_batch_wait(cli):
    held, queued = (traffic(cli, *SMALL, "--max-seqs=16", f"--concurrency={count}") for count in (16, 48))
    assert queued["tpot_s"] == held["tpot_s"]
    # Two whole batches come before one's own.
    assert queued["ttft_s"] == pytest.approx(2 * 300 * held["tpot_s"], rel=0.2)


def test_the_price_of_tokens_is_the_machines_over_their_output(cli):
    plan = cli.json("plan", "llama-3.1-8b", "--on=g6e.xlarge", "--nodes=auto", *CHAT, "--rate=10")
    assert plan["nodes"] > 1 and plan["parallel"]["servers"] == plan["nodes"]
    assert plan["traffic"]["usd_per_million_output_tokens"] == pytest.approx(
        plan["usd_per_hour"] / (3000 * 3600) * 1e6, abs=1e-3
    )


def test_no_error_is_claimed_for_a_kind_of_card_that_was_never_measured(cli):
    plan = cli.json("plan", "qwen3-0.6b", "--on=V100", "--engine=vllm@0.11", "--context=4k")
    assert plan["speed"]["error"] is None and plan["speed"]["decode_median_error"] is None


def test_each_target_starts_every_server(cli):
    plan = save_plan(cli, *THREE_SERVERS)
    launched = {
        target: cli.json("launch", plan, f"--for={target}") for target in ("kubernetes", "slurm", "compose", "shell")
    }
    deployment, _ = yaml.safe_load_all(launched["kubernetes"]["text"])
    assert deployment["kind"] == "Deployment" and deployment["spec"]["replicas"] == 3
    assert "#SBATCH --array=1-3\n#SBATCH --nodes=1\n" in launched["slurm"]["text"]
    assert len(yaml.safe_load(launched["compose"]["text"])["services"]) == 3
    first, *others = (process["argv"] for process in launched["shell"]["processes"])
    assert others == [first] * 2 and not {"--nnodes", "--data-parallel-size"} & set(first)


def test_each_server_on_two_machines_meets_at_its_own_first(cli):
    plan = save_plan(cli, *TWO_WIDE_SERVERS)
    launch = cli.json("launch", plan, "--for=shell")
    recorder = Recorder(cli.folder)
    cli.write("bin/vllm", RECORDER).chmod(0o755)
    cli.write("start.sh", launch["text"])
    for index, (rank, head) in enumerate([("0", "node0"), ("1", "node0"), ("0", "node2"), ("1", "node2")]):
        argv = recorder.run("bash", "start.sh", str(index))[-1]["argv"]
        assert [after(argv, flag) for flag in ("--nnodes", "--node-rank", "--master-addr")] == ["2", rank, head]
        assert argv[-5:] == launch["processes"][index]["argv"][-5:]
    group, _ = yaml.safe_load_all(cli.json("launch", plan, "--for=kubernetes")["text"])
    assert (group["spec"]["replicas"], group["spec"]["leaderWorkerTemplate"]["size"]) == (2, 2)


def test_a_saved_plan_whose_servers_do_not_divide_its_machines_is_refused(cli):
    plan = cli.json("plan", *THREE_SERVERS)
    plan["launch_inputs"]["servers"] = 2
    assert "divides" in cli.error("launch", cli.write("plan.json", plan), "--for=shell")["message"]


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_split_groups_take_their_own_devices_and_ports(cli, engine):
    plan = cli.json("plan", *SPLIT, f"--engine={engine}")
    assert plan["fits"] and not set(plan["devices"]) & set(plan["prefill"]["devices"])
    assert plan["disaggregation"]["devices"] == len(plan["devices"]) + len(plan["prefill"]["devices"])
    # 2,000 tokens of 128 KiB, over links of at most 450 GB/s for each rank.
    assert plan["disaggregation"]["transfer_s"] > 2000 * 2**17 / plan["parallel"]["tp"] / 450e9
    saved = cli.write("plan.json", plan)
    assert "--role" in cli.error("launch", saved, "--for=shell")["message"]
    prefill, decode = (
        cli.json("launch", saved, "--for=shell", f"--role={role}")["processes"][0]["argv"]
        for role in ("prefill", "decode")
    )
    assert "--port" in prefill and "--port" not in decode
    if engine == "sglang":
        assert [after(argv, "--disaggregation-mode") for argv in (prefill, decode)] == ["prefill", "decode"]
    else:
        roles = [json.loads(after(argv, "--kv-transfer-config"))["kv_role"] for argv in (prefill, decode)]
        assert roles == ["kv_producer", "kv_consumer"]


def test_split_groups_can_reach_each_other_from_containers(cli):
    plan = save_plan(cli, *SPLIT)
    (service,) = yaml.safe_load(cli.json("launch", plan, "--for=compose", "--role=prefill")["text"])[
        "services"
    ].values()
    assert service["network_mode"] == "host"
    deployment, _ = yaml.safe_load_all(cli.json("launch", plan, "--for=kubernetes", "--role=prefill")["text"])
    own_address = {"name": "VLLM_NIXL_SIDE_CHANNEL_HOST", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    assert own_address in deployment["spec"]["template"]["spec"]["containers"][0]["env"]


def test_a_machine_gives_only_the_replicas_that_the_load_takes(cli):
    ask = [word for word in SPLIT if word != "--disaggregate"]
    fewest = next(dp for dp in range(1, 9) if cli.json("plan", *ask, "--tp=1", "--pp=1", f"--dp={dp}")["fits"])
    assert len(cli.json("plan", *ask)["devices"]) <= fewest < 8
    assert cli.json("plan", *SPLIT)["disaggregation"]["combined_devices"] <= fewest


def test_a_limit_that_one_request_misses_is_not_blamed_on_the_rate(cli):
    plan = cli.json("plan", "llama-3.1-8b", "--on=g6.xlarge", "--nodes=auto", *CHAT, "--rate=5", "--tpot=30ms")
    assert [reason["code"] for reason in plan["reasons"]] == ["latency"]


def test_a_plan_of_one_group_has_no_role_to_launch(cli):
    assert "--disaggregate" in cli.error("launch", save_plan(cli, *SMALL), "--for=shell", "--role=prefill")["message"]


def test_recommend_lists_only_what_is_usable_unless_told(cli):
    ask = ("llama-3.1-70b", "--context=8k", "--among=g6.xlarge,g5.48xlarge,p4de.24xlarge")
    usable, every = cli.json("recommend", *ask), cli.json("recommend", *ask, "--min-tokens-per-s=0")
    assert {"instance": "g6.xlarge", "reason": "too_many_machines"} in usable["skipped"]
    assert all(choice["plan"]["speed"]["decode_tokens_per_s"] >= 10 for choice in usable["choices"])
    assert "g6.xlarge" in [choice["instance"] for choice in every["choices"]]


def test_a_whole_machine_is_priced_with_all_the_replicas_that_it_holds(cli):
    (choice,) = cli.json("recommend", "llama-3.1-8b", "--context=8k", "--among=p5.48xlarge")["choices"]
    assert choice["replicas"] == 8
    hourly_tokens = 8 * 3600 * choice["plan"]["speed"]["peak_tokens_per_s"]
    assert choice["usd_per_million_tokens_at_peak"] == pytest.approx(
        1e6 * choice["usd_per_hour"] / hourly_tokens, abs=1e-3
    )


def test_recommend_compares_formats_and_takes_spot_prices(cli):
    ask = ("llama-3.1-8b", "--context=8k", "--among=g6e.xlarge")
    choices = cli.json("recommend", *ask, "--compare-quants=fp8")["choices"]
    assert {choice["plan"]["options"].get("quant") for choice in choices} == {None, "fp8"}
    assert cli.json("recommend", *ask, "--spot")["choices"][0]["usd_per_hour"] < choices[0]["usd_per_hour"]
    screen = cli.run("recommend", *ask).stdout
    assert all(title in screen for title in ("Cheapest:", "Fastest of these:", "Cheapest per token:"))
