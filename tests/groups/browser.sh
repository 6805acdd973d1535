# shellcheck shell=bash
# The pages that --html writes, in headless Chromium. CHROMIUM names another copy of it.
[[ -n ${CHROMIUM:-} ]] || step "browser setup" scripts/setup browser
pytest_step "browser" tests/browser
