"""The keyword arguments, for type checkers and editors. None is the same as leaving one out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Literal, TypedDict


class ModelOptions(TypedDict, total=False):
    """Where and how a model runs."""

    backend: Literal["auto", "cpu", "vulkan"] | None
    device: int | None
    further_devices: Sequence[int] | None
    tier: str | None
    precision: Literal["fast", "exact"] | None
    context: int | None
    threads: int | None
    memory: int | None
    cache_type: Literal["f16", "q8"] | None
    quant: str | None
    deterministic: bool | None
    deterministic_batch: int | None
    require_signed: bool | None


class EngineOptions(ModelOptions, total=False):
    """Those, and what concerns replies and embeddings."""

    parallel: int | None
    chat_template: str | None
    constant_time: bool | None
    audit: bool | None
    speculate: Literal["none", "ngram", "mtp"] | None
    draft: str | os.PathLike[str] | None
    pooling: Literal["mean", "cls", "last"] | None


class ReplyOptions(TypedDict, total=False):
    """How one reply is drawn. What is left out comes from the model."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repeat_penalty: float | None
    penalty_length: int | None
    seed: int | None
    ignore_eos: bool | None
    allow_control_tokens: bool | None
    think: bool | None
    separate_reasoning: bool | None
