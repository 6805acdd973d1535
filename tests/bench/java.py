"""The jar beside the same calls from C (bindings.cpp)."""

import subprocess
import sys

from _harness import ROOT, Table, ours, timings


def main():
    for command in ("scripts/setup java", "mvn -B -q -f bindings/java compile -Dmeson.build=build/bench"):
        subprocess.run(command.split(), cwd=ROOT, check=True, stdout=sys.stderr)
    own = timings(["java", "-cp", "bindings/java/target/classes", "tests/bench/Bindings.java"], cwd=ROOT)
    c = ours("bindings")
    table = Table("Java")
    table.beside("A tensor's size", own["size"], "C", c["size"])
    table.beside("A selection", own["selection"], "C", c["selection"])
    table.at_most("A plan", own["plan"], "C", c["plan"], 2)
    table.faster("A plan, on two threads", own["two_threads"], "one thread", own["plan"], 1.7)


if __name__ == "__main__":
    main()
