#!/usr/bin/env python3
"""Time decoding through `import scoria` against `scoria run`, and fail if it is over 3% slower.

    PYTHONPATH=build/release/python python_decoding.py model.gguf [--backend cpu]

The command is the one that the package carries, so an installed wheel needs nothing else.
Each sample is a new process that loads the model and streams one greedy reply, without speculation, into a pipe. Both
sides are timed alike, from outside: from the first byte of the reply to the last. They take turns in pairs, each going
first in every other pair, and the figure is the median of the pairs' ratios. Random weights will do.
"""

from __future__ import annotations

import argparse
import math
import os
import statistics
import sys
import time
from pathlib import Path

from harness.process import Command, Failure, started
from harness.targets import report

LIMIT = 0.03
PROMPT = "Once upon a time"
PROGRAM = """
import sys, scoria
model, backend, tokens, prompt = sys.argv[1:]
engine = scoria.load(model, backend=backend, context=4096, speculate="none")
for text in engine.stream(prompt, raw=True, max_tokens=int(tokens), temperature=0, ignore_eos=True):
    print(text, end="", flush=True)
print(flush=True)
"""


def timed_reply(command: Command) -> tuple[float, bytes]:
    """The seconds from its first piece to its last, and its text."""
    times, text = [], b""
    with started(command) as process:
        assert process.stdout
        while piece := os.read(process.stdout.fileno(), 1 << 16):
            times.append(time.perf_counter())
            text += piece
    if len(times) < 3:
        raise Failure("The reply came all at once. Give more --tokens.")
    return times[-1] - times[0], text


def median_interval(values: list[float]) -> tuple[float, float]:
    """Holds the true median with about 95% confidence, whatever the distribution."""
    ranked = sorted(values)
    outside = max(0, int(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked))))
    return ranked[outside], ranked[-1 - outside]


def measure(args: argparse.Namespace) -> bool:
    flags = ["--raw", "--backend", args.backend, "--context", 4096, "--speculate", "none", "--no-audit"]
    flags += ["--max-tokens", args.tokens, "--temperature", 0, "--ignore-eos"]
    sides = {
        "command": Command([sys.executable, "-m", "scoria", "run", args.model, PROMPT, *flags], {}),
        "Python": Command([sys.executable, "-c", PROGRAM, args.model, args.backend, args.tokens, PROMPT], {}),
    }
    if len({timed_reply(command)[1] for command in sides.values()}) != 1:  # which also warms both up
        raise Failure("The two sides give different replies, so their work differs.")
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for pair in range(args.pairs):
        for name in sorted(sides, reverse=bool(pair % 2)):
            seconds[name].append(timed_reply(sides[name])[0])

    for name, samples in seconds.items():
        print(f"{name}: {(args.tokens - 1) / statistics.median(samples):.1f} tokens/s")
    ratios = [command / python for command, python in zip(seconds["command"], seconds["Python"])]
    ratio, (low, high) = statistics.median(ratios), median_interval(ratios)
    return report("Python's speed", f"{ratio:.3f} of the command's ({low:.3f} to {high:.3f})", ratio >= 1 - LIMIT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--tokens", type=int, default=128, help="of each reply, up to 4000")
    parser.add_argument("--pairs", type=int, default=20)
    try:
        sys.exit(0 if measure(parser.parse_args()) else 1)
    except (Failure, OSError) as error:
        sys.exit(f"python_decoding.py: {error}")


if __name__ == "__main__":
    main()
