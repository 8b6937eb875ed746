"""A tiny Llama whose tokenizer's ids are shuffled, so that almost no id of a pruned copy is its row."""

import itertools
import random
import string
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedModel

from support import reference_models as reference

END = "<|endoftext|>"
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
MERGES = list(itertools.product(string.ascii_lowercase, repeat=2))
KEPT_MERGES = 3 * 26  # the pairs that start with a, b or c
FEWEST = len(BYTES) + 1
COUNT = FEWEST + KEPT_MERGES


@dataclass(frozen=True)
class Prunable:
    path: Path
    model: PreTrainedModel
    ids: dict[str, int]
    kept: list[int]  # by --prune COUNT
    tokenizer: Tokenizer  # with only the merges that are kept

    def logprobs(self, tokens: list[int]) -> np.ndarray:
        """[positions, all ids], given that the next token is a kept one."""
        logits = np.full((len(tokens), len(self.ids)), -np.inf)
        logits[:, self.kept] = reference.logits(self.model, tokens)[:, self.kept]
        return torch.from_numpy(logits).log_softmax(-1).numpy()

    def greedy(self, prompt: list[int], count: int, bias: dict[int, float] | None = None) -> list[int]:
        tokens = list(prompt)
        for _ in range(count):
            scores = self.logprobs(tokens)[-1]
            for id, amount in (bias or {}).items():
                scores[id] += amount
            tokens.append(int(scores.argmax()))
        return tokens[len(prompt) :]


def _tokenizer(ids: dict[str, int], merges: list[tuple[str, ...]]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ids, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([END])
    return tokenizer


def write_prunable_model(folder: Path, **sizes: int) -> Prunable:
    texts = [END, *BYTES, *map("".join, MERGES)]
    ids = dict(zip(texts, random.Random(0).sample(range(len(texts)), len(texts)), strict=True))
    model = reference.tiny_model(
        "llama", vocab_size=len(ids), tie_word_embeddings=False, eos_token_id=ids[END], **sizes
    )
    _tokenizer(ids, MERGES).save(str(reference.save(model, folder) / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text("{% for message in messages %}{{ message.content }}{% endfor %}")
    return Prunable(
        folder, model, ids, sorted(ids[text] for text in texts[:COUNT]), _tokenizer(ids, MERGES[:KEPT_MERGES])
    )
