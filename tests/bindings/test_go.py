"""The Go module, against an installed library."""

import re
import shutil
import subprocess

import pytest
from installed import environment, functions_missing_from, run
from manual_steps import ROOT, follow, reader_environment, steps

MODULE, USER = ROOT / "bindings/go", ROOT / "tests/bindings/go"


def test_the_generated_files_are_current(build):
    run(build, ROOT, "scripts/generate --check go")


def test_every_exported_function_is_called(build):
    facade = [file for file in MODULE.glob("*.go") if not file.name.startswith(("raw_", "nocgo_"))]
    assert functions_missing_from(build, facade, r"\baccelplan_(\w+)") == set()


def test_every_reason_with_a_variable_is_one_that_the_library_gives():
    reasons = re.findall(r'&Error{Reason: ("\w+")', (MODULE / "functions_generated.go").read_text())
    core = "".join(file.read_text() for folder in ("src", "capi") for file in (ROOT / folder).rglob("*.?pp"))
    assert '"duplicate_claim"' in reasons and [reason for reason in reasons if reason not in core] == []


# Go's cache of results does not see the library change, hence -count.
@pytest.mark.parametrize("flags", ["", "-race"])
def test_the_module(build, flags):
    run(build, USER, f"go test -count=1 {flags} . accelplan")


def test_without_cgo(build):
    run(build, USER, "CGO_ENABLED=0 go test ./nocgo && CGO_ENABLED=0 GOOS=windows go build accelplan")


def test_vet_and_format(build):
    run(build, USER, "go vet . accelplan")
    assert run(build, ROOT, "gofmt -l bindings/go examples tests") == ""


def test_users_see_nothing_of_swig(build):
    manual = run(build, MODULE, "go doc -all").lower()
    assert "func newplan" in manual
    assert [word for word in ("swig", "uintptr", "unsafe.", "raw.", "accelplan_") if word in manual] == []


def test_the_manual_outside_the_checkout(build, tmp_path):
    page = steps("go.md", "Install", "Check a command, and plan", "Ship it")
    follow(tmp_path, reader_environment(build, tmp_path, environment(build)), page)
    assert b"NEEDED" not in subprocess.check_output(["readelf", "-d", tmp_path / "planner/planner"])


def test_only_go_mod_names_the_modules_path(build, tmp_path):
    shutil.copytree(MODULE, tmp_path, dirs_exist_ok=True)
    run(build, tmp_path, "go mod edit -module git.invalid/team/accelplan.git/bindings/go && CGO_ENABLED=0 go vet ./...")
    assert run(build, tmp_path, "go list -deps -test -f '{{with .Module}}{{.Path}}{{end}}' | sort -u").split() == [
        "git.invalid/team/accelplan.git/bindings/go"
    ]
