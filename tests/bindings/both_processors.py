"""One jar gives the manual's answers on this machine's JVM, and on Debian's for aarch64 under qemu."""

import os
import shutil
import subprocess
from pathlib import Path

from manual_steps import follow, steps


def test_one_jar_serves_both(root, tmp_path):
    *saving, (_, expected) = steps("java.md", "Check a command, and plan")
    (jar,) = root.glob("bindings/java/target/accelplan-*.jar")
    shutil.copy(jar, tmp_path)
    gson = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={tmp_path}"]
    subprocess.run(["mvn", "-B", "-q", "-f", root / "bindings/java", *gson], check=True)

    sysroot = Path(os.environ["ACCELPLAN_SYSROOT"])
    emulated = (
        f"qemu-aarch64 -E LD_LIBRARY_PATH={sysroot}/lib/aarch64-linux-gnu {sysroot}/usr/lib/jvm/java-17-*/bin/java"
    )
    runs = [(f"{java} -Xint -cp '.:*' Main", expected) for java in ("java", emulated)]
    follow(tmp_path, os.environ, [*saving, ("javac -cp '*' -d . src/main/java/Main.java", ""), *runs])
