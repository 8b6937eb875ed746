"""Published weights: the KL divergence that our files cause, beside llama-quantize's and uniform types'."""

import functools
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
from tokenizers import Tokenizer

from support.logits import mean_kl

pytestmark = pytest.mark.slow

REPOS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
# From Python's manual, on which nothing in the quantizer was tuned.
TEXTS = [topics[name] for name in ("types", "execmodel", "debugger", "import")]
WINDOW = 256
ALLOWANCE = 1.05


@pytest.fixture(scope="module", params=REPOS)
def folder(request, hub_model) -> Path:
    return hub_model(request.param)


@pytest.fixture(scope="module")
def divergence(cpu, folder):
    """Of a file from the folder. Both run in exact precision, so only the weights differ."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    windows = [tokenizer.encode(text).ids[:WINDOW] for text in TEXTS]
    pairs = [(window, cpu.prefill(folder, window)) for window in windows]
    return functools.cache(lambda path: np.mean([mean_kl(cpu.prefill(path, window), want) for window, want in pairs]))


@pytest.fixture(scope="module")
def write(scoria, folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("quantized")

    @functools.cache
    def written(name: str, *flags: object) -> Path:
        scoria("quantize", folder, out / f"{name}.gguf", *flags)
        return out / f"{name}.gguf"

    yield written
    for path in out.iterdir():
        path.unlink()


@pytest.mark.parametrize("preset", ["q4_k_m", "q8_0"])
def test_as_close_as_llama_quantize(llama_cpp, folder, write, divergence, preset):
    ours, whole = write(preset, "--quant", preset), write("f32", "--quant", "f32")
    theirs = ours.with_stem(f"their-{preset}")
    subprocess.run([llama_cpp / "llama-quantize", whole, theirs, preset], check=True, capture_output=True)
    print(f"\n{folder.parts[-3]} {preset}: KL {divergence(ours):.3g}, llama-quantize's {divergence(theirs):.3g}")
    assert ours.stat().st_size < 1.001 * theirs.stat().st_size
    assert divergence(ours) < ALLOWANCE * divergence(theirs)


# SmolLM2's rows are too short for the K types.
@pytest.mark.parametrize(
    ("kind", "folder"), [("q5_0", REPOS[0]), ("q5_k", REPOS[1]), ("q6_k", REPOS[1])], indirect=["folder"]
)
def test_auto_beats_a_uniform_type_of_the_same_size(folder, write, divergence, kind, tmp_path):
    (tmp_path / "recipe").write_text(f"scoria recipe 1\n* {kind}\n")
    uniform = write(f"all-{kind}", "--quant", tmp_path / "recipe")
    size = uniform.stat().st_size
    auto = write(f"auto-{kind}", "--size", f"{size / 1e6}M")
    print(f"\n{folder.parts[-3]} in {size / 1e6:.1f} MB: KL {divergence(auto):.3g}, {kind}'s {divergence(uniform):.3g}")
    assert auto.stat().st_size <= size
    assert divergence(auto) < divergence(uniform)


def test_llama_cpp_continues_a_text_as_scoria_does(scoria, llama_cpp, write):
    path, prompt = write("q4_k_m", "--quant", "q4_k_m"), "1, 2, 3, 4, 5, 6, 7, 8,"
    flags = ["--device", "none", "--temp", "0", "--n-predict", "9", "-no-cnv", "--no-display-prompt", "--no-warmup"]
    command = [llama_cpp / "llama-completion", "--model", path, "--prompt", prompt, *flags]
    theirs = subprocess.run(command, stdin=subprocess.DEVNULL, check=True, capture_output=True).stdout
    ours = scoria("run", path, prompt, "--raw", "--backend", "cpu", "--temperature", 0, "--max-tokens", 9).stdout
    assert theirs.strip() == ours.strip() and ours.strip().startswith(b"9, 10,")
