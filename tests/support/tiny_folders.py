"""The tiny random models as whole checkpoint folders, with a tokenizer."""

from pathlib import Path

from tokenizers import Tokenizer, models
from transformers import PreTrainedModel

from support.model_table import VOCABULARY
from support.trained_tokenizers import save_folder

SPARE_ROWS = 3  # of the embedding, which no token has


def save_whole(model: PreTrainedModel, folder: Path, tokenizer: Tokenizer | None = None, **other_files: dict) -> Path:
    """Without `tokenizer`, the tokens are made up. `other_files` are JSON files by the stems of their names."""
    model.save_pretrained(folder)
    made_up = Tokenizer(models.BPE({f"t{index}": index for index in range(VOCABULARY - SPARE_ROWS)}, []))
    return save_folder(folder, tokenizer or made_up, **other_files)
