"""The calculator's questions, its address, its errors and its looks."""

import json
import re

import pytest
from calculator import address, axe_violations
from chromium import DESKTOP, PHONE, settle

TOO_SMALL = address("serve", model="llama-3.3-70b", on="2xH100_SXM", context="32k", concurrency=8)
# Each kind's button, what its answer starts with, and parts that it has.
KINDS = {
    "Serve": ("Fits: llama-3.3-70b on 4 × H100_SXM", ["ledger", "capacity", "mesh", "command"]),
    "Traffic": ("Fits: llama-3.3-70b", ["ledger", "load", "command"]),
    "Fine-tune": ("Fits: llama-3.3-70b", ["ledger", "settings"]),
    "Rent": ("Where to run llama-3.3-70b", ["frontier", "choices", "ledger", "command"]),
    "Suggest": (r"\d+ models run on these 4 devices", ["choices", "ledger", "command"]),
    "Check": ("Does not fit: llama-3.3-70b on 4 × L40S", ["ledger", "remedies"]),
}


def test_each_kind_opens_on_a_worked_example(visit, cli, hub):
    shown = visit()
    assert shown.fragment == ""
    for kind, (verdict, parts) in KINDS.items():
        shown.click(kind)
        if kind == "Check":
            cli.write("job.txt", shown.field("job").input_value())
        order = shown.page.eval_on_selector_all("#answer [data-part]", "(all) => all.map((each) => each.dataset.part)")
        assert re.match(verdict, shown.verdict) and order[0] == "verdict"
        assert [part for part in order if part in parts] == parts
        assert shown.agrees()
    assert hub.requests == []


def test_a_link_reproduces_the_question_and_back_undoes_a_step(visit):
    shown = visit()
    opening = shown.json
    shown.field("context").clear()
    shown.field("context").press_sequentially("65536", delay=20)
    settle(shown.page)
    longer = shown.json
    shown.field("quant").select_option("fp8")
    shown.page.click(".more summary")
    shown.field("eager").select_option("On")
    settle(shown.page)
    assert (
        shown.command
        == "accelplan plan llama-3.3-70b --on 4xH100_SXM --context 65536 --concurrency 8 --quant fp8 --eager"
    )

    other = visit(shown.fragment)
    assert other.json == shown.json and other.field("eager").is_visible()
    shown.back()
    shown.back()
    assert (shown.json, shown.field("quant").input_value()) == (longer, "")
    shown.back()
    assert (shown.json, shown.field("context").input_value()) == (opening, "32k")


def test_a_link_holds_the_choice_in_a_list(visit):
    shown = visit(address("rent", model="qwen3-8b", provider="aws"))
    third = json.loads(shown.json)["choices"][2]
    shown.part("choices").get_by_role("link").nth(2).click()
    for each in (shown, visit(shown.fragment)):
        assert third["instance"] in each.part("choices").locator("tr[aria-current]").text_content()
        assert each.part("command").locator("pre").first.text_content() == third["plan"]["processes"][0]["command"]


def test_every_remedy_fits_at_one_click(visit):
    shown = visit(TOO_SMALL)
    messages = [remedy["message"] for remedy in json.loads(shown.json)["remedies"]]
    assert len(messages) > 3
    for message in messages:
        shown.part("remedies").locator("li", has_text=message).get_by_role("button").click()
        settle(shown.page)
        assert shown.verdict.startswith("Fits") and shown.agrees()
        assert shown.page.evaluate("document.activeElement.className") == "title"
        shown.back()
    shown.click("Check")
    shown.click("Apply")
    assert shown.verdict.startswith("Fits") and "--max-model-len" in shown.field("job").input_value()


def test_two_set_ups_stand_side_by_side(visit):
    shown = visit(TOO_SMALL)
    shown.click("Compare")
    shown.type("on", "H200_SXM")
    for each in (shown, visit(shown.fragment)):
        verdicts = each.part("comparison").locator("tr", has_text="Verdict").locator("td").all_text_contents()
        assert verdicts == ["Verdict", "Does not fit", "Fits"]
        left, right = (card.bounding_box() for card in each.part("verdict").all())
        assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    shown.click("Set-up A")
    shown.click("Remove A")
    assert shown.verdict == "Fits: llama-3.3-70b on 2 × H200_SXM" and shown.agrees()


def test_the_keyboard_alone_searches_and_chooses(visit):
    shown = visit(permissions=["clipboard-read", "clipboard-write"])
    keyboard = shown.page.keyboard

    def tab_to(selector):
        for _ in range(30):
            keyboard.press("Tab")
            if shown.page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("#field-model")
    keyboard.type("Qwen 3 coder")
    offers = shown.page.get_by_role("listbox", name="Models").get_by_role("option").locator("span").all_text_contents()
    assert offers[:2] == ["qwen3-coder-30b-a3b", "qwen3-coder-480b-a35b"]
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        keyboard.press(key)
    tab_to("#field-on")
    keyboard.type("2x h200 nvl\n")
    tab_to("#commands button")
    keyboard.press("Enter")
    settle(shown.page)
    copied = shown.page.evaluate("navigator.clipboard.readText()")
    assert copied == "accelplan plan qwen3-coder-30b-a3b --on 2xH200_NVL --context 32k --concurrency 8"
    assert shown.page.get_by_role("status").last.text_content() == shown.verdict and shown.agrees()


