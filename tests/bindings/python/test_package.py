"""The installed package: what it covers, and what is particular to Python."""

import errno
import json
import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import accelplan as ap
import numpy
import pytest


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_every_exported_function_is_offered(build):
    exported = set(re.findall(r" T accelplan_(\w+)", output("nm", "-D", build / "capi/libaccelplan.so")))
    offered = set(dir(ap))
    synonyms = {"__init__": "create", "label": "name", "copy": "clone"}
    for name, value in vars(ap).items():
        if isinstance(value, type) and value is not ap.Error:
            prefix = re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
            offered |= {f"{prefix}_{synonyms.get(member, member)}" for member in vars(value)}
            offered |= {f"{prefix}_free"} if hasattr(value, "close") else set()
    # Exceptions, keyword arguments, str and Plan.launch stand for these.
    implied = {f"error_{part}" for part in ("status", "reason", "message", "file", "line", "free")}
    implied |= {"launch_create", "options_create", "options_set", "options_set_draft", "options_free", "string_free"}
    assert exported - offered == implied


def test_every_option_is_a_keyword(root):
    table = json.loads((root / "data/options.json").read_text())["options"]
    for row in table:
        keyword = row["name"].replace("-", "_")
        found = [
            keyword in {name.rstrip("_") for name in each.__annotations__} for each in (ap.Options, ap.LaunchOptions)
        ]
        assert found == [row["scopes"] != ["launch"], "launch" in row["scopes"]], keyword


def test_the_guide_for_schedulers(root, tmp_path):
    (tmp_path / "page.txt").write_text((root / "docs/scheduler.md").read_text().replace("```", ""))
    assert "Test passed" in output(sys.executable, "-m", "doctest", "-v", "page.txt", cwd=tmp_path)
    assert (tmp_path / "claims.json").exists()


def test_the_manual(root, tmp_path):
    """The examples are doctests, and a user's type checker accepts them."""
    page = (root / "docs/python.md").read_text()
    (tmp_path / "page.txt").write_text(page.replace("```", ""))
    output(sys.executable, "-m", "doctest", "-o", "ELLIPSIS", "page.txt", cwd=tmp_path)
    (tmp_path / "page.py").write_text("\n".join(re.findall(r"^(?:>>>|\.\.\.) (.*)", page, re.M)))
    (tmp_path / "wrong.py").write_text("import accelplan\naccelplan.plan('gpt2', tp='2').fit\n")
    command = [sys.executable, "-m", "mypy", "--strict", "page.py", "wrong.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"^(\S+):\d+: error.*\[(.*)\]$", report, re.M) == [
        ("wrong.py", "attr-defined"),
        ("wrong.py", "arg-type"),
    ], report


def test_a_record_is_what_the_wheels_command_prints():
    command = Path(ap.__file__).parents[1] / "bin/accelplan"
    printed = json.loads(output(command, "plan", "llama-3.1-70b", "--on", "p5.48xlarge", "--context", "32k", "--json"))
    plan = ap.plan("llama-3.1-70b", on="p5.48xlarge", context="32k")
    record = plan.describe()
    assert record.to_dict() == plan.to_dict() == printed
    assert record.parallel.to_dict() == printed["parallel"]
    assert pickle.loads(pickle.dumps(record)) == record


