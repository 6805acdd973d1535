"""Follows a page of the manual as its reader would, in one shell.

A block after a line such as `<!-- file: main.go -->` is saved, and an `sh` block is run. A `text` block just after one
is what it prints, where "..." stands for any text.
"""

import doctest
import os
import re
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STEP = re.compile(r"<!-- file: (\S+) -->\n```\w*\n(.*?)```|```sh\n(.*?)```(?:\n```text\n(.*?)```)?", re.S)


def steps(page, *headings):
    """The script and the expected output of each step in these sections."""
    sections = dict(part.split("\n", 1) for part in (ROOT / "docs" / page).read_text().split("\n## ")[1:])
    found = []
    for file, body, script, expected in STEP.findall("".join(sections[heading] for heading in headings)):
        saving = f"mkdir -p {Path(file).parent} && printf %s {shlex.quote(body)} >{file}"
        found.append((saving if file else " &&\n".join(script.splitlines()), expected))
    assert found
    return found


def follow(folder, environment, steps):
    script = "".join(f"{{ {text}\n}} >{folder}/printed-{index} || exit\n" for index, (text, _) in enumerate(steps))
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    printed = [file.read_text() for index in range(len(steps)) if (file := folder / f"printed-{index}").exists()]
    assert done.returncode == 0, f"{steps[len(printed) - 1][0]}\n{printed[-1]}{done.stderr}"
    for (text, expected), output in zip(steps, printed, strict=True):
        assert not expected or doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), text + output


def git_url(build):
    """A repository whose last commit is the working tree."""
    repository = build / "snapshot.git"
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    git = ["git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    subprocess.run([*git, "add", "--all"], check=True)
    if subprocess.run([*git, "diff", "--cached", "--quiet"]).returncode != 0:
        subprocess.run([*git, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", "Snapshot"], check=True)
    return repository.as_uri()


def reader_environment(build, folder, inherited=os.environ):
    """The variables that the pages ask for. What they would change in the reader's home goes into the folder."""
    return {
        **inherited,
        "ACCELPLAN_URL": git_url(build),
        "PREFIX": str(folder / "prefix"),
        "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        "GOMODCACHE": str(folder / "go-modules"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
    }
