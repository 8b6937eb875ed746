"""A bar chart of speed ratios, as SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 140, 50, 64, 28
BAR, GAP = 13, 12  # a bar's height, and the room between two groups
COLOURS = ["#0072b2", "#e69f00", "#009e73"]  # which colour-blind readers can tell apart


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{attributes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def bar_chart(title: str, series: Sequence[str], groups: Mapping[str, Sequence[float | None]]) -> str:
    """Each group has a ratio for each of the series. A dark line marks 1."""
    most = math.ceil(2 * max(1.0, *(ratio or 0 for ratios in groups.values() for ratio in ratios))) / 2
    scale = (WIDTH - LEFT - RIGHT) / most
    pitch = BAR * len(series) + GAP
    plot = pitch * len(groups)
    height = TOP + plot + BOTTOM

    parts = [box(0, 0, WIDTH, height, "#fff"), text(LEFT, 22, title, ' font-size="14" font-weight="bold"')]
    for index, name in enumerate(series):
        x = LEFT + 140.0 * index
        parts += [box(x, 36, 11, 11, COLOURS[index]), text(x + 16, 46, name)]
    for halves in range(0, int(2 * most) + 1, math.ceil(most / 5)):
        x = LEFT + halves / 2 * scale
        parts += [box(x, TOP, 1, plot, "#ddd"), text(x, TOP + plot + 16, f"{halves / 2:g}x", ' text-anchor="middle"')]
    for row, (name, ratios) in enumerate(groups.items()):
        top = TOP + row * pitch + GAP / 2
        parts.append(text(LEFT - 8, top + BAR * len(series) / 2 + 4, name, ' text-anchor="end"'))
        for index, ratio in enumerate(ratios):
            if ratio is not None:
                y = top + index * BAR
                parts.append(box(LEFT, y, ratio * scale, BAR - 2, COLOURS[index]))
                parts.append(text(LEFT + ratio * scale + 4, y + BAR - 3, f"{ratio:.2f}", ' font-size="11"'))
    parts.append(box(LEFT + scale, TOP, 1, plot, "#222"))

    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">'
    return "\n".join([head, f"<title>{escape(title)}</title>", *parts, "</svg>", ""])
