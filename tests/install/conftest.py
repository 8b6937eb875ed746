"""What the checks of each way of installing share. They work in empty folders outside the checkout."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_model(hub_model) -> Path:
    return hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
