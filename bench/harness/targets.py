"""A figure, and whether it meets its target."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence


def median_of(samples: int, measure: Callable[[], Sequence[float]]) -> list[float]:
    """Of each figure that `measure` gives, after a warm-up."""
    measure()
    return [statistics.median(figure) for figure in zip(*(measure() for _ in range(samples)))]


def report(name: str, figures: str, met: bool | None) -> bool:
    print(f"{name}: {figures}" + {True: " (met)", False: " (MISSED)", None: ""}[met], flush=True)
    return met is not False
