"""accelplan check. tests/engines/test_parsers.py holds its reading to the engines' own parsers."""

import json
import shlex
import subprocess

import pytest


def check(cli, flags, command):
    return cli.json("check", *flags.split(), "--", *shlex.split(command))["jobs"][0]


def read(cli, command):
    return check(cli, "--list", command)


@pytest.mark.parametrize(
    "command",
    [
        "vllm serve m -tp 2",
        "/opt/venv/bin/vllm serve --tensor_parallel_size=2 --model m",
        "A=1 env B=2 python3.12 -u -m vllm.entrypoints.openai.api_server --model m --tensor-parallel 2",
        "uv run python -m dynamo.vllm --model=m -tp=2",
        "sglang serve m --tp 2",
        "python -m sglang.launch_server --model m --tensor-parallel-size 2",
    ],
)
def test_each_entry_point_is_read(cli, command):
    job = read(cli, command)
    assert (job["model"], job["options"], job["unread"], job["plan"]) == ("m", {"tp": "2"}, [], None)
    assert job["engine"] in command


@pytest.mark.parametrize(
    ("command", "options", "unread"),
    [
        ("vllm serve m --max-model-len 32k --dtype half", {"context": "32000", "dtype": "float16"}, []),
        ("vllm serve m --max-model-len 32K --kv-cache-dtype fp8_e4m3", {"context": "32768", "kv-dtype": "fp8"}, []),
        ("vllm serve m --max-model-len -1 -ep --no-enable-expert-parallel", {"expert-parallel": "false"}, []),
        (
            "vllm serve m -dcp 1 --cpu-offload-gb 0.0 --enable-lora --no-enable-lora --swap-space 4",
            {"dcp": "1", "cpu-offload": "0GiB"},
            [],
        ),
        ("vllm serve m --novel a b -sc.method mtp -sc.model=x", {"speculate": "mtp", "draft": "x"}, ["--novel"]),
        (
            'vllm serve m -sc \'{"method": "qwen3_next_mtp", "num_speculative_tokens": 2}\'',
            {"speculate": "mtp", "draft-tokens": "2"},
            [],
        ),
        ('vllm serve m -sc \'{"method": "medusa", "model": "x"}\'', {}, ["--speculative-config"]),
        ("vllm serve m -sc.method ngram -sc.quantization fp8", {"speculate": "ngram"}, ["--speculative-config"]),
        ("vllm serve m --max-loras 4 --enable-lora --max-lora-rank 64", {"adapters": "4", "adapter-rank": "64"}, []),
        ("vllm serve m --enable-lora", {"adapters": "1"}, []),
        (
            "vllm serve m --limit-mm-per-prompt.video 0 --kv-cache-memory-bytes 2G",
            {"videos": "0", "kv-cache-size": "2GiB"},
            [],
        ),
        (
            "sglang serve m --tp 8 --attn-dp-size 4 --chunked-prefill-size 8192",
            {"tp": "2", "dp": "4", "dp-attention": "true", "max-batched-tokens": "2048"},
            [],
        ),
        ("vllm serve m --kv-cache-dtype nvfp4 --config c.yaml", {}, ["--kv-cache-dtype", "--config"]),
        ("VLLM_PP_LAYER_PARTITION=1,2 vllm serve m", {}, ["VLLM_PP_LAYER_PARTITION"]),
        ("sglang serve m --tp 8 --dp 8 --enable-dp-attention", {"tp": "1", "dp": "8", "dp-attention": "true"}, []),
        ("sglang serve m --tp 8 --ep 2", {"tp": "8", "expert-parallel": "true"}, ["--ep-size"]),
        ("sglang serve m --disable-cuda-graph --cuda-graph-max-bs 8", {"eager": "true", "max-graph-size": "8"}, []),
        ("sglang serve m --disable-prefill-cuda-graph", {}, ["--disable-prefill-cuda-graph"]),
        ("sglang serve m --chunked-prefill-size -1", {}, ["--chunked-prefill-size"]),
    ],
)
def test_what_is_set_and_what_is_unread(cli, command, options, unread):
    job = read(cli, command)
    assert (job["options"], job["unread"]) == (options, unread)


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("vllm serve m -tp 0", "--tensor-parallel-size"),
        ("vllm serve m --gpu-memory-utilization 90", "--gpu-memory-utilization"),
        ("vllm serve m --max-model-len", "--max-model-len"),
        ("vllm serve m --kv-cache-dtype fp7", "--kv-cache-dtype"),
        ("vllm serve m --max-num-seqs 64 --max-num-batched-tokens 32", "--max-num-batched-tokens"),
        ("vllm serve m --max-num 4", "--max-num"),
        ("sglang serve m --tp_size 2", "--tp-size"),
        ("vllm serve m --speculative-config mtp", "--speculative-config"),
        ("vllm serve m -sc.method guess", "--speculative-config"),
        ("vllm serve m -sc.method mtp", "--speculative-config"),
        ("vllm serve m --enable-lora --max-lora-rank 24", "--max-lora-rank"),
        ("sglang serve m --tp 4 --dp 8 --enable-dp-attention", "--dp-size"),
        ("sglang serve m --ep 0", "--ep-size"),
    ],
)
def test_a_refused_value_names_its_flag(cli, command, flag):
    error = cli.error("check", "--model=gpt2", "--on=L4", "--", *command.split())
    assert error["reason"] == "bad_argument"
    assert flag in error["message"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("serve.sh", "cannot open"),
        ("-", "no job is here"),
        ("-- docker run image", "vllm serve"),
        ("-- 'vllm serve m'", "separate words"),
        ("--on=L4 -- vllm serve", "--model"),
        ("--on=L4 -- vllm serve /no/such/folder", "--model"),
        ("--list --engine=sglang -- vllm serve m", "starts vLLM"),
    ],
)
def test_what_cannot_be_checked_says_why(cli, arguments, says):
    assert says in cli.error("check", *shlex.split(arguments))["message"]


