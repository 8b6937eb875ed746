"""Replies through the server, against transformers on tiny random models."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from support import reference_models as reference
from support.model_table import VOCABULARY
from support.serving import until
from support.signs import save_with_signs, text_of

COMPLETE = "/v1/completions"
GREEDY = {"temperature": 0, "ignore_eos": True}


def prompts(count, length):
    return [random.Random(seed).choices(range(VOCABULARY), k=length) for seed in range(count)]


def logprobs_of(model, tokens):
    return torch.from_numpy(reference.logits(model, tokens)).double().log_softmax(-1).numpy()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_with_signs(tmp_path_factory.mktemp("tiny"), max_position_embeddings=100_000)


@pytest.mark.parametrize(
    ("variant", "backend"),
    [("llama", "vulkan"), *[(variant, "cpu") for variant in ("llama", "gemma3", "qwen3.5", "mamba")]],
)
def test_logprobs_of_prompts_and_replies(serve, tmp_path, variant, backend):
    model, path = save_with_signs(tmp_path / variant, variant)
    batch = [[5, 6, 7], [5, 8], reference.random_prompt(150)]
    with serve(path, "--precision", "exact", "--backend", backend, "--context", 256) as server:
        for _ in ("cold", "cached"):
            choices = server.post(COMPLETE, prompt=batch, echo=True, logprobs=3, max_tokens=2, **GREEDY)["choices"]
            for prompt, choice in zip(batch, choices, strict=True):
                tokens = reference.greedy_without_cache(model, prompt, 2)
                want = logprobs_of(model, prompt + tokens)[:-1]
                got = choice["logprobs"]
                assert choice["text"] == "".join(got["tokens"]) == text_of(prompt + tokens)
                assert got["token_logprobs"][0] is got["top_logprobs"][0] is None
                assert got["token_logprobs"][1:] == pytest.approx(
                    want[range(len(want)), (prompt + tokens)[1:]], abs=1e-4
                )
                for row, top in zip(want, got["top_logprobs"][1:], strict=True):
                    best = {text_of([token]): row[token] for token in np.argsort(-row)[:3]}
                    assert {name: top[name] for name in best} == pytest.approx(best, abs=1e-4)
                assert got["token_logprobs"][-1] == max(got["top_logprobs"][-1].values())


def test_a_prompt_is_scored_with_one_token_after_it_or_none(serve, llama):
    with serve(llama[1]) as server:
        request = {"prompt": [[5, 6, 7], [5, 8]], "echo": True, "logprobs": 1, "temperature": 0}
        first, again, bare = (server.post(COMPLETE, **request, max_tokens=count) for count in (1, 1, 0))
    scores = [choice["logprobs"]["token_logprobs"] for choice in first["choices"]]
    assert [len(one) for one in scores] == [4, 3]
    assert first["choices"] == again["choices"]
    assert [choice["logprobs"]["token_logprobs"] for choice in bare["choices"]] == [one[:-1] for one in scores]
    assert (bare["choices"][1]["text"], bare["usage"]["completion_tokens"]) == (text_of([5, 8]), 0)


def test_bias_and_penalties_follow_openais_formula(serve, llama):
    model, path = llama
    bias, presence, frequency = {17: 4.0, 90: 3.5, 3: -100}, 0.7, 0.4
    prompt, reply = [17, 90, 4], []
    for _ in range(40):
        logits = reference.logits(model, prompt + reply)[-1].astype(np.float64)
        logits[list(bias)] += list(bias.values())
        for token, count in Counter(reply).items():
            logits[token] -= presence + frequency * count
        reply.append(int(logits.argmax()))
    assert 1 < reply.count(17) < 20
    with serve(path) as server:
        steering = {"logit_bias": bias, "presence_penalty": presence, "frequency_penalty": frequency}
        assert server.post(COMPLETE, prompt=prompt, max_tokens=40, **steering, **GREEDY)["choices"][0][
            "text"
        ] == text_of(reply)


def test_a_seed_repeats_its_choices_whatever_else_is_asked(serve, llama):
    with serve(llama[1]) as server:

        def texts(**fields):
            request = {"prompt": [9, 8], "n": 3, "temperature": 1, "repeat_penalty": 1.3, "ignore_eos": True, **fields}
            return [choice["text"] for choice in server.post(COMPLETE, **request)["choices"]]

        assert texts(seed=7) == texts(seed=7) == texts(seed=7, logprobs=2)
        assert len({*texts(seed=7), *texts(seed=8), *texts(), *texts()}) == 12


@pytest.mark.parametrize("backend", ["cpu", pytest.param("vulkan", marks=pytest.mark.slow)])
def test_requests_that_each_fit_the_cache_all_finish(serve, llama, backend):
    model, path = llama
    batch = prompts(4, 300)
    with serve(path, "--precision", "exact", "--backend", backend, "--context", 1024, "--cache-contexts", 1) as server:

        def texts(prompt):
            return [one["text"] for one in server.post(COMPLETE, prompt=prompt, max_tokens=400, **GREEDY)["choices"]]

        together = texts(batch)
        assert server.metric("pauses_total") > 0
        assert together == [texts(prompt)[0] for prompt in batch]
    assert together[3] == text_of(reference.greedy(model, batch[3], 400))


def test_256_streams_each_get_their_own_text(serve, llama):
    model, path = llama
    tokens = torch.tensor(prompts(256, 6))
    with torch.inference_mode():
        for _ in range(24):
            tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(-1)], 1)
    with serve(path, "--context", 100_000, "--cache-contexts", 1, "--precision", "exact") as server:

        def stream(index):
            scores = {"logprobs": 1} if index % 5 == 0 else {}  # which are drawn on the host, amid the others
            chunks = server.chunks(COMPLETE, prompt=tokens[index, :6].tolist(), max_tokens=24, **scores, **GREEDY)
            return "".join(chunk["choices"][0]["text"] for chunk in chunks)

        # So that all are open at once, they first wait behind a request that takes every slot.
        with ThreadPoolExecutor(256) as pool:
            with server.send(COMPLETE, prompt=[1], n=32, max_tokens=99_999, **GREEDY):
                until(lambda: server.metric("replies_running") == 32)
                replies = pool.map(stream, range(256))
                until(lambda: server.metric("replies_running") + server.metric("replies_waiting") == 32 + 256)
            assert list(replies) == [text_of(row[6:].tolist()) for row in tokens]


@pytest.mark.parametrize("variant", ["llama", "gemma3", "qwen3.5", "mamba"])
def test_a_second_turn_finds_the_first_despite_side_requests(serve, tmp_path, variant):
    model, path = save_with_signs(tmp_path / variant, variant)
    [history] = prompts(1, 440)
    with serve(path, "--parallel", 3, "--context", 512) as server:

        def ask(prompt, **fields):
            reply = server.post(COMPLETE, prompt=prompt, max_tokens=4, **GREEDY, **fields)
            return reply["choices"][0]["text"], reply["usage"]["prompt_tokens_details"]["cached_tokens"]

        assert ask(history[:400])[1] == 0
        for side in prompts(9, 20)[1:]:
            ask(history[:5] + side)
        text, cached = ask(history)
        assert text == text_of(reference.greedy_without_cache(model, history, 4))
        assert 392 <= cached <= 404
        assert ask(history, cache_prompt=False) == (text, 0)


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_replies_that_shared_steps_and_a_prefix_replay_alone(serve, scoria, llama, backend):
    start, *ends = prompts(5, 70)
    bodies = [{"prompt": start + end, "max_tokens": 12, "temperature": 2, "ignore_eos": True} for end in ends]
    flags = ("--backend", backend, "--deterministic", "--context", 256)
    with serve(llama[1], *flags) as server, ThreadPoolExecutor(len(bodies)) as pool:
        responses = list(pool.map(lambda body: server.http.post(COMPLETE, json=body), bodies))
    cached = [response.json()["usage"]["prompt_tokens_details"]["cached_tokens"] for response in responses]
    index = int(np.argmax(cached))
    assert cached[index] == 64
    replay = ("audit", "--replay", responses[index].headers["Scoria-Record-Id"], llama[1], json.dumps(bodies[index]))
    result = scoria(*replay, "--json", env={"SCORIA_HOME": server.home})
    assert json.loads(result.stdout)["text"] == responses[index].json()["choices"][0]["text"]
    assert b"warning" not in result.stderr
