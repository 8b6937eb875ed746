"""The keys that describe a model, without the architecture's name before them. Python's types give GGUF's."""

import math
from collections.abc import Callable
from typing import Any

from transformers import PreTrainedConfig

from support.gguf_converter.names import architecture_of

Value = bool | int | float | str | list[int] | list[bool]
Keys = dict[str, Value | None]


def keys(config: PreTrainedConfig) -> dict[str, Value]:
    found = {"block_count": config.num_hidden_layers, "embedding_length": config.hidden_size}
    for part in _PARTS[architecture_of(config)]:
        found |= part(config)
    return {key: value for key, value in found.items() if value is not None}


def _first(config: PreTrainedConfig, *names: str) -> Any:
    """The first of these that config.json would hold."""
    saved = config.to_dict()
    return next((saved[name] for name in names if saved.get(name) is not None), None)


def _decoder(config: PreTrainedConfig) -> Keys:
    return {
        "context_length": config.max_position_embeddings,
        "feed_forward_length": _first(config, "intermediate_size"),
        "attention.head_count": config.num_attention_heads,
        "attention.head_count_kv": _first(config, "num_key_value_heads"),
        "attention.key_length": _first(config, "head_dim"),
        "attention.value_length": _first(config, "head_dim"),
        "attention.layer_norm_rms_epsilon": config.rms_norm_eps,
        "expert_count": _first(config, "num_local_experts", "num_experts"),
        "expert_used_count": _first(config, "num_experts_per_tok", "top_k_experts"),
        "expert_feed_forward_length": _first(config, "moe_intermediate_size"),
        "expert_shared_feed_forward_length": _first(config, "shared_expert_intermediate_size"),
    } | _rope(config.rope_parameters)


def _rope(parameters: dict[str, Any]) -> Keys:
    rope = parameters.get("full_attention", parameters)
    found = {
        "rope.freq_base": float(rope["rope_theta"]),
        "rope.freq_base_swa": parameters.get("sliding_attention", {}).get("rope_theta"),
    }
    if rope["rope_type"] in ("linear", "yarn"):
        found |= {"rope.scaling.type": rope["rope_type"], "rope.scaling.factor": rope["factor"]}
    if rope["rope_type"] == "yarn":
        found |= {
            "rope.scaling.original_context_length": rope["original_max_position_embeddings"],
            "rope.scaling.yarn_attn_factor": rope.get("attention_factor"),
            "rope.scaling.yarn_beta_fast": rope.get("beta_fast"),
            "rope.scaling.yarn_beta_slow": rope.get("beta_slow"),
        }
    return found


def _rotated(config: PreTrainedConfig) -> Keys:
    head_size = _first(config, "head_dim") or config.hidden_size // config.num_attention_heads
    return {"rope.dimension_count": int(head_size * config.rope_parameters.get("partial_rotary_factor", 1))}


def _window(config: PreTrainedConfig) -> Keys:
    return {"attention.sliding_window": config.sliding_window}


def _llama(config: PreTrainedConfig) -> Keys:
    """Mistral's window is the one key here that llama.cpp's converter does not write."""
    window = config.sliding_window if config.model_type == "mistral" else None
    return {"vocab_size": config.vocab_size, "attention.sliding_window": window} | _rotated(config)


def _granite(config: PreTrainedConfig) -> Keys:
    return {
        "attention.scale": config.attention_multiplier,
        "embedding_scale": config.embedding_multiplier,
        "residual_scale": config.residual_multiplier,
        "logit_scale": config.logits_scaling,
    }


def _delta_net(config: PreTrainedConfig) -> Keys:
    return {
        "rope.dimension_sections": [*config.rope_parameters.get("mrope_section", [11, 11, 10]), 0],
        "full_attention_interval": config.layer_types.index("full_attention") + 1,
        "ssm.conv_kernel": config.linear_conv_kernel_dim,
        "ssm.state_size": config.linear_key_head_dim,
        "ssm.group_count": config.linear_num_key_heads,
        "ssm.time_step_rank": config.linear_num_value_heads,
        "ssm.inner_size": config.linear_num_value_heads * config.linear_value_head_dim,
    }


def _logit_cap(config: PreTrainedConfig) -> Keys:
    return {"final_logit_softcapping": config.final_logit_softcapping}


def _gemma2(config: PreTrainedConfig) -> Keys:
    return {"attn_logit_softcapping": config.attn_logit_softcapping, "rope.freq_base": None}


def _gemma4(config: PreTrainedConfig) -> Keys:
    local, full = config.per_layer_config["sliding_attention"], config.per_layer_config["full_attention"]
    is_local = [kind == "sliding_attention" for kind in config.layer_types]
    found = {
        "attention.shared_kv_layers": config.num_kv_shared_layers,
        "attention.sliding_window_pattern": is_local,
        "embedding_length_per_layer_input": config.hidden_size_per_layer_input,
    }
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        found |= {key: full.head_dim, f"{key}_swa": local.head_dim}
    if config.use_double_wide_mlp:
        own, shared = config.num_hidden_layers - config.num_kv_shared_layers, config.num_kv_shared_layers
        found["feed_forward_length"] = [config.intermediate_size] * own + [2 * config.intermediate_size] * shared
    if config.attention_k_eq_v:
        found["attention.head_count_kv"] = [(local if each else full).num_key_value_heads for each in is_local]
    return found


def _phi3(config: PreTrainedConfig) -> Keys:
    original = config.original_max_position_embeddings
    found = {"attention.sliding_window": config.sliding_window or 0, "rope.scaling.original_context_length": original}
    if config.rope_parameters["rope_type"] == "longrope":
        stretch = config.max_position_embeddings / original
        found["rope.scaling.attn_factor"] = math.sqrt(1 + math.log(stretch, original))
    return found


def _gpt_oss(config: PreTrainedConfig) -> Keys:
    return {"expert_feed_forward_length": config.intermediate_size}


def _gpt2(config: PreTrainedConfig) -> Keys:
    return {
        "context_length": config.n_positions,
        "feed_forward_length": config.n_inner or 4 * config.n_embd,
        "attention.head_count": config.n_head,
        "attention.layer_norm_epsilon": config.layer_norm_epsilon,
    }


def _mamba(config: PreTrainedConfig) -> Keys:
    return {
        "context_length": 2**20,
        "feed_forward_length": 0,
        "attention.head_count": 0,
        "attention.layer_norm_rms_epsilon": config.layer_norm_epsilon,
        "ssm.conv_kernel": config.conv_kernel,
        "ssm.inner_size": config.intermediate_size,
        "ssm.state_size": config.state_size,
        "ssm.time_step_rank": config.time_step_rank,
        "ssm.dt_b_c_rms": False,
    }


_PARTS: dict[str, list[Callable[[PreTrainedConfig], Keys]]] = {
    "gemma2": [_decoder, _window, _logit_cap, _gemma2],
    "gemma3": [_decoder, _window, _logit_cap],
    "gemma4": [_decoder, _window, _logit_cap, _gemma4],
    "gpt-oss": [_decoder, _window, _gpt_oss],
    "gpt2": [_gpt2],
    "granite": [_decoder, _llama, _granite],
    "llama": [_decoder, _llama],
    "mamba": [_mamba],
    "olmo2": [_decoder],
    "phi3": [_decoder, _rotated, _phi3],
    "qwen2": [_decoder],
    "qwen3": [_decoder],
    "qwen35": [_decoder, _rotated, _delta_net],
    "qwen35moe": [_decoder, _rotated, _delta_net],
    "qwen3moe": [_decoder],
    "smollm3": [_decoder, _llama],
}
