"""meson-python, with the wheel tagged for the oldest Python that its stable ABI serves.

Left alone, the tag names the interpreter that built the wheel, and pip refuses it on an older one.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import mesonpy
from mesonpy import build_sdist as build_sdist
from mesonpy import get_requires_for_build_sdist as get_requires_for_build_sdist
from mesonpy import get_requires_for_build_wheel as get_requires_for_build_wheel


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    built = Path(wheel_directory, mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory))
    retag = [sys.executable, "-m", "wheel", "tags", "--remove", "--python-tag", "cp310", str(built)]
    return subprocess.run(retag, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
