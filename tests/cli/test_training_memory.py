"""A training plan's ledger, where other estimators go wrong. tests/oracle compares it with PyTorch."""

import pytest

GIB = 2**30
SEVEN_B = 6_738_415_616  # the parameters of Llama 2 7B


def lines_of(plan):
    return {line["name"]: line["bytes"] for line in plan["memory"]["lines"]}


@pytest.mark.parametrize(("engine", "host_width"), [("deepspeed", 2 + 4 + 12), ("fsdp", 4 + 4 + 8)])
def test_full_offload_still_shows_activations_and_logits(cli, engine, host_width):
    offload = ["--dp=4", "--zero=3", "--offload=optimizer", "--offload=parameters"]
    batch = ["--context=4096", "--micro-batch=2", "--recompute=none"]
    plan = cli.json("plan", "llama-2-7b", "--on=4xA100_SXM", "--train=full", f"--engine={engine}", *offload, *batch)
    memory, lines = plan["memory"], lines_of(plan)
    assert memory["weights_bytes"] + memory["gradients_bytes"] + memory["optimizer_bytes"] == 0
    assert plan["training"]["host_bytes"] == SEVEN_B * host_width
    assert lines["saved activations"] == pytest.approx(32 * 8192 * (24 * 4096 + 8 * 11008), rel=0.01)
    assert lines["logits and loss"] == 8192 * 32000 * 12
    assert memory["used_bytes"] > 48 * GIB


def test_offloaded_activations_move_to_the_host(cli):
    flags = ["--on=1xH100_SXM", "--train=lora", "--context=4096", "--micro-batch=2", "--recompute=full"]
    plan = cli.json("plan", "llama-2-7b", *flags, "--offload=activations")
    assert plan["training"]["host_bytes"] == 32 * 2 * 4096 * 4096 * 2
    assert plan["memory"]["used_bytes"] < cli.json("plan", "llama-2-7b", *flags)["memory"]["used_bytes"] - 1.9 * GIB


def test_qlora_does_not_shrink_a_mixture_of_experts(cli):
    plan = cli.json("plan", "mixtral-8x7b", "--on=1xH100_SXM", "--train=qlora")
    assert plan["memory"]["weights_bytes"] > 32 * 8 * 3 * 4096 * 14336 * 2
    assert not plan["fits"]


def test_an_mxfp4_checkpoint_is_expanded_to_be_adapted(cli):
    plan = cli.json("plan", "gpt-oss-20b", "--on=1xH100_SXM", "--train=lora")
    adapters = plan["memory"]["gradients_bytes"]
    assert plan["memory"]["weights_bytes"] - adapters == 2 * plan["model"]["parameters"]
