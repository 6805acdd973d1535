"""Runs the `console` examples of the README and the manual.

A page's examples run in order, as if typed into one shell at the root of a checkout that has only tests/samples. In
the expected output "..." stands for any text. A block that follows a line such as `<!-- file: cards.yaml -->` is saved
under that name first.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ("capi", "cli", "codegen", "data", "examples", "include", "src")
SOURCE_ENDINGS = (".cpp", ".h", ".hpp", ".json", ".md", ".py")
# Each example has its own bash, which takes over the folder and the lower-case variables that the one before left.
SESSION = """exec 2>&1
source "$0"
trap '{ for name in $(compgen -v | grep "^[a-z]"); do declare -p "$name"; done; printf "cd %q" "$PWD"; } >"$0"' EXIT
"""


def pattern(expected):
    lines = [line.rstrip() for line in expected.strip("\n").splitlines()]
    return ".*?".join(re.escape(part) for part in re.split(r"\n?\.\.\.\n?", "\n".join(lines)))


@pytest.mark.parametrize("page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda page: page.name)
def test_examples(page, build, tmp_path):
    shutil.copytree(ROOT / "tests/samples", tmp_path / "tests/samples")
    session = tmp_path / ".session"
    session.touch()
    environment = {**os.environ, "PATH": f"{build / 'cli'}:{os.environ['PATH']}"}
    for name, language, body in BLOCK.findall(page.read_text()):
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(body)
        for command, expected in EXAMPLE.findall(body) if language == "console" else []:
            shell = ["bash", "-c", SESSION + command.replace("scripts/run ", "accelplan "), session]
            done = subprocess.run(shell, cwd=tmp_path, env=environment, capture_output=True, text=True)
            output = "\n".join(line.rstrip() for line in done.stdout.strip("\n").splitlines())
            assert re.fullmatch(pattern(expected), output, re.S), f"$ {command}\n{output}"


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().split("\n## Manual\n")[1]
    assert set(PAGES[1:]) - {ROOT / target for target in re.findall(r"\]\((\S+?\.md)\)", table)} == set()


def test_pages_that_the_source_names_exist():
    files = [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*") if file.suffix in SOURCE_ENDINGS]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())}
    assert named and [page for page in sorted(named) if not (ROOT / page).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_lead_somewhere(page):
    links = set(re.findall(r"\]\(([\w./-]+\.md)?#([^)]+)\)", BLOCK.sub("", page.read_text())))
    assert [(file, name) for file, name in links if name not in anchors(page.parent / (file or page.name))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
