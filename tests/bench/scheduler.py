"""The Go extender's filter, and an update of one node, in a small cluster and a large one."""

import re
import subprocess
import sys

from _harness import BUILD, ROOT, Table

sys.path.append(str(ROOT / "tests"))
from staging import staged_environment  # noqa: E402


def main():
    command = ["go", "test", "-run=^$", "-bench=Nodes", "-count=3"]
    output = subprocess.check_output(command, cwd=ROOT / "examples/extender", env=staged_environment(BUILD), text=True)

    def seconds(case):
        return min(map(float, re.findall(rf"Nodes/{case}(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", output))) / 1e9

    table = Table("A scheduler in Go, on nodes of four kinds")
    table.at_most("Filtering 5,000 nodes for a pod", seconds("filter-5000"), "500 nodes", seconds("filter-500"), 3)
    table.at_most("Updating one node of 5,000", seconds("update-5000"), "of 500", seconds("update-500"), 1.2)


if __name__ == "__main__":
    main()
