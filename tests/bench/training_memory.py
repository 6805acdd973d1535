"""The error of training plans against PyTorch's memory tracker. docs/accuracy.md has the method."""

import os
import subprocess

from _harness import ROOT

# The oracle's tests and this suite share one PyTorch.
INSTALL = "source scripts/common.sh && python_environment .tools/oracle scripts/needs/oracle.pip"

if __name__ == "__main__":
    subprocess.run(["bash", "-c", INSTALL], cwd=ROOT, check=True)
    subprocess.run(
        [ROOT / ".tools/oracle/bin/python", ROOT / "tests/bench/_training_memory_sweep.py"],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests/oracle")},
        check=True,
    )
