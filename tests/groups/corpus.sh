# shellcheck shell=bash
# Real configs, tool outputs and published measurements, from the reference folder beside the checkout.
corpus() { "${ACCELPLAN_CORPUS:-../shared}/check" --excuse tests/corpus_excuses.txt "$@"; }
step "corpus" corpus catalog models serving laws
