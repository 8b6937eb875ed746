import pytest

from support.logits import Engine


@pytest.fixture(scope="session")
def cpu(build_dir, tmp_path_factory) -> Engine:
    return Engine(build_dir, tmp_path_factory.mktemp("cpu"))
