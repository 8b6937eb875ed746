#!/usr/bin/env python3
"""Pack a build of scoria so that it runs from any folder on a Linux machine that has only a GPU driver.

    package.py build/release dist                       the release: dist/scoria-VERSION-linux-ARCH.tar.xz
    package.py build/release /tmp/scoria --stage        the same files, in a folder
    package.py build/release out.tar.gz --stage --with tests/test_base

The build must have been made against a conda environment, as `./dev build` does: that is where the bundled libraries
and their licences come from. Needs binutils, and only Python's standard library.
"""

from __future__ import annotations

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
LARGEST_ARCHIVE = 30_000_000
GLIBC_FLOOR = (2, 28)
VULKAN_LOADER = "libvulkan.so.1"
HEADER_ONLY_PACKAGES = {
    "cli11",
    "cpp-httplib",
    "indicators",
    "libvulkan-headers",
    "nlohmann_json",
    "vulkan-memory-allocator",
}
TERMINALS = "alacritty ansi dumb foot gnome konsole linux putty rxvt screen st- tmux vt1 vt2 vte wezterm xterm"


class PackagingError(Exception):
    pass


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"})
    if result.returncode:
        raise PackagingError(f"{Path(command[0]).name} failed: {result.stderr.strip()}")
    return result.stdout


class Build:
    """A CMake build folder, and the conda environment whose compiler made it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (folder / "CMakeCache.txt").read_text(), re.MULTILINE))
        self.version = cache["CMAKE_PROJECT_VERSION"]
        self.strip, self.readelf = Path(cache["CMAKE_STRIP"]), Path(cache["CMAKE_READELF"])
        self.prefix = self.strip.parent.parent
        if not (self.prefix / "conda-meta").is_dir():
            raise PackagingError(f"{folder} was not built in a conda environment. Use `./dev package`.")

    def needed_libraries(self, programs: Iterable[Path]) -> dict[str, Path]:
        """By soname, all that the programs load from a conda environment; the rest is the C library."""
        libraries: dict[str, Path] = {}
        for program in programs:
            for name, found in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x\w+\))?$", output_of("ldd", program), re.M):
                if found == "not found":
                    raise PackagingError(f"{program} needs {name}, which is missing. Build it again.")
                path = Path(found).resolve()
                if (path.parent.parent / "conda-meta").is_dir():
                    libraries.setdefault(name, path)
        return libraries

    def install(self, source: Path, target: Path, rpath: str | None = None) -> None:
        """Copies a binary, stripped, with no path that leads into the environment."""
        target.parent.mkdir(parents=True, exist_ok=True)
        output_of(self.strip, "--strip-unneeded", "-o", target, source)
        headers = output_of(self.readelf, "--dynamic", "--version-info", "--wide", target)
        needed = [tuple(map(int, v)) for v in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", headers)]
        if max(needed, default=GLIBC_FLOOR) > GLIBC_FLOOR:
            raise PackagingError(f"{source} needs a glibc newer than {GLIBC_FLOOR}. Pin an older build of it.")
        data = target.read_bytes()
        if rpath:
            old = re.search(r"Library r(?:un)?path: \[(.*)\]", headers)
            if not old or len(old[1]) < len(rpath):
                raise PackagingError(f"{source} has no rpath with room for {rpath}. Use `./dev package`.")
            data = data.replace(old[1].encode() + b"\0", rpath.encode().ljust(len(old[1].encode()) + 1, b"\0"))
        target.write_bytes(without_prefix(data, self.prefix))
        target.chmod(0o755)


def without_prefix(data: bytes, prefix: Path) -> bytes:
    """Libraries hold default paths, as for certificates and plug-ins. On another machine the environment's path might
    be anyone's, while /usr is root's. Slashes keep each string's length."""
    return data.replace(bytes(prefix), b"/usr".ljust(len(bytes(prefix)), b"/"))


