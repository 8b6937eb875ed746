"""transformers' model for a file of synth_gguf.py: it undoes what llama.cpp's converter would have done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gguf
import numpy as np
import torch
import transformers

import synth_gguf
from synth_gguf import DELTA_HEAD_DIM, DELTA_KEY_HEADS, Shape

MODEL_TYPES = {"gemma3": "gemma3_text", "qwen35": "qwen3_5_text", "qwen3moe": "qwen3_moe"}
CHUNK = 1024  # tokens of a prompt at a time, which bounds the memory for attention's scores
ARCHITECTURES = {name: architecture for architecture, name in gguf.MODEL_ARCH_NAMES.items()}


def build_config(shape: Shape) -> Any:
    keys: dict[str, Any] = {key.split(".", 1)[1]: value for key, value in synth_gguf.model_metadata(shape).items()}
    settings = {
        "vocab_size": shape.vocab,
        "hidden_size": shape.width,
        "intermediate_size": shape.ffn,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "num_key_value_heads": shape.kv_heads,
        "head_dim": shape.head_dim,
        "rms_norm_eps": keys["attention.layer_norm_rms_epsilon"],
        "rope_theta": keys["rope.freq_base"],
        "tie_word_embeddings": False,
    }
    if shape.window:
        settings |= {"sliding_window": shape.window, "query_pre_attn_scalar": shape.head_dim}
    if shape.experts:
        settings |= {
            "num_experts": shape.experts,
            "num_experts_per_tok": shape.active_experts,
            "moe_intermediate_size": shape.ffn,
            "norm_topk_prob": True,
        }
    if shape.delta_heads:
        settings |= {
            "partial_rotary_factor": keys["rope.dimension_count"] / shape.head_dim,
            "linear_conv_kernel_dim": keys["ssm.conv_kernel"],
            "linear_num_key_heads": DELTA_KEY_HEADS,
            "linear_num_value_heads": shape.delta_heads,
            "linear_key_head_dim": DELTA_HEAD_DIM,
            "linear_value_head_dim": DELTA_HEAD_DIM,
        }
    return transformers.AutoConfig.for_model(MODEL_TYPES.get(shape.arch, shape.arch), **settings)


def stored_names(names: gguf.TensorNameMap, name: str) -> list[str]:
    """Of the tensors that hold a parameter, one after the other along its rows."""
    if name.endswith("experts.gate_up_proj"):
        parts = [name.replace("gate_up", half) + ".weight" for half in ("gate", "up")]
    else:
        parts = [name.replace("experts.down_proj", "experts.down_proj.weight").replace("dt_bias", "dt_proj.bias")]
    return [str(names.get_name(part, try_suffixes=[".weight", ".bias"])) for part in parts]


def group_value_heads(name: str, values: torch.Tensor, shape: Shape) -> torch.Tensor:
    """GGUF deals value heads out to the key heads in turn. transformers keeps each key head's together."""
    axis = 1 if ".out_proj." in name else 0
    first = 2 * DELTA_KEY_HEADS * DELTA_HEAD_DIM if ".in_proj_qkv." in name or ".conv1d." in name else 0
    order = torch.arange(values.shape[axis], device=values.device)
    dealt = order[first:].reshape(shape.delta_heads // DELTA_KEY_HEADS, DELTA_KEY_HEADS, -1)
    return values.index_select(axis, torch.cat([order[:first], dealt.transpose(0, 1).flatten()]))


def restore(name: str, values: torch.Tensor, shape: Shape) -> torch.Tensor:
    if shape.arch == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):  # RoPE's pairs are side by side
        return values.reshape(-1, shape.head_dim // 2, 2, shape.width).transpose(1, 2).reshape(values.shape)
    if name.endswith("linear_attn.norm.weight"):
        return values
    if shape.arch in ("gemma3", "qwen35") and name.endswith("norm.weight"):
        return values - 1
    if ".linear_attn." in name:
        return group_value_heads(name, (-values).log() if name.endswith("A_log") else values, shape)
    return values


def build_model(shape: Shape, weights: dict[str, np.ndarray], device: str) -> Any:
    """It has no embedding, since `weights` holds only the prompts' rows of that."""
    config = build_config(shape)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
            config, dtype=torch.float32, attn_implementation="eager", experts_implementation="eager"
        )
    model.model.embed_tokens = None
    model.model.rotary_emb = type(model.model.rotary_emb)(config).to(device)

    names = gguf.get_tensor_name_map(ARCHITECTURES[shape.arch], shape.layers)
    state = {}
    for name, parameter in model.named_parameters():
        parts = [torch.from_numpy(weights[stored]).to(device) for stored in stored_names(names, name)]
        values = torch.cat(parts, dim=-2) if len(parts) > 1 else parts[0]
        state[name] = restore(name, values.reshape(parameter.shape), shape)
    model.load_state_dict(state, assign=True)
    return model.eval().requires_grad_(False)


def logits_at(model: Any, embedded: torch.Tensor, positions: Sequence[int]) -> torch.Tensor:
    """[prompts, tokens, width] to [prompts, positions, 2, vocabulary]: with the last layer, and without."""
    entering: list[torch.Tensor] = []
    hook = model.model.layers[-1].register_forward_pre_hook(lambda _, inputs: entering.append(inputs[0]))
    cache, parts = None, []
    for first in range(0, embedded.shape[1], CHUNK):
        rows = [at - first for at in positions if first <= at < first + CHUNK]
        kept = torch.tensor(rows, dtype=torch.long, device=embedded.device)
        chunk = embedded[:, first : first + CHUNK]
        output = model(inputs_embeds=chunk, past_key_values=cache, use_cache=True, logits_to_keep=kept)
        cache = output.past_key_values
        parts.append(torch.stack([output.logits, model.lm_head(model.model.norm(entering.pop()[:, kept]))], dim=2))
    hook.remove()
    return torch.cat(parts, dim=1)


def log_probs(
    shape: Shape, weights: dict[str, np.ndarray], lengths: Sequence[int], wanted: Sequence[tuple[int, int]]
) -> torch.Tensor:
    """[wanted, 2, vocabulary], as in logits_at(), for pairs of a prompt and a position.

    The embedding's rows are those of the prompts, which have `lengths`, one after the other.
    """
    torch.backends.cudnn.allow_tf32 = False  # it would round the inputs of convolutions
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = build_model(shape, weights, device)
    scale = shape.width**0.5 if shape.arch == "gemma3" else 1
    embedded = torch.split(torch.from_numpy(weights["token_embd.weight"]).to(device) * scale, list(lengths))
    found: dict[tuple[int, int], torch.Tensor] = {}
    for length in set(lengths):
        prompts = [prompt for prompt, its_length in enumerate(lengths) if its_length == length]
        positions = sorted({at for prompt, at in wanted if prompt in prompts})
        logits = logits_at(model, torch.stack([embedded[prompt] for prompt in prompts]), positions)
        found |= {(prompt, at): logits[i, j] for i, prompt in enumerate(prompts) for j, at in enumerate(positions)}
    return torch.stack([found[pair] for pair in wanted]).double().log_softmax(-1)


def kl_by_row(want: torch.Tensor, logits: np.ndarray) -> np.ndarray:
    """[rows, 2]: of `logits` from each half of what log_probs() gave."""
    got = torch.from_numpy(logits).to(want.device).reshape(len(want), 1, -1).double().log_softmax(-1)
    return (want.exp() * (want - got)).sum(-1).cpu().numpy()
