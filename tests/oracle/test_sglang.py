"""SGLang's default fraction and pool, against what its own functions compute.

SGLang cannot be imported without its GPU libraries, so the functions are lifted from its wheel and run on stand-ins for
the server's settings. A setting that a stand-in does not name is off.
"""

import ast
import copy
import functools
import json
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VERSION = json.loads((ROOT / "data/engines/sglang.json").read_text())["newest"]
GIB = 2**30


class Off:
    """False, and so is all that is reached through it."""

    def __bool__(self):
        return False

    def __call__(self, *_, **__):
        return self

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self


class Settings(types.SimpleNamespace):
    def __getattr__(self, name):
        return getattr(Off(), name)


class WithoutImports(ast.NodeTransformer):
    def visit_ImportFrom(self, _):
        return ast.Pass()


@pytest.fixture(scope="module")
def lift():
    folder = ROOT / ".tools/sources"
    if not list(folder.glob(f"sglang-{VERSION}-*.whl")):
        wanted = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", f"sglang=={VERSION}"]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", folder, *wanted], check=True)
    wheel = zipfile.ZipFile(next(folder.glob(f"sglang-{VERSION}-*.whl")))
    parse = functools.cache(lambda path: ast.parse(wheel.read(f"sglang/srt/{path}")))

    def lift(scope, path, *names, inside=None):
        tree = parse(path)
        within = next(node for node in tree.body if getattr(node, "name", None) == inside) if inside else tree
        found = [node for node in ast.walk(within) if isinstance(node, ast.FunctionDef) and node.name in names]
        source = "\n".join(ast.unparse(WithoutImports().visit(node)) for node in found)
        exec("from __future__ import annotations\n" + source, scope)

    return lift


def default_fraction(lift, driver_mib, tp, pp, latent):
    def phase():
        return Settings(max_bs=None, bs=None, backend="breakable")

    server = Settings(
        device="cuda",
        tp_size=tp,
        pp_size=pp,
        attn_dp_size=1,
        model_path="model",
        mem_fraction_static=None,
        chunked_prefill_size=None,
        max_running_requests=None,
        max_total_tokens=None,
        _cuda_graph_config_locked=set(),
        cuda_graph_config=Settings(decode=phase(), prefill=phase()),
    )
    scope = dict.fromkeys(
        [
            *("envs", "get_platform", "attn_dp_enabled_of", "model_config_of", "post_capture_kv_sizing_planned"),
            *("record_post_capture_kv_sizing_plan", "apply_nemotron_decision_prefill_defaults", "Phase"),
            *("expand_multimodal_decode_graph_to_running_limit", "generate_decode_cuda_graph_batch_sizes"),
        ],
        Off(),
    )
    scope |= {
        "copy": copy,
        "Backend": Settings(BREAKABLE="breakable", DISABLED="disabled"),
        "_DEFAULT_PP_PREFILL_CUDA_GRAPH_MAX_TOKENS": 8192,
        "resolving_view": lambda settings: settings,
        "resolved_view": lambda settings: settings,
        "declare_resolution": lambda settings, _, **values: vars(settings).update(values),
        "get_device_memory_capacity": lambda _: driver_mib,
        "use_mla_backend": lambda _: latent,
        "nemotron_decision_activation_reserve_mb": lambda *_: None,
    }
    lift(scope, "arg_groups/cuda_graph_hook.py", "generate_prefill_cuda_graph_batch_sizes")
    steps = ("handle_gpu_memory_settings", "handle_mem_fraction_static")
    lift(scope, "arg_groups/memory_hook.py", *steps, "reserve_for_graph_mb", "reserve_for_deepep_a2a_mb")
    for step in steps:
        scope[step](server)
    return server.mem_fraction_static, server.chunked_prefill_size


def pool_tokens(lift, free_before, weights, fraction, token_bytes):
    scope = dict.fromkeys(["gc", "get_exec", "get_disagg", "get_mm", "get_memory", "Backend"], Off())
    scope |= {
        "get_schedule": lambda: Settings(mem_fraction_static=fraction),
        "get_parallel": lambda: Settings(launch_world_size=1),
        "get_available_gpu_memory": lambda *_, **__: (free_before - weights) / GIB,
        "MemoryPoolConfig": Settings,
    }
    lift(scope, "mem_cache/kv_cache_configurator.py", "_profile_available_bytes", "mm_runtime_reservation_gb")
    lift(scope, "model_executor/pool_configurator.py", "calculate_pool_sizes", inside="DefaultPoolConfigurator")
    runner = Settings(mambaish_config=None, _dflash_draft_kv_ring_bytes=lambda: 0)
    available = scope["_profile_available_bytes"](runner, free_before / GIB)
    pools = Settings(_fixed_overhead_bytes=0, _cell_size=token_bytes)
    return scope["calculate_pool_sizes"](pools, available, 1).max_total_num_tokens


# The card's total is what nvidia-smi reports; a token's bytes are those of one rank, by hand from the config.
@pytest.mark.parametrize(
    ("model", "card", "driver_mib", "tp", "pp", "token_bytes"),
    [
        ("qwen3-4b", "RTX_4080_SUPER", 16376, 1, 1, 147_456),
        ("llama-3.1-8b", "L40S", 46068, 1, 1, 131_072),
        ("llama-3.1-8b", "L4", 23034, 4, 1, 32_768),
        ("llama-3.1-70b", "H100_SXM", 81559, 4, 1, 81_920),
        ("llama-3.1-70b", "B200", 183359, 1, 2, 163_840),
        ("llama-3.1-70b", "B200", 183359, 2, 1, 163_840),
        ("deepseek-v3", "H200_SXM", 143771, 8, 1, 70_272),
    ],
)
def test_fraction_and_pool(cli, lift, model, card, driver_mib, tp, pp, token_bytes):
    mesh = [f"--on={tp * pp}x{card}", f"--tp={tp}", f"--pp={pp}"]
    plan = cli.json("plan", model, "--engine=sglang", "--context=1024", *mesh)
    fraction, chunk = default_fraction(lift, driver_mib, tp, pp, latent=model.startswith("deepseek"))
    assert (float(plan["options"]["utilization"]), int(plan["options"]["max-batched-tokens"])) == (fraction, chunk)

    memory = plan["memory"]
    free_before = memory["total_bytes"] - memory["runtime_bytes"]
    tokens = pool_tokens(lift, free_before, memory["weights_bytes"], fraction, token_bytes)
    assert memory["kv_cache_bytes"] / token_bytes == pytest.approx(tokens, abs=1)
