"""Headless Chromium, and the calculator's folder served to it on loopback."""

import contextlib
import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "build/web"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1360, "height": 860}, {"width": 360, "height": 740}


@contextlib.contextmanager
def launched():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "Chromium is not on PATH: run scripts/setup browser, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving_files(folder):
    """Gives the folder's address."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def next_frame(page):
    """In which the charts take their widths."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def settle(page):
    """Waits for the answer to the newest question."""
    page.wait_for_selector("#answer[aria-busy=false]", state="attached")
    next_frame(page)
