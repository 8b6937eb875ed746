"""Which tokens a pruned vocabulary keeps, and how a text encodes with those alone."""

import itertools
import json
from collections import Counter

import pytest
from tokenizers import Tokenizer

from support import trained_tokenizers as trained
from support.tokenizer_driver import TokenizerDriver
from support.trained_tokenizers import gguf_fields, random_texts, save_folder, save_gguf

TEXTS = random_texts(seed=3, count=200)
KINDS = {
    "merges": lambda folder: save_folder(folder, trained.byte_level("qwen2")),
    "whole-words": lambda folder: save_gguf(folder, gguf_fields(trained.byte_level("llama-bpe"), "llama-bpe")),
    "byte-fallback": lambda folder: save_folder(folder, trained.sentence_piece()),
    "scores": lambda folder: save_gguf(folder, gguf_fields(trained.sentence_piece())),
    "word-piece": lambda folder: save_folder(folder, trained.word_piece()),
}


@pytest.fixture(params=KINDS)
def ours(request, build_dir, tmp_path) -> TokenizerDriver:
    return TokenizerDriver(build_dir, KINDS[request.param](tmp_path))


def assert_texts_survive(ours: TokenizerDriver, count: int) -> None:
    whole = ours.encode(TEXTS)
    kept, encoded = ours.prune(count, TEXTS)
    assert len(kept) == count
    assert set(itertools.chain(*encoded)) <= set(kept)
    assert ours.decode(encoded) == ours.decode(whole)
    for before, after in zip(whole, encoded, strict=True):
        assert (before == after) == set(before).issubset(kept)


def test_any_text_still_encodes(ours):
    fewest, most = ours.prunable_range()
    assert fewest < most - 200
    for count in (fewest, (fewest + most) // 2, most):
        assert_texts_survive(ours, count)


def test_a_count_outside_the_range_is_refused(ours):
    fewest, most = ours.prunable_range()
    for count in (fewest - 1, most + 1):
        with pytest.raises(AssertionError, match=f"must be from {fewest}, .* {most} tokens, not {count}"):
            ours.prune(count)


def test_a_sample_keeps_its_most_frequent_tokens_first(ours):
    sample = " ".join(TEXTS[:20])
    (ids,) = ours.encode([sample])
    required, _ = ours.prune(ours.prunable_range()[0])
    uses = Counter(id for id in ids if id not in required)
    assert ours.prune(len(required) + len(uses), [sample], sample)[1] == [ids]

    kept, _ = ours.prune(len(required) + 10, sample=sample)
    assert sorted(uses[id] for id in set(kept) - set(required)) == sorted(uses.values())[-10:]


def test_pruning_by_rank_is_training_fewer_merges(build_dir, tmp_path):
    """Ids are reversed, so that keeping the lowest would fail."""
    file = json.loads(trained.byte_level().to_str())
    vocab, first = file["model"]["vocab"], len(trained.CONTROLS)
    vocab |= {text: len(vocab) - 1 + first - id for text, id in vocab.items() if id >= first}
    ours = TokenizerDriver(build_dir, save_folder(tmp_path, file))

    del file["model"]["merges"][300:]
    made = {vocab[left + right] for left, right in file["model"]["merges"]}
    kept, encoded = ours.prune(ours.prunable_range()[0] + len(made), TEXTS)
    assert made <= set(kept)
    assert encoded == [one.ids for one in Tokenizer.from_str(json.dumps(file)).encode_batch(TEXTS)]


def test_scores_rank_the_tokens_of_a_vocabulary_without_merges(build_dir, tmp_path):
    fields = gguf_fields(trained.sentence_piece())
    fields["scores"].reverse()
    ours = TokenizerDriver(build_dir, save_gguf(tmp_path, fields))
    required, _ = ours.prune(ours.prunable_range()[0])
    others = sorted(set(range(len(fields["scores"]))) - set(required), key=lambda id: (-fields["scores"][id], id))
    assert ours.prune(len(required) + 50)[0] == sorted(required + others[:50])


@pytest.mark.parametrize("name", ["gpt-2", "llama-spm", "bert-bge"])
def test_published_vocabularies(build_dir, outside_data, name):
    ours = TokenizerDriver(build_dir, outside_data / "vocab" / f"{name}.gguf")
    assert_texts_survive(ours, ours.prunable_range()[1] // 3)
