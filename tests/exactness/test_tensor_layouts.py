"""The ways in which published checkpoints name, pack and surround the same weights."""

import subprocess

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from support import reference_models as reference
from support.checkpoint_files import edit_config, read_tensors, write_tensors
from support.gguf_converter import Type, convert
from support.logits import EXACT_BOUND, relative_error
from support.model_table import whole_blocks

PROMPT = reference.random_prompt(40)
GEMMA4 = "gemma4-per-layer-inputs-shared-kv"


def check(engine, path, model):
    want = reference.logits(model, PROMPT)
    assert relative_error(engine.prefill(path, PROMPT), want) < EXACT_BOUND
    assert relative_error(engine.decode(path, PROMPT, prefix=37), want[37:]) < EXACT_BOUND


@pytest.mark.parametrize("variant", ["mixtral", "qwen3-moe", "qwen3.5-moe"])
def test_experts_in_one_tensor(cpu, variant, tmp_path):
    """The table's own files have a tensor an expert, and in GGUF one for the gates and one for the ups."""
    model = reference.tiny_model(variant)
    assert any(".experts.0." in name for name in read_tensors(reference.save(model, tmp_path)))
    assert "model.layers.0.mlp.experts.gate_up_proj" in model.state_dict()
    write_tensors(tmp_path, model.state_dict())
    check(cpu, tmp_path, model)
    check(cpu, convert(model, tmp_path / "model.gguf", fuse_experts=True), model)


@pytest.mark.parametrize("variant", [GEMMA4, "gemma4-keys-as-values", "qwen3.5", "qwen2", "gpt-oss", "granite"])
def test_a_gguf_with_q_k_and_v_in_one_tensor(cpu, variant, tmp_path):
    model = reference.tiny_model(variant)
    if variant == GEMMA4:  # as in the first checkpoints, a layer that borrows its cache has unused K and V
        own, borrowing = (model.model.layers[index].self_attn for index in (0, 4))
        borrowing.k_proj, borrowing.v_proj = own.k_proj, own.v_proj
    check(cpu, convert(model, tmp_path / "model.gguf", fuse_qkv=True), model)


