"""A model that is split over two logical devices, or over a GPU and the CPU, against transformers."""

import pytest

from support import reference_models as reference
from support.logits import EXACT_BOUND, Refusal, relative_error

PROMPT = reference.random_prompt(75)
GEMMA4 = "gemma4-per-layer-inputs-shared-kv"


def slow(variant, **placement):
    return pytest.param(variant, placement, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("variant", "placement"),
    [
        # Its shared expert and that one's gate cross the cuts beside the residual.
        ("qwen3.5-moe", {"cpu_embedding": 1, "cpu_experts": 2, "cut": 3}),
        slow("qwen3.5-moe", cpu_layers=1, cpu_experts=3),
        slow("llama3-grouped-tied", cut=1),
        slow("gpt2", cpu_embedding=1),
        slow("gpt-oss", cpu_experts=99),
        slow("mixtral", cpu_experts=1, cut=1),
        slow("gemma4-moe", cpu_experts=99),
        slow(GEMMA4, cpu_embedding=1, cut=1),
        slow(GEMMA4, cpu_layers=1),
        slow("mamba", cpu_layers=1),
    ],
    ids=str,
)
def test_split_logits(vulkan, variant, placement, tmp_path):
    model = reference.tiny_model(variant)
    path = reference.save(model, tmp_path)
    error = relative_error(
        vulkan.split(**placement).decode(path, PROMPT, prefix=70), reference.logits(model, PROMPT)[70:]
    )
    print(f"{variant}, {placement}: relative error {error:.1e}")
    assert error < EXACT_BOUND


def test_layers_that_share_a_cache_stay_together(vulkan, tmp_path):
    model = reference.tiny_model(GEMMA4)
    with pytest.raises(Refusal, match="never between two that share a cache"):
        vulkan.split(cut=model.config.num_hidden_layers - 1).decode(reference.save(model, tmp_path), PROMPT)
