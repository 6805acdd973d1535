"""What must hold for any training plan, over seeded draws."""

import random

import pytest

MODELS = [
    "llama-3.2-1b", "llama-3.1-8b", "llama-3.1-70b", "gemma-3-12b", "gpt-oss-20b", "mixtral-8x7b", "qwen3-30b-a3b",
    "deepseek-v2-lite", "qwen3.5-27b", "pythia-6.9b",
]  # fmt: skip
HARDWARE = ["g6.xlarge", "g5.12xlarge", "p4d.24xlarge", "2xp5.48xlarge", "5xRTX_4090", "L40S+2xL4", "2xMI300X"]
EXTRAS = [
    {}, {}, {"fused-loss": "true"}, {"objective": "dpo"}, {"unfused-optimizer": "true", "expandable-segments": "true"},
    {"objective": "grpo", "reference-model": "true"}, {"gradient-dtype": "bfloat16", "freeze-encoders": "true"},
]  # fmt: skip
SEEDS = range(40)


class Request:
    def __init__(self, cli, seed):
        draw = random.Random(seed)
        self.cli, self.model = cli, draw.choice(MODELS)
        engine = draw.choice(["fsdp", "deepspeed", "megatron"])
        self.options = {
            "on": draw.choice(HARDWARE),
            "engine": engine,
            "train": draw.choice(["full", "lora"] + ["qlora"] * (engine != "megatron")),
            "context": draw.choice([512, 2048]),
            "optimizer": draw.choice(["adamw", "adamw", "adamw" if engine == "megatron" else "sgd"]),
            "chunked-loss": draw.choice(["true", "false"]),
            "compile": draw.choice(["true", "false"]),
        }
        name, value = draw.choice([("global-batch", 48), ("offload", "optimizer"), ("zero", 0), ("reserve", "2GiB")])
        self.options[name] = value
        self.options |= draw.choice(EXTRAS)

    def plan(self, changes, without=()):
        options = {**self.options, **changes}
        return self.cli.json("plan", self.model, *(f"--{k}={v}" for k, v in options.items() if k not in without))

    def variants(self, name, values, without=()):
        """Ledgers of the chosen layout with one option changed, where the framework accepts it."""
        chosen = self.plan({})["options"]
        plans = [self.plan({**chosen, name: value}, without) for value in values]
        return [plan["stages"] for plan in plans if not {"mesh", "devices"} & {r["code"] for r in plan["reasons"]}]


def resident(stages):
    return max(stage["weights_bytes"] + stage["gradients_bytes"] + stage["optimizer_bytes"] for stage in stages)


def peak(stages):
    return max(stage["used_bytes"] - stage["allocator_slack_bytes"] for stage in stages)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_yes_is_stable_and_each_remedy_fits(cli, seed):
    request = Request(cli, seed)
    first = request.plan({})
    for stage in first["stages"]:
        assert stage["used_bytes"] == sum(line["bytes"] for line in stage["lines"])
        assert 0 <= stage["allocator_slack_bytes"] <= stage["activations_bytes"]
    if not first["fits"]:
        assert first["remedies"]
        for remedy in first["remedies"]:
            mended = request.plan({**remedy["options"], **remedy["hardware"]})
            assert mended["fits"] and mended["spare_bytes"] >= mended["error_bytes"], remedy
        return
    assert all(stage["used_bytes"] <= stage["total_bytes"] for stage in first["stages"])
    again = request.plan(first["options"])
    assert (again["stages"], again["options"]) == (first["stages"], first["options"])
    longest = first["training"]["max_context"]
    assert request.plan({**first["options"], "context": longest})["fits"]
    if longest + 64 <= first["model"]["max_context"]:
        assert not request.plan({**first["options"], "context": longest + 64})["fits"]


@pytest.mark.parametrize("seed", SEEDS)
def test_more_recomputation_or_sharding_never_raises_the_state(cli, seed):
    request = Request(cli, seed)
    for name, values in (("recompute", ["none", "attention", "selective", "full"]), ("zero", range(4))):
        states = [resident(stages) for stages in request.variants(name, values, without=["shard", "offload"])]
        assert len(states) > 1 and states == sorted(states, reverse=True), name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_longer_sequence_never_lowers_the_peak(cli, seed):
    peaks = [peak(stages) for stages in Request(cli, seed).variants("context", [128, 512, 1024, 2048, 16384])]
    assert len(peaks) == 5 and peaks == sorted(peaks) and peaks[0] < peaks[-1]
