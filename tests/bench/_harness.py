"""What the benchmark suites share: our timings, the peers' environments, and the table of ratios."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/bench"


def timings(command, **options):
    """Runs a program that prints one JSON object, from each case's name to its figure."""
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout.splitlines()[-1])


def ours(program, *arguments):
    """Seconds per call, by case, from tests/bench/<program>.cpp."""
    return timings([BUILD / f"tests/bench/bench_{program}", *map(str, arguments)])


def peer_python(name, *pip_arguments):
    """The interpreter of an environment that has these packages, installed on first use."""
    folder = ROOT / ".tools/peers" / name
    stamp, wanted = folder / "installed", " ".join(pip_arguments)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "--disable-pip-version-check", *pip_arguments], check=True)
        stamp.write_text(wanted)
    return folder / "bin/python"


def duration(seconds):
    unit, scale = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)) if seconds >= s or u == "ns"
    )
    return f"{seconds / scale:.3g} {unit}"


class Table:
    """Prints a Markdown table, a row at a time."""

    def __init__(self, title):
        print(f"\n## {title}\n\n| Case | accelplan | Beside | Ratio | Target | |\n|---|---|---|---|---|---|")

    def row(self, case, own, other, ratio, target, met):
        print(f"| {case} | {own} | {other} | {ratio} | {target} | {'met' if met else 'MISSED'} |", flush=True)

    def beside(self, case, own, baseline, theirs):
        print(f"| {case} | {duration(own)} | {baseline}, {duration(theirs)} | {own / theirs:.2f}x | | |", flush=True)

    def faster(self, case, own, peer, theirs, times):
        ratio = theirs / own
        self.row(
            case, duration(own), f"{peer}, {duration(theirs)}", f"{ratio:,.1f}x as fast", f"{times:,}x", ratio >= times
        )

    def at_most(self, case, own, baseline, theirs, times):
        ratio = own / theirs
        self.row(
            case, duration(own), f"{baseline}, {duration(theirs)}", f"{ratio:.2f}x", f"at most {times}x", ratio <= times
        )
