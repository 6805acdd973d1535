"""No command reports an answer that it could not print."""

import os
import re
import resource
import signal
import subprocess

import pytest

GOOD = {
    "check": "--on=H100 -- vllm serve Qwen/Qwen3-8B",
    "calibrate": "check/started.log --on=H100_SXM",
    "plan": "qwen3-4b --on g6.xlarge --context 8k",
    "recommend": "qwen3-4b --among g6.xlarge --context 8k",
    "pack": "qwen3-4b qwen3-0.6b --on g6.xlarge",
    "launch": "saved/0.1/serving-plan.json",
    "suggest": "--on T4 --context 1M",
    "model": "qwen3-4b",
    "presets": "",
    "catalog": "",
    "topology": "--on p5.48xlarge",
    "place": "2 --on p5.48xlarge",
    "select": "--devices 2 --on p5.48xlarge",
    "mesh": "dp=2,tp=4",
    "tensor": "fp16 2x3",
    "triton": "triton/classify",
}
LINES = [f"{name}{more} {words}" for name, words in GOOD.items() for more in ("", " --json")]
LINES += ["--help", "--version", "plan --help"]


def run(cli, line, output, **options):
    command = [cli.path, *line.split()]
    return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, cwd=cli.samples, **options)


def test_every_command_is_listed(cli):
    assert set(re.findall(r"(?m)^  (\w+)  ", cli.run("--help").stdout)) == set(GOOD)


@pytest.mark.parametrize("line", LINES)
def test_a_full_disk_or_a_closed_pipe_is_an_error(cli, line):
    reader, pipe = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(cli.folder / "out", "w") as file:
        reported = [
            run(cli, line, full),
            run(cli, line, file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))),
            run(cli, line, pipe, restore_signals=False),  # as under systemd, which ignores SIGPIPE
        ]
    silent = run(cli, line, pipe)
    os.close(pipe)
    assert [(done.returncode, "cannot write the output" in done.stderr) for done in reported] == [(2, True)] * 3
    assert silent.returncode == -signal.SIGPIPE


def test_an_error_that_cannot_be_printed_as_json_goes_to_stderr(cli):
    with open("/dev/full", "w") as full:
        done = run(cli, "model no-such-model --json", full)
    assert done.returncode == 2 and "no-such-model" in done.stderr
