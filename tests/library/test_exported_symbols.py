"""The shared library exports the functions that the public headers mark, and nothing else."""

import re

from support.build import ROOT
from support.surface import exported_symbols

HEADERS = ROOT / "include" / "scoria"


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
    exported = {re.sub(r"^scoria::(v1::)?|[\[(].*", "", symbol) for symbol in exported_symbols(build_dir)}
    assert "Engine::chat" in exported
    error_type = {f"{part} for scoria::Error" for part in ("typeinfo", "typeinfo name", "vtable")}
    assert exported == set(marked_functions()) | error_type
