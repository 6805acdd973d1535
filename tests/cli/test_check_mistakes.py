"""accelplan check on what people get wrong."""

import json
import shlex

import pytest

SBATCH = "#!/bin/bash\n#SBATCH --gres=gpu:h100:{}\n{}\n"
GOOD = "vllm serve llama-3.1-8b --max-model-len 8192"


def messages(job, code):
    return [finding["message"] for finding in job["findings"] if finding["code"] == code]


def test_a_refused_job_does_not_hide_the_rest_of_a_folder(cli):
    cli.write("repo/a.sh", f"vllm serve m --max-model-len lots\n{GOOD}\n{GOOD} --quantization awq\n")
    cli.write("repo/b.sh", "trl sft --model_name_or_path gpt2 --bf16 --fp16\n")
    cli.write("repo/c.sh", GOOD)
    cli.write("repo/d.md", "```sh\nvllm serve m --max-model-len LENGTH\n```\n")
    result = cli.json("check", "repo", "--on=H100")
    assert [(job["file"], job["line"], job["fits"]) for job in result["jobs"]] == [
        ("repo/a.sh", 1, False),
        ("repo/a.sh", 2, True),
        ("repo/a.sh", 3, False),
        ("repo/b.sh", 1, False),
        ("repo/c.sh", 1, True),
    ]
    refusals = [text for job in result["jobs"] for text in messages(job, "refused")]
    assert all(word in text for word, text in zip(("lots", "awq", "fp16"), refusals, strict=True))
    assert result["fits"] is False and result["warnings"][0].startswith("repo/d.md:2: --max-model-len")
    done = cli.run("check", "repo", "--on=H100")
    assert done.returncode == 1 and "repo/a.sh:1: error: --max-model-len" in done.stdout
    assert cli.error("check", "repo/a.sh", "--on=H100")["reason"] == "bad_argument"


def test_a_refused_file_does_not_hide_the_files_after_it(cli):
    files = cli.write("a.sh", "vllm serve m --max-model-len lots"), cli.write("b.sh", GOOD)
    done = cli.run("check", *files, "--on=H100")
    assert done.returncode == 2 and "a.sh:1: --max-model-len" in done.stderr and "Fits" in done.stdout


@pytest.mark.parametrize(
    ("command", "meant"),
    [
        ("vllm serve m --max-modle-len 8192", "--max-model-len"),
        ("vllm serve m --gpu_memory_utilisation=0.9", "--gpu-memory-utilization"),
        ("sglang serve m --mem-fration-static 0.8", "--mem-fraction-static"),
        ("llama-server -m m.gguf --ctx-szie 8192", "--ctx-size"),
        ("trl sft --model_name_or_path m --gradient_checkpoiting", "--gradient_checkpointing"),
        ("vllm serve m --a-flag-of-next-year 1", None),
        ("vllm serve m --fp6-gemm-backend x", None),
        ("trl sft --model_name_or_path m --use_pefk", None),
        ("trl sft --model_name_or_path m --accelerator_config a.json", None),
    ],
)
def test_a_slip_gets_a_hint_and_a_new_name_does_not(cli, command, meant):
    (job,) = cli.json("check", "--list", "--", *command.split())["jobs"]
    assert [text.split("did you mean ")[1] for text in messages(job, "typo")] == ([f"{meant}?"] if meant else [])
    assert job["unread"]


@pytest.mark.parametrize("key", ["sequnce_len", "sequence_length"])
def test_a_mistyped_key_of_a_config_gets_a_hint(cli, key):
    text = (cli.samples / "trainers/axolotl_moe_qlora.yml").read_text() + f"\n{key}: 8192\n"
    shown = cli.run("check", "--list", cli.write("a.yml", text)).stdout
    assert f'warning: "{key}" is not known; did you mean sequence_len?' in shown


@pytest.mark.parametrize(
    ("command", "kept", "gone"),
    [
        ("vllm serve llama-3.1-8b --max-modle-len 999999 --api-kye hush", "VLLM_API_KEY", ["modle", "999999", "hush"]),
        (
            "trl sft --model_name_or_path qwen3-8b --use_peft --max_lenght 77 --lerning_rate 1",
            "--learning_rate",
            ["77"],
        ),
    ],
)
def test_a_mended_command_has_no_typo(cli, command, kept, gone):
    ask = "check", "--on=L4", *(["--engine=vllm@99.0"] if "vllm" in command else []), "--"
    (job,) = cli.json(*ask, *command.split())["jobs"]
    assert kept in job["fixed"] and not any(word in job["fixed"] for word in gone)
    (again,) = cli.json("check", "--on=L4", "--", *shlex.split(job["fixed"]))["jobs"]
    assert again["fits"] and not messages(again, "typo")
    assert "did you mean" in cli.run(*ask, *command.split()).stdout


