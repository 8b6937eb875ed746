"""A pruned model's kept rows give the unpruned model's logits."""

import random

import numpy as np
import pytest

from support import reference_models as reference
from support.gguf_converter import Type, convert, load_quantized_weights
from support.logits import EXACT_BOUND, relative_error
from support.model_table import VOCABULARY, whole_blocks

KEPT = sorted(random.Random(1).sample(range(VOCABULARY), 77))
PROMPT = random.Random(2).choices(KEPT, k=70)


def assert_kept_logits(engine, model, path):
    want = reference.logits(model, PROMPT)[:, KEPT]
    got = engine.keeping(KEPT).prefill(path, PROMPT)
    assert relative_error(got, want) < EXACT_BOUND
    assert relative_error(engine.keeping(KEPT).decode(path, PROMPT, prefix=66), want[66:]) < EXACT_BOUND
    if engine.backend == "cpu":  # a GPU's tiles follow a matrix's height
        assert np.array_equal(got, engine.prefill(path, PROMPT)[:, KEPT])


@pytest.mark.parametrize("kind", ["safetensors", "gguf"])
@pytest.mark.parametrize("variant", ["llama3-grouped-tied", "gpt2-untied", "gemma4-per-layer-inputs-shared-kv"])
def test_tied_untied_and_per_layer_tables(exact, variant, kind, tmp_path):
    model = reference.tiny_model(variant)
    assert_kept_logits(exact, model, reference.save(model, tmp_path, kind))


@pytest.mark.parametrize("kind", [Type.BF16, Type.Q4_0, Type.Q8_0], ids=lambda kind: kind.name)
def test_rows_in_fewer_bits(exact, kind, tmp_path):
    model = reference.tiny_model("qwen3.5", **whole_blocks("qwen3.5"))
    path = convert(model, tmp_path / "model.gguf", kind)
    load_quantized_weights(model, path)
    assert_kept_logits(exact, model, path)


def test_a_per_layer_table_that_is_longer_than_the_embedding(cpu, tmp_path):
    model = reference.tiny_model("gemma4-per-layer-inputs-shared-kv", vocab_size_per_layer_input=VOCABULARY + 9)
    assert_kept_logits(cpu, model, reference.save(model, tmp_path))
