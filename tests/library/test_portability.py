"""The loader hides a driver that is not fully conformant, such as MoltenVK, from programs that do not ask for it."""

import json
import os
from pathlib import Path

import pytest


@pytest.mark.usefixtures("needs_vulkan")
def test_a_portability_driver_is_found(scoria, tmp_path):
    if "VK_DRIVER_FILES" not in os.environ:
        pytest.skip("VK_DRIVER_FILES does not name lavapipe, as `./dev test` has it")
    original = Path(os.environ["VK_DRIVER_FILES"])
    driver = json.loads(original.read_text())["ICD"]
    driver |= {"library_path": str(original.parent / driver["library_path"]), "is_portability_driver": True}
    (tmp_path / "driver.json").write_text(json.dumps({"file_format_version": "1.0.1", "ICD": driver}))
    assert b"llvmpipe" in scoria("devices", env={"VK_DRIVER_FILES": tmp_path / "driver.json"}).stdout
