#!/usr/bin/env python3
"""Put the module into the wheel's package folder, with the archive's files beside it. CMake's install step runs this.

    wheel_bundle.py BUILD MODULE LIBRARY PACKAGE

A process has one library of each name, and Python may already have loaded the system's OpenSSL or C++ library, which
can be older than scoria needs. Mesa's drivers in turn need the system's, which can be newer. So the bundled libraries
get names of their own, and both sets are loaded side by side.
"""

from __future__ import annotations

import importlib.metadata
import re
import sys
from pathlib import Path

from package import Build, PackagingError, output_of, stage

ELF_SYMBOL_BYTES = 24
ELF_SYMBOL_INFO = 4  # the offset of the byte whose upper half is the binding
WEAK, UNIQUE = 2, 10


def private_name(name: str) -> str:
    """As long as the old one, so that it can replace that in a binary."""
    return "sc_" + name.removeprefix("lib")


def make_private(build: Build, binary: Path, libraries: list[str]) -> None:
    data = bytearray(binary.read_bytes())
    for name in libraries:
        data = data.replace(name.encode() + b"\0", private_name(name).encode() + b"\0")

    # The loader merges unique symbols across the whole process, which would tie the two C++ libraries together.
    table = re.search(r"DYNSYM +\w+ (\w+) (\w+)", output_of(build.readelf, "--sections", "--wide", binary))
    if not table:
        raise PackagingError(f"{binary} has no dynamic symbols. Build it again.")
    start, size = int(table[1], 16), int(table[2], 16)
    for info in range(start + ELF_SYMBOL_INFO, start + size, ELF_SYMBOL_BYTES):
        if data[info] >> 4 == UNIQUE:
            data[info] = WEAK << 4 | data[info] & 0xF
    binary.write_bytes(data)


def copy_nanobind_licences(target: Path) -> None:
    """nanobind, and the hash map that it carries, are compiled into the module."""
    files = importlib.metadata.files("nanobind") or []
    texts = [file.read_text() for file in files if file.name.startswith("LICENSE")]
    if not texts:
        raise PackagingError("nanobind has no licence file. Install it again.")
    texts += [file.read_text().partition("*/")[0] + "*/\n" for file in files if file.name == "robin_map.h"]
    target.mkdir()
    (target / "LICENSE").write_text("\n".join(texts))


def bundle(build: Build, module: Path, library: Path, package: Path) -> None:
    files = package / "_bundle"
    stage(build, [], files)
    build.install(library, files / "lib" / library.name, rpath="$ORIGIN")
    build.install(module, package / module.name, rpath="$ORIGIN/_bundle/lib")
    copy_nanobind_licences(files / "licenses" / "nanobind")

    libraries = sorted((files / "lib").glob("lib*.so*"))
    for binary in [package / module.name, files / "libexec" / "scoria", *libraries]:
        make_private(build, binary, [path.name for path in libraries])
    for path in libraries:
        path.rename(path.with_name(private_name(path.name)))


if __name__ == "__main__":
    try:
        folder, *paths = map(Path, sys.argv[1:])
        bundle(Build(folder), *paths)
    except (PackagingError, OSError) as error:
        sys.exit(f"wheel_bundle.py: {error}")
