"""Each training framework's rules and settings. tests/oracle/test_frameworks.py holds them to the real programs."""

import json

import pytest


def train(cli, engine, flags, model="qwen3-0.6b", on="8xH100"):
    method = [] if "--train" in flags else ["--train=full"]
    return cli.json("plan", model, "--on", on, "--engine", engine, *method, *flags.split())


def settings(cli, *arguments, **options):
    plan = train(cli, *arguments, **options)
    assert plan["fits"], plan["reasons"]
    return plan["training"]["settings"]


def after(words, flag):
    return words[words.index(flag) + 1]


@pytest.mark.parametrize(
    ("engine", "model", "flags", "cause"),
    [
        ("fsdp", "qwen2.5-0.5b", "--tp=4", "attention heads (14)"),
        ("fsdp", "qwen2.5-0.5b", "--tp=7", "KV heads (2)"),
        ("fsdp", "qwen3-0.6b", "--cp=8 --context=1000", "16 pieces"),
        ("fsdp", "qwen3-0.6b", "--cp=2 --zero=0", "stage 2 or 3"),
        ("fsdp", "qwen3-0.6b", "--cp=2 --dp=4 --zero=3 --shard=2", "larger multiple"),
        ("fsdp", "qwen3-0.6b", "--tp=2 --context=1001", "must divide the context"),
        ("fsdp", "qwen3-0.6b", "--ep=2", "a model with experts"),
        ("fsdp", "qwen3.5-27b", "--cp=2", "recurrent layers"),
        ("fsdp", "1B", "--tp=2", "only by its size"),
        ("deepspeed", "qwen3-0.6b", "--pp=2 --zero=2", "no pipeline parallelism above ZeRO stage 1"),
        ("deepspeed", "qwen3-0.6b", "--dp=8 --zero=3 --shard=4", "all of dp x cp"),
        ("deepspeed", "qwen3-0.6b", "--zero=2 --offload=parameters", "stage 3 for offloading parameters"),
        ("deepspeed", "qwen3-0.6b", "--zero=0 --offload=optimizer", "stage 1 or higher"),
        ("deepspeed", "qwen3-0.6b", "--tp=2 --cp=2", "tp with cp"),
        ("deepspeed", "qwen3-0.6b", "--tp=2 --sequence-parallel", "no sequence parallelism"),
        ("deepspeed", "qwen2.5-0.5b", "--cp=4", "attention heads (14)"),
        ("megatron", "qwen2.5-0.5b", "--tp=7", "nor is a multiple"),
        ("megatron", "qwen3-0.6b", "--pp=2 --zero=3", "no pipeline parallelism above ZeRO stage 1"),
        ("megatron", "qwen3-0.6b", "--pp=2 --offload=activations", "without pipeline stages"),
        ("megatron", "mixtral-8x7b", "--ep=3", "the experts (8)"),
        ("megatron", "mixtral-8x7b", "--tp=2 --sequence-parallel=false", "needs sequence parallelism"),
        ("megatron", "gpt-oss-20b", "--tp=2 --expert-tp=2", "biases"),
    ],
)
def test_a_refused_layout_names_its_rule(cli, engine, model, flags, cause):
    plan = train(cli, engine, flags, model)
    assert (plan["fits"], plan["reasons"][0]["code"]) == (False, "mesh")
    assert cause in plan["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("engine", "on", "flags", "cause"),
    [
        ("fsdp", "8xV100", "--precision=bf16-mixed", "no bfloat16"),
        ("fsdp", "8xA100_SXM", "--precision=fp8-mixed", "no FP8"),
        ("fsdp", "trn1.32xlarge", "--train=qlora", "bitsandbytes"),
        ("deepspeed", "trn1.32xlarge", "", "does not run on Trainium"),
        ("megatron", "8xH100", "--train=qlora", "no QLoRA"),
        ("megatron", "8xH100", "--precision=bf16-pure", "master weights"),
        ("megatron", "8xH100", "--offload=parameters", "does not offload parameters"),
    ],
)
def test_a_job_that_no_layout_runs(cli, engine, on, flags, cause):
    plan = train(cli, engine, flags, on=on)
    assert (plan["fits"], plan["reasons"][0]["code"]) == (False, "unsupported")
    assert cause in plan["reasons"][0]["message"]


def test_a_version_must_be_one(cli):
    assert train(cli, "DeepSpeed@0.18", "")["engine"]["version"] == "0.18"
    error = cli.error("plan", "qwen3-0.6b", "--on=H100", "--train=full", "--engine=deepspeed@new")
    assert "deepspeed@new" in error["message"]


@pytest.mark.parametrize(
    ("engine", "layers"), [("megatron", [3, 3, 3, 4, 4, 4, 4, 3]), ("deepspeed", [4, 4, 4, 4, 3, 3, 3, 3])]
)
def test_layers_left_over(cli, engine, layers):
    plan = train(cli, engine, "--pp=8")
    assert [stage["layers"] for stage in plan["stages"]] == layers


