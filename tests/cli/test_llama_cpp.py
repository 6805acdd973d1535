"""Plans, checks, launches and suggestions under llama.cpp. tests/engines holds its buffers to the real program."""

import shlex

import pytest
from gguf_files import decoder, dense_8b, experts_30b
from launching import AWKWARD_TEXTS, Recorder, after, save_plan

MIB, GIB = 1 << 20, 1 << 30
DENSE, EXPERTS = dense_8b(), experts_30b()
CELL = 32 * 8 * 128 * 2 * 2  # layers, heads, their width, keys and values, bytes


@pytest.fixture
def dense(cli):
    return DENSE.write(cli.folder / "dense.gguf")


@pytest.fixture
def experts(cli):
    return EXPERTS.write(cli.folder / "experts.gguf")


def argv_of(plan):
    return plan["processes"][0]["argv"]


def checked(cli, *words, on="--on=2xRTX_4090"):
    (job,) = cli.json("check", *on.split(), "--", *words)["jobs"]
    return job


def test_the_embeddings_stay_on_the_host(cli, dense):
    plan = cli.json("plan", dense, "--on=RTX_4090", "--context=5000", "--concurrency=3")
    assert (plan["engine"]["name"], plan["fits"], plan["offload"]["gpu_layers"]) == ("llama.cpp", True, 33)
    assert (
        plan["host"]["weights_bytes"]
        == DENSE.bytes_of("token_embd.weight")
        == DENSE.total() - plan["memory"]["weights_bytes"]
    )
    assert plan["memory"]["kv_cache_bytes"] == 3 * 5120 * CELL and after(argv_of(plan), "-c") == "15360"


def test_as_many_layers_as_have_room_go_to_the_card(cli, dense):
    flags = (dense, "--on=L4", "--device-memory=4GiB", "--context=8k")
    plan = cli.json("plan", *flags)
    layers = plan["offload"]["gpu_layers"]
    assert 0 < layers < 33 and not plan["tight"] and plan["host"]["kv_cache_bytes"] == 8192 * CELL // 32 * (33 - layers)
    more = cli.json("plan", *flags, f"--gpu-layers={layers + 1}")
    assert more["tight"] or not more["fits"]


def test_experts_leave_the_card_before_layers_do(cli, experts):
    flags = (experts, "--on=RTX_3060", "--context=16k", "--host-memory=32GiB")
    plan = cli.json("plan", *flags)
    assert (
        plan["offload"]["gpu_layers"] == 49 and plan["offload"]["cpu_moe"] > 0 and plan["host"]["kv_cache_bytes"] == 0
    )
    assert plan["host"]["weights_bytes"] + plan["memory"]["weights_bytes"] == EXPERTS.total()
    by_layers = cli.json("plan", *flags, "--cpu-moe=0")
    assert by_layers["speed"]["decode_tokens_per_s"] < plan["speed"]["decode_tokens_per_s"]


def test_the_host_must_hold_the_rest(cli, experts):
    plan = cli.json("plan", experts, "--on=L4", "--device-memory=4GiB", "--context=4k", "--host-memory=8GiB")
    assert [reason["code"] for reason in plan["reasons"]] == ["host"]
    assert {"host-memory": "32GiB"} in [remedy["hardware"] for remedy in plan["remedies"]]
    unknown = cli.json("plan", "gpt-oss-120b", "--engine=llama.cpp", "--on=RTX_4090", "--context=4k")
    assert unknown["tight"] and any("host-memory" in warning for warning in unknown["warnings"])


def test_a_cpu_alone(cli, dense):
    plan = cli.json("plan", dense, "--on=cpu", "--host-memory=8GiB", "--context=4k")
    assert plan["fits"] and plan["devices"] == [] and after(argv_of(plan), "-dev") == "none"
    assert (plan["host"]["weights_bytes"], plan["host"]["total_bytes"]) == (DENSE.total(), 8 * GIB)
    assert not cli.json("plan", dense, "--on=cpu", "--host-memory=4GiB")["fits"]
    with open("/proc/meminfo") as file:
        assert (
            GIB // 8 < cli.json("plan", dense, "--on=cpu")["host"]["total_bytes"] <= int(file.read().split()[1]) * 1024
        )


def test_unlike_cards_each_get_what_they_hold(cli):
    plan = cli.json("plan", "qwen3-32b", "--quant=Q6_K", "--on=RTX_3090+RTX_3060", "--context=8k")
    first, second = plan["offload"]["device_layers"]
    assert first + second == 65 and first > second and after(argv_of(plan), "-ts") == f"{first},{second}"


def test_a_mac_is_held_to_metals_limit(cli):
    plan = cli.json("plan", "llama-3.3-70b", "--quant=Q5_K_M", "--on=Apple_M1_Max_64GB", "--context=16k")
    assert not plan["fits"] and plan["memory"]["total_bytes"] == 48 * GIB
    assert any("iogpu.wired_limit_mb" in remedy["message"] for remedy in plan["remedies"])


