"""What the module computes, against transformers and tokenizers."""

import re

import numpy as np
import pytest
from transformers import AutoTokenizer

from support import embedding_models, reference_models
from support import trained_tokenizers as trained
from support.build import ROOT
from support.logits import EXACT_BOUND
from support.tiny_folders import save_whole

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(scope="module")
def tokenizer(hub_model):
    return AutoTokenizer.from_pretrained(hub_model(REPO))


@pytest.fixture(scope="module")
def engine(package, hub_model):
    return package.load(hub_model(REPO), backend="cpu", precision="exact", context=256)


def test_chat_and_stream_give_transformers_reply(engine, tokenizer, hub_model):
    prompt = tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True)["input_ids"]
    expected = tokenizer.decode(reference_models.greedy(reference_models.load(hub_model(REPO)), prompt, 6))

    answer = engine.chat(QUESTION, temperature=0, max_tokens=6)
    assert (answer.text, str(answer), answer.finish_reason) == (expected, expected, "length")
    assert (answer.prompt_tokens, answer.cached_tokens, answer.generated_tokens) == (len(prompt), 0, 6)

    stream = engine.stream(QUESTION[0]["content"], temperature=0, max_tokens=6)
    pieces = list(stream)
    assert "".join(pieces) == expected and len(pieces) > 1
    assert stream.answer().cached_tokens == len(prompt) - 1
    assert engine.generate(tokenizer.decode(prompt), temperature=0, max_tokens=6).text == expected


@pytest.mark.parametrize("text", ["", "Héllo,\r\n 世界 🌋\0", "a<|im_end|>b"])
@pytest.mark.parametrize("allowed", [False, True])
def test_tokens_are_those_of_tokenizers(engine, tokenizer, text, allowed):
    ids = engine.tokenize(text, allow_control_tokens=allowed)
    assert ids.dtype == np.int32
    assert ids.tolist() == tokenizer.encode(text, add_special_tokens=False, split_special_tokens=not allowed)
    assert engine.detokenize(ids) == tokenizer.decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_logits_are_transformers(package, tmp_path, backend):
    reference, prompt = reference_models.tiny_model("llama"), reference_models.random_prompt(20)
    expected = reference_models.logits(reference, prompt)
    model = package.Model(save_whole(reference, tmp_path), backend=backend, precision="exact")
    whole = model.logits(np.array(prompt))
    start = model.logits(prompt[:12])
    last = model.logits(prompt[12:], append=True, last=True)
    del model  # the arrays own their memory
    for got, wanted in [(whole, expected), (start, expected[:12]), (last, expected[-1])]:
        np.testing.assert_allclose(got, wanted, rtol=0, atol=EXACT_BOUND * np.abs(expected).max(), strict=True)


def test_embeddings_are_transformers(package, tmp_path):
    reference, words = embedding_models.tiny_encoder(), trained.word_piece()
    path = embedding_models.encoder_to_gguf(reference, words, tmp_path / "encoder.gguf", "cls")
    texts = [f"text number {index}" for index in range(300)]  # more than one batch
    for pooling in [None, "mean"]:
        engine = package.load(path, backend="cpu", precision="exact", pooling=pooling)
        inputs = [words.encode(text).ids for text in texts]
        expected = embedding_models.unit(embedding_models.pooled(reference, inputs, pooling or "cls"))
        expected = expected.astype(np.float32)
        np.testing.assert_allclose(engine.embed(texts), expected, rtol=0, atol=EXACT_BOUND, strict=True)
        np.testing.assert_allclose(engine.embed(texts[7]), expected[7], rtol=0, atol=EXACT_BOUND, strict=True)
    assert len(engine.embed([])) == 0


def test_example_takes_a_name_on_the_hub(python, hub_model):
    hub_model(REPO)
    output, errors = python(ROOT / "examples" / "tour.py", REPO).communicate()
    assert re.search(r"(?s)Paris.*cached.*Likeliest", output), errors
