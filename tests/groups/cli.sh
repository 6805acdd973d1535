# shellcheck shell=bash
# The command line, the installed library, the examples in the manual, and the project's own rules.
pytest_step "command line" -n auto tests/cli
pytest_step "project" tests/project
