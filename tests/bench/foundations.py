"""Device selection beside Lightning's parser, and rank groups beside Megatron's RankGenerator."""

from pathlib import Path

from _harness import Table, ours, peer_python, timings

PEERS = ["lightning-fabric==2.6.6", "megatron-core==0.16.1"]


def main():
    # Neither peer's timed code computes with PyTorch, so its gigabytes are left out.
    python = peer_python("foundations", "--no-deps", *PEERS)
    theirs, own = timings([python, Path(__file__).with_name("_foundations_peers.py")]), ours("foundations")
    table = Table("Selection and meshes")
    for case, title in {"text": 'Select "0,1,2,3"', "count": "Select 8", "list": "Select [3, 1, 2, 0]"}.items():
        table.faster(f"{title} of 8 GPUs", own[case], "Lightning", theirs[case], 10)
    table.faster("Five kinds of group, 16,384 ranks", own["groups"], "Megatron", theirs["groups"], 100)
    table.at_most("One group, 1,048,576 ranks", own["one group of 1048576"], "1,024 ranks", own["one group of 1024"], 2)


if __name__ == "__main__":
    main()
