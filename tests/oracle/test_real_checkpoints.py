"""Small checkpoints from the Hub: their configs, their headers and transformers must give the same counts."""

import huggingface_hub
import pytest
import torch
import transformers

# Each with whether its tensors alone give the count. BERT's hold a pooler, which only its class shows to be unused.
CHECKPOINTS = {
    "openai-community/gpt2": True,  # attention masks
    "openai/whisper-tiny": True,
    "google/flan-t5-small": True,  # a shared embedding
    "HuggingFaceTB/SmolLM2-135M-Instruct": True,
    "google-bert/bert-base-uncased": False,
}


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_counts_agree(cli, name):
    config_path, weights_path = (huggingface_hub.hf_hub_download(name, f) for f in ("config.json", "model.safetensors"))
    config = transformers.AutoConfig.from_pretrained(config_path)
    loaded = getattr(transformers, config.architectures[0]).from_pretrained(name, dtype="auto")
    parameters = sum(tensor.numel() for tensor in loaded.parameters())
    weight_bytes = sum(tensor.nbytes for tensor in loaded.parameters())

    from_config = cli.json("model", config_path)
    assert from_config["parameters"] == parameters
    for spec in (name, f"hf://{name}"):
        model = cli.json("model", spec)
        assert (model["parameters"], model["weight_bytes"], model["exact"]) == (parameters, weight_bytes, True), spec
        assert getattr(torch, model["dtype"]) == loaded.dtype

    (cli.folder / "alone.safetensors").symlink_to(weights_path)
    alone = cli.json("model", "alone.safetensors")
    if CHECKPOINTS[name]:
        assert (alone["parameters"], alone["weight_bytes"]) == (parameters, weight_bytes)
    is_decoder = loaded.can_generate() and not config.is_encoder_decoder
    assert alone["kv_bytes_per_token"] == (from_config["kv_bytes_per_token"] if is_decoder else None)
