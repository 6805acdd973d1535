"""A plan's settings, read by Accelerate, DeepSpeed and Megatron themselves."""

import argparse
import contextlib
import io
import itertools
import json
import os
import subprocess
import sys
import typing
from pathlib import Path
from unittest import mock

import pytest
import torch
import typing_extensions
from torch.testing._internal.distributed.fake_pg import FakeStore

ROOT = Path(__file__).resolve().parents[2]
SMALL = {
    "hidden_size": 96, "intermediate_size": 160, "num_attention_heads": 12, "num_key_value_heads": 4,
    "num_hidden_layers": 5, "vocab_size": 512, "max_position_embeddings": 4096,
    "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0,
}  # fmt: skip
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 48}
LATENT = {
    **EXPERTS, "n_routed_experts": 4, "n_shared_experts": 2, "first_k_dense_replace": 2, "num_key_value_heads": 12,
    "kv_lora_rank": 24, "qk_nope_head_dim": 16, "qk_rope_head_dim": 8, "v_head_dim": 20,
}  # fmt: skip
MODELS = {
    # Without Transformer Engine, Megatron builds latent attention only with a rank for the queries.
    "deepseek_v2": {**LATENT, "q_lora_rank": 32},
    "deepseek_v3": {**LATENT, "q_lora_rank": 40},
    "gpt2": {},
    "llama": {"head_dim": 16},
    "mistral": {"tie_word_embeddings": True},
    "mixtral": {"num_local_experts": 6, "num_experts_per_tok": 2},
    "phi3": {"partial_rotary_factor": 0.5},
    "qwen2": {},
    "qwen2_moe": {**EXPERTS, "num_experts": 4, "shared_expert_intermediate_size": 64},
    "qwen3": {"head_dim": 16},
    "qwen3_moe": {**EXPERTS, "num_experts": 4, "mlp_only_layers": [1]},
}


def release(framework):
    return json.loads((ROOT / f"data/frameworks/{framework}.json").read_text())["profiles"][-1]["since"]


@pytest.fixture(scope="module", autouse=True)
def site():
    """The releases that the rules were read from, kept out of the other oracles' environment."""
    wheels = [f"accelerate=={release('fsdp')}", f"megatron-core=={release('megatron')}"]
    rest = [f"deepspeed=={release('deepspeed')}", "einops", "hjson", "msgpack", "ninja", "psutil", "py-cpuinfo"]
    rest += ["omegaconf", "antlr4-python3-runtime==4.9.3"]
    folder = ROOT / ".tools/sources/frameworks"
    stamp, wanted = folder / "installed", " ".join(wheels + rest)
    if not stamp.exists() or stamp.read_text() != wanted:
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "-U", "--target", folder]
        subprocess.run(
            [*install, "--only-binary=:all:", "--python-version=3.12", "--ignore-requires-python", *wheels], check=True
        )
        subprocess.run([*install, *rest], check=True)
        stamp.write_text(wanted)
    sys.path.insert(0, str(folder))
    typing.override = typing_extensions.override  # Megatron is written for Python 3.12
    return folder


def small_model(cli, model_type, **changes):
    return cli.write(f"{model_type}/config.json", {"model_type": model_type, **SMALL, **MODELS[model_type], **changes})


