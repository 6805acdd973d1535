"""Installs a built library under its build folder, as users would under a prefix of their own."""

import os
import re
import subprocess


def staged_environment(build):
    """The environment in which pkg-config and the loader find that library."""
    folder = build / "staged"
    subprocess.run(["ninja", "--quiet", "-C", build, "capi/libaccelplan.a"], check=True)
    install = ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--tags", "runtime,devel"]
    subprocess.run([*install, "--destdir", folder], check=True)
    (description,) = folder.rglob("accelplan.pc")
    description.write_text(re.sub(r"(?m)^prefix=", lambda _: f"prefix={folder}", description.read_text()))
    library_path = str(description.parents[1])
    return {**os.environ, "PKG_CONFIG_PATH": str(description.parent), "LD_LIBRARY_PATH": library_path}
