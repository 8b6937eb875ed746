"""Create a conda-forge environment with py-rattler, on a machine that has no conda tool.

Usage: install_packages.py PREFIX SPEC...
CONDA_SUBDIR names another platform than this one, as it does for conda.
"""

import asyncio
import os
import sys

import rattler


async def create(prefix: str, specs: list[str]) -> None:
    platform = rattler.Platform(os.environ.get("CONDA_SUBDIR", str(rattler.Platform.current())))
    system = [package.into_generic() for package in rattler.VirtualPackage.detect()]
    if platform.is_windows:
        system = [rattler.GenericVirtualPackage(rattler.PackageName("__win"), rattler.Version("10"), "0")]
    records = await rattler.solve(["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=system)
    await rattler.install(records, prefix, platform=platform, show_progress=sys.stderr.isatty())
    # rattler's threads still touch Python objects while the interpreter shuts down, and now and then that crashes.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
