"""Runs the fuzzing campaigns, one after another. scripts/fuzz builds the fuzzer and calls this."""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from seeds import ROOT, Campaign, campaigns, files

LIMITS = ["-timeout=10", "-malloc_limit_mb=512", "-rss_limit_mb=3072", "-max_len=16384"]


def dictionary(folder: str) -> str:
    sources = b"".join(files(folder, "**/*.cpp"))
    words = set(re.findall(rb'"([ !#-\[\]-z]{2,40})"', sources))
    return "".join(f'"{word.decode()}"\n' for word in sorted(words) if not word.endswith(b".hpp"))


def fuzz(fuzzer: Path, folder: Path, campaign: Campaign, seconds: int) -> bool:
    """Goes on from the corpus of earlier runs. Returns whether no fault was found."""
    corpus, log = folder / "corpus", folder / "log.txt"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in [*campaign.seeds, *files(f"tests/fuzz/inputs/{campaign.target}", "*")]:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    (folder / "words.txt").write_text(dictionary(campaign.words_from))
    flags = [f"-max_total_time={seconds}", f"-dict={folder}/words.txt", f"-artifact_prefix={folder}/"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with log.open("w") as output:
        status = subprocess.call(
            [fuzzer, *LIMITS, *flags, "-print_final_stats=1", corpus],
            stderr=output,
            env={**os.environ, "ACCELPLAN_FUZZ_TARGET": campaign.target, "UBSAN_OPTIONS": "print_stacktrace=1"},
        )
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    runs = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes()) or [0]
    verdict = f"FAULT: see {log.relative_to(ROOT)}" if status else "clean"
    print(f"{folder.name:16}{spent:6.0f} CPU s{int(runs[-1]):10} runs  {verdict}", flush=True)
    return status == 0


def main() -> int:
    known = campaigns()
    parser = argparse.ArgumentParser(prog="scripts/fuzz")
    parser.add_argument("minutes", nargs="?", type=float, default=40, help="for all campaigns together")
    parser.add_argument("names", nargs="*", metavar="campaign", help=", ".join(known))
    arguments = parser.parse_args()
    names = arguments.names or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no such campaign: {', '.join(unknown)}")
    unit = arguments.minutes * 60 / sum(known[name].share for name in names)
    build = ROOT / "build/fuzz"
    results = [
        fuzz(build / "tests/fuzz/fuzzer", build / "runs" / name, known[name], max(1, round(unit * known[name].share)))
        for name in names
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
