"""Checks what callers pass, so that a mistake is named as such and not as a mismatch of C++ signatures."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import SupportsIndex

from ._error import Error

LARGEST_ID = 2**31 - 1


def text_of(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {reprlib.repr(value)}.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise Error(f"{name} has a lone surrogate at index {error.start}. Remove it.", "invalid_argument") from None
    return value


def ids_of(tokens: Iterable[SupportsIndex]) -> list[int]:
    if isinstance(tokens, (str, bytes)):
        raise TypeError("Tokens are ints. Pass text through tokenize() first.")
    ids = [operator.index(token) for token in tokens]
    for token in ids:
        if not 0 <= token <= LARGEST_ID:
            raise Error(f"{token} is no token id. Use those that tokenize() gives.", "invalid_argument")
    return ids


def turns_of(messages: str | Iterable[Mapping[str, str]]) -> list[tuple[str, str]]:
    turns = []
    for message in [{"role": "user", "content": messages}] if isinstance(messages, str) else messages:
        if not isinstance(message, Mapping):
            raise TypeError(f"Pass a str, or a list of dicts with a role and content, not {reprlib.repr(message)}.")
        if others := [key for key, value in message.items() if value and key not in ("role", "content")]:
            raise Error(f"A message has a role and content, but no {others[0]!r}. Leave it out.", "unsupported")
        turns.append((text_of(message.get("role"), "A role"), text_of(message.get("content"), "A message's content")))
    return turns
