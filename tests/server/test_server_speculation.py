"""Guesses from each source leave replies as they are."""

import copy
import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from support import reference_models as reference
from support.chain_model import write_chain_model
from support.draft_heads import tiny_with_head
from support.serving import Server
from support.signs import add_tokenizer, text_of

COMPLETE = "/v1/completions"
PROMPTS = [reference.random_prompt(length) for length in (9, 30, 70)]
SOURCES = ("ngram", "mtp", "draft")


@pytest.fixture(scope="module")
def models(tmp_path_factory, request):
    """A model whose layers say little, so that its head and its first layers often guess right. It tends to repeat its
    last token, as tied ones do. Every other layer is recurrent, unless the parameter is 1."""
    folder = tmp_path_factory.mktemp("speculation")
    tiny = tiny_with_head(
        num_hidden_layers=12, full_attention_interval=getattr(request, "param", 2), tie_word_embeddings=True
    )
    with torch.no_grad():
        for name, tensor in [*tiny.model.named_parameters(), *tiny.head.named_parameters()]:
            if name.endswith(("out_proj.weight", "o_proj.weight", "down_proj.weight")):
                tensor *= 0.03
        tiny.head.eh_proj.weight *= 0.1
        tiny.head.eh_proj.weight += torch.eye(*tiny.head.eh_proj.weight.shape)
    small = copy.deepcopy(tiny.model)
    small.model.layers = small.model.layers[:2]
    small.config.num_hidden_layers, small.config.layer_types = 2, small.config.layer_types[:2]
    return tiny.model, add_tokenizer(tiny.save(folder / "big")), add_tokenizer(reference.save(small, folder / "small"))


@pytest.fixture
def serve(build_dir, tmp_path, models):
    def start(source, *flags):
        choice = ["--draft", models[2]] if source == "draft" else ["--speculate", source]
        usual = ["--context", 512, "--no-auth", "--threads", 5]  # they decide how dear a CPU takes drafts to be
        return Server(build_dir / "scoria", tmp_path, models[1], *usual, *choice, *flags)

    return start


def replies(server, requests, threads=1):
    def complete(body):
        return server.post(COMPLETE, ignore_eos=True, **body)["choices"][0]

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(complete, requests))


def assert_some_guesses_were_right(server):
    assert 0 < server.metric("accepted_tokens_total") <= server.metric("drafted_tokens_total")


@pytest.mark.parametrize("source", SOURCES)
def test_greedy_replies_are_those_of_transformers(serve, models, source):
    with serve(source, "--precision", "exact") as server:
        got = replies(server, [{"prompt": prompt, "temperature": 0, "max_tokens": 40} for prompt in PROMPTS])
        assert_some_guesses_were_right(server)
    assert [reply["text"] for reply in got] == [text_of(reference.greedy(models[0], prompt, 40)) for prompt in PROMPTS]


# The first crosses position 256, from where a GPU's replies round otherwise. The last two are drawn on the host.
VARIED = [
    {"prompt": reference.random_prompt(235), "temperature": 0},
    {"prompt": PROMPTS[1], "temperature": 1, "seed": 1, "repeat_penalty": 1.05},
    {"prompt": PROMPTS[0], "temperature": 1, "seed": 2, "logprobs": 2},
    {"prompt": PROMPTS[2], "temperature": 1, "seed": 3, "frequency_penalty": 0.1},
]


# With a GPU's kernels for one reply, drafts never pay for a recurrent model.
@pytest.mark.parametrize(
    ("flags", "models"),
    [
        (("--deterministic",), 2),
        pytest.param(
            ("--deterministic-batch", 16, "--backend", "vulkan", "--tier", "coopmat"), 2, marks=pytest.mark.slow
        ),
        pytest.param(("--deterministic", "--backend", "vulkan"), 1, marks=pytest.mark.slow),
    ],
    indirect=["models"],
)
def test_deterministic_replies_are_the_same_with_each_source(serve, flags):
    requests = [body | {"max_tokens": 40} for body in VARIED]
    with serve("none", *flags) as server:
        plain = replies(server, requests)
        assert server.metric("drafted_tokens_total") == 0
    for source in SOURCES:
        with serve(source, *flags) as server:
            assert replies(server, requests) == plain, source
            assert replies(server, requests, threads=4) == plain, source
            assert_some_guesses_were_right(server)


