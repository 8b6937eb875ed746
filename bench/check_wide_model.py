#!/usr/bin/env python3
"""Hold a few layers of the benchmark's models against transformers, in the steps that the benchmark times.

The kernels that a benchmark times are chosen by the model's widths and weight types, which no small model has. This
writes each synthetic model with few layers, and compares scoria's logits with those of transformers on the dequantized
weights: for one token, for chunks, for sequences that decode together, and at depth. Each comparison must also fail
against a reference that lacks the last layer. Needs numpy, gguf, torch and transformers; the reference is in f32, on
CUDA if torch has it.

    check_wide_model.py --logits build/release/tests/scoria_logits             all models, in the tiers that are timed
    check_wide_model.py llama-3.1-8b q4_k_m --tiers exact dot --logits ...
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import synth_gguf
from harness import model_store, rows
from harness.wide_cases import Cases
from synth_weights import read_weights

KL_BOUND = 1e-3
EXACT_KL_BOUND = 1e-7
TIERS = ["auto", "exact", "fp32", "dot", "coopmat", "coopmat2"]  # the device's default, the other precision, and each
CHUNKS = [8, 512, 1024, 2048]  # a recurrent model's prompt ends with a step of 8
CORES = len(os.sched_getaffinity(0))
ROOM_PER_MODEL = 4 << 30  # for its file and its logits


@dataclass(frozen=True)
class Subject:
    model: rows.Model
    shape: synth_gguf.Shape  # cut down
    tiers: Sequence[str]
    folder: Path
    tokens: np.ndarray  # of all prompts

    @property
    def file(self) -> Path:
        return self.folder / "model.gguf"


def timed_tiers(model: rows.Model) -> list[str]:
    return ["auto", *(tier for tier in rows.LOWER_TIERS if any(row.job == tier for row in rows.rows_of(model.name)))]


def prepare(args: argparse.Namespace, cases: Cases, model: rows.Model, folder: Path) -> Subject:
    """By default it keeps every kind of layer. Its window is one that the long prompt leaves behind."""
    shape, lengths = synth_gguf.SHAPES[model.shape], cases.lengths()
    layers = args.layers or model_store.layers_of_each_kind(shape)
    shape = replace(shape, layers=layers, window=min(shape.window, lengths[0] // 2))
    tokens = np.random.default_rng(0).integers(shape.vocab, size=sum(lengths))
    folder.mkdir()
    prompts = np.split(tokens, np.cumsum(lengths)[:-1])
    (folder / "prompts").write_text("".join(" ".join(map(str, prompt)) + "\n" for prompt in prompts))
    (folder / "steps").write_text("".join(step.line() + "\n" for step in cases.steps()))
    tiers = ["exact"] if args.backend == "cpu" else args.tiers or timed_tiers(model)
    return Subject(model, shape, tiers, folder, tokens)


def run_scoria(args: argparse.Namespace, cases: Cases, subject: Subject, tier: str) -> subprocess.CompletedProcess[str]:
    """Leaves the logits in a file with the tier's name."""
    folder = subject.folder
    flags = {"backend": args.backend, "context": max(cases.lengths()), "steps": folder / "steps"}
    flags |= {"auto": {}, "exact": {"precision": "exact"}}.get(tier, {"tier": tier})
    flags |= {} if args.device is None else {"device": args.device}
    words = [word for name, value in flags.items() for word in (f"--{name}", str(value))]
    command = [args.logits, subject.file, folder / "prompts", folder / tier, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def judge(title: str, tier: str, cases: Cases, kl: np.ndarray) -> bool:
    """Prints a run's line. `kl` is [outputs, 2]: from the reference, and from the one that lacks a layer."""
    bound = EXACT_KL_BOUND if tier == "exact" else KL_BOUND
    names = np.array([output.case for output in cases.outputs()])
    means = {str(case): kl[names == case].mean(axis=0) for case in dict.fromkeys(names)}
    failed = [case for case, (whole, cut) in means.items() if not whole < bound < cut]
    figures = " ".join(f"{whole:>{len(case)}.1e}" for case, (whole, _) in means.items())
    print(f"{'FAIL' if failed else 'ok':4} {title} {figures} {min(cut for _, cut in means.values()):>12.1e}")
    for case in failed:  # a few rows far above the median point to a router's near-tie, not to a kernel
        each = kl[names == case, 0]
        print(f"     {case}: median {np.median(each):.1e}, worst {each.max():.1e}, ", end="")
        print(f"{(~(each < bound)).sum()} of {len(each)} positions past {bound:g}")
    return not failed


def check(
    cases: Cases, subjects: Sequence[Subject], runs: Sequence[Sequence[Future[subprocess.CompletedProcess[str]]]]
) -> bool:
    """One reference at a time, while the next one's weights are read."""
    wanted = [(output.prompt, output.position) for output in cases.outputs()]
    verdicts, devices = [], set()
    with ThreadPoolExecutor(1) as reader:
        reads = (reader.submit(read_weights, s.file, s.shape, s.model.mix, s.tokens) for s in subjects)
        reading = next(reads)
        import synth_reference  # takes seconds, in which the others work

        print(f"{'mean KL from transformers':32}", *dict.fromkeys(o.case for o in cases.outputs()), "a layer less")
        for subject, its_runs in zip(subjects, runs):
            weights, reading = reading.result(), next(reads, reading)
            want = synth_reference.log_probs(subject.shape, weights, cases.lengths(), wanted)
            for tier, run in zip(subject.tiers, its_runs):
                title, result = f"{subject.model.name:18} {tier:8}", run.result()
                if f'has no "{tier}" tier' in result.stderr:
                    print(f"skip {title} the device lacks this tier")
                elif result.returncode:
                    print(f"FAIL {title} exit {result.returncode}: {result.stderr.strip()[-500:]}")
                    verdicts.append(False)
                else:
                    kl = synth_reference.kl_by_row(want, np.fromfile(subject.folder / tier, np.float32))
                    verdicts.append(judge(title, tier, cases, kl))
                    devices.add(result.stdout.strip())
                    print(result.stderr, end="")  # such as a warning that a tier was dropped
                sys.stdout.flush()
    print(f"scoria on {'; '.join(sorted(devices))}; transformers on {want.device}")
    return bool(verdicts) and all(verdicts)


def models_named(words: Sequence[str]) -> list[rows.Model]:
    models: list[rows.Model] = []
    for word in words:
        if word in synth_gguf.FILE_TYPES and models:
            models[-1] = models[-1]._replace(mix=word)
        elif word in rows.MODELS or word in synth_gguf.SHAPES:
            models.append(rows.MODELS.get(word, rows.Model(word, word)))
        else:
            raise ValueError(f"there is no model {word}: choose from {', '.join({**rows.MODELS, **synth_gguf.SHAPES})}")
    return models or list(rows.MODELS.values())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add(
        "models", nargs="*", metavar="MODEL [MIX]", help="of the table, or shapes of synth_gguf.py (default: the table)"
    )
    add("--logits", type=Path, required=True, help="the test program scoria_logits")
    add("--layers", type=int, help="by default 4, or as many as it takes to have one of each kind")
    add("--chunks", type=int, nargs="+", default=CHUNKS, help="sizes of prompt steps (default: %(default)s)")
    add(
        "--sequences",
        type=int,
        nargs="*",
        default=[test.sequences for test in rows.BATCHED],
        help="that decode together",
    )
    add("--depth", type=int, default=rows.DEPTH, help="0 leaves the deep cases out (default: %(default)s)")
    add("--backend", choices=["vulkan", "cpu"], default="vulkan")
    add("--device", type=int, help="a number from `scoria devices`")
    add("--tiers", nargs="+", choices=TIERS, help="by default, those in which the table times each model")
    add("--jobs", type=int, default=max(1, CORES // 2), help="how many runs of scoria share the device")
    args = parser.parse_args()
    if not args.logits.is_file():
        parser.error(f"{args.logits} does not exist: `./dev test` builds it")
    if min(1 if args.layers is None else args.layers, args.jobs, args.depth + 1, *args.chunks, *args.sequences) < 1:
        parser.error("--layers, --jobs, --chunks and --sequences must be at least 1, and --depth at least 0")
    try:
        args.models = models_named(args.models)
    except ValueError as error:
        parser.error(str(error))
    args.logits = args.logits.resolve()
    return args


def main() -> None:
    args = parse_arguments()
    cases = Cases(args.chunks, args.sequences, args.depth, min(rows.PREFILL.tokens, max(args.chunks)))
    with tempfile.TemporaryDirectory(dir=model_store.scratch_folder(len(args.models) * ROOM_PER_MODEL)) as folder:
        subjects = [prepare(args, cases, model, Path(folder, str(index))) for index, model in enumerate(args.models)]
        with ProcessPoolExecutor(min(CORES, len(subjects))) as writers:
            for file in [
                writers.submit(model_store.write, s.file, s.model.name, s.shape, s.model.mix) for s in subjects
            ]:
                file.result()
        with ThreadPoolExecutor(args.jobs) as scoria:
            runs = [[scoria.submit(run_scoria, args, cases, s, tier) for tier in s.tiers] for s in subjects]
            sys.exit(0 if check(cases, subjects, runs) else 1)


if __name__ == "__main__":
    main()
