"""The search for a training layout, beside llm-analysis on one configuration, and beside a smaller cluster."""

from pathlib import Path

from _harness import Table, ours, peer_python, timings

# It asks for transformers too, but only to read models from the Hub.
PEER = ("--no-deps", "llm-analysis==0.2.2", "fire==0.5.0", "six", "termcolor")


def main():
    theirs = timings([peer_python("llm-analysis", *PEER), Path(__file__).with_name("_training_peers.py")])
    own = ours("training")

    table = Table("Training: Llama-3.1-405B on 16,384 H100s")
    for engine in ("megatron", "fsdp"):
        case, seconds = f"The whole search, {engine}", own[f"{engine} 16384"]
        table.faster(case, seconds, "llm-analysis, one configuration", theirs["llm-analysis"], 1)
        table.at_most(case, seconds, "on 1,024", own[f"{engine} 1024"], 3)
    case = "Megatron, building the cluster from --nodes in each call"
    table.beside(case, own["repeated 16384"], "llm-analysis, one configuration", theirs["llm-analysis"])
    table.beside(case, own["repeated 16384"], "on 1,024", own["repeated 1024"])


if __name__ == "__main__":
    main()
