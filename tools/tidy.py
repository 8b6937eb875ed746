#!/usr/bin/env python3
"""Run clang-tidy, in parallel, on the project's sources as a GCC build folder compiles them."""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: str
    compiler: str
    flags: tuple[str, ...]


def unit_of(entry: dict[str, str]) -> Unit:
    """Leaves out the output, GCC's warnings, and the precompiled header, which only GCC can read."""
    compiler, *words = shlex.split(entry["command"])
    flags: list[str] = []
    for word in words:
        if flags[-1:] in (["-o"], ["-c"]) or (flags[-1:] == ["-include"] and "cmake_pch" in word):
            flags.pop()
        elif not word.startswith(("-W", "-fpch")):
            flags.append(word)
    return Unit(Path(entry["file"]), entry["directory"], compiler, tuple(flags))


@functools.cache
def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@functools.cache
def hash_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def toolchain_flags(gcc: str) -> list[str]:
    """Points clang at the C and C++ libraries that GCC compiles against."""
    install = Path(output_of(gcc, "-print-libgcc-file-name")).parent
    target, sysroot = output_of(gcc, "-dumpmachine"), output_of(gcc, "-print-sysroot") or "/"
    return [f"--target={target}", f"--sysroot={sysroot}", f"--gcc-install-dir={install}"]


def inputs_of(unit: Unit) -> list[Path]:
    """The source and every header that it includes. Empty if the preprocessor fails, which clang-tidy will report."""
    command = [unit.compiler, *unit.flags, "-M", "-MT", "unit", str(unit.source)]
    rule = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True)
    words = rule.stdout.replace("\\\n", " ").replace("\\ ", "\0").split()[1:] if rule.returncode == 0 else []
    return [Path(unit.directory, word.replace("\0", " ")).resolve() for word in words]


def fingerprint(unit: Unit, inputs: list[Path]) -> str:
    """Covers all that the verdict depends on, but not where the checkout is."""
    settings = [Path(__file__), *(folder / ".clang-tidy" for folder in unit.source.parents)]
    files = [*inputs, *filter(Path.exists, settings)]
    parts = [output_of("clang-tidy", "--version"), *unit.flags, str(unit.source), *map(hash_of, files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, inputs: list[Path], cache: Path | None) -> bool:
    passed = cache / fingerprint(unit, inputs) if cache and inputs else None
    if passed and passed.exists():
        return True
    command = ["clang-tidy", "--quiet", str(unit.source), "--", *toolchain_flags(unit.compiler), *unit.flags]
    result = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, errors="replace")
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    elif passed:
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return result.returncode == 0


def is_ours(source: Path, build: Path) -> bool:
    """Neither generated, nor of a library that is compiled with the project, as nanobind is."""
    return ROOT in source.parents and build.resolve() not in source.parents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a built folder that has compile_commands.json")
    parser.add_argument("files", nargs="*", type=Path, help="only these; a header stands for the sources that use it")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--cache", type=Path, help="a folder in which to remember what has passed")
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    units = {unit.source: unit for unit in map(unit_of, entries) if is_ours(unit.source, args.build)}
    chosen = {file.resolve() for file in args.files}
    if chosen and chosen <= units.keys():
        units = {source: units[source] for source in chosen}

    with ThreadPoolExecutor(args.jobs) as pool:
        inputs = dict(zip(units, pool.map(inputs_of, units.values())))
        if unknown := chosen.difference(units, *inputs.values()):
            sys.exit(f"tidy.py: the build does not use {min(unknown)}")
        sources = [source for source in units if not chosen or chosen & {source, *inputs[source]}]
        verdicts = list(pool.map(lambda source: check(units[source], inputs[source], args.cache), sources))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    sys.exit(0 if verdicts and all(verdicts) else 1)


if __name__ == "__main__":
    main()
