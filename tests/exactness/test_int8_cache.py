"""What --kv q8 costs on published weights, whose keys have outlier channels."""

import math
from dataclasses import replace
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer

from support.logits import mean_kl
from support.reference_models import surprisals

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 1024


@pytest.mark.slow
@pytest.mark.parametrize("fast", ["cpu", "fp32", "coopmat2"], indirect=True)
def test_perplexity_rises_by_under_half_a_percent(fast, cpu, hub_model):
    """One tier for each attention kernel. Decoding has that of fp32. The text is from Python's language reference."""
    engine, folder = replace(fast, kv="q8"), hub_model(SMOLLM2)
    text = "".join(topics[name] for name in ("execmodel", "objects", "exceptions", "import"))
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    changes, divergences = [], []
    for window in (tokens[:WINDOW], tokens[WINDOW : 2 * WINDOW]):
        got, want = engine.prefill(folder, window, chunk=64), cpu.prefill(folder, window, chunk=64)
        changes.append(surprisals(got, window) - surprisals(want, window))
        divergences.append(mean_kl(got, want))
    changes, divergence = torch.cat(changes), np.mean(divergences)
    rise, error = math.expm1(changes.mean()), changes.std() / math.sqrt(len(changes))
    print(f"\n{engine}, q8: perplexity {rise:+.3%} ± {error:.3%} over {len(changes)} tokens, mean KL {divergence:.1e}")
    assert rise < 0.005
    assert divergence > 2e-5, "an f16 cache stays far below this, so the cache was not int8"
