"""The backend that pip builds with: scikit-build-core's, given the compiler and libraries that `./dev` installs."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist, prepare_metadata_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "prepare_metadata_for_build_wheel"]

TOOLS = Path(__file__).resolve().parent


def enter_build_environment() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("scoria's wheel is for Linux on x86-64. Elsewhere, build the module with CMake: see docs/python.md.")
    # pip hides itself from a build, but the script may need it to install conda's packages.
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    script = """. "$0"; need_environments build; use_toolchain
        CXX=$(compiler g++) CMAKE_PREFIX_PATH=$dev_home/build env -0"""
    result = subprocess.run(["bash", "-euc", script, TOOLS / "environments.sh"], env=outside, stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit("The compiler and libraries could not be installed, for the reason above.")
    for entry in result.stdout.rstrip(b"\0").split(b"\0"):
        name, _, value = entry.partition(b"=")
        os.environb[name] = value


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    enter_build_environment()
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)
