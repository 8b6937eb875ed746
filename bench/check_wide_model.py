#!/usr/bin/env python3
"""Hold a few layers of a benchmark model against transformers, in every kernel tier.

The kernels that a benchmark times are chosen by the model's widths and weight types, which no small model has. This
writes the synthetic model with few layers, and compares scoria's logits, in prefill and in decoding, with those of
transformers on the dequantized weights. The comparison must also fail against a reference that lacks the last layer.
Needs numpy, gguf, torch and transformers; the reference runs on CUDA if torch has it.

    check_wide_model.py llama-3.1-8b q4_k_m --logits build/release/tests/scoria_logits
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import gguf
import numpy as np

import synth_gguf

if TYPE_CHECKING:
    import torch  # takes seconds, so it is imported only once scoria is at work

KL_BOUND = 1e-3
EXACT_KL_BOUND = 1e-7
TIERS = ["exact", "fp32", "dot", "coopmat", "coopmat2"]  # and the other precision
DECODED_SHARE = 5  # the last fifth; of 300 tokens, that crosses the depth of 256 at which attention changes kernels
TASK_WEIGHTS = 1 << 19  # enough that numpy spends its time outside Python's lock


@dataclass(frozen=True)
class Run:
    tier: str
    mode: str
    first_position: int
    out: Path


def run_scoria(args: argparse.Namespace, model: Path, prompts: Path, run: Run) -> str | None:
    """Gives the device's description, or None if it lacks the tier."""
    flags = {"backend": args.backend, "context": max(1024, args.tokens + 1), "mode": run.mode}
    flags |= {"precision": "exact"} if run.tier == "exact" else {"tier": run.tier}
    flags |= {"prefix": run.first_position} | ({} if args.device is None else {"device": args.device})
    words = [word for name, value in flags.items() for word in (f"--{name}", str(value))]
    result = subprocess.run([args.logits, model, prompts, run.out, *words], capture_output=True, text=True, check=False)
    if f'has no "{run.tier}" tier' in result.stderr:
        return None
    result.check_returncode()
    return result.stdout.strip()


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


def read_weights(path: Path, shape: synth_gguf.Shape, mix: str, prompt: np.ndarray) -> dict[str, np.ndarray]:
    """By GGUF name. Of the embedding, only the prompt's rows. gguf's own reader takes seconds over a vocabulary."""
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
                blocks = blocks[prompt]
            rows = dequantize(blocks, tensor.kind, pool)
            weights[tensor.name] = rows.reshape(-1, *reversed(tensor.dims[:-1])) if len(tensor.dims) > 2 else rows
    return weights


def mean_kl(run: Run, log_probs: torch.Tensor) -> float:
    import torch

    want = log_probs[run.first_position :]
    got = torch.from_numpy(np.fromfile(run.out, np.float32)).to(want.device).reshape(want.shape)
    return float((want.exp() * (want - got.double().log_softmax(-1))).sum(-1).mean())


def cut_down(shape: synth_gguf.Shape, layers: int | None, tokens: int) -> synth_gguf.Shape:
    """By default it keeps every kind of layer. Its window is one that the prompt leaves behind."""
    first_global_layer = 6 if shape.window else 4  # Gemma 3's sixth, and Qwen3.5's fourth
    return replace(shape, layers=layers or first_global_layer, window=min(shape.window, tokens // 2))


def check(args: argparse.Namespace, folder: Path) -> bool:
    shape = cut_down(synth_gguf.SHAPES[args.shape], args.layers, args.tokens)
    model, prompts = folder / "model.gguf", folder / "prompts"
    synth_gguf.write_model(str(model), args.shape, shape, args.mix)
    prompt = np.random.default_rng(0).integers(shape.vocab, size=args.tokens)
    prompts.write_text(" ".join(map(str, prompt)) + "\n")

    modes = {"prefill": 0, "decode": args.tokens - args.tokens // DECODED_SHARE}
    tiers = ["exact"] if args.backend == "cpu" else args.tiers
    runs = [Run(tier, mode, first, folder / f"{tier}-{mode}") for tier in tiers for mode, first in modes.items()]
    verdicts = []
    with ThreadPoolExecutor(args.jobs) as scoria, ThreadPoolExecutor(1) as reader:
        devices = [scoria.submit(run_scoria, args, model, prompts, run) for run in runs]
        weights = reader.submit(read_weights, model, shape, args.mix, prompt)
        import synth_reference  # the slow import, while the others work

        whole, cut = synth_reference.log_probs(shape, weights.result())
        print(f"{args.shape} {args.mix}, {shape.layers} layers: mean KL from transformers on {whole.device}")
        for run, device in zip(runs, devices):
            verdicts += report(run, device, whole, cut)
    return bool(verdicts) and all(verdicts)


def report(run: Run, device: Future[str | None], whole: torch.Tensor, cut: torch.Tensor) -> list[bool]:
    """Prints a run's line, and gives its verdict unless it was skipped."""
    title = f"{run.tier:<8} {run.mode:<7}"
    try:
        description = device.result()
    except subprocess.CalledProcessError as error:
        print(f"FAIL {title} exit {error.returncode}: {error.stderr.strip()}", flush=True)
        return [False]
    if description is None:
        print(f"skip {title} the device lacks this tier", flush=True)
        return []
    kl, kl_cut = mean_kl(run, whole), mean_kl(run, cut)
    passed = kl < (EXACT_KL_BOUND if run.tier == "exact" else KL_BOUND) < kl_cut
    figures = f"{kl:.1e}, and {kl_cut:.1e} with a layer left out"
    print(f"{'ok' if passed else 'FAIL':<4} {title} {figures} ({description})", flush=True)
    return [passed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shape", choices=synth_gguf.SHAPES)
    parser.add_argument("mix", choices=synth_gguf.FILE_TYPES)
    parser.add_argument("--logits", type=Path, required=True, help="the test program scoria_logits")
    parser.add_argument("--layers", type=int, help="by default 4, or as many as it takes to have one of each kind")
    parser.add_argument("--tokens", type=int, default=300)
    parser.add_argument("--backend", choices=["vulkan", "cpu"], default="vulkan")
    parser.add_argument("--device", type=int, help="a number from `scoria devices`")
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=TIERS)
    parser.add_argument("--jobs", type=int, default=4, help="how many runs of scoria share the device")
    args = parser.parse_args()
    if not args.logits.is_file():
        parser.error(f"{args.logits} does not exist: `./dev test` builds it")
    if (args.layers is not None and args.layers < 1) or args.jobs < 1 or args.tokens < DECODED_SHARE:
        parser.error(f"--layers and --jobs must be at least 1, and --tokens at least {DECODED_SHARE}")
    args.logits = args.logits.resolve()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if check(args, Path(folder)) else 1)


if __name__ == "__main__":
    main()
