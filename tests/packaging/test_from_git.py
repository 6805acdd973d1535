"""For each language, a program outside the checkout installs by the manual's steps, and checks a command."""

import os
import subprocess
import zipfile

import pytest
from manual_steps import ROOT, follow, reader_environment, steps

# One holder of each library's copyright.
HOLDERS = ["Niels Lohmann", "Victor Zverovich", "Kirill Simonov", "Arseny Kapoulkine"]
COMMAND_HOLDERS = [*HOLDERS, "University of Cincinnati"]


@pytest.fixture
def reader(build, tmp_path):
    """Someone with none of the checkout's tools."""
    path = [folder for folder in os.environ["PATH"].split(":") if folder != str(ROOT / ".tools/venv/bin")]
    return {**reader_environment(build, tmp_path), "PATH": ":".join(path)}


def missing(holders, notices):
    return [holder for holder in holders if holder.encode() not in notices]


def test_python(reader, tmp_path):
    (tmp_path / "page.txt").write_text((ROOT / "docs/python.md").read_text().replace("```", ""))
    command = "accelplan check --on L4 -- vllm serve Qwen/Qwen3-8B --max-model-len 4096"
    uses = [("python -m doctest -o ELLIPSIS page.txt", ""), (command, "Fits..."), (f"python -m {command}", "Fits...")]
    follow(tmp_path, reader, steps("python.md", "Install") + uses)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert "-abi3-manylinux_" in next(site.glob("accelplan-*/WHEEL")).read_text()
    assert missing(COMMAND_HOLDERS, (site / "accelplan/THIRD_PARTY_NOTICES").read_bytes()) == []


def test_c_and_go(reader, tmp_path):
    library = steps("c-api.md", "Install and link", "Check a command")
    follow(tmp_path, reader, library + steps("go.md", "Install", "Check a command, and plan", "Ship it"))
    assert missing(COMMAND_HOLDERS, (tmp_path / "planner/THIRD_PARTY_NOTICES").read_bytes()) == []


def test_java(reader, tmp_path):
    # A Meson folder at the same depth as the others' lets ccache share their objects.
    (tmp_path / ".mvn").mkdir()
    (tmp_path / ".mvn/maven.config").write_text(f"-Dmeson.build=build\n-Dmaven.repo.local={tmp_path}/maven\n")
    follow(tmp_path, reader, steps("java.md", "Install", "Check a command, and plan"))
    with zipfile.ZipFile(next(tmp_path.glob("target/dependency/accelplan-*.jar"))) as jar:
        assert missing(HOLDERS, jar.read("META-INF/THIRD_PARTY_NOTICES")) == []


def test_rust_builds_the_core_itself(reader, tmp_path):
    follow(tmp_path, reader, steps("rust.md", "Install", "Check a command, and plan"))
    built = tmp_path / "planner/target/debug"
    assert b"libaccelplan" not in subprocess.check_output(["readelf", "-d", built / "planner"])
    assert missing(HOLDERS, next(built.glob("build/accelplan-*/out/notices")).read_bytes()) == []
