"""The generated parts of the manual."""

import re
import subprocess

import pytest


@pytest.mark.parametrize("part", ["reference", "picture"])
def test_it_is_current(root, part):
    done = subprocess.run([root / "scripts/generate", "--check", part], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_reference_has_every_export(root, build):
    page = (root / "docs/generated/c-reference.md").read_text()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", build / "capi/libaccelplan.so"], text=True)
    exported = set(re.findall(r" T (accelplan_\w+)", symbols))
    assert "accelplan_plan_create" in exported and exported <= set(re.findall(r"(?m)^### (.*)", page))
