"""Adds up the steps of a test run, and prints its closing line."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(results):
    passed = failed = 0
    for step in Path(results).iterdir():
        outcome = step / "outcome"
        status, name = outcome.read_text().strip().split(" ", 1) if outcome.exists() else ("1", "an unfinished step")
        cases = [case for report in step.glob("*.xml") for case in ElementTree.parse(report).iter("testcase")]
        # A skipped test counts as failed: nothing here may be left out in silence.
        bad = sum(any(part.tag in ("failure", "error", "skipped") for part in case) for case in cases)
        passed += len(cases) - bad if cases else status == "0"
        failed += bad or status != "0"
        if bad or status != "0":
            print(f"FAILED: {name}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
