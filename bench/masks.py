#!/usr/bin/env python3
"""Time the token masks of structured output over a vocabulary of 150,000 tokens, on one thread.

It fails unless every schema's median is under 0.3 ms. Needs the packages of the tests, and the hub for the words of
other scripts.

    masks.py --build build/release
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
from tokenizers import trainers

sys.path.extend(str(Path(__file__).resolve().parents[1] / folder) for folder in ("tests", "tests/text/grammar"))

from grammar_driver import GrammarDriver  # type: ignore[import-not-found]

from support import trained_tokenizers as trained  # type: ignore[import-not-found]
from support.schema_cases import CASES  # type: ignore[import-not-found]

TOKENS = 150_000
CODE_CHARACTERS = 60_000_000
FOREIGN_REPO = "FacebookAI/xlm-roberta-base"
FOREIGN_WORDS = 30_000
FOREIGN_COPIES = 10  # of each, so that it is merged before rare names in the code are
MAX_MEDIAN_MS = 0.3


def corpus() -> Iterator[str]:
    """The Python that is installed, and the commonest pieces beyond ASCII of a multilingual vocabulary."""
    left = CODE_CHARACTERS
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"), key=lambda path: (path.name, path)):
        text = path.read_text(encoding="utf-8", errors="ignore")[:left]
        left -= len(text)
        yield text
    file = Path(huggingface_hub.hf_hub_download(FOREIGN_REPO, "tokenizer.json"))
    words = [piece.replace("▁", " ") for piece, _ in json.loads(file.read_text(encoding="utf-8"))["model"]["vocab"]]
    yield from [word for word in words if not word.isascii()][:FOREIGN_WORDS] * FOREIGN_COPIES


def train_vocabulary(folder: Path) -> None:
    """A byte-level BPE that splits words as Llama 3 does, so that tokens such as `"},{"` and `123` arise."""
    tokenizer = trained.byte_level("llama-bpe")
    alphabet = [token for token in tokenizer.get_vocab() if len(token) == 1]
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENS, show_progress=False, special_tokens=trained.CONTROLS, initial_alphabet=alphabet
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    if tokenizer.get_vocab_size() != TOKENS:
        sys.exit(f"The installed Python gives only {tokenizer.get_vocab_size()} tokens. Use the tests' environment.")
    folder.mkdir(parents=True, exist_ok=True)
    trained.save_folder(folder, tokenizer, config={}, tokenizer_config={"eos_token": "</s>"})


def print_row(name: str, replies: list[list[float]]) -> float:
    """Each reply is the seconds to compile, then those for each token. Returns the median for a token, in ms."""
    masks = [seconds * 1e3 for reply in replies for seconds in reply[1:]]
    median, slow = statistics.median(masks), statistics.quantiles(masks, n=100, method="inclusive")[-1]
    compiling = statistics.median(reply[0] * 1e3 for reply in replies)
    print(f"| {name} | {len(masks)} | {median:.3f} | {slow:.2f} | {compiling:.2f} |")
    return median


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="holds tests/grammar_driver")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()

    vocabulary = arguments.build / "mask-vocabulary"
    if not (vocabulary / "tokenizer_config.json").exists():
        train_vocabulary(vocabulary)
    requests = []
    for schema, documents in CASES.values():
        texts = [json.dumps(each, ensure_ascii=False, indent=indent) for each in documents for indent in (None, 2)]
        requests.append({"schema": schema, "timed": texts * arguments.rounds})
    answers = GrammarDriver(arguments.build, vocabulary).ask(requests)

    print("| Schema | Masks | Median, ms | 99th percentile, ms | Compiling, ms |")
    print("|---|---|---|---|---|")
    medians = [print_row(name, answers[index]) for index, name in enumerate(CASES)]
    print_row("**all**", [reply for replies in answers for reply in replies])
    return 0 if max(medians) < MAX_MEDIAN_MS else 1


if __name__ == "__main__":
    sys.exit(main())
