from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal

from . import _core
from ._error import Error


@dataclass(frozen=True)
class Answer:
    """A whole reply. As a str, it is its text."""

    text: str
    reasoning: str  # what the model thought first
    finish_reason: Literal["stop", "length", "cancelled"]
    prompt_tokens: int
    cached_tokens: int  # those of the prompt that did not have to be computed again
    generated_tokens: int
    prompt_seconds: float
    generation_seconds: float
    seed: int
    receipt: str  # with `audit`, the signed record as JSON

    def __str__(self) -> str:
        return self.text


def _pieces(reply: _core.Reply, answers: list[Answer]) -> Generator[str, None, None]:
    """Apart from Stream, so that no cycle keeps a dropped reply running."""
    texts: list[str] = []
    thoughts: list[str] = []
    try:
        while (event := reply.poll())[0] != "end":  # each turn lets Python handle signals
            kind, value = event
            if kind == "text":
                texts.append(value)
                yield value
            elif kind == "reasoning":
                thoughts.append(value)
            elif kind == "finish":
                answers.append(Answer("".join(texts), "".join(thoughts), **value))
    finally:
        reply.cancel()  # a traceback may hold on to it for long


class Stream(Iterator[str]):
    """The pieces of a reply's text, for one thread at a time. Dropping it, or leaving its `with` block, cancels it."""

    def __init__(self, reply: _core.Reply) -> None:
        self._reply = reply
        self._answers: list[Answer] = []
        self._pieces = _pieces(reply, self._answers)

    def __next__(self) -> str:
        return next(self._pieces)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Makes the reply finish soon. Safe from any thread."""
        self._reply.cancel()

    def answer(self) -> Answer:
        """Waits for the rest, and gives the whole."""
        for _ in self:
            pass
        if not self._answers:
            raise Error("This reply was ended by an earlier exception. Ask again.", "invalid_argument")
        return self._answers[0]
