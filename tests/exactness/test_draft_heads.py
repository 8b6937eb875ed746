"""A multi-token head's guesses, against transformers."""

import subprocess

import pytest

from support import reference_models as reference
from support.draft_heads import tiny_with_head

PROMPT = reference.random_prompt(70)


@pytest.mark.parametrize(
    ("variant", "kind", "backend"),
    [("qwen3.5", "folder", "cpu"), ("qwen3.5-moe", "folder", "cpu"), ("qwen3.5-moe", "gguf", "cpu")]
    + [("qwen3.5", "gguf", "vulkan")],
)
def test_guesses_are_those_of_transformers(build_dir, tmp_path, variant, kind, backend):
    tiny = tiny_with_head(variant, tie_word_embeddings=False)
    path = tiny.save(tmp_path) if kind == "folder" else tiny.convert(tmp_path / "model.gguf")
    command = [build_dir / "tests" / "scoria_drafts", path, backend, *map(str, PROMPT)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    drafts = [[list(map(int, half.split())) for half in line.split("|")] for line in run.stdout.splitlines()]
    assert len(drafts) >= 10
    for reply, guesses in drafts:
        assert guesses == tiny.guesses(PROMPT + reply, len(guesses))
    assert reply == reference.greedy_without_cache(tiny.model, PROMPT, len(reply))