def test_nothing_is_searched(cli):
    done = cli.run("check", "--json", "--on=p5.48xlarge", "--", "vllm", "serve", "llama-3.1-70b")
    plan = json.loads(done.stdout)["jobs"][0]["plan"]
    assert (done.returncode, plan["fits"], plan["devices"]) == (1, False, [0])
    assert (plan["serving"]["context"], plan["serving"]["context_source"]) == (131072, "model")


def test_no_default_is_lowered(cli):
    """vLLM 0.20 takes 0.92 of a device, even of one that shares the host's memory."""
    plan = check(cli, "--on=GB10 --engine=vllm@0.20", "vllm serve llama-3.1-8b")["plan"]
    assert plan["options"]["utilization"] == "0.92"
    assert float(cli.json("plan", "llama-3.1-8b", "--on=GB10", "--engine=vllm@0.20")["options"]["utilization"]) < 0.92


def test_only_sglang_starts_with_less_than_one_context(cli):
    """The weights take 15 GiB of 22, and 131,072 tokens take 16 GiB more."""
    assert not check(cli, "--on=L4", "vllm serve llama-3.1-8b")["plan"]["fits"]
    assert check(cli, "--on=L4", "vllm serve llama-3.1-8b --max-model-len auto")["plan"]["fits"]
    plan = check(cli, "--on=L4", "sglang serve llama-3.1-8b --mem-fraction-static 0.9")["plan"]
    assert plan["fits"]
    assert any("131,072" in warning for warning in plan["warnings"])


def test_variables_and_machines_are_the_commands(cli):
    plan = check(cli, "--on=8xH100_SXM", "CUDA_VISIBLE_DEVICES=2,3 vllm serve llama-3.1-8b -tp 2")["plan"]
    assert sorted(plan["devices"]) == [2, 3]
    assert check(cli, "--on=8xH100_SXM", "vllm serve llama-3.1-70b -tp 8 -pp 2 --nnodes 2")["plan"]["nodes"] == 2
    command = "vllm serve llama-3.1-8b --max-model-len 200k"
    assert check(cli, "--on=H100_SXM", command)["plan"]["reasons"][0]["code"] == "context"
    assert check(cli, "--on=H100_SXM", f"VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 {command}")["plan"]["fits"]


def test_an_unread_flag_makes_either_verdict_tight(cli):
    for model, fits in (("llama-3.1-8b", True), ("llama-3.1-70b", False)):
        plain = check(cli, "--on=H100_SXM", f"vllm serve {model} --enable-prefix-caching --language-model-only")
        offloaded = check(cli, "--on=H100_SXM", f"vllm serve {model} --offload-group-size 4")
        assert (plain["plan"]["fits"], plain["plan"]["tight"], plain["unread"]) == (fits, False, [])
        assert (offloaded["plan"]["fits"], offloaded["plan"]["tight"]) == (fits, True)


