"""`scoria selftest --determinism` on tiny models of every family, and the mode's logits against transformers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from support import reference_models as reference
from support.gguf_converter import Type, convert
from support.logits import EXACT_BOUND, TIERS, relative_error
from support.model_table import VARIANTS, whole_blocks

# Between them they have windows, sinks, sandwich norms, experts, both recurrences, LongRoPE and a sum that is split.
KINDS = {
    "llama3-grouped-tied": {"intermediate_size": 1056},
    "gpt2": {"n_positions": 1024},
    "gemma3": {},
    "gemma4-moe": {},
    "gpt-oss": {},
    "qwen3.5-moe": {},
    "mamba": {},
    "phi4-partial-rotary-tied": {},
}
CIRCUMSTANCES = {"cold", "cached", "beside-7", "device-sampler", "logprobs", "next-turn", "paused", "loaded-otherwise"}
CIRCUMSTANCES |= {f"chunks-of-{tokens}" for tokens in (1, 17, 200, 512)}


def quantized(variant: str, folder: Path) -> Path:
    model = reference.tiny_model(variant, **whole_blocks(variant) | KINDS[variant])
    return convert(model, folder / "model.gguf", Type.Q4_0)


def assert_repeats(scoria, variant: str, path: Path, *flags: str) -> None:
    run = scoria("selftest", "--determinism", path, "--json", *flags, check=False)
    assert run.stdout, run.stderr.decode()
    results = json.loads(run.stdout)["results"]
    assert [(result["tier"], result["name"], result["detail"]) for result in results if not result["passed"]] == []
    assert run.returncode == 0

    cached = {result["name"]: result["cached_tokens"] for result in results}
    has_pages = VARIANTS[variant].model_type != "mamba"
    assert {name.split("/")[0] for name in cached} == CIRCUMSTANCES - (set() if has_pages else {"paused"})
    assert ("cold/longrope" in cached) == variant.startswith("phi4")
    assert cached["cold/greedy"] == 0
    assert min(cached["cached/greedy"], cached["next-turn/greedy"]) >= 512


@pytest.mark.parametrize(
    "variant",
    [
        pytest.param(variant, marks=() if variant in ("gpt-oss", "qwen3.5-moe") else pytest.mark.slow)
        for variant in KINDS
    ],
)
def test_bit_equal_on_the_cpu(scoria, variant, tmp_path):
    assert_repeats(scoria, variant, quantized(variant, tmp_path), "--backend", "cpu")


# --tier fp32 also runs exact precision.
@pytest.mark.slow
@pytest.mark.parametrize("variant", KINDS)
@pytest.mark.parametrize("tier", TIERS)
def test_bit_equal_on_vulkan(scoria, vulkan_tiers, variant, tier, tmp_path):
    if tier not in vulkan_tiers:
        pytest.skip(f"the device has no {tier} tier")
    assert_repeats(scoria, variant, quantized(variant, tmp_path), "--backend", "vulkan", "--tier", tier)


@pytest.mark.slow
@pytest.mark.parametrize("variant", KINDS)
def test_both_roles_are_exact(vulkan, variant, tmp_path):
    engine = replace(vulkan, deterministic=True)
    model = reference.tiny_model(variant, **KINDS[variant])
    path, prompt = reference.save(model, tmp_path), reference.random_prompt(75)
    want = reference.logits(model, prompt)
    assert relative_error(engine.prefill(path, prompt), want) < EXACT_BOUND
    assert relative_error(engine.decode(path, prompt, prefix=70), want[70:]) < EXACT_BOUND


def test_a_short_context_or_an_unknown_circumstance_is_refused(scoria, tmp_path):
    short = reference.save(reference.tiny_model("gpt2"), tmp_path / "short")
    result = scoria("selftest", "--determinism", short, "--backend", "cpu", check=False)
    assert result.returncode == 1 and "needs a context of 1024" in result.stderr.decode()
    result = scoria(
        "selftest", "nothing", "--determinism", quantized("gpt2", tmp_path), "--backend", "cpu", check=False
    )
    assert result.returncode == 2 and "nothing" in result.stderr.decode()


def test_bench_takes_the_flag(scoria, vulkan_tiers, tmp_path):
    flags = ["bench", quantized("gpt2", tmp_path), "--backend", "vulkan", "--tier", "fp32", "--deterministic"]
    work = ["--prefill", 2, "--decode", 0, "--repetitions", 1, "--profile"]
    assert "matmul Q4_0" in scoria(*flags, *work).stdout.decode(), "so short a prompt takes no tiles otherwise"
    result = scoria(*flags, "--tune", check=False)
    assert result.returncode == 2 and "default tiles" in result.stderr.decode()
