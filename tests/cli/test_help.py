"""The help, whose examples are run here."""

import re
import shutil
import subprocess

import pytest
from test_lost_output import GOOD

# The files that the examples name.
SAMPLES = {
    "deployment.yaml": "check/deployment.yaml",
    "failed.log": "check/failed.log",
    "started.log": "check/started.log",
    "nvidia-topo.txt": "topology/nvidia-topo.txt",
    "classify/config.pbtxt": "triton/classify/config.pbtxt",
    "training-plan.json": "saved/0.1/training-plan.json",
}


def examples(text):
    return re.findall(r"(?m)^  (accelplan (?:.*\\\n)*.*)", text)


def flags(text):
    return re.findall(r"(?m)^  --([\w-]+)", text)


@pytest.mark.parametrize("command", ["", *GOOD])
def test_help_fits_the_screen(cli, command):
    short, whole = (cli.run(*command.split(), flag).stdout for flag in ("--help", "--help-all"))
    assert examples(short) and len(short.splitlines()) <= 50
    assert max(map(len, (short + whole).splitlines())) <= 80
    assert set(flags(short)) <= set(flags(whole))


@pytest.mark.parametrize("command", GOOD)
def test_the_examples_run(cli, command):
    for name, sample in SAMPLES.items():
        shutil.copy(cli.samples / sample, cli.write(name, ""))
    for line in examples(cli.run("help", command).stdout):
        env = {"PATH": f"{cli.path.parent}:/usr/bin:/bin"}
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=cli.folder, env=env, capture_output=True)
        is_of_a_failure = "deployment.yaml" in line or "failed.log" in line
        assert done.returncode == is_of_a_failure, (line, done.stdout, done.stderr)


def test_help_all_has_each_flag_once_under_a_heading(cli):
    short, whole = (cli.run("plan", flag).stdout for flag in ("--help", "--help-all"))
    assert len(flags(whole)) == len(set(flags(whole))) and "--lora-rank" not in short
    assert f"--help-all lists {len(flags(whole)) - len(flags(short))} more" in short
    sections = {section.split(":")[0]: flags(section) for section in whole.split("\n\n")}
    assert "lora-rank" in sections["LoRA and QLoRA"] and "cpu-moe" in sections["llama.cpp"]
    assert sections["Output and the rest"] == ["html", "json"]


def test_the_bare_name_says_where_to_start(cli):
    done = cli.run()
    assert done.returncode == 0 and len(done.stdout.splitlines()) <= 24
    tested = {line for command in GOOD for line in examples(cli.run(command, "--help").stdout)}
    assert len(examples(done.stdout)) > 2 and set(examples(done.stdout)) <= tested


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("check --on L4 vllm serve Qwen/Qwen3-8B", "put -- before it"),
        ("plan gpt2 --qps 5", "did you mean --rate?"),
        ("plan gpt2 --tensor-parallel-size 2", "did you mean --tp?"),
        ("plan gpt2 --max_model_len=9", "did you mean --context?"),
        ("plan gpt2 --mem-fraction-static 0.9", "did you mean --utilization?"),
        ("plan gpt2 -ngl 9", "did you mean --gpu-layers?"),
        ("plan gpt2 --lora_rank 8", "did you mean --lora-rank?"),
        ("plan gpt2 --cuncurrency 8", "did you mean --concurrency?"),
        ("plan gpt2 --batch-size 8", "did you mean --concurrency or --micro-batch?"),
        ("plan --model gpt2", "give MODEL with no flag"),
        ("plan gpt2 --spot", "it is for recommend"),
        ("plan gpt2 --train dpo", "dpo is a value of --objective"),
        ("plan gpt2 --quant bfloat16", "bfloat16 is a value of --dtype"),
        ("plan gpt2 --colour", "see accelplan plan --help-all"),
        ("check a.sh -tp 2", "it is for plan and recommend, and a job's own flags go after --"),
        ("recomend gpt2", "did you mean recommend?"),
    ],
)
def test_a_guess_gets_a_hint(cli, line, hint):
    assert cli.error(*line.split())["message"].endswith(hint)
