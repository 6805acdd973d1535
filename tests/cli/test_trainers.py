"""accelplan check, on the configs and commands of trainers. Their defaults are those of their own source."""

import shlex

import pytest

AXOLOTL = "base_model: llama-3.1-8b\ndatasets:\n  - path: chats.jsonl\n"
FACTORY = "model_name_or_path: llama-3.1-8b\nstage: sft\ndo_train: true\nbf16: true\n"
TRL = "trl sft --model_name_or_path llama-3.1-8b --dataset_name chats"


def listed(cli, *arguments):
    (job,) = cli.json("check", "--list", *arguments)["jobs"]
    return job


def has(job, options):
    wanted = dict(word.split("=") for word in options.split())
    assert {name: job["options"].get(name, "") for name in wanted} == wanted


@pytest.mark.parametrize(
    ("file", "trainer", "engine", "options"),
    [
        (
            "axolotl_moe_qlora.yml",
            "axolotl",
            "fsdp",
            "train=qlora quantize-experts=true fused-loss=true offload=activations "
            "lora-targets=q_proj,k_proj,v_proj,o_proj",
        ),
        (
            "axolotl_dpo_int8.yml",
            "axolotl",
            "fsdp",
            "train=lora base-dtype=int8 objective=dpo micro-batch=4 context=1024",
        ),
        (
            "llamafactory_defaults.yaml",
            "LLaMA-Factory",
            "fsdp",
            "train=lora lora-rank=8 lora-targets=all-linear context=2048 micro-batch=8 recompute=full zero=0",
        ),
        ("trl_lora.yaml", "TRL", "fsdp", "base-dtype=float32 lora-targets=q_proj,v_proj lora-rank=16 recompute=none"),
        (
            "trl_dpo.sh",
            "TRL",
            "deepspeed",
            "zero=3 dp=4 offload=optimizer objective=dpo micro-batch=4 global-batch=128",
        ),
        ("trl_grpo.yaml", "TRL", "deepspeed", "zero=2 objective=grpo generator-share=0.25 reference-model=false"),
        ("swift_lora.sh", "ms-swift", "deepspeed", "zero=2 dp=2 global-batch=16 context=4096 precision=bf16-mixed"),
        ("accelerate_hsdp_tp.yaml", "Accelerate", "fsdp", "zero=3 tp=2 dp=8 shard=4 recompute=full"),
        (
            "ds_zero1_fp16.json",
            "DeepSpeed",
            "deepspeed",
            "zero=1 dp=8 micro-batch=4 global-batch=256 precision=fp16-mixed",
        ),
    ],
)
def test_what_a_file_sets(cli, file, trainer, engine, options):
    job = listed(cli, cli.samples / "trainers" / file)
    assert (job["trainer"], job["engine"]) == (trainer, engine)
    has(job, options)
    assert [name for name in job["unread"] if " " not in name] == []


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (AXOLOTL, "train=full precision=bf16-pure context=512 micro-batch=1 recompute=none"),
        (AXOLOTL + "bf16: false\n", "precision=fp32"),
        (
            AXOLOTL + "fsdp_version: 2\nbf16: true\nfsdp_config:\n  reshard_after_forward: false\n",
            "zero=2 precision=bf16-pure",
        ),
        (
            AXOLOTL + "bf16: true\nfsdp: [full_shard, auto_wrap]\nfsdp_config:\n  fsdp_offload_params: true\n",
            "zero=3 precision=bf16-mixed offload=optimizer,parameters",
        ),
        (AXOLOTL + "optimizer: adamw_torch\nsequence_len: 32_768\nlora_r:\n", "unfused-optimizer=true context=32768"),
        (AXOLOTL + "bf16: true\ndeepspeed:\n  train_batch_size: auto\n  zero_optimization: {stage: 1}\n", "zero=1"),
        (
            FACTORY + "quantization_bit: 4\nlora_target: q_proj, v_proj\nenable_liger_kernel: true\n",
            "train=qlora fused-loss=true",
        ),
        (
            FACTORY.replace("sft", "dpo") + "finetuning_type: full\npref_loss: orpo\nenable_liger_kernel: true\n",
            "objective=dpo reference-model=false micro-batch=16 fused-loss=",
        ),
    ],
)
def test_what_keys_mean(cli, text, options):
    job = listed(cli, cli.write("train.yaml", text))
    has(job, options)
    assert job["unread"] == []


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (f"{TRL} --accelerate_config zero3 --num_processes 2", "zero=3 dp=2 global-batch=16"),
        (
            f"{TRL} --use_peft --lora_target_modules k_proj o_proj --no_gradient_checkpointing",
            "lora-targets=k_proj,o_proj recompute=none",
        ),
        (
            f"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True CUDA_VISIBLE_DEVICES=2,3 {TRL}",
            "dp=2 expandable-segments=true",
        ),
        (
            "torchrun --standalone --nnodes 2 --nproc-per-node=4 -m axolotl.cli.train axolotl.yml --sequence-len 64",
            "dp=8 context=64",
        ),
        ("llamafactory-cli train factory.yaml cutoff_len=512 finetuning_type=full", "context=512 train=full"),
        ("CUDA_VISIBLE_DEVICES=0 deepspeed --include localhost:1,2,5 -m axolotl.cli.train axolotl.yml", "dp=3"),
        ("deepspeed -i a:0,1@b:2,3 --module axolotl.cli.train axolotl.yml", "dp=4"),
        ("swift sft --model m --dataset d --max_length 8192", "dp=1 global-batch=16"),
        (
            "swift rlhf --rlhf_type grpo --model m --dataset d --tuner_type full --max_length 1024 --use_vllm true "
            "--vllm_mode colocate --sleep_level 1",
            "context=1536 reference-model=true generator-share=0.9 generator-sleeps=true",
        ),
        ("python -u mine.py --model_name_or_path m --dataset_name d", "dp=1 fused-loss=false"),
    ],
)
def test_commands(cli, command, options):
    cli.write("axolotl.yml", AXOLOTL)
    cli.write("factory.yaml", FACTORY)
    has(listed(cli, "--", *shlex.split(command)), options)
    has(listed(cli, cli.write("run.sh", command)), options)


