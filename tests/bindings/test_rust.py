"""The Rust crate, against an installed library."""

import json
import subprocess

from installed import environment, functions_missing_from, run
from manual_steps import ROOT, follow, reader_environment, steps

CRATE = ROOT / "bindings/rust"


def test_the_generated_files_are_current(build):
    run(build, ROOT, "scripts/generate --check rust")


def test_every_exported_function_is_called(build):
    assert functions_missing_from(build, (CRATE / "src").rglob("*.rs"), r"sys::accelplan_(\w+)\(") == set()


def test_every_option_has_a_method():
    source = (CRATE / "src/generated/options.rs").read_text()
    options = json.loads((ROOT / "data/options.json").read_text())["options"]
    assert [option["name"] for option in options if f"fn {option['name'].replace('-', '_')}(" not in source] == []


def test_the_crate(build):
    run(build, CRATE, "cargo test --locked")


def test_clippy_and_format(build):
    run(build, CRATE, "cargo clippy --locked --all-targets -- -D warnings && cargo fmt --check")


def test_the_manual_outside_the_checkout(build, tmp_path):
    page = steps("rust.md", "Install from a clone", "Check a command, and plan", "Ship it")
    follow(tmp_path, reader_environment(build, tmp_path, environment(build)), page)
    assert b"libaccelplan" not in subprocess.check_output(["readelf", "-d", build / "rust/debug/planner"])
