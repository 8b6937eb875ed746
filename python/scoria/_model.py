from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import ids_of
from ._interrupts import interruptible
from ._loaded import Loaded
from ._options import ModelOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model(Loaded):
    """A model loaded for its logits, with the cache of one sequence. Threads that share it take turns."""

    _native: _core.Model

    def __init__(self, model: str | os.PathLike[str], **options: Unpack[ModelOptions]) -> None:
        super().__init__(model)
        self._native = interruptible(partial(_core.Model.load, self._path, dict(options)))
        self._lock = threading.Lock()

    def logits(
        self, tokens: Iterable[SupportsIndex], *, append: bool = False, last: bool = False
    ) -> NDArray[np.float32]:
        """The logits of what follows each token, [tokens, vocabulary], or with `last` only the last, [vocabulary].

        The tokens start a new sequence, unless `append` adds them to that of the calls before.
        """
        ids = ids_of(tokens)

        def forward() -> NDArray[np.float32]:
            with self._lock:
                if not append:
                    self._native.reset()
                return self._native.forward(ids, bool(last))

        rows = interruptible(forward)
        return rows.reshape(-1) if last else rows