def test_a_model_too_large_for_vllm_is_offered_as_gguf(cli):
    flags = ("qwen3-32b", "--on=RTX_4090", "--context=8k")
    (remedy,) = (each["options"] for each in cli.json("plan", *flags)["remedies"] if "engine" in each["options"])
    assert cli.json("plan", *flags, *(f"--{name}={value}" for name, value in remedy.items()))["fits"]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--engine=vllm", "GGUF"),
        ("--train=lora", "GGUF"),
        ("--utilization=0.9", "llama.cpp"),
        ("--quant=awq", "Q4_K_M"),
        ("--kv-dtype=fp8", "q8_0"),
        ("--tensor-split=a,b", "3,1"),
        ("--host-tensors=(", "("),
        ("--concurrency=257", "256"),
    ],
)
def test_what_llama_cpp_lacks_is_refused(cli, dense, flag, words):
    assert words in cli.error("plan", dense, "--on=L4", flag)["message"]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-c 10000 -np 3", {"context": "3584", "concurrency": "3"}),
        ("--ctx_size 10000 --parallel 3 -kvu", {"context": "10000", "max-seqs": "3"}),
        ("-ngl all -cmoe -ts 3/1", {"gpu-layers": "999", "cpu-moe": "999", "tensor-split": "3/1"}),
        ("-ngl 5 -ngl auto --temp 0.5 -n -1 --no-mmap --jinja", {}),
        ("-ctk q8_0 -fa", {"kv-dtype": "q8_0", "kv-value-dtype": "f16", "flash-attention": "true"}),
        ("-ot exps=CPU -ot a=CPU,b=CPU -b 256 -ub 1024", {"host-tensors": "exps,a,b", "max-batched-tokens": "256"}),
    ],
)
def test_a_command_is_read_as_llama_server_would(cli, flags, options):
    (job,) = cli.json("check", "--list", "--", "./build/bin/llama-server", "-m", "m.gguf", *flags.split())["jobs"]
    assert (job["engine"], job["model"], job["options"], job["unread"]) == ("llama.cpp", "m.gguf", options, [])


@pytest.mark.parametrize(
    "flags", ["-c 32k", "--ctx-size=8", "-ctk fp8", "-ngl many", "-fa maybe", "-np 0", "-ot exps", "stray"]
)
def test_a_command_that_it_would_refuse_or_misread(cli, flags):
    assert cli.error("check", "--list", "--", "llama-server", "-m", "m", *flags.split())["reason"] == "bad_argument"


def test_what_no_plan_counts_is_unread(cli, dense):
    flags = "-sm row -md d.gguf -nkvo -ot a=CUDA1 --mmproj gone.gguf"
    job = checked(cli, "llama-server", "-m", dense, *flags.split())
    assert set(job["unread"]) == {"-sm", "-md", "-nkvo", "-ot", "--mmproj"} and job["plan"]["tight"]


@pytest.mark.parametrize(
    ("flags", "layers"),
    [("-ngl 33 -ts 2,1", [22, 11]), ("-ngl 99 -dev CUDA1", [33]), ("-ngl 9 -sm none -mg 1", [9]), ("-dev none", [])],
)
def test_a_command_keeps_its_devices(cli, dense, flags, layers):
    plan = checked(cli, "llama-server", "-m", dense, "-c", "512", *flags.split(), on="--on=2xL4 --host-memory=32GiB")[
        "plan"
    ]
    assert plan["offload"]["device_layers"] == layers and plan["devices"] == [0, 1][2 - len(layers) :]


def test_a_preset_stands_for_the_file_in_the_mix_that_its_name_gives(cli):
    job = checked(cli, "llama-server", "-m", "/models/Llama-8B-UD-Q4_K_M.gguf", on="--on=L4 --model=llama-3.1-8b")
    assert job["plan"]["offload"]["weight_bytes"] / GIB == pytest.approx(4.58, abs=0.01)  # as llama-bench prints it


def test_a_container_is_read_with_its_variables(cli, dense):
    service = {"image": "ghcr.io/ggml-org/llama.cpp:server-cuda", "command": ["-ngl", "99"]}
    service["environment"] = {
        "LLAMA_ARG_MODEL": str(dense),
        "LLAMA_ARG_CTX_SIZE": "131072",
        "LLAMA_ARG_N_GPU_LAYERS": "1",
    }
    (job,) = cli.json("check", cli.write("compose.yaml", {"services": {"chat": service}}), "--on=T4")["jobs"]
    assert job["options"] == {"context": "131072", "gpu-layers": "99"} and not job["fits"]


@pytest.mark.parametrize("flags", ["-ngl 99 -c 32768", "-ngl 99 -ncmoe 2 -ts 1 --api-key k -c 8192 -np 2", "-fit off"])
def test_a_mended_command_fits(cli, experts, flags):
    on = "--on=RTX_3060 --host-memory=64GiB"
    job = checked(cli, "llama-server", "-m", experts, "--port", "9", *flags.split(), on=on)
    assert not job["fits"] and "--port 9" in job["fixed"] and " k " not in job["fixed"]
    assert checked(cli, *shlex.split(job["fixed"]), on=on)["fits"]


