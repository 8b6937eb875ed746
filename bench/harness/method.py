"""What all measurements share: the two sides, the number of samples, and what a figure is."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .programs import Peer, Scoria

UNSTEADY = 1.1  # the best sample over the median

Figures = dict[str, Any]  # of one row, as they go into its line of JSON


@dataclass(frozen=True)
class Method:
    scoria: Scoria
    peer: Peer | None
    repetitions: int = 5
    rounds: int = 1  # of each side in turn
    thorough: bool = False  # tries the peer's unpromising settings too
    deadline: float = math.inf  # by time.monotonic(), for the samples of a cold start


def is_unsteady(samples: Sequence[float]) -> bool:
    return max(samples) > UNSTEADY * statistics.median(samples)


def peer_rate(samples: Sequence[float]) -> float:
    return max(samples) if is_unsteady(samples) else statistics.median(samples)


def rate_figures(ours: Sequence[float], theirs: Sequence[float] = (), peer_flags: str = "") -> Figures:
    """Rates are in tokens a second."""
    figures: Figures = {"scoria": statistics.median(ours), "scoria_samples": list(ours)}
    if theirs:
        figures |= {"peer": peer_rate(theirs), "peer_samples": list(theirs), "peer_flags": peer_flags}
        figures |= {"peer_unsteady": is_unsteady(theirs), "ratio": figures["scoria"] / figures["peer"]}
    return figures
