"""Training plans against PyTorch's memory tracker, and QLoRA against what bitsandbytes and peft really load."""

import peft
import pytest
import torch
import transformers
from settings import HELD_OUT_SETTINGS
from tracker import RESIDENT, Case, measure, planned

# Each peaks at a different moment, or keeps different tensors. scripts/bench training_memory has many more.
CASES = [
    Case("llama-3.1-8b", layers=3, context=4096),
    Case("llama-2-7b", layers=3, context=8192, recompute="full"),
    Case("llama-2-7b", layers=2, context=4096, shard=1, zero=0),
    Case("llama-2-7b", layers=2, context=4096, lora_rank=16),
    Case("llama-3.2-1b", layers=2, context=512, zero=2, micro_batches=2),
    Case("qwen3-32b", layers=3, context=1024, shard=3, recompute="full"),
    Case("llama-2-7b", layers=8, context=4096, micro_batches=2, defer_gradient_sync=True),
    Case("gemma-2-2b", layers=2, context=2048),
    Case("gpt2", layers=2, context=1024, micro_batch=8),
    Case("mixtral-8x7b", layers=2, context=4096),
    Case("mixtral-8x7b", layers=2, context=4096, lora_rank=16),
    Case("deepseek-v2-lite", layers=2, context=4096),
    *HELD_OUT_SETTINGS,
]
# transformers keeps these models' routers in 32 bits, which a plan does not count: 1 MiB a layer.
ROUTERS_IN_32_BITS = {"glm-4.5-air": 2 * 2**20}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_tracker_agrees(cli, case):
    ours = planned(cli.json("plan", cli.write("config.json", case.config()), *case.flags()))
    theirs = measure(case)
    slack = ROUTERS_IN_32_BITS.get(case.preset, 0)
    assert [ours[name] for name in RESIDENT] == pytest.approx([theirs[name] for name in RESIDENT], abs=slack)
    assert ours["peak"] == pytest.approx(theirs["peak"], rel=0.05 if case in HELD_OUT_SETTINGS else 0.03)


def stored_bytes(parameter):
    state = getattr(parameter, "quant_state", None)
    scales = [state.absmax, state.code, state.state2.absmax, state.state2.code] if state else []
    return sum(tensor.nbytes for tensor in (parameter, *scales))


def test_qlora_leaves_fused_experts_in_16_bits(cli, tmp_path):
    sizes = {"hidden_size": 256, "moe_intermediate_size": 128, "num_experts": 8, "num_experts_per_tok": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64}
    config = transformers.Qwen3MoeConfig(num_hidden_layers=2, vocab_size=512, **sizes, **heads)
    transformers.Qwen3MoeForCausalLM(config).bfloat16().save_pretrained(tmp_path / "model")
    nf4 = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path / "model", quantization_config=nf4, device_map="cpu", dtype=torch.bfloat16
    )
    layer = model.model.layers[0]
    assert layer.self_attn.q_proj.weight.dtype == torch.uint8
    assert layer.mlp.experts.gate_up_proj.dtype == torch.bfloat16

    model = peft.get_peft_model(model, peft.LoraConfig(r=8, target_modules="all-linear"))
    plan = cli.json("plan", "model/config.json", "--on=1xH100_SXM", "--train=qlora", "--lora-rank=8", "--context=64")
    assert plan["memory"]["weights_bytes"] == sum(map(stored_bytes, model.parameters()))
    assert plan["memory"]["gradients_bytes"] == sum(p.nbytes for p in model.parameters() if p.requires_grad)
