# shellcheck shell=bash
# The wheel, installed outside the checkout.
scripts/setup swig python && python_environment .tools/venv scripts/needs/lint.pip || exit
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT

step "wheel" install_wheel build "$site" || exit
export PYTHONPATH=$site
pytest_step "python" tests/bindings/python
step "python types" env -C "$site" mypy --strict -p accelplan