def test_deepspeed_config(cli):
    flags = "--dp=8 --zero=3 --micro-batch=2 --global-batch=64 --offload=optimizer --precision=fp16-mixed"
    given = settings(cli, "deepspeed", flags)
    assert json.loads(given["file_text"]) == {
        "train_batch_size": 64,
        "train_micro_batch_size_per_gpu": 2,
        "gradient_accumulation_steps": 4,
        "fp16": {"enabled": True},
        "zero_optimization": {"stage": 3, "offload_optimizer": {"device": "cpu", "pin_memory": True}},
    }
    assert given["file_variable"] == "ACCELERATE_DEEPSPEED_CONFIG_FILE"
    assert given["env"]["ACCELERATE_MIXED_PRECISION"] == "fp16"


def test_accelerate_has_a_mesh_only_where_it_needs_one(cli):
    assert "parallelism_config" not in settings(cli, "fsdp", "--dp=8 --zero=3 --shard=8")["file_text"]
    hybrid = settings(cli, "fsdp", "--dp=8 --zero=3 --shard=4")
    assert "  parallelism_config_dp_replicate_size: 2\n" in hybrid["file_text"]
    assert hybrid["env"]["PARALLELISM_CONFIG_DP_SHARD_SIZE"] == "4"
    assert "ACCELERATE_USE_FSDP" not in settings(cli, "fsdp", "--dp=8 --zero=0")["env"]


def test_megatron_flags_have_the_model(cli):
    given = settings(cli, "megatron", "--tp=2 --pp=2 --dp=2 --zero=1", "llama-3.1-8b")
    expected = {"--num-layers": "32", "--ffn-hidden-size": "14336", "--num-query-groups": "8", "--vocab-size": "128256"}
    assert {flag: after(given["arguments"], flag) for flag in expected} == expected
    assert given["env"] == {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
    assert "the rope's base and scaling" in given["notes"][0]
    assert after(settings(cli, "megatron", "")["arguments"], "--rotary-base") == "1000000"


def test_a_shape_that_flags_cannot_give_is_left_out_whole(cli):
    given = settings(cli, "megatron", "", "gemma-2-2b")
    assert "--num-layers" not in given["arguments"]
    assert "the model's shape" in given["notes"][0]


def test_trainium_gets_no_megatron_flags(cli):
    given = settings(cli, "megatron", "--tp=32", "llama-3.1-8b", on="trn1.32xlarge")
    assert given["arguments"] == []
    assert "NeuronX Distributed" in given["notes"][0]
    assert given["notes"][-1] == "Replicate each of the 8 KV heads 4 times."


def test_trainium_shards_only_the_optimizer(cli):
    assert train(cli, "megatron", "", "llama-3.1-8b", on="trn1.32xlarge")["training"]["zero"] <= 1
    assert "above 1" in train(cli, "megatron", "--zero=3", on="trn1.32xlarge")["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("engine", "flags", "duty"),
    [
        ("fsdp", "--pp=2", "torch.distributed.pipelining"),
        ("fsdp", "--tp=2", "tp_size=2"),
        ("fsdp", "--zero=1", "ZeroRedundancyOptimizer"),
        ("fsdp", "--zero=3 --dp=8 --micro-batch=1 --global-batch=16", "sync_each_batch"),
        ("fsdp", "--train=qlora --lora-rank=8 --zero=3", "bnb_4bit_quant_storage"),
        ("deepspeed", "--cp=2", "sequence_parallel_size=2"),
        ("deepspeed", "--pp=2", "PipelineModule"),
        ("megatron", "--train=lora --lora-rank=8", "dim=8"),
    ],
)
def test_notes_say_what_no_setting_does(cli, engine, flags, duty):
    assert duty in " ".join(settings(cli, engine, flags)["notes"])


def test_weights_leave_the_gpu_only_where_the_settings_use_fsdp(cli):
    ask = "plan", "qwen3-8b", "--train=full", "--tp=2", "--on=2xRTX_4090"
    plan = cli.json(*ask, "--offload=optimizer")
    assert not plan["fits"] and plan["memory"]["weights_bytes"] >= 4 * 8_190_735_360 / 2
    assert "only when it shards them" in cli.json(*ask, "--offload=parameters", "--zero=3")["reasons"][0]["message"]


def test_megatron_shards_no_sgd(cli):
    ask = "plan", "qwen3-8b", "--train=full", "--engine=megatron", "--optimizer=sgd", "--on=8xH100"
    assert cli.json(*ask)["options"]["zero"] == "0"
    assert "takes no SGD" in cli.json(*ask, "--zero=1")["reasons"][0]["message"]
