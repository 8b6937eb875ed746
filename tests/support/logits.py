"""A model's logits from scoria, through tests/tools/logits.cpp, and the measures by which they are judged."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

TIERS = ["fp32", "dot", "coopmat", "coopmat2"]
EXACT_BOUND = 1e-5  # relative to the largest logit
FAST_BOUND = 2e-3  # mean KL divergence from exact, in nats
TIMEOUT_S = 7200  # only so that a hang fails the test

Prompt = Sequence[int]


class Refusal(Exception):
    """scoria gave up with this message."""


@dataclass(frozen=True)
class Engine:
    build_dir: Path
    folder: Path  # for prompts, results and SCORIA_HOME
    backend: str = "cpu"
    tier: str | None = None  # None runs in exact precision. The CPU has one, "int8"
    deterministic: bool = False
    kv: str = "auto"
    kept: tuple[int, ...] = ()  # the ids to which the model is pruned, if any
    placement: tuple[tuple[str, int], ...] = ()
    quant: str | None = None  # a recipe, by way of the weight cache

    def __str__(self) -> str:
        return f"{self.backend} {self.tier or 'exact'}"

    def fast(self, tier: str) -> "Engine":
        return replace(self, tier=tier)

    def split(self, **placement: int) -> "Engine":
        """By the flags of scoria_logits: cut, cpu_layers, cpu_experts and cpu_embedding."""
        return replace(self, placement=tuple((name.replace("_", "-"), value) for name, value in placement.items()))

    def keeping(self, ids: Sequence[int]) -> "Engine":
        return replace(self, kept=tuple(ids))

    def quantized(self, recipe: str) -> "Engine":
        return replace(self, quant=recipe)

    def prefill(self, model: Path, prompt: Prompt, chunk: int = 512) -> np.ndarray:
        """[positions, vocabulary]"""
        return self._numbers(model, [prompt], np.float32, mode="prefill", chunk=chunk).reshape(len(prompt), -1)

    def decode(self, model: Path, prompt: Prompt, prefix: int = 0) -> np.ndarray:
        """[positions - prefix, vocabulary], each from a step of one token."""
        return self._numbers(model, [prompt], np.float32, mode="decode", prefix=prefix).reshape(
            len(prompt) - prefix, -1
        )

    def greedy(self, model: Path, prompts: Sequence[Prompt], tokens: int) -> list[list[int]]:
        return self._numbers(model, prompts, np.int32, mode="greedy", tokens=tokens).reshape(-1, tokens).tolist()

    def refusal(self, model: Path) -> str:
        """The one line with which loading fails."""
        result = self._run(model, [[0]])
        assert result.returncode == 1, result
        (line,) = result.stderr.splitlines()
        return line

    def _numbers(self, model: Path, prompts: Sequence[Prompt], dtype: type, **flags: object) -> np.ndarray:
        result = self._run(model, prompts, **flags)
        if result.returncode == 1:
            raise Refusal(result.stderr)
        assert result.returncode == 0, f"exit {result.returncode}: {result.stderr}"
        return np.fromfile(self.folder / "out", dtype)

    def _run(self, model: Path, prompts: Sequence[Prompt], **flags: object) -> subprocess.CompletedProcess[str]:
        (self.folder / "prompts").write_text("".join(" ".join(map(str, prompt)) + "\n" for prompt in prompts))
        flags |= {"backend": self.backend} | {"precision": "fast" if self.tier else "exact"}
        if self.tier and self.backend != "cpu":
            flags["tier"] = self.tier
        flags["deterministic"] = int(self.deterministic)
        flags["kv"] = self.kv
        if self.kept:
            flags["keep"] = self.folder / "kept"
            (self.folder / "kept").write_text(" ".join(map(str, self.kept)))
        flags.update(self.placement)
        flags |= {"quant": self.quant} if self.quant else {}
        return subprocess.run(
            [self.build_dir / "tests" / "scoria_logits", model, self.folder / "prompts", self.folder / "out"]
            + [word for name, value in flags.items() for word in (f"--{name}", str(value))],
            env={**os.environ, "SCORIA_HOME": str(self.folder)},
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_S,
            check=False,
        )


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    """NaN if any logit is, which is under no bound."""
    assert got.shape == want.shape
    return float(np.abs(got - want).max() / np.abs(want).max())


def mean_kl(got: np.ndarray, want: np.ndarray) -> float:
    """KL(want || got) in nats, averaged over positions."""
    assert got.shape == want.shape
    log_p, log_q = _log_softmax(want), _log_softmax(got)
    return float((np.exp(log_p) * (log_p - log_q)).sum(axis=1).mean())


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
