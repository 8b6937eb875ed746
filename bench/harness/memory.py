"""The peak memory of a process, in bytes: on the device by nvidia-smi, and on the host by /proc."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .method import Figures, Method
from .process import Command, started
from .programs import Reply

# A synthetic vocabulary makes a token of each letter, so the prompt needs the largest steps that either side has.
REPLY = Reply("abcdefgh" * 512, tokens=64, context=8192)
POLL_SECONDS = 0.005


def device_rise(work: Callable[[], object]) -> int | None:
    """The most that any GPU's memory in use rose during `work`, where nvidia-smi can tell."""
    query = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]
    if not shutil.which(query[0]):
        work()
        return None
    before = subprocess.run(query, capture_output=True, text=True).stdout
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen([*query, "--loop-ms=20"], stdout=log, stderr=subprocess.DEVNULL) as sampler:
            try:
                work()
            finally:
                sampler.terminate()
        log.seek(0)
        mebibytes: dict[str, list[int]] = defaultdict(list)
        for line in (before + log.read()).splitlines():
            gpu, _, used = line.partition(", ")
            if used.isdigit():
                mebibytes[gpu].append(int(used))
    rise = max((max(series) - series[0] for series in mebibytes.values()), default=0)
    return (rise << 20) or None


def resident_now(pid: int) -> dict[str, int]:
    """Mapped files count as shared memory where they lie in a tmpfs."""
    try:
        fields = [line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
    except OSError:  # it has ended
        return {}
    sizes = defaultdict(int, {words[0]: int(words[1]) << 10 for words in fields if words[-1] == "kB"})
    return {"resident": sizes["VmHWM:"], "anonymous": sizes["RssAnon:"], "file": sizes["RssFile:"] + sizes["RssShmem:"]}


def peaks_of(command: Command) -> dict[str, int | None]:
    """Each is its own peak, so "resident" may be less than "anonymous" and "file" together."""
    host: dict[str, int] = defaultdict(int)

    def run() -> None:
        with ThreadPoolExecutor(1) as reader, started(command) as process:
            output = reader.submit(process.communicate)
            while not output.done():
                for name, size in resident_now(process.pid).items():
                    host[name] = max(host[name], size)
                time.sleep(POLL_SECONDS)

    return {"device": device_rise(run), **host}


def measure_memory(method: Method, model: Path) -> Figures:
    """Each side runs as it does by default. One ratio counts the pages of mapped files, and the other does not."""
    commands = {"scoria": method.scoria.reply(model, REPLY)}
    if method.peer:
        commands["peer"] = method.peer.reply(model, REPLY)
    figures: Figures = {"context": REPLY.context}
    private = {}
    for side, command in commands.items():
        peaks = defaultdict(int, {name: size for name, size in peaks_of(command).items() if size})
        private[side] = peaks["device"] + peaks["anonymous"]
        figures |= {side: peaks["device"] + peaks["resident"], f"{side}_peaks": dict(peaks)}
    if method.peer and private["peer"]:
        figures["ratio"] = figures["scoria"] / figures["peer"]
        figures["ratio_without_files"] = private["scoria"] / private["peer"]
    return figures
