# shellcheck shell=bash
# The binary interface against tests/abi/baseline, which scripts/baseline writes.
scripts/setup abi || exit
pytest_step "ABI" tests/abi
