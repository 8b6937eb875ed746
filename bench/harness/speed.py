"""Tokens a second: of one sequence, of several together, and with the sampler's filters on."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .method import Figures, Method, peer_rate, rate_figures
from .programs import Peer, Setting
from .rows import Test

ALL_MICRO_BATCHES = (256, 512, 1024, 2048, 4096)
SEARCH_TOKENS = 32  # of decoding, which are enough to rank the peer's settings
FILTERS = ["--temperature", 0.8, "--top-k", 40, "--top-p", 0.95, "--min-p", 0.05, "--repeat-penalty", 1.1]


def peer_settings(method: Method, tests: Sequence[Test], micro_batches: Sequence[int]) -> list[Setting]:
    """Those that differ for some test. At depth, attention without its flash kernel is tried only when thorough."""
    flash = (0, 1) if method.thorough or tests[0].depth == 0 else (1,)
    distinct = {}
    for setting in (
        Setting(on, size) for on in flash for size in (ALL_MICRO_BATCHES if method.thorough else micro_batches)
    ):
        distinct[tuple(setting.as_seen_by(test) for test in tests)] = setting  # the largest fills a depth soonest
    return list(distinct.values())


def shortened(test: Test) -> Test:
    return test._replace(tokens=min(test.tokens, SEARCH_TOKENS)) if test.kind == "decode" else test


def best_launches(
    peer: Peer, model: Path, tests: Sequence[Test], settings: Sequence[Setting]
) -> dict[Setting, list[Test]]:
    """Gives each test its fastest setting, in as few launches as can be. The search is the peer's discarded run."""
    if len(settings) == 1:
        return {settings[0]: list(tests)}
    runs = peer.bench(model, [shortened(test) for test in tests], settings, repetitions=1)
    launches: dict[Setting, list[Test]] = {}
    for test in sorted(tests, key=lambda test: (test.kind, test.tokens), reverse=True):  # the choosiest first
        best = max((run for run in runs if run.test == shortened(test)), key=lambda run: max(run.samples)).setting
        alike = [setting for setting in launches if setting.as_seen_by(test) == best.as_seen_by(test)]
        launches.setdefault([*alike, best][0], []).append(test)
    return launches


def scoria_figures(report: Any) -> Figures:
    kernels = report.get("profile") or []
    step_bytes = sum(kernel["gb_per_second"] * kernel["seconds"] for kernel in kernels) * 1e9
    return {"device": report["device"], "memory": report["memory"], "step_bytes": step_bytes, "profile": kernels}


def measure_single(method: Method, model: Path, tests: Sequence[Test], micro_batches: Sequence[int]) -> list[Figures]:
    peer = method.peer
    launches = best_launches(peer, model, tests, peer_settings(method, tests, micro_batches)) if peer else {}
    ours: dict[Test, list[float]] = defaultdict(list)
    theirs: dict[Test, list[float]] = defaultdict(list)
    notes: dict[Test, Figures] = {}
    for _ in range(method.rounds):
        for test, report in method.scoria.bench(model, tests, method.repetitions, "--profile").items():
            ours[test] += report["samples"]
            notes[test] = scoria_figures(report)
        for setting, its_tests in launches.items():
            for run in peer.bench(model, its_tests, [setting], method.repetitions) if peer else []:
                theirs[run.test] += run.samples
                notes[run.test]["peer_device"] = run.device
    flags = {test: str(setting) for setting, its_tests in launches.items() for test in its_tests}
    return [rate_figures(ours[test], theirs[test], flags.get(test, "")) | notes[test] for test in tests]


def measure_batched(method: Method, model: Path, tests: Sequence[Test]) -> list[Figures]:
    """The peer's discarded run is one without flash attention, which gets all its samples only if it might win."""
    peer = method.peer
    challenge = peer.batched(model, tests, 0, repetitions=1) if peer else {}
    ours: dict[Test, list[float]] = defaultdict(list)
    theirs: dict[Test, list[list[float]]] = {test: [[], []] for test in tests}  # by flash attention
    for _ in range(method.rounds):
        reports = method.scoria.bench(model, tests, method.repetitions, "--profile")
        for test in tests:
            ours[test] += reports[test]["samples"]
        for flash in (1, 0):
            wanted = [t for t in challenge if flash or method.thorough or challenge[t][0] > peer_rate(theirs[t][1])]
            if peer and wanted:
                for test, samples in peer.batched(model, wanted, flash, method.repetitions).items():
                    theirs[test][flash] += samples

    def figures(test: Test) -> Figures:
        flash = max((0, 1), key=lambda on: peer_rate(theirs[test][on] or [0]))
        return rate_figures(ours[test], theirs[test][flash], f"-fa {flash}") | scoria_figures(reports[test])

    return [figures(test) for test in tests]


def measure_sampler(method: Method, model: Path, test: Test) -> Figures:
    """As shares of a step: what the filters add to greedy decoding, and the sampler's kernels in a profile."""
    greedy: list[float] = []
    filtered: list[float] = []
    for _ in range(method.rounds):
        greedy += method.scoria.bench(model, [test], method.repetitions)[test]["samples"]
        report = method.scoria.bench(model, [test], method.repetitions, "--profile", *FILTERS)[test]
        filtered += report["samples"]
    in_sampler = sum(kernel["seconds"] for kernel in report["profile"] if kernel["kernel"].startswith("sample"))
    figures = rate_figures(filtered) | scoria_figures(report)
    return figures | {
        "greedy": statistics.median(greedy),
        "greedy_samples": greedy,
        "added_share": 1 - figures["scoria"] / statistics.median(greedy),
        "kernel_share": in_sampler / sum(kernel["seconds"] for kernel in report["profile"]),
    }
