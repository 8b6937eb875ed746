"""Writes a transformers Llama, Mistral or GPT-2 model as GGUF, laid out as llama.cpp expects."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from transformers import PreTrainedConfig, PreTrainedModel

Type = gguf.GGMLQuantizationType

_CONV1D = ("c_attn.weight", "c_proj.weight", "c_fc.weight")  # GPT-2 stores these as [in, out]
_SUFFIXES = (".weight", ".bias")


def convert(model: PreTrainedModel, path: Path, matrix_type: Type = Type.F32, tokenizer: Path | None = None) -> Path:
    """`tokenizer` is a tokenizer.json that splits text as GPT-2 does. Only llama.cpp needs one."""
    config = model.config
    architecture = gguf.MODEL_ARCH.GPT2 if config.model_type == "gpt2" else gguf.MODEL_ARCH.LLAMA
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if architecture == gguf.MODEL_ARCH.GPT2:
        writer.add_feed_forward_length(config.n_inner or 4 * config.n_embd)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
    else:
        _add_llama_settings(writer, config)
        _add_rope(writer, model)
    if tokenizer:
        _add_tokenizer(writer, tokenizer, config.eos_token_id)

    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, values in _tensors(model):
        stored = names.get_name(name, try_suffixes=_SUFFIXES)
        kind = matrix_type if values.ndim == 2 and stored != "position_embd.weight" else Type.F32
        writer.add_tensor(stored, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def load_gpt2_weights(model: PreTrainedModel, path: Path) -> None:
    """Replaces the model's weights by those of a converted file, dequantized."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, model.config.num_hidden_layers)
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for name, parameter in model.named_parameters():
        tensor = stored[names.get_name(name, try_suffixes=_SUFFIXES)]
        values = torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
        parameter.data = values.T if name.endswith(_CONV1D) else values


def _tensors(model: PreTrainedModel) -> Iterator[tuple[str, np.ndarray]]:
    """A tied head is no parameter of its own, and so is left out."""
    for name, parameter in model.named_parameters():
        values = parameter.detach().float().numpy()
        if name.endswith(_CONV1D):
            values = values.T
        if ".q_proj." in name or ".k_proj." in name:  # RoPE's pairs become neighbours
            values = values.reshape(-1, 2, model.config.head_dim // 2, *values.shape[1:]).swapaxes(1, 2)
            values = values.reshape(parameter.shape)
        yield name, np.ascontiguousarray(values)


def _add_llama_settings(writer: gguf.GGUFWriter, config: PreTrainedConfig) -> None:
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if window := getattr(config, "sliding_window", None):
        writer.add_sliding_window(window)


def _add_rope(writer: gguf.GGUFWriter, model: PreTrainedModel) -> None:
    rope, rotary = model.config.rope_parameters, model.model.rotary_emb
    writer.add_rope_dimension_count(model.config.head_dim)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif rope["rope_type"] == "llama3":
        unscaled: torch.Tensor = rotary.compute_default_rope_parameters(model.config)[0]
        writer.add_tensor("rope_freqs.weight", (unscaled / rotary.inv_freq).numpy())
    else:
        assert rope["rope_type"] == "default", rope


def _add_tokenizer(writer: gguf.GGUFWriter, file: Path, end_of_text: int) -> None:
    bpe = json.loads(file.read_text(encoding="utf-8"))["model"]
    tokens = sorted(bpe["vocab"], key=bpe["vocab"].get)
    types = [gguf.TokenType.NORMAL] * len(tokens)
    types[end_of_text] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in bpe["merges"]])
    writer.add_bos_token_id(end_of_text)
    writer.add_eos_token_id(end_of_text)
