"""Notices are found wherever a system or a subproject keeps them, and never taken from another package."""

import subprocess
import sys

import pytest


def collected(root, tmp_path, folder):
    command = [sys.executable, "-B", root / "codegen/notices.py", tmp_path / "out", f"yaml-0.1={tmp_path / folder}"]
    warning = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return (tmp_path / "out").read_text(), warning


@pytest.mark.parametrize(
    ("folder", "file"),
    [
        ("usr", "share/doc/libyaml-dev/copyright"),
        ("usr", "share/licenses/libyaml/License"),
        ("Cellar/libyaml/0.2.5", "License"),
        ("subprojects", "yaml-0.2.5/License"),
        ("libyaml-0.2.5", "License"),
    ],
)
def test_a_notice_is_found(root, tmp_path, folder, file):
    path = tmp_path / folder / file
    path.parent.mkdir(parents=True)
    path.write_text("Its own words.\n")
    text, warning = collected(root, tmp_path, folder)
    assert text.endswith("Its own words.\n") and warning == ""


def test_a_missing_notice_is_said_to_be(root, tmp_path):
    (tmp_path / "conda").mkdir()
    (tmp_path / "conda/LICENSE").write_text("Another's words.")
    text, warning = collected(root, tmp_path, "conda")
    assert "NOT FOUND" in text and "Another" not in text and "LibYAML" in warning
