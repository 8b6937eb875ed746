#!/usr/bin/env python3
"""Turn the lines that table.py wrote into the Markdown tables and the chart of docs/performance.md.

    report.py results.jsonl --chart docs/performance.svg

A later line replaces an earlier one of the same row. Needs only Python's standard library.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness import results
from harness.chart import bar_chart
from harness.method import Figures
from harness.rows import LOWER_TIERS, MODELS, Row, all_rows

CHARTED = {"decode": "decode", "prefill512": "prefill, 512", "prefill4096": "prefill, 4,096"}
UNSTEADY_NOTE = "† The peer's samples were unsteady, so this is its best one."

Column = tuple[str, Callable[[Row, Figures], str]]


def number(value: float | None, style: str, unit: str = "") -> str:
    return "" if value is None else f"{value:{style}}{unit}"


def rate(value: float | None) -> str:
    return number(value, ",.0f" if value and value >= 100 else ".1f")


def figure(key: str, style: str, unit: str = "") -> Callable[[Row, Figures], str]:
    return lambda _, result: number(result.get(key), style, unit)


def peaks(side: str) -> Callable[[Row, Figures], str]:
    def cell(_: Row, result: Figures) -> str:
        sizes = result.get(f"{side}_peaks", {})
        return " / ".join(f"{sizes.get(kind, 0) / 1e6:,.0f}" for kind in ("device", "anonymous", "file") if sizes)

    return cell


def target(style: str) -> Column:
    return "Target", lambda _, result: f"{style.format(result['target'])} {results.verdict(result)}".strip()


MODEL: Column = ("Model", lambda row, _: f"{MODELS[row.model].shape} {MODELS[row.model].mix}")
WORK: Column = ("Work", lambda row, _: row.test.kind)
RATIO: Column = ("Ratio", figure("ratio", ".2f", "x"))
SHARE: Column = ("Of bandwidth", figure("bandwidth_share", ".0%"))
RATES: list[Column] = [
    ("scoria", lambda _, result: rate(result["scoria"])),
    ("llama.cpp", lambda _, result: rate(result.get("peer")) + ("†" if result.get("peer_unsteady") else "")),
    ("Its settings", lambda _, result: f"`{result['peer_flags']}`" if "peer" in result else ""),
    RATIO,
    target("{}x"),
]


class Section(NamedTuple):
    title: str
    patterns: Sequence[str]
    columns: Sequence[Column]


SECTIONS = [
    Section("Decoding, tokens/s", ["decode"], [MODEL, *RATES, SHARE]),
    Section("Prefill, tokens/s", ["prefill*"], [MODEL, ("Tokens", lambda row, _: f"{row.test.tokens:,}"), *RATES]),
    Section("At depth, tokens/s", ["depth"], [MODEL, WORK, *RATES, SHARE]),
    Section(
        "Sequences decoding together, tokens/s of all",
        ["sequences"],
        [MODEL, ("Sequences", lambda row, _: str(row.test.sequences)), *RATES],
    ),
    Section(
        "Lower tiers, tokens/s",
        list(LOWER_TIERS),
        [MODEL, ("Tier", lambda row, _: f"`{row.job}`"), WORK, *RATES, SHARE],
    ),
    Section(
        "Process start to first token, seconds",
        ["start"],
        [
            MODEL,
            ("Shader caches", lambda row, _: "empty" if row.work == "start-cold" else "warm"),
            ("Samples", lambda _, result: str(len(result["scoria_samples"]))),
            ("scoria", figure("scoria", ".2f")),
            ("llama.cpp", figure("peer", ".2f")),
            RATIO,
            target("{}x"),
        ],
    ),
    Section(
        "The sampler, as a share of a step",
        ["sampler"],
        [
            MODEL,
            ("Greedy, tokens/s", lambda _, result: rate(result["greedy"])),
            ("With all filters", lambda _, result: rate(result["scoria"])),
            ("They add", figure("added_share", ".1%")),
            ("Its kernels, in a profile", figure("kernel_share", ".1%")),
            target("under {:.0%}"),
        ],
    ),
    Section(
        "Peak memory in MB: device / anonymous / mapped files",
        ["memory"],
        [
            MODEL,
            ("scoria", peaks("scoria")),
            ("llama.cpp", peaks("peer")),
            RATIO,
            ("Without files", figure("ratio_without_files", ".2f", "x")),
            target("at most {}x"),
        ],
    ),
]


def markdown(section: Section, measured: dict[str, Figures]) -> str:
    rows = [row for row in all_rows() if row.name in measured and any(map(row.matches, section.patterns))]
    if not rows:
        return ""
    cells = [[cell(row, measured[row.name]) for _, cell in section.columns] for row in rows]
    lines = [f"| {' | '.join(line)} |" for line in [[title for title, _ in section.columns], *cells]]
    lines.insert(1, "|---" * len(section.columns) + "|")
    if any(measured[row.name].get("peer_unsteady") for row in rows):
        lines += ["", UNSTEADY_NOTE]
    return "\n".join([f"### {section.title}", "", *lines, "", ""])


def summary(measured: dict[str, Figures]) -> str:
    def distinct(key: str) -> list[str]:
        values = [result[key] for result in measured.values() if key in result]
        return sorted({f"{value:,.0f} GB/s" if key == "bandwidth" else value for value in values})

    facts = {"Dates": "date", "scoria on": "device", "llama.cpp on": "peer_device", "Read bandwidth": "bandwidth"}
    lines = {title: distinct(key) for title, key in facts.items()}
    lines["Missed"] = [name for name, result in measured.items() if result["met"] is False]
    lines["Not measured"] = [row.name for row in all_rows() if measured.get(row.name, {}).get("met") is None]
    return "\n".join(f"- {title}: {'; '.join(values) or 'none'}" for title, values in lines.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="RESULTS")
    parser.add_argument("--chart", type=Path, help="write the SVG here")
    args = parser.parse_args()
    try:
        measured = results.read(*args.files)
    except (OSError, ValueError, LookupError) as error:
        parser.error(f"cannot read the results of table.py: {error}")
    print("".join(markdown(section, measured) for section in SECTIONS) + summary(measured))
    if args.chart:
        ratios = {model: [measured.get(f"{work}/{model}", {}).get("ratio") for work in CHARTED] for model in MODELS}
        groups = {model: values for model, values in ratios.items() if any(values)}
        if not groups:
            parser.error("the chart needs a row of decoding or prefill that was held against the peer")
        args.chart.write_text(bar_chart("Speed over llama.cpp's Vulkan back end", list(CHARTED.values()), groups))


if __name__ == "__main__":
    main()
