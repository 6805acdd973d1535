"""Runs the `console` examples of the README and the manual.

A page's examples run in order, in a copy of tests/samples. In the expected output "..." stands for any text. A block
that follows a line such as `<!-- file: cards.yaml -->` is saved under that name first.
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
INDEX = ROOT / "docs/README.md"


def pattern(expected):
    lines = [line.rstrip() for line in expected.strip("\n").splitlines()]
    return ".*?".join(re.escape(part) for part in re.split(r"\n?\.\.\.\n?", "\n".join(lines)))


@pytest.mark.parametrize("page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda page: page.name)
def test_examples(page, build, tmp_path):
    shutil.copytree(ROOT / "tests/samples", tmp_path, dirs_exist_ok=True)
    environment = {**os.environ, "PATH": f"{build / 'cli'}:{os.environ['PATH']}"}
    for name, language, body in BLOCK.findall(page.read_text()):
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(body)
        for command, expected in EXAMPLE.findall(body) if language == "console" else []:
            script = "exec 2>&1\n" + command.replace("scripts/run ", "accelplan ")
            done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
            output = "\n".join(line.rstrip() for line in done.stdout.strip("\n").splitlines())
            assert re.fullmatch(pattern(expected), output, re.S), f"$ {command}\n{output}"


def test_the_index_lists_every_page():
    listed = {ROOT / "docs" / target for target in re.findall(r"\]\((\S+\.md)\)", INDEX.read_text())}
    assert set(PAGES[1:]) - listed == {INDEX}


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
