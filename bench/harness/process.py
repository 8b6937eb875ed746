"""Starting the programs under test."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BUILT_SCORIA = Path(__file__).resolve().parents[2] / "build" / "release" / "scoria"


class Failure(Exception):
    """It costs the rows of one job, and the others go on."""


class Command(NamedTuple):
    words: Sequence[object]
    env: dict[str, str]  # beyond this process's own
    timeout: float | None = None


def shader_cache(folder: Path | None) -> dict[str, str]:
    """The environment that has NVIDIA's and Mesa's drivers keep their compiled shaders in `folder`."""
    if folder is None:
        return {}
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "__GL_SHADER_DISK_CACHE": "1",
        "__GL_SHADER_DISK_CACHE_PATH": str(folder),
        "__GL_SHADER_DISK_CACHE_SKIP_CLEANUP": "1",
        "MESA_SHADER_CACHE_DIR": str(folder),
    }


@contextmanager
def started(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """The caller reads its output to the end. Raises Failure unless it then ends well."""
    words = [str(word) for word in command.words]
    with tempfile.TemporaryFile() as errors:
        env = {**os.environ, **command.env}
        process = subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors)
        watchdog = threading.Timer(command.timeout or threading.TIMEOUT_MAX, process.kill)
        watchdog.start()
        with process:
            try:
                yield process
                process.wait()
            finally:
                watchdog.cancel()
                process.kill()
        if process.returncode:
            errors.seek(0)
            shown = " ".join(word[:80] for word in words)
            last_words = errors.read()[-1000:].decode(errors="replace").strip()
            killed = " (killed: past --timeout, or out of memory)" if process.returncode == -9 else ""
            raise Failure(f"{shown} ended with status {process.returncode}{killed}:\n{last_words}")


def output_of(command: Command) -> str:
    with started(command) as process:
        return process.communicate()[0].decode(errors="replace")
