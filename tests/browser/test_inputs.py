"""What is dropped, pasted or fetched: it gives the command's answer, and stays in the browser."""

import json

import gguf_files
import pytest
from calculator import address
from chromium import settle
from safetensors_files import CONFIG, PARAMETERS, checkpoint, header, llama

# What the page calls the folder of dropped files.
FOLDER = "/path/to/your-model"
TOKEN = "hf_made_up"


def agrees_but_for_the_folder(shown):
    folder = shown.cli.folder
    expected = shown.run_command().stdout.replace(str(folder), FOLDER).replace(folder.name, "your-model")
    assert shown.json == expected
    return json.loads(expected)


def test_a_dropped_config(visit, cli):
    shown = visit(address("serve", model="gpt2", on="L4"))
    shown.drop(cli.write("config.json", CONFIG))
    assert agrees_but_for_the_folder(shown)["model"]["parameters"] == PARAMETERS
    assert shown.fragment == "#ask=serve&on=L4" and "leaves out the model's files" in shown.page.text_content(
        "#commands"
    )
    shown.type("context", "512")
    shown.back()
    assert shown.field("model").input_value() == "config.json" and shown.json

    shown.drop(cli.write("config.json", '{"model_type": "llama",\n]'))
    assert shown.problem("model").startswith("config.json:2:")
    shown.click("Remove")
    shown.paste("model", json.dumps(CONFIG))
    assert json.loads(shown.json)["model"]["parameters"] == PARAMETERS


def test_a_gguf_larger_than_all_the_library_s_memory(visit, cli):
    shown, model = visit(address("serve", on="RTX_4090")), gguf_files.experts_30b()
    path = model.write(cli.folder / "big.gguf")
    assert path.stat().st_size > 2**33
    shown.page.set_input_files("[data-for=model]", path)
    settle(shown.page)
    assert agrees_but_for_the_folder(shown)["model"]["weight_bytes"] == model.total()

    with path.open("r+b") as file:
        file.truncate(2**32 + 1)
    shown.drop(path)
    assert "big.gguf" in shown.problem("model") and not shown.agrees()


def test_shards_and_a_projector(visit, cli):
    shown = visit(address("serve", on="RTX_4090"))
    files = gguf_files.dense_8b().shards("m", 3) | {"mmproj-f16.gguf": gguf_files.projector()}
    shown.drop(*(content.write(cli.folder / name) for name, content in files.items()))
    assert "--projector mmproj-f16.gguf" in shown.command and agrees_but_for_the_folder(shown)["fits"]


def test_a_dropped_folder(visit, cli):
    shown = visit(address("serve", on="L4"))
    for name, content in checkpoint(llama(), shards=3).items():
        cli.write(name, content)
    cli.write("original/params.json", "{}")
    shown.drop(cli.folder)
    assert shown.command == "accelplan plan . --on L4"
    assert agrees_but_for_the_folder(shown)["model"]["parameters"] == PARAMETERS


def test_a_file_that_changes_after_it_is_dropped(visit, cli):
    shown = visit(address("check", on="L4"))
    shown.drop(cli.write("job.sh", "vllm serve gpt2"))
    assert shown.agrees()
    cli.write("job.sh", "vllm serve Qwen/Qwen3-8B")
    shown.type("on", "L40S")
    assert "Choose it again" in shown.problem("job")


def test_every_tool_s_output(visit, cli):
    shown, answered = visit(address("serve", model="qwen3-8b", on="L4")), 0
    shown.paste("on", "one\ntwo")
    assert "No hardware is described here" in shown.problem("on") and shown.field("on").input_value() == "one\ntwo"
    for sample in sorted((cli.samples / "topology").iterdir()):
        cli.write("hardware.txt", sample.read_text())
        shown.type("on", sample.read_text())
        answered += shown.agrees()
    assert answered > 15 and shown.fragment == "#ask=serve&model=qwen3-8b"


def test_every_kind_of_job(visit, cli):
    shown, answered = visit(address("check", model="llama-3.1-8b", on="8xH100_SXM")), 0
    shown.page.click(".more summary")
    shown.type("set-env", f"HF_TOKEN={TOKEN}\nTP=2")
    samples = sorted([*(cli.samples / "check").iterdir(), *(cli.samples / "trainers").iterdir()])
    for sample in samples:
        cli.write("job.txt", sample.read_text())
        shown.type("job", sample.read_text())
        answered += shown.agrees()
    assert answered > 10 and shown.fragment == "#ask=check&model=llama-3.1-8b&on=8xH100_SXM"

    shown.drop(cli.write("compose.yaml", (cli.samples / "check/compose.yaml").read_text().encode("utf-16")))
    assert shown.command.startswith("accelplan check compose.yaml") and shown.agrees()


