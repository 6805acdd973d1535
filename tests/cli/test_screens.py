"""What people see: the memory bar, figures and progress."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

GIB = 1 << 30


def ledger(cli, line):
    """The bars, and each name's letter and figure."""
    text = cli.run("plan", *line.split()).stdout
    entries = re.findall(r"(?<=  )([A-Z-]) (\w[^~\n]*?)  +~?(-?\d+\.\d\d)", text.split("\nGiB of ")[1])
    return re.findall(r"\[([A-Z.-]{60})[\]>]", text), entries


@pytest.mark.parametrize(
    "line",
    [
        "llama-3.1-70b --on p5.48xlarge --context 32k",
        "llama-3.1-70b --on 8xH100 --pp 4 --tp 1 --context 8k --adapters 2 --reserve 1GiB",
        "qwen3.5-27b --on H200 --engine sglang --context 8k",
        "qwen3-32b --on 8xH100 --train full",
        "llama-3.1-8b --on 8xH100 --train full --engine megatron --pp 2",
        "llama-3.1-8b --on RTX_4090 --quant Q4_K_M",
        "llama-3.1-70b --on L4",
    ],
)
def test_each_line_has_a_letter_of_its_own(cli, line):
    bars, entries = ledger(cli, line)
    letters = [letter for letter, _, _ in entries]
    assert bars and len(letters) == len(set(letters)) and set("".join(bars)) <= {*letters, "."}
    memory = cli.json("plan", *line.split())["memory"]
    assert sum(float(figure) for _, _, figure in entries) == pytest.approx(memory["used_bytes"] / GIB, abs=0.06)


def test_the_needed_cache_shows_apart_from_the_spare(cli):
    """A token takes 2 x 32 layers x 8 heads x 128 x 2 bytes, so 4 x 16,384 of them take 8 GiB."""
    (bar,), entries = ledger(cli, "llama-3.1-8b --on H100 --context 16k --concurrency 4")
    figures = {name: (letter, float(figure)) for letter, name, figure in entries}
    assert figures["KV cache needed"] == ("K", pytest.approx(8, abs=0.02)) and bar.count("K") in (6, 7)
    assert figures["spare KV cache"][0] == "-" and "K-" in bar


@pytest.mark.parametrize(
    ("flags", "title"),
    [("--on L40S", "PyTorch"), ("--on 2xL40S --zero 0 --dp 2", "DDP"), ("--on 2xL40S --zero 3 --dp 2", "FSDP")],
)
def test_a_job_that_shards_nothing_is_not_called_fsdp(cli, flags, title):
    text = cli.run("plan", "llama-3.1-8b", "--train=lora", *flags.split()).stdout
    assert f"under {title} " in text and ("FSDP" in text) == (title == "FSDP")


def test_the_screen_and_the_library_put_a_long_wait_in_the_same_words(cli):
    load = "--input-tokens=8k --output-tokens=1k --concurrency=50 --dp=1 --ttft=2.5min"
    ask = "plan", "llama-3.1-8b", "--on=L4", *load.split()
    plan, text = cli.json(*ask), " ".join(cli.run(*ask).stdout.split())
    minutes = plan["traffic"]["ttft_s"] / 60
    assert f"takes {minutes:.3g} min, over the limit of 2.5 min" in plan["reasons"][0]["message"]
    assert f"First token in {minutes:.0f} min" in text


def shown_until(command, text, then, **options):
    """What a command puts on a terminal. It cannot end before `then` is called, which is once it has shown `text`."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, **options) as process:
        os.close(theirs)
        shown = b""
        while text not in shown:
            shown += os.read(ours, 4096)
        then()
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    return shown


def test_slow_work_shows_progress_and_wipes_it(cli):
    os.mkfifo(pipe := cli.folder / "hardware.txt")
    listing = (cli.samples / "topology/nvidia-gpus.csv").read_bytes()
    command = [cli.path, "topology", "--json", "--on", pipe]
    shown = shown_until(command, b"Reading the hardware (", lambda: pipe.write_bytes(listing))
    assert re.search(rb"\r +\r$", shown) and b"\n" not in shown
