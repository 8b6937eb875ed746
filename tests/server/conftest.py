from collections.abc import Iterator
from pathlib import Path

import pytest

from support.scripted_agent import write_agent_model
from support.serving import Server


@pytest.fixture(scope="session")
def agent_model(tmp_path_factory) -> Path:
    return write_agent_model(tmp_path_factory.mktemp("agent") / "agent.gguf")


@pytest.fixture(scope="session")
def agent_server(build_dir, agent_model, tmp_path_factory) -> Iterator[Server]:
    with Server(build_dir / "scoria", tmp_path_factory.mktemp("home"), agent_model, "--context", 2048) as running:
        yield running
