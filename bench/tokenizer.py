#!/usr/bin/env python3
"""Time scoria's tokenizer against the `tokenizers` library, on one thread, in processor time.

It fails unless the ids are equal, scoria is at least as fast, and ten times the text takes at most twelve times as
long. Needs the packages of the tests, and the hub for two vocabularies.

    tokenizer.py --build build/release
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
from tokenizers import Tokenizer

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import trained_tokenizers as trained  # type: ignore[import-not-found]
from support.tokenizer_driver import TokenizerDriver  # type: ignore[import-not-found]

REPOS = {"SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct", "GPT-2": "openai-community/gpt2"}
SHORT = 200_000  # characters
GROWTH = 10
MAX_SLOWDOWN = 12
PIECES = 16_000


def vocabularies(scratch: Path) -> Iterator[tuple[str, Tokenizer, Path]]:
    """Each one's name, the library's tokenizer, and the model that scoria reads."""
    for name, repo in REPOS.items():
        huggingface_hub.hf_hub_download(repo, "config.json")
        file = huggingface_hub.hf_hub_download(repo, "tokenizer.json")
        yield name, Tokenizer.from_file(file), Path(file).parent

    # SentencePiece splits no words, so the whole text is merged as one.
    corpus = trained.mixed_text(0, 2_000_000).splitlines()
    model = trained.train_sentence_piece(corpus, PIECES, control_symbols=trained.CONTROLS[3:])
    reference = trained.sentence_piece(model=model)
    yield "SentencePiece, JSON", reference, trained.save_folder(scratch, reference)
    yield "SentencePiece, GGUF", reference, trained.save_gguf(scratch, trained.gguf_fields(reference, model=model))


def library_seconds(reference: Tokenizer, text: str) -> float:
    """Of its fastest call, which works out no offsets."""
    start = time.process_time()
    reference.encode_batch_fast([text], add_special_tokens=False)
    return time.process_time() - start


def measure(ours: TokenizerDriver, reference: Tokenizer, text: str, rounds: int) -> tuple[float, float, float]:
    """Median seconds for the text, by scoria and by the library, and how many times as long as a tenth scoria took."""
    tenths = [text[first : first + SHORT] for first in range(0, len(text), SHORT)]
    if ours.encode(tenths[:1]) != [reference.encode(tenths[0], add_special_tokens=False).ids]:
        sys.exit(f"The ids differ for {ours.model}.")
    # Long and short texts take turns, so that a busy spell of the machine slows both.
    seconds = ours.seconds_to_encode([text, *tenths] * rounds)
    whole = seconds[:: GROWTH + 1]
    slowdowns = [
        seconds[at] / statistics.mean(seconds[at + 1 : at + 1 + GROWTH]) for at in range(0, len(seconds), GROWTH + 1)
    ]
    theirs = [library_seconds(reference, text) for _ in range(min(rounds, 3))]
    return statistics.median(whole), statistics.median(theirs), statistics.median(slowdowns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="holds tests/tokenizer_driver")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"

    texts = {"mixed": trained.mixed_text(1, SHORT * GROWTH), "one run": "=" * SHORT * GROWTH}
    print(f"| Vocabulary | Text | scoria, ms | `tokenizers`, ms | Times as fast | Time for {GROWTH} times the text |")
    print("|---|---|---|---|---|---|")
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, reference, model in vocabularies(Path(scratch)):
            for kind, text in texts.items():
                driver = TokenizerDriver(arguments.build, model)
                ours, theirs, slowdown = measure(driver, reference, text, arguments.rounds)
                figures = f"{ours * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / ours:.1f} | {slowdown:.1f}"
                print(f"| {name} | {kind} | {figures} |", flush=True)
                passed &= ours <= theirs and slowdown <= MAX_SLOWDOWN
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