@pytest.mark.parametrize(("tag", "status"), [("latest", 2), ("v0.30.0", 2), ("v99.0.0", 0)])
def test_a_slip_is_an_error_unless_the_release_is_later_than_any_known(cli, tag, status):
    script = f"docker run vllm/vllm-openai:{tag} qwen3-8b --max-model-len 8192 --enforce-eagre"
    done = cli.run("check", "--on=H100", cli.write("a.sh", script))
    assert done.returncode == status and "did you mean --enforce-eager?" in done.stdout + done.stderr


@pytest.mark.parametrize("on", ["RTX_4090", "Apple M2 Ultra"])
def test_the_commands_of_suggest_are_checked_offline(cli, on):
    choices = cli.json("suggest", "--on", on)["choices"]
    cli.write("a.sh", "\n".join(choice["plan"]["processes"][0]["command"] for choice in choices))
    jobs = cli.json("check", "a.sh", "--on", on, env={"HF_HUB_CACHE": str(cli.folder)})["jobs"]
    assert any("-hf" in choice["plan"]["processes"][0]["argv"] for choice in choices)
    for job, choice in zip(jobs, choices, strict=True):
        assert job["fits"] and not job["unread"], job["model"]
        assert job["plan"]["memory"]["weights_bytes"] == choice["plan"]["memory"]["weights_bytes"]


def test_a_card_with_no_count_keeps_the_files(cli):
    cli.write("a.sbatch", SBATCH.format(4, f"{GOOD} -tp 4"))
    compose = {"image": "vllm/vllm-openai", "command": "--model qwen3-4b -tp 2"}
    cli.write("compose.json", {"services": {"a": compose | {"environment": {"NVIDIA_VISIBLE_DEVICES": "2,3"}}}})
    for name, count in (("a.sbatch", 4), ("compose.json", 2)):
        (job,) = cli.json("check", name, "--on=L4")["jobs"]
        assert job["fits"] and [rank["accelerator"] for rank in job["plan"]["ranks"]] == ["L4"] * count
    for on in ("1xL4", "L4:1", "g6.xlarge"):
        assert cli.json("check", "a.sbatch", "--on", on)["jobs"][0]["plan"]["reasons"][0]["code"] == "devices"


def test_the_hardwares_options_reach_a_trainer(cli):
    cli.write("zero.json", json.dumps({"zero_optimization": {"stage": 2, "offload_optimizer": {"device": "cpu"}}}))
    command = ["trl", "sft", "--model_name_or_path", "qwen3-8b", "--bf16", "--deepspeed", "zero.json"]
    (job,) = cli.json("check", "--on=H200", "--host-memory=16GiB", "--", *command)["jobs"]
    assert "host_memory" in [reason["code"] for reason in job["plan"]["reasons"]]


def test_a_remedy_raises_sglangs_fraction(cli):
    """15 GiB of weights are over two thirds of an L4."""
    (job,) = cli.json("check", "--on=L4", "--", "sglang", "serve", "llama-3.1-8b")["jobs"]
    assert not job["fits"] and "--mem-fraction-static" in job["fixed"] and "--quantization" not in job["fixed"]
    assert cli.json("check", "--on=L4", "--", *shlex.split(job["fixed"]))["fits"]
    for context in ("8k", "128k"):
        ask = "plan", "llama-3.1-8b", "--on=L4", "--engine=sglang", f"--context={context}"
        options = cli.json(*ask)["remedies"][0]["options"]
        assert float(options["utilization"]) > 0.7
        assert cli.json(*ask, *(f"--{name}={value}" for name, value in options.items()))["fits"]


def test_a_remedy_names_the_mesh_that_it_changes(cli):
    (job,) = cli.json("check", "--on=2xL4", "--reserve=1GiB", "--", "vllm", "serve", "llama-3.1-8b", "-q=fp8")["jobs"]
    assert "--tensor-parallel-size 2" in job["fixed"]
    assert "with tp 2" in job["plan"]["remedies"][job["fixed_by"]]["message"]
