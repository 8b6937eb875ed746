"""Reads what the built program and library offer."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path


def help_texts(scoria: Callable[..., subprocess.CompletedProcess]) -> dict[str, str]:
    """By command."""
    listing = scoria("--help").stdout.decode().split("SUBCOMMANDS:")[1].split("EXAMPLES")[0]
    return {name: scoria(name, "--help").stdout.decode() for name in re.findall(r"^  (\w+) ", listing, re.M)}


def flags_in(help_text: str) -> dict[str, str]:
    """Each with what it takes: "", "N", "X", "TEXT", or its choices between bars."""
    return dict(re.findall(r"^ {2,19}(?:-h, +)?(--[\w-]+)(?: (N|X|TEXT|\w+\|\S+)(?=\s))?", help_text, re.M))


def exported_symbols(build_dir: Path) -> set[str]:
    """Of the shared library: demangled, and without their version."""
    nm = re.search(r"^CMAKE_NM:\w+=(.*)$", (build_dir / "CMakeCache.txt").read_text(), re.M)[1]
    library = build_dir / "src" / "library" / "libscoria.so"
    symbols = subprocess.check_output([nm, "-DC", "--defined-only", "--format=just-symbols", library], text=True)
    return {line.partition("@")[0] for line in symbols.splitlines()} - {"SCORIA_1"}