def test_a_job_takes_all_the_devices_and_searches_nothing(cli):
    config = cli.write("train.yaml", FACTORY + "per_device_train_batch_size: 1\ngradient_accumulation_steps: 2\n")
    plan = cli.json("check", config, "--on=4xH100")["jobs"][0]["plan"]
    assert plan["fits"] and not plan["tight"]
    assert (plan["parallel"]["dp"], plan["training"]["global_batch"]) == (4, 8)
    assert (plan["training"]["zero"], plan["training"]["recompute"]) == (0, "full")


def test_deepspeed_runs_on_the_gpus_that_it_includes(cli):
    script = "-m", "axolotl.cli.train", cli.write("a.yml", AXOLOTL)
    (job,) = cli.json("check", "--on=8xB200", "--", "deepspeed", "--include=localhost:2,5", *script)["jobs"]
    assert sorted(job["plan"]["devices"]) == [2, 5] and not job["unread"]
    (job,) = cli.json("check", "--on=8xB200", "--", "deepspeed", "--include=a:0,1@b:0,1", *script)["jobs"]
    assert (job["plan"]["nodes"], job["plan"]["parallel"]["dp"]) == (2, 4)
    for hosts in "a@b", "a:0,1@b:0", "a:0@a:1", "a:0-3":
        assert listed(cli, "--", "deepspeed", f"--include={hosts}", *script)["unread"] == ["include"]
    error = cli.error("check", "--list", "--", "deepspeed", "--include=a:0", "--num_gpus=1", *script)
    assert error["reason"] == "contradiction"


def test_what_is_not_modelled_is_unread(cli):
    extra = "lora_modules_to_save: [lm_head]\noptimizer: muon\nqat:\n  weight_dtype: int4\n"
    extra += "wandb_name: a\npeft_use_dora: false\n"
    (job,) = cli.json("check", cli.write("train.yaml", AXOLOTL + extra), "--on=B200")["jobs"]
    assert job["unread"] == ["lora_modules_to_save", "optimizer", "qat"] and job["plan"]["tight"]
    endless = "model_name_or_path: m\ndataset_name: d\nmax_length: null\n"
    assert listed(cli, cli.write("trl.yaml", endless))["unread"] == ["max_length"]
    assert listed(cli, cli.write("run.sh", f"{TRL} --max_length $LONG"))["unread"] == ["max_length"]


