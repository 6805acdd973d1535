"""Reading GGUF files: alone, in shards, in Hugging Face's cache, in Ollama's store and on the Hub."""

import json
import resource
import struct
import subprocess

import pytest
from gguf_files import FAMILIES, Gguf, decoder, projector, text
from test_hub import COMMIT, hub  # noqa: F401

MODEL = decoder()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_table_of_tensors_is_summed(cli, family):
    model = decoder(family, kind="Q4_K", inner=1408)
    read = cli.json("model", model.write(cli.folder / "no-ending"))
    assert (read["parameters"], read["weight_bytes"], read["layers"]) == (model.parameters(), model.total(), 4)
    assert read["exact"] and read["max_context"] == 8192


def test_an_unknown_architecture_has_exact_weights_and_a_guessed_cache(cli):
    model = Gguf({key.replace("llama.", "later."): value for key, value in MODEL.keys.items()}, MODEL.tensors)
    path = model.with_keys(general__architecture="later").write(cli.folder / "m.gguf")
    read = cli.json("model", path)
    assert (read["weight_bytes"], read["kv_bytes_per_token"]) == (model.total(), 4 * 2 * 2 * 64 * 2)
    assert not read["exact"] and "later" in " ".join(read["assumptions"])
    assert cli.json("plan", path, "--on=L4")["tight"]


def test_any_shard_or_their_folder_gives_the_whole_model(cli):
    paths = [shard.write(cli.folder / "m" / name) for name, shard in MODEL.shards("m-Q8_0", 3).items()]
    for source in (*paths, "m"):
        plan = cli.json("plan", source, "--on=L4")
        assert plan["model"]["weight_bytes"] == MODEL.total() and plan["processes"][0]["argv"][2] == str(paths[0])
    paths[1].unlink()
    error = cli.error("model", paths[0])
    assert error["reason"] == "missing_shard" and paths[1].name in error["message"]


def test_a_folder_of_several_models_asks_which(cli):
    for name in ("a-Q8_0.gguf", "a-Q4_0.gguf"):
        MODEL.write(cli.folder / "m" / name)
    assert "a-Q4_0.gguf" in cli.error("model", "m")["message"]


def test_a_projector_is_on_the_first_card(cli):
    paths = MODEL.write(cli.folder / "m.gguf"), projector().write(cli.folder / "mmproj.gguf")
    plain, seeing = (cli.json("plan", paths[0], "--on=L4", *more) for more in ([], ["--projector", paths[1]]))
    assert seeing["memory"]["weights_bytes"] - plain["memory"]["weights_bytes"] == projector().total()
    assert cli.json("plan", paths[0], "--on=L4", "--projector", paths[1], "--text-only")["memory"] == plain["memory"]
    (job,) = cli.json("check", "--on=L4", "--", *seeing["processes"][0]["argv"])["jobs"]
    assert job["plan"]["memory"] == seeing["memory"] and not job["unread"]
    assert "projector" in cli.error("model", paths[1])["message"]


def counts(tensors, keys):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def one_tensor(*sizes, kind=0):
    return counts(1, 0) + text("w") + struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, kind, 0)


