"""accelplan check and calibrate on start-up logs. The lines are in the words of vLLM's and SGLang's sources."""

import json
import shlex

import pytest

GIB = 2**30
MODEL = "meta-llama/Llama-3.1-8B-Instruct"
LOADED = "INFO [gpu_model_runner.py:1] Model loading took 14.99 GiB memory and 3.0 seconds"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.19 GiB"
FAILED = "RuntimeError: Engine core initialization failed. See root cause above."
SGLANG = """\
[10:00:00] server_args=ServerArgs(model_path='Qwen/Qwen3-8B', api_key='hush', context_length=None, tp_size=2, \
pp_size=1, cuda_graph_bs=[1, 2], mem_fraction_static=0.8, disable_cuda_graph=False, max_loras_per_batch=8)
[10:00:09 TP1] Load weight end. type=Qwen3ForCausalLM, avail mem=70.00 GB, mem usage=7.70 GB.
[10:00:09 TP0] Load weight end. type=Qwen3ForCausalLM, avail mem=70.00 GB, mem usage=7.70 GB.
[10:00:10 TP0] KV Cache is allocated. #tokens: 786432, K size: 27.00 GB, V size: 27.00 GB
[10:00:10 TP1] KV Cache is allocated. #tokens: 786432, K size: 27.00 GB, V size: 27.00 GB
[10:00:20 TP0] max_total_num_tokens=786432, chunked_prefill_size=8192
[10:00:22] The server is fired up and ready to roll!
"""


def log(*lines, version="0.19.0", **flags):
    return "\n".join(
        [f"INFO vLLM API server version {version}", f"INFO non-default args: {dict(model=MODEL, **flags)}", *lines]
    )


def pool(gib):
    return f"INFO [gpu_worker.py:1] Available KV cache memory: {gib} GiB"


def job_of(cli, text, *flags):
    (job,) = cli.json("check", "-", *flags, stdin=text)["jobs"]
    return job


@pytest.mark.parametrize(
    ("lines", "outcome", "words"),
    [
        ([OOM, FAILED], "oom_loading", "while it loaded the weights"),
        ([LOADED, OOM, FAILED], "no_kv_memory", "no memory was left"),
        (
            [LOADED, pool(-2.5), "ValueError: No available memory for the cache blocks.", FAILED],
            "no_kv_memory",
            "by 2.50 GiB",
        ),
        ([LOADED, pool(50), FAILED, OOM], "oom_after_kv", "CUDA graphs"),
        ([LOADED, OOM, pool(50), "INFO:     Application startup complete.", OOM], "ok", "started"),
        (
            ["Total number of attention heads (32) must be divisible by tensor parallel size (3)."],
            "heads_not_divisible",
            "heads",
        ),
        (
            ["max_model_len (9) is greater than the derived max_model_len (max_position_embeddings=8 or"],
            "context_too_long",
            "own 8",
        ),
        (["OSError: no such repository", FAILED], "failed", "not one of memory"),
        ([LOADED], None, "ends before"),
    ],
)
def test_the_cause_is_named(cli, lines, outcome, words):
    job = job_of(cli, log(*lines), "--list")
    assert job["observed"]["outcome"] == outcome and words in job["findings"][0]["message"]


@pytest.mark.parametrize(
    "dress",
    [
        "{}\r",
        "\x1b[1;36m(APIServer pid=1)\x1b[0;0m \x1b[32m{}\x1b[0m",
        "[pod/chat-0/server] 2026-09-01T10:00:00.000000000Z {}",
        "chat-1  | {}",
        "Sep 01 10:00:00 host vllm[12]: {}",
    ],
)
def test_colours_and_prefixes_change_nothing(cli, dress):
    text = (cli.samples / "check/failed.log").read_text()
    plain = job_of(cli, text, "--list")
    assert job_of(cli, "\n".join(map(dress.format, text.splitlines())), "--list") == plain
    seen = plain["observed"]
    assert (seen["version"], seen["outcome"], seen["kv_cache_bytes"], plain["line"]) == (
        "0.25.0",
        "kv_too_small",
        2 * GIB,
        6,
    )
    assert plain["options"] == {"utilization": "0.9"} and "enough for 16,384 tokens" in plain["findings"][0]["message"]


