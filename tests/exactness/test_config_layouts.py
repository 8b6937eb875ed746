"""The ways in which config.json says the same thing, or leaves it unsaid. A misread key changes the logits."""

import json
import shutil

import gguf
import numpy as np
import pytest
from safetensors.torch import save_file
from transformers import AutoConfig

from support import reference_models as reference
from support.checkpoint_files import edit_config, read_config
from support.gguf_converter import convert
from support.logits import EXACT_BOUND, relative_error
from support.model_table import VARIANTS, WINDOW

PROMPT = reference.random_prompt(WINDOW + 20)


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
            text = read_config(folder)
            (folder / "config.json").write_text(json.dumps({"model_type": "llava", "text_config": text}))
        return cpu.decode(folder, prompt, prefix=POSITION)

    first = logits_with(layouts[0])
    assert relative_error(first, want) < FAR_BOUND
    for layout in layouts[1:]:
        assert np.array_equal(logits_with(layout), first), layout
    assert np.array_equal(logits_with(layouts[0], nested=True), first)
    assert relative_error(logits_with({}), want) > 100 * FAR_BOUND, "the default base must not pass"


def as_transformers_4_wrote_it(config: dict) -> dict:
    config = config | {"torch_dtype": "float32"}
    by_layer_type = config["rope_parameters"]
    rope = dict(by_layer_type.get("full_attention", by_layer_type))
    if "sliding_attention" in by_layer_type:
        config["rope_local_base_freq"] = by_layer_type["sliding_attention"]["rope_theta"]
    config |= {key: rope.pop(key) for key in ("rope_theta", "partial_rotary_factor") if key in rope}
    kind = rope.pop("rope_type")
    if kind == "longrope":
        del rope["original_max_position_embeddings"]
    name = "rope_type" if config["model_type"] in ("gemma3_text", "gpt_oss", "llama") else "type"
    config["rope_scaling"] = None if kind == "default" else {name: kind, **rope}
    return {key: value for key, value in config.items() if key not in ("rope_parameters", "dtype", "layer_types")}


def check_config(cpu, model, folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    want = reference.logits(model, PROMPT)
    assert relative_error(reference.logits(reference.load(folder), PROMPT), want) < 1e-6, "transformers reads another"
    assert relative_error(cpu.prefill(folder, PROMPT), want) < EXACT_BOUND


@pytest.mark.parametrize(
    ("variant", "settings", "published"),
    [
        ("llama3-grouped-tied", {}, {}),
        ("qwen2", {}, {"sliding_window": 8, "use_sliding_window": False, "max_window_layers": 1}),
        ("qwen2-window", {}, {}),
        ("qwen2-yarn", {}, {}),
        ("qwen3-moe", {}, {"num_experts": 7, "num_local_experts": None}),
        ("gemma2", {}, {"hidden_act": "gelu_pytorch_tanh", "sliding_window_size": WINDOW}),
        ("gemma3-linear-rope", {}, {"sliding_window_pattern": 6}),
        ("gemma3", {"sliding_window_pattern": 3}, {"_sliding_window_pattern": None}),
        ("phi3-longrope-long", {}, {}),
        ("phi4-partial-rotary-tied", {}, {}),
        ("smollm3", {"no_rope_layer_interval": 2}, {"no_rope_layers": None}),
        ("gpt-oss", {}, {"swiglu_limit": 7.0, "experts_per_token": 4, "initial_context_length": 512}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_configs_of_transformers_4(cpu, variant, settings, published, tmp_path):
    """`published` has the keys in which downloads differ from what version 5 saves. None removes one."""
    model = reference.tiny_model(variant, **settings)
    config = as_transformers_4_wrote_it(read_config(reference.save(model, tmp_path))) | published
    removed = [key for key, value in published.items() if value is None]
    check_config(cpu, model, tmp_path, {key: value for key, value in config.items() if key not in removed})


def test_longrope_under_its_first_name(cpu, tmp_path):
    model = reference.tiny_model("phi3-longrope-long")
    config = as_transformers_4_wrote_it(read_config(reference.save(model, tmp_path)))
    config["rope_scaling"] |= {"type": "su"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert relative_error(cpu.prefill(tmp_path, PROMPT), reference.logits(model, PROMPT)) < EXACT_BOUND


@pytest.mark.parametrize(
    ("variant", "replaced", "published"),
    [
        ("qwen3.5-equal-heads-tied", "layer_types", {"full_attention_interval": 2}),
        ("gemma4-keys-as-values", "per_layer_config", {"global_head_dim": 48, "num_global_key_value_heads": 1}),
        ("gemma4-moe", "per_layer_config", {"global_head_dim": 48, "num_global_key_value_heads": None}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_configs_of_early_transformers_5(cpu, variant, replaced, published, tmp_path):
    model = reference.tiny_model(variant)
    config = read_config(reference.save(model, tmp_path))
    del config[replaced]
    check_config(cpu, model, tmp_path, config | published)


SIZES = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "max_position_embeddings")
SIZES += ("num_attention_heads", "num_key_value_heads", "head_dim", "moe_intermediate_size")
SIZES += ("num_experts", "num_local_experts", "num_experts_per_tok", "shared_expert_intermediate_size")
SIZES += ("linear_num_key_heads", "linear_num_value_heads", "linear_key_head_dim", "linear_value_head_dim")
SIZES += ("bos_token_id", "eos_token_id", "pad_token_id")
FAMILIES = ["mixtral", "qwen2", "qwen3", "qwen3-moe", "qwen3.5", "qwen3.5-moe", "gemma2", "gemma3", "phi3", "olmo2"]
FAMILIES += ["granite", "smollm3", "gpt-oss", "mamba"]


@pytest.mark.parametrize(
    ("variant", "settings"),
    [
        *(pytest.param(variant, {}, id=variant) for variant in FAMILIES),
        pytest.param("gemma4-moe", {"hidden_size_per_layer_input": 0, "num_hidden_layers": 6}, id="gemma4"),
    ],
)
def test_what_is_unsaid_takes_the_familys_default(cpu, variant, settings, tmp_path):
    row = VARIANTS[variant]
    said = {key: value for key, value in row.settings.items() if key in SIZES and value} | settings
    said["pad_token_id"] = 0
    model = reference.random_model(AutoConfig.for_model(row.model_type, **said))
    check_config(cpu, model, reference.save(model, tmp_path), {"model_type": row.model_type, **said})
