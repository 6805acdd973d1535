"""The Go module, against an installed library."""

import subprocess

import pytest
from installed import ROOT, follow_page, functions_missing_from, run

MODULE = ROOT / "bindings/go"


def test_the_generated_files_are_current(build):
    run(build, ROOT, "scripts/generate --check go")


def test_every_exported_function_is_called(build):
    assert functions_missing_from(build, MODULE.glob("*.go"), r"raw\.Accelplan_(\w+)") == set()


# Go's cache of results does not see the library change, hence -count.
@pytest.mark.parametrize("flags", ["", "-race"])
def test_the_module(build, flags):
    run(build, MODULE, f"go test -count=1 {flags} .")


def test_vet_and_format(build):
    # SWIG's own helpers, which nothing calls, turn a uintptr into a pointer.
    run(build, MODULE, "go vet . && go vet -unsafeptr=false ./internal/...")
    assert run(build, ROOT, "gofmt -l bindings/go examples tests") == ""


def test_users_see_nothing_of_swig(build):
    manual = run(build, MODULE, "go doc -all").lower()
    assert "func newplan" in manual
    assert [word for word in ("swig", "uintptr", "unsafe.", "raw.", "accelplan_") if word in manual] == []


def test_the_manual_outside_the_checkout(build, tmp_path):
    follow_page(build, tmp_path, "go.md")
    assert b"NEEDED" not in subprocess.check_output(["readelf", "-d", tmp_path / "planner"])


def test_the_extender(build):
    run(build, ROOT / "examples/extender", "go vet . && go test -count=1 .")
