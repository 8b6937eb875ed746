"""Tiny random models of each family, from each kind of file, against transformers in f32."""

from pathlib import Path

import pytest
import torch

from support import reference_models as reference
from support.gguf_converter import Type, convert
from support.logits import EXACT_BOUND, FAST_BOUND, mean_kl, relative_error

PROMPT = reference.random_prompt(75)  # longer than a page and than the window

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 10000.0, "factor": 8.0}

VARIANTS = {
    "llama": {"model_type": "llama"},
    "llama3-grouped-tied": {
        "model_type": "llama",
        "num_key_value_heads": 1,
        "rope_parameters": LLAMA3_ROPE,
        "tie_word_embeddings": True,
    },
    "llama-biased-wide-heads": {
        "model_type": "llama",
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 40,
        "attention_bias": True,
        "mlp_bias": True,
    },
    "mistral-window-linear-rope": {"model_type": "mistral", "sliding_window": 21, "rope_parameters": LINEAR_ROPE},
    "gpt2": {"model_type": "gpt2"},
    "gpt2-untied": {"model_type": "gpt2", "n_inner": 100, "tie_word_embeddings": False},
}
FAMILIES = ["llama3-grouped-tied", "gpt2"]


def save(model, folder: Path, kind: str) -> Path:
    if kind == "gguf":
        return convert(model, folder / "model.gguf")
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("kind", ["safetensors", "gguf"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_exact_logits(exact, variant, kind, tmp_path):
    model = reference.tiny_model(**VARIANTS[variant])
    path = save(model, tmp_path, kind)
    want = reference.logits(model, PROMPT)
    errors = {
        "one chunk": relative_error(exact.prefill(path, PROMPT), want),
        "chunks of 7": relative_error(exact.prefill(path, PROMPT, chunk=7), want),
        "token by token": relative_error(exact.decode(path, PROMPT), want),
    }
    print(f"{exact}, {variant}, {kind}:", ", ".join(f"{way} {error:.1e}" for way, error in errors.items()))
    assert all(error < EXACT_BOUND for error in errors.values()), errors


@pytest.mark.parametrize("variant", FAMILIES)
def test_vulkan_in_brief(vulkan, variant, tmp_path):
    model = reference.tiny_model(**VARIANTS[variant])
    got = vulkan.decode(save(model, tmp_path, "safetensors"), PROMPT, prefix=70)
    error = relative_error(got, reference.logits(model, PROMPT)[70:])
    print(f"{vulkan}, {variant}: relative error {error:.1e}")
    assert error < EXACT_BOUND


@pytest.mark.parametrize("variant", FAMILIES)
def test_greedy_tokens(exact, variant, tmp_path):
    model = reference.tiny_model(**VARIANTS[variant])
    prompts = [PROMPT[:1], PROMPT[:50]]
    want = [reference.greedy(model, prompt, 30) for prompt in prompts]
    assert exact.greedy(save(model, tmp_path, "safetensors"), prompts, 30) == want


def test_a_window_long_after_its_pages_were_first_used(exact, tmp_path):
    model = reference.tiny_model(**VARIANTS["mistral-window-linear-rope"])
    path = save(model, tmp_path, "safetensors")
    prompt = reference.random_prompt(900)
    assert relative_error(exact.decode(path, prompt, prefix=890), reference.logits(model, prompt)[890:]) < EXACT_BOUND
    assert exact.greedy(path, [prompt], 70) == [reference.greedy(model, prompt, 70)]


@pytest.mark.parametrize(("dtype", "gguf_type"), [(torch.bfloat16, Type.BF16), (torch.float16, Type.F16)], ids=str)
@pytest.mark.parametrize("variant", FAMILIES)
def test_half_precision_files_and_shards(exact, variant, dtype, gguf_type, tmp_path):
    reference.tiny_model(**VARIANTS[variant]).to(dtype).save_pretrained(tmp_path / "shards", max_shard_size="50KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 2
    model = reference.load(tmp_path / "shards")
    want = reference.logits(model, PROMPT)
    for path in (tmp_path / "shards", convert(model, tmp_path / "model.gguf", gguf_type)):
        assert relative_error(exact.prefill(path, PROMPT), want) < EXACT_BOUND, path


@pytest.mark.parametrize("variant", [FAMILIES[0], pytest.param(FAMILIES[1], marks=pytest.mark.slow)])
def test_fast_stays_close_on_quantized_weights(cpu, fast, variant, tmp_path):
    sizes = {"n_embd": 96} if variant == "gpt2" else {"hidden_size": 96, "intermediate_size": 160}  # whole blocks
    path = convert(reference.tiny_model(**VARIANTS[variant] | sizes), tmp_path / "model.gguf", Type.Q4_0)
    want = cpu.prefill(path, PROMPT)
    prefill, decode = mean_kl(fast.prefill(path, PROMPT), want), mean_kl(fast.decode(path, PROMPT), want)
    print(f"{fast}, {variant}: mean KL {prefill:.1e} in prefill, {decode:.1e} in decoding")
    assert prefill < FAST_BOUND
    assert decode < FAST_BOUND
