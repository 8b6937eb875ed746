"""The `scoria` command that the package carries, and what the module borrows from its files."""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ._error import Error

BUNDLE = Path(__file__).absolute().parent / "_bundle"
PROGRAM = BUNDLE / "bin" / "scoria"
VULKAN_LOADER = "libvulkan.so.1"


def main() -> None:
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


def offer_vulkan_loader() -> None:
    """For a machine that has only a driver. Once the bundled loader is open, the library finds it by its name."""
    for loader in [VULKAN_LOADER, str(BUNDLE / "lib" / "fallback" / VULKAN_LOADER)]:
        with suppress(OSError):  # with neither, the library says that there is none
            ctypes.CDLL(loader)
            return


def locate(model: str | os.PathLike[str]) -> Path:
    """The GGUF file or checkpoint folder. A str that names neither goes to the command, which may download it."""
    if not isinstance(model, str) or os.path.lexists(model):
        return Path(model)
    # On a terminal the command shows its progress there, and also why it failed.
    errors = None if os.isatty(2) else subprocess.PIPE
    command = [str(PROGRAM), "inspect", "--json", "--", model]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors)
    if result.returncode:
        reason = (result.stderr or b"").decode(errors="replace").rpartition("error: ")[2].strip()
        raise Error(reason or f"{model!r} could not be found or downloaded, for the reason above.", "not_found")
    return Path(json.loads(result.stdout)["path"])