def plan_for(cli, model, engine, flags, gpus=16):
    """The plan, or None if its layout is refused."""
    hardware = ["--on", f"{min(gpus, 8)}xH100", "--nodes", -(-gpus // 8)]
    plan = cli.json("plan", model, "--train=full", f"--engine={engine}", *hardware, *flags.split())
    if plan["fits"]:
        return plan
    assert plan["reasons"][0]["code"] == "mesh", plan["reasons"]
    return None


def settings_for(cli, engine, flags, gpus=16):
    return plan_for(cli, "qwen3-0.6b", engine, flags, gpus)["training"]["settings"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--zero=0 --precision=fp32", {"stage": 0, "bf16": False}),
        ("--zero=1 --precision=fp16-mixed", {"stage": 1, "bf16": False, "fp16": True}),
        ("--zero=1 --precision=bf16-pure", {"stage": 1, "pure": True}),
        ("--zero=2 --offload=optimizer", {"stage": 2, "optimizer": "cpu"}),
        ("--zero=3 --offload=optimizer --offload=parameters", {"stage": 3, "optimizer": "cpu", "parameters": "cpu"}),
        ("--zero=3 --optimizer=sgd", {"stage": 3}),
    ],
)
def test_deepspeed_reads_its_config(cli, flags, expected):
    from deepspeed.runtime.config import DeepSpeedConfig

    settings = settings_for(cli, "deepspeed", f"--dp=16 --micro-batch=2 --global-batch=96 {flags}")
    with mock.patch("deepspeed.runtime.config.dist", get_rank=lambda: 0, get_world_size=lambda: 16):
        config = DeepSpeedConfig(str(cli.write(settings["file_name"], settings["file_text"])))
    zero = config.zero_config
    assert {
        "batches": (config.train_batch_size, config.train_micro_batch_size_per_gpu, config.gradient_accumulation_steps),
        "stage": zero.stage,
        "bf16": config.bfloat16_config.enabled,
        "fp16": config.float16_config.enabled,
        "pure": config.bfloat16_config.bf16_optimizer_states,
        "optimizer": zero.offload_optimizer and zero.offload_optimizer.device,
        "parameters": zero.offload_param and zero.offload_param.device,
    } == {
        **{"batches": (96, 2, 3), "bf16": True, "fp16": False, "pure": False, "optimizer": None, "parameters": None},
        **expected,
    }


def test_deepspeed_reads_expert_parallelism(cli):
    from deepspeed.module_inject.auto_ep_config import parse_autoep_config, validate_autoep_config

    plan = plan_for(cli, small_model(cli, "mixtral"), "deepspeed", "--dp=12 --ep=3 --zero=2", gpus=16)
    config = parse_autoep_config(json.loads(plan["training"]["settings"]["file_text"])["expert_parallel"])
    validate_autoep_config(config, world_size=12, pp_size=1, tp_size=1, sp_size=1, zero_stage=2)
    assert (config.enabled, config.autoep_size) == (True, 3)


def accelerate_launch(cli, settings):
    """The arguments that `accelerate launch` settles on, and the variables that it adds."""
    from accelerate.commands import launch

    words = ["--config_file", str(cli.write(settings["file_name"], settings["file_text"])), "train.py"]
    with mock.patch("sys.argv", ["accelerate", *words]):
        arguments, *_ = launch._validate_launch_command(launch.launch_command_parser().parse_args(words))
    with (
        mock.patch.dict(os.environ, clear=True),
        mock.patch("accelerate.utils.launch.is_port_in_use", return_value=False),
        mock.patch("accelerate.utils.launch.is_fp8_available", return_value=True),
    ):
        return arguments, launch.prepare_multi_gpu_env(arguments)


def accelerate_state(env):
    """What a script's Accelerator makes of these variables."""
    import accelerate

    with mock.patch.dict(os.environ, env, clear=True):
        state = {"dynamo": accelerate.utils.TorchDynamoPlugin().to_dict()}
        if "ACCELERATE_USE_FSDP" in env:
            state["fsdp"] = vars(accelerate.FullyShardedDataParallelPlugin())
        if "ACCELERATE_USE_PARALLELISM_CONFIG" in env:
            mesh = accelerate.ParallelismConfig()
            state["mesh"] = list(zip(*mesh._get_mesh(), strict=True))
            state["ring"] = mesh.cp_handler and mesh.cp_handler.cp_comm_strategy
    return state


@pytest.mark.parametrize(
    ("flags", "precision", "mesh"),
    [
        ("--zero=0 --dp=16 --precision=fp16-mixed", "fp16", None),
        ("--zero=2 --dp=16 --shard=16 --precision=bf16-pure --recompute=none", "no", None),
        ("--zero=3 --dp=16 --shard=16 --offload=parameters --offload=activations", "bf16", None),
        ("--zero=3 --dp=16 --shard=8 --precision=fp8-mixed --compile", "fp8", [("dp_replicate", 2), ("dp_shard", 8)]),
        (
            "--zero=3 --dp=4 --cp=2 --tp=2 --shard=4 --recompute=full",
            "bf16",
            [("dp_replicate", 2), ("dp_shard", 2), ("cp", 2), ("tp", 2)],
        ),
    ],
)
def test_accelerate_launch_sets_what_we_set(cli, flags, precision, mesh):
    from torch.distributed.fsdp import CPUOffloadPolicy

    training = plan_for(cli, "qwen3-0.6b", "fsdp", flags)["training"]
    ours = training["settings"]["env"]
    arguments, theirs = accelerate_launch(cli, training["settings"])
    assert (arguments.num_machines, arguments.num_processes, arguments.mixed_precision) == (2, 16, precision)
    assert ours.items() <= theirs.items()
    # The rest of its variables are defaults.
    state = accelerate_state(ours)
    assert state == accelerate_state(theirs)
    assert state.get("mesh") == mesh
    assert (state["dynamo"]["backend"] == "inductor") == ("--compile" in flags)
    assert ("fsdp" in state) == (training["zero"] > 0)
    if plugin := state.get("fsdp"):
        assert plugin["fsdp_version"] == 2
        assert plugin["reshard_after_forward"] == (training["zero"] == 3)
        assert plugin["activation_checkpointing"] == (training["recompute"] == "full")
        assert plugin["activation_checkpointing_offload"] == ("activations" in flags)
        assert isinstance(plugin["cpu_offload"], CPUOffloadPolicy) == ("parameters" in flags)


def test_accelerate_takes_the_same_context_parallel_meshes(cli):
    import accelerate

    for cp, shard in [(2, 2), (2, 4), (4, 4), (4, 16), (16, 16)]:
        try:
            accelerate.ParallelismConfig(dp_replicate_size=16 // shard, dp_shard_size=shard // cp, cp_size=cp)
            accepted = True
        except ValueError:
            accepted = False
        flags = f"--zero=3 --cp={cp} --dp={16 // cp} --shard={shard}"
        assert (plan_for(cli, "qwen3-0.6b", "fsdp", flags) is not None) == accepted, flags


def test_a_step_of_training_on_two_ranks(cli, site):
    dense, tied = (small_model(cli, name, num_hidden_layers=2) for name in ("llama", "mistral"))
    # DeepSpeed keeps its groups for good, so those that add one come last.
    cases = {
        "fsdp 3": (dense, "fsdp", "--dp=2 --zero=3 --recompute=full"),
        "fsdp 2": (dense, "fsdp", "--dp=2 --zero=2 --recompute=none"),
        "deepspeed 2": (dense, "deepspeed", "--dp=2 --zero=2"),
        "deepspeed 3": (dense, "deepspeed", "--dp=2 --zero=3"),
        "deepspeed tp": (dense, "deepspeed", "--tp=2 --zero=0"),
        "deepspeed tp, tied": (tied, "deepspeed", "--tp=2 --zero=3"),
    }
    jobs, plans = [], {}
    for name, (model, engine, flags) in cases.items():
        plans[name] = plan_for(cli, model, engine, f"{flags} --context=16 --micro-batch=2 --global-batch=8", gpus=2)
        training = plans[name]["training"]
        settings = training["settings"]
        env = dict(settings["env"])
        if settings["file_variable"]:
            env[settings["file_variable"]] = str(cli.write(f"{name}/{settings['file_name']}", settings["file_text"]))
        jobs.append({**training, "name": name, "config": str(model), "env": env})
    script, results = Path(__file__).with_name("train_step.py"), cli.folder / "results.json"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    env = {**os.environ, "PYTHONPATH": str(site), "GLOO_SOCKET_IFNAME": "lo", "TORCHDYNAMO_DISABLE": "1"}
    subprocess.run([*torchrun, script, cli.write("jobs.json", jobs), results], env=env, check=True, timeout=600)

    for name, result in json.loads(results.read_text()).items():
        engine, training = cases[name][1], plans[name]["training"]
        assert result["kind"] == engine.upper()
        *accumulated, after = result["losses"]
        assert len(set(accumulated)) == 1, name
        assert after < accumulated[0], name
        width = 4 if engine == "fsdp" else 2
        # AutoTP replaces only what it splits, so the five norms stay as zero.Init sharded them. We count them whole.
        spared = 5 * SMALL["hidden_size"] // 2 if name == "deepspeed tp, tied" else 0
        assert (result["elements"] + spared) * width == plans[name]["memory"]["weights_bytes"], name
        if engine == "fsdp":
            assert result["recomputed_layers"] == (2 if training["recompute"] == "full" else 0)
        else:
            # DeepSpeed counts a sequence once for each tp rank.
            assert result["global_batch"] == 8 * plans[name]["parallel"]["tp"], name


class Megatron:
    """Starts as pretrain_gpt.py does, on a stand-in for an H100, and with no Transformer Engine."""

    def __init__(self):
        from megatron.training import arguments

        self.parser = arguments.add_megatron_arguments(argparse.ArgumentParser(allow_abbrev=False))

    def validate(self, words, env, ranks):
        from megatron.training import argument_utils, arguments

        # These fused kernels are Transformer Engine's and Apex's.
        unfused = ["--no-rope-fusion", "--no-persist-layer-norm", "--no-gradient-accumulation-fusion"]
        args = self.parser.parse_args([*words, *unfused])
        args.rank, args.world_size, args._is_global_batch_size_explicitly_specified = 0, ranks, True
        with mock.patch.dict(os.environ, env), contextlib.redirect_stdout(io.StringIO()):
            arguments.validate_args(args)
        return args, argument_utils.core_transformer_config_from_args(args)

    @contextlib.contextmanager
    def groups(self, args):
        from megatron.core import parallel_state

        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=args.world_size)
        try:
            parallel_state.initialize_model_parallel(
                args.tensor_model_parallel_size,
                args.pipeline_model_parallel_size,
                context_parallel_size=args.context_parallel_size,
                expert_model_parallel_size=args.expert_model_parallel_size,
                expert_tensor_parallel_size=args.expert_tensor_parallel_size,
                num_distributed_optimizer_instances=args.num_distributed_optimizer_instances,
                create_gloo_process_groups=False,
            )
            yield parallel_state
        finally:
            parallel_state.destroy_model_parallel()
            torch.distributed.destroy_process_group()

    def model(self, args, config):
        """This rank's part, inside groups()."""
        from megatron.core import parallel_state
        from megatron.core.models.gpt import GPTModel, gpt_layer_specs

        # PyTorch's norms refuse sequence parallelism, which changes no weight's shape.
        config.sequence_parallel, config.moe_grouped_gemm = False, False
        config.use_cpu_initialization, config.perform_initialization = True, False
        return GPTModel(
            config,
            gpt_layer_specs.get_gpt_decoder_block_spec(config, False, args.normalization),
            args.vocab_size + -args.vocab_size % args.tensor_model_parallel_size,
            args.max_position_embeddings,
            pre_process=parallel_state.is_pipeline_first_stage(),
            post_process=parallel_state.is_pipeline_last_stage(),
            share_embeddings_and_output_weights=not args.untie_embeddings_and_output_weights,
            position_embedding_type=args.position_embedding_type,
        )


@pytest.fixture(scope="module")
def megatron(site):
    from megatron.core.transformer.dot_product_attention import DotProductAttention

    started = Megatron()
    with (
        mock.patch("megatron.training.arguments.get_device_arch_version", return_value=9),
        mock.patch("torch.cuda.get_device_capability", return_value=(9, 0)),
        mock.patch("torch.cuda.current_device", return_value="cpu"),
        mock.patch("torch.cuda.Stream"),
        mock.patch("warnings.warn"),  # it is called in a way that needs Python 3.12
        # The attention kernel has no weights, and only Transformer Engine's has cp and latent attention.
        mock.patch.object(DotProductAttention, "__init__", lambda self, *_, **__: torch.nn.Module.__init__(self)),
    ):
        yield started


def megatron_reads(megatron, plan):
    settings, parallel = plan["training"]["settings"], plan["parallel"]
    ranks = parallel["tp"] * parallel["pp"] * parallel["dp"] * parallel["cp"]
    return megatron.validate(settings["arguments"], settings["env"], ranks)


def test_every_architecture_with_megatron_flags_is_built(cli):
    known = json.loads((ROOT / "data/frameworks/megatron.json").read_text())["profiles"][-1]["architectures"]
    assert {cli.json("model", small_model(cli, name))["architecture"] for name in MODELS} == set(known)


@pytest.mark.parametrize("model_type", MODELS)
def test_megatron_builds_a_model_of_the_same_size(cli, megatron, model_type):
    config = small_model(cli, model_type)
    args, built = megatron_reads(megatron, plan_for(cli, config, "megatron", "", gpus=1))
    with megatron.groups(args):
        parameters = sum(tensor.numel() for tensor in megatron.model(args, built).parameters())
    assert parameters == cli.json("model", config)["parameters"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--zero=0 --precision=fp32", {"use_distributed_optimizer": False, "params_dtype": torch.float32}),
        ("--zero=1 --shard=4 --precision=fp16-mixed", {"num_distributed_optimizer_instances": 2, "fp16": True}),
        ("--zero=2", {"data_parallel_sharding_strategy": "optim_grads"}),
        ("--optimizer=sgd", {"use_distributed_optimizer": False, "optimizer": "sgd"}),
        ("--zero=3", {"use_megatron_fsdp": True, "data_parallel_sharding_strategy": "optim_grads_params"}),
        ("--recompute=full", {"recompute_granularity": "full", "recompute_num_layers": 1, "bf16": True}),
        ("--recompute=attention", {"recompute_granularity": "selective", "recompute_modules": ["core_attn"]}),
        ("--recompute=selective", {"recompute_modules": ["layernorm", "mlp"], "sequence_parallel": True}),
        ("--recompute=none --precision=fp8-mixed", {"fp8": "hybrid", "recompute_granularity": None}),
        ("--offload=optimizer", {"optimizer_cpu_offload": True, "use_precision_aware_optimizer": True}),
        ("--offload=activations", {"cpu_offloading_num_layers": 27}),
        ("--optimizer=adamw-8bit", {"exp_avg_dtype": "fp8", "exp_avg_sq_dtype": "fp8"}),
    ],
)
def test_megatron_reads_its_flags(cli, megatron, flags, expected):
    pinned = "--tp=2 --dp=8 --context=4096 --micro-batch=2 --global-batch=48"
    args, _ = megatron_reads(megatron, plan_for(cli, "qwen3-0.6b", "megatron", f"{pinned} {flags}"))
    expected |= {"data_parallel_size": 8, "seq_length": 4096, "micro_batch_size": 2, "global_batch_size": 48}
    assert {name: getattr(args, name) for name in expected} == expected


