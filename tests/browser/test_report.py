"""What the pages of --html show, against the JSON of the same run."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

import pytest
from calculator import axe_violations
from chromium import DESKTOP, next_frame

GIB = 2**30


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


def text(element):
    return "".join(element.itertext())


def part(page, name):
    return page.find(f".//*[@data-part='{name}']")


def rows(section):
    return [[text(cell) for cell in row] for row in section.iterfind(".//tbody/tr")]


def of_class(section, name):
    return [element for element in section.iter() if name in element.get("class", "").split()]


def dots(section):
    return [(float(dot.get("cx")), float(dot.get("cy"))) for dot in section.iterfind(".//circle")]


@pytest.fixture
def tab(browser):
    tab, problems = browser.new_page(viewport=DESKTOP), []
    tab.on("pageerror", lambda error: problems.append(error))
    # The console gets every resource that the page's policy refuses.
    tab.on("console", lambda line: problems.append(line.text))
    yield tab
    tab.close()
    assert problems == []


@pytest.fixture
def show(cli, tab):
    """Gives the page as its script left it."""

    def show(*arguments, fragment=""):
        result = cli.json(*arguments, "--html", "page.html")
        tab.goto((cli.folder / "page.html").as_uri() + fragment)
        next_frame(tab)
        parser = Parser()
        parser.feed(tab.content())
        page = parser.tree.close()
        main = page.find(".//main")
        drawn = text(main) + " ".join(value for element in main.iter() for value in element.attrib.values())
        assert not re.search(r"\b(NaN|undefined|null|Infinity|false)\b|\[object", drawn)
        assert [e.tag for e in page.iter() if "src" in e.attrib or not e.get("href", "#").startswith("#")] == []
        return result, page

    return show


def test_a_fit(show, tab):
    plan, page = show("plan", "llama-3.1-70b", "--on", "p5.48xlarge", "--context", "32k", "--tp", 4, "--dp", 1)
    assert text(page.find(".//h1")) == text(page.find("head/title")) == "Fits: llama-3.1-70b on 4 of 8 H100_SXM"
    assert text(part(page, "command").find(".//pre")) == plan["processes"][0]["command"]

    ledger = dict(rows(part(page, "ledger")))
    assert (ledger["weights"], ledger["Usable on the device"]) == ("32.86", "79.19")
    for line in plan["memory"]["lines"]:
        assert ledger[line["name"]] == f"{'~' * (line['basis'] != 'exact')}{line['bytes'] / GIB:.2f}"

    mesh = part(page, "mesh")
    assert ["used" in device.get("class") for device in of_class(mesh, "device")] == [True] * 4 + [False] * 4
    assert len(of_class(mesh, "link")) == 28 and "NVL" in text(mesh)

    # A longer context is further right, and fewer at once further down.
    across, down = zip(*sorted(dots(part(page, "capacity"))), strict=True)
    assert len(across) == len(plan["serving"]["capacity"])
    assert len(set(across)) == len(across) and list(down) == sorted(set(down))
    assert axe_violations(tab) == []


def test_the_bar_parts_the_cache_that_is_needed_from_the_spare(show):
    plan, page = show("plan", "llama-3.1-8b", "--on=H100_SXM", "--context=8k", "--concurrency=10")
    (bar,) = of_class(part(page, "ledger"), "bar")
    shares = {piece.get("class"): float(re.search(r"[\d.]+", piece.get("style"))[0]) / 100 for piece in bar}
    memory = plan["memory"]
    # 32 layers of 8 heads of 128, for keys and values, in 2 bytes.
    needed = 10 * 8192 * 32 * 8 * 128 * 2 * 2
    assert shares["kv_cache"] == pytest.approx(needed / memory["total_bytes"], rel=0.01)
    assert shares["kv_cache"] + shares["spare"] == pytest.approx(memory["kv_cache_bytes"] / memory["total_bytes"], 1e-4)


def test_a_long_wait_reads_in_minutes(show):
    plan, page = show("plan", "llama-3.1-405b", "--on=8xA40", "--context=128k", "--kv-dtype=fp8", "--quant=awq")
    seconds = plan["speed"]["first_token_s"]
    assert 120 < seconds < 600 and f"~{seconds / 60:.1f} min" in text(part(page, "verdict"))


def test_each_mesh_has_the_price_of_its_own_machines(show):
    plan, page = show("plan", "llama-3.1-70b", "--on", "2xp5.48xlarge", "--context", "32k")
    meshes, hourly = [plan, *plan["alternatives"]], plan["usd_per_hour"]
    assert len(dots(part(page, "price"))) == len(meshes) > 1
    for mesh, row in zip(meshes, rows(part(page, "price")), strict=True):
        price = hourly * -(-mesh["parallel"]["tp"] * mesh["parallel"]["pp"] * mesh["parallel"]["dp"] // 8)
        assert row[5:7] == [f"${price:,.2f}", f"~${price / 3600 / mesh['speed']['total_tokens_per_s'] * 1e6:,.0f}"]


def test_latency_rises_with_the_load_and_stays_under_the_limit_at_the_plan(show):
    load = ("--input-tokens=2000", "--output-tokens=300", "--rate=5", "--ttft=1s", "--tpot=30ms")
    plan, page = show("plan", "llama-3.1-8b", "--on=H100_SXM", *load)
    charts = of_class(part(page, "load"), "chart")
    assert len(charts) == 2
    for chart in charts:
        across, down = zip(*sorted(dots(chart)), strict=True)
        assert len(across) == len(plan["traffic"]["curve"]) + 1
        assert list(down) == sorted(down, reverse=True)
        (limit,), ((_, chosen),) = of_class(chart, "limit"), dots(chart.find(".//g[@aria-current]"))
        assert chosen > float(limit.get("y1"))


def test_a_no(show):
    plan, page = show("plan", "llama-3.1-405b", "--on", "p4d.24xlarge", "--context", "32k")
    assert text(page.find(".//h1")).startswith("Does not fit:")
    assert f"{plan['reasons'][0]['short_bytes'] / GIB:.2f} GiB short" in text(part(page, "verdict"))
    assert [text(remedy[0]) for remedy in part(page, "remedies").iter("li")] == [
        remedy["message"] for remedy in plan["remedies"]
    ]
    assert "--nodes=" in text(part(page, "remedies"))
    assert of_class(part(page, "ledger"), "over") and part(page, "command") is None


def test_a_pipeline_over_copies_of_a_machine(show):
    plan, page = show("plan", "deepseek-v3", "--on", "p5.48xlarge", "--nodes", 2, "--tp", 4, "--pp", 4)
    assert [text(caption) for caption in part(page, "mesh").iter("figcaption")] == ["node0ranks 0–7", "node1ranks 8–15"]
    assert text(of_class(part(page, "mesh"), "device")[13].find("title")) == "H100_SXM 5: rank 13, stage 3"
    totals = next(row[1:] for row in rows(part(page, "ledger")) if row[0] == "In all")
    assert totals == [f"~{stage['used_bytes'] / GIB:.2f}" for stage in plan["stages"]]
    assert [text(line) for line in part(page, "command").iter("pre")] == [p["command"] for p in plan["processes"]]


def test_a_recommendation(show):
    result, page = show("recommend", "llama-3.1-70b", "--context", "32k", fragment="#3")
    choices = result["choices"]
    table = rows(part(page, "choices"))
    assert [row[0].split(" × ")[-1] for row in table] == [choice["instance"] for choice in choices]
    assert choices[0]["price_date"] in text(part(page, "choices"))
    assert text(part(page, "choices").find(".//tr[@aria-current]/td")) == table[2][0]
    assert text(part(page, "command").find(".//pre")) == choices[2]["plan"]["processes"][0]["command"]

    known = {
        (choice["usd_per_hour"], choice["plan"]["speed"]["decode_tokens_per_s"])
        for choice in choices
        if choice["usd_per_hour"] and choice["plan"]["speed"]
    }
    unbeaten = {a for a in known if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in known)}
    marked = [choices[int(point.get("href")[1:]) - 1] for point in of_class(part(page, "frontier"), "strong")]
    assert [(c["usd_per_hour"], c["plan"]["speed"]["decode_tokens_per_s"]) for c in marked] == sorted(unbeaten)


def test_nothing_to_recommend(show):
    _, page = show("recommend", "llama-3.1-70b", "--among", "g5.xlarge", "--min-tokens-per-s", 5000)
    assert text(page.find(".//h1")) == "Nothing fits: llama-3.1-70b"
    assert "g5.xlarge" in text(part(page, "skipped"))


def test_no_price_is_made_up(show):
    _, page = show("plan", "qwen3-4b", "--on", "2xRTX_4090")
    assert "$" not in text(page.find(".//main"))
    assert of_class(part(page, "mesh"), "host")


def test_names_stay_text(cli, show):
    model, machine, card = "<!--<script>&amp;é", "</script><img src=x>", '"><b>/* data */'
    config = {"model_type": "llama", "num_hidden_layers": 2}
    hardware = cli.json("topology", "--on", "2xH100_SXM")
    hardware["machines"][0]["name"] = machine
    for device in hardware["layouts"][0]["devices"]:
        device.update(accelerator=None, product=card)
    plan, page = show("plan", cli.write(f"{model}/config.json", config), "--on", cli.write("on.json", hardware))
    assert model in plan["model"]["name"] and model in text(page.find(".//h1"))
    assert machine in text(part(page, "mesh")) and card in text(part(page, "mesh"))
    assert page.find(".//img") is None and len(page.findall(".//script")) == 2


def test_training(show):
    plan, page = show("plan", "llama-3.1-8b", "--on=p5.48xlarge", "--train=full", "--engine=deepspeed", "--tokens=1B")
    assert text(part(page, "settings").find(".//pre")) == plan["training"]["settings"]["file_text"]
    assert dict(rows(part(page, "ledger")))["gradients"] == f"{plan['memory']['gradients_bytes'] / GIB:.2f}"
    assert f"~{24 * plan['training']['days']:.1f} hours" in text(page.find(".//dl"))


def test_what_to_rent_for_training(show):
    result, page = show("recommend", "llama-3.1-8b", "--train=lora", "--tokens=1B", "--among=p5.48xlarge,g6e.xlarge")
    totals = [f"~${choice['plan']['training']['usd']:,.0f}" for choice in result["choices"]]
    assert [row[-1] for row in rows(part(page, "choices"))] == totals and len(totals) == 2
