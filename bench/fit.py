#!/usr/bin/env python3
"""Hold the memory plan against what a GPU really gives, and the fitted model's speed against llama.cpp.

    fit.py --peer PATH/bin checkpoint FOLDER PEER.gguf     a 16-bit Qwen3.5-9B, and its q4_k_m for the peer
    fit.py --peer PATH/bin experts MODEL.gguf              a mixture of experts that is larger than the budget

Device memory is read from nvidia-smi. Each start with "first" in its name has empty caches of scoria's own.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness.memory import REPLY, peaks_of
from harness.process import BUILT_SCORIA, Failure, output_of
from harness.programs import Peer, Scoria, json_lines
from harness.rows import Test
from harness.start import seconds_to_first_byte
from harness.targets import report

BUDGET = 8_000_000_000
CONTEXT = 32_768
KEPT_TOKENS = 86_016
DECODE = Test("decode", 128)


def plan_of(scoria: Scoria, model: Path, *flags: object) -> Any:
    plan = json.loads(output_of(scoria.command("inspect", model, "--fit", "--json", *flags)))
    print(*plan["notes"], sep="\n")
    return plan


def our_speed(scoria: Scoria, args: argparse.Namespace, *flags: object) -> float:
    return float(statistics.median(scoria.bench(args.model, [DECODE], args.samples, *flags)[DECODE]["samples"]))


def peer_speed(peer: Peer, model: Path, samples: int, *flags: object) -> float:
    """The best among the combinations of the flags' values."""
    command = peer.command("llama-bench", model, "-o", "jsonl", "-r", samples, "-p", 0, "-n", DECODE.tokens, *flags)
    return max(float(statistics.median(row["samples_ts"])) for row in json_lines(output_of(command)))


def compare_speeds(name: str, ours: float, theirs: float) -> bool:
    return report(name, f"{ours:.1f} against {theirs:.1f} tokens/s, {ours / theirs:.2f}x", ours >= theirs)


def fit_checkpoint(scoria: Scoria, args: argparse.Namespace, peer: float, *pruning: object) -> list[bool]:
    flags = ["--memory", f"{BUDGET / 1e9}G", "--context", CONTEXT, *pruning]
    gpu = plan_of(scoria, args.model, *flags)["devices"][0]
    run = scoria.command("run", args.model, REPLY.prompt, "--raw", "--ignore-eos", "--max-tokens", REPLY.tokens, *flags)
    begin = time.perf_counter()
    first = peaks_of(run)
    first_seconds = time.perf_counter() - begin
    second_seconds = seconds_to_first_byte(run)
    device, host = (max(peaks[name] or 0 for peaks in (first, peaks_of(run))) for name in ("device", "anonymous"))
    error = device / gpu["total"] - 1
    return [
        report("Layers on the GPU", str(gpu["layers"]), gpu["layers"] == args.layers),
        report("The first start, with its reply", f"{first_seconds:.1f} s", first_seconds < 120),
        report("The second, to its first token", f"{second_seconds:.2f} s", second_seconds < 5),
        report(
            "Device memory",
            f"{device / 1e6:.0f} MB against a plan of {gpu['total'] / 1e6:.0f}, {error:+.1%}",
            device < BUDGET and abs(error) < 0.03,
        ),
        report("Host memory, without mapped files", f"{host / 1e6:.0f} MB", host < 3e9),
        compare_speeds("Decoding", our_speed(scoria, args, *flags), peer),
    ]


def checkpoint(args: argparse.Namespace) -> list[bool]:
    peer = peer_speed(Peer(args.peer, "fp32"), args.peer_model, args.samples, "-fa", "0,1")
    met = []
    for pruning in ([], ["--prune", KEPT_TOKENS]):
        print(f"With {KEPT_TOKENS} tokens:" if pruning else "With the whole vocabulary:")
        with tempfile.TemporaryDirectory() as home:
            met += fit_checkpoint(Scoria(args.scoria, tier="fp32", home=Path(home)), args, peer, *pruning)
    return met


def experts(args: argparse.Namespace) -> list[bool]:
    """The peer leaves as many layers' experts to the CPU as the plan does."""
    scoria = Scoria(args.scoria)
    flags = ["--memory", f"{BUDGET / 1e9}G", "--context", 4096]
    on_cpu = plan_of(scoria, args.model, *flags)["cpu_experts"]
    theirs = peer_speed(Peer(args.peer), args.model, args.samples, "-fa", 1, "-ncmoe", on_cpu, "-t", args.peer_threads)
    return [compare_speeds("Decoding", our_speed(scoria, args, *flags), theirs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, required=True, help="the folder of llama-bench")
    parser.add_argument("--scoria", type=Path, default=BUILT_SCORIA)
    parser.add_argument("--samples", type=int, default=3)
    parts = parser.add_subparsers(required=True)
    for part in (checkpoint, experts):
        own = parts.add_parser(part.__name__)
        own.add_argument("model", type=Path)
        own.set_defaults(part=part)
    parts.choices["checkpoint"].add_argument("peer_model", type=Path)
    parts.choices["checkpoint"].add_argument("--layers", type=int, default=32, help="that the model has")
    parts.choices["experts"].add_argument("--peer-threads", default="8,16", help="to try")
    args = parser.parse_args()
    try:
        met = args.part(args)
    except Failure as failure:
        sys.exit(str(failure))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
