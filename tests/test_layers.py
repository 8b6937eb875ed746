"""A layer includes only what its CMakeLists.txt says that it uses, and what those use."""

import graphlib
import re
from pathlib import Path

from support.build import ROOT

SRC = ROOT / "src"
FOLDERS = {build.parent.name: build.parent for build in SRC.rglob("CMakeLists.txt")}


def declared_uses(layer: str) -> set[str]:
    """The USES list, and any layer that is linked on a condition. The command line may use everything."""
    if layer == "cli":
        return FOLDERS.keys() - {layer}
    text = re.sub("#.*", "", (FOLDERS[layer] / "CMakeLists.txt").read_text())
    listed = " ".join(re.findall(r"\bUSES\b(.*?)(?:\bLINKS\b|\))", text, re.DOTALL)).split()
    return {*listed, *(FOLDERS.keys() & re.findall(r"\bscoria_(\w+)", text))} - {layer}


def reachable_layers() -> dict[str, set[str]]:
    """Raises CycleError if two layers use each other."""
    uses = {layer: declared_uses(layer) for layer in FOLDERS}
    reach: dict[str, set[str]] = {}
    for layer in graphlib.TopologicalSorter(uses).static_order():
        reach[layer] = {layer}.union(*(reach[used] for used in uses[layer]))
    return reach


def includes_under(folder: Path) -> list[tuple[Path, str]]:
    pattern = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)', re.MULTILINE)
    found = [(file, name) for file in folder.rglob("*.[ch]pp") for name in pattern.findall(file.read_text())]
    assert found, f"{folder} includes nothing"
    return found


def layer_of(header: str) -> str | None:
    if header.startswith(("vulkan/", "vk_mem_alloc")):
        return "vulkan"
    return next((layer for layer, folder in FOLDERS.items() if (SRC / header).is_relative_to(folder)), None)


def test_includes_follow_the_layers():
    trespasses = [
        f"{file.relative_to(ROOT)} includes {header}"
        for layer, allowed in reachable_layers().items()
        for file, header in includes_under(FOLDERS[layer])
        if ".." in header or layer_of(header) not in {None, *allowed}
    ]
    assert not trespasses


def test_public_headers_need_only_the_standard_library():
    public_or_standard = re.compile(r"scoria/\w+\.hpp|[a-z_]+")
    assert [header for _, header in includes_under(ROOT / "include") if not public_or_standard.fullmatch(header)] == []
