"""A GGUF file's tokenizer. llama.cpp loads no model without one."""

import json
from pathlib import Path

import gguf
from transformers import PreTrainedConfig


def add(writer: gguf.GGUFWriter, config: PreTrainedConfig, tokenizer: Path | None) -> None:
    if tokenizer:
        _add_byte_level_bpe(writer, json.loads(tokenizer.read_text(encoding="utf-8")))
    else:
        writer.add_tokenizer_model("llama")
        writer.add_token_list([f"t{index}" for index in range(config.vocab_size)])
        writer.add_token_scores([0.0] * config.vocab_size)
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)


def _add_byte_level_bpe(writer: gguf.GGUFWriter, tokenizer: dict) -> None:
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    isolates_digits = tokenizer["pre_tokenizer"]["type"] == "Sequence"
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm" if isolates_digits else "gpt-2")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(ids))])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
