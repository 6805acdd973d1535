"""Seeded questions: the page's JSON is that of the command that it shows."""

import json
import random

import pytest
from calculator import address

COUNTS = {"serve": 140, "traffic": 40, "tune": 70, "rent": 15, "run": 10, "check": 35}
SERVING = {
    "context": ["2048", "8k", "32k", "100000"],
    "concurrency": ["1", "4", "37"],
    "quant": ["fp8", "awq", "nvfp4", "Q4_K_M", "Q8_0"],
    "engine": ["sglang", "vllm@0.19"],
    "kv-dtype": ["fp8"],
    "utilization": ["0.85", "0.92"],
    "eager": ["true", "false"],
    "reserve": ["1.5GiB"],
}
MESH = {"tp": ["1", "2", "4"], "goal": ["latency", "throughput"], "nodes": ["2", "auto"]}
# For each kind, the settings that every question has, and those that one in four has.
SETTINGS = {
    "serve": ({}, SERVING | MESH),
    "traffic": (
        {"input-tokens": ["200", "3000"], "output-tokens": ["50", "700"], "rate": ["0.3", "2.5", "40"]},
        {"ttft": ["400ms", "3s"], "tpot": ["30ms", "0.1s"], "cached-share": ["0.35"], "quant": ["fp8"]} | MESH,
    ),
    "tune": (
        {"train": ["full", "lora", "qlora"]},
        {"context": ["1k", "8k"], "engine": ["deepspeed", "megatron"], "tokens": ["30M", "1.5T"], "zero": ["2", "3"]}
        | {"offload": ["optimizer"], "objective": ["dpo"], "global-batch": ["64"], "nodes": ["4"]},
    ),
    "rent": ({"provider": ["aws", "gcp", "lambda"]}, {"context": ["8k"], "concurrency": ["16"], "spot": ["true"]}),
    "run": ({}, {"context": ["4k", "32k"], "host-memory": ["64GiB"], "min-tokens-per-s": ["2.5", "30"]}),
    "check": ({}, {"reserve": ["1GiB"]}),
}
JOBS = [
    "vllm serve {} -tp 2 --max-model-len 16384 --gpu-memory-utilization 0.87",
    "python -m sglang.launch_server --model-path {} --mem-fraction-static 0.8",
    "trl sft --model_name_or_path {} --use_peft --bf16",
]


@pytest.mark.parametrize("kind", COUNTS)
def test_seeded_questions(visit, cli, kind):
    draw, shown, (always, sometimes) = random.Random(kind), visit(), SETTINGS[kind]
    presets, catalog = cli.json("presets")["presets"], json.loads(cli.run("catalog", "--json").stdout)
    cards = [card["id"] for card in catalog["accelerators"] if card["vendor"] in ("NVIDIA", "AMD")]
    instances = [instance["id"] for instance in catalog["instances"] if instance["accelerator"] in cards]
    answered = 0
    for _ in range(COUNTS[kind]):
        preset = draw.choice(presets)
        on = draw.choice([f"{draw.choice([1, 2, 4, 8])}x{draw.choice(cards)}", draw.choice(instances)])
        fields = {name: draw.choice(values) for name, values in always.items()}
        fields |= {name: draw.choice(values) for name, values in sometimes.items() if draw.random() < 0.25}
        fields |= {} if kind in ("run", "check") else {"model": preset["name"]}
        shown.go(address(kind, **fields, **({} if kind == "rent" else {"on": on})) + f"&choice={draw.randrange(1, 9)}")
        if kind == "check":
            shown.type("job", cli.write("job.txt", draw.choice(JOBS).format(preset["source"])).read_text())
        answered += shown.agrees()
        if shown.verdict.startswith("Fits"):
            assert shown.page.locator(".bar .over").count() == 0, shown.command
    assert answered > 0.7 * COUNTS[kind]
