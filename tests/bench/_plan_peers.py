"""Times llm-d-planner and aiconfigurator on Llama-3.1-70B at tp 4 on H100, in the peers' environment."""

import itertools
import json
import types
from importlib import resources

from _foundations_peers import seconds
from aiconfigurator_core.sdk.memory import estimate_kv_cache
from planner import capacity_planner
from transformers import AutoConfig

MODEL = "meta-llama/Meta-Llama-3.1-70B"  # aiconfigurator ships its config
GIB = 2**30


def main():
    config = AutoConfig.from_pretrained(
        resources.files("aiconfigurator_core") / f"model_configs/{MODEL.replace('/', '--')}_config.json"
    )
    headers = types.SimpleNamespace(parameter_count={"BF16": 70_553_706_496})
    capacity_planner._get_safetensors_metadata_cached = lambda *_: headers
    lengths = itertools.cycle(range(8192, 8192 + 64 * 1024, 1024))

    def llm_d():
        return capacity_planner.allocatable_kv_cache_memory(MODEL, config, 80, tp=4, max_model_len=next(lengths)) / 4

    def aiconfigurator():
        limits = {"max_num_tokens": 8192, "max_batch_size": 1024}
        share = {"memory_fraction_kind": "of_total", "memory_fraction_value": 0.9}
        answer = estimate_kv_cache(MODEL, "h100_sxm", "vllm", "current", tp_size=4, **limits, **share)
        return answer["total_kv_size_bytes"] / GIB

    # 72 GiB a device, less 33 of weights and a few of overheads.
    assert 28 < llm_d() < 39 and 28 < aiconfigurator() < 39
    print(json.dumps({"llm-d-planner": seconds(llm_d), "aiconfigurator": seconds(aiconfigurator)}))


if __name__ == "__main__":
    main()
