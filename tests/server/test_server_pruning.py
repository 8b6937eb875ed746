"""Under --prune, every id that a client sends or gets is the original one."""

import json

import numpy as np
import pytest

from support.prunable_model import COUNT, END, write_prunable_model
from support.serving import Server

COMPLETE = "/v1/completions"
GREEDY = {"temperature": 0, "ignore_eos": True}
TEXT = "a cab, the zebra; naïve 語"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_prunable_model(tmp_path_factory.mktemp("prunable"))


@pytest.fixture(scope="module")
def pruned(build_dir, tiny, tmp_path_factory):
    flags = ["--prune", COUNT, "--precision", "exact", "--pooling", "last"]
    with Server(build_dir / "scoria", tmp_path_factory.mktemp("home"), tiny.path, *flags) as running:
        yield running


def text_of(server, **request):
    return server.post(COMPLETE, **request)["choices"][0]["text"]


def test_tokenizing_gives_kept_ids_and_detokenizing_takes_any(pruned, tiny):
    assert pruned.post("/tokenize", prompt=TEXT)["tokens"] == tiny.tokenizer.encode(TEXT).ids
    assert pruned.post("/detokenize", tokens=[tiny.ids["zz"], tiny.ids["ab"]])["prompt"] == "zzab"


@pytest.mark.parametrize("as_ids", [False, True])
def test_replies_and_logprobs_are_those_of_the_kept_tokens(pruned, tiny, as_ids):
    ids = tiny.tokenizer.encode(TEXT).ids
    request = {"prompt": ids if as_ids else TEXT, "max_tokens": 12, **GREEDY}
    reply = tiny.greedy(ids, 12)
    assert text_of(pruned, **request) == tiny.tokenizer.decode(reply)

    want = tiny.logprobs(ids + reply)[:-1]
    got = pruned.post(COMPLETE, **request, echo=True, logprobs=3)["choices"][0]["logprobs"]
    assert got["tokens"][:3] == ["a", " ", "c"]
    assert got["token_logprobs"][1:] == pytest.approx(want[range(len(want)), (ids + reply)[1:]], abs=1e-4)
    words = {id: text for text, id in tiny.ids.items() if text.isascii() and text.isalpha()}
    named = [
        (top[words[id]], row[id])
        for row, top in zip(want, got["top_logprobs"][1:], strict=True)
        for id in np.argsort(-row)[:3]
        if id in words
    ]
    assert len(named) > 10 and all(abs(ours - theirs) < 1e-4 for ours, theirs in named)


def test_a_bias_and_the_end_token_go_by_id(pruned, tiny):
    prompt = [tiny.ids["ab"]]
    bias = {tiny.ids["ca"]: 3.0, tiny.greedy(prompt, 1)[0]: -100, tiny.ids["zz"]: -100}
    reply = tiny.greedy(prompt, 20, bias)
    assert tiny.ids["ca"] in reply
    assert text_of(pruned, prompt=prompt, max_tokens=20, logit_bias=bias, **GREEDY) == tiny.tokenizer.decode(reply)

    ended = pruned.post(COMPLETE, prompt=prompt, logit_bias={tiny.ids[END]: 100})
    assert (ended["choices"][0]["finish_reason"], ended["usage"]["completion_tokens"]) == ("stop", 1)


def test_a_pruned_id_is_refused_by_name(pruned, tiny):
    gone = tiny.ids["zz"]
    for path, request in [
        (COMPLETE, {"prompt": [tiny.ids["a"], gone]}),
        (COMPLETE, {"prompt": "a", "logit_bias": {gone: 1}}),
        ("/v1/embeddings", {"input": [gone]}),
    ]:
        assert f"token {gone}, which --prune has dropped" in pruned.refusal(path, **request)["message"]


def test_a_grammar_can_spell_what_was_pruned(pruned):
    schema = {"type": "json_schema", "json_schema": {"name": "one", "schema": {"enum": ["zebra puzzle"]}}}
    reply = pruned.post(
        "/v1/chat/completions",
        messages=[{"role": "user", "content": "a"}],
        response_format=schema,
        max_tokens=100,
        seed=1,
    )
    assert json.loads(reply["choices"][0]["message"]["content"]) == "zebra puzzle"


def test_the_host_draws_what_the_device_does(pruned, tiny):
    request = {"prompt": TEXT, "max_tokens": 20, "seed": 7, "temperature": 1, "repeat_penalty": 1.3, "ignore_eos": True}
    assert text_of(pruned, **request) == text_of(pruned, **request, logprobs=1)

    chained = pruned.post("/completion", prompt=TEXT, n_predict=8, samplers=["top_k"], top_k=1, ignore_eos=True)
    assert chained["content"] == tiny.tokenizer.decode(tiny.greedy(tiny.tokenizer.encode(TEXT).ids, 8))


def test_embeddings_are_the_whole_models_on_the_same_ids(pruned, serve, tiny):
    with serve(tiny.path, "--precision", "exact", "--pooling", "last") as whole:
        want = whole.post("/v1/embeddings", input=tiny.tokenizer.encode(TEXT).ids)["data"]
    assert pruned.post("/v1/embeddings", input=TEXT)["data"] == want


def test_a_models_own_sample_lies_beside_the_settings_and_is_read_before_the_sandbox(serve, tiny, tmp_path):
    (tmp_path / "sample.txt").write_text("zz")
    flags = ["--prune", str(COUNT), "--prune-sample", "sample.txt"]
    settings = {"version": 1, "models": {"own": {"model": str(tiny.path), "flags": flags}}}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    with serve("--settings", tmp_path / "settings.json") as server:
        assert server.post("/tokenize", model="own", prompt="zz")["tokens"] == [tiny.ids["zz"]]
