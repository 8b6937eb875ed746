"""A row's result: its verdict, its line of JSON, and its line for people."""

from __future__ import annotations

import datetime
import json
from pathlib import Path

from .method import Figures
from .rows import Row

KERNELS_SHOWN = 14


def is_met(row: Row, figures: Figures) -> bool | None:
    """None if there was nothing to hold it against."""
    if row.job == "sampler":
        return bool(max(figures["added_share"], figures["kernel_share"]) < row.target)
    if "ratio" not in figures:
        return None
    if row.job == "memory":
        return bool(max(figures["ratio"], figures["ratio_without_files"]) <= row.target)
    return bool(figures["ratio"] >= row.target)


def result_of(row: Row, figures: Figures, gb_per_second: float | None) -> Figures:
    result = {"row": row.name, "job": row.job, "target": row.target, "met": is_met(row, figures)}
    if gb_per_second and figures.get("step_bytes") and row.test.kind == "decode":
        steps_a_second = figures["scoria"] / row.test.sequences
        share = figures["step_bytes"] * steps_a_second / (gb_per_second * 1e9)
        result |= {"bandwidth": gb_per_second, "bandwidth_share": share}
    return result | {"date": datetime.date.today().isoformat()} | figures


def append(path: Path, result: Figures) -> None:
    with path.open("a") as file:
        file.write(json.dumps(result) + "\n")


def read(*paths: Path) -> dict[str, Figures]:
    """By row. A later line replaces an earlier one, but a run without the peer does not replace one with it."""
    results: dict[str, Figures] = {}
    for path in paths:
        for line in path.read_text().splitlines():
            result = json.loads(line)
            if result["met"] is not None or results.get(result["row"], result)["met"] is None:
                results[result["row"]] = result
    return results


def verdict(result: Figures) -> str:
    return {True: "met", False: "missed", None: ""}[result["met"]]


def rates(figures: Figures) -> str:
    text = f"{figures['scoria']:9.1f}"
    if "peer" in figures:
        note = ", unsteady: its best" if figures["peer_unsteady"] else ""
        text += f" against {figures['peer']:8.1f} tokens/s = {figures['ratio']:.2f}x ({figures['peer_flags']}{note})"
    else:
        text += " tokens/s"
    return text + (f", {figures['bandwidth_share']:.0%} of bandwidth" if "bandwidth_share" in figures else "")


def start_times(figures: Figures) -> str:
    peer = f" against {figures['peer']:.2f} s = {figures['ratio']:.2f}x" if "peer" in figures else " s"
    return f"{figures['scoria']:9.2f}{peer} (median of {len(figures['scoria_samples'])})"


def memory_sizes(figures: Figures) -> str:
    def side(name: str) -> str:
        parts = ", ".join(f"{kind} {size / 1e6:.0f}" for kind, size in figures[f"{name}_peaks"].items())
        return f"{figures[name] / 1e6:.0f} MB ({parts})"

    if "ratio" not in figures:
        return side("scoria")
    ratios = f"{figures['ratio']:.2f}x, {figures['ratio_without_files']:.2f}x without files"
    return f"{side('scoria')} against {side('peer')} = {ratios}"


def sampler_shares(figures: Figures) -> str:
    shares = f"adds {figures['added_share']:.1%}, kernels {figures['kernel_share']:.1%}"
    return f"{figures['scoria']:9.1f} against {figures['greedy']:.1f} tokens/s greedy: {shares}"


def line_for(result: Figures) -> str:
    describe = {"start": start_times, "memory": memory_sizes, "sampler": sampler_shares}.get(result["job"], rates)
    judged = f"{verdict(result):6} {result['target']:<4} " if verdict(result) else ""
    return f"{result['row']:29} {judged}{describe(result)}"


def profile_lines(result: Figures) -> list[str]:
    """The kernels that take the most time."""
    kernels = result.get("profile", [])
    total = sum(kernel["seconds"] for kernel in kernels)
    return [
        f"  {k['seconds'] / total:4.0%} {k['calls']:3} x{k['seconds'] / k['calls'] * 1e6:7.1f} us "
        f"{k['gb_per_second']:4.0f} GB/s {k['tflop_per_second']:3.0f} TF {k['kernel']}"
        for k in kernels[:KERNELS_SHOWN]
        if k["seconds"] > total / 200
    ]
