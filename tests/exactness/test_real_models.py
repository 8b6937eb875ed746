"""Published weights. `exact` is held against transformers in f32, and `fast` against `exact`."""

import functools
import json
import math
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import gguf
import pytest
import torch
from tokenizers import Tokenizer

from support import reference_models as reference
from support.gguf_converter import convert, load_quantized_weights
from support.logits import EXACT_BOUND, FAST_BOUND, mean_kl, relative_error
from support.reference_models import surprisals

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
REPOS = [SMOLLM2, GPT2, "Qwen/Qwen2.5-0.5B", "Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-0.8B"]

PASSAGE_FILE = Path(__file__).with_name("passage.txt")
PASSAGE = PASSAGE_FILE.read_text(encoding="utf-8").strip()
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
    return functools.lru_cache(maxsize=2)(reference.load)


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
@pytest.mark.parametrize("repo", REPOS)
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
def continuations(load):
    return functools.cache(
        lambda folder: [reference.greedy(load(folder), encode(folder, text), GREEDY_TOKENS) for text in PROMPTS]
    )


@pytest.mark.slow
@pytest.mark.parametrize("repo", REPOS)
def test_greedy_tokens(exact, repo, hub_model, continuations):
    folder = hub_model(repo)
    assert exact.greedy(folder, [encode(folder, text) for text in PROMPTS], GREEDY_TOKENS) == continuations(folder)
    print(f"\n{exact}, {repo}: the same {GREEDY_TOKENS} tokens for {len(PROMPTS)} prompts")


@pytest.mark.slow
@pytest.mark.parametrize("repo", REPOS)
def test_perplexity(exact, repo, scoria, hub_model, load):
    """None of these tokenizers starts a text with a token of its own, so a window is a plain piece of the text."""
    folder, context = hub_model(repo), 128
    tokens = encode(folder, PASSAGE_FILE.read_text(encoding="utf-8"))
    windows = [tokens[first : first + context] for first in range(0, len(tokens) - 1, context)]
    want = reference.perplexity(load(folder), windows)

    flags = ["--backend", exact.backend, "--precision", "exact", "--context", context, "--json"]
    got = json.loads(scoria("perplexity", folder, PASSAGE_FILE, *flags).stdout)
    error = abs(got["perplexity"] / want - 1)
    print(f"\n{exact}, {repo}: perplexity {want:.4f} over {got['tokens']} tokens, relative error {error:.1e}")
    assert (got["windows"], got["tokens"]) == (len(windows), sum(len(window) - 1 for window in windows))
    assert error < EXACT_BOUND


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
    load_quantized_weights(model, quantized_gpt2)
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


# In SmolLM2 only ffn_down has rows of whole blocks of 256, so each of these types goes to one layer's ffn_down.
MIXED_TYPES = {"Q4_1", "Q5_1", "Q2_K", "Q3_K", "Q5_K", "MXFP4", "IQ4_NL", "IQ4_XS", "IQ3_S", "IQ3_XXS"}
MIXED_TYPES |= {"IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ1_S", "IQ1_M"}


@pytest.fixture(scope="module")
def smollm2_gguf(hub_model, load, tmp_path_factory) -> Path:
    folder = hub_model(SMOLLM2)
    return convert(load(folder), tmp_path_factory.mktemp("smollm2") / "F32.gguf", tokenizer=folder / "tokenizer.json")


@pytest.fixture(scope="module", params=["Q4_K_M", "mixed"])
def quantized_smollm2(request, smollm2_gguf, llama_cpp) -> Path:
    path, flags, types = smollm2_gguf.with_name(f"{request.param}.gguf"), [], {"Q4_K", "Q5_0", "Q6_K", "Q8_0"}
    if request.param == "mixed":
        importance, types = path.with_name("importance.gguf"), MIXED_TYPES
        measure = ["--model", smollm2_gguf, "--file", PASSAGE_FILE, "--ctx-size", "128", "--device", "none"]
        subprocess.run([llama_cpp / "llama-imatrix", *measure, "--output", importance], check=True, capture_output=True)
        flags = ["--imatrix", importance]
        for layer, kind in enumerate(sorted(types), start=12):
            flags += ["--tensor-type", rf"blk\.{layer}\.ffn_down={kind}"]
    subprocess.run(
        [llama_cpp / "llama-quantize", *flags, smollm2_gguf, path, "Q4_K_M"], check=True, capture_output=True
    )
    assert types <= {tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}
    return path


@pytest.mark.slow
def test_exact_on_quantized_smollm2(exact, quantized_smollm2, hub_model):
    model, prompt = reference.load(hub_model(SMOLLM2)), encode(hub_model(SMOLLM2), PROMPTS[-1])
    load_quantized_weights(model, quantized_smollm2)
    want, prefix = reference.logits(model, prompt), len(prompt) - 16
    prefill = relative_error(exact.prefill(quantized_smollm2, prompt), want)
    decode = relative_error(exact.decode(quantized_smollm2, prompt, prefix), want[prefix:])
    print(f"\n{exact}, SmolLM2 {quantized_smollm2.stem}: {prefill:.1e} in prefill, {decode:.1e} in decoding")
    assert prefill < EXACT_BOUND
    assert decode < EXACT_BOUND


@pytest.mark.slow
@pytest.mark.parametrize("way", ["prefill", "decoding"])
@pytest.mark.parametrize("quantized_smollm2", ["Q4_K_M"], indirect=True)
def test_fast_keeps_the_perplexity(fast, way, quantized_smollm2, hub_model, cpu):
    """Rounding to int8 moves each token's surprisal either way. Over 300 tokens that leaves a standard error as large
    as the bound, so the dot tier and the CPU get 4,096.
    The text is from Python's language reference."""
    if way == "decoding" and fast.tier.startswith("coopmat"):
        pytest.skip("for one token, this tier has the kernels of the dot tier")
    tokens = encode(
        hub_model(SMOLLM2), "".join(topics[name] for name in ("execmodel", "objects", "exceptions", "import"))
    )
    changes = []
    for first in range(0, 4096 if fast.tier in ("dot", "int8") else 512, 512):
        window = tokens[first : first + 512]
        got = (
            fast.prefill(quantized_smollm2, window, chunk=64)
            if way == "prefill"
            else fast.decode(quantized_smollm2, window)
        )
        changes.append(surprisals(got, window) - surprisals(cpu.prefill(quantized_smollm2, window, chunk=64), window))
    changes = torch.cat(changes)
    rise, error = math.expm1(changes.mean()), changes.std() / math.sqrt(len(changes))
    print(f"\n{fast}, SmolLM2 Q4_K_M, {way}: perplexity {rise:+.3%} ± {error:.3%} over {len(changes)} tokens")
    assert abs(rise) < 0.003
