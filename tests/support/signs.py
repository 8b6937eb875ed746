"""Tiny models whose tokens are one character each, so that a reply's text shows its ids."""

from pathlib import Path

import tokenizers

from support import reference_models as reference
from support.model_table import VOCABULARY

FIRST_SIGN = 0x4E00


def text_of(tokens):
    return "".join(chr(FIRST_SIGN + token) for token in tokens)


def add_tokenizer(folder: Path) -> Path:
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({text_of([n]): n for n in range(VOCABULARY)}, []))
    tokenizer.decoder = tokenizers.decoders.Sequence(
        [tokenizers.decoders.Replace("▁", " "), tokenizers.decoders.Fuse()]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_with_signs(folder: Path, variant: str = "llama", **changes):
    """Gives the model and its folder. It is untied, since a tied one repeats its last token."""
    model = reference.tiny_model(variant, tie_word_embeddings=False, **changes)
    return model, add_tokenizer(reference.save(model, folder))
