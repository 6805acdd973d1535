"""Under torchrun: trains a small model for one step with each plan's settings, as an Accelerate script would.

train_step.py JOBS.json RESULTS.json, where each job has a name, a model's config.json, an env and a batch.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import accelerate
import deepspeed
import torch
import transformers
from accelerate.state import AcceleratorState, GradientState, PartialState
from torch.distributed.tensor import DTensor


def local_elements(parameter):
    if isinstance(parameter, DTensor):
        return parameter.to_local().numel()
    return getattr(parameter, "ds_tensor", parameter).numel()


def train(job):
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()
    transformers.integrations.deepspeed.unset_hf_deepspeed_config()
    accelerator = accelerate.Accelerator(gradient_accumulation_steps=job["micro_batches"])
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(job["config"]))
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), lr=1e-2))
    tokens = torch.randint(64, (job["micro_batch"], job["context"]), generator=torch.Generator().manual_seed(0))
    losses = []
    for _ in range(job["micro_batches"] + 1):
        with accelerator.accumulate(model):
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
            accelerator.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
        losses.append(loss.item())
    return {
        "kind": accelerator.distributed_type.value,
        "losses": losses,
        "elements": sum(map(local_elements, model.parameters())),
        "recomputed_layers": sum(type(module).__name__.endswith("CheckpointWrapper") for module in model.modules()),
        "global_batch": model.train_batch_size() if isinstance(model, deepspeed.DeepSpeedEngine) else None,
    }


def main(jobs, results):
    # Accelerate shards only on accelerators, so the processors stand in for them.
    PartialState._prepare_backend = lambda *_, **__: ("gloo", accelerate.DistributedType.MULTI_GPU)
    # DeepSpeed would compile a faster all-reduce first.
    sys.modules["deepspeed.comm.torch"].build_shm_op = lambda: None
    outcomes = {}
    for job in json.loads(Path(jobs).read_text()):
        with mock.patch.dict(os.environ, job["env"], ACCELERATE_TORCH_DEVICE="cpu"):
            outcomes[job["name"]] = train(job)
    if torch.distributed.get_rank() == 0:
        Path(results).write_text(json.dumps(outcomes))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
