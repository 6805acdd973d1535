"""Builds the Go and Rust benchmarks against the installed library, and compares them with C."""

import shutil
import subprocess
import sys
from pathlib import Path

from _harness import BUILD, ROOT, Table, ours, timings

sys.path.append(str(ROOT / "tests"))
from staging import staged_environment  # noqa: E402


def built(language, source, files, command, program):
    """A function that runs the program and gives its timings."""
    folder, environment = BUILD / language, staged_environment(BUILD)
    folder.mkdir(exist_ok=True)
    shutil.copy2(Path(__file__).with_name(source), folder)
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run(command.split(), cwd=folder, env=environment, check=True)
    return lambda *arguments: timings([folder / program, *arguments], env=environment)


def go_program():
    module = f'module bench\ngo 1.24\nrequire accelplan v0.0.0\nreplace accelplan => "{ROOT}/bindings/go"\n'
    return built("go", "bindings.go", {"go.mod": module}, "go build -buildvcs=false", "bench")


def rust_program():
    manifest = f"""package = {{ name = "bench", edition = "2021" }}
bin = [{{ name = "bench", path = "bindings.rs" }}]
dependencies.accelplan.path = "{ROOT}/bindings/rust"
"""
    return built(
        "rust", "bindings.rs", {"Cargo.toml": manifest}, "cargo build -qr --target-dir target", "target/release/bench"
    )


def compare_with_c(language, program):
    own, c = program(), ours("bindings")
    table = Table(f"{language}, beside C")
    for case, title in {"size": "A size query", "selection": "A selection"}.items():
        table.beside(title, own[case], "C", c[case])
    table.at_most("A plan, with its verdict, mesh and bytes", own["plan"], "C", c["plan"], 2)
    table.faster("Plans on two threads", own["two threads"], "one thread", own["plan"], 1.7)
