"""Tiny random embedding models in both kinds of file, and what transformers makes of them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, PreTrainedModel

from support import reference_models as reference
from support import trained_tokenizers as trained
from support.gguf_files import finish_gguf

POOLING_FLAGS = {"mean": "pooling_mode_mean_tokens", "cls": "pooling_mode_cls_token", "last": "pooling_mode_lasttoken"}


def tiny_encoder(**changes: Any) -> BertModel:
    """As in model_table.py, no size is a multiple of a tile, and the epsilon is large enough to be missed."""
    sizes = {"hidden_size": 72, "intermediate_size": 100, "num_hidden_layers": 2, "num_attention_heads": 3}
    sizes |= {"vocab_size": trained.word_piece().get_vocab_size(), "max_position_embeddings": 600}
    return reference.randomize(BertModel(BertConfig(**sizes | changes, layer_norm_eps=0.01)))


def add_modules(folder: Path, pooling: dict[str, Any], after: Sequence[str] = ("Normalize",)) -> Path:
    """sentence-transformers' files, with `pooling` as the configuration of that module."""
    modules = [
        {"idx": n, "name": str(n), "path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(["Transformer", "Pooling", *after])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    return folder


def pooling_config(pooling: str) -> dict[str, bool]:
    return {flag: name == pooling for name, flag in POOLING_FLAGS.items()}


def pooling_type(pooling: str) -> int:
    return int(gguf.PoolingType[pooling.upper()])


def encoder_to_gguf(model: BertModel, tokenizer: Tokenizer, path: Path, pooling: str) -> Path:
    """The gguf package supplies the names of keys and tensors."""
    config = model.config
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType(pooling_type(pooling)))
    writer.add_token_type_count(config.type_vocab_size)
    trained.add_gguf_fields(writer, trained.word_piece_gguf_fields(tokenizer))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        if not name.startswith("pooler."):
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor.numpy())
    finish_gguf(writer)
    return path


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@torch.inference_mode()
def pooled(model: PreTrainedModel, inputs: Sequence[Sequence[int]], pooling: str) -> np.ndarray:
    """Each input runs alone, so there is no padding to mask. The vectors are not normalized."""
    pool = {"mean": lambda rows: rows.mean(0), "cls": lambda rows: rows[0], "last": lambda rows: rows[-1]}[pooling]
    states = [model.base_model(torch.tensor([tokens]), use_cache=False).last_hidden_state[0] for tokens in inputs]
    return np.array([pool(rows.double().numpy()) for rows in states])
