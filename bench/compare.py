#!/usr/bin/env python3
"""Time scoria and llama.cpp alternately on the same GGUF files, on a GPU or on the CPU, and print the ratios.

    compare.py --scoria build/release/scoria --peer PATH/llama-bench MODEL.gguf...

The method is that of table.py, for any file. The peer first tries its flash-attention and micro-batch settings, and
keeps the best for each test. A figure is the median of all samples; where the peer is unsteady, its best sample is used
instead. Needs only Python's standard library.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from harness import results
from harness.memory import device_rise
from harness.method import Method
from harness.process import BUILT_SCORIA, Failure
from harness.programs import PEER_SWITCHES, Peer, Scoria
from harness.rows import Test
from harness.speed import measure_single

MICRO_BATCHES = (512, 1024, 2048)


def compare(args: argparse.Namespace, model: Path) -> dict[str, Any]:
    scoria = Scoria(args.scoria, tier=args.tier, cpu_threads=args.cpu)
    peer = Peer(args.peer.parent, tier=args.tier, cpu_threads=args.cpu)
    tests = [Test(kind, getattr(args, kind), args.depth) for kind in ("prefill", "decode") if getattr(args, kind)]
    peak = None
    if not args.cpu:
        peer.check_device()
        peak = device_rise(lambda: scoria.bench(model, tests, 1))  # polling the driver must not touch a timed run
    measured = measure_single(Method(scoria, peer, args.repetitions, args.rounds), model, tests, MICRO_BATCHES)
    return {
        "model": model.name,
        "tests": [{"test": test.kind} | figures for test, figures in zip(tests, measured)],
        "memory": measured[0]["memory"] | {"peak": peak},
    }


def show(args: argparse.Namespace, result: dict[str, Any]) -> None:
    first = result["tests"][0]
    print(f"{result['model']}, depth {args.depth}: scoria on {first['device']}; llama.cpp on {first['peer_device']}")
    for test in result["tests"]:
        print(f"  {test['test']:7} {getattr(args, test['test']):5} {results.rates(test)}")
    megabytes = {name: size / 1e6 for name, size in result["memory"].items() if size is not None}
    line = "  memory, MB: " + ", ".join(f"{name} {size:.0f}" for name, size in megabytes.items())
    if "peak" in megabytes:
        needed = megabytes["weights"] + megabytes["cache"]
        line += f"; peak is weights + cache {megabytes['peak'] - needed:+.0f} ({megabytes['peak'] / needed - 1:+.1%})"
    print(line, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--scoria", default=BUILT_SCORIA)
    parser.add_argument("--peer", default="llama-bench", help="llama-bench (default: the one on PATH)")
    parser.add_argument("--prefill", type=int, default=512, help="prompt tokens; 0 skips the test (default: 512)")
    parser.add_argument("--decode", type=int, default=128, help="generated tokens; 0 skips the test (default: 128)")
    parser.add_argument("--depth", type=int, default=0, help="tokens already in the cache (default: 0)")
    parser.add_argument("--repetitions", type=int, default=5, help="samples in each run (default: 5)")
    parser.add_argument("--rounds", type=int, default=2, help="timed runs of each side (default: 2)")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--tier", choices=PEER_SWITCHES, help="hold both sides to this tier's features")
    place.add_argument("--cpu", type=int, choices=range(1, 1025), metavar="THREADS", help="run both sides on the CPU")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each model, with every sample")
    args = parser.parse_args()
    if (
        min(args.repetitions, args.rounds, args.prefill + args.decode) < 1
        or min(args.prefill, args.decode, args.depth) < 0
    ):
        parser.error("there must be a test, a round and a repetition, and no negative size")
    for flag in ("scoria", "peer"):
        program = shutil.which(getattr(args, flag))
        if not program:
            parser.error(f"there is no program {getattr(args, flag)}: pass --{flag}")
        setattr(args, flag, Path(program).absolute())
    for model in args.models:
        if not model.is_file():
            parser.error(f"there is no file {model}")
    return args


def main() -> None:
    args = parse_arguments()
    for model in args.models:
        try:
            result = compare(args, model)
        except Failure as failure:
            sys.exit(str(failure))
        if args.json:
            print(json.dumps(result), flush=True)
        else:
            show(args, result)


if __name__ == "__main__":
    main()
