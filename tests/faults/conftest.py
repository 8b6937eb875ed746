import contextlib
import json
import shutil
from pathlib import Path

import gguf
import numpy as np
import pytest

from support.scripted_chat import write_scripted_model
from support.serving import Server


class Driver:
    """Starts servers on Vulkan with the faults of layer.cpp."""

    def __init__(self, build_dir: Path, folder: Path):
        self.program, self.home, self.folder = build_dir / "scoria", folder / "home", folder / "faults"
        self.folder.mkdir()
        layer = {
            "name": "VK_LAYER_SCORIA_faults",
            "type": "GLOBAL",
            "library_path": shutil.copy(build_dir / "tests" / "libfault_layer.so", str(self.folder)),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "Faults for tests",
            "functions": {"vkNegotiateLoaderLayerInterfaceVersion": "negotiate_fault_layer"},
        }
        (self.folder / "layer.json").write_text(json.dumps({"file_format_version": "1.2.0", "layer": layer}))
        folders = dict.fromkeys(["VK_ADD_LAYER_PATH", "FAULTS_FOLDER"], str(self.folder))
        self.env = {**folders, "VK_INSTANCE_LAYERS": layer["name"]}

    def serve(self, *arguments: object) -> Server:
        return Server(self.program, self.home, *arguments, "--allow-read", self.folder, env=self.env, backend="vulkan")

    @contextlib.contextmanager
    def fault(self, *names: str):
        for name in names:
            (self.folder / name).touch()
        try:
            yield
        finally:
            for name in names:
                (self.folder / name).unlink()


@pytest.fixture
def driver(build_dir, needs_vulkan, tmp_path) -> Driver:
    return Driver(build_dir, tmp_path)


@pytest.fixture
def model(tmp_path) -> Path:
    """A scripted one. A prompt with a backtick gives logits that are not finite, and leaves NaN in the cache."""
    path = write_scripted_model(tmp_path / "modèle à moi.gguf")
    embedding = next(tensor for tensor in gguf.GGUFReader(path, "r+").tensors if tensor.name == "token_embd.weight")
    embedding.data[ord("`")] = np.nan
    embedding.data.flush()
    return path
