"""Every row of the table of tiny random models, from each kind of file, against transformers in f32."""

import pytest
import torch

from support import reference_models as reference
from support.gguf_converter import Type, convert, load_quantized_weights
from support.logits import EXACT_BOUND, FAST_BOUND, mean_kl, relative_error
from support.model_table import VARIANTS, rope, whole_blocks

PROMPT = reference.random_prompt(75)  # longer than a page and than the window

FILES = [(variant, "safetensors") for variant in VARIANTS]
FILES += [(variant, "gguf") for variant, row in VARIANTS.items() if not row.lost_in_gguf]

# Over 62 layers, transformers in f32 is itself up to 8e-6 from its result in f64, depending on the processor.
DEEP = ["gemma3-27b-depth"]

GEMMA4 = "gemma4-per-layer-inputs-shared-kv"
# Between them, these have every kind of layer and of stored tensor.
KINDS = ["llama3-grouped-tied", "gpt2", "qwen3.5-moe", GEMMA4, "gemma4-moe", "phi3", "gpt-oss", "mamba"]


@pytest.mark.parametrize(("variant", "kind"), FILES)
def test_exact_logits(exact, variant, kind, tmp_path):
    model = reference.tiny_model(variant)
    path = reference.save(model, tmp_path, kind)
    want = reference.logits(model.double() if variant in DEEP else model, PROMPT)
    errors = {
        "one chunk": relative_error(exact.prefill(path, PROMPT), want),
        "chunks of 7": relative_error(exact.prefill(path, PROMPT, chunk=7), want),
        "token by token": relative_error(exact.decode(path, PROMPT), want),
    }
    print(f"{exact}, {variant}, {kind}:", ", ".join(f"{way} {error:.1e}" for way, error in errors.items()))
    assert all(error < EXACT_BOUND for error in errors.values()), errors


@pytest.mark.parametrize("variant", ["gpt2", "qwen3.5-moe", "gemma4-keys-as-values"])
def test_vulkan_in_brief(vulkan, variant, tmp_path):
    model = reference.tiny_model(variant)
    got = vulkan.decode(reference.save(model, tmp_path), PROMPT, prefix=70)
    error = relative_error(got, reference.logits(model, PROMPT)[70:])
    print(f"{vulkan}, {variant}: relative error {error:.1e}")
    assert error < EXACT_BOUND


def untied(variant: str, **changes):
    """A random model whose head is its embedding tends to repeat one token, whatever is wrong with it."""
    return reference.tiny_model(variant, tie_word_embeddings=False, **changes)


@pytest.mark.parametrize("variant", KINDS)
def test_greedy_tokens(exact, variant, tmp_path):
    """The second prompt finds what the first left in the cache and in the recurrent state."""
    model = untied(variant)
    prompts = [PROMPT[:50], PROMPT[-1:]]
    want = [reference.greedy_without_cache(model, prompt, 25) for prompt in prompts]
    assert len(set(want[0])) > 2
    assert exact.greedy(reference.save(model, tmp_path), prompts, 25) == want


# transformers rounds angles to f32, which 900 positions into this model is an error of 1e-5 by itself. Frequencies that
# are powers of two leave it nothing to round.
GEMMA4_WITH_EXACT_ANGLES = {
    "head_dim": 32,
    "global_head_dim": 64,
    "rope_parameters": {
        "sliding_attention": rope("default", 2.0**16),
        "full_attention": rope("proportional", 2.0**32, partial_rotary_factor=0.25),
    },
}


@pytest.mark.parametrize("variant", ["mistral-window", GEMMA4, "gpt-oss", "qwen3.5"])
def test_long_after_a_windows_pages_were_first_used(exact, variant, tmp_path):
    """Also a recurrent state that is carried from one long chunk to the next."""
    model = untied(variant, **(GEMMA4_WITH_EXACT_ANGLES if variant == GEMMA4 else {}))
    path = reference.save(model, tmp_path)
    prompt = reference.random_prompt(900)
    assert relative_error(exact.decode(path, prompt, prefix=890), reference.logits(model, prompt)[890:]) < EXACT_BOUND
    assert exact.greedy(path, [prompt], 70) == [reference.greedy(model, prompt, 70)]


@pytest.mark.parametrize("kind", ["safetensors", "gguf"])
def test_greedy_tokens_as_longrope_changes_its_angles(exact, kind, tmp_path):
    """At the change, transformers' generate drops its cache, and then forgets all but the last token."""
    model = reference.tiny_model("phi3-longrope-long")
    limit = model.config.original_max_position_embeddings
    prompts = [PROMPT[:length] for length in (limit - 8, limit - 1, limit, limit + 1, 3)]
    want = [reference.greedy_without_cache(model, prompt, 16) for prompt in prompts]
    assert reference.greedy(model, prompts[0], 16) != want[0], "keys that keep their old angles must not pass"
    assert exact.greedy(reference.save(model, tmp_path, kind), prompts, 16) == want


@pytest.mark.parametrize(("dtype", "gguf_type"), [(torch.bfloat16, Type.BF16), (torch.float16, Type.F16)], ids=str)
@pytest.mark.parametrize("variant", KINDS)
def test_half_precision_files_and_shards(exact, variant, dtype, gguf_type, tmp_path):
    reference.tiny_model(variant).to(dtype).save_pretrained(tmp_path / "shards", max_shard_size="50KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 2
    model = reference.load(tmp_path / "shards")
    want = reference.logits(model, PROMPT)
    for path in (tmp_path / "shards", convert(model, tmp_path / "model.gguf", gguf_type)):
        assert relative_error(exact.prefill(path, PROMPT), want) < EXACT_BOUND, path


@pytest.mark.parametrize("variant", KINDS)
def test_exact_on_quantized_weights(exact, variant, tmp_path):
    model = reference.tiny_model(variant, **whole_blocks(variant))
    path = convert(model, tmp_path / "model.gguf", Type.Q4_0, expert_type=Type.Q5_1)
    load_quantized_weights(model, path)
    want = reference.logits(model, PROMPT)
    assert relative_error(exact.prefill(path, PROMPT), want) < EXACT_BOUND
    assert relative_error(exact.decode(path, PROMPT, prefix=70), want[70:]) < EXACT_BOUND


@pytest.mark.parametrize(
    "variant",
    [
        "llama3-grouped-tied",
        *(pytest.param(variant, marks=pytest.mark.slow) for variant in ("gpt2", "qwen3.5", "qwen3-moe", GEMMA4)),
    ],
)
def test_fast_stays_close_on_quantized_weights(cpu, fast, variant, tmp_path):
    path = convert(reference.tiny_model(variant, **whole_blocks(variant)), tmp_path / "model.gguf", Type.Q4_0)
    want = cpu.prefill(path, PROMPT)
    prefill, decode = mean_kl(fast.prefill(path, PROMPT), want), mean_kl(fast.decode(path, PROMPT), want)
    print(f"{fast}, {variant}: mean KL {prefill:.1e} in prefill, {decode:.1e} in decoding")
    assert prefill < FAST_BOUND
    assert decode < FAST_BOUND
