"""Published weights. `exact` is held against transformers in f32, and `fast` against `exact`."""

import functools
import subprocess
from pathlib import Path

import gguf
import pytest
from tokenizers import Tokenizer

from support import reference_models as reference
from support.gguf_converter import convert, load_gpt2_weights
from support.logits import EXACT_BOUND, FAST_BOUND, mean_kl, relative_error

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"

PASSAGE = Path(__file__).with_name("passage.txt").read_text(encoding="utf-8").strip()
PROMPTS = [
    "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n",
    "<|im_start|>user\nWrite a short story about a robot that learns to paint.<|im_end|>\n<|im_start|>assistant\n",
    "def fibonacci(n):\n",
    "17 + 25 = 42, 8 × 9 = 72, and «déjà vu» means",
    PASSAGE[:700],
]
GREEDY_TOKENS = 128
DECODED = 64  # the passage's last tokens, which cross the depth of 256 at which attention changes kernels


def tokenizer_of(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def encode(folder: Path, text: str) -> list[int]:
    return tokenizer_of(folder).encode(text).ids


@pytest.fixture(scope="module")
def load():
    return functools.cache(reference.load)


@pytest.fixture(scope="module")
def exact_logits(cpu):
    """The CPU's stand for both back ends', which the tests here hold to the same reference."""
    return functools.cache(cpu.prefill)


def test_smollm2_in_brief(cpu, hub_model, load):
    folder = hub_model(SMOLLM2)
    prompt = encode(folder, PROMPTS[0])
    error = relative_error(cpu.prefill(folder, prompt), reference.logits(load(folder), prompt))
    print(f"{cpu}, {SMOLLM2}: relative error {error:.1e}")
    assert error < EXACT_BOUND
    assert cpu.greedy(folder, [prompt], 8) == [reference.greedy(load(folder), prompt, 8)]


@pytest.mark.slow
@pytest.mark.parametrize("repo", [SMOLLM2, GPT2])
def test_exact_logits(exact, repo, hub_model, load):
    folder = hub_model(repo)
    errors = []
    for text in PROMPTS:
        prompt = encode(folder, text)
        want = reference.logits(load(folder), prompt)
        prefix = max(0, len(prompt) - 16)
        errors.append(relative_error(exact.prefill(folder, prompt), want))
        errors.append(relative_error(exact.decode(folder, prompt, prefix), want[prefix:]))
        print(f"\n{exact}, {repo}, {len(prompt)} tokens: {errors[-2]:.1e} in prefill, {errors[-1]:.1e} in decoding")
    assert all(error < EXACT_BOUND for error in errors)


@pytest.fixture(scope="module")
def continuations(hub_model, load) -> tuple[list[list[int]], list[list[int]]]:
    folder = hub_model(SMOLLM2)
    prompts = [encode(folder, text) for text in PROMPTS]
    return prompts, [reference.greedy(load(folder), prompt, GREEDY_TOKENS) for prompt in prompts]


@pytest.mark.slow
def test_greedy_tokens(exact, hub_model, continuations):
    prompts, want = continuations
    assert exact.greedy(hub_model(SMOLLM2), prompts, GREEDY_TOKENS) == want
    print(f"\n{exact}, {SMOLLM2}: the same {GREEDY_TOKENS} tokens for {len(prompts)} prompts")


def divergences(fast, model: Path, prompt: tuple[int, ...], want) -> tuple[float, float]:
    decoded = fast.decode(model, prompt, prefix=len(prompt) - DECODED)
    return mean_kl(fast.prefill(model, prompt), want), mean_kl(decoded, want[-DECODED:])


@pytest.mark.slow
def test_fast_smollm2(fast, hub_model, exact_logits):
    folder = hub_model(SMOLLM2)
    prompt = tuple(encode(folder, PASSAGE))
    prefill, decode = divergences(fast, folder, prompt, exact_logits(folder, prompt))
    print(f"\n{fast}, {SMOLLM2}: mean KL {prefill:.1e} in prefill, {decode:.1e} in decoding")
    assert prefill < FAST_BOUND
    assert decode < FAST_BOUND


@pytest.fixture(scope="module")
def gpt2_gguf(hub_model, load, tmp_path_factory) -> Path:
    folder = hub_model(GPT2)
    return convert(load(folder), tmp_path_factory.mktemp("gpt2") / "F32.gguf", tokenizer=folder / "tokenizer.json")


@pytest.fixture(scope="module", params=["Q4_0", "Q4_K_M", "Q8_0"])
def quantized_gpt2(request, gpt2_gguf, llama_cpp) -> Path:
    path = gpt2_gguf.with_name(f"{request.param}.gguf")
    subprocess.run([llama_cpp / "llama-quantize", gpt2_gguf, path, request.param], check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def gpt2_prompt(hub_model) -> tuple[int, ...]:
    tokens = encode(hub_model(GPT2), PASSAGE)
    return tuple(tokens[: len(tokens) // 4 * 4])  # llama-results aborts unless the count is a multiple of 4


@pytest.fixture(scope="module")
def peer_divergences(gpt2_prompt, hub_model, llama_cpp, exact_logits):
    """Gives llama.cpp's mean KL from `exact` on a file, in prefill and in decoding, on its CPU back end."""
    text = tokenizer_of(hub_model(GPT2)).decode(gpt2_prompt)

    def divergence(model: Path, chunk: int, last: int) -> float:
        out = model.with_suffix(".results")
        flags = ["--device", "none", "--no-escape", "--ubatch-size", str(chunk), "--output", out]
        command = [llama_cpp / "llama-results", "--model", model, "--prompt", text, *flags]
        subprocess.run(command, check=True, capture_output=True)
        results = {tensor.name: tensor.data for tensor in gguf.GGUFReader(out).tensors}
        assert tuple(results["tokens"]) == gpt2_prompt
        logits = results["logits"].reshape(len(gpt2_prompt), -1)
        return mean_kl(logits[-last:], exact_logits(model, gpt2_prompt)[-last:])

    return functools.cache(lambda model: (divergence(model, 512, len(gpt2_prompt)), divergence(model, 1, DECODED)))


@pytest.mark.slow
def test_exact_on_quantized_gpt2(exact, quantized_gpt2, gpt2_prompt, hub_model):
    """The reference has the weights as the gguf package decodes them."""
    model = reference.load(hub_model(GPT2))
    load_gpt2_weights(model, quantized_gpt2)
    error = relative_error(exact.prefill(quantized_gpt2, gpt2_prompt), reference.logits(model, gpt2_prompt))
    print(f"\n{exact}, GPT-2 {quantized_gpt2.stem}: relative error {error:.1e}")
    assert error < EXACT_BOUND


@pytest.mark.slow
def test_llama_cpp_agrees_before_quantization(gpt2_gguf, peer_divergences):
    """If it misread the converted file, its divergence would be no comparison at all."""
    prefill, decode = peer_divergences(gpt2_gguf)
    print(f"\nllama.cpp, GPT-2 F32: mean KL {prefill:.1e} in prefill, {decode:.1e} in decoding")
    assert prefill < FAST_BOUND
    assert decode < FAST_BOUND


@pytest.mark.slow
def test_fast_on_quantized_gpt2(fast, quantized_gpt2, gpt2_prompt, exact_logits, peer_divergences):
    prefill, decode = divergences(fast, quantized_gpt2, gpt2_prompt, exact_logits(quantized_gpt2, gpt2_prompt))
    peer_prefill, peer_decode = peer_divergences(quantized_gpt2)
    print(
        f"\n{fast}, GPT-2 {quantized_gpt2.stem}: mean KL {prefill:.1e} in prefill, {decode:.1e} in decoding"
        f" (llama.cpp: {peer_prefill:.1e}, {peer_decode:.1e})"
    )
    assert prefill < FAST_BOUND
    assert decode < FAST_BOUND
