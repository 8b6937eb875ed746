"""--prune and --prune-sample, in the commands that load a model."""

import functools
import json
import re

import numpy as np
import pytest

from support.prunable_model import COUNT, FEWEST, write_prunable_model
from support.records import records_in

TEXT = "the zebra and a cab\nwent by the bazaar\n"
EXACT = ("--backend", "cpu", "--precision", "exact", "--json")
GREEDY = ("--raw", "--temperature", 0, "--max-tokens", 10, "--ignore-eos")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_prunable_model(tmp_path_factory.mktemp("prunable"))


@pytest.fixture
def scoria(scoria, tmp_path):
    return functools.partial(scoria, env={"SCORIA_HOME": tmp_path})


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "un échantillon.txt").write_text(TEXT)
    return tmp_path / "un échantillon.txt"


def error_of(result, status):
    assert (result.returncode, result.stdout) == (status, b"")
    return result.stderr.decode().splitlines()[-1]


def test_run_takes_the_likeliest_kept_token_that_is_not_suppressed(scoria, tmp_path):
    tiny = write_prunable_model(tmp_path / "model")
    prompt = tiny.tokenizer.encode(TEXT).ids
    suppressed = [tiny.greedy(prompt, 1)[0], tiny.ids["zz"]]
    (tiny.path / "generation_config.json").write_text(json.dumps({"suppress_tokens": suppressed}))
    reply = json.loads(scoria("run", tiny.path, TEXT, "--prune", COUNT, *GREEDY, *EXACT).stdout)
    assert reply["prompt_tokens"] == len(prompt)
    assert reply["text"] == tiny.tokenizer.decode(tiny.greedy(prompt, 10, dict.fromkeys(suppressed, -1e9)))


def test_perplexity_is_over_the_kept_tokens(scoria, tiny, sample):
    ids = tiny.tokenizer.encode(TEXT).ids
    want = np.exp(-tiny.logprobs(ids)[range(len(ids) - 1), ids[1:]].mean())
    report = json.loads(
        scoria("perplexity", tiny.path, sample, "--against", tiny.path, "--prune", COUNT, *EXACT).stdout
    )
    assert report["perplexity"] == report["against_perplexity"] == pytest.approx(want, rel=1e-5)


def test_bench_holds_fewer_weights(scoria, tiny):
    def weights(*flags):
        sizes = ("--prefill", 8, "--decode", 4, "--repetitions", 1, "--profile")
        return json.loads(scoria("bench", tiny.path, *sizes, *flags, *EXACT).stdout)["memory"]["weights"]

    assert weights() - weights("--prune", COUNT) == 2 * (len(tiny.ids) - COUNT) * tiny.model.config.hidden_size * 4


def test_the_plan_counts_the_rows_that_are_loaded(scoria, tiny):
    flags = ("--prune", COUNT, "--context", 64, *EXACT)
    (planned,) = json.loads(scoria("inspect", tiny.path, "--fit", *flags).stdout)["devices"]
    loaded = json.loads(scoria("bench", tiny.path, "--prefill", 0, "--decode", 1, "--repetitions", 1, *flags).stdout)
    assert planned["weights"] == pytest.approx(loaded["memory"]["weights"], rel=0.01)


def test_auto_spends_what_pruning_frees_on_more_bits(scoria, tmp_path):
    context = 40_000  # whose cache brings the total above the least --memory
    sizes = {"hidden_size": 768, "intermediate_size": 256, "num_hidden_layers": 1, "max_position_embeddings": context}
    tiny = write_prunable_model(tmp_path / "model", **sizes)
    flags = ("--backend", "cpu", "--context", context, "--kv", "f16")

    def plan(*more):
        return json.loads(scoria("inspect", tiny.path, "--fit", "--json", *flags, *more).stdout)

    def bits(*more):
        return float(
            re.search(rb"([\d.]+) bits a weight", scoria("inspect", tiny.path, "--fit", *flags, *more).stdout)[1]
        )

    (whole,) = plan("--quant", "q5_k_s")["devices"]
    memory = ("--quant", "auto", "--memory", f"{whole['total'] / 1e6}M")
    pruned = plan(*memory, "--prune", COUNT)
    assert bits(*memory, "--prune", COUNT) > bits(*memory) + 1
    assert pruned["devices"][0]["total"] <= whole["total"]

    reply = json.loads(scoria("run", tiny.path, TEXT, *GREEDY, *flags, *memory, "--prune", COUNT, "--json").stdout)
    assert reply["prompt_tokens"] == len(tiny.tokenizer.encode(TEXT).ids)
    assert records_in(tmp_path)[0]["model"]["recipe"] == pruned["recipe"]


def test_a_count_out_of_range_or_a_sample_alone_is_wrong_usage(scoria, tiny, sample):
    run = functools.partial(scoria, "run", tiny.path, "a", "--backend", "cpu", check=False)
    for count in (FEWEST - 1, len(tiny.ids) + 1):
        message = error_of(run("--prune", count), 2)
        assert f"from {FEWEST}," in message and f"its {len(tiny.ids)} tokens, not {count}" in message
    assert "--prune-sample goes with --prune" in error_of(run("--prune-sample", sample), 2)


def test_a_replay_prunes_as_the_record_says(scoria, tiny, sample, tmp_path):
    def recorded(*flags):
        wild = ("--raw", "--temperature", 2, "--max-tokens", 10, "--deterministic")
        return json.loads(scoria("run", tiny.path, TEXT, *wild, *flags, *EXACT).stdout)["record_id"]

    def replay(id, *flags):
        return scoria("audit", "--replay", id, tiny.path, TEXT, *flags, check=False)

    whole, ranked, sampled = (
        recorded(),
        recorded("--prune", COUNT),
        recorded("--prune", COUNT, "--prune-sample", sample),
    )
    named = [record["engine"].get("prune") for record in records_in(tmp_path)]
    assert named[0] is None
    assert [(one["tokens"], one["sampled"]) for one in named[1:]] == [(COUNT, False), (COUNT, True)]

    resaved = tmp_path / "resaved.txt"
    resaved.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    for result in (replay(whole), replay(ranked), replay(sampled, "--prune-sample", resaved)):
        assert result.returncode == 0, result.stderr
    assert "--prune-sample" in error_of(replay(sampled), 1)
    resaved.write_text("quite other words")
    assert "keeps other tokens" in error_of(replay(sampled, "--prune-sample", resaved), 1)
