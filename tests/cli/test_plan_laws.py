"""What must hold for any plan, over seeded draws; and the search against trying every mesh."""

import itertools
import random

import pytest

MODELS = ["llama-3.1-8b", "llama-3.1-70b", "gemma-3-27b", "gpt-oss-120b", "mixtral-8x7b", "qwen3.5-27b", "deepseek-v3"]
HARDWARE = ["g6.xlarge", "g5.12xlarge", "p4d.24xlarge", "2xp5.48xlarge", "5xRTX_4090", "L40S+2xL4", "2xMI300X"]


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def draw_request(seed):
    draw = random.Random(seed)
    return draw.choice(MODELS), {
        "on": draw.choice(HARDWARE),
        "engine": draw.choice(["vllm", "vllm", "vllm@0.19", "vllm@0.27", "sglang"]),
        "context": draw.choice([2048, 16384, 65536]),
        "concurrency": draw.choice([1, 8, 64]),
    }


@pytest.mark.parametrize("seed", range(60))
def test_a_yes_is_stable_and_a_no_has_remedies(cli, seed):
    model, options = draw_request(seed)

    def plan(changes):
        return cli.json("plan", model, *flags({**options, **changes}))

    first = plan({})
    for stage in first["stages"]:
        assert stage["used_bytes"] == sum(line["bytes"] for line in stage["lines"])
    if not first["fits"]:
        assert first["remedies"]
        for remedy in first["remedies"]:
            mended = plan({**remedy["options"], **remedy["hardware"]})
            assert mended["fits"] and mended["spare_bytes"] >= mended["error_bytes"], remedy
        return
    assert all(stage["used_bytes"] <= stage["total_bytes"] for stage in first["stages"])
    assert first["serving"]["max_concurrency"] >= options["concurrency"]
    assert plan(first["options"])["stages"] == first["stages"]
    longest = first["serving"]["max_context"]
    assert plan({**first["options"], "context": longest})["fits"]
    assert not plan({**first["options"], "context": longest + 1})["fits"]


@pytest.mark.parametrize(
    ("model", "on", "count"), [(m, h, n) for m in MODELS[:5] for h, n in [("6xL40S", 6), ("5xA10G", 5)]]
)
def test_the_search_agrees_with_trying_every_mesh(cli, model, on, count):
    ask = [model, f"--on={on}", "--context=16k", "--concurrency=4"]
    meshes = [mesh for mesh in itertools.product(range(1, count + 1), repeat=3) if mesh[0] * mesh[1] * mesh[2] <= count]
    fitting = [
        mesh
        for mesh in meshes
        if cli.run("plan", *ask, *flags(dict(zip(("tp", "pp", "dp"), mesh, strict=True)))).returncode == 0
    ]
    chosen = cli.json("plan", *ask)
    assert chosen["fits"] == bool(fitting)
    if fitting:
        best = min((pp > 1, tp * pp * dp) for tp, pp, dp in fitting)
        assert (chosen["parallel"]["pp"] > 1, len(chosen["devices"])) == best
