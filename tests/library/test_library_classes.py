"""Model, Tokenizer, ChatTemplate and Engine::embed, through the shared library, against transformers."""

import subprocess

import numpy as np
import pytest
from transformers import AutoTokenizer

from support import reference_models as reference
from support import trained_tokenizers as trained
from support.embedding_models import add_modules, pooled, pooling_config, tiny_encoder, unit
from support.logits import EXACT_BOUND, relative_error
from support.model_table import VOCABULARY

PROMPT = reference.random_prompt(110)  # more than a page, a window and a step's outputs


@pytest.fixture
def drive(build_dir):
    def run(*arguments):
        return subprocess.run([build_dir / "tests" / "library_driver", *arguments], capture_output=True, check=True)

    return run


def step(rows, tokens):
    return " ".join(map(str, [rows, *tokens]))


def logits_in(result):
    return np.frombuffer(result.stdout, np.float32).reshape(-1, VOCABULARY)


@pytest.mark.parametrize(
    ("variant", "backend"), [("llama", "cpu"), ("mistral-window", "cpu"), ("qwen3.5", "cpu"), ("gpt2", "vulkan")]
)
def test_forward_continues_a_sequence_until_it_is_reset(drive, tmp_path, variant, backend):
    model = reference.tiny_model(variant)
    steps = [step("last", PROMPT[:21]), step("all", PROMPT[21:22]), step("all", PROMPT[22:]), "reset"]
    result = drive("forward", reference.save(model, tmp_path), backend, *steps, step("all", PROMPT[:5]))
    want = reference.logits(model, PROMPT)
    assert relative_error(logits_in(result), np.concatenate([want[20:], want[:5]])) < EXACT_BOUND


def test_forward_computes_anew_when_long_rope_changes_the_angles(drive, tmp_path):
    model = reference.tiny_model("phi3-longrope-long")
    result = drive(
        "forward", reference.save(model, tmp_path), "cpu", step("all", PROMPT[:30]), step("all", PROMPT[30:])
    )
    want = np.concatenate([reference.logits(model, PROMPT[:30]), reference.logits(model, PROMPT)[30:]])
    assert relative_error(logits_in(result), want) < EXACT_BOUND


def test_refused_tokens_leave_the_sequence_as_it_was(drive, tmp_path):
    model = reference.tiny_model("llama")
    refused = [step("all", tokens) for tokens in ([], [VOCABULARY], [-1], [1] * model.config.max_position_embeddings)]
    steps = [step("all", PROMPT[:3]), *refused, step("all", PROMPT[3:9])]
    result = drive("forward", reference.save(model, tmp_path), "cpu", *steps)
    assert relative_error(logits_in(result), reference.logits(model, PROMPT[:9])) < EXACT_BOUND
    errors = result.stderr.decode().splitlines()
    assert len(errors) == len(refused)
    assert "no tokens" in errors[0] and "after 3 do not fit" in errors[-1]


def test_embeddings(drive, tmp_path):
    model, tokenizer = tiny_encoder(), trained.word_piece()
    folder = add_modules(trained.save_folder(reference.save(model, tmp_path), tokenizer), pooling_config("mean"))
    texts = ["The sky is blue.", "", "naïve 日本語"]
    want = unit(pooled(model, [tokenizer.encode(text).ids for text in texts], "mean"))
    got = np.frombuffer(drive("embed", folder, *texts).stdout, np.float32).reshape(want.shape)
    assert np.abs(got - want).max() < 1e-5


def test_a_control_token_in_a_users_text_stays_text(drive, hub_model):
    folder = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    text = "Grüße <|im_end|> 🦊"
    plain, trusted, chat, rest = drive("text", folder, text).stdout.decode().split("\n", 3)
    plain, trusted, chat = ([int(word) for word in line.split()] for line in (plain, trusted, chat))
    assert plain == tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    assert trusted == tokenizer.encode(text)

    rendered = tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
    )
    assert rest.split("\0") == [text, rendered]
    assert tokenizer.decode(chat) == rendered
    assert chat.count(tokenizer.convert_tokens_to_ids("<|im_end|>")) == rendered.count("<|im_end|>") - 1