@pytest.mark.parametrize(
    ("on", "command"),
    [
        ("8xH100_SXM", "vllm serve llama-3.1-70b --tensor_parallel_size=1 --chat-template 'a b'"),
        ("8xH100_SXM", "sglang serve mixtral-8x7b --tp 3 --ep 3"),
        ("8xH100_SXM", "vllm serve --served-model-name a -tp 1 llama-3.1-70b"),
        ("8xH100_SXM", "vllm serve --hf-token t -- llama-3.1-70b"),
        ("L4", "vllm serve llama-3.1-8b --max-model-len 128K"),
        ("H100_SXM", "vllm serve llama-3.1-8b --gpu-memory-utilization 0.1"),
        ("2xH100_SXM", "vllm serve qwen3-32b -tp 2 --max-model-len 64K"),
    ],
)
def test_the_fixed_command_fits(cli, on, command):
    job = check(cli, f"--on={on}", command)
    assert not job["plan"]["fits"]
    again = check(cli, f"--on={on}", job["fixed"])
    assert (again["plan"]["fits"], again["fixed"]) == (True, None)
    assert again["model"] == job["model"]


@pytest.mark.parametrize(
    "command",
    [
        "HF_TOKEN=hush vllm serve llama-3.1-70b --api-key hush",
        "vllm serve llama-3.1-70b --api_k hush hush2 --hf-token=hush --vendor-password hush",
        "vllm serve llama-3.1-70b --api-key=hush hush",
        "sglang serve llama-3.1-70b --api-key=hush --admin-api hush",
        "vllm serve https://me:hush@example.com/m",
        "'vllm serve m --api-key hush'",
    ],
)
def test_no_secret_is_printed(cli, command):
    for flags in ([], ["--json"], ["--list"], ["--list", "--json"]):
        done = cli.run("check", "--on=8xH100_SXM", *flags, "--", *shlex.split(command))
        assert done.stdout + done.stderr
        assert "hush" not in done.stdout + done.stderr


def test_the_fixed_command_keeps_text_and_needs_its_key(cli):
    cli.write("vllm", '#!/bin/sh\nprintf "%s\\n" "$VLLM_API_KEY" "$A" "$@"\n').chmod(0o755)
    job = check(cli, "--on=8xH100_SXM", "A='$(x) y' ./vllm serve llama-3.1-70b --api-key k --chat-template '$(x);'")

    def run(env):
        return subprocess.run(
            ["/bin/bash", "-c", job["fixed"]], cwd=cli.folder, env=env, capture_output=True, text=True
        )

    words = ["key", "$(x) y", "serve", "llama-3.1-70b", "--chat-template", "$(x);"]
    assert run({"VLLM_API_KEY": "key"}).stdout.splitlines()[:6] == words
    assert run({}).stdout == ""


def test_awq_needs_its_own_checkpoint(cli):
    error = cli.error("check", "--on=H100", "--", "vllm", "serve", "Qwen/Qwen3-8B", "--quantization", "awq")
    assert "--quantization awq needs a checkpoint" in error["message"]


def test_an_older_release_stretches_the_context_with_its_own_flag(cli):
    job = check(cli, "--on=H100 --engine=vllm@0.11", "vllm serve Qwen/Qwen3-8B --max-model-len 128K --rope-scaling {}")
    assert job["plan"]["fits"] and job["unread"] == ["--rope-scaling"]


def test_a_token_after_a_mistyped_flag_is_not_printed(cli):
    token = "sk-" + "a1" * 15
    command = f"HF_TOKEN=a vllm serve Qwen/Qwen3-8B --hf-token b --api-kye={token}"
    assert token not in cli.error("check", "--on=L4", "--", *command.split())["message"]
    job = check(cli, "--on=L4 --engine=vllm@99.0", command)
    assert token not in json.dumps(job) and job["fixed"].count("HF_TOKEN=") == 1


def test_hidden_devices_are_not_mended_with_more_machines(cli):
    job = check(cli, "--on=8xH100", "CUDA_VISIBLE_DEVICES=0 vllm serve meta-llama/Llama-3.1-70B-Instruct -tp 4")
    assert not job["plan"]["fits"] and not any("machines" in each["message"] for each in job["plan"]["remedies"])


def test_a_batch_that_is_too_large_for_its_states_is_named(cli):
    job = check(cli, "--on=H100", "vllm serve Qwen/Qwen3.5-27B --max-model-len 32768")
    assert "a state for each of the batch's 1024 sequences" in job["plan"]["reasons"][0]["message"]
