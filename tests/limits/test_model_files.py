"""The limits of model files, tokenizers and recipes."""

import contextlib
import json
import re
import shutil
import struct
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from support.mock_hub import REPO, MockHub, Reply

CHECKPOINT = Path(__file__).parent.parent / "compatibility" / "samples" / "models" / "checkpoint"
U8, U32, STRING, ARRAY = 0, 4, 8, 9
HUGE = 1 << 40


def text(string: str) -> bytes:
    return struct.pack("<Q", len(string)) + string.encode()


def key(name: str, value: int | str | list[str]) -> bytes:
    if isinstance(value, list):
        return text(name) + struct.pack("<IIQ", ARRAY, STRING, len(value)) + b"".join(map(text, value))
    if isinstance(value, str):
        return text(name) + struct.pack("<I", STRING) + text(value)
    return text(name) + struct.pack("<II", U32, value)


def start(tensors: int, keys: int) -> bytes:
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def with_keys(*keys: bytes) -> bytes:
    return start(0, len(keys)) + b"".join(keys)


def embedding_of(rows: int) -> bytes:
    keys = key("general.architecture", "llama") + key("llama.block_count", 1)
    return start(1, 2) + keys + text("token_embd.weight") + struct.pack("<IQQIQ", 2, 1, rows, 0, 0)


LLAMA, PIECES = key("general.architecture", "llama"), key("tokenizer.ggml.model", "llama")
TWO_PARTS = key("split.count", 2), key("split.no", 0)
MANY_TOKENS = text("tokenizer.ggml.tokens") + struct.pack("<IIQ", ARRAY, STRING, 2_000_001)

# The command, how the file begins, and the message. Zeros follow, which take no room on the disk.
GGUF_CASES = {
    "header": ("inspect", start(0, 1) + text("k") + struct.pack("<IQ", STRING, 260_000_000), "header.*256000000"),
    "keys": ("inspect", start(0, HUGE), "keys.*1048576"),
    "tensors": ("inspect", start(HUGE, 0), "tensors.*1048576"),
    "key": ("inspect", start(0, 1) + struct.pack("<Q", 65_536), "in a name.*65535"),
    "tensor name": ("inspect", start(1, 0) + struct.pack("<Q", 65_536), "in a name.*65535"),
    "array": ("inspect", start(0, 1) + text("k") + struct.pack("<IIQ", ARRAY, U8, HUGE), "in an array.*16777216"),
    "nesting": ("inspect", start(0, 1) + text("k") + b"\x09\0\0\0" + struct.pack("<IQ", ARRAY, 1) * 9, "nested.* 8"),
    "dimensions": ("inspect", start(1, 0) + text("t") + struct.pack("<I", 5), "dimensions.* 4"),
    "parts": ("inspect", with_keys(key("split.count", 65_536)), "split.count.*65535"),
    "tensors in all parts": (
        "inspect",
        with_keys(*TWO_PARTS, key("split.tensors.count", (1 << 20) + 1)),
        "split.tensors.count.*1048576",
    ),
    "settings": ("run", with_keys(LLAMA, *(key(f"llama.{n}", 1) for n in range(1025))), "settings.*1024"),
    "vocabulary": ("run", embedding_of((1 << 24) + 1), "embedding.*16777216"),
    "tokens": ("tokenize", start(0, 2) + PIECES + MANY_TOKENS, "tokens.*2000000"),
    "token": ("tokenize", with_keys(PIECES, key("tokenizer.ggml.tokens", ["a" * 8193])), "in a token.*8192"),
}


@pytest.fixture
def refused(refusal):
    def check(pattern, command, *args, stdin=b"a"):
        message = refusal(command, *args, *(["--backend", "cpu"] if command == "run" else []), stdin=stdin)
        assert re.search(pattern, message), message

    return check


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CHECKPOINT, tmp_path / "model")


def edit(file: Path, changes: dict) -> None:
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("case", GGUF_CASES)
def test_gguf(refused, tmp_path, case):
    command, beginning, pattern = GGUF_CASES[case]
    with (tmp_path / "m.gguf").open("wb") as file:
        file.write(beginning)
        file.truncate(300_000_000)
    refused(pattern, command, tmp_path / "m.gguf")


def test_safetensors(refused, folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(struct.pack("<Q", 100_000_001) + b"{")
    refused("header.*100000000", "inspect", folder)
    weights.write_bytes(text(json.dumps({"t": {"dtype": "U8", "shape": [0] * 17, "data_offsets": [0, 0]}})))
    refused("dimensions.* 16", "inspect", folder)
    weights.unlink()
    shards = {str(n): str(n) for n in range(65_536)}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    refused("shards.*65535", "inspect", folder)


def test_tensors_in_all_shards(refused, folder):
    (folder / "model.safetensors").unlink()
    for shard in "ab":
        entries = (f'"{shard}{n}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}' for n in range((1 << 19) + 1))
        (folder / shard).write_bytes(text("{" + ",".join(entries) + "}"))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"a0": "a", "b0": "b"}}))
    refused("tensors.*1048576", "inspect", folder)


