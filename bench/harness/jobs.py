"""A job is the rows of one model that the same processes measure. It has a shader cache for each side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from . import memory, speed, start
from .method import Figures, Method
from .process import output_of
from .rows import LOWER_TIERS, MODELS, Row


class Job:
    def __init__(self, rows: Sequence[Row], method: Method, caches: Path) -> None:
        self.rows, self.kind, self.model = rows, rows[0].job, MODELS[rows[0].model]
        self.tests = [row.test for row in rows]
        tier = self.kind if self.kind in LOWER_TIERS else None
        # Drivers differ in what processes that run at once, or different programs, share of one cache.
        folder = caches / f"{self.kind}-{self.model.name}"
        scoria = replace(method.scoria, tier=tier, cache=folder / "scoria")
        peer = method.peer and replace(method.peer, tier=tier, cache=folder / "peer")
        self.method = replace(method, scoria=scoria, peer=None if self.kind == "sampler" else peer)
        self.reply = {"memory": memory.REPLY, "start": start.REPLY}.get(self.kind)

    def rehearse_scoria(self, stand_in: Path) -> None:
        """Has the driver compile the job's shaders."""
        if self.reply:
            output_of(self.method.scoria.reply(stand_in, self.reply))
        else:
            self.method.scoria.bench(stand_in, self.tests, 1)

    def rehearse_peer(self, stand_in: Path) -> None:
        peer = self.method.peer
        if peer is None:
            return
        if self.reply:
            output_of(peer.reply(stand_in, self.reply))
        elif self.kind == "sequences":
            for flash_attention in (1, 0):
                peer.batched(stand_in, self.tests, flash_attention, repetitions=0)
        else:
            settings = speed.peer_settings(self.method, self.tests, self.model.micro_batches)
            brief = [test._replace(tokens=2) if test.kind == "decode" else test for test in self.tests]
            peer.bench(stand_in, brief, settings, repetitions=1)

    def measure(self, model: Path) -> Iterator[Figures]:
        """Row by row."""
        if self.kind == "start":
            loading = start.warm_up(self.method, model)
            for row in self.rows:
                yield start.measure_start(self.method, model, loading, cold=row.work == "start-cold")
        elif self.kind == "memory":
            yield memory.measure_memory(self.method, model)
        elif self.kind == "sampler":
            yield speed.measure_sampler(self.method, model, self.tests[0])
        elif self.kind == "sequences":
            yield from speed.measure_batched(self.method, model, self.tests)
        else:
            yield from speed.measure_single(self.method, model, self.tests, self.model.micro_batches)
