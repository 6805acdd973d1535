"""meson-python, with the wheel tagged for all that it can run on.

Left alone, the tags name the interpreter that built it and no C library, and indexes refuse such a wheel.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy
from mesonpy import build_sdist as build_sdist
from mesonpy import get_requires_for_build_sdist as get_requires_for_build_sdist
from mesonpy import get_requires_for_build_wheel as get_requires_for_build_wheel
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename


def for_oldest_python(wheel: Path) -> Path:
    retag = [sys.executable, "-m", "wheel", "tags", "--remove", "--python-tag", "cp310", str(wheel)]
    return wheel.with_name(subprocess.run(retag, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())


def as_manylinux(wheel: Path) -> Path:
    """Where the compiler's runtime is newer than any tag that this system takes, the wheel stays for it alone."""
    folder = wheel.parent / "audited"
    subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", str(folder), str(wheel)], check=False)
    for audited in folder.glob("*.whl"):
        if not parse_wheel_filename(audited.name)[3].isdisjoint(sys_tags()):
            return audited
    print("warning: auditwheel gave no manylinux tag that this system takes", file=sys.stderr)
    return wheel


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        wheel = for_oldest_python(Path(folder, mesonpy.build_wheel(folder, config_settings, metadata_directory)))
        if sys.platform == "linux":
            wheel = as_manylinux(wheel)
        shutil.copy(wheel, wheel_directory)
        return wheel.name
