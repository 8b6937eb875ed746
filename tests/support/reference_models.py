"""transformers as the reference, and tiny random models for it."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

transformers.logging.disable_progress_bar()

# No size is a multiple of a tile, and the norms' epsilon is large enough to be missed.
VOCABULARY = 203
_COMMON = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2}
_LLAMA = _COMMON | {
    "hidden_size": 72,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 3,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 0.01,
}
_GPT2 = _COMMON | {"n_embd": 72, "n_layer": 2, "n_head": 3, "n_positions": 200, "layer_norm_epsilon": 0.01}


def tiny_model(model_type: str, **settings: Any) -> PreTrainedModel:
    """Every weight matters: transformers would start biases at 0, norms at 1 and attention nearly flat."""
    config = AutoConfig.for_model(model_type, **(_GPT2 if model_type == "gpt2" else _LLAMA) | settings)
    model = AutoModelForCausalLM.from_config(config, dtype=torch.float32, attn_implementation="eager").eval()
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        if parameter.ndim == 2:
            parameter.data.normal_(0, config.hidden_size**-0.5, generator=generator)
        else:
            parameter.data.normal_(0 if name.endswith(".bias") else 1, 0.3, generator=generator)
    return model


def random_prompt(length: int) -> list[int]:
    return random.Random(length).choices(range(VOCABULARY), k=length)


def load(folder: Path) -> PreTrainedModel:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


@torch.inference_mode()
def logits(model: PreTrainedModel, prompt: Sequence[int]) -> np.ndarray:
    return model(torch.tensor([prompt]), use_cache=False).logits[0].numpy()


@torch.inference_mode()
def greedy(model: PreTrainedModel, prompt: Sequence[int], count: int) -> list[int]:
    """Goes on past end-of-text tokens, and takes nothing from the model's generation settings."""
    tokens: list[int] = []
    cache = None
    while len(tokens) < count:
        output = model(torch.tensor([tokens[-1:] or prompt]), past_key_values=cache, use_cache=True)
        cache = output.past_key_values
        tokens.append(int(output.logits[0, -1].argmax()))
    return tokens