MIXTRAL = {"model_type": "mixtral"}
QWEN35 = {"model_type": "qwen3_5_text"}


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"vocab_size": HUGE}, "vocab_size.*16777216"),
        ({"max_position_embeddings": HUGE}, "max_position_embeddings.*16777216"),
        ({"hidden_size": HUGE}, "hidden_size.*1048576"),
        ({"intermediate_size": HUGE}, "intermediate_size.*1048576"),
        ({"num_hidden_layers": 1025}, "num_hidden_layers.*1024"),
        ({"num_attention_heads": 1025}, "num_attention_heads.*1024"),
        ({"head_dim": 1025}, "head_dim.*1024"),
        (MIXTRAL | {"num_local_experts": 1025}, "num_local_experts.*1024"),
        (QWEN35 | {"linear_key_head_dim": 257}, "linear_key_head_dim.*256"),
        (QWEN35 | {"linear_conv_kernel_dim": 9}, "linear_conv_kernel_dim.* 8"),
        ({"rope_scaling": dict.fromkeys(map(str, range(8193)), 0)}, "values in rope_scaling.*8192"),
    ],
    ids=lambda value: value.split(".")[0] if isinstance(value, str) else "",
)
def test_settings(refused, folder, changes, pattern):
    edit(folder / "config.json", changes)
    refused(pattern, "run", folder)


def test_experts_for_a_token(refused, folder):
    weights = load_file(folder / "model.safetensors")
    width = len(weights["model.norm.weight"])
    router = {"model.layers.0.block_sparse_moe.gate.weight": torch.zeros(64, width)}
    save_file(weights | router, folder / "model.safetensors")
    edit(folder / "config.json", MIXTRAL | {"num_local_experts": 64, "num_experts_per_tok": 33})
    refused("num_experts_per_tok.*32", "run", folder)


def test_a_vocabulary_that_is_only_claimed_gets_no_tables(refused, folder):
    edit(folder / "config.json", {"vocab_size": 1 << 24})
    refused("31 rows of 32, but the configuration calls for 16777216", "run", folder, "--prune", 1)


def replace(old: str, new: str) -> dict:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def bpe(vocab: dict[str, int], merges: list[str]) -> dict:
    return {"added_tokens": [], "model": {"vocab": vocab, "merges": merges}}


def split_by(pattern: str) -> dict:
    return {"pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}, "decoder": None}


TEMPLATE = {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}}] * 9}
WORD_PIECE = {"type": "WordPiece", "vocab": {"a": 0}, "unk_token": "a", "continuing_subword_prefix": "##"}
TOKENIZER_CASES = {
    "id": (bpe({"a": 2_000_000}, []), "0 to 1999999"),
    "unused ids": (bpe({"a": 100_001}, []), "without a token.*100000"),
    "merges": (bpe({"a": 0, "aa": 1}, ["a a"] * 4_000_001), "merges.*4000000"),
    "token": (bpe({"a" * 8193: 0}, []), "in a token.*8192"),
    "word": ({"added_tokens": [], "model": WORD_PIECE | {"max_input_chars_per_word": 257}}, "per_word.*256"),
    "steps": ({"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}] * 17}}, "normalizers.* 16"),
    "replaced text": ({"normalizer": replace("a" * 8193, "")}, "pattern.*8192"),
    "growth": ({"normalizer": {"type": "Sequence", "normalizers": [replace("a", "a" * 1000)] * 16}}, "32 times"),
    "template": ({"post_processor": TEMPLATE | {"special_tokens": {"s": {"ids": [0] * 9}}}}, "Processing.* 64"),
    # No single match here takes long.
    "backtracking": (split_by(r"(a+)+\d|."), "256 steps a byte"),
}


@pytest.mark.parametrize("case", TOKENIZER_CASES)
def test_tokenizer(refused, folder, case):
    changes, pattern = TOKENIZER_CASES[case]
    edit(folder / "tokenizer.json", changes)
    refused(pattern, "tokenize", folder, stdin=(b"a" * 20 + b" ") * 5000)


def test_merges_that_were_chosen_to_collide(refused, folder):
    """By hash_of_pair() of hash_index.hpp, all want the first 16 places of a table of 8,192."""
    golden, size = 0x9E3779B97F4A7C15, 1200
    pairs = ((left, right) for left in range(size) for right in range(size))
    chosen = [(left, right) for left, right in pairs if ((left * golden + right) * golden >> 32) % 8192 < 16]
    tokens = [f"<{n}>" for n in range(size)] + [f"<{left}><{right}>" for left, right in chosen]
    merges = [f"<{left}> <{right}>" for left, right in chosen]
    edit(folder / "tokenizer.json", bpe({token: n for n, token in enumerate(tokens)}, merges))
    refused("2048 tokens or merges with neighbouring hashes", "tokenize", folder)


@pytest.mark.parametrize(
    ("rules", "pattern"),
    [
        ("* f16\n" * 20_001, "20000 rules"),
        ("* " + "0," * 4096 + " f16", "8192 bytes"),
        ("*" * 129 + " f16", "128 bytes"),
    ],
    ids=["rules", "rule", "name"],
)
def test_recipe(refused, tmp_path, rules, pattern):
    (tmp_path / "recipe").write_text("scoria recipe 1\n" + rules)
    refused(pattern, "quantize", CHECKPOINT, tmp_path / "out.gguf", "--quant", tmp_path / "recipe")


def test_the_size_of_a_download(refused, tmp_path, monkeypatch):
    with contextlib.closing(MockHub()) as hub:
        hub.publish({"m.gguf": b"model"})
        listing = Reply(
            200, {}, json.dumps([{"type": "file", "path": "m.gguf", "oid": "0" * 40, "size": 2**63}]).encode()
        )
        hub.tamper = lambda request, reply: listing if "/tree/" in request.path else reply
        for name in ("HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"HF_ENDPOINT": hub.front.url, "HF_HOME": str(tmp_path), "no_proxy": "*"}.items():
            monkeypatch.setenv(name, value)
        refused("bytes on the hub.*10000000000000", "inspect", REPO)
