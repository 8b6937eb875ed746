"""samples/models holds what version 0.1.0 wrote: of `checkpoint`, a GGUF file and its recipe; and the choice of a pull.

They are never written again. A new version of a format gets a sample of its own.
"""

import contextlib
import json
import shutil
from pathlib import Path

import gguf
import pytest
from tokenizers import Tokenizer

from support import reference_models as reference
from support.gguf_converter import load_quantized_weights
from support.logits import EXACT_BOUND, Engine, relative_error
from support.mock_hub import REPO, MockHub

SAMPLES = Path(__file__).parent / "samples" / "models"
CHECKPOINT, QUANTIZED = SAMPLES / "checkpoint", SAMPLES / "quantized.gguf"
TEXT = "then the other"


@pytest.fixture(scope="module")
def model():
    model = reference.load(CHECKPOINT)
    load_quantized_weights(model, QUANTIZED)
    return model


def types_of(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


def test_a_quantized_file_has_its_weights(build_dir, model, tmp_path):
    prompt = list(range(model.config.vocab_size))
    got = Engine(build_dir, tmp_path).prefill(QUANTIZED, prompt)
    assert relative_error(got, reference.logits(model, prompt)) < EXACT_BOUND


def test_a_quantized_file_has_its_tokenizer_template_and_generation_settings(scoria, model):
    tokenizer = Tokenizer.from_file(str(CHECKPOINT / "tokenizer.json"))
    prompt = tokenizer.encode(TEXT + " the").ids
    tokens = list(prompt)
    for _ in range(12):
        tokens.append(1 + int(reference.logits(model, tokens)[-1, 1:].argmax()))  # greedy, and token 0 is suppressed
    flags = ("--backend", "cpu", "--precision", "exact", "--max-tokens", 12, "--json")
    reply = json.loads(scoria("run", QUANTIZED, TEXT, *flags).stdout)
    assert (reply["prompt_tokens"], reply["text"]) == (len(prompt), tokenizer.decode(tokens[len(prompt) :]))


def test_a_recipe_gives_its_types(scoria, tmp_path):
    scoria("quantize", CHECKPOINT, tmp_path / "out.gguf", "--quant", SAMPLES / "recipe.txt")
    assert types_of(tmp_path / "out.gguf") == types_of(QUANTIZED)
    assert set(types_of(QUANTIZED).values()) == {"F32", "F16", "Q8_0", "Q5_1", "Q4_0"}


def test_the_choice_of_a_pull_holds(scoria, tmp_path):
    with contextlib.closing(MockHub()) as hub:
        hub.publish(dict.fromkeys(["m-Q4_K_M.gguf", "m-Q8_0.gguf"], QUANTIZED.read_bytes()))
        env = {"HF_ENDPOINT": hub.front.url, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path, "no_proxy": "*"}
        env |= {"HF_TOKEN": None, "HF_TOKEN_PATH": None, "HF_HUB_OFFLINE": None}
        for label in ("Q4_K_M", "Q8_0"):
            scoria("inspect", f"{REPO}:{label}", env=env)
        shutil.copy(SAMPLES / "scoria.json", tmp_path / "models--owner--model")
        assert json.loads(scoria("inspect", REPO, "--json", env=env).stdout)["path"].endswith("m-Q8_0.gguf")
