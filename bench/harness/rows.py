"""What the table holds: its models, its rows and their targets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple


class Model(NamedTuple):
    name: str
    shape: str  # in synth_gguf.SHAPES
    mix: str = "q4_k_m"
    micro_batches: tuple[int, ...] = (512, 1024, 2048)  # worth trying for the peer; larger models like larger ones


LARGE = (1024, 2048)
MODELS = {
    model.name: model
    for model in [
        Model("llama-3.1-8b", "llama-3.1-8b", micro_batches=LARGE),
        Model("qwen3.5-9b", "qwen3.5-9b", micro_batches=LARGE),
        Model("qwen3-30b-a3b", "qwen3-30b-a3b", micro_batches=(2048, 4096)),
        Model("llama-3.1-8b-q8_0", "llama-3.1-8b", "q8_0", LARGE),
        Model("mistral-7b", "mistral-7b", micro_batches=LARGE),
        Model("gemma-3-4b", "gemma-3-4b"),
        Model("qwen3.5-2b", "qwen3.5-2b"),
        Model("gemma-3-1b", "gemma-3-1b", "q8_0"),
        Model("llama-3.2-1b", "llama-3.2-1b"),
        Model("tinyllama-1.1b", "tinyllama-1.1b", "q4_0"),
        Model("qwen2.5-0.5b", "qwen2.5-0.5b"),
    ]
}


class Test(NamedTuple):
    """As `scoria bench` has it."""

    kind: str  # "prefill" or "decode"
    tokens: int
    depth: int = 0
    sequences: int = 1


DECODE = Test("decode", 128)
PREFILL = Test("prefill", 512)
LONG_PREFILL = Test("prefill", 4096)
DEPTH = 16384
BATCHED = [Test("decode", 32, depth=128, sequences=count) for count in (8, 32)]
LOWER_TIERS = {"coopmat": 1.7, "dot": 1.7, "fp32": 1.3}  # with the target for decoding


@dataclass(frozen=True)
class Row:
    work: str
    model: str
    job: str  # the rows of one model and job are measured by the same processes
    target: float  # the least ratio of speeds; for memory and the sampler, the most
    test: Test = DECODE

    @property
    def name(self) -> str:
        return f"{self.work}/{self.model}"

    def matches(self, pattern: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in (self.name, self.work, self.model, self.job))


def rows_of(model: str) -> Iterator[Row]:
    yield Row("decode", model, "speed", 1.35 if model == "llama-3.1-8b-q8_0" else 1.8)
    for test in (PREFILL, LONG_PREFILL):
        yield Row(f"prefill{test.tokens}", model, "speed", 1.2, test)
    if model in ("llama-3.1-8b", "qwen3.5-9b"):
        yield Row("depth-decode", model, "depth", 1.5, DECODE._replace(depth=DEPTH))
        yield Row("depth-prefill", model, "depth", 1.3, PREFILL._replace(depth=DEPTH))
        for tier, target in LOWER_TIERS.items():
            yield Row(f"{tier}-decode", model, tier, target)
            yield Row(f"{tier}-prefill", model, tier, 1.3, PREFILL)
    if model in ("llama-3.1-8b", "qwen3-30b-a3b"):
        for test in BATCHED:
            yield Row(f"sequences{test.sequences}", model, "sequences", 2.5, test)
    if model in ("llama-3.1-8b", "gemma-3-4b", "qwen3.5-2b"):
        yield Row("memory", model, "memory", 1.05)
    if model == "qwen3.5-2b":
        yield Row("sampler", model, "sampler", 0.03)


def all_rows() -> list[Row]:
    """In the order of measuring. The cold start is last, since it takes only the samples that there is time for."""
    starts = [Row(f"start-{cache}", "llama-3.1-8b", "start", 1.2) for cache in ("warm", "cold")]
    return [row for model in MODELS for row in rows_of(model)] + starts


def jobs_of(rows: Sequence[Row]) -> list[list[Row]]:
    jobs: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        jobs.setdefault((row.model, row.job), []).append(row)
    return list(jobs.values())
