from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import ids_of, text_of
from ._command import locate, offer_vulkan_loader
from ._interrupts import interruptible


class Loaded:
    """What an Engine and a Model have in common."""

    _native: _core.Engine | _core.Model

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._path = locate(model).absolute()
        offer_vulkan_loader()

    @property
    def context(self) -> int:
        """The most tokens that a sequence can have."""
        return self._native.context()

    @property
    def device(self) -> str:
        """For people: which device runs the model, and why."""
        return self._native.device()

    def tokenize(
        self, text: str, *, add_bos_eos: bool = False, allow_control_tokens: bool = False
    ) -> NDArray[np.int32]:
        """The ids of `text`. Only with `allow_control_tokens` does text such as <|im_end|> become a control token."""
        return self._tokenizer.encode(text_of(text, "The text"), bool(add_bos_eos), bool(allow_control_tokens))

    def detokenize(self, tokens: Iterable[SupportsIndex]) -> str:
        """Their text, to which control tokens add nothing."""
        return self._tokenizer.decode(ids_of(tokens))

    @cached_property
    def _tokenizer(self) -> _core.Tokenizer:
        return interruptible(lambda: _core.Tokenizer.load(self._path))
