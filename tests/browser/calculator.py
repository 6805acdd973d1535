"""Drives the calculator as a person would."""

import os
import re
import subprocess
import urllib.parse

from chromium import ROOT, settle

# The page's policy lets no script fetch the link that saves the JSON, so its content is noted as it is made.
NOTE_SAVED = "const create = URL.createObjectURL; URL.createObjectURL = (blob) => create(window.saved = blob)"
SLIPS = re.compile(r"\b(NaN|undefined|null|Infinity)\b|\[object|\d(e[+-]\d+|K) (m?s|min|[GM]iB|tok)")


def address(kind, **fields):
    return "#" + urllib.parse.urlencode({"ask": kind} | {key.replace("_", "-"): v for key, v in fields.items()})


def axe_violations(page):
    if page.evaluate("!window.axe"):
        page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text() + ";0")
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then((result) => result.violations)")
    return [(rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]]


class Calculator:
    def __init__(self, page, url, cli):
        self.page, self.cli = page, cli
        page.add_init_script(NOTE_SAVED)
        page.goto(url)
        settle(page)

    def go(self, fragment):
        """As by editing the address."""
        script = """(fragment) => new Promise((done) => {
            addEventListener("hashchange", done, {once: true});
            location.hash = fragment;
        })"""
        self.page.evaluate(script, fragment)
        settle(self.page)

    def back(self):
        self.page.evaluate("new Promise((done) => { addEventListener('popstate', done); history.back(); })")
        settle(self.page)

    def field(self, name):
        return self.page.locator(f"#field-{name}")

    def type(self, name, text):
        self.field(name).fill(text)
        settle(self.page)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=re.compile(f"^{re.escape(name)}")).first.click()
        settle(self.page)

    def paste(self, name, text):
        script = """(field, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
        }"""
        self.field(name).evaluate(script, text)
        settle(self.page)

    def drop(self, *paths):
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        self.page.evaluate("document.getElementById('answer').setAttribute('aria-busy', 'true')")
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})
        settle(self.page)

    def part(self, name):
        return self.page.locator(f"#answer [data-part={name}]")

    def problem(self, name):
        return self.page.text_content(f"#problem-{name}")

    @property
    def verdict(self):
        return self.page.locator("#answer .title").first.text_content()

    @property
    def command(self):
        return self.page.locator("#commands pre").first.text_content()

    @property
    def fragment(self):
        return self.page.evaluate("location.hash")

    def run_command(self, env=None):
        """The command that the page shows, in a shell."""
        environment = {**os.environ, "PATH": f"{self.cli.path.parent}:{os.environ['PATH']}", **(env or {})}
        environment["HF_HUB_CACHE"] = str(self.cli.folder / "no cache")
        script = self.command + " --json"
        return subprocess.run(script, shell=True, cwd=self.cli.folder, env=environment, capture_output=True, text=True)

    @property
    def json(self):
        """None when there is no answer."""
        return self.page.evaluate("document.getElementById('save').hidden ? null : saved.text()")

    def agrees(self, env=None):
        """Holds the page's JSON to the command's, byte for byte. Gives whether there was an answer."""
        done, own = self.run_command(env), self.json
        assert own == (None if done.returncode == 2 else done.stdout), (self.command, done.stdout[:300])
        drawn = self.page.evaluate("document.getElementById('answer').innerHTML")
        assert own is None or not SLIPS.search(drawn), (self.command, SLIPS.search(drawn))
        return own is not None
