"""Times Lightning's and Megatron's own functions, in the peers' environment. Their other imports are stand-ins."""

import importlib.machinery
import importlib.util
import json
import os
import sys
import sysconfig
import time
import timeit
import types
from pathlib import Path
from unittest.mock import MagicMock

PACKAGES = Path(sysconfig.get_path("purelib"))


def load(name, unused):
    """Imports one module without running its packages' __init__ files or the modules in `unused`."""
    parts = name.split(".")
    for depth in range(1, len(parts)):
        package = sys.modules.setdefault(".".join(parts[:depth]), types.ModuleType(parts[depth - 1]))
        package.__path__ = [str(PACKAGES.joinpath(*parts[:depth]))]
    sys.modules.update({other: MagicMock() for other in unused})
    return importlib.import_module(name)


def stand_in(name, **members):
    # An import finds a module slowly unless it looks as if it had been loaded, and Lightning imports at each call.
    spec = importlib.machinery.ModuleSpec(name, None)
    spec._initializing = False
    sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


def seconds(body):
    """The fastest of 15 batches of 10 ms or more, as for our own calls, not counting waits for a busy processor."""
    timer, calls = timeit.Timer(body, timer=time.process_time), 1
    while timer.timeit(calls) < 0.01:
        calls *= 2
    return min(timer.repeat(15, calls)) / calls


def main():
    state = load("megatron.core.parallel_state", ["numpy", "torch", "megatron.core.utils"])

    def groups():
        generator = state.RankGenerator(tp=8, ep=1, dp=64, pp=16, cp=2, order="tp-cp-ep-dp-pp")
        return [generator.get_ranks(axes) for axes in ("tp", "cp", "dp", "pp", "dp-cp")]

    parser = load("lightning_fabric.utilities.device_parser", ["lightning_fabric.utilities.types"])
    # PyTorch too looks for torchelastic in the environment at each call.
    distributed = stand_in(
        "torch.distributed",
        is_available=lambda: True,
        is_torchelastic_launched=lambda: os.getenv("TORCHELASTIC_RUN_ID") is not None,
    )
    parser.torch = stand_in("torch", distributed=distributed)
    stand_in("lightning_fabric.accelerators.cuda", _get_all_visible_cuda_devices=lambda: list(range(8)))
    stand_in("lightning_fabric.accelerators.mps", _get_all_available_mps_gpus=list)

    assert parser._parse_gpu_ids("0,1,2,3", include_cuda=True) == [0, 1, 2, 3]
    assert groups()[3][0] == list(range(0, 16384, 1024))
    figures = {"groups": seconds(groups)}
    for case, spec in {"text": "0,1,2,3", "count": 8, "list": [3, 1, 2, 0]}.items():
        figures[case] = seconds(lambda spec=spec: parser._parse_gpu_ids(spec, include_cuda=True))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
