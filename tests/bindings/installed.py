"""What the tests of Go, Rust and dlopen share: a library that is installed under the build folder."""

import re
import subprocess
from functools import cache

from staging import staged_environment


@cache
def environment(build):
    return {**staged_environment(build), "CARGO_TARGET_DIR": str(build / "rust")}


def run(build, folder, script):
    command = ["bash", "-ec", script]
    done = subprocess.run(command, cwd=folder, env=environment(build), capture_output=True, text=True)
    assert done.returncode == 0, f"$ {script}\n{done.stdout}{done.stderr}"
    return done.stdout


def functions_missing_from(build, sources, call_pattern):
    """The library's exported functions that no source calls. The pattern's group is a name less its prefix."""
    exported = set(re.findall(r" T accelplan_(\w+)", run(build, build, "nm -D --defined-only capi/libaccelplan.so")))
    assert "plan_create" in exported
    return exported - {name for source in sources for name in re.findall(call_pattern, source.read_text())}
