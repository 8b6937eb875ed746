#!/usr/bin/env python3
"""Time what proving an answer costs on one model: its root, its records, and --deterministic.

    proofs.py model.gguf

The two sides of each comparison take turns. Each figure is the median of its samples, after a warm-up, with the file
in the page cache. Nothing is added to your own audit log.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import load
from harness.load import prompt_of, serving
from harness.process import BUILT_SCORIA, Command, Failure, output_of
from harness.start import seconds_to_first_byte
from harness.targets import median_of, report

CLIENTS = 32


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compare(name: str, unit: str, figures: Sequence[float], limit: float) -> bool:
    """The figures are times: without the feature, and with it."""
    without, having = figures
    cost = having / without - 1
    return report(name, f"{having:.4g} against {without:.4g} {unit}, {cost:+.1%}", cost < limit)


def hashing(args: argparse.Namespace) -> list[bool]:
    verify = Command([args.scoria, "verify", args.model], {})
    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(processors)})
    [seconds] = median_of(args.samples, lambda: [timed(lambda: output_of(verify))])
    os.sched_setaffinity(0, processors)
    speed = args.model.stat().st_size / seconds / 1e9

    run = [args.scoria, "run", args.model, "Hello", "--raw", "--max-tokens", 1, "--backend", args.backend]
    sides = [Command([*run, *flags], {}) for flags in (["--no-audit"], [])]  # the first needs no root
    starts = median_of(args.samples, lambda: [seconds_to_first_byte(side) for side in sides])
    return [
        report("`scoria verify` on one core", f"{speed:.2f} GB/s", speed >= 2),
        compare("From the start to the first token, with the root", "s", starts, 0.15),
    ]


def records(args: argparse.Namespace) -> list[bool]:
    def seconds_a_reply(server: load.Server, prompt: int, reply: int, clients: int, count: int) -> float:
        prompts = [prompt_of(prompt) for _ in range(count)]
        return reply / load.run_clients(server, prompts, reply, clients).tokens_per_second

    serve = [args.scoria, "serve", args.model, "--no-auth", "--backend", args.backend]
    serve += ["--context", args.prompt + args.reply, "--cache-contexts", CLIENTS]
    with serving(*serve, "--no-audit") as without, serving(*serve) as having:
        work = (args.prompt, args.reply, CLIENTS, 2 * CLIENTS)
        seconds = median_of(args.samples, lambda: [seconds_a_reply(one, *work) for one in (without, having)])
    return [compare(f"A reply among {CLIENTS} clients, with its record", "s", seconds, 0.01)]


def determinism(args: argparse.Namespace) -> list[bool]:
    def milliseconds_a_token(*flags: object) -> list[float]:
        """Of a prompt, of one reply, and of many."""
        bench = [args.scoria, "bench", args.model, "--backend", args.backend, "--sequences", f"1,{CLIENTS}", "--json"]
        report = json.loads(output_of(Command([*bench, "--repetitions", args.samples, *flags], {})))
        return [1000 / test["tps"] for test in report["tests"]]

    usual = milliseconds_a_token()
    alone = milliseconds_a_token("--deterministic")
    together = milliseconds_a_token("--deterministic-batch", CLIENTS)
    return [
        compare("A token of a prompt, with --deterministic", "ms", [usual[0], alone[0]], 0.15),
        compare("A token of a reply, with --deterministic", "ms", [usual[1], alone[1]], 0.15),
        compare(f"Of {CLIENTS} replies, with --deterministic-batch {CLIENTS}", "ms", [usual[2], together[2]], 0.15),
    ]


def main() -> None:
    parts = {part.__name__: part for part in (hashing, records, determinism)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--only", choices=list(parts), nargs="+", default=list(parts))
    parser.add_argument("--scoria", type=Path, default=BUILT_SCORIA)
    parser.add_argument("--backend", choices=["vulkan", "cpu"], default="vulkan")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--prompt", type=int, default=512, help="tokens of a served request")
    parser.add_argument("--reply", type=int, default=128, help="tokens")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["SCORIA_HOME"] = home
        try:
            met = [one for name in args.only for one in parts[name](args)]
        except Failure as failure:
            sys.exit(str(failure))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
