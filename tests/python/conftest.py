import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.chain_model import write_chain_model


@pytest.fixture(scope="session")
def python(build_dir):
    """Starts another Python that can import it."""

    def start(*args, **env):
        variables = {**os.environ, "PYTHONPATH": str(build_dir / "python"), **env}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, *map(str, args)], env=variables, text=True, **pipes)

    return start


@pytest.fixture(scope="session")
def endless(tmp_path_factory) -> Path:
    """Answers "a" with "bc", and "x" with x for ever."""
    return write_chain_model(tmp_path_factory.mktemp("modèles à moi") / "chain model.gguf", context=1_000_000)
