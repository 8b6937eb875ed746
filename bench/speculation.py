#!/usr/bin/env python3
"""Time speculation on one model.

    speculation.py steps model.gguf    what checking drafts costs, and looking for n-grams in vain; any weights will do
    speculation.py texts model.gguf    what n-grams gain on an edit, and lose on prose; needs real weights

The sides of each comparison take turns, and each figure is a median. Flags after `--` go to scoria.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from harness.process import BUILT_SCORIA, Command, Failure, output_of
from harness.targets import median_of, report

CODE = """def read_scores(path):
    scores = {}
    with open(path) as file:
        for line in file:
            name, value = line.strip().split(",")
            scores[name] = float(value)
    return scores


def best_names(scores, count):
    ranked = sorted(scores.items(), key=lambda item: item[1], reverse=True)
    return [name for name, value in ranked[:count]]


def mean_score(scores):
    if not scores:
        return 0.0
    return sum(scores.values()) / len(scores)
"""
TASK = "Rewrite this code with the function read_scores renamed to load_scores. Change nothing else."
EDIT = f"```python\n{CODE}```\n\n{TASK}"
PROSE = "Write a short story about a lighthouse keeper who finds a letter in a bottle."


def scoria(args: argparse.Namespace, command: str, *flags: object) -> Any:
    return json.loads(output_of(Command([args.scoria, command, args.model, *flags, "--json", *args.flags], {})))


def steps(args: argparse.Namespace) -> list[bool]:
    # Drawn at a high temperature, a reply of random weights repeats nothing.
    usual = ["--prefill", 0, "--repetitions", 3, "--temperature", 100, "--top-k", 40]
    sides: Sequence[Sequence[object]] = [
        [],
        ["--speculate", "ngram"],
        *(["--drafted", count] for count in args.drafted),
    ]
    plain, idle, *checking = median_of(
        args.samples, lambda: [scoria(args, "bench", *usual, *side)["decode_tps"] for side in sides]
    )
    cost = plain / idle - 1
    verdicts = [report("Idle n-grams", f"{idle:.1f} against {plain:.1f} tokens/s, {cost:+.1%}", cost < 0.02)]
    for count, rate in zip(args.drafted, checking):
        verdicts.append(
            report(
                f"Checking {count} drafted tokens",
                f"{plain / rate:.2f} steps",
                plain / rate <= 1.4 if count == 4 else None,
            )
        )
    return verdicts


def texts(args: argparse.Namespace) -> list[bool]:
    def measure(prompt: str, *sampling: object) -> list[float]:
        usual = [prompt, "--max-tokens", 200, "--no-audit", *sampling]
        plain, guessing = (scoria(args, "run", *usual, "--speculate", source) for source in ("none", "ngram"))
        speeds = [(reply["generated_tokens"] - 1) / reply["generation_seconds"] for reply in (plain, guessing)]
        tokens = guessing["generated_tokens"]
        return [*speeds, speeds[1] / speeds[0], tokens / (tokens - guessing["accepted_tokens"])]

    def describe(figures: Sequence[float]) -> str:
        plain, guessing, ratio, per_step = figures
        return f"{per_step:.2f} tokens a step, {guessing:.1f} against {plain:.1f} tokens/s, {ratio:.3f}x"

    seeds = iter(range(args.samples + 1))
    edit = median_of(args.samples, lambda: measure(EDIT, "--temperature", 0))
    prose = median_of(args.samples, lambda: measure(PROSE, "--temperature", 0.8, "--seed", next(seeds)))
    return [report("Copy and edit", describe(edit), edit[3] >= 2.5), report("Prose", describe(prose), prose[2] > 0.98)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["steps", "texts"])
    parser.add_argument("model")
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--scoria", default=BUILT_SCORIA)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--drafted", type=int, nargs="+", default=[4, 8, 15])
    args = parser.parse_intermixed_args()
    try:
        sys.exit(0 if all((steps if args.part == "steps" else texts)(args)) else 1)
    except Failure as failure:
        sys.exit(f"speculation.py: {failure}")


if __name__ == "__main__":
    main()
