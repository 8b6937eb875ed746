"""Create a conda-forge environment with py-rattler, on a machine that has no conda tool.

Usage: install_packages.py PREFIX SPEC...
"""

import asyncio
import os
import sys

import rattler


async def create(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
    # rattler's threads still touch Python objects while the interpreter shuts down, and now and then that crashes.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
