"""A million copies of one character, on the driver's small stack. Quadratic work would run into its timeout."""

import pytest

from support import trained_tokenizers as trained
from support.tokenizer_driver import TokenizerDriver

COPIES = 1_000_000
PERIOD = 48  # copies after which the ids repeat: digits come in threes, and merges double
BASE = COPIES % PERIOD + 4 * PERIOD


def reference_ids(reference, run):
    """The library needs seconds for each million, so this continues the pattern that it gives for shorter runs."""
    short, longer, check = (
        reference.encode(run * (BASE + periods * PERIOD), add_special_tokens=False).ids for periods in (0, 1, 50)
    )
    middle = len(short) // 2
    block = longer[middle : middle + len(longer) - len(short)]

    def with_more(periods):
        return short[:middle] + block * periods + short[middle:]

    assert with_more(50) == check
    return with_more((COPIES - BASE) // PERIOD)


def assert_runs_match(ours, reference):
    for run, ids in zip(trained.RUNS, ours.encode(run * COPIES for run in trained.RUNS), strict=True):
        same = ids == reference_ids(reference, run)  # apart from the assert, which would print a million ids
        assert same, ascii(run)


@pytest.mark.parametrize("name", ["gpt-2", "smollm", "llama-bpe", "qwen2", "qwen35", "gpt-4o", "tekken"])
def test_byte_level(build_dir, tmp_path, name):
    reference = trained.byte_level(name)
    path = trained.save_gguf(tmp_path, trained.gguf_fields(reference, name))
    assert_runs_match(TokenizerDriver(build_dir, path), reference)


def test_sentence_piece_by_scores(build_dir, tmp_path):
    reference = trained.sentence_piece()
    path = trained.save_gguf(tmp_path, trained.gguf_fields(reference))
    assert_runs_match(TokenizerDriver(build_dir, path), reference)


def test_metaspace(build_dir, tmp_path):
    reference = trained.sentence_piece("first", split=True)
    assert_runs_match(TokenizerDriver(build_dir, trained.save_folder(tmp_path, reference)), reference)


def test_combining_marks_out_of_order(build_dir, tmp_path):
    ours = TokenizerDriver(build_dir, trained.save_folder(tmp_path, trained.byte_level("qwen2")))
    above, below = "\u0301" * (COPIES // 2), "\u0323" * (COPIES // 2)
    same = ours.decode(ours.encode([above + below])) == [below + above]
    assert same
