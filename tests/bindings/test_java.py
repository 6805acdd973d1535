"""The Java manual, with the jar that the group installed."""

import os
import subprocess

import pytest
from manual_steps import follow, steps


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    follow(folder, os.environ, steps("java.md", "Check a command, and plan", "Ship it"))
    return folder


def test_with_nowhere_to_unpack_it_says_what_to_do(project):
    command = ["java", "-cp", "target/classes:target/dependency/*", "-Djava.io.tmpdir=/nonexistent", "Main"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 1 and "java -cp JAR org.accelplan.NativeLibrary FOLDER" in done.stderr


def test_a_user_without_jackson_gets_no_warning(project):
    assert not list(project.glob("target/dependency/*jackson*"))
    command = ["javac", "-Xlint:all", "-Werror", "-cp", "target/dependency/*", "src/main/java/Main.java"]
    subprocess.run(command, cwd=project, check=True)
