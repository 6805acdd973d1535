"""Several models on the same cards, and plans that are kept to some machines."""

import itertools
import json
import random
import shlex

import pytest

MODELS = ["qwen3-0.6b", "qwen3-8b", "llama-3.1-8b", "qwen3-14b"]


def own_bytes(plan):
    memory = plan["memory"]
    return memory["used_bytes"] - sum(line["bytes"] for line in memory["lines"] if line["name"] == "other processes")


def card_in_use(cli, card, used):
    topology = cli.json("topology", "--on", card)
    topology["machines"][0]["used_bytes"] = [used]
    return cli.write("used.json", topology)


@pytest.mark.parametrize("engine", ["vllm", "vllm@0.19", "sglang"])
def test_each_command_starts_on_what_the_earlier_ones_leave(cli, engine):
    result = cli.json("pack", "qwen3-0.6b", "llama-3.1-8b", "qwen3-8b,context=32k", "--on=H100_SXM", "--engine", engine)
    assert (result["fits"], result["tight"], result["order"]) == (True, False, [2, 1, 0])
    used, ports = 0, set()
    for index in result["order"]:
        model = result["models"][index]
        assert sorted([index, *model["shares_with"]]) == [0, 1, 2]
        (process,) = model["plan"]["processes"]
        words = shlex.split(process["command"])
        ports.add(words[words.index("--port") + 1])
        (job,) = cli.json("check", "--on", card_in_use(cli, "H100_SXM", used), "--engine", engine, "--", *words)["jobs"]
        assert job["fits"] and float(job["plan"]["options"]["utilization"]) == model["utilization"]
        used += own_bytes(job["plan"])
    assert len(ports) == 3
    assert 0.85 < used / job["plan"]["memory"]["total_bytes"] <= 1
    assert [model["plan"]["serving"]["context"] for model in result["models"]] == [8192, 8192, 32768]


def test_the_verdict_matches_trying_every_assignment(cli):
    def least_bytes(model):
        plans = (
            cli.json("plan", model, "--on=L40S", "--context=8k", f"--utilization={share / 100}")
            for share in range(8, 100, 4)
        )
        return own_bytes(next(plan for plan in plans if plan["fits"]))

    needs, draw, verdicts = {model: least_bytes(model) for model in MODELS}, random.Random(1), set()
    total = cli.json("catalog", "L40S")["usable_bytes"]
    for _ in range(12):
        models = draw.choices(MODELS, k=draw.randint(3, 5))

        def fits(slack, models=models):
            return any(
                all(
                    sum(needs[m] + slack for m, at in zip(models, cards, strict=True) if at == card) <= total
                    for card in (0, 1)
                )
                for cards in itertools.product((0, 1), repeat=len(models))
            )

        # The needs are known only to a step of the utilization.
        if fits(0) == fits(-0.04 * total):
            result = cli.json("pack", *(f"{model},tp=1" for model in models), "--on=2xL40S")
            assert result["fits"] == fits(0), models
            verdicts.add(result["fits"])
    assert verdicts == {True, False}


def test_a_model_is_split_only_when_that_makes_room(cli):
    def sizes(count):
        result = cli.json("pack", *["llama-3.1-8b"] * count, "--on=2xRTX_5090", "--context=2k", "--max-seqs=16")
        return sorted(len(model["plan"]["devices"]) for model in result["models"] if model["utilization"])

    assert (sizes(2), sizes(3)) == ([1, 1], [1, 1, 2])


def test_a_model_alone_on_its_card_is_planned_as_ever(cli):
    (model,) = cli.json("pack", "qwen3-8b", "--on=L40S")["models"]
    assert model["plan"]["memory"] == cli.json("plan", "qwen3-8b", "--on=L40S", "--context=8k")["memory"]


def test_a_given_utilization_and_devices_are_kept(cli):
    models = cli.json("pack", "qwen3-0.6b,utilization=0.2", "qwen3-8b", "--on=4xL40S", "--devices=[2]")["models"]
    assert [model["plan"]["devices"] for model in models] == [[2], [2]]
    assert models[0]["utilization"] == 0.2 < 0.6 < models[1]["utilization"]