@pytest.mark.parametrize(
    ("text", "reason", "line", "words"),
    [
        (
            "seed: 1\nmodel:\n  _component_: a\nbatch_size: 2\nepochs: 1\n",
            "unknown_trainer",
            4,
            "axolotl, LLaMA-Factory",
        ),
        (AXOLOTL + "deepspeed: configs/none.json\n", "missing_file", 4, "configs/none.json"),
        (AXOLOTL + "sequence_len: 4k\n", "bad_value", 4, "whole number"),
        (AXOLOTL + "load_in_4bit: true\n", "contradiction", 4, "through adapters"),
        (AXOLOTL + "adapter: qlora\n", "contradiction", 4, "needs load_in_4bit"),
        (AXOLOTL + "adapter: lora\nload_in_4bit: true\nload_in_8bit: true\n", "contradiction", 6, "train.yaml:5"),
        (AXOLOTL + "deepspeed: ds.json\nfsdp_config:\n  offload_params: true\n", "contradiction", 6, "not both"),
        (FACTORY + "fp16: true\n", "contradiction", 5, "bf16"),
    ],
)
def test_bad_input(cli, text, reason, line, words):
    cli.write("ds.json", {"zero_optimization": {"stage": 2}})
    error = cli.error("check", "--list", cli.write("train.yaml", text).name)
    assert (error["reason"], error["file"], error["line"]) == (reason, "train.yaml", line) and words in error["message"]


def test_deepspeeds_file_must_agree_with_the_trainer(cli):
    cli.write("configs/ds.json", '{\n"zero_optimization": {"stage": 2},\n"train_micro_batch_size_per_gpu": 4\n}')
    config = cli.write("examples/llama/train.yaml", AXOLOTL + "micro_batch_size: 2\ndeepspeed: configs/ds.json\n")
    error = cli.error("check", "--list", config)
    assert error["file"].endswith("configs/ds.json") and error["line"] == 3 and "train.yaml:4" in error["message"]


def test_a_launcher_with_a_script_that_we_do_not_know(cli):
    assert cli.error("check", "--list", "--", "torchrun", "pretrain.py", "--steps=3")["reason"] == "unknown_trainer"


def test_a_folder_has_a_job_for_each_trainers_file(cli):
    jobs = cli.json("check", "--list", cli.samples / "trainers")["jobs"]
    assert len(jobs) == 7 and {job["trainer"] for job in jobs} == {"axolotl", "LLaMA-Factory", "TRL", "ms-swift"}


@pytest.mark.parametrize(
    ("text", "on", "key"),
    [
        (
            AXOLOTL + "adapter: lora\nlora_r: 8\nsequence_len: 8192\nmicro_batch_size: 4\n",
            "L40S",
            "gradient_checkpointing",
        ),
        (AXOLOTL + "sequence_len: 4096\n", "RTX_4080", "load_in_4bit"),
        (FACTORY, "A100_SXM_40GB", "per_device_train_batch_size"),
        (FACTORY + "finetuning_type: full\nper_device_train_batch_size: 1\n", "8xH100", "fsdp"),
    ],
)
def test_the_fix_can_be_pasted_into_the_config(cli, text, on, key):
    (job,) = cli.json("check", cli.write("train.yaml", text), f"--on={on}")["jobs"]
    assert not job["fits"] and f"\n{key}: " in job["fixed"] and key in job["plan"]["remedies"][0]["message"]
    keys = {line.split(":")[0] for line in job["fixed"].splitlines()}
    kept = "".join(line for line in text.splitlines(keepends=True) if line.split(":")[0] not in keys)
    assert cli.json("check", cli.write("train.yaml", kept + job["fixed"]), f"--on={on}")["fits"]


@pytest.mark.parametrize(
    ("command", "on"),
    [
        (f"{TRL} --use_peft --hub_token hf_abcdefghijklmnopqrstuvwxyz0123456789", "RTX_5090"),
        ("NPROC_PER_NODE=8 swift sft --model llama-3.1-70b --dataset d --max_length 2048", "8xH100"),
        (
            "trl grpo --model_name_or_path llama-3.1-8b --dataset_name d --use_peft --dtype bfloat16 --use_vllm",
            "H100_SXM",
        ),
    ],
)
def test_the_fix_of_a_command_is_a_command(cli, command, on):
    (job,) = cli.json("check", f"--on={on}", "--", *shlex.split(command))["jobs"]
    assert not job["fits"] and "hf_abc" not in str(job)
    assert cli.json("check", f"--on={on}", "--", *shlex.split(job["fixed"]))["fits"]


