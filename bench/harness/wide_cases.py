"""The steps in which check_wide_model.py runs a model: those of the benchmark, with logits at some of their rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

SHORT_DEPTH = 256  # where attention changes kernels, so decoding is checked on both sides of it
OUTPUTS_A_CHUNK = 32
DECODED = 8  # tokens at each depth
BATCH_DECODED = 4
BATCH_LENGTH = SHORT_DEPTH + BATCH_DECODED // 2


class Step(NamedTuple):
    """The positions [first, end) of each of `prompts`. With no `case` it only fills the cache."""

    prompts: Sequence[int]
    first: int
    end: int
    case: str = ""

    def kept(self) -> range:
        """The positions whose logits are compared: spread evenly, and ending with the last."""
        stride = -(-(self.end - self.first) // OUTPUTS_A_CHUNK)
        return range(self.end - 1, self.first - 1, -stride)[::-1] if self.case else range(0)

    def line(self) -> str:
        """For `scoria_logits --steps`."""
        spans = [number for prompt in self.prompts for number in (prompt, self.first, self.end)]
        length = self.end - self.first
        rows = [span * length + at - self.first for span in range(len(self.prompts)) for at in self.kept()]
        return " ".join(map(str, [*spans, -1, *rows]))


class Output(NamedTuple):
    case: str
    prompt: int
    position: int


@dataclass(frozen=True)
class Cases:
    """Prompt 0 is long, and the others decode together."""

    chunks: Sequence[int]
    sequences: Sequence[int]
    depth: int
    deep_chunk: int

    def lengths(self) -> list[int]:
        longest = max(*self.chunks, self.depth + self.deep_chunk + DECODED, SHORT_DEPTH + DECODED)
        return [longest] + [BATCH_LENGTH] * max(self.sequences, default=0)

    def steps(self) -> list[Step]:
        chunks = [Step([0], 0, chunk, f"chunk {chunk}") for chunk in self.chunks]
        batches = [step for count in self.sequences for step in self.together(count)]
        return [*self.one_by_one(), *chunks, *batches, *self.deep()]

    def outputs(self) -> list[Output]:
        """In the order of the logits that the steps give."""
        return [Output(s.case, prompt, at) for s in self.steps() for prompt in s.prompts for at in s.kept()]

    def fill(self, prompt: int, first: int, end: int) -> Iterator[Step]:
        chunk = max(self.chunks)
        return (Step([prompt], at, min(end, at + chunk)) for at in range(first, end, chunk))

    def one_by_one(self) -> Iterator[Step]:
        later = SHORT_DEPTH - DECODED // 2
        yield from decode([0], 0, DECODED, "one token")
        yield from self.fill(0, DECODED, later)
        yield from decode([0], later, DECODED, "one token")

    def together(self, count: int) -> Iterator[Step]:
        prompts, first = range(1, count + 1), BATCH_LENGTH - BATCH_DECODED
        for prompt in prompts:
            yield from self.fill(prompt, 0, first)
        yield from decode(prompts, first, BATCH_DECODED, f"{count} together")

    def deep(self) -> Iterator[Step]:
        if self.depth:
            yield from self.fill(0, 0, self.depth)
            yield Step([0], self.depth, self.depth + self.deep_chunk, "deep chunk")
            yield from decode([0], self.depth + self.deep_chunk, DECODED, "deep token")


def decode(prompts: Sequence[int], first: int, count: int, case: str) -> Iterator[Step]:
    return (Step(prompts, at, at + 1, case) for at in range(first, first + count))
