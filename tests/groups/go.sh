# shellcheck shell=bash
# The Go module.
step "Go toolchain" need_toolchain go && pytest_step "Go" tests/bindings/test_go.py