def test_a_log_that_was_copied_from_a_web_page_is_read(cli):
    text = (cli.samples / "check/failed.log").read_text().replace("at least", "at\u00a0least")
    assert job_of(cli, text, "--list")["observed"]["outcome"] == "kv_too_small"


def test_a_log_whose_lines_end_in_cr_is_read(cli):
    text = (cli.samples / "check/failed.log").read_text()
    assert job_of(cli, text.replace("\n", "\r"), "--list") == job_of(cli, text, "--list")


def test_only_the_last_start_of_each_container_counts(cli):
    failed, started = (
        log(OOM).splitlines(),
        log(LOADED, "Application startup complete", tensor_parallel_size=2).splitlines(),
    )
    assert job_of(cli, "\n".join(failed + started), "--list")["options"] == {"tp": "2"}
    mixed = [
        f"{name}  | {line}"
        for pair in zip(failed, started, strict=False)
        for name, line in zip("ab", pair, strict=True)
    ]
    jobs = cli.json("check", "--list", "-", stdin="\n".join(mixed))["jobs"]
    assert [job["observed"]["outcome"] for job in jobs] == [None, "oom_loading"]


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("8b-1  | ", "7b-1  | "),
        ("Sep 01 10:00:00 host vllm[12]: ", "Sep 01 10:00:00 host open-webui[22]: "),
        ("2026-09-01T10:00:00+0000 host vllm[12]: ", "2026-09-01T10:00:00+0000 host open-webui[22]: "),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        log(OOM),
        "srv    load_model: loading model 'a.gguf'\nerror loading model: unable to allocate CUDA0 buffer",
    ],
)
def test_another_programs_start_is_not_the_engines(cli, text, own, other):
    *before, last = (own + line for line in text.splitlines())
    lines = [*before, other + "Application startup complete.", other + "LOG:  listening on IPv4 address", last]
    assert job_of(cli, "\n".join(lines), "--list")["observed"]["outcome"] == "oom_loading"


def test_a_start_that_was_interrupted_is_not_added_to_the_next(cli):
    cut = SGLANG[: SGLANG.index("[10:00:20")]
    assert job_of(cli, cut + SGLANG, "--list")["observed"] == job_of(cli, SGLANG, "--list")["observed"]


def test_sglangs_figures_are_those_of_one_rank(cli):
    job = job_of(cli, SGLANG, "--on=2xH100_SXM")
    seen = job["observed"]
    assert (seen["weights_bytes"], seen["kv_cache_bytes"], seen["kv_tokens"]) == (round(7.7 * GIB), 54 * GIB, 786432)
    assert job["fits"] and job["options"] == {"tp": "2", "utilization": "0.8"} and not job["unread"]
    assert seen["planned"]["weights_bytes"] == job["plan"]["memory"]["weights_bytes"] and "hush" not in json.dumps(job)


def test_a_failure_is_explained_even_with_no_hardware(cli):
    error = cli.error("check", cli.samples / "check/failed.log")
    assert "the KV cache is too small" in error["message"] and "--on" in error["message"]


def mended(cli, text, on):
    job = job_of(cli, text, f"--on={on}")
    assert not job["fits"] and "hush" not in json.dumps(job)
    words = shlex.split(job["fixed"])
    again = cli.json("check", f"--on={on}", f"--engine=vllm@{job['version']}", "--", *words)
    assert again["fits"]
    return again["jobs"][0]


def test_a_mended_command_holds_by_the_logs_own_figures(cli):
    options = mended(cli, (cli.samples / "check/failed.log").read_text(), "L4")["options"]
    gained = (float(options.get("utilization", 0.92)) - 0.9) * 22 * GIB
    assert int(options["context"]) * 128 * 1024 <= 2 * GIB + gained


def test_several_settings_change_before_the_hardware_does(cli):
    text = log(OOM.replace("79.19", "15.47"), max_model_len=32768).replace(MODEL, "qwen3-14b")
    assert mended(cli, text, "RTX_5080")["options"]["quant"] == "nf4"


def test_graphs_that_ran_out_of_memory_get_their_room(cli):
    text = log(LOADED, "Estimated CUDA graph memory: 12.00 GiB total", pool(54), OOM, max_model_len=8192)
    assert (1 - float(mended(cli, text, "H100_SXM")["options"]["utilization"])) * 79.19 >= 12


