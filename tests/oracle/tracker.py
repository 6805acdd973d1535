"""One training step of a real transformers model under PyTorch's memory tracker, on fake tensors and with no GPU.

The model is wrapped by Accelerate's own FSDP code, by peft and by bitsandbytes, as a plan's settings would have it.
"""

import contextlib
import dataclasses
import functools
import gc
import itertools
import json
import types
from pathlib import Path
from unittest import mock

import objectives
import peft
import quantized
import torch
import torch.distributed as dist
import transformers
from accelerate import FullyShardedDataParallelPlugin
from accelerate.utils.fsdp_utils import fsdp2_prepare_model
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import CheckpointPolicy, create_selective_checkpoint_contexts
from transformers.initialization import no_init_weights

PRESETS = Path(__file__).resolve().parents[2] / "data/presets"
RESIDENT = ("weights", "gradients", "optimizer")
FLASH = torch.ops.aten._scaled_dot_product_flash_attention.default

transformers.logging.set_verbosity_error()
torch.set_num_threads(1)


@dataclasses.dataclass(frozen=True)
class Case:
    preset: str
    layers: int
    context: int
    shard: int = 8
    zero: int = 3
    recompute: str = "none"
    micro_batch: int = 1
    micro_batches: int = 1
    precision: str = "bf16-mixed"
    lora_rank: int = 0
    is_qlora: bool = False
    # These are the plan's options of the same names, and are left out when empty.
    lora_targets: str = ""
    lora_experts: str = ""
    quantize_experts: bool = False
    base_dtype: str = ""
    upcast: bool = False
    freeze_encoders: bool = False
    objective: str = ""
    reference_model: bool = False
    fused_loss: bool = False
    unfused_optimizer: bool = False
    defer_gradient_sync: bool = False
    gradient_dtype: str = ""

    def __str__(self):
        changed = [
            f"{f.name}={getattr(self, f.name)}"
            for f in dataclasses.fields(self)[1:]
            if getattr(self, f.name) != f.default
        ]
        return " ".join([self.preset, *changed])

    def config(self):
        config = json.loads((PRESETS / f"{self.preset}.json").read_text())["config"]
        config.pop("quantization_config", None)
        text = config.get("text_config", config)
        text["n_layer" if "n_layer" in text else "num_hidden_layers"] = self.layers
        text.pop("rope_scaling", None)  # a preset keeps only part of it, and it costs no memory
        if "layer_types" in text:
            text["layer_types"] = text["layer_types"][: self.layers]
        return config

    def flags(self):
        flags = {
            "on": f"{min(self.shard, 8)}xB200",
            "nodes": -(-self.shard // 8),
            "train": "qlora" if self.is_qlora else "lora" if self.lora_rank else "full",
            "dp": self.shard,
            "global-batch": self.shard * self.micro_batch * self.micro_batches,
        }
        for field in dataclasses.fields(self):
            if field.name not in ("preset", "layers", "micro_batches", "is_qlora"):
                flags[field.name.replace("_", "-")] = getattr(self, field.name)
        return [f"--{name}={'true' if v is True else v}" for name, v in flags.items() if v or name == "zero"]


def flash_attention(module, query, key, value, attention_mask, scaling=None, s_aux=None, **_):
    """The CUDA kernel's own operator, whose shapes and saved tensors PyTorch knows without a GPU. It takes no mask."""
    if s_aux is not None:  # sinks cost the kernel nothing, but they do get a gradient
        key = key + s_aux[0]
    width = value.shape[-1]
    if width < query.shape[-1]:  # the kernel has one head size, so transformers pads latent attention's values
        value = torch.nn.functional.pad(value, (0, query.shape[-1] - width))
    if torch.is_autocast_enabled("cpu"):
        query, key, value = (tensor.bfloat16() for tensor in (query, key, value))
    output = FLASH(query, key, value, 0.0, True, scale=scaling)[0].transpose(1, 2)
    return output[..., :width].contiguous(), None


transformers.AttentionInterface.register("fused_operator", flash_attention)


def fused_dropout(tensor, p=0.5, training=True, inplace=False):
    """As on CUDA, which keeps a mask of bytes. The CPU's keeps one of numbers."""
    return torch.native_dropout(tensor, p, True)[0] if training and p else tensor


class StepTracker(MemTracker):
    """Totals only: the figures for each module take most of the time, and allow just one micro-batch."""

    def _ignore(self, *_):
        pass

    _pre_fw_hook = _post_fw_hook = _pre_bw_hook = _post_bw_hook = _update_peak_stats = _ignore
    peak = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is torch.ops.aten._local_scalar_dense.default:  # a fake tensor has no value, and no size depends on one
            return 1
        result = super().__torch_dispatch__(func, types, args, kwargs)
        self.peak = max(self.peak, self.live())
        return result

    def live(self):
        return self._curr_mem_snap[torch.device("cpu")]["Total"]


def every_second_product():
    """The policy that torchtitan calls selective: keep attention's output and every second matrix product."""
    products = {False: itertools.count(), True: itertools.count()}

    def policy(context, operator, *_, **__):
        is_product = operator in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default)
        keeps = next(products[context.is_recompute]) % 2 == 0 if is_product else operator is FLASH
        return CheckpointPolicy.MUST_SAVE if keeps else CheckpointPolicy.PREFER_RECOMPUTE

    return create_selective_checkpoint_contexts(policy)


