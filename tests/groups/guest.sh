# shellcheck shell=bash
# The library inside a host: failing allocations, NULLs, dlclose, fork, locales, small stacks, and earlier saved files.
scripts/setup guest || exit
pytest_step "guest" -n auto tests/guest
