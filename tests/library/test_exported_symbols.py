"""The shared library exports the functions that the public headers mark, and nothing else."""

import re
import subprocess
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[2] / "include" / "scoria"


def marked_functions():
    """As "Class::name" for members, which are indented."""
    for header in HEADERS.glob("*.hpp"):
        owner = None
        for line in header.read_text().splitlines():
            if opened := re.match(r"class (\w+) \{", line):
                owner = opened[1]
            if marked := re.match(r"( *)(?:\[\[\w+\]\] )?SCORIA_API .*?(operator[^(]+|~?\w+)\(", line):
                yield f"{owner}::{marked[2]}" if marked[1] else marked[2]


def test_only_the_public_functions_are_exported(build_dir):
    nm = re.search(r"^CMAKE_NM:\w+=(.*)$", (build_dir / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    library = build_dir / "src" / "library" / "libscoria.so"
    symbols = subprocess.check_output([nm, "-DC", "--defined-only", "--format=just-symbols", library], text=True)
    exported = {re.sub(r"^scoria::(v1::)?|[\[(@].*", "", line) for line in symbols.splitlines()}
    assert "Engine::chat" in exported
    error_type = {f"{part} for scoria::Error" for part in ("typeinfo", "typeinfo name", "vtable")}
    assert exported - {"SCORIA_1"} == set(marked_functions()) | error_type
