"""Writes the README's picture of the calculator: screenshot.py OUTPUT"""

import sys

from chromium import SITE, launched, serving_files, settle

with launched() as browser, serving_files(SITE) as address:
    page = browser.new_page(viewport={"width": 1240, "height": 975})
    page.goto(address)
    settle(page)
    page.screenshot(path=sys.argv[1])
