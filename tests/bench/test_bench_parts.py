"""The parts of bench/harness that the made-up programs do not reach."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.build import ROOT


@pytest.fixture(autouse=True)
def harness_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")


def test_models_make_way_for_later_ones_on_a_small_disk(monkeypatch, tmp_path):
    from harness import model_store, process, rows

    monkeypatch.setattr(model_store.synth_gguf, "write_model", lambda path, *_: Path(path).touch())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=model_store.SPARE_BYTES + 11e9))
    kept, done, later, huge = map(rows.MODELS.get, ["llama-3.1-8b", "qwen3.5-9b", "mistral-7b", "qwen3-30b-a3b"])
    coming = [kept, done, later, kept]  # any two fit
    with ThreadPoolExecutor(1) as writers:
        store = model_store.ModelStore(tmp_path, writers)
        for index in range(len(coming)):
            assert store.take(coming[index:]).exists()
        assert {file.stem for file in tmp_path.iterdir()} == {kept.name, later.name}
        with pytest.raises(process.Failure, match="no room"):
            store.take([huge])


def test_the_wide_check_runs_the_benchmarked_steps_and_leaves_no_gap():
    from harness.wide_cases import Cases

    cases = Cases(chunks=[512, 2048], sequences=[8, 32], depth=16384, deep_chunk=512)
    cached = {}
    for step in cases.steps():
        for prompt in step.prompts:
            assert step.first in (0, cached.get(prompt)) and step.end <= cases.lengths()[prompt]
            cached[prompt] = step.end
    compared = {(len(step.prompts), step.end - step.first, step.first >= 16384) for step in cases.steps() if step.case}
    shallow = {(1, 1, False), (1, 512, False), (1, 2048, False), (8, 1, False), (32, 1, False)}
    assert compared == shallow | {(1, 512, True), (1, 1, True)}