def test_a_command_that_assigns_keys_is_fixed_by_assigning_them(cli):
    ask = "check", "--on=A100_SXM_40GB", "--"
    command = ["llamafactory-cli", "train", cli.write("a.yaml", FACTORY).name]
    (job,) = cli.json(*ask, *command, "per_device_train_batch_size=8")["jobs"]
    fixed = shlex.split(job["fixed"])
    keys = dict(word.split("=") for word in fixed[3:])
    assert fixed[:3] == command and len(keys) == len(fixed[3:]) and cli.json(*ask, *fixed)["fits"]
    assert int(keys["per_device_train_batch_size"]) * int(keys["gradient_accumulation_steps"]) == 8


def test_several_changes_come_before_cutting_the_examples_short(cli):
    keys = "stage: sft\nfinetuning_type: lora\nlora_rank: 64\nlora_target: all\ncutoff_len: 8192\nbf16: true\n"
    config = f"model_name_or_path: meta-llama/Llama-3.1-8B-Instruct\n{keys}per_device_train_batch_size: 2\n"
    (job,) = cli.json("check", cli.write("tune.yaml", config), "--on=RTX_4090")["jobs"]
    assert "quantization_bit: 4" in job["fixed"] and "cutoff_len" not in job["fixed"]


def test_trainer_keeps_whole_gradients_while_it_accumulates(cli):
    """Under no_sync, each of the 8 ranks holds 32.8 billion gradients of 2 bytes."""
    command = "trl sft --model_name_or_path qwen3-32b --per_device_train_batch_size 1 --fsdp full_shard"
    ask = "check", "--on=8xH200", "--"
    (once,) = cli.json(*ask, *command.split())["jobs"]
    (job,) = cli.json(*ask, *command.split(), "--gradient_accumulation_steps=8", "--max_length=32768")["jobs"]
    lines = [{line["name"]: line["bytes"] for line in each["plan"]["stages"][0]["lines"]} for each in (once, job)]
    assert "unreduced gradients" not in lines[0]
    assert lines[1]["unreduced gradients"] + lines[1]["gradients"] == 2 * cli.json("model", "qwen3-32b")["parameters"]
    assert not job["fits"] and "sync_each_batch" in job["fixed"]
    (again,) = cli.json(*ask, *shlex.split(job["fixed"]))["jobs"]
    assert again["fits"] and not again["unread"]


def test_hybrid_sharding_stays_within_each_machine_of_the_hardware(cli):
    (job,) = cli.json("check", cli.write("a.yml", AXOLOTL + "fsdp: [hybrid_shard]"), "--on=4xp4d.24xlarge")["jobs"]
    assert (job["plan"]["options"]["dp"], job["plan"]["options"]["shard"]) == ("32", "8")


@pytest.mark.parametrize(("on", "off"), [("yes", "no"), ("1", "0"), ("T", "F"), ("y", "n")])
def test_a_switch_is_read_as_transformers_reads_it(cli, on, off):
    job = listed(cli, "--", *TRL.split(), f"--gradient_checkpointing={off}", f"--use_peft={on}")
    has(job, "recompute=none train=lora")
    assert not job["unread"]


def test_a_loss_type_shows_a_config_to_be_for_dpo(cli):
    has(listed(cli, cli.write("a.yaml", "model_name_or_path: m\ndataset_name: d\nloss_type: sigmoid")), "objective=dpo")


@pytest.mark.parametrize("is_in_file", [False, True])
def test_a_corrected_command_keeps_its_variables(cli, is_in_file):
    command = f"USE_HF=1 HF_TOKEN=hush CUDA_VISIBLE_DEVICES=0 {TRL}"
    source = [cli.write("a.sh", "export ODD=hush\n" + command)] if is_in_file else ["--", *command.split()]
    fixed = cli.json("check", "--on=H100", *source)["jobs"][0]["fixed"]
    assert "USE_HF=1" in fixed and fixed.count("CUDA_VISIBLE_DEVICES=0") == 1 and "hush" not in fixed


def test_a_preset_for_eight_gpus_is_corrected_for_two(cli):
    (job,) = cli.json("check", "--on=2xH100", "--", *TRL.split(), "--use_peft", "--accelerate_config=zero3")["jobs"]
    assert not job["fits"] and job["fixed"].endswith("--num_processes 2")
