"""The weights in a file of synth_gguf.py, in f32."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import numpy as np

import synth_gguf

TASK_WEIGHTS = 1 << 19  # enough that numpy spends its time outside Python's lock


def dequantize(blocks: np.ndarray, kind: str, pool: ThreadPoolExecutor) -> np.ndarray:
    """[rows, bytes] to [rows, weights], by the gguf package."""
    type_id, block_weights, block_bytes = synth_gguf.TYPES[kind]
    out = np.empty((len(blocks), blocks.shape[1] // block_bytes * block_weights), np.float32)
    step = max(1, TASK_WEIGHTS // out.shape[1])

    def decode(first: int) -> None:
        as_one_row = blocks[first : first + step].reshape(1, -1)
        values = gguf.dequantize(as_one_row, gguf.GGMLQuantizationType(type_id))
        out[first : first + step] = values.reshape(-1, out.shape[1])

    list(pool.map(decode, range(0, len(out), step)))
    return out


def read_weights(path: Path, shape: synth_gguf.Shape, mix: str, tokens: np.ndarray) -> dict[str, np.ndarray]:
    """By GGUF name. Of the embedding, only the rows of `tokens`. gguf's own reader takes seconds over a vocabulary."""
    tensors = list(synth_gguf.model_tensors(shape, mix))
    sizes = [tensor.size + len(synth_gguf.padding(tensor.size)) for tensor in tensors]
    data = np.asarray(np.memmap(path, np.uint8, "r"))[-sum(sizes) :]
    weights = {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for tensor, end, size in zip(tensors, np.cumsum(sizes), sizes):
            blocks = data[end - size :][: tensor.size].reshape(int(np.prod(tensor.dims[1:])), -1)
            if tensor.name == "token_embd.weight":
                if shape.tied:
                    weights["output.weight"] = dequantize(blocks, tensor.kind, pool)
                blocks = blocks[tokens]
            rows = dequantize(blocks, tensor.kind, pool)
            weights[tensor.name] = rows.reshape(-1, *reversed(tensor.dims[:-1])) if len(tensor.dims) > 2 else rows
    return weights
