"""Writes a transformers model as GGUF, with the names, keys and changes of llama.cpp's converter.

What that converter leaves out of a file is left out here too, so a reader gets no help that a download would not give.
"""

from pathlib import Path

import gguf
import numpy as np
import torch
from transformers import PreTrainedModel

from support.gguf_converter import metadata, tensors, vocabulary
from support.gguf_converter.names import architecture_of
from support.gguf_files import finish_gguf

Type = gguf.GGMLQuantizationType

_NEVER_QUANTIZED = ("position_embd", "ffn_gate_inp", "ssm_conv1d", "ssm_x", "ssm_dt")


def convert(
    model: PreTrainedModel,
    path: Path,
    matrix_type: Type = Type.F32,
    tokenizer: Path | None = None,
    *,
    expert_type: Type | None = None,
    fuse_experts: bool = False,
    fuse_qkv: bool = False,
    draft_layer: dict[str, np.ndarray] | bool = False,
    pooling_type: int | None = None,
) -> Path:
    """`tokenizer` is the tokenizer.json of GPT-2 or SmolLM2; without one, the tokens are made up.

    `fuse_experts` keeps gate and up in one tensor, and `fuse_qkv` joins Q, K and V in the layers that have all three.
    `draft_layer` appends Qwen3.5's layer that predicts a second token: these tensors, or else a copy of another.
    """
    config = model.config
    architecture = architecture_of(config)
    writer = gguf.GGUFWriter(path, architecture)
    keys, stored = metadata.keys(config), dict(tensors.stored(model, fuse_experts))
    if pooling_type is not None:
        keys["pooling_type"] = pooling_type
    if fuse_qkv:
        _fuse_qkv(stored)
    if draft_layer:
        keys |= {"block_count": config.num_hidden_layers + 1, "nextn_predict_layers": 1}
        stored |= draft_layer if isinstance(draft_layer, dict) else tensors.draft_layer(config, stored)
    for key, value in keys.items():
        _add_key(writer, f"{architecture}.{key}", value)
    vocabulary.add(writer, config, tokenizer)

    for name, values in stored.items():
        kind = Type.F32
        if values.ndim > 1 and name.endswith(".weight") and not any(part in name for part in _NEVER_QUANTIZED):
            kind = expert_type if expert_type and "_exps" in name else matrix_type
        writer.add_tensor(name, gguf.quantize(np.ascontiguousarray(values), kind), raw_dtype=kind)
    finish_gguf(writer)
    return path


def load_quantized_weights(model: PreTrainedModel, path: Path) -> None:
    """Replaces the weights that a converted file holds in fewer bits by what the gguf package decodes them to."""
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    fused = any("gate_up_exps" in name for name in stored)
    for name, parameter in model.named_parameters():
        weights = parameter.detach().clone().numpy()
        # Converting the weights' own indices shows where each one went.
        indices = np.arange(weights.size, dtype=np.int32).reshape(weights.shape)
        for target, sources in tensors.placed(model.config, name, indices, fused):
            tensor = stored[target]
            if tensor.tensor_type != Type.F32:
                weights.put(sources, gguf.dequantize(tensor.data, tensor.tensor_type))
        parameter.data = torch.from_numpy(weights)


def _fuse_qkv(stored: dict[str, np.ndarray]) -> None:
    for name in [name for name in stored if ".attn_v." in name]:
        parts = [stored.pop(name.replace("attn_v", part)) for part in ("attn_q", "attn_k", "attn_v")]
        stored[name.replace("attn_v", "attn_qkv")] = np.concatenate(parts)


def _add_key(writer: gguf.GGUFWriter, key: str, value: metadata.Value) -> None:
    adders = {
        bool: writer.add_bool,
        int: writer.add_uint32,
        float: writer.add_float32,
        str: writer.add_string,
        list: writer.add_array,
    }
    adders[type(value)](key, value)
