"""Launches that are well formed, but would not be the plan or could never start."""

import re

import pytest
from launching import save_plan

SERVER = ["llama-3.1-70b", "--on=p5.48xlarge", "--tp=4", "--context=8k"]
TRAINER = ["llama-3.1-8b", "--train=full", "--on=8xH100", "--micro-batch=1", "--global-batch=16"]
OFFLOADING = [*TRAINER, "--engine=deepspeed", "--offload=optimizer"]
MEGATRON = [*TRAINER, "--engine=megatron"]


@pytest.mark.parametrize(
    ("plan", "flags", "words"),
    [
        (SERVER, "--set-env=CUDA_VISIBLE_DEVICES=0", "fewer than the plan's 4"),
        (SERVER, "--for=slurm --pin-machines", "made up"),
        (SERVER, "--for=slurm --resource=gpu:h100:8", "no count"),
        (SERVER, "--for=slurm --time-limit=12h", "12:00:00"),
        (SERVER, "--for=kubernetes --host=127.0.0.1", "probes"),
        (SERVER, "--for=kubernetes --node-selector=pool=a --node-selector=pool=b", "one value"),
        (SERVER, "-- --no-enable-chunked-prefill", '"--no-enable-chunked-prefill"'),
        (OFFLOADING, "--for=slurm --host-memory=64GiB -- train.py", "that the plan offloads"),
        (TRAINER, "-- train.py --per_device_train_batch_size 64", "is 1 in the plan"),
        (TRAINER, "-- train.py --gradient_accumulation_steps=1", "is 2 in the plan"),
        (TRAINER, "-- python -m torch.distributed.run train.py", "leave out torch.distributed.run"),
        (TRAINER, "-- train.py --max_seq_length 32768", "--context"),
        (SERVER, "-- -O0", "--reserve"),
        (SERVER, "--for=kubernetes --volume=m:/models:rw", "models:/models:ro"),
        (TRAINER, "-- uv run torchrun train.py", "leave out torchrun"),
        (MEGATRON, "-- pretrain_gpt.py --seq-length 32768", "--context"),
        (MEGATRON, "-- pretrain_gpt.py --context-parallel-size=4", "--cp"),
    ],
)
def test_refusals(cli, plan, flags, words):
    save_plan(cli, *plan)
    assert words in cli.error("launch", "plan.json", *flags.split())["message"]


def test_the_plans_own_values_pass_with_its_warnings(cli):
    save_plan(cli, *TRAINER)
    given = ["train.py", "--per_device_train_batch_size", "1", "--gradient_accumulation_steps=2", "--mode", "deepspeed"]
    warnings = " ".join(cli.json("launch", "plan.json", "--", *given)["warnings"])
    assert "no context was given" in warnings and "to 2048 tokens" in warnings


@pytest.mark.parametrize(("engine", "flag"), [("vllm", "--enable-prefix-caching"), ("sglang", "--disable-radix-cache")])
def test_prefix_caching_changes_memory_only_for_recurrent_states(cli, engine, flag):
    save_plan(cli, *SERVER, "--engine", engine)
    assert flag in cli.json("launch", "plan.json", "--", flag)["text"]
    save_plan(cli, "qwen3-next-80b-a3b", "--on=p5.48xlarge", "--context=8k", "--engine", engine)
    assert "--prefix-caching" in cli.error("launch", "plan.json", "--", flag)["message"]


def test_other_settings_get_a_warning(cli):
    save_plan(cli, *TRAINER)
    given = ["train.py", "--deepspeed", "my.json", "--max_length=2048"]
    assert any("--deepspeed" in warning for warning in cli.json("launch", "plan.json", "--", *given)["warnings"])


def test_a_read_only_volume(cli):
    save_plan(cli, *SERVER)
    text = cli.json("launch", "plan.json", "--for=kubernetes", "--volume=m:/models:ro")["text"]
    assert re.search(r'mountPath: "?/models"?\n +readOnly: true', text)


@pytest.mark.parametrize(("provider", "is_labelled"), [("aws", True), ("lab", False)])
def test_only_a_cloud_labels_its_instance_types(cli, provider, is_labelled):
    site = {"instances": [{"id": "rack-a", "provider": provider, "accelerator": "L40S", "devices": 4}]}
    cli.write("site.json", site)
    save_plan(cli, "llama-3.1-8b", "--on=rack-a", "--catalog=site.json")
    assert ("instance-type" in cli.json("launch", "plan.json", "--for=kubernetes")["text"]) == is_labelled


def test_offloading_asks_for_host_memory(cli):
    plan = cli.json("plan", *OFFLOADING)
    cli.write("plan.json", plan)
    mebibytes = -(-plan["training"]["host_bytes"] // 2**20)
    slurm = cli.json("launch", "plan.json", "--for=slurm", "--", "train.py")["text"]
    pods = cli.json("launch", "plan.json", "--for=kubernetes", "--image=trainer", "--", "train.py")["text"]
    assert f"--mem={mebibytes + 8 * 8192}M" in slurm and re.search(rf"memory: \"?{mebibytes}Mi", pods)


def test_probes_follow_the_server_to_tls(cli):
    save_plan(cli, *SERVER)
    texts = [cli.json("launch", "plan.json", "--for=kubernetes", "--", f)["text"] for f in ("--ssl-certfile=/c", "-x")]
    assert [text.count("HTTPS") for text in texts] == [3, 0]
