"""Decodes greedily with llama.cpp's library, on the CPU and with an f32 cache. None of its programs does that from ids.

    llama_cpp_logits.py LIBRARY MODEL CONTEXT COUNT ID... > [COUNT, vocabulary] f32

A program of its own, since llama.cpp aborts on a file that it dislikes. The structs are those of build 9222.
"""

import ctypes
import os
import subprocess
import sys
from ctypes import POINTER, c_byte, c_char_p, c_float, c_int32, c_void_p
from pathlib import Path

import numpy as np

F32 = 0
SPARE = ("spare", c_byte * 256)  # stands for the later fields, which keep their defaults


class ModelParams(ctypes.Structure):
    _fields_ = [("devices", POINTER(c_void_p)), SPARE]


class ContextParams(ctypes.Structure):
    _fields_ = [
        ("n_ctx", c_int32),
        ("batches_and_sequences", c_int32 * 4),
        ("n_threads", c_int32),
        ("n_threads_batch", c_int32),
        ("kinds", c_int32 * 4),
        ("flash_attn_type", c_int32),
        ("rope_and_defragmentation", c_int32 * 8),
        ("callback", c_void_p * 2),
        ("type_k", c_int32),
        ("type_v", c_int32),
        SPARE,
    ]


class Batch(ctypes.Structure):
    _fields_ = [("n_tokens", c_int32), ("arrays", c_void_p * 6)]


def open_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, result, *arguments in [
        ("llama_model_default_params", ModelParams),
        ("llama_model_load_from_file", c_void_p, c_char_p, ModelParams),
        ("llama_model_get_vocab", c_void_p, c_void_p),
        ("llama_vocab_n_tokens", c_int32, c_void_p),
        ("llama_context_default_params", ContextParams),
        ("llama_init_from_model", c_void_p, c_void_p, ContextParams),
        ("llama_batch_get_one", Batch, POINTER(c_int32), c_int32),
        ("llama_decode", c_int32, c_void_p, Batch),
        ("llama_get_logits_ith", POINTER(c_float), c_void_p, c_int32),
    ]:
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    library.llama_backend_init()
    return library


def greedy_logits(programs: Path, model: Path, context: int, count: int, prompt: list[int]) -> np.ndarray:
    """Runs this file as a program, with the library that lies beside the folder of llama.cpp's."""
    arguments = [__file__, programs.parent / "lib" / "libllama.so", model, context, count, *prompt]
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | {"GGML_DISABLE_VULKAN": "1"}, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-2000:]
    return np.frombuffer(result.stdout, np.float32).reshape(count, -1)


def main(library: str, path: str, positions: str, count: str, *prompt: str) -> None:
    llama = open_library(library)
    model_params = llama.llama_model_default_params()
    model_params.devices = (c_void_p * 1)(None)
    model = llama.llama_model_load_from_file(path.encode(), model_params) or sys.exit("The model did not load.")
    params = llama.llama_context_default_params()
    params.n_ctx, params.n_threads, params.n_threads_batch = int(positions), 1, 1
    params.flash_attn_type, params.type_k, params.type_v = 0, F32, F32
    context = llama.llama_init_from_model(model, params) or sys.exit("No context could be made.")
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    tokens = [int(token) for token in prompt]
    for _ in range(int(count)):
        ids = (c_int32 * len(tokens))(*tokens)
        if llama.llama_decode(context, llama.llama_batch_get_one(ids, len(ids))) != 0:
            sys.exit("A step failed.")
        logits = llama.llama_get_logits_ith(context, -1)[:vocabulary]
        sys.stdout.buffer.write((c_float * vocabulary)(*logits))
        tokens = [logits.index(max(logits))]


if __name__ == "__main__":
    main(*sys.argv[1:])
