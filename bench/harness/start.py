"""Seconds from the start of a process to the first byte of its reply. The model's file is in the page cache."""

from __future__ import annotations

import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from .method import Figures, Method
from .process import Command, Failure, started
from .programs import Reply

REPLY = Reply("Write a short poem about the sea, and say why you chose each word.", tokens=1, context=4096)
PEER_LOADING = ["--mmap", "--no-mmap"]


def seconds_to_first_byte(command: Command) -> float:
    begin = time.perf_counter()
    with started(command) as process:
        assert process.stdout
        first = process.stdout.read(1)
        seconds = time.perf_counter() - begin
        process.stdout.read()
    if not first:
        raise Failure(f"{command.words[0]} printed no token")
    return seconds


def warm_up(method: Method, model: Path) -> str:
    """The discarded runs. Gives the peer's faster way to load."""
    seconds_to_first_byte(method.scoria.reply(model, REPLY))
    peer = method.peer
    return min(PEER_LOADING, key=lambda flag: seconds_to_first_byte(peer.reply(model, REPLY, flag))) if peer else ""


def emptied(method: Method, folder: Path) -> Method:
    """With nothing in the driver's shader cache, nor in scoria's pipeline cache, tuning and record of checks."""
    scoria = replace(method.scoria, cache=folder / "scoria", home=folder / "home")
    return replace(method, scoria=scoria, peer=method.peer and replace(method.peer, cache=folder / "peer"))


def measure_start(method: Method, model: Path, loading: str, cold: bool) -> Figures:
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(method.repetitions):
        begin = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            sides = emptied(method, Path(folder)) if cold else method
            ours.append(seconds_to_first_byte(sides.scoria.reply(model, REPLY)))
            if sides.peer:
                theirs.append(seconds_to_first_byte(sides.peer.reply(model, REPLY, loading)))
        end_of_next = 2 * time.monotonic() - begin
        if cold and end_of_next > method.deadline:
            break
    figures: Figures = {"scoria": statistics.median(ours), "scoria_samples": ours}
    if theirs:
        figures |= {"peer": statistics.median(theirs), "peer_samples": theirs, "peer_flags": loading}
        figures["ratio"] = figures["peer"] / figures["scoria"]
    return figures