def test_the_json_is_saved(visit):
    shown = visit()
    with shown.page.expect_download() as saving:
        shown.click("Save JSON", "link")
    assert saving.value.path().read_text() == shown.run_command().stdout


def test_an_error_stands_beside_its_field(visit):
    shown = visit(address("serve", model="qwen3-8b", on="L40S", tp=1, devices=1, draft="qwen3-0.6b", speculate="draft"))
    good, link = shown.json, shown.fragment
    for name, text, words in [
        ("model", "qwen3-8bb", "did you mean qwen3-8b"),
        ("model", "/models/mine", "Choose or drop"),
        ("model", "hf://a/b/c", "hf://org/name"),
        ("on", "A100", "could mean several cards"),
        ("on", "local", "cannot see this machine"),
        ("context", "32 thousand", "such as 4096 or 32k"),
        ("tp", "0", "from 1"),
        ("devices", "9", "only device 0"),
        ("draft", "nothing", "Unknown model"),
    ]:
        before = shown.field(name).input_value()
        shown.type(name, text)
        assert words in shown.problem(name) and shown.field(name).get_attribute("aria-invalid") == "true"
        assert (shown.field(name).input_value(), shown.json) == (text, None)
        assert sorted(shown.fragment.split("&")) == sorted(link.split("&")) and shown.command.startswith("accelplan")
        shown.type(name, before)
        assert (shown.problem(name), shown.json) == ("", good)


def test_a_link_s_unknown_setting_is_not_passed_over(visit):
    shown = visit(address("serve", model="gpt2", on="L4", html="x.html"))
    assert "no such setting" in shown.problem("html") and "html" not in shown.command
    shown.type("html", "")
    assert shown.agrees()


def test_text_is_never_markup(visit, cli):
    markup = "<img src=x onerror=alert(1)>'\"$(touch made)"
    shown = visit(address("serve", model=markup, on=markup, **{markup: markup, "__proto__": "1"}))
    assert shown.field("model").input_value() == markup and not shown.agrees() and not (cli.folder / "made").exists()
    shown.go(address("serve", on="L4"))
    shown.drop(cli.write(f"{markup}.json", {"model_type": "llama", "num_hidden_layers": 2}))
    assert markup in shown.verdict and shown.agrees()
    shown.go(address("check", on="L4", model="gpt2"))
    shown.type("job", "vllm serve gpt2 '--<img/src>'")
    assert "<img/src>" in shown.part("findings").text_content()
    assert shown.page.locator("img").count() == 0


def test_the_newest_question_wins_over_long_work(visit):
    shown = visit(address("rent", model="gpt2", among="g6.xlarge"))
    slow = {"input_tokens": 2000, "output_tokens": 300, "rate": 500, "compare_quants": "fp8,int8,awq,gptq,nf4"}
    shown.page.evaluate("(fragment) => { location.hash = fragment; }", address("rent", model="llama-3.1-405b", **slow))
    shown.page.wait_for_selector("#answer[aria-busy=true]")
    shown.go(address("serve", model="gpt2", on="L4"))
    assert shown.verdict == "Fits: gpt2 on 1 × L4" and shown.agrees()


def views(shown, cli):
    """Brings the page to each of its looks in turn."""
    for kind in KINDS:
        shown.click(kind)
        yield kind
    shown.type("job", (cli.samples / "check/failed.log").read_text())
    yield "a log"
    shown.go(address("check", on="2xL4"))
    shown.type("job", "vllm serve Qwen/Qwen3-8B &\nvllm serve Qwen/Qwen3-32B &\nvllm serve my/own\n")
    yield "several jobs"
    shown.go(TOO_SMALL + "&b.model=qwen3-32b&b.on=RTX_4070&b.quant=Q4_K_M")
    yield "side by side"
    shown.go(TOO_SMALL)
    shown.page.click(".more summary")
    shown.page.click("text=Every line")
    yield "unfolded"
    shown.page.click(".more summary")
    shown.type("model", "qwen")
    yield "a search"
    shown.type("model", "org/name")
    shown.field("model").blur()
    shown.page.click("text=Use a token")
    shown.click("Paste a tool's output")
    yield "an error"


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_every_view_is_accessible_and_fits_the_screen(visit, cli, viewport, scheme):
    shown = visit(viewport=viewport, color_scheme=scheme)
    for view in views(shown, cli):
        assert axe_violations(shown.page) == [], view
        assert shown.page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], view
        for table in shown.part("choices").locator(".scroll").all():
            assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth"), view


def test_a_mac_is_found_by_its_products_name(visit):
    shown = visit("#model=qwen3-8b&on=L4")
    assert "qwen3-8b on 1 × L4" in shown.verdict
    shown.type("on", "MacBook Pro M3 Max")
    assert "M3_Max" in shown.page.get_by_role("listbox").get_by_role("option").first.text_content()


def test_a_phone_shows_the_verdict_while_the_form_fills_the_screen(visit):
    shown = visit(address("traffic", model="gpt2", on="L4"), PHONE)
    bar = shown.page.locator("#peek").bounding_box()
    assert (bar["width"], round(bar["y"] + bar["height"])) == (PHONE["width"], PHONE["height"])
    assert shown.page.text_content("#status") == "Fits: gpt2 on 1 × L4"
    shown.click("See the answer")
    assert 0 <= shown.part("verdict").bounding_box()["y"] < PHONE["height"] / 4
