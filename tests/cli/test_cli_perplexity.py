"""`scoria perplexity` on chain models, whose every probability is known in closed form."""

import itertools
import json
import math

import numpy as np
import pytest
from gguf import TokenType

from support.chain_model import BOS, CHAINS, EOS, VOCABULARY, WIDTH, write_chain_model

TEXT = "abc1é語_ab_xxxx\r\n" * 9 + "a"
SUCCESSORS = dict(pair for chain in CHAINS for pair in itertools.pairwise(chain))


def log_probabilities(token, norm, successors=SUCCESSORS, size=VOCABULARY):
    logits = np.zeros(size)
    logits[successors.get(token, EOS)] = norm / math.sqrt(1 / WIDTH + 1e-5)  # a one-hot vector after RMSNorm
    return logits - np.logaddexp.reduce(logits)


def scored_pairs(context, prefix):
    ids, size = list(TEXT.encode()), context - len(prefix)
    windows = [prefix + ids[begin : begin + size] for begin in range(0, len(ids), size)]
    return [pair for window in windows for pair in itertools.pairwise(window)], sum(len(it) > 1 for it in windows)


def perplexity(pairs, *model):
    return math.exp(-np.mean([log_probabilities(token, *model)[target] for token, target in pairs]))


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_bytes(TEXT.encode("utf-8-sig"))
    return tmp_path / "text.txt"


@pytest.fixture
def measure(scoria, text):
    def run(model, *flags):
        return json.loads(scoria("perplexity", model, text, "--json", "--precision", "exact", *flags).stdout)

    return run


# The text has 172 bytes: without BOS, a context of 171 leaves a last token that nothing precedes.
@pytest.mark.parametrize("context", [2, 65, 171, 500])
@pytest.mark.parametrize("add_bos", [True, False])
def test_windows(measure, tmp_path, context, add_bos):
    assert len(TEXT.encode()) == 172
    report = measure(write_chain_model(tmp_path / "a.gguf", norm=0.25, add_bos=add_bos), "--context", context)
    pairs, windows = scored_pairs(context, [BOS] if add_bos else [])
    assert (report["tokens"], report["windows"], report["context"]) == (len(pairs), windows, context)
    assert report["perplexity"] == pytest.approx(perplexity(pairs, 0.25), rel=1e-6)


def test_against_another_model(measure, tmp_path):
    model = write_chain_model(tmp_path / "a.gguf", norm=0.25)
    reference = write_chain_model(tmp_path / "b.gguf", norm=0.5, chains=[*CHAINS, b"b_"])
    changed = SUCCESSORS | {ord("b"): ord("_")}
    report = measure(model, "--against", reference, "--context", 100)

    pairs, _ = scored_pairs(100, [BOS])
    both = [(log_probabilities(token, 0.5, changed), log_probabilities(token, 0.25)) for token, _ in pairs]
    assert report["perplexity"] == pytest.approx(perplexity(pairs, 0.25), rel=1e-6)
    assert report["against_perplexity"] == pytest.approx(perplexity(pairs, 0.5, changed), rel=1e-6)
    assert report["kl_divergence"] == pytest.approx(np.mean([np.exp(p) @ (p - q) for p, q in both]), rel=1e-6)
    assert report["top_token_agreement"] == pytest.approx(np.mean([token != ord("b") for token, _ in pairs]))


@pytest.mark.parametrize("kind", [TokenType.UNUSED, TokenType.CONTROL])
def test_against_a_model_with_more_padding(measure, tmp_path, kind):
    plain = write_chain_model(tmp_path / "a.gguf", norm=0.25)
    padded = write_chain_model(tmp_path / "b.gguf", norm=0.5, added=["[PAD258]", "[PAD259]"], added_type=kind)
    pairs, _ = scored_pairs(100, [BOS])
    own = {plain: perplexity(pairs, 0.25), padded: perplexity(pairs, 0.5, SUCCESSORS, VOCABULARY + 2)}
    shared = {plain: log_probabilities(BOS, 0.25), padded: log_probabilities(BOS, 0.5)}  # any token gives this KL

    for model, reference in itertools.permutations(own):
        report = measure(model, "--against", reference, "--context", 100)
        p, q = shared[reference], shared[model]
        assert report["perplexity"] == pytest.approx(own[model], rel=1e-6)
        assert report["against_perplexity"] == pytest.approx(own[reference], rel=1e-6)
        assert report["kl_divergence"] == pytest.approx(np.exp(p) @ (p - q), rel=1e-6)
        assert report["top_token_agreement"] == 1


def test_suppressed_tokens_keep_their_probability(measure, tmp_path):
    report = measure(write_chain_model(tmp_path / "a.gguf", norm=0.25, suppressed=b"b"), "--context", 100)
    assert report["perplexity"] == pytest.approx(perplexity(scored_pairs(100, [BOS])[0], 0.25), rel=1e-6)


def test_results_go_to_stdout_and_progress_to_stderr(scoria, chain, text):
    result = scoria("perplexity", chain, text, "--against", chain, "--context", 100)
    assert result.stdout.decode().splitlines()[2:] == [
        "KL divergence  0 nats a token",
        "same top token 100.00%",
        "tokens         172, in 2 windows of up to 100",
    ]
    assert "64 of 172 tokens" in result.stderr.decode()


def test_failures_are_one_line(scoria, chain, text, tmp_path):
    def line(*args):
        result = scoria("perplexity", *args, "--context", 100, check=False)
        assert (result.returncode, result.stdout) == (1, b"")
        (message,) = result.stderr.decode().splitlines()
        return message

    def model(name, **settings):
        return write_chain_model(tmp_path / f"{name}.gguf", **settings)

    one, other = model("one", added=["<a>"]), model("other", added=["<b>"])
    assert "different vocabularies: 258 tokens and 259" in line(chain, text, "--against", one)
    assert 'token 258 is "<a>" and "<b>"' in line(one, text, "--against", other)
    text.write_text("a<a>")
    with_control = model("control", added=["<a>"], added_type=TokenType.CONTROL)
    assert f'the token "<a>", which "{chain}" cannot predict' in line(with_control, text, "--against", chain)
    assert "finite" in line(model("broken", norm=math.nan), text)
    assert "nowhere.txt" in line(chain, tmp_path / "nowhere.txt")
    text.write_bytes("café au lait".encode("cp1252"))
    assert "is not UTF-8" in line(chain, text)
    text.write_text("a")
    assert "too short" in line(model("no-bos", add_bos=False), text)
    text.write_text("")
    assert "too short" in line(chain, text)
