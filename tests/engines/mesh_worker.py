"""A training script that builds PyTorch's DeviceMesh over gloo, and reports where its rank landed."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

sizes = json.loads(sys.argv[1])
dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", tuple(sizes.values()), mesh_dim_names=tuple(sizes))


def gathered_ranks(axis):
    ranks = [torch.zeros(1, dtype=torch.int64) for _ in range(sizes[axis])]
    dist.all_gather(ranks, torch.tensor([dist.get_rank()]), group=mesh.get_group(axis))
    return [int(rank) for rank in ranks]


report = {
    "rank": dist.get_rank(),
    "machine": os.environ.get("SLURMD_NODENAME") or os.environ["MACHINE"],
    "index": int(os.environ["CUDA_VISIBLE_DEVICES"].split(",")[int(os.environ["LOCAL_RANK"])]),
    "stage": mesh.get_local_rank("pp"),
    "groups": {axis: gathered_ranks(axis) for axis in sizes},
}
Path(os.environ["RECORDS"], str(dist.get_rank())).write_text(json.dumps(report))
dist.barrier()
dist.destroy_process_group()
