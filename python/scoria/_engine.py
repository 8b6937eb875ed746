from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import text_of, turns_of
from ._command import locate
from ._interrupts import interruptible
from ._loaded import Loaded
from ._options import EngineOptions, ReplyOptions
from ._stream import Answer, Stream

if TYPE_CHECKING:
    from typing_extensions import Unpack

TEXTS_AT_ONCE = 256  # enough to fill the device, and the most that goes on being embedded after Ctrl-C


class Engine(Loaded):
    """A model on a device, as load() gives it. Any number of threads may use it at once."""

    _native: _core.Engine

    def __init__(self, model: str | os.PathLike[str], **options: Unpack[EngineOptions]) -> None:
        super().__init__(model)
        if draft := options.get("draft"):
            options["draft"] = str(locate(draft))
        self._native = interruptible(partial(_core.Engine.load, self._path, dict(options)))

    def chat(self, messages: str | Iterable[Mapping[str, str]], **options: Unpack[ReplyOptions]) -> Answer:
        """The assistant's next turn. `messages` is the whole conversation so far, or the user's one message."""
        return self.stream(messages, **options).answer()

    def generate(self, prompt: str, **options: Unpack[ReplyOptions]) -> Answer:
        """Continues `prompt`, in which control tokens may be spelled out."""
        return self.stream(prompt, raw=True, **options).answer()

    def stream(
        self, messages: str | Iterable[Mapping[str, str]], *, raw: bool = False, **options: Unpack[ReplyOptions]
    ) -> Stream:
        """As chat(), or with `raw` as generate(), but piece by piece."""
        if raw:
            return Stream(self._native.generate(text_of(messages, "The prompt"), dict(options)))
        return Stream(self._native.chat(turns_of(messages), dict(options)))

    def embed(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """Vectors of length 1: [texts, width], or [width] for a single str."""
        if isinstance(texts, str):
            return self.embed([texts]).reshape(-1)
        checked = [text_of(text, "A text") for text in texts]
        batches = [checked[start : start + TEXTS_AT_ONCE] for start in range(0, len(checked), TEXTS_AT_ONCE)]
        vectors = [interruptible(partial(self._native.embed, batch)) for batch in batches]
        return np.concatenate(vectors) if vectors else np.empty((0, 0), np.float32)


def load(model: str | os.PathLike[str], **options: Unpack[EngineOptions]) -> Engine:
    """Loads a GGUF file, a checkpoint folder, or "owner/repo[:quant]" from Hugging Face."""
    return Engine(model, **options)
