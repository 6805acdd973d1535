"""The conformance cases from C, and the programs that load the library at run time."""

import ctypes
import json
import subprocess

import jsonschema
import pytest
from installed import environment, run
from manual_steps import ROOT, follow, steps

PROGRAMS = [["./from-c"], ["./from-go"], ["python3", ROOT / "examples/dlopen.py"]]


def test_conformance(build, tmp_path):
    run(build, build, "ninja tests/bindings/conformance")
    subprocess.run(
        [build / "tests/bindings/conformance", ROOT / "tests/bindings/conformance.json", tmp_path], check=True
    )


@pytest.fixture(scope="module")
def examples(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    (folder / "accelplan").symlink_to(ROOT)
    follow(folder, environment(build), steps("c-api.md", "Check a command", "Loading at run time"))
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


def test_the_library_lists_the_options_that_it_takes(build):
    library, text, options = ctypes.CDLL(build / "capi/libaccelplan.so"), ctypes.c_char_p(), ctypes.c_void_p()
    assert library.accelplan_known_options_to_json(ctypes.byref(text), None) == 0
    listed = json.loads(text.value)
    jsonschema.validate(listed, json.loads((ROOT / "data/schemas/options.json").read_text()))
    table = json.loads((ROOT / "data/options.json").read_text())["options"]
    assert [option["name"] for option in listed["options"]] == [row["name"] for row in table]
    assert library.accelplan_options_create(ctypes.byref(options), None) == 0

    def takes(option, value):
        return library.accelplan_options_set(options, option["name"].encode(), str(value).encode(), None) == 0

    for option in listed["options"]:
        assert all(takes(option, choice) for choice in option["choices"]), option
        if option["type"] == "integer":
            least, most = option["min"], option["max"]
            assert [takes(option, each) for each in (least - 1, least, most, most + 1)] == [False, True, True, False]
    library.accelplan_options_free(options)
    library.accelplan_string_free(text)


def test_the_go_example_passes_vet(build):
    run(build, ROOT / "examples/purego", "CGO_ENABLED=0 go vet")