def test_a_job_says_what_it_lacks(visit):
    shown = visit(address("check"))
    for job, field, words in [
        ("vllm serve Qwen/Qwen3-8B", "on", "which card"),
        ("#SBATCH --gres=gpu:l4:1\nvllm serve org/own", "model", "not one of the built-in models"),
        ("\nvllm serve gpt2 -tp two", "job", "Line 2: "),
        ("ls -l", "job", ""),
    ]:
        shown.type("job", job)
        assert shown.problem(field) and words in shown.problem(field) and shown.json is None


def fetch(shown):
    shown.page.locator(".hub > button").click()
    shown.page.wait_for_function("() => document.querySelector('.hub .no') || !document.querySelector('.hub')")
    settle(shown.page)


def hub_environment(hub, cli):
    return {"HF_ENDPOINT": hub.url, "HF_HOME": str(cli.folder), "HF_TOKEN": "", "HF_HUB_OFFLINE": "", "no_proxy": "*"}


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_link_to_a_model_on_the_hub_waits_for_a_click(visit, hub, cli, takes_ranges):
    hub.takes_ranges = takes_ranges
    hub.files["model.safetensors"] = header(llama(), long="x" * 200_000) + bytes(64 << 20)
    shown = visit(address("serve", model="hf://org/tiny@v1", on="L4"))
    assert hub.requests == []
    fetch(shown)
    assert hub.sent < 400_000 and all("Referer" not in headers for _, headers in hub.requests)
    assert json.loads(shown.json)["model"]["parameters"] == PARAMETERS and shown.agrees(hub_environment(hub, cli))


def test_a_hub_id_with_shards_or_a_gguf_tag(visit, hub, cli):
    hub.files = checkpoint(llama(), shards=9)
    shown = visit(address("serve", on="L4"))
    shown.type("model", "https://huggingface.co/org/tiny/tree/main")
    assert hub.requests == []
    shown.field("model").press("Enter")
    shown.page.wait_for_selector("#save")
    assert shown.fragment == "#ask=serve&model=hf://org/tiny&on=L4" and shown.agrees(hub_environment(hub, cli))

    model = gguf_files.decoder().with_keys(tokenizer__chat_template="x" * (5 << 20))
    listing = {"siblings": [{"rfilename": f"m-{tag}.gguf"} for tag in ("Q4_K_M", "Q8_0")]}
    hub.files, hub.sent = {"main": json.dumps(listing).encode(), "m-Q8_0.gguf": model.header() + bytes(64 << 20)}, 0
    shown.type("model", "org/other:Q8_0")
    shown.field("model").blur()
    fetch(shown)
    assert hub.sent < 9 << 20 and json.loads(shown.json)["model"]["weight_bytes"] == model.total()
    assert shown.agrees(hub_environment(hub, cli))


def test_a_hub_that_fails(visit, hub):
    shown = visit(address("serve", model="hf://org/tiny", on="L4"))
    for reply, words in [
        ((401, {"X-Error-Code": "RepoNotFound"}), "was not found"),
        ((404, {"X-Error-Code": "RevisionNotFound"}), "no branch, tag or commit"),
        ((404, {}), "has no config.json"),
        ((429, {}), "rate limit"),
        ((500, {"X-Error-Message": "<b>down</b>"}), "HTTP 500: <b>down</b>"),
        ("hang up", "Cannot read from"),
        ((401, {"X-Error-Code": "GatedRepo"}), "is gated"),
    ]:
        hub.intercept = lambda path, name, reply=reply: reply
        fetch(shown)
        assert words in shown.page.text_content("[data-field=model] .hub .no")
        assert shown.field("model").input_value() == "hf://org/tiny"

    hub.intercept = lambda path, name: "silence"
    shown.click("Try again")
    shown.click("Cancel")

    # A network's log-in page, in place of each file.
    hub.intercept = lambda path, name: (200, {}, b"<html>Sign in</html>")
    fetch(shown)
    assert "hf://org/tiny/" in shown.page.text_content("[data-field=model]")

    hub.intercept, hub.requests = lambda path, name: None, []
    shown.page.click("text=Use a token")
    shown.page.get_by_label("Hugging Face token").fill(f" {TOKEN} ")
    fetch(shown)
    shown.type("context", "512")
    assert shown.verdict.startswith("Fits: org/tiny") and hub.tokens() == {f"Bearer {TOKEN}"}
    kept = shown.page.evaluate("JSON.stringify([location.href, history.state, localStorage, sessionStorage])")
    assert TOKEN not in kept + shown.command + shown.json
