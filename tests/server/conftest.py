from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.scripted_agent import write_agent_model
from support.scripted_chat import write_scripted_model
from support.serving import Server


@pytest.fixture(scope="session")
def scripted(tmp_path_factory) -> Path:
    return write_scripted_model(tmp_path_factory.mktemp("modèles à moi") / "scripted.gguf")


@pytest.fixture
def serve(build_dir, tmp_path) -> Callable[..., Server]:
    """The servers of one test share a home."""
    return lambda *arguments, **options: Server(build_dir / "scoria", tmp_path / "home", *arguments, **options)


@pytest.fixture(scope="session")
def server(build_dir, scripted, tmp_path_factory) -> Iterator[Server]:
    with Server(
        build_dir / "scoria", tmp_path_factory.mktemp("home"), scripted, "--context", 2048, "--pooling", "last"
    ) as running:
        yield running


@pytest.fixture(scope="session")
def agent_model(tmp_path_factory) -> Path:
    return write_agent_model(tmp_path_factory.mktemp("agent") / "agent.gguf")


@pytest.fixture(scope="session")
def agent_server(build_dir, agent_model, tmp_path_factory) -> Iterator[Server]:
    with Server(build_dir / "scoria", tmp_path_factory.mktemp("home"), agent_model, "--context", 2048) as running:
        yield running