def copy_licences(prefix: Path, libraries: Iterable[Path], target: Path) -> None:
    # With its folder, if it has one: the compiler's own packages hold links that have a library's name.
    endings = tuple("/" + "/".join(library.parts[-2:]) for library in libraries)
    index = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name not in HEADER_ONLY_PACKAGES and not any(f"/{file}".endswith(endings) for file in package["files"]):
            continue
        texts = [prefix / file for file in package["files"] if re.match(r"share/(licenses/|doc/.*/LICEN[CS]E)", file)]
        texts += (Path(package["extracted_package_dir"]) / "info" / "licenses").rglob("*")
        texts = [text for text in texts if text.is_file()]
        if not texts:
            raise PackagingError(f"The package cache has no licence for {name}. Delete {prefix} and try again.")
        (target / name).mkdir(parents=True)
        for text in texts:
            with (target / name / text.name).open("ab") as copy:  # a package may have several of one name
                copy.write(text.read_bytes())
        index.append(f"{name} {package['version']}: {package['license']}\n")
    origin = "These libraries are conda-forge's builds; its recipes (github.com/conda-forge) name their sources.\n\n"
    (target / "README").write_text(origin + "".join(index))


def copy_terminal_descriptions(prefix: Path, target: Path) -> None:
    """conda's ncurses cannot use a distribution's own, since it names its folders otherwise."""
    for description in (prefix / "share" / "terminfo").glob("*/*"):
        if description.name.startswith(tuple(TERMINALS.split())):
            copy = target / description.parent.name / description.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(without_prefix(description.read_bytes(), prefix))


def stage(build: Build, extra_programs: list[str], target: Path) -> None:
    programs = [build.folder / name for name in ["scoria", *extra_programs]]
    libraries = build.needed_libraries(programs)
    for name, path in libraries.items():
        build.install(path, target / "lib" / name)  # conda's libraries already look beside themselves
    loader = (build.prefix / "lib" / VULKAN_LOADER).resolve()
    build.install(loader, target / "lib" / "fallback" / VULKAN_LOADER)

    launcher = (TOOLS / "launcher.sh").read_text().replace("@CXX_RELEASE@", libraries["libstdc++.so.6"].suffix[1:])
    (target / "bin").mkdir()
    for program in programs:
        build.install(program, target / "libexec" / program.name, rpath="$ORIGIN/../lib")
        (target / "bin" / program.name).write_text(launcher)
        (target / "bin" / program.name).chmod(0o755)

    copy_terminal_descriptions(build.prefix, target / "share" / "terminfo")
    shutil.copytree(build.folder / "integration", target, dirs_exist_ok=True)
    shutil.copy(TOOLS.parent / "LICENSE", target)
    copy_licences(build.prefix, [*libraries.values(), loader], target / "licenses")


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def make_release(build: Build, extra_programs: list[str], folder: Path) -> Path:
    name = f"scoria-{build.version}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory() as work:
        files, packed = Path(work, name), Path(work, f"{name}.tar.xz")
        stage(build, extra_programs, files)
        output_of(files / "bin" / "scoria", "--version")
        with tarfile.open(packed, "w:xz") as archive:
            archive.add(files, name, filter=anonymous)
        if packed.stat().st_size >= LARGEST_ARCHIVE:
            raise PackagingError(f"The archive has {packed.stat().st_size} bytes; the limit is {LARGEST_ARCHIVE}.")
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(packed, folder / packed.name))


def make_stage(build: Build, extra_programs: list[str], output: Path) -> Path:
    if output.name.endswith(".tar.gz"):
        with tempfile.TemporaryDirectory() as work:
            stage(build, extra_programs, Path(work, "scoria"))
            with tarfile.open(output, "w:gz", compresslevel=1) as archive:
                archive.add(Path(work, "scoria"), "scoria", filter=anonymous)
        return output
    if (output / "libexec" / "scoria").exists() and (output / "lib" / "fallback").exists():
        shutil.rmtree(output)  # an earlier stage
    if output.exists() and any(output.iterdir()):
        raise PackagingError(f"{output} holds other files. Name a new folder.")
    stage(build, extra_programs, output)
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a CMake build folder in which scoria has been built")
    parser.add_argument("output", type=Path, help="the folder for the archive; with --stage, see there")
    parser.add_argument(
        "--stage",
        action="store_true",
        help="be quick: put the files in the folder OUTPUT, or under scoria/ in OUTPUT if it ends in .tar.gz",
    )
    parser.add_argument(
        "--with",
        dest="extra_programs",
        action="append",
        default=[],
        metavar="PROGRAM",
        help="another program for bin/, by its path in the build folder; may be repeated",
    )
    args = parser.parse_args()
    try:
        make = make_stage if args.stage else make_release
        print(make(Build(args.build), args.extra_programs, args.output))
    except (PackagingError, OSError) as error:
        sys.exit(f"package.py: {error}")


if __name__ == "__main__":
    main()
