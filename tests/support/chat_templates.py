"""Model folders that hold only a chat template, and `scoria prompt` on them."""

import json
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


def template_folder(folder: Path, source: str | None = None, **config: Any) -> Path:
    """`source` becomes chat_template.jinja, and `config` joins tokenizer_config.json."""
    (folder / "config.json").write_text("{}")
    (folder / "tokenizer_config.json").write_text(json.dumps(SPECIAL_TOKENS | config))
    if source is not None:
        (folder / "chat_template.jinja").write_bytes(source.encode())
    return folder


def run_prompt(
    scoria: Callable, model: Path, request: Mapping[str, Any], *flags: str
) -> subprocess.CompletedProcess[bytes]:
    return scoria("prompt", model, *flags, stdin=json.dumps(request).encode(), check=False)


def prompt(scoria: Callable, model: Path, request: Mapping[str, Any], *flags: str) -> str:
    result = run_prompt(scoria, model, request, *flags)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def prompt_error(scoria: Callable, model: Path, request: Mapping[str, Any]) -> str:
    result = run_prompt(scoria, model, request)
    assert (result.returncode, result.stdout) == (1, b"")
    (line,) = result.stderr.decode().splitlines()
    return line


def published_sources(outside_data: Path) -> dict[str, str]:
    """The chat templates of published models, by name."""
    sources = {path.stem: path.read_text("utf-8") for path in sorted((outside_data / "templates").glob("*.jinja"))}
    assert sources
    return sources