@pytest.mark.parametrize("pp", [4, 9, 16])
def test_megatron_divides_the_layers_as_the_ledger_does(cli, megatron, pp):
    from megatron.core.transformer.transformer_block import get_num_layers_to_build

    plan = plan_for(cli, small_model(cli, "llama", num_hidden_layers=126), "megatron", f"--pp={pp} --tp=4", 8 * pp)
    args, config = megatron_reads(megatron, plan)
    layers = []
    with megatron.groups(args) as state:
        for stage in range(pp):
            with mock.patch.object(state, "get_pipeline_model_parallel_rank", return_value=stage):
                layers.append(get_num_layers_to_build(config, pp_rank=stage))
    assert layers == [stage["layers"] for stage in plan["stages"]]


def test_megatron_orders_ranks_as_we_do(cli, megatron):
    flags = "--tp=2 --cp=2 --dp=4 --pp=2 --ep=2 --zero=1 --shard=4"
    args, _ = megatron_reads(megatron, plan_for(cli, small_model(cli, "mixtral"), "megatron", flags, gpus=32))
    with megatron.groups(args) as state:
        groups = {
            "tp": state.get_tensor_model_parallel_group(),
            "cp": state.get_context_parallel_group(),
            "dp": state.get_data_parallel_group(),
            "pp": state.get_pipeline_model_parallel_group(),
            "ep": state.get_expert_model_parallel_group(),
            "shard": state.get_data_parallel_group(with_context_parallel=True, partial_data_parallel=True),
        }
        ranks = {name: torch.distributed.get_process_group_ranks(group) for name, group in groups.items()}
    assert ranks == {
        "tp": [0, 1],
        "cp": [0, 2],
        "dp": [0, 4, 8, 12],
        "pp": [0, 16],
        "ep": [0, 2],
        "shard": [0, 2, 4, 6],
    }


