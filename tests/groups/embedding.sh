# shellcheck shell=bash
# The conformance cases from C, and loading the library at run time from C, Python and Go.
step "Go toolchain" need_toolchain go && pytest_step "embedding" tests/bindings/test_embedding.py
