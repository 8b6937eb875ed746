"""llama.cpp reads the converter's files as transformers' models, so they stand for downloads of each family."""

import pytest

from support import llama_cpp_logits
from support import reference_models as reference
from support.gguf_converter import convert
from support.logits import relative_error
from support.model_table import VARIANTS

PROMPT = reference.random_prompt(75)
TOKENS = 12
CONTEXT = 256  # llama.cpp chooses LongRoPE's factors by this, and the table's rows are clear of it on either side
BOUND = 5e-3  # its GELU is a table of f16

ROWS = [pytest.param(name, {}, id=name) for name, row in VARIANTS.items() if not row.lost_in_gguf]
ROWS += [
    pytest.param("qwen3.5-moe", {"fuse_experts": True}, id="qwen3.5-moe-fused"),
    pytest.param("qwen3.5", {"draft_layer": True}, id="qwen3.5-draft-layer"),
]


@pytest.mark.parametrize(("variant", "options"), ROWS)
def test_llama_cpp_gives_the_same_greedy_tokens(llama_cpp, variant, options, tmp_path):
    if reason := VARIANTS[variant].llama_cpp_departs:
        pytest.skip(f"llama.cpp departs from transformers: {reason}")
    model = reference.tiny_model(variant)
    path = convert(model, tmp_path / "model.gguf", **options)
    got = llama_cpp_logits.greedy_logits(llama_cpp, path, CONTEXT, TOKENS, PROMPT)
    tokens = got.argmax(axis=1).tolist()
    want = reference.logits(model, PROMPT + tokens[:-1])[-TOKENS:]
    assert tokens == want.argmax(axis=1).tolist()
    assert relative_error(got, want) < BOUND  # some random models repeat one token, whatever is wrong with them
