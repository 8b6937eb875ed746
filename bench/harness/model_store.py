"""Synthetic models, written side by side ahead of their use, as far as there is room."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

import synth_gguf

from .process import Failure
from .rows import Model

SPARE_BYTES = 2 << 30  # for shader caches and the like
STAND_IN_VOCABULARY = 32768


def layers_of_each_kind(shape: synth_gguf.Shape) -> int:
    """As many as it takes to reach Gemma 3's first global layer, its sixth, or Qwen3.5's, its fourth."""
    return 6 if shape.window else 4


def shape_of(model: Model, stand_in: bool = False) -> synth_gguf.Shape:
    """A stand-in needs the model's kernels, but loads in a moment."""
    shape = synth_gguf.SHAPES[model.shape]
    if not stand_in:
        return shape
    return replace(
        shape, layers=min(shape.layers, layers_of_each_kind(shape)), vocab=min(shape.vocab, STAND_IN_VOCABULARY)
    )


def size_of(model: Model, stand_in: bool = False) -> int:
    return sum(tensor.size for tensor in synth_gguf.model_tensors(shape_of(model, stand_in), model.mix))


def scratch_folder(needed: int) -> Path:
    """In memory if that has room to spare, since a disk may be busy writing while speeds are measured."""
    shared = Path("/dev/shm")
    if shared.is_dir():
        sizes = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        if needed + SPARE_BYTES < min(shutil.disk_usage(shared).free, 0.6 * 1024 * int(sizes.get("MemAvailable:", 0))):
            return shared
    return Path(tempfile.gettempdir())


def write(path: Path, name: str, shape: synth_gguf.Shape, mix: str) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        synth_gguf.write_model(str(partial), name, shape, mix)
        partial.rename(path)
    return path


class ModelStore:
    def __init__(self, folder: Path, writers: Executor) -> None:
        self.folder, self.writers = folder, writers
        self.room = shutil.disk_usage(folder).free - SPARE_BYTES
        self.files: dict[tuple[Model, bool], Future[Path]] = {}

    def order(self, model: Model, stand_in: bool = False) -> Future[Path]:
        if (model, stand_in) not in self.files:
            path = self.path_of(model, stand_in)
            self.room -= self.room_for(model, stand_in)
            self.files[model, stand_in] = self.writers.submit(
                write, path, model.name, shape_of(model, stand_in), model.mix
            )
        return self.files[model, stand_in]

    def look_ahead(self, coming: Sequence[Model]) -> None:
        """Orders the models in turn while they fit, and deletes those that are no longer needed to make room."""
        for model in coming:
            if (model, False) in self.files:
                continue
            for other, stand_in in list(self.files):
                if self.room < self.room_for(model) and other not in coming:
                    self.delete(other, stand_in)
            if self.room < self.room_for(model):
                return
            self.order(model)

    def take(self, coming: Sequence[Model]) -> Path:
        """Waits for the first."""
        self.look_ahead(coming)
        if (coming[0], False) not in self.files:
            raise Failure(f"{self.folder} has no room for {size_of(coming[0]) / 1e9:.1f} GB. Pass another --folder.")
        return self.order(coming[0]).result()

    def delete(self, model: Model, stand_in: bool) -> None:
        self.files.pop((model, stand_in)).result().unlink()
        self.room += size_of(model, stand_in)

    def path_of(self, model: Model, stand_in: bool) -> Path:
        return self.folder / f"{model.name}{'-stand-in' if stand_in else ''}.gguf"

    def room_for(self, model: Model, stand_in: bool = False) -> int:
        return 0 if self.path_of(model, stand_in).exists() else size_of(model, stand_in)
