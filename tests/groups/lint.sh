# shellcheck shell=bash
step "lint" scripts/lint
