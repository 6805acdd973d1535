"""The calculator in Chromium, with a stand-in for the Hub. Any test fails on a script's error or a stray request."""

import shutil
import sys

import pytest
from calculator import Calculator
from chromium import DESKTOP, ROOT, SITE, launched, serving_files

sys.path += [str(ROOT / "tests"), str(ROOT / "tests/cli")]
from test_hub import Handler, serving  # noqa: E402


class HandlerForPages(Handler):
    """With the headers by which the Hub lets other sites' pages read it."""

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Access-Control-Allow-Headers", "authorization, range")
        self.send_header("Access-Control-Expose-Headers", "X-Repo-Commit, X-Error-Code, X-Error-Message")
        super().end_headers()

    def do_OPTIONS(self):
        self.answer(204, {})


@pytest.fixture(scope="session")
def browser():
    with launched() as running:
        yield running


@pytest.fixture
def hub():
    with serving() as server:
        server.RequestHandlerClass = HandlerForPages
        yield server


@pytest.fixture
def site(hub, tmp_path_factory):
    """In a folder of its server, and with the stand-in as its mirror."""
    folder = tmp_path_factory.mktemp("host")
    index = shutil.copytree(SITE, folder / "calculator") / "index.html"
    before, after = index.read_text().split('"https://huggingface.co"')
    index.write_text(f'{before}"{hub.url}"{after}')
    with serving_files(folder) as address:
        yield address + "calculator/"


@pytest.fixture
def visit(browser, site, hub, cli):
    contexts, problems = [], []

    def visit(fragment="", viewport=DESKTOP, **settings):
        context = browser.new_context(viewport=viewport, reduced_motion="reduce", **settings)
        contexts.append(context)
        context.on("request", lambda r: r.url.startswith((site, hub.url, "blob:")) or problems.append(r.url))
        context.on("weberror", lambda error: problems.append(error.error))
        # Chromium reports each file that the Hub lacks, too.
        context.on("console", lambda line: line.location["url"].startswith(hub.url) or problems.append(line.text))
        return Calculator(context.new_page(), site + fragment, cli)

    yield visit
    for context in contexts:
        context.close()
    assert problems == []
