"""transformers as the reference, and tiny random models for it."""

import copy
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

from support.gguf_converter import convert
from support.model_table import VARIANTS, VOCABULARY

transformers.logging.disable_progress_bar()

PLAIN_F32 = {"dtype": torch.float32, "attn_implementation": "eager", "experts_implementation": "eager"}

# The mean and the spread of the tensors whose names end so, where the usual ones would hide something.
_DISTRIBUTIONS = {
    "conv1d.weight": (0, 0.5),
    "A_log": (-1.5, 1),  # from a memory of one token to one of dozens
    "dt_bias": (0, 1),
    "linear_attn.out_proj.weight": (0, 0.04),  # any louder, and each layer multiplies the last one's rounding errors
    "dt_proj.bias": (-1, 1),
    "dt_proj.weight": (0, 0.3),
    "sinks": (1, 1),
    "mlp.gate.weight": (0, 0.25),  # routers, which then prefer some of the chosen experts to others
    "router.proj.weight": (0, 2),
}
# Its experts clamp their inputs at 7.
_GPT_OSS_DISTRIBUTIONS = {"experts.gate_up_proj": (0, 0.5), "experts.down_proj": (0, 0.015), "down_proj_bias": (0, 0.3)}


def tiny_model(variant: str, **changes: Any) -> PreTrainedModel:
    """A row of the table."""
    row = VARIANTS[variant]
    return random_model(AutoConfig.for_model(row.model_type, **copy.deepcopy(row.settings | changes)))


def random_model(config: PreTrainedConfig) -> PreTrainedModel:
    return randomize(AutoModelForCausalLM.from_config(config, **PLAIN_F32))


def randomize(model: PreTrainedModel) -> PreTrainedModel:
    """Every weight matters: transformers would start biases at 0, norms at 1 and attention nearly flat."""
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.state_dict().items():
        tensor.normal_(*_distribution(model.config, name, tensor), generator=generator)
    return model.eval()


def _distribution(config: PreTrainedConfig, name: str, initial: torch.Tensor) -> tuple[float, float]:
    special = _DISTRIBUTIONS | (_GPT_OSS_DISTRIBUTIONS if config.model_type == "gpt_oss" else {})
    for ending, distribution in special.items():
        if name.endswith(ending):
            return distribution
    if config.model_type.startswith("gemma4") and name.endswith("q_norm.weight"):  # all that scales its scores
        return len(initial) ** -0.5, 0.3 * len(initial) ** -0.5
    if name.endswith("bias"):
        return 0, 0.3
    if initial.ndim > 1:
        return 0, config.hidden_size**-0.5
    return float(initial.mean()), 0.3  # a scale, which some families store minus 1


def save(model: PreTrainedModel, folder: Path, kind: str = "safetensors") -> Path:
    if kind == "gguf":
        return convert(model, folder / "model.gguf")
    model.save_pretrained(folder)
    return folder


def random_prompt(length: int) -> list[int]:
    return random.Random(length).choices(range(VOCABULARY), k=length)


def load(folder: Path) -> PreTrainedModel:
    return AutoModelForCausalLM.from_pretrained(folder, **PLAIN_F32)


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


def greedy_without_cache(model: PreTrainedModel, prompt: Sequence[int], count: int) -> list[int]:
    """Runs the whole sequence for each token, which suits every kind of state, and angles that change with length."""
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(logits(model, tokens)[-1].argmax()))
    return tokens[len(prompt) :]


def surprisals(scores: np.ndarray, tokens: Sequence[int]) -> torch.Tensor:
    """In nats, of every token but the first. `scores` are the logits after each."""
    predictions = torch.tensor(scores[:-1]).double()
    return torch.nn.functional.cross_entropy(predictions, torch.tensor(tokens[1:]), reduction="none")


def perplexity(model: PreTrainedModel, windows: Sequence[Sequence[int]]) -> float:
    """Of every token but the first of its window."""
    return float(torch.cat([surprisals(logits(model, window), window) for window in windows]).mean().exp())