def test_the_module_runs_the_command():
    words = ["check", "--on", "L4", "--", "vllm", "serve", "llama-3.1-70b"]
    done = subprocess.run([sys.executable, "-m", "accelplan", *words], capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("Does not fit")


def test_the_wheel_needs_no_more_than_its_manylinux_tag_promises():
    site = Path(ap.__file__).parents[1]
    (wheel,) = site.glob("accelplan-*.dist-info/WHEEL")
    minor = re.search(r"Tag: cp310-abi3-manylinux_2_(\d+)_", wheel.read_text())[1]
    for binary in (site / "accelplan/_raw.abi3.so", site / "bin/accelplan"):
        dynamic = output("readelf", "--dynamic", "--version-info", binary)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= int(minor)
        assert set(re.findall(r"NEEDED.*\[(\w[\w+]*)", dynamic)) <= {"libc", "libm", "libstdc++", "libgcc_s", "ld"}
    assert "Kirill Simonov" in (site / "accelplan/THIRD_PARTY_NOTICES").read_text()


def test_a_config_may_be_a_dict(root):
    path = root / "tests/samples/model/config.json"
    config = json.loads(path.read_text())
    config |= {"n_embd": numpy.int64(config["n_embd"]), "id2label": {0: "no"}, "limit": (0, float("inf"))}
    from_dict, from_file = (ap.plan(model, "H100_SXM", context=128) for model in (config, path))
    assert from_dict.memory == from_file.memory


def test_a_model_pickles_however_it_was_loaded(root, tmp_path, monkeypatch):
    text = (root / "tests/samples/model/config.json").read_bytes()
    (tmp_path / "config.json").write_bytes(text)
    monkeypatch.chdir(tmp_path)
    changing = bytearray(text)
    builder = ap.ModelBuilder().add_config(changing)
    models = [ap.model(each) for each in ("llama-3.1-8b", "7B", json.loads(text), "config.json", Path("."))]
    models += [builder.build(), builder.add_source("org/name", "v2").build()]
    changing.clear()
    monkeypatch.chdir("/")
    for model in models:
        assert pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)))).describe() == model.describe()

    saved = pickle.dumps(ap.model(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps(json.loads(text) | {"vocab_size": 7}))
    with pytest.raises(ap.InvalidArgumentError) as caught:
        pickle.loads(saved)
    assert caught.value.reason == "changed"


@pytest.mark.parametrize("load", [ap.model, ap.topology, ap.Catalog.from_path, ap.Check.from_path])
@pytest.mark.parametrize("path", ["absent.json", "./absent", Path("absent")])
def test_a_missing_file_is_pythons_own_error(load, path):
    with pytest.raises(FileNotFoundError) as caught:
        load(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.errno, error.filename, error.reason) == (errno.ENOENT, str(path), "no_such_file")
    assert isinstance(error, ap.FileError) and str(error).startswith(f"{path}: ")


def test_a_command_may_be_text_or_words():
    words = ["vllm", "serve", "meta-llama/Llama-3.1-70B-Instruct", "-tp", "4", "--max-model-len", "8192"]
    for command in (words, " \\\n  ".join(words)):
        assert ap.check(command, "p5.48xlarge") and not ap.check(command, "4xL4")
        assert ap.check(command, "4xL4", model="llama-3.1-8b").plan(0).tp == 4


def test_a_draft_may_be_loaded_already():
    drafts = ("llama-3.2-1b", ap.model("llama-3.2-1b"))
    named, loaded = (ap.plan("llama-3.1-8b", "H100_SXM", context=4096, draft=draft) for draft in drafts)
    assert named.describe() == loaded.describe()


def test_print_gives_the_cause_and_the_way_out():
    plan, check = ap.plan("llama-3.1-70b", "2xL4"), ap.check("vllm serve llama-3.1-8b", "L4")
    assert str(plan).startswith("llama-3.1-70b does not fit")
    assert plan.reasons[0].message in str(plan) and plan.remedies[0].message in str(plan)
    assert check.jobs[0].fixed in str(check) and check.jobs[0].plan.reasons[0].message in str(check)
    assert "g6e.xlarge" in str(ap.recommend("llama-3.1-8b", context="8k", among="g6e.xlarge"))
    plan.close()
    assert str(plan) == "<accelplan.Plan closed>"


def test_typed_calls_decode_no_json():
    program = "import accelplan, sys; accelplan.plan('gpt2', 'T4').tp; print('accelplan._decode' in sys.modules)"
    assert output(sys.executable, "-c", program) == "False\n"


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ({"devices": [2]}, {"devices": "2,"}),
        ({"devices": numpy.array([5, 3]), "tp": numpy.int64(2)}, {"devices": "5,3", "tp": "2"}),
        ({"reserve": 2**31, "eager": True}, {"reserve": "2GiB", "eager": "true"}),
        ({"reserve": 1.5 * 2**30, "context": 4e3, "tp": 2.0}, {"reserve": "1.5GiB", "context": "4000", "tp": "2"}),
        ({"reserve": 0.1 * 2**30}, {"reserve": "107374182B"}),
        ({"env": {"CUDA_VISIBLE_DEVICES": [2, 3]}, "tp": 2}, {"env": "CUDA_VISIBLE_DEVICES=2,3", "tp": 2}),
        ({"env": {"CUDA_VISIBLE_DEVICES": numpy.array([3, 2]), "A": None}}, {"env": "CUDA_VISIBLE_DEVICES=3,2"}),
        ({"eager": False, "utilization": 0.5, "tp": None}, {"eager": "false", "utilization": "0.5"}),
        ({"env": {"CUDA_VISIBLE_DEVICES": "6"}}, {"env": "CUDA_VISIBLE_DEVICES=6"}),
        ({"env": {"CUDA_VISIBLE_DEVICES": "6"}}, {"env": ["A=1", "CUDA_VISIBLE_DEVICES=6"]}),
    ],
)
def test_typed_options_mean_what_their_flags_do(typed, text):
    plans = [ap.plan("llama-3.1-8b", "p5.48xlarge", **options).describe() for options in (typed, text)]
    assert plans[0] == plans[1]