def test_memory_that_others_hold_lowers_the_utilization(cli):
    line = "Free memory on device cuda:0 (40.0/79.19 GiB) on startup is less than desired GPU memory utilization (0.9,"
    assert float(mended(cli, log(line, FAILED, max_model_len=8192), "H100_SXM")["options"]["utilization"]) * 79.19 <= 40


def test_a_quantization_that_the_log_cuts_off_shows_in_the_weights(cli):
    text = log("Model loading took 8.5 GiB", max_model_len=8192, quantization="fp8").replace("'fp8'}", "")
    job = job_of(cli, text, "--on=L4")
    assert job["options"]["quant"] == "fp8" and job["plan"]["tight"]


def test_on_another_card_the_plan_decides(cli):
    assert job_of(cli, log(OOM, max_model_len=8192), "--on=H200")["fits"]


def pool_of(cli, model, *flags, engine="vllm@0.25.1", on="H100_SXM"):
    plan = cli.json("plan", model, f"--on={on}", f"--engine={engine}", "--context=8k", "--keep-defaults", *flags)
    assert plan["memory"]["used_bytes"] == sum(line["bytes"] for line in plan["memory"]["lines"])
    return plan["memory"]["kv_cache_bytes"] / GIB


@pytest.mark.parametrize("shift", [-3, 0.5])
def test_a_calibrated_plan_has_the_logs_pool(cli, shift):
    logged = round(pool_of(cli, "qwen3-8b") + shift, 2)
    cli.write("a.log", (cli.samples / "check/started.log").read_text().replace("52.00", str(logged)))
    overlay = cli.json("calibrate", "a.log", "--on=H100_SXM")
    cli.write("site.json", cli.run("calibrate", "a.log", "--on=H100_SXM").stdout)
    assert pool_of(cli, "qwen3-8b", "--catalog=site.json") == pytest.approx(logged, abs=0.01)
    moved = pool_of(cli, "llama-3.1-8b", "--catalog=site.json") - pool_of(cli, "llama-3.1-8b")
    assert 0 < moved / shift < 1
    for other in ({"engine": "vllm@0.26.0"}, {"engine": "sglang"}, {"on": "H200"}):
        assert pool_of(cli, "qwen3-8b", "--catalog=site.json", **other) == pytest.approx(
            pool_of(cli, "qwen3-8b", **other), abs=0.01
        )

    (start,) = cli.json("calibrate", "a.log", "--on=H100_SXM", "--catalog=site.json")["accelerators"][0]["starts"]
    assert start["extra_bytes"] == pytest.approx(overlay["accelerators"][0]["starts"][0]["extra_bytes"], abs=GIB / 100)
    cli.write("saved.json", cli.json("catalog", "--catalog=site.json"))
    assert pool_of(cli, "qwen3-8b", "--catalog=saved.json") == pytest.approx(logged, abs=0.01)


@pytest.mark.parametrize(("flag", "words"), [("--on=H200", "another card"), ("--model=qwen3-0.6b", "its weights took")])
def test_a_log_of_something_else_calibrates_nothing(cli, flag, words):
    on = [] if flag.startswith("--on") else ["--on=H100_SXM"]
    error = cli.error("calibrate", cli.samples / "check/started.log", flag, *on)
    assert error["reason"] == "no_start" and words in error["message"]


def test_a_pool_far_from_ours_calibrates_nothing(cli):
    cli.write("a.log", (cli.samples / "check/started.log").read_text().replace("52.00", "2.51"))
    assert "another card" in cli.error("calibrate", "a.log", "--on=H100_SXM")["message"]


@pytest.mark.parametrize("top", ["    sys.exit(main())", '  File "<frozen runpy>", line 198, in _run_module_as_main'])
def test_an_uncaught_exception_is_a_failed_start(cli, top):
    def outcome(*frames):
        text = log("Traceback (most recent call last):", *frames, "OSError: You are trying to access a gated repo.")
        (job,) = cli.json("check", cli.write("start.log", text), "--on=H100")["jobs"]
        return job["observed"]["outcome"], job["fits"]

    # One that the engine caught and logged does not reach the program's first frame.
    assert [outcome(top), outcome()] == [("failed", False), (None, True)]
