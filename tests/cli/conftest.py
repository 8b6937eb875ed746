from pathlib import Path

import pytest

from support.chain_model import write_chain_model


@pytest.fixture(scope="session")
def chain(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_chain_model(tmp_path_factory.mktemp("modèles à moi") / "chain model.gguf")