def test_the_model_that_finds_no_place_gets_remedies_that_hold(cli):
    done = cli.run("pack", "qwen3-14b", "llama-3.1-8b", "--on=L40S")
    assert (done.returncode, "llama-3.1-8b finds no place" in done.stdout) == (1, True)
    first, second = cli.json("pack", "qwen3-14b", "llama-3.1-8b", "--on=L40S")["models"]
    assert (first["plan"]["fits"], second["utilization"], bool(second["plan"]["remedies"])) == (True, None, True)
    for remedy in second["plan"]["remedies"]:
        settings = "".join(f",{name}={value}" for name, value in remedy["options"].items())
        assert cli.json("pack", "qwen3-14b", f"llama-3.1-8b{settings}", "--on=L40S")["fits"], remedy


def test_a_packed_plan_is_launched_at_its_port(cli):
    plan = cli.json("pack", "qwen3-8b", "qwen3-0.6b", "--on=H100_SXM")["models"][1]["plan"]
    assert "--port 8001" in cli.run("launch", cli.write("plan.json", plan)).stdout
    assert "--port 9000" in cli.run("launch", "plan.json", "--port=9000").stdout


@pytest.mark.parametrize(
    ("models", "words"),
    [
        (["gpt2,train=full"], "train does not apply"),
        (["gpt2,contxt=1k"], "context"),
        (["qwen3-8b,quant=Q4_K_M"], "llama.cpp"),
        (["gpt2"] * 65, "at most 64"),
    ],
)
def test_what_cannot_be_packed(cli, models, words):
    assert words in cli.error("pack", *models, "--on=L4")["message"]


@pytest.fixture
def half_full(cli):
    """Two machines with two H100s free on each, and a small machine that is empty."""
    machines = [{"name": name, "layout": 0, "allocated": [True] * 6 + [False] * 2} for name in ("a", "b")]
    layouts = [{"devices": [{"accelerator": "H100_SXM"}] * 8}, {"devices": [{"accelerator": "L4"}]}]
    return cli.write("nodes.json", {"layouts": layouts, "machines": [*machines, {"name": "c", "layout": 1}]})


@pytest.mark.parametrize("work", [["--tp=4"], ["--concurrency=40"], ["--train=lora", "--context=16k"]])
def test_a_pod_cannot_span_machines(cli, half_full, work):
    need = ["llama-3.1-70b", "--on", half_full, "--context=8k", *work]
    assert {rank["machine"] for rank in cli.json("plan", *need, "--machines=a,b")["ranks"]} == {"a", "b"}
    plan = cli.json("plan", *need, "--max-machines=1")
    assert not plan["fits"] and len({rank["machine"] for rank in plan["ranks"]}) == 1
    if work != ["--tp=4"]:
        assert {"max-machines": "2"} in [remedy["hardware"] for remedy in plan["remedies"]]


def test_training_and_added_machines_keep_to_the_limit(cli):
    assert (
        len(cli.json("plan", "llama-3.1-8b", "--train=full", "--on=4xp5.48xlarge", "--max-machines=3")["ranks"]) == 24
    )
    assert not cli.json("plan", "llama-3.1-405b", "--on=p5.48xlarge", "--nodes=auto", "--max-machines=1")["fits"]


def test_the_screen_names_the_machine_and_its_own_cards(cli, half_full):
    shown = cli.run("plan", "qwen3-0.6b", "--on", half_full, "--machines=c").stdout
    assert "on 1 L4 of 17 devices" in shown and "# On c" in shown
    assert "on b GPU 6" in cli.run("pack", "qwen3-0.6b", "--on", half_full, "--machines=b").stdout
    listing = json.loads(half_full.read_text())
    listing["machines"][2]["schedulable"] = False
    plan = cli.json("plan", "qwen3-0.6b", "--on", cli.write("cordoned.json", listing), "--machines=c")
    assert (plan["fits"], plan["memory"]["accelerator"]) == (False, "L4")


def test_named_machines(cli, half_full):
    def machines(*flags):
        return [rank["machine"] for rank in cli.json("plan", "qwen3-0.6b", "--on", half_full, *flags)["ranks"]]

    assert [machines(f"--machines={name}") for name in "abc"] == [["a"], ["b"], ["c"]]
    assert machines("--machines=b", "--devices=2", "--tp=2") == ["b", "b"]
    assert cli.error("plan", "gpt2", "--on", half_full, "--machines=a,d")["reason"] == "no_such_machine"
    remedies = cli.json("plan", "qwen3-32b", "--on", half_full, "--machines=c")["remedies"]
    assert {"machines": "all"} in [remedy["hardware"] for remedy in remedies]
