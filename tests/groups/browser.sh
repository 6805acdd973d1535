# shellcheck shell=bash
# The calculator, and the pages that --html writes, in headless Chromium. CHROMIUM names another copy of it.
# shellcheck source=scripts/javascript.sh
source scripts/javascript.sh

install_browser() {
  if [[ -n ${CHROMIUM:-} ]]; then python_environment .tools/venv scripts/needs/browser.pip; else scripts/setup browser; fi
}
step "browser setup" install_browser && step "calculator" build_calculator || exit
step "the report's script is current" scripts/generate --check report
pytest_step "browser" tests/browser