def test_meshes_from_lists_and_arrays():
    ids = numpy.arange(24)[::-1].reshape(2, 3, 4).transpose(2, 0, 1)
    mesh = ap.mesh(ids, ["a", "b", "c"])
    assert mesh == ap.mesh(ids.tolist(), ("a", "b", "c")) == ap.mesh(list(ids), ["a", "b", "c"]) != ap.mesh(ids)
    assert mesh.tolist() == numpy.asarray(mesh).tolist() == ids.tolist()
    assert mesh.group("b", ids[1, 0, 2]) == ids[1, :, 2].tolist()
    assert 23 in mesh and 24 not in mesh
    assert ap.mesh([]).size == 0


@pytest.mark.parametrize("layout", [[[0, 1], [2]], [[0], 1], [0, [1]], [[0, 1, 2], [3], [4, 5]], [[]]])
def test_a_ragged_mesh_is_refused(layout):
    with pytest.raises(ValueError) as caught:
        ap.mesh(layout)
    assert caught.value.reason == "bad_shape"


@pytest.mark.parametrize(
    ("exception", "call"),
    [
        (TypeError, lambda: ap.mesh([0.5, 1.0])),
        (TypeError, lambda: ap.mesh([[0, 1]], "ab")),
        (TypeError, lambda: ap.tensor_element_count(iter([1, 2]))),
        (TypeError, lambda: ap.Plan("gpt2", ap.topology("T4"))),
        (TypeError, lambda: ap.Plan(ap.topology("T4"), ap.model("gpt2"))),
        (TypeError, lambda: ap.Model()),
        (TypeError, lambda: ap.Selection.from_text("0,1")),
        (TypeError, lambda: ap.Selection.from_count(2)),
        (ValueError, lambda: ap.plan("gpt2", "T4", reserve=1.5)),
        (ValueError, lambda: ap.plan("gpt2", "T4", reserve=float("nan"))),
        (TypeError, lambda: pickle.dumps(ap.topology("T4"))),
        (TypeError, lambda: ap.model({"hidden_size": {1}})),
        (TypeError, lambda: ap.plan("gpt2", "T4", draft=ap.topology("T4"))),
        (OverflowError, lambda: ap.tensor_element_count([2**63])),
        (OverflowError, lambda: ap.tensor_bytes(2**32 + ap.DataType.FP32, [1])),
        (ValueError, lambda: ap.model("gpt2\0-medium")),
        (ValueError, lambda: ap.plan("gpt2", "T4", tp=1.5)),
        (ValueError, lambda: ap.plan("gpt2", "T4", tp=True)),
        (ValueError, lambda: ap.Plan(None, ap.topology("T4"))),
        (LookupError, lambda: ap.topology("p5.49xlarge")),
        (OSError, lambda: ap.model(Path("gpt2"))),
    ],
)
def test_wrong_arguments_raise(exception, call):
    with pytest.raises(exception):
        call()


def test_an_error_keeps_its_place_through_pickle(tmp_path):
    path = tmp_path / "配置🙂.json"
    path.write_text("{\n]")
    with pytest.raises(ap.ParseError) as caught:
        ap.model(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.file, error.line) == (ap.Status.PARSE, str(path), 2)


def test_the_notebook_view_keeps_text_as_text():
    name = '<script>alert("模型🙂")</script> & $x$'
    model = ap.ModelBuilder().add_name("gpt2").add_source(name).build()

    class Page(HTMLParser):
        text, tags = "", frozenset()

        def handle_data(self, data):
            self.text += data

        def handle_starttag(self, tag, attributes):
            self.tags |= {tag}

    for result in (ap.plan(model, "T4"), ap.recommend(model, among=["g6e.xlarge", "p5.48xlarge"])):
        page = Page()
        page.feed(result._repr_html_())
        assert name in page.text and "table" in page.tags and "script" not in page.tags


def test_records_are_there_before_anything_is_decoded():
    program = "import accelplan as ap; print(ap.records.LaunchProcess.__name__, hasattr(ap, 'record'))"
    assert output(sys.executable, "-c", program) == "LaunchProcess False\n"


def test_a_recommendation_lists_its_choices():
    best = ap.recommend("llama-3.1-405b", context="8k", among=["p5.48xlarge"])
    assert [(choice.nodes, choice.instance) for choice in best] == [(2, "p5.48xlarge")]
    assert best[-1] == best.choices[0]
    assert repr(best) == "<accelplan.Recommendation 2 x p5.48xlarge>"


def test_no_address_is_printed():
    assert repr(ap.Catalog()) == "<accelplan.Catalog open>"
