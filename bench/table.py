#!/usr/bin/env python3
"""Measure the table of docs/performance.md against llama.cpp's Vulkan back end, and say which targets are met.

    table.py --peer PATH/bin --out results.jsonl                  all of it
    table.py --peer PATH/bin decode 'dot-*' depth-decode/qwen3.5-9b  some rows; --list names them
    table.py --scoria-only --profile llama-3.1-8b                 no peer, with the kernels' times

It writes synthetic models, and compiles both sides' shaders on stand-ins, all at once. Then it times one process at a
time. Each row is added to --out as soon as it is known; report.py makes tables of those lines. Needs numpy.
"""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness import results
from harness.bandwidth import Probe
from harness.jobs import Job
from harness.method import Method
from harness.model_store import ModelStore, scratch_folder, size_of
from harness.process import BUILT_SCORIA, Failure
from harness.programs import PEER_PROGRAMS, Peer, Scoria
from harness.rows import MODELS, Row, all_rows, jobs_of

BEGIN = time.monotonic()
CORES = len(os.sched_getaffinity(0))


def say(text: str) -> None:
    print(f"{time.monotonic() - BEGIN:3.0f}s {text}", flush=True)


def rehearse(jobs: Sequence[Job], store: ModelStore) -> None:
    """Fills all shader caches at once, while the models are being written. A failure will show again when it counts."""
    stand_ins = {job.model: store.order(job.model, stand_in=True) for job in jobs}
    store.look_ahead([job.model for job in jobs])

    def run(job: Job, side: Callable[[Job, Path], None]) -> None:
        try:
            side(job, stand_ins[job.model].result())
        except Failure as failure:
            say(f"rehearsing {job.rows[0].name}: {failure}")

    with ThreadPoolExecutor(CORES) as pool:
        for task in [pool.submit(run, job, side) for side in (Job.rehearse_peer, Job.rehearse_scoria) for job in jobs]:
            task.result()
    for model in stand_ins:
        store.delete(model, stand_in=True)
    say("the shader caches are warm")


def measure(args: argparse.Namespace, jobs: Sequence[Job], store: ModelStore, bandwidth: float | None) -> bool:
    """False if a job failed or a target was missed."""
    missed, failed = [], []
    for index, job in enumerate(jobs):
        try:
            model = store.take([later.model for later in jobs[index:]])
            for row, figures in zip(job.rows, job.measure(model)):
                result = results.result_of(row, figures, bandwidth)
                if args.out:
                    results.append(args.out, result)
                say("\n".join([results.line_for(result), *(results.profile_lines(result) if args.profile else [])]))
                missed += [row.name] if result["met"] is False else []
        except (Failure, OSError, ValueError, LookupError) as error:  # the last two: output in an unknown form
            failed.append(f"{job.kind}/{job.model.name}")
            say(f"{failed[-1]} failed: {error if isinstance(error, Failure) else repr(error)}")
    say(f"done; missed: {' '.join(missed) or 'none'}; failed: {' '.join(failed) or 'none'}")
    return not missed and not failed


def run(args: argparse.Namespace, rows: Sequence[Row], stack: ExitStack) -> bool:
    scoria = Scoria(args.scoria, shlex.split(args.bench_flags), timeout=args.timeout)
    peer = None if args.scoria_only else Peer(args.peer, timeout=args.timeout)
    deadline = math.inf if args.thorough else BEGIN + 60 * args.minutes
    method = Method(scoria, peer, args.repetitions, args.rounds, args.thorough, deadline)
    if peer:
        peer.check_device()

    models = {MODELS[row.model] for row in rows}
    folder = args.folder
    if folder is None:
        parent = scratch_folder(sum(size_of(model) + size_of(model, stand_in=True) for model in models))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
    folder.mkdir(parents=True, exist_ok=True)
    writers = ProcessPoolExecutor(min(CORES, 2 * len(models)))
    stack.callback(writers.shutdown, cancel_futures=True)
    store = ModelStore(folder, writers)
    jobs = [Job(its_rows, method, folder.resolve() / "shaders") for its_rows in jobs_of(rows)]

    probe = Probe() if peer and args.bandwidth is None else None
    if peer or len(jobs) > 2 or any(job.reply for job in jobs):
        rehearse(jobs, store)
    bandwidth = probe.gb_per_second() if probe else args.bandwidth
    if probe:
        say(
            f"the card reads {bandwidth:.0f} GB/s" if bandwidth else "no PyTorch with CUDA: pass --bandwidth for shares"
        )
    return measure(args, jobs, store, bandwidth)


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="ROW", help="a row, a work, a job or a model, with * for any text")
    add("--list", action="store_true", help="only name the rows, with their jobs and targets")
    add("--scoria", type=Path, default=BUILT_SCORIA)
    add("--peer", type=Path, help="the folder of llama.cpp's programs (default: that of llama-bench on PATH)")
    add("--scoria-only", action="store_true", help="leave the peer out")
    add("--out", type=Path, help="add a line of JSON for each row to this file")
    add("--resume", action="store_true", help="skip the rows that --out has")
    add("--profile", action="store_true", help="print the slowest kernels of each row")
    add("--bench-flags", default="", help="more flags for `scoria bench`, as in --bench-flags='--chunk 1024'")
    add("--folder", type=Path, help="keep the models and shader caches here, for later runs")
    add("--bandwidth", type=float, help="the card's, in GB/s (default: measured with PyTorch, if there is a peer)")
    add("--repetitions", type=int, default=5, help="samples in each run (default: 5)")
    add("--rounds", type=int, default=1, help="timed runs of each side (default: 1)")
    add("--minutes", type=float, default=8.8, help="no further cold start is sampled past this (default: 8.8)")
    add("--thorough", action="store_true", help="try all of the peer's settings, and ignore --minutes")
    add("--timeout", type=float, default=180, help="the seconds that one process may take (default: 180)")
    args = parser.parse_intermixed_args()

    rows = [row for row in all_rows() if any(map(row.matches, args.patterns or ["*"]))]
    for pattern in args.patterns:
        if not any(row.matches(pattern) for row in rows):
            parser.error(f"no row matches {pattern}: see --list")
    if args.list:
        return args, rows
    if min(args.repetitions, args.rounds) < 1 or (args.resume and not args.out):
        parser.error("there must be a round and a repetition, and --resume needs --out")
    args.peer = args.peer or Path(shutil.which("llama-bench") or "llama-bench").parent
    args.scoria, args.peer = args.scoria.absolute(), args.peer.absolute()
    for program in [args.scoria, *([] if args.scoria_only else [args.peer / name for name in PEER_PROGRAMS])]:
        if not shutil.which(program):
            parser.error(f"there is no program {program}: see --scoria, --peer and --scoria-only")
    if args.out:
        args.out.touch()
    known = results.read(args.out) if args.resume else {}
    done = {name for name, result in known.items() if args.scoria_only or result["met"] is not None}
    return args, [row for row in rows if row.name not in done]


def main() -> None:
    args, rows = parse_arguments()
    if args.list or not rows:
        for row in rows:
            print(f"{row.name:30} {row.job:10} {row.target}")
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))  # so that the models are deleted
    try:
        with ExitStack() as stack:
            sys.exit(0 if run(args, rows, stack) else 1)
    except Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
