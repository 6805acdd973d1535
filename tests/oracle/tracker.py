"""One training step of a real transformers model under PyTorch's memory tracker, on fake tensors and with no GPU.

The model is wrapped by Accelerate's own FSDP code and by peft, as a plan's settings would have it.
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

import peft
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
            "train": "lora" if self.lora_rank else "full",
            "dp": self.shard,
            "global-batch": self.shard * self.micro_batch * self.micro_batches,
        }
        for name in ("context", "shard", "zero", "recompute", "micro_batch", "precision", "lora_rank"):
            flags[name.replace("_", "-")] = getattr(self, name)
        return [f"--{name}={value}" for name, value in flags.items() if value or name == "zero"]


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


def build(case):
    is_wide = case.precision == "fp32" or (case.precision == "bf16-mixed" and not case.lora_rank)
    config = transformers.AutoConfig.for_model(**case.config())
    with no_init_weights():
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype=torch.float32 if is_wide else torch.bfloat16, attn_implementation="fused_operator"
        )
    model.tie_weights()
    if case.lora_rank:
        adapters = peft.LoraConfig(r=case.lora_rank, target_modules="all-linear", init_lora_weights=False)
        model = peft.get_peft_model(model, adapters, autocast_adapter_dtype=case.precision != "bf16-pure")
    if case.recompute != "none":
        policy = {"context_fn": every_second_product} if case.recompute == "selective" else {}
        wrap = functools.partial(checkpoint_wrapper, preserve_rng_state=False, **policy)
        for name, module in list(model.named_modules()):
            if type(module).__name__ in model._no_split_modules:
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


def measure(case):
    """Bytes on rank 0, in a step that starts with the optimizer's state and no gradients."""
    with torch.device("meta"):
        model = build(case)
    with fake_mesh(case.shard) as mesh, FakeTensorMode(allow_non_fake_inputs=True):
        make_fake(model)
        if case.zero >= 2:
            model = shard(model, case, mesh)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        # AdamW's two moments. Its fused step allocates nothing, so it need not run.
        moments = [torch.empty_like(local(parameter)) for parameter in trained for _ in range(2)]
        tokens = torch.zeros(case.micro_batch, case.context, dtype=torch.long)
        tracker = StepTracker()
        tracker.track_external(*map(local, model.parameters()), *moments, tokens)
        gc.collect()
        with tracker, mock.patch("torch.nn.functional.dropout", fused_dropout):
            for _ in range(case.micro_batches):
                with torch.autocast("cpu", torch.bfloat16, enabled=case.precision == "bf16-mixed" and case.zero < 2):
                    loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
                loss.backward()
        return {
            "weights": bytes_of(model.parameters()) + bytes_of(saved_buffers(model)),
            "gradients": bytes_of(parameter.grad for parameter in trained if parameter.grad is not None),
            "optimizer": bytes_of(moments),
            "peak": tracker.peak,
        }


def planned(plan):
    """A plan's figures, under the names that `measure` gives."""
    memory = plan["memory"]
    figures = {name: memory[f"{name}_bytes"] for name in RESIDENT}
    return {**figures, "peak": memory["used_bytes"] - memory["runtime_bytes"] - memory["allocator_slack_bytes"]}
