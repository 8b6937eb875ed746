#!/usr/bin/env python3
"""Time scoria and llama.cpp's Vulkan back end alternately on the same GGUF files, and print the ratios.

    compare.py --scoria build/release/scoria --peer PATH/llama-bench MODEL.gguf...

Each side's first run is discarded. The peer then tries its flash-attention and micro-batch settings and keeps the best
for each test. A figure is the median of all samples; where the peer is unsteady, its best sample is used instead.
Needs only Python's standard library.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

UNSTEADY = 1.1  # the best sample over the median
MICRO_BATCHES = (256, 512, 1024, 2048)

# What the peer must do without, to be held to each of scoria's tiers.
PEER_SWITCHES = {
    "coopmat2": [],
    "coopmat": ["COOPMAT2"],
    "dot": ["COOPMAT2", "COOPMAT"],
    "fp32": ["COOPMAT2", "COOPMAT", "INTEGER_DOT_PRODUCT", "F16"],
}


class Setting(NamedTuple):
    flash_attention: int
    micro_batch: int


@dataclass
class Comparison:
    """Rates are in tokens a second."""

    test: str
    ratio: float
    scoria: float
    peer: float
    peer_unsteady: bool
    peer_flags: str
    scoria_samples: list[float]
    peer_samples: list[float]


def is_unsteady(samples: Sequence[float]) -> bool:
    return max(samples) > UNSTEADY * statistics.median(samples)


def peer_rate(samples: Sequence[float]) -> float:
    return max(samples) if is_unsteady(samples) else statistics.median(samples)


def run_json(command: Sequence[object], env: dict[str, str] | None = None) -> Any:
    words = [str(word) for word in command]
    result = subprocess.run(words, env={**os.environ, **(env or {})}, capture_output=True, text=True, errors="replace")
    if result.returncode:
        sys.exit(f"{' '.join(words)} ended with status {result.returncode}:\n{result.stderr[-2000:]}")
    return json.loads(result.stdout)


def run_scoria(args: argparse.Namespace, model: Path) -> Any:
    sizes = ["--prefill", args.prefill, "--decode", args.decode, "--depth", args.depth]
    device = ["--backend", "vulkan", *(["--tier", args.tier] if args.tier else [])]
    return run_json([args.scoria, "bench", model, "--json", "--repetitions", args.repetitions, *sizes, *device])


def run_peer(args: argparse.Namespace, model: Path, settings: Sequence[Setting], repetitions: int) -> Any:
    """One launch, in which llama-bench times every combination of the settings' values."""

    def values(numbers: Iterable[int]) -> str:
        return ",".join(map(str, sorted(set(numbers))))

    sizes = ["-p", args.prefill, "-n", args.decode, "-d", args.depth]
    tried = ["-fa", values(s.flash_attention for s in settings), "-ub", values(s.micro_batch for s in settings)]
    switches = {f"GGML_VK_DISABLE_{name}": "1" for name in PEER_SWITCHES.get(args.tier, [])}
    rows = run_json([args.peer, "-m", model, "-o", "json", "-ngl", 999, "-r", repetitions, *sizes, *tried], switches)
    if not rows[0]["gpu_info"]:
        sys.exit("llama-bench found no Vulkan device. On a software driver, set GGML_VK_VISIBLE_DEVICES=0.")
    return rows


def peer_settings(prefill: int) -> list[Setting]:
    """A micro-batch beyond the first that holds the whole prompt changes nothing."""
    sizes = [size for size in MICRO_BATCHES if size == MICRO_BATCHES[0] or size < 2 * prefill]
    return [Setting(flash_attention, size) for flash_attention in (0, 1) for size in sizes]


def best_setting(samples: dict[Setting, list[float]]) -> Setting:
    return max(samples, key=lambda setting: peer_rate(samples[setting]))


def with_peak_memory(work: Callable[[], Any]) -> tuple[Any, int | None]:
    """Also gives the most that a GPU's memory in use rose during `work`, in bytes, where nvidia-smi can tell."""
    query = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]
    if not shutil.which(query[0]):
        return work(), None
    before = subprocess.run(query, capture_output=True, text=True).stdout
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen([*query, "--loop-ms=20"], stdout=log, stderr=subprocess.DEVNULL) as sampler:
            try:
                result = work()
            finally:
                sampler.terminate()
        log.seek(0)
        mebibytes: dict[str, list[int]] = defaultdict(list)
        for line in (before + log.read()).splitlines():
            gpu, _, used = line.partition(", ")
            if used.isdigit():
                mebibytes[gpu].append(int(used))
    rise = max((max(series) - series[0] for series in mebibytes.values()), default=0)
    return result, (rise << 20) or None