def test_gpt_oss_with_mxfp4_experts(exact, tmp_path):
    model = reference.tiny_model("gpt-oss", **whole_blocks("gpt-oss"))
    generator = torch.Generator().manual_seed(0)
    tensors = {}
    for name, values in model.state_dict().items():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            experts, inputs, outputs = values.shape
            shape, exponent = (experts, outputs, inputs // 32), 127 + int(values.std().log2()) - 2
            blocks = torch.randint(256, (*shape, 16), generator=generator, dtype=torch.uint8)
            scales = torch.randint(exponent - 2, exponent + 1, shape, generator=generator, dtype=torch.uint8)
            tensors |= {f"{name}_blocks": blocks, f"{name}_scales": scales}
            values.copy_(convert_moe_packed_tensors(blocks, scales, dtype=torch.float32))
        else:
            tensors[name] = values.bfloat16()
            values.copy_(tensors[name])
    write_tensors(reference.save(model, tmp_path), tensors)
    unquantized = ["model.layers.*.self_attn", "model.layers.*.mlp.router", "model.embed_tokens", "lm_head"]
    edit_config(tmp_path, quantization_config={"quant_method": "mxfp4", "modules_to_not_convert": unquantized})
    check(exact, tmp_path, model)
    check(exact, convert(model, tmp_path / "model.gguf", Type.BF16, expert_type=Type.MXFP4), model)


SIGLIP = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_VISION = {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2, "out_hidden_size": 72}
GEMMA4_VISION = SIGLIP | {"num_key_value_heads": 2, "head_dim": 8, "position_embedding_size": 16}
# Gemma 3 4B says none of these.
GEMMA3_DEFAULTS = {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256}
GEMMA3_DEFAULTS |= {"rms_norm_eps": 1e-6, "tie_word_embeddings": True}


def with_vision(text_model, model_type: str, vision: dict):
    text = text_model.config
    config = AutoConfig.for_model(
        model_type, text_config=text, vision_config=dict(vision), tie_word_embeddings=text.tie_word_embeddings
    )
    model = AutoModelForImageTextToText.from_config(config, **reference.PLAIN_F32).eval()
    model.model.language_model.load_state_dict(text_model.model.state_dict())
    model.lm_head.load_state_dict(text_model.lm_head.state_dict())
    return model


@pytest.mark.parametrize("names", ["saved", "in-memory"])
@pytest.mark.parametrize(
    ("variant", "model_type", "vision"),
    [
        pytest.param("gemma3-linear-rope", "gemma3", SIGLIP, id="gemma3"),
        pytest.param(GEMMA4, "gemma4", GEMMA4_VISION, id="gemma4"),
        pytest.param("qwen3.5", "qwen3_5", QWEN_VISION, id="qwen3.5"),
        pytest.param("qwen3.5-equal-heads-tied", "qwen3_5", QWEN_VISION, id="qwen3.5-tied"),
        pytest.param("qwen3.5-moe", "qwen3_5_moe", QWEN_VISION, id="qwen3.5-moe"),
    ],
)
def test_the_text_part_of_a_multimodal_checkpoint(cpu, variant, model_type, vision, names, tmp_path):
    model = with_vision(reference.tiny_model(variant, pad_token_id=0), model_type, vision)
    tensors = read_tensors(reference.save(model, tmp_path)) if names == "saved" else model.state_dict()
    assert any("vis" in name for name in tensors)
    if model_type.startswith("qwen"):  # its draft layer, which transformers neither loads nor saves
        width = model.config.text_config.hidden_size
        tensors |= {"mtp.fc.weight": torch.ones(width, 2 * width), "mtp.norm.weight": torch.ones(width)}
        tensors |= {"mtp.layers.0.input_layernorm.weight": torch.ones(width)}
        model.config.text_config.mtp_num_hidden_layers = 1
    model.config.save_pretrained(tmp_path)
    write_tensors(tmp_path, tensors)
    check(cpu, tmp_path, model)


def test_a_multimodal_config_that_says_little(cpu, tmp_path):
    text = reference.tiny_model("gemma3", **GEMMA3_DEFAULTS)
    reference.save(with_vision(text, "gemma3", SIGLIP), tmp_path)
    said = ("model_type", "hidden_size", "intermediate_size", "num_hidden_layers", "sliding_window", "vocab_size")
    edit_config(tmp_path, drop=("tie_word_embeddings",), text_config={key: getattr(text.config, key) for key in said})
    check(cpu, tmp_path, text)


def test_keys_and_values_that_shared_layers_never_use(cpu, tmp_path):
    """Gemma 4's first checkpoints have them."""
    model = reference.tiny_model(GEMMA4)
    tensors = read_tensors(reference.save(model, tmp_path))
    for part in ("k_proj", "v_proj", "k_norm"):
        tensors[f"model.layers.4.self_attn.{part}.weight"] = tensors[f"model.layers.0.self_attn.{part}.weight"]
    write_tensors(tmp_path, tensors)
    check(cpu, tmp_path, model)


@pytest.mark.parametrize("variant", ["qwen3.5", "qwen3.5-moe"])
def test_a_gguf_with_a_draft_layer(cpu, variant, tmp_path):
    model = reference.tiny_model(variant)
    check(cpu, convert(model, tmp_path / "model.gguf", draft_layer=True), model)


@pytest.mark.parametrize("variant", ["qwen3.5-moe", GEMMA4, "mamba"])
def test_a_gguf_that_llama_quantize_rewrote(cpu, llama_cpp, variant, tmp_path):
    """It drops outer dimensions of 1, and changes the order of the tensors."""
    model = reference.tiny_model(variant)
    source, copy = reference.save(model, tmp_path, "gguf"), tmp_path / "copy.gguf"
    subprocess.run([llama_cpp / "llama-quantize", source, copy, "COPY"], check=True, capture_output=True)
    check(cpu, copy, model)
