"""Runs scripts in the host program of a build, which may be sanitized or for another processor."""

import json
import os
import re
import shlex
import subprocess

from script import Transcript


class Host:
    def __init__(self, build, folder):
        self.build, self.folder = build, folder
        self.library = build / "capi/libaccelplan.so.1"
        options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
        (sanitizers,) = (option["value"] for option in options if option["name"] == "b_sanitize")
        self.emulator = shlex.split(os.environ.get("ACCELPLAN_EMULATOR", ""))
        self.is_sanitized = any(name in sanitizers for name in ("address", "thread"))

    def run(self, mode, scripts, number=0, env=None, library=None, **options):
        """A transcript for each script. host.cpp says what each mode does with `number`."""
        names = [f"{index}-{re.sub(r'[^A-Za-z0-9_.]+', '-', script.name)}" for index, script in enumerate(scripts)]
        for name, script in zip(names, scripts, strict=True):
            (self.folder / name).write_bytes(script.finished())
        program = [*self.emulator, self.build / "tests/guest/host", mode, str(number), library or self.library]
        environment = {**os.environ, **(env or {})}
        done = subprocess.run([*program, *names], cwd=self.folder, env=environment, capture_output=True, **options)
        results, self.log = done.stdout.decode().split("\0")[:-1], done.stderr.decode(errors="replace")
        stopped_in = names[min(len(results), len(names) - 1)]
        assert done.returncode == 0, f"status {done.returncode} in {stopped_in}\n{self.log[-6000:]}"
        return [Transcript(script, result) for script, result in zip(scripts, results, strict=True)]

    def succeed(self, mode, scripts, *arguments, **options):
        transcripts = self.run(mode, scripts, *arguments, **options)
        failures = [str(failure) for transcript in transcripts for failure in transcript.failures]
        assert not failures, "\n".join(failures)
        return transcripts
