"""Half an hour of mixed load and device faults, or $SCORIA_SOAK_MINUTES if that is longer."""

import collections
import itertools
import os
import statistics
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import pytest
from mixed_load import QUICK_VISITS, SLOW_VISITS, Client, Failed

from support.serving import Server, until

MINUTES = max(30, int(os.environ.get("SCORIA_SOAK_MINUTES", "0")))
# Memory follows how many kernels the driver has compiled since the latest fault, so it is taken over several minutes.
AROUND_MINUTE_5, LAST_MINUTES = slice(2, 7), slice(-5, None)
CONTEXT, PARALLEL, PAGE_TOKENS = 1024, 8, 64
FAULTS = [["lost"], ["exhausted"], ["lost", "gone"]]
SECONDS_OF_FAULT, SECONDS_BETWEEN_FAULTS = 2, 35


class Soak:
    def __init__(self, server: Server, driver):
        self.server, self.driver = server, driver
        self.faults, self.seeds = itertools.cycle(FAULTS), itertools.count()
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

    def inject(self) -> None:
        while not self.stop.wait(SECONDS_BETWEEN_FAULTS):
            self.edges += 1
            with self.driver.fault(*next(self.faults)):
                time.sleep(SECONDS_OF_FAULT)
            time.sleep(1)  # a rebuild that it has spoilt may be under way
            until(lambda: self.server.http.get("/health").status_code == 200)
            self.edges += 1
            self.count("faults")

    def run(self) -> list[float]:
        """Gives each minute's median of megabytes, once every request has ended."""
        medians = []
        with ThreadPoolExecutor(16) as pool:
            kinds = [QUICK_VISITS] * 6 + [SLOW_VISITS] * 2
            tasks = [pool.submit(self.inject), *(pool.submit(self.visit, next(self.seeds), kind) for kind in kinds)]
            try:
                for minute in range(1, MINUTES + 1):
                    samples = []
                    for _ in range(60):
                        for ended in wait(tasks, timeout=1, return_when=FIRST_EXCEPTION).done:
                            ended.result()
                        samples.append(self.megabytes())
                    medians.append(statistics.median(samples))
                    print(f"minute {minute}: {medians[-1]:.0f} MB, {self.counts.total()} visits")
            finally:
                self.stop.set()
        for task in tasks:
            task.result()
        self.server.await_load(0)
        return medians

    def megabytes(self) -> float:
        """Without the pages of files, such as the driver's code, which the system takes back when it likes."""
        return self.server.kilobytes("RssAnon") / 1000


def pages_beyond_one_a_slot(server: Server) -> float:
    """Short prompts that run together take every slot, and so evict every cached prefix."""
    server.post("/v1/completions", model="any", prompt=list("ABCDEFGH"), max_tokens=1, cache_salt="last")
    server.await_load(0)
    return server.metric("cache_use_ratio") * (CONTEXT / PAGE_TOKENS * 2) - PARALLEL


@pytest.mark.soak
def test_nothing_crashes_sticks_or_leaks(driver, model):
    flags = ["--context", CONTEXT, "--parallel", PARALLEL, "--cache-contexts", 2, "--pooling", "last"]
    with driver.serve(model, *flags) as server:
        soak = Soak(server, driver)
        megabytes = soak.run()
        assert pages_beyond_one_a_slot(server) == 0
        early, late = (statistics.mean(megabytes[minutes]) for minutes in (AROUND_MINUTE_5, LAST_MINUTES))
        print(dict(soak.counts), f"{server.metric('pauses_total'):.0f} pauses; from {early:.1f} to {late:.1f} MB")

    assert soak.counts["failed by a fault"] > 0
    assert all(soak.counts[visit.__name__] > 0 for visit in QUICK_VISITS)
    assert late == pytest.approx(early, rel=0.05)
