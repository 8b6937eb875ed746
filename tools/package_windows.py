#!/usr/bin/env python3
"""Pack the build of `./dev windows` as a zip file, so that it runs from any folder on Windows."""

from __future__ import annotations

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from package import LARGEST_ARCHIVE, TOOLS, Build, PackagingError, copy_licences, output_of

PART_OF_WINDOWS = ("api-ms-win-", "ucrtbase")  # conda has copies, for versions before 10
STATIC_RUNTIME = [Path("libmingwex.a")]  # GCC's own libraries ask for no notice


def needed_libraries(objdump: Path, program: Path, folder: Path) -> set[Path]:
    """All that the program loads from the folder, itself or through others."""
    present = {dll.name.lower(): dll for dll in folder.glob("*.dll") if not dll.name.startswith(PART_OF_WINDOWS)}
    needed: set[Path] = set()
    unread = [program]
    while unread:
        names = re.findall(r"DLL Name: (\S+)", output_of(objdump, "-p", unread.pop()).lower(), re.IGNORECASE)
        unread += {present[name] for name in names if name in present} - needed
        needed.update(unread)
    return needed


def stage(build: Build, environments: Path, target: Path) -> None:
    program, licences = build.folder / "scoria.exe", target / "licenses"
    objdump = build.strip.with_name(build.strip.name.replace("strip", "objdump"))
    libraries = needed_libraries(objdump, program, environments / "win-64" / "Library" / "bin")
    shutil.copytree(environments / "win-64-built" / "licenses", licences / "built")
    copy_licences(environments / "win-64", libraries, licences / "libraries")
    copy_licences(environments / "build", [], licences / "headers")
    copy_licences(build.prefix, STATIC_RUNTIME, licences / "runtime")
    output_of(build.strip, "-o", target / program.name, program)
    for file in [*libraries, TOOLS.parent / "LICENSE"]:
        shutil.copyfile(file, target / file.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the CMake build folder")
    parser.add_argument("environments", type=Path, help="the folder of the environments of ./dev")
    parser.add_argument("output", type=Path, help="the folder for the zip file")
    args = parser.parse_args()
    try:
        build = Build(args.build)
        name = f"scoria-{build.version}-windows-x86_64"
        with tempfile.TemporaryDirectory() as work:
            stage(build, args.environments, Path(work, name))
            packed = Path(shutil.make_archive(str(args.output.resolve() / name), "zip", work))
        if packed.stat().st_size >= LARGEST_ARCHIVE:
            raise PackagingError(f"{packed} has {packed.stat().st_size} bytes; the limit is {LARGEST_ARCHIVE}.")
        print(packed)
    except (PackagingError, OSError) as error:
        sys.exit(f"package_windows.py: {error}")


if __name__ == "__main__":
    main()