def compare(args: argparse.Namespace, model: Path) -> dict[str, Any]:
    settings = peer_settings(args.prefill)
    warm_up, peak = with_peak_memory(lambda: run_scoria(args, model))  # polling the driver must not touch a timed run
    devices = {"scoria": warm_up["device"], "peer": run_peer(args, model, settings, repetitions=1)[0]["gpu_info"]}

    tests = [test for test in ("prefill", "decode") if getattr(args, test)]
    ours: dict[str, list[float]] = {test: [] for test in tests}
    theirs: dict[str, dict[Setting, list[float]]] = {test: defaultdict(list) for test in tests}
    for _ in range(args.rounds):
        report = run_scoria(args, model)
        for test in tests:
            ours[test] += report[f"{test}_samples"]
        for row in run_peer(args, model, settings, args.repetitions):
            setting = Setting(int(row["flash_attn"]), row["n_ubatch"])
            theirs["decode" if row["n_gen"] else "prefill"][setting] += row["samples_ts"]
        settings = [best_setting(theirs[test]) for test in tests]

    comparisons = []
    for test, setting in zip(tests, settings):
        samples = theirs[test][setting]
        scoria, peer = statistics.median(ours[test]), peer_rate(samples)
        flags = f"-fa {setting.flash_attention} -ub {setting.micro_batch}"
        comparisons.append(
            Comparison(test, scoria / peer, scoria, peer, is_unsteady(samples), flags, ours[test], samples)
        )
    memory = {**warm_up["memory"], "peak": peak}
    return {"model": model.name, "devices": devices, "tests": [asdict(c) for c in comparisons], "memory": memory}


def show(args: argparse.Namespace, result: dict[str, Any]) -> None:
    def rate(value: float, samples: Sequence[float]) -> str:
        return f"{value:9.1f} ({min(samples):.1f} to {max(samples):.1f})"

    print(f"{result['model']}, tier {args.tier or 'auto'}, depth {args.depth}, in tokens/s")
    print(f"  scoria on {result['devices']['scoria']}; llama.cpp on {result['devices']['peer']}")
    for c in (Comparison(**test) for test in result["tests"]):
        note = ", unsteady: its best" if c.peer_unsteady else ""
        print(
            f"  {c.test:7} {getattr(args, c.test):5}  {c.ratio:5.2f}x  scoria {rate(c.scoria, c.scoria_samples)}  "
            f"llama.cpp {rate(c.peer, c.peer_samples)} {c.peer_flags}{note}"
        )
    megabytes = {name: size / 1e6 for name, size in result["memory"].items() if size is not None}
    line = "  memory, MB: " + ", ".join(f"{name} {size:.0f}" for name, size in megabytes.items())
    if "peak" in megabytes:
        needed = megabytes["weights"] + megabytes["cache"]
        line += f"; peak is weights + cache {megabytes['peak'] - needed:+.0f} ({megabytes['peak'] / needed - 1:+.1%})"
    print(line, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--scoria", default=Path(__file__).resolve().parent.parent / "build" / "release" / "scoria")
    parser.add_argument("--peer", default="llama-bench", help="llama-bench (default: the one on PATH)")
    parser.add_argument("--prefill", type=int, default=512, help="prompt tokens; 0 skips the test (default: 512)")
    parser.add_argument("--decode", type=int, default=128, help="generated tokens; 0 skips the test (default: 128)")
    parser.add_argument("--depth", type=int, default=0, help="tokens already in the cache (default: 0)")
    parser.add_argument("--repetitions", type=int, default=5, help="samples in each run (default: 5)")
    parser.add_argument("--rounds", type=int, default=2, help="timed runs of each side (default: 2)")
    parser.add_argument("--tier", choices=PEER_SWITCHES, help="hold both sides to this tier's features")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each model, with every sample")
    args = parser.parse_args()
    if (
        min(args.repetitions, args.rounds, args.prefill + args.decode) < 1
        or min(args.prefill, args.decode, args.depth) < 0
    ):
        parser.error("there must be a test, a round and a repetition, and no negative size")
    for flag in ("scoria", "peer"):
        if not shutil.which(getattr(args, flag)):
            parser.error(f"there is no program {getattr(args, flag)}: pass --{flag}")
    for model in args.models:
        if not model.is_file():
            parser.error(f"there is no file {model}")
    return args


def main() -> None:
    args = parse_arguments()
    for model in args.models:
        result = compare(args, model)
        if args.json:
            print(json.dumps(result), flush=True)
        else:
            show(args, result)


if __name__ == "__main__":
    main()
