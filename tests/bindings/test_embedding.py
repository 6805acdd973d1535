"""The conformance cases from C, and the programs that load the library at run time."""

import subprocess

import pytest
from installed import ROOT, environment, follow_page, run

PROGRAMS = [["./from-c"], ["./from-go"], ["python3", ROOT / "examples/dlopen.py"]]


def test_conformance(build, tmp_path):
    run(build, build, "ninja tests/bindings/conformance")
    subprocess.run(
        [build / "tests/bindings/conformance", ROOT / "tests/bindings/conformance.json", tmp_path], check=True
    )


@pytest.fixture(scope="module")
def examples(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    follow_page(build, folder, "dlopen.md")
    return folder


def refusal(command, folder, variables):
    done = subprocess.run(
        [*command, "模型🙂", "p5.48xlarge"], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


@pytest.mark.parametrize("program", PROGRAMS, ids=["c", "go", "python"])
def test_an_example_reports_the_librarys_error(build, examples, program):
    assert "模型🙂" in refusal(program, examples, environment(build))


@pytest.mark.parametrize("program", PROGRAMS, ids=["c", "go", "python"])
def test_an_example_checks_the_abi_version_first(build, examples, program, tmp_path):
    (tmp_path / "later.c").write_text("int accelplan_abi_version(void) { return 2; }")
    run(build, tmp_path, "cc -shared -fPIC later.c -o libaccelplan.so.1")
    assert "ABI version 2" in refusal(program, examples, {**environment(build), "LD_LIBRARY_PATH": str(tmp_path)})


def test_the_go_example_passes_vet(build):
    run(build, ROOT / "examples/purego", "CGO_ENABLED=0 go vet")
