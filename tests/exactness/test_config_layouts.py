"""The ways in which config.json says how embeddings are tied and what RoPE is. A misread key changes the logits."""

import json
import shutil
from pathlib import Path

import gguf
import numpy as np
import pytest
from safetensors.torch import save_file

from support import reference_models as reference
from support.gguf_converter import convert
from support.logits import EXACT_BOUND, relative_error

PROMPT = reference.random_prompt(20)


def edit_config(folder: Path, drop: tuple[str, ...] = (), **changes) -> None:
    file = folder / "config.json"
    config = {key: value for key, value in json.loads(file.read_text()).items() if key not in drop}
    file.write_text(json.dumps(config | changes))


@pytest.mark.parametrize("has_head", [True, False], ids=["with-head", "without-head"])
@pytest.mark.parametrize("tied", [True, False, None], ids=["tied", "untied", "unsaid"])
@pytest.mark.parametrize(("model_type", "tied_by_default"), [("llama", False), ("gpt2", True)])
def test_tied_embeddings(cpu, model_type, tied_by_default, tied, has_head, tmp_path):
    is_tied = tied_by_default if tied is None else tied
    model = reference.tiny_model(model_type, tie_word_embeddings=is_tied)
    model.config.save_pretrained(tmp_path)
    edit_config(tmp_path, drop=("tie_word_embeddings",), **({} if tied is None else {"tie_word_embeddings": tied}))
    tensors = {name: values.clone() for name, values in model.state_dict().items()}
    if not has_head:
        del tensors["lm_head.weight"]
    save_file(tensors, tmp_path / "model.safetensors")

    if is_tied or has_head:
        assert relative_error(cpu.prefill(tmp_path, PROMPT), reference.logits(model, PROMPT)) < EXACT_BOUND
    else:
        assert "lm_head.weight" in cpu.refusal(tmp_path)


def test_a_gguf_without_a_head_is_tied(cpu, tmp_path):
    model = reference.tiny_model("llama", tie_word_embeddings=True)
    path = convert(model, tmp_path / "model.gguf")
    assert "output.weight" not in [tensor.name for tensor in gguf.GGUFReader(path).tensors]
    assert relative_error(cpu.prefill(path, PROMPT), reference.logits(model, PROMPT)) < EXACT_BOUND


BASE = 500000.0
POSITION = 2000
# transformers rounds each frequency and each angle to f32, so here its angles are off by up to this many radians.
FAR_BOUND = POSITION * 2**-23

PLAIN_LAYOUTS = [
    {"rope_parameters": {"rope_type": "default", "rope_theta": BASE}},
    {"rope_theta": BASE},
    {"rope_theta": BASE, "rope_scaling": None},
]
LINEAR_LAYOUTS = [
    {"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": BASE}},
    {"rope_theta": BASE, "rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    {"rope_theta": BASE, "rope_scaling": {"type": "linear", "factor": 2.0}},
]


@pytest.mark.parametrize("layouts", [PLAIN_LAYOUTS, LINEAR_LAYOUTS], ids=["plain", "linear"])
def test_rope_layouts_agree_far_into_the_context(cpu, layouts, tmp_path):
    prompt = reference.random_prompt(POSITION + 1)
    model = reference.tiny_model("llama", head_dim=16, **layouts[0])
    model.save_pretrained(tmp_path / "saved")
    want = reference.logits(model, prompt)[POSITION:]

    def logits_with(layout: dict, nested: bool = False) -> np.ndarray:
        folder = shutil.copytree(tmp_path / "saved", tmp_path / "edited", dirs_exist_ok=True)
        edit_config(folder, drop=("rope_parameters",), **layout)
        if nested:
            text = json.loads((folder / "config.json").read_text())
            (folder / "config.json").write_text(json.dumps({"model_type": "llava", "text_config": text}))
        return cpu.decode(folder, prompt, prefix=POSITION)

    first = logits_with(layouts[0])
    assert relative_error(first, want) < FAR_BOUND
    for layout in layouts[1:]:
        assert np.array_equal(logits_with(layout), first), layout
    assert np.array_equal(logits_with(layouts[0], nested=True), first)
    assert relative_error(logits_with({}), want) > 100 * FAR_BOUND, "the default base must not pass"


def test_an_unknown_rope_type_is_refused(cpu, tmp_path):
    reference.tiny_model("llama").save_pretrained(tmp_path)
    edit_config(tmp_path, rope_parameters={"rope_type": "nope", "rope_theta": BASE})
    assert "nope" in cpu.refusal(tmp_path)
