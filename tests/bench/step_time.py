"""Our training step time over that of published runs. docs/accuracy.md has the method."""

import json
import statistics
import tempfile
from collections import defaultdict

from accuracy import accelplan, load

RECOMPUTE = {"selective_attention": "attention", "selective_op": "selective"}
AS_GIVEN = ("tp", "pp", "dp", "cp", "zero", "precision", "offload", "compile", "lora_rank", "micro_batch")


def step_ratio(row, config):
    flags = {name: row[name] for name in (*AS_GIVEN, "global_batch", "chunked_loss", "sequence_parallel")}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(config, file)
        file.flush()
        plan = accelplan(
            "plan",
            file.name,
            on=f"{min(row['gpus'], 8)}x{row['accelerator']}",
            nodes=-(-row["gpus"] // 8),
            device_memory="1TiB",  # only a plan that fits has a speed
            engine="megatron" if row["framework"] == "megatron" else "fsdp",
            train=row["method"],
            optimizer="adamw-8bit" if row["optimizer"] == "adamw-8bit" else "adamw",
            context=row["seq_len"],
            recompute=RECOMPUTE.get(row["recompute"], row["recompute"]),
            **flags,
        )
    return row["tokens_per_s_per_gpu"] * row["gpus"] / plan["speed"]["total_tokens_per_s"]


def main():
    shapes, ratios = load("measured/shapes.json"), defaultdict(list)
    for row in load("measured/training.json"):
        if row["tokens_per_s_per_gpu"] and row["accelerator"]:
            ratios[row["framework"]].append(step_ratio(row, shapes[row["shape"]]["config"]))
    ratios["All"] = [ratio for some in ratios.values() for ratio in some]
    print(
        "\n## Training step time\n\n| Runs | Count | Median error | Estimated step over measured |\n|---|---|---|---|"
    )
    for name, some in ratios.items():
        error = statistics.median(abs(ratio - 1) for ratio in some)
        print(f"| {name} | {len(some)} | {error:.1%} | {min(some):.2f} to {max(some):.2f} |")


if __name__ == "__main__":
    main()