@pytest.mark.parametrize(
    "flags",
    ["--on=RTX_3060 --context=20000", "--on=RTX_3060+T4 --concurrency=3 --kv-dtype=q8_0 --context=30000",
     "--on=L4 --max-seqs=4 --max-batched-tokens=4096 --context=8k", "--on=cpu --context=1k --flash-attention=false"],
)  # fmt: skip
def test_our_own_command_checks_to_the_same_ledgers(cli, experts, flags):
    plan = cli.json("plan", experts, *flags.split(), "--host-memory=64GiB")
    again = checked(cli, *shlex.split(plan["processes"][0]["command"]), on=f"{flags.split()[0]} --host-memory=64GiB")[
        "plan"
    ]
    assert (again["stages"], again["host"]) == (plan["stages"], plan["host"])


def test_a_failed_start_is_explained_and_mended(cli):
    flags = ("--model=qwen3-14b", "--host-memory=32GiB")
    (job,) = cli.json("check", cli.samples / "check/llama.log", *flags)["jobs"]
    assert (job["version"], job["accelerator"], job["line"], job["fits"]) == ("b9222", "RTX_3060", 17, False)
    assert job["options"] == {"context": "32768", "gpu-layers": "41", "max-seqs": "4", "max-batched-tokens": "512"}
    observed = job["observed"]
    assert (
        observed["outcome"] == "no_kv_memory"
        and abs(observed["weights_bytes"] - observed["planned"]["weights_bytes"]) < MIB
    )
    assert checked(cli, *shlex.split(job["fixed"]), on=" ".join(("--on=RTX_3060", *flags)))["fits"]


def test_a_file_name_stays_text_in_a_launch(cli):
    recorder = Recorder(cli.folder)
    (cli.folder / "bin/llama-server").symlink_to("record")
    path = decoder().write(cli.folder / f"{AWKWARD_TEXTS[2]}.gguf")
    for hardware in ("--on=L4", "--on=cpu"):
        script = cli.write("start.sh", cli.json("launch", save_plan(cli, path, hardware))["text"])
        (record,) = recorder.run("bash", script)
        assert after(record["argv"], "-m") == str(path)
    assert cli.error("launch", "plan.json", "--", "-ngl", "3")["reason"] == "planned_argument"


def test_a_container_sees_the_files_folder(cli, dense):
    for hardware, has_cards in (("--on=L4", True), ("--on=cpu", False)):
        plan = save_plan(cli, dense, hardware, "--context=1k", "--host-memory=16GiB")
        text = cli.json("launch", plan, "--for=docker", "--image=ghcr.io/ggml-org/llama.cpp:server")["text"]
        assert (
            f"{cli.folder}:{cli.folder}:ro" in text and "/app/llama-server" in text and ("--gpus" in text) == has_cards
        )


def test_a_modelfile_has_the_plans_settings(cli, dense):
    plan = save_plan(cli, dense, "--on=L4", "--context=8k", "--concurrency=2", "--kv-dtype=q8_0", "--gpu-layers=20")
    launch = cli.json("launch", plan, "--for=ollama", "--port=9")
    lines = [line for line in launch["text"].splitlines() if not line.startswith("#")]
    assert lines == [f"FROM {dense}", "PARAMETER num_ctx 8192", "PARAMETER num_batch 512", "PARAMETER num_gpu 20"]
    wanted = {"OLLAMA_NUM_PARALLEL": "2", "OLLAMA_KV_CACHE_TYPE": "q8_0", "OLLAMA_HOST": "127.0.0.1:9"}
    assert (
        launch["processes"][0]["argv"] == ["ollama", "serve"]
        and wanted.items() <= launch["processes"][0]["env"].items()
    )
    assert cli.error("launch", plan, "--for=ollama", "--model-path=a.gguf\nSYSTEM x")["reason"] == "bad_option"
    assert "llama.cpp" in cli.error("launch", save_plan(cli, "qwen3-4b", "--on=L4"), "--for=ollama")["message"]


@pytest.mark.parametrize("hardware", ["--on=RTX_3060", "--on=Apple_M4_Pro_48GB", "--on=2xH100_SXM", "--on=cpu"])
def test_every_suggestion_has_room_and_speed(cli, hardware):
    flags = (hardware, "--host-memory=32GiB", "--min-tokens-per-s=12")
    plans = [choice["plan"] for choice in cli.json("suggest", *flags)["choices"]]
    sizes = [plan["model"]["parameters"] for plan in plans]
    assert len(plans) > 3 and sizes == sorted(sizes, reverse=True)
    for plan in plans:
        assert plan["fits"] and not plan["tight"] and plan["speed"]["decode_tokens_per_s"] >= 12
        assert plan["serving"]["context"] == 8192 and "PATH_TO" not in plan["processes"][0]["command"]
    lines = cli.run("suggest", *flags).stdout.splitlines()
    assert len(lines) <= 24 and all(len(line) <= 80 or " -ot " in line for line in lines)


def test_no_suggestion_is_an_answer(cli):
    assert cli.run("suggest", "--on=cpu", "--host-memory=256MiB").returncode == 1