def load(case, dtype):
    config = transformers.AutoConfig.for_model(**case.config())
    kind = transformers.AutoModelForImageTextToText if case.freeze_encoders else transformers.AutoModelForCausalLM
    with no_init_weights():
        model = kind.from_config(config, dtype=dtype, attn_implementation="fused_operator")
    model.tie_weights()
    if case.fused_loss:
        objectives.fuse_head(model)
    return model


def adapt(model, case):
    if case.is_qlora or case.base_dtype == "int8":
        quantized.replace_linear_modules(model, 4 if case.is_qlora else 8)
    if case.upcast:
        peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)
    targets = (case.lora_targets or "all-linear").replace("attention", "q_proj,k_proj,v_proj,o_proj")
    adapters = peft.LoraConfig(
        r=case.lora_rank,
        target_modules=targets if targets == "all-linear" else targets.split(","),
        init_lora_weights=False,
    )
    if case.lora_experts == "true":
        adapters.target_parameters = ["experts.gate_up_proj", "experts.down_proj"]
        adapters.rank_pattern = {"gate_up_proj": 2 * case.lora_rank}  # as peft itself ranks the fused pair
    return peft.get_peft_model(model, adapters, autocast_adapter_dtype=case.precision != "bf16-pure")


def build(case):
    is_wide = case.precision == "fp32" or (case.precision == "bf16-mixed" and not case.lora_rank)
    model = load(case, torch.float32 if is_wide or case.base_dtype == "float32" else torch.bfloat16)
    if case.freeze_encoders:
        for name, parameter in model.named_parameters():
            if "language_model" not in name and "lm_head" not in name:
                parameter.requires_grad_(False).data = parameter.bfloat16()
    if case.lora_rank:
        model = adapt(model, case)
    if case.recompute != "none":
        policy = {"context_fn": every_second_product} if case.recompute == "selective" else {}
        wrap = functools.partial(checkpoint_wrapper, preserve_rng_state=False, **policy)
        for name, module in list(model.named_modules()):
            if type(module).__name__ in model._no_split_modules and "vis" not in name:
                model.set_submodule(name, wrap(module))
    return model.train()


def make_fake(model):
    """Swaps the meta device's tensors for fake ones, which peft cannot build on. Tied weights stay tied."""
    made = {}
    for module in model.modules():
        for tensors in (module._parameters, module._buffers):
            for name, old in tensors.items():
                if old is not None:
                    new = torch.empty(old.shape, dtype=old.dtype)
                    is_parameter = isinstance(old, torch.nn.Parameter)
                    tensors[name] = made.setdefault(
                        old, torch.nn.Parameter(new, old.requires_grad) if is_parameter else new
                    )


