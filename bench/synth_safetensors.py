#!/usr/bin/env python3
"""Write a checkpoint folder with a Qwen3.5 model's shapes and random bf16 weights, laid out as the published ones are.

It is what a first start quantizes, on a host that cannot download models. The tokenizer is Qwen3.5's pipeline over
made-up merges. Needs only numpy.

    synth_safetensors.py qwen3.5-9b FOLDER [--layers N] [--vocab N]
"""

import argparse
import itertools
import json
import math
import string
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from synth_gguf import DELTA_HEAD_DIM, DELTA_KEY_HEADS, POOL_WEIGHTS, SHAPES, WEIGHT_STD, Shape, Tensor, model_tensors

SHARD_BYTES = 1 << 30  # smaller than the published ones, since each gets a thread
CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
SPARE_ROWS = 273  # of the embedding, which no token has
SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# By GGUF's name.
MODULES = {
    "token_embd": "embed_tokens",
    "output_norm": "norm",
    "attn_norm": "input_layernorm",
    "post_attention_norm": "post_attention_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "attn_q_norm": "self_attn.q_norm",
    "attn_k_norm": "self_attn.k_norm",
    "attn_qkv": "linear_attn.in_proj_qkv",
    "attn_gate": "linear_attn.in_proj_z",
    "ssm_alpha": "linear_attn.in_proj_a",
    "ssm_beta": "linear_attn.in_proj_b",
    "ssm_conv1d": "linear_attn.conv1d",
    "ssm_dt.bias": "linear_attn.dt_bias",
    "ssm_a": "linear_attn.A_log",
    "ssm_norm": "linear_attn.norm",
    "ssm_out": "linear_attn.out_proj",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def as_published(tensor: Tensor) -> Tensor:
    """With transformers' name, its shape outermost first, and a constant in the form that it stores."""
    stem = tensor.name.removesuffix(".weight")
    ending = tensor.name.removeprefix(stem)
    *place, module = stem.split(".", 2)
    shape, constant = tensor.dims[::-1], tensor.constant
    if module == "output":
        return Tensor("lm_head.weight", shape, "f16")
    if module == "ssm_conv1d":
        shape = (shape[0], 1, shape[1])
    if constant is not None and module == "ssm_a":
        constant = math.log(-constant)
    if constant is not None and module.endswith("_norm") and module != "ssm_norm":
        constant -= 1
    layer = f"layers.{place[1]}." if place else ""
    return Tensor(f"model.language_model.{layer}{MODULES[module]}{ending}", shape, "f16", constant)


def to_bf16(values: np.ndarray) -> np.ndarray:
    return (values.astype("<f4").view("<u4") >> 16).astype("<u2")


def write_shard(path: Path, tensors: list[Tensor], pool: np.ndarray, seed: int) -> None:
    ends = itertools.accumulate(tensor.size for tensor in tensors)
    entries = {
        t.name: {"dtype": "BF16", "shape": t.dims, "data_offsets": [e - t.size, e]} for t, e in zip(tensors, ends)
    }
    header = json.dumps({"__metadata__": {"format": "pt"}} | entries).encode()
    header += b" " * (-len(header) % 8)
    rng = np.random.default_rng(seed)
    with open(path, "wb") as out:
        out.write(struct.pack("<Q", len(header)) + header)
        for tensor in tensors:
            values = pool if tensor.constant is None else to_bf16(np.full(tensor.size, tensor.constant))
            left = tensor.size
            while left:
                left -= out.write(values[rng.integers(len(values) // 2) :][: left // 2].data)


def write_weights(folder: Path, s: Shape) -> None:
    shards: list[list[Tensor]] = [[]]
    for tensor in map(as_published, model_tensors(s, "f16")):
        if sum(earlier.size for earlier in shards[-1]) >= SHARD_BYTES:
            shards.append([])
        shards[-1].append(tensor)
    names = [f"model-{index + 1:05}-of-{len(shards):05}.safetensors" for index in range(len(shards))]
    pool = to_bf16(np.random.default_rng(0).standard_normal(POOL_WEIGHTS, np.float32) * WEIGHT_STD)
    with ThreadPoolExecutor(len(shards)) as threads:
        list(threads.map(lambda i: write_shard(folder / names[i], shards[i], pool, i), range(len(shards))))
    index = {
        "metadata": {"total_size": sum(tensor.size for shard in shards for tensor in shard)},
        "weight_map": {tensor.name: name for name, shard in zip(names, shards) for tensor in shard},
    }
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))


def config(s: Shape, end_of_text: int) -> dict[str, object]:
    rope = {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25}
    text = {
        "model_type": "qwen3_5_text",
        "dtype": "bfloat16",
        "vocab_size": s.vocab,
        "hidden_size": s.width,
        "intermediate_size": s.ffn,
        "num_hidden_layers": s.layers,
        "layer_types": ["linear_attention" if (index + 1) % 4 else "full_attention" for index in range(s.layers)],
        "num_attention_heads": s.heads,
        "num_key_value_heads": s.kv_heads,
        "head_dim": s.head_dim,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": DELTA_HEAD_DIM,
        "linear_value_head_dim": DELTA_HEAD_DIM,
        "linear_num_key_heads": DELTA_KEY_HEADS,
        "linear_num_value_heads": s.delta_heads,
        "max_position_embeddings": 262144,
        "rms_norm_eps": 1e-6,
        "rope_parameters": rope | {"mrope_section": [11, 11, 10], "mrope_interleaved": True},
        "eos_token_id": end_of_text,
    }
    return {"model_type": "qwen3_5", "text_config": text, "tie_word_embeddings": s.tied}


def byte_alphabet() -> list[str]:
    """How byte-level vocabularies spell the 256 bytes: printable ones as they are, and the others from U+0100 on."""
    printable = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    return [chr(code) for code in printable + list(range(256, 512 - len(printable)))]


def made_up_words() -> Iterator[str]:
    """All strings of letters, with or without a space in front, from the shortest up."""
    for length in itertools.count(1):
        for rest in itertools.product(string.ascii_lowercase, repeat=length):
            yield from (first + "".join(rest) for first in "Ġ" + string.ascii_lowercase)


def tokenizer(size: int) -> dict[str, object]:
    words = list(itertools.islice(made_up_words(), size - 256))
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False) | {"special": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    split = {"type": "Split", "pattern": {"Regex": SPLIT}, "behavior": "Isolated", "invert": False}
    return {
        "version": "1.0",
        "added_tokens": [{"id": size + index, "content": text} | flags for index, text in enumerate(CONTROLS)],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {text: index for index, text in enumerate(byte_alphabet() + words)},
            "merges": [f"{word[:-1]} {word[-1]}" for word in words],
        },
    }


def write_folder(folder: Path, s: Shape) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_weights(folder, s)
    plain_tokens = s.vocab - SPARE_ROWS - len(CONTROLS)
    files = {
        "tokenizer.json": tokenizer(plain_tokens),
        "tokenizer_config.json": {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "chat_template": TEMPLATE},
        "config.json": config(s, end_of_text=plain_tokens),
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shape", choices=[name for name, shape in SHAPES.items() if shape.arch == "qwen35"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, help="keep only this many layers")
    parser.add_argument("--vocab", type=int, help="keep only this many rows of the embedding and the head")
    args = parser.parse_args()
    if args.vocab is not None and args.vocab < 1024:
        parser.error("--vocab must be 1024 or more")
    shape = SHAPES[args.shape]
    write_folder(args.folder, replace(shape, layers=args.layers or shape.layers, vocab=args.vocab or shape.vocab))


if __name__ == "__main__":
    main()
