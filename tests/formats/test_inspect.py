"""`scoria inspect` on files that the formats' own tools wrote."""

import json
import subprocess

import gguf
import numpy as np
import pytest
import safetensors.numpy

# Q8_1 is never stored in a file, and the gguf package and ggml disagree on its size.
STORED_TYPES = [kind for kind in gguf.GGMLQuantizationType if kind.name != "Q8_1"]
METADATA = {
    "uint8": 255,
    "int8": -128,
    "uint16": 65535,
    "int16": -32768,
    "uint32": 2**32 - 1,
    "int32": -(2**31),
    "uint64": 2**64 - 1,
    "int64": -(2**63),
    "float32": 0.25,
    "float64": 0.1,
    "bool": True,
    "string": "é\n\x1b[2J",
    "array": [["a"], ["b", "c"]],
}


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def every_type(tmp_path):
    """A GGUF file of an unknown architecture, with a value and a tensor of every type."""
    path = tmp_path / "every type.gguf"
    writer = gguf.GGUFWriter(path, "novel")
    for kind, value in METADATA.items():
        getattr(writer, f"add_{kind}")(kind, value)
    for kind in STORED_TYPES:
        block_weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        writer.add_tensor(kind.name, np.zeros((3, 512 // block_weights * block_bytes), np.uint8), raw_dtype=kind)
    save(writer)
    return path


def inspect(scoria, path):
    return json.loads(scoria("inspect", path, "--json").stdout)


def test_lists_what_the_gguf_package_wrote(scoria, every_type):
    report = inspect(scoria, every_type)
    assert report["format"] == "gguf"
    assert report["metadata"] == {"general.architecture": "novel", **METADATA}
    assert report["parameters"] == len(STORED_TYPES) * 3 * 512
    assert report["tensors"] == [
        {"name": tensor.name, "type": tensor.tensor_type.name, "shape": [3, 512], "bytes": tensor.n_bytes}
        for tensor in gguf.GGUFReader(every_type).tensors
    ]


def test_text_marks_unsupported_types_and_escapes_controls(scoria, every_type):
    text = scoria("inspect", every_type).stdout.decode()
    assert "TQ1_0 (unsupported)" in text
    assert "Q4_K (unsupported)" not in text
    assert r'"é\n\x1b[2J"' in text


def test_reads_what_llama_cpp_split_and_merged(scoria, llama_cpp, tmp_path):
    whole, merged = tmp_path / "whole.gguf", tmp_path / "merged.gguf"
    writer = gguf.GGUFWriter(whole, "llama")
    for index in range(4):
        writer.add_tensor(f"t{index}", np.zeros((index + 2, 8), np.float32))
    save(writer)

    def split(*args):
        subprocess.run([llama_cpp / "llama-gguf-split", *args], check=True, capture_output=True)

    split("--split-max-tensors", "2", "--no-tensor-first-split", whole, tmp_path / "part")
    parts = sorted(tmp_path.glob("part-*"))
    split("--merge", parts[0], merged)
    assert inspect(scoria, parts[1])["files"] == [str(part) for part in parts]
    for path in [*parts, merged]:
        assert inspect(scoria, path)["tensors"] == inspect(scoria, whole)["tensors"]


def test_lists_what_the_safetensors_package_wrote(scoria, tmp_path):
    tensors = {"a": np.zeros((2, 3), np.float16), "b": np.zeros((), np.int64), "c": np.zeros((0, 4), np.float32)}
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors", {"format": "np"})
    config = {"model_type": "novel", "text_config": {"layers": [1, 2]}}
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-16")

    report = inspect(scoria, tmp_path)
    assert report["metadata"] == config
    assert sorted(report["tensors"], key=lambda tensor: tensor["name"]) == [
        {"name": "a", "type": "F16", "shape": [2, 3], "bytes": 12},
        {"name": "b", "type": "I64", "shape": [], "bytes": 8},
        {"name": "c", "type": "F32", "shape": [0, 4], "bytes": 0},
    ]
    assert "text_config.layers  [1,2]" in scoria("inspect", tmp_path).stdout.decode()


def test_a_cut_off_file_is_one_line_and_exit_1(scoria, every_type):
    every_type.write_bytes(every_type.read_bytes()[:-100])
    result = scoria("inspect", every_type, check=False)
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (1, b"", 1)
    assert b"cut off" in result.stderr