@pytest.mark.parametrize("source", SOURCES)
def test_sampled_replies_have_the_distribution_of_transformers(serve, models, source):
    prompt, length, temperature, count = [5] * 16, 4, 8, 400
    chances = {(): 1.0}
    for _ in range(length):
        top = {start: torch.from_numpy(reference.logits(models[0], prompt + [*start])[-1]).topk(2) for start in chances}
        chances = {
            (*start, int(token)): chances[start] * float(chance)
            for start, (logits, tokens) in top.items()
            for token, chance in zip(tokens, (logits.double() / temperature).softmax(0), strict=True)
        }
    body = {"prompt": prompt, "temperature": temperature, "top_k": 2, "top_p": 1, "max_tokens": length}
    with serve(source, "--precision", "exact", "--no-audit") as server:
        seen = Counter(reply["text"] for reply in replies(server, [body | {"seed": seed} for seed in range(count)]))
        assert server.metric("accepted_tokens_total") > count / 4
        assert server.metric("drafted_tokens_total") - server.metric("accepted_tokens_total") > count / 10
    expected = {text_of(tokens): count * chance for tokens, chance in chances.items()}
    assert seen.keys() <= expected.keys()
    chi_square = sum((seen[text] - mean) ** 2 / mean for text, mean in expected.items())
    assert chi_square < 37.7  # of 15 degrees of freedom, at p = 0.001


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """It spells the alphabet for ever."""
    path = tmp_path_factory.mktemp("chain") / "chain.gguf"
    return write_chain_model(path, chains=[b"abcdefghijklmnopqrstuvwxyza", b'{"a'])


def test_a_stop_string_or_a_grammar_ends_a_draft(build_dir, tmp_path, chain):
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    with Server(build_dir / "scoria", tmp_path, chain) as server:
        reply = server.post(COMPLETE, prompt=alphabet * 2, stop="hi", temperature=0, max_tokens=50)
        assert (reply["choices"][0]["text"], reply["usage"]["completion_tokens"]) == ("abcdefg", 9)
        accepted = server.metric("accepted_tokens_total")
        assert accepted > 0

        schema = {"type": "string", "pattern": "^a[a-z]{39}$"}
        reply = server.post(
            "/v1/chat/completions",
            messages=[{"role": "user", "content": alphabet * 2 + "{"}],
            response_format={"type": "json_schema", "json_schema": {"name": "letters", "schema": schema}},
            temperature=0,
            logprobs=True,
        )["choices"][0]
        text = '"' + "".join(itertools.islice(itertools.cycle(alphabet), 40)) + '"'
        assert reply["message"]["content"] == text
        assert "".join(entry["token"] for entry in reply["logprobs"]["content"]) == text
        assert server.metric("accepted_tokens_total") > accepted + 20


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--speculate", "mtp"], "has no multi-token head"),
        (["--draft", "SMALL"], "has another tokenizer"),
        (["--draft", "SMALL", "--speculate", "ngram"], "Drop either"),
        (["--speculate", "ngram", "--constant-time"], "Drop --constant-time"),
    ],
)
def test_a_source_that_cannot_work_is_refused(scoria, chain, models, flags, words):
    run = scoria("run", chain, "a", *[models[2] if flag == "SMALL" else flag for flag in flags], check=False)
    assert run.returncode != 0
    assert words in run.stderr.decode()


def test_constant_time_guesses_nothing(scoria, chain):
    run = scoria(
        "run",
        chain,
        "abcd" * 9 + "abcdefghijklmnopqrstuvwxyz" * 2,
        "--raw",
        "--max-tokens",
        30,
        "--json",
        "--constant-time",
    )
    assert b'"drafted_tokens": 0' in run.stdout
