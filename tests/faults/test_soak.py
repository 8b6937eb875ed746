"""Half an hour of mixed load and device faults, or $SCORIA_SOAK_MINUTES."""

import collections
import itertools
import os
import re
import statistics
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from mixed_load import QUICK_VISITS, SLOW_VISITS, Client, Failed

from support.serving import Server, until

MINUTES = int(os.environ.get("SCORIA_SOAK_MINUTES", "30"))
BASE_MINUTE = min(5, MINUTES)
CONTEXT, PARALLEL, PAGE_TOKENS = 1024, 8, 64
FAULTS = [["lost"], ["exhausted"], ["lost", "gone"]]
SECONDS_OF_FAULT, SECONDS_BETWEEN_FAULTS = 2, 18


class Soak:
    def __init__(self, server: Server):
        self.server = server
        self.stop = threading.Event()
        self.counts = collections.Counter()
        self.counting = threading.Lock()
        self.edges = 0  # beginnings and ends of faults, so it is odd during one

    def count(self, name: str) -> None:
        with self.counting:
            self.counts[name] += 1

    def visit(self, seed: int, visits: dict) -> None:
        client = Client(self.server, seed, CONTEXT, self.stop)
        while not self.stop.wait(client.random.expovariate(1)):
            [visit] = client.random.choices(list(visits), list(visits.values()))
            edges = self.edges
            try:
                visit(client)
                self.count(visit.__name__)
            except Failed as failure:
                assert edges % 2 == 1 or self.edges != edges, f"{visit.__name__} failed with no fault: {failure}"
                self.count("failed by a fault")

    def inject(self, driver) -> None:
        for fault in itertools.cycle(FAULTS):
            if self.stop.wait(SECONDS_BETWEEN_FAULTS):
                return
            self.edges += 1
            with driver.fault(*fault):
                time.sleep(SECONDS_OF_FAULT)
            time.sleep(1)  # a rebuild that it has spoilt may be under way
            until(lambda: self.server.http.get("/health").status_code == 200)
            self.edges += 1
            self.count("faults")


def resident_megabytes(server: Server) -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1000


def pages_beyond_one_a_slot(server: Server) -> float:
    """Short prompts that run together take every slot, and so evict every cached prefix."""
    server.post("/v1/completions", model="any", prompt=list("ABCDEFGH"), max_tokens=1, cache_salt="last")
    server.await_load(0)
    return server.metric("cache_use_ratio") * (CONTEXT / PAGE_TOKENS * 2) - PARALLEL


@pytest.mark.soak
def test_nothing_crashes_sticks_or_leaks(driver, model):
    flags = ["--context", CONTEXT, "--parallel", PARALLEL, "--cache-contexts", 2, "--pooling", "last"]
    memory = {}  # by minute, the median of its seconds
    with driver.serve(model, *flags) as server, ThreadPoolExecutor(16) as pool:
        soak = Soak(server)
        tasks = [pool.submit(soak.visit, seed, QUICK_VISITS) for seed in range(6)]
        tasks += [pool.submit(soak.visit, seed, SLOW_VISITS) for seed in range(6, 8)]
        tasks.append(pool.submit(soak.inject, driver))
        try:
            for minute in range(1, MINUTES + 1):
                samples = []
                for _ in range(60):
                    for ended in wait(tasks, timeout=1, return_when=FIRST_EXCEPTION).done:
                        ended.result()
                    samples.append(resident_megabytes(server))
                memory[minute] = statistics.median(samples)
                print(f"minute {minute}: {memory[minute]:.1f} MB, {soak.counts.total()} visits", flush=True)
        finally:
            soak.stop.set()
        for task in tasks:
            task.result()
        server.await_load(0)
        print(dict(soak.counts), f"{server.metric('pauses_total'):.0f} pauses")
        assert pages_beyond_one_a_slot(server) == 0

    assert soak.counts["failed by a fault"] > 0
    assert all(soak.counts[visit.__name__] > 0 for visit in QUICK_VISITS)
    assert memory[MINUTES] == pytest.approx(memory[BASE_MINUTE], rel=0.05)
