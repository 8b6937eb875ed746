"""What the kernels cannot take."""

import pytest

from support.chain_model import write_chain_model


@pytest.mark.parametrize(
    ("backend", "head_dim", "words"), [("vulkan", 520, "heads of up to 512 dims"), ("cpu", 12, "a multiple of 8")]
)
def test_the_size_of_a_head(refusal, tmp_path, backend, head_dim, words):
    model = write_chain_model(tmp_path / "model.gguf", head_dim=head_dim)
    assert words in refusal("run", model, "a", "--backend", backend)