def test_megatron_refuses_the_meshes_that_we_refuse(cli, megatron):
    ranks, context = 48, 144
    meshes = [(tp, 1, 1, 1, 0) for tp in (2, 3, 4, 6, 8, 12)]
    meshes += [(1, 6, 1, 1, 0), (2, 2, 3, 1, 0), (1, 1, 16, 1, 0), (1, 1, 48, 1, 0)]
    meshes += [(tp, 1, 1, ep, shard) for tp, ep, shard in itertools.product((1, 4), (2, 3, 4, 6), (0, 3, 4, 6))]
    meshes = [(*mesh, 0) for mesh in meshes]
    meshes += [(tp, pp, 1, ep, 0, 1) for tp, pp, ep in ((6, 4, 3), (6, 4, 6), (4, 4, 2), (4, 4, 4), (4, 1, 6))]
    verdicts = set()
    for model_type, (tp, pp, cp, ep, shard, expert_tp) in itertools.product(("llama", "mixtral"), meshes):
        if model_type == "llama" and (shard or expert_tp):
            continue
        model = small_model(cli, model_type, num_hidden_layers=4)
        replicas = ranks // (tp * pp)
        common = f"--context={context} --micro-batch=1 --global-batch={ranks} --zero=1 --recompute=none"
        mesh = f"--tp={tp} --pp={pp} --cp={cp} --dp={replicas // cp} --ep={ep} --shard={shard or replicas}"
        words = plan_for(cli, model, "megatron", common, gpus=1)["training"]["settings"]["arguments"]
        if model_type == "mixtral":
            mesh += f" --expert-tp={expert_tp or tp}"
            words += ["--expert-tensor-parallel-size", str(expert_tp or tp)]
        ours = plan_for(cli, model, "megatron", f"{common} {mesh}", ranks) is not None

        for name, size in {"tensor-model": tp, "pipeline-model": pp, "context": cp, "expert-model": ep}.items():
            words += [f"--{name}-parallel-size", str(size)]
        words += ["--num-distributed-optimizer-instances", str(replicas // (shard or replicas))]
        try:
            args, config = megatron.validate(words, {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}, ranks)
            with megatron.groups(args):
                megatron.model(args, config)
            refusal = None
        except (AssertionError, ValueError, RuntimeError) as error:
            refusal = error
        assert ours == (refusal is None), (model_type, mesh, refusal)
        verdicts.add(ours)
    assert verdicts == {True, False}
