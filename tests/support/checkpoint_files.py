"""Changes to a saved checkpoint."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file


def read_config(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "config.json").read_text())


def edit_config(folder: Path, drop: tuple[str, ...] = (), **changes: Any) -> None:
    config = {key: value for key, value in read_config(folder).items() if key not in drop}
    (folder / "config.json").write_text(json.dumps(config | changes))


def read_tensors(folder: Path) -> dict[str, torch.Tensor]:
    return {name: values.clone() for name, values in load_file(folder / "model.safetensors").items()}


def write_tensors(folder: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    copies = {name: values.contiguous().clone() for name, values in tensors.items()}  # safetensors takes no aliases
    save_file(copies, folder / "model.safetensors", metadata={"format": "pt"})
