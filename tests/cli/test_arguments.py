"""What every command's flags have in common."""

import pytest


@pytest.mark.parametrize(
    "words",
    [["plan", "gpt2", "--html"], ["plan", "gpt2", "--context"], ["mesh", "2x2", "--name"], ["launch", "-", "--image"]],
)
def test_a_flag_is_never_taken_for_a_missing_value(cli, words):
    error = cli.error(*words, "--json")
    assert error["reason"] == "usage" and error["message"].startswith(f"{words[-1]} needs a value")


def test_a_value_with_dashes_goes_after_an_equals_sign(cli):
    assert cli.json("mesh", "2x2", "--name=--json")["name"] == "--json"


@pytest.mark.parametrize("words", ["--flash-attention off", "--flash-attention=off", "--flash-attention false"])
def test_a_switch_takes_on_and_off(cli, words):
    plan = cli.json("plan", *words.split(), "qwen3-4b", "--on=L4", "--quant=Q8_0", "--context=4k")
    assert plan["options"]["flash-attention"] == "false"


@pytest.mark.parametrize(
    ("idle", "elsewhere"),
    [
        ("qwen3-8b --quant=Q8_0 --cpu-moe=4", "qwen3-30b-a3b --quant=Q8_0 --cpu-moe=4"),
        ("qwen3-8b --quant=Q8_0 --swa-full", "gpt-oss-20b --engine=llama.cpp --swa-full"),
        ("qwen3-8b --images=2", "qwen3.5-27b --images=2"),
        ("qwen3-8b --text-only", "qwen3.5-27b --quant=Q8_0 --text-only"),
        ("qwen3-8b --state-dtype=float32", "qwen3.5-27b --state-dtype=float32"),
        ("qwen3-8b --engine=sglang --dp=1 --dp-attention", "qwen3-30b-a3b --engine=sglang --dp=2 --dp-attention"),
        ("qwen3-8b --dp=2 --dp-attention", "qwen3-30b-a3b --dp=2 --dp-attention"),
        ("qwen3-8b --train=qlora --quantize-experts", "qwen3-30b-a3b --train=qlora --quantize-experts"),
    ],
)
def test_a_flag_that_changes_nothing_says_so(cli, idle, elsewhere):
    def warnings(line):
        plan = cli.json("plan", *line.split(), "--on=2xH100", "--context=4k")
        return [warning.split()[0] for warning in plan["warnings"] if "has no effect" in warning]

    assert (warnings(idle), warnings(elsewhere)) == ([idle.split("--")[-1].split("=")[0]], [])


@pytest.mark.parametrize("flag", ["--tp=2", "--dp=2", "--expert-parallel"])
def test_an_axis_that_llama_cpp_lacks_is_an_error(cli, flag):
    error = cli.error("plan", "qwen3-8b", "--on=2xL4", "--quant=Q8_0", flag)
    assert error["reason"] == "inapplicable_option" and "tensor-split" in error["message"]


def test_a_remedy_under_llama_cpp_turns_tp_off(cli):
    remedies = cli.json("plan", "llama-3.3-70b", "--on=2xRTX_4090", "--tp=2", "--context=4k")["remedies"]
    (options,) = (remedy["options"] for remedy in remedies if remedy["options"].get("engine") == "llama.cpp")
    assert options["tp"] == "1"
