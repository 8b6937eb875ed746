"""The C++ programs in examples/."""

import subprocess

import numpy as np
import pytest

from support.chain_model import write_chain_model


@pytest.fixture(params=["cpu", "vulkan"])
def example(request, build_dir):
    def run(name, *arguments):
        command = [build_dir / "examples" / f"example_{name}", request.param, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    return run


@pytest.fixture
def model(tmp_path):
    return write_chain_model(tmp_path / "model.gguf", context=256)


def test_chat(example, model):
    assert example("chat", model, "a", "1", "b", "a", "1").splitlines() == ["bc", "é語", "c", "bc", "é語"]


def test_greedy(example, model):
    assert example("greedy", model, "1") == "é語\n"


def test_tensors(example):
    def wave(rows, rate):
        return np.sin(rate * np.arange(rows * 8)).reshape(rows, 8)

    def rope(heads):
        turned = (heads[..., :2] + 1j * heads[..., 2:]) * np.exp(1j * np.outer(range(3), [1, 0.01]))[:, None]
        return np.concatenate([turned.real, turned.imag], axis=-1)

    x = wave(3, 1)
    normed = x / np.sqrt((x**2).mean(axis=1, keepdims=True) + 1e-5)
    queries, keys, values = ((normed @ wave(8, rate).T).reshape(3, 2, 4) for rate in (2, 3, 4))
    weights = np.tril(np.exp(np.einsum("thd,phd->htp", rope(queries), rope(keys)) / 2))
    want = x + np.einsum("htp,phd->thd", weights / weights.sum(axis=2, keepdims=True), values).reshape(3, 8)
    np.testing.assert_allclose(np.loadtxt(example("tensors").splitlines()), want, atol=2e-5)  # it prints 6 digits
