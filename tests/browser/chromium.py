"""Opens a file in headless Chromium, and gives the page as its script left it."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-logging=stderr",
    # Chromium does not start as root with its sandbox.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder(Element)

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in ("meta", "br", "img", "link"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def render(path, fragment=""):
    browser = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert browser, "Chromium is not on PATH: run scripts/setup browser, or set CHROMIUM"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [browser, *FLAGS, f"--user-data-dir={profile}", "--dump-dom", path.as_uri() + fragment]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    # The console gets every error of the script, and every resource that the page's policy refuses.
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    parser = Parser()
    parser.feed(done.stdout)
    return parser.tree.close()
