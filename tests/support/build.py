"""The build that is tested."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("SCORIA_BUILD_DIR") or ROOT / "build" / "release").resolve()


def _is_configured_with(setting: str) -> bool:
    cache = BUILD_DIR / "CMakeCache.txt"  # a folder of wrappers, as for Wine, has none
    return cache.is_file() and re.search(f"^{setting}$", cache.read_text(), re.MULTILINE) is not None


HAS_VULKAN = not _is_configured_with("SCORIA_VULKAN:BOOL=(OFF|FALSE)")
UNDER_TSAN = _is_configured_with("CMAKE_CXX_FLAGS.*-fsanitize=thread.*")
