"""The calculator's first load, and a plan in Chromium beside the native one (web.cpp)."""

import gzip
import subprocess
import sys

from _harness import ROOT, Table, ours

CASES = {"llama-3.1-70b": "p5.48xlarge", "deepseek-v3": "2xp5.48xlarge", "qwen3-32b": "RTX_4090"}
MOST_BYTES = 1_500_000
# As timing.hpp does it, with longer batches for a browser's coarse clock.
MEASURE = """async (cases) => {
  const ap = await import("./browser.js"), times = {};
  await ap.load();
  for (const [name, on] of Object.entries(cases)) {
    const model = ap.model(name), topology = ap.topology(on);
    const batch = (calls) => {
      const start = performance.now();
      for (let i = 0; i < calls; ++i) {
        const plan = new ap.Plan(model, topology, {context: 1024 * (1 + (i % 32))});
        plan.toJson();
        plan.free();
      }
      return (performance.now() - start) / 1000;
    };
    let calls = 32;
    while (batch(calls) < 0.05) calls *= 2;
    times[name] = Math.min(...Array.from({length: 15}, () => batch(calls))) / calls;
  }
  return times;
}"""


def main():
    for command in (["scripts/setup", "browser"], ["scripts/web", "build"]):
        subprocess.run(command, cwd=ROOT, check=True, stdout=sys.stderr)
    sys.path.append(str(ROOT / "tests/browser"))
    from chromium import SITE, launched, serving_files

    with launched() as browser, serving_files(ROOT / "bindings/js/dist") as package:
        page = browser.new_page()
        page.goto(package)
        own = page.evaluate(MEASURE, CASES)
    native = ours("web", *(word for case in CASES.items() for word in case))

    table = Table("In the browser")
    # The first load takes every file but the notices, at the level of gzip that servers use by default.
    size = sum(len(gzip.compress(path.read_bytes(), 6)) for path in SITE.iterdir() if path.suffix != ".txt")
    table.row("The first load, with gzip", f"{size / 1e6:.2f} MB", "", "", "under 1.5 MB", size < MOST_BYTES)
    for name, on in CASES.items():
        table.at_most(f"A plan with its JSON: {name} on {on}", own[name], "native", native[name], 10)


if __name__ == "__main__":
    main()
