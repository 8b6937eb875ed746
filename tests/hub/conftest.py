import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.mock_hub import REPO, MockHub


class Client:
    """scoria's downloader, in an environment that knows of nothing but the mock hub and an empty home folder."""

    def __init__(self, program: Path, hub: MockHub, home: Path) -> None:
        self.program = program
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "HF_ENDPOINT": hub.front.url}
        self.cache = home / ".cache" / "huggingface" / "hub"
        self.folder = self.cache / "models--owner--model"

    def start(self, *args: str, **env: object) -> subprocess.Popen[str]:
        variables = self.env | {name: str(value) for name, value in env.items()}
        command = [self.program, *(args or [REPO])]
        return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def fetch(self, *args: str, **env: object) -> Path:
        process = self.start(*args, **env)
        path, self.remarks = process.communicate(timeout=60)
        assert process.returncode == 0, self.remarks
        return Path(path)

    def refusal(self, *args: str, **env: object) -> str:
        process = self.start(*args, **env)
        path, message = process.communicate(timeout=60)
        assert (process.returncode, path, message.count("\n")) == (1, "", 1), message
        return message


@pytest.fixture
def hub() -> Iterator[MockHub]:
    hub = MockHub()
    yield hub
    hub.close()


@pytest.fixture
def client(build_dir: Path, hub: MockHub, tmp_path: Path) -> Client:
    return Client(build_dir / "tests" / "scoria_fetch", hub, tmp_path / "José's home")
