"""Create a conda-forge environment with py-rattler, on a machine that has no conda tool.

Usage: install_packages.py PREFIX SPEC...
"""

import asyncio
import sys

import rattler


async def create(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
