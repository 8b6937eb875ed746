"""A real Llama GGUF whose next token depends on the latest one alone, so that a test knows each reply."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import gguf
import numpy as np

from support.gguf_files import finish_gguf

BOS, EOS = 256, 257  # the ids below are bytes
VOCABULARY = 258
WIDTH = 264

# A prompt that ends with a chain's first byte gets the rest as its reply. "x" goes on for ever; others end at once.
CHAINS = [b"abc", "1é語".encode(), b"!\x1b[2J\x07\r\xc2\x9b.", b"xx"]
TEMPLATE = "{% for message in messages %}{{ bos_token + message.role[0] + message.content }}{% endfor %}"


def write_chain_model(
    path: Path,
    architecture: str = "llama",
    template: str | None = TEMPLATE,
    norm: float = 1.0,
    add_bos: bool = True,
    chains: Sequence[Sequence[int]] = CHAINS,
    added: Sequence[str] = (),
    added_type: gguf.TokenType = gguf.TokenType.USER_DEFINED,
    suppressed: Sequence[int] = (),
    context: int = 100_000,
    pooling: gguf.PoolingType | None = None,
    token_ids: Mapping[str, int] | None = None,
    head_dim: int = 8,
) -> Path:
    """The `added` tokens have the ids from VOCABULARY on."""
    size = VOCABULARY + len(added)
    width = -(-max(size, WIDTH) // head_dim) * head_dim
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(context)
    if pooling:
        writer.add_pooling_type(pooling)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(8)
    writer.add_block_count(1)
    writer.add_head_count(width // head_dim)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)

    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"<0x{byte:02X}>" for byte in range(256)] + ["<s>", "</s>", *added])
    writer.add_token_types([gguf.TokenType.BYTE] * 256 + [gguf.TokenType.CONTROL] * 2 + [added_type] * len(added))
    writer.add_token_scores([0.0] * size)
    writer.add_bos_token_id(BOS)
    writer.add_eos_token_id(EOS)
    writer.add_add_bos_token(add_bos)
    writer.add_add_space_prefix(False)
    if suppressed:
        writer.add_array("tokenizer.ggml.suppress_tokens", list(suppressed))
    for role, token in (token_ids or {}).items():
        writer.add_uint32(f"tokenizer.ggml.{role}_token_id", token)
    if template is not None:
        writer.add_chat_template(template)

    successors = dict(pair for chain in chains for pair in itertools.pairwise(chain))
    output = np.zeros((size, width), np.float32)
    for token in range(size):
        output[successors.get(token, EOS), token] = 1
    writer.add_tensor("token_embd.weight", np.eye(size, width, dtype=np.float32))
    writer.add_tensor("output_norm.weight", np.full(width, norm, np.float32))
    writer.add_tensor("output.weight", output)
    silent_layer = {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (head_dim, width),
        "attn_v": (head_dim, width),
        "attn_output": (width, width),
        "ffn_norm": (width,),
        "ffn_gate": (8, width),
        "ffn_up": (8, width),
        "ffn_down": (width, 8),
    }
    for name, shape in silent_layer.items():
        writer.add_tensor(f"blk.0.{name}.weight", np.zeros(shape, np.float32))

    finish_gguf(writer)
    return path


def write_thinking_model(path: Path, marker_type: gguf.TokenType) -> Path:
    """Its prompt opens the reasoning, or closes it too. It thinks "hm", and answers "OK"."""
    template = TEMPLATE + "<think>{{ '</think>' if enable_thinking is false }}"
    chain = [VOCABULARY, *b"hm", VOCABULARY + 1, *b"\nOK"]
    markers = ["<think>", "</think>"]
    return write_chain_model(path, template=template, chains=[chain], added=markers, added_type=marker_type)
