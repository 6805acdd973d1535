"""llm-analysis on the layout that Llama-3.1-405B was trained in, with its inputs loaded and its logging off."""

import json
import logging
import timeit

from llm_analysis.analysis import ActivationRecomputation, DSZeRO, LLMAnalysis
from llm_analysis.config import ModelConfig, ParallelismConfig, get_dtype_config_by_name, get_gpu_config_by_name

MODEL = ModelConfig(
    name="llama-3.1-405b",
    num_layers=126,
    n_head=128,
    hidden_dim=16384,
    vocab_size=128256,
    max_seq_len=131072,
    num_key_value_heads=8,
    ffn_embed_dim=3 * 16384,  # it takes only multiples of the hidden size, and the real one is 3.25
    model_type="llama",
)
GPU, DTYPE = get_gpu_config_by_name("h100-sxm-80gb"), get_dtype_config_by_name("w16a16e16")


def one_configuration():
    analysis = LLMAnalysis(MODEL, GPU, DTYPE, ParallelismConfig(tp_size=8, pp_size=16, dp_size=128))
    return analysis.training(
        batch_size_per_gpu=1,
        global_batch_size=2048,
        seq_len=8192,
        activation_recomputation=ActivationRecomputation.FULL,
        ds_zero=DSZeRO.STAGE_1,
    )


if __name__ == "__main__":
    logging.disable()
    print(json.dumps({"llm-analysis": min(timeit.repeat(one_configuration, number=20, repeat=15)) / 20}))
