# shellcheck shell=bash
# The Rust crate.
step "Rust toolchain" need_toolchain rust && pytest_step "Rust" tests/bindings/test_rust.py