BAD = {
    "empty": (b"", "truncated", "download"),
    "cut in the header": (MODEL.header()[:-9], "truncated", "header"),
    "cut in the data": (MODEL.header() + bytes(5000), "truncated", "finish the download"),
    "a pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "lfs_pointer", "LFS"),
    "a web page": (b"<!DOCTYPE html><html>", "not_gguf", "page"),
    "newer": (b"GGUF\4\0\0\0" + bytes(16), "gguf_version", "version 4"),
    "big-endian": (b"GGUF\0\0\0\3" + bytes(16), "other_format", "big-endian"),
    "an unknown type": (one_tensor(32, kind=200), "unknown_quantization", "200"),
    "half a block": (one_tensor(48, kind=8), "bad_value", "blocks of 32"),
    "tensors": (counts(2**60, 0), "too_large", "tensors"),
    "keys": (counts(0, 2**60), "too_large", "keys"),
    "a key's length": (counts(0, 1) + struct.pack("<Q", 2**62), "too_large", "damaged"),
    "texts": (counts(0, 1) + text("k") + struct.pack("<IIQ", 9, 8, 2**61), "too_large", "damaged"),
    "numbers": (counts(0, 1) + text("k") + struct.pack("<IIQ", 9, 10, 2**61), "too_large", "damaged"),
    "dimensions": (counts(1, 0) + text("w") + struct.pack("<I", 2**31), "syntax", "dimensions"),
    "elements": (one_tensor(2**40, 2**40), "overflow", ""),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_explained_in_little_memory(cli, case):
    content, reason, words = BAD[case]
    path = cli.write("bad.gguf", content)
    error = cli.error("model", path)
    assert (error["reason"], error["file"]) == (reason, str(path)) and words in error["message"]
    if b"libasan" not in cli.path.read_bytes() and b"__asan" not in cli.path.read_bytes():
        limit = lambda: resource.setrlimit(resource.RLIMIT_DATA, (64 << 20,) * 2)  # noqa: E731
        assert (
            error["message"]
            in subprocess.run([cli.path, "model", path], preexec_fn=limit, capture_output=True, text=True).stderr
        )


def test_absurd_sizes_in_the_keys_are_refused(cli):
    path = MODEL.with_keys(llama__block_count=2**31 - 1).write(cli.folder / "m.gguf")
    assert cli.error("model", path)["reason"] == "too_large"
    path = MODEL.with_keys(llama__attention__head_count_kv="two").write(cli.folder / "m.gguf")
    assert "llama.attention.head_count_kv" in cli.error("model", path)["message"]


SMALL = decoder(kind="Q4_K")
REPOSITORY = {"m-Q8_0.gguf": MODEL, **{f"UD/{name}": shard for name, shard in SMALL.shards("m-UD-Q4_K_M", 2).items()}}


def test_a_tag_chooses_in_the_local_cache(cli):
    folder = cli.folder / "cache/models--org--m"
    cli.write(folder / "refs/main", COMMIT)
    for name, model in REPOSITORY.items():
        model.write(folder / "snapshots" / COMMIT / name)
    env = {"HF_HUB_CACHE": str(cli.folder / "cache")}
    for spec, model in (("org/m:q8_0", MODEL), ("org/m:UD-Q4_K_M", SMALL), ("org/m", SMALL)):
        assert cli.json("model", spec, env=env)["weight_bytes"] == model.total()
    assert "Q8_0" in cli.error("model", "org/m:Q2_K", env=env)["message"]
    (job,) = cli.json("check", "--on=L4", "--", "llama-server", "-hf", "org/m:Q8_0", env=env)["jobs"]
    assert job["plan"]["model"]["weight_bytes"] == MODEL.total()


def test_ollamas_store(cli):
    kinds = {"template": b"{{ .Prompt }}", "model": MODEL, "projector": projector()}
    for index, content in enumerate(kinds.values()):
        path = cli.write(f"store/blobs/sha256-{index:064}", content if isinstance(content, bytes) else b"")
        if isinstance(content, Gguf):
            content.write(path)
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{index:064}"}
        for index, kind in enumerate(kinds)
    ]
    cli.write("store/manifests/registry.ollama.ai/library/tiny/1b", {"schemaVersion": 2, "layers": layers})
    env = {"OLLAMA_MODELS": str(cli.folder / "store")}
    plan = cli.json("plan", "ollama://tiny:1b", "--on=L4", env=env)
    assert plan["model"]["weight_bytes"] == MODEL.total() + projector().total()
    assert plan["offload"]["ollama"]["from_model"] == "tiny:1b" and plan["processes"][0]["argv"][2].endswith("1")
    assert "its tags there are 1b" in cli.error("model", "ollama://tiny", env=env)["message"]
    cli.write(
        "store/manifests/registry.ollama.ai/library/tiny/1b", {"layers": [layers[1] | {"digest": "sha256:../../x"}]}
    )
    assert "sha256:HEX" in cli.error("model", "ollama://tiny:1b", env=env)["message"]


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_only_headers_come_from_the_hub(cli, hub, takes_ranges):  # noqa: F811
    long = MODEL.with_keys(tokenizer__chat_template="x" * 5_000_000)
    files = REPOSITORY | {"m-Q8_0.gguf": long}
    hub.takes_ranges = takes_ranges
    hub.files = {name.rpartition("/")[2]: model.header() + bytes(40 << 20) for name, model in files.items()}
    hub.files["main"] = json.dumps({"sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}).encode()
    plan = cli.json("plan", "hf://org/m:Q8_0", "--on=L4")
    assert plan["model"]["weight_bytes"] == MODEL.total() and plan["processes"][0]["argv"][1:3] == ["-hf", "org/m:Q8_0"]
    assert hub.sent < 9 << 20 or not takes_ranges
    assert cli.json("model", "hf://org/m")["weight_bytes"] == SMALL.total()
    assert cli.error("model", "hf://org/m:Q2_K")["reason"] == "no_such_file"


@pytest.mark.parametrize(
    ("family", "gone", "words"),
    [
        ("llama", "blk.3.", "layer 3"),
        ("llama", "blk.1.", "layer 1"),
        ("llama", "blk.", "layer 0"),
        ("llama", "blk.2.ffn_", "blk.2.ffn_down"),
        ("llama", "blk.2.ffn_up", "blk.2.ffn_up"),
        ("llama", "blk.2.attn_", "blk.2.attn_output"),
        ("llama", "blk.0.attn_k.", "blk.0.attn_k"),
        ("llama", "token_embd", "token_embd"),
        ("qwen3moe", "blk.1.ffn_down_exps", "blk.1.ffn_down"),
        ("qwen35", "blk.0.ssm_out", "blk.0.ssm_out"),
    ],
)
def test_a_file_that_lacks_tensors_is_refused(cli, family, gone, words):
    whole = decoder(family)
    model = Gguf(whole.keys, {name: shape for name, shape in whole.tensors.items() if not name.startswith(gone)})
    error = cli.error("plan", model.write(cli.folder / "m.gguf"), "--on=L4")
    assert error["reason"] == "missing_tensor" and words in error["message"] and error["file"].endswith("m.gguf")


def test_a_pruned_model_may_skip_a_layer(cli):
    kept = {name: shape for name, shape in MODEL.tensors.items() if not name.startswith("blk.2.")}
    model = Gguf(MODEL.keys, kept).with_keys(
        llama__attention__head_count=[4, 4, 0, 4], llama__feed_forward_length=[512, 512, 0, 512]
    )
    assert cli.json("model", model.write(cli.folder / "m.gguf"))["weight_bytes"] == model.total()
