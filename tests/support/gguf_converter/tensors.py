"""The tensors of a GGUF file: transformers' own, as llama.cpp's converter changes them, and those that it adds."""

from collections.abc import Iterator

import numpy as np
from transformers import PreTrainedConfig, PreTrainedModel

from support.gguf_converter.names import architecture_of, stored_name

Tensors = Iterator[tuple[str, np.ndarray]]

_ADJACENT_ROPE_PAIRS = ("llama", "granite", "smollm3")
_NORMS_STORED_MINUS_ONE = ("gemma2", "gemma3", "qwen35", "qwen35moe")
_NEVER_ROTATED = 1e30  # as a divisor of RoPE's frequency


def stored(model: PreTrainedModel, fuse_experts: bool) -> Tensors:
    config = model.config
    yield from _rope_divisors(model)
    for name, tensor in model.state_dict().items():
        if name != "lm_head.weight" or not config.tie_word_embeddings:
            yield from placed(config, name, _folded(config, name, tensor.float().numpy()), fuse_experts)


def placed(config: PreTrainedConfig, name: str, values: np.ndarray, fuse_experts: bool) -> Tensors:
    """The same numbers, under GGUF's names and in its order."""
    architecture, target = architecture_of(config), stored_name(config, name)
    values = _rearranged(config, name, values)
    stays_fused = {"gemma4": True, "gpt-oss": False}.get(architecture, fuse_experts)
    if "gate_up_exps" in target and not stays_fused:
        gate, up = (values[:, 0::2], values[:, 1::2]) if architecture == "gpt-oss" else np.split(values, 2, axis=1)
        yield target.replace("gate_up", "gate"), gate
        yield target.replace("gate_up", "up"), up
    else:
        yield target, values


def draft_layer(config: PreTrainedConfig, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One more attention layer, and what feeds it. Nothing here may reach the logits."""
    source, target = f"blk.{config.layer_types.index('full_attention')}.", f"blk.{config.num_hidden_layers}."
    layer = {name.removeprefix(source): values for name, values in tensors.items() if name.startswith(source)}
    width = config.hidden_size
    layer["nextn.eh_proj.weight"] = np.ones((width, 2 * width), np.float32)
    layer |= {f"nextn.{norm}.weight": np.ones(width, np.float32) for norm in ("enorm", "hnorm", "shared_head_norm")}
    return {target + name: values for name, values in layer.items()}


def _folded(config: PreTrainedConfig, name: str, values: np.ndarray) -> np.ndarray:
    """With the arithmetic done that depends on weights alone."""
    if name.endswith(".A_log"):
        return -np.exp(values)
    if architecture_of(config) in _NORMS_STORED_MINUS_ONE and name.endswith("norm.weight"):
        return values if ".linear_attn." in name else values + 1
    return values


def _rearranged(config: PreTrainedConfig, name: str, values: np.ndarray) -> np.ndarray:
    architecture = architecture_of(config)
    if architecture == "gpt2" and name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight")):
        return values.T  # from [in, out]
    if architecture == "gpt-oss" and name.endswith(("experts.gate_up_proj", "experts.down_proj")):
        return values.swapaxes(1, 2)  # from [experts, in, out]
    if architecture in _ADJACENT_ROPE_PAIRS and (".q_proj." in name or ".k_proj." in name):
        heads = config.num_attention_heads if ".q_proj." in name else config.num_key_value_heads
        return values.reshape(heads, 2, len(values) // heads // 2, -1).swapaxes(1, 2).reshape(values.shape)
    if name.endswith("conv1d.weight"):
        values = values[:, 0]
    if ".linear_attn." in name and ".norm." not in name:
        return _deal_value_heads(config, name, values)
    return values


def _deal_value_heads(config: PreTrainedConfig, name: str, values: np.ndarray) -> np.ndarray:
    """transformers keeps a key head's value heads together. In GGUF, value head h has key head h mod key_heads."""
    key_heads, value_heads = config.linear_num_key_heads, config.linear_num_value_heads
    axis = 1 if ".out_proj." in name else 0
    first = 2 * key_heads * config.linear_key_head_dim if ".in_proj_qkv." in name or ".conv1d." in name else 0
    order = np.arange(values.shape[axis])
    order[first:] = order[first:].reshape(key_heads, value_heads // key_heads, -1).swapaxes(0, 1).flatten()
    return values.take(order, axis)


def _rope_divisors(model: PreTrainedModel) -> Tensors:
    rope = getattr(model.config, "rope_parameters", None) or {}
    match rope.get("full_attention", rope).get("rope_type"):
        case "llama3":
            rotary = model.model.rotary_emb
            unscaled, _ = rotary.compute_default_rope_parameters(model.config)
            yield "rope_freqs.weight", (unscaled / rotary.inv_freq).numpy()
        case "proportional":
            turns = model.model.rotary_emb.full_attention_inv_freq.numpy() != 0
            yield "rope_freqs.weight", np.where(turns, 1, _NEVER_ROTATED).astype(np.float32)
        case "longrope":
            yield "rope_factors_long.weight", np.array(rope["long_factor"], np.float32)
            yield "rope_factors_short.weight", np.array(rope["short_factor"], np.float32)