def shard(model, case, mesh):
    plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2,
        auto_wrap_policy="transformer_based_wrap",
        reshard_after_forward=case.zero == 3,
        mixed_precision_policy="bf16" if case.precision == "bf16-mixed" else None,
        cpu_ram_efficient_loading=False,
    )
    accelerator = types.SimpleNamespace(
        state=types.SimpleNamespace(fsdp_plugin=plugin),
        torch_device_mesh={("shard",): mesh},
        parallelism_config=types.SimpleNamespace(fsdp_dim_names=["shard"]),
        mixed_precision="no",  # the trained parameters are in float32 already
        device=torch.device("cpu"),
        is_main_process=True,
    )
    return fsdp2_prepare_model(accelerator, model)


@contextlib.contextmanager
def fake_mesh(ranks):
    dist.init_process_group("fake", rank=0, world_size=ranks, store=FakeStore())
    try:
        yield init_device_mesh("cpu", (ranks,))
    finally:
        dist.destroy_process_group()


def local(tensor):
    return tensor._local_tensor if isinstance(tensor, DTensor) else tensor


def bytes_of(tensors):
    return sum(local(tensor).nbytes for tensor in tensors)


def saved_buffers(model):
    """Those that a checkpoint holds, unlike the rotary frequencies."""
    for module in model.modules():
        yield from (
            b for name, b in module.named_buffers(recurse=False) if name not in module._non_persistent_buffers_set
        )


def take_unfused_step(trained, moments):
    """On the rank's own shards: to infer shapes, DTensor makes whole fake tensors, which the tracker would count."""
    shards = [local(parameter).detach() for parameter in trained]
    optimizer = torch.optim.AdamW(shards, foreach=True)
    for own, parameter, (first, second) in zip(shards, trained, moments, strict=True):
        own.grad = local(parameter.grad)
        optimizer.state[own] = {"step": torch.tensor(1.0), "exp_avg": local(first), "exp_avg_sq": local(second)}
    optimizer.step()


def measure(case):
    """Bytes on rank 0, in a step that starts with the optimizer's state and no gradients."""
    has_reference = case.reference_model or (case.objective == "dpo" and not case.lora_rank)
    with torch.device("meta"):
        models = [build(case), *([load(case, torch.bfloat16).requires_grad_(False)] if has_reference else [])]
    with fake_mesh(case.shard) as mesh, FakeTensorMode(allow_non_fake_inputs=True):
        for each in models:
            make_fake(each)
        scales = quantized.quantize(models[0], case.quantize_experts)
        if case.zero >= 2:
            models = [shard(each, case, mesh) for each in models]
        weights = [parameter for each in models for parameter in each.parameters()]
        trained = [parameter for parameter in weights if parameter.requires_grad]
        for parameter in trained if case.gradient_dtype else ():
            parameter.grad_dtype = getattr(torch, case.gradient_dtype)
        # AdamW's two moments. Its fused step allocates nothing, so it need not run.
        moments = [(torch.empty_like(parameter), torch.empty_like(parameter)) for parameter in trained]
        state = [moment for pair in moments for moment in pair]
        tokens = torch.zeros(case.micro_batch, case.context, dtype=torch.long)
        tracker = StepTracker()
        tracker.track_external(*map(local, weights + scales + state), tokens)
        gc.collect()
        with tracker, mock.patch("torch.nn.functional.dropout", fused_dropout), quantized.cpu_autocast_as_default():
            for batch in range(case.micro_batches):
                if case.defer_gradient_sync:  # as Accelerator.no_sync does
                    models[0].set_requires_gradient_sync(batch == case.micro_batches - 1)
                with torch.autocast("cpu", torch.bfloat16, enabled=case.precision == "bf16-mixed" and case.zero < 2):
                    loss = objectives.loss(case, tokens, *models)
                loss.backward()
            if case.unfused_optimizer:
                take_unfused_step(trained, moments)
        return {
            "weights": bytes_of(weights + scales) + sum(bytes_of(saved_buffers(each)) for each in models),
            "gradients": bytes_of(parameter.grad for parameter in trained if parameter.grad is not None),
            "optimizer": bytes_of(state),
            "peak": tracker.peak,
        }


def planned(plan):
    """A plan's figures, under the names that `measure` gives."""
    memory = plan["memory"]
    figures = {name: memory[f"{name}_bytes"] for name in RESIDENT}
    return {**figures, "peak": memory["used_bytes"] - memory["runtime_bytes"] - memory["allocator_slack_bytes"]}
