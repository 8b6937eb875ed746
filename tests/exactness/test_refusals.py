"""A setting that would change the result is either honoured or refused by name."""

import pytest

from support import reference_models as reference
from support.checkpoint_files import edit_config, read_tensors, write_tensors
from support.logits import EXACT_BOUND, Refusal, relative_error
from support.model_table import WINDOW, rope

PROMPT = reference.random_prompt(WINDOW + 20)
YARN = rope("yarn", 1e4, factor=4.0, original_max_position_embeddings=512)


@pytest.mark.parametrize(
    ("variant", "changes", "name"),
    [
        ("llama", {"rope_parameters": rope("nope", 1e4)}, "nope"),
        ("qwen2", {"rope_parameters": rope("dynamic", 1e4, factor=2.0)}, "dynamic"),
        ("qwen3", {"quantization_config": {"quant_method": "fp8"}}, "fp8"),
        ("qwen3", {"layer_types": ["full_attention", "chunked_attention"]}, "chunked_attention"),
        ("qwen3.5", {"model_type": "qwen3_next"}, "qwen3_next"),
        ("gemma3", {"model_type": "gemma3n_text"}, "gemma3n_text"),
        ("gemma3", {"use_bidirectional_attention": True}, "use_bidirectional_attention"),
        ("gemma4-moe", {"use_bidirectional_attention": "all"}, "use_bidirectional_attention"),
        ("mamba", {"model_type": "falcon_mamba"}, "falcon_mamba"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_implemented_is_refused(cpu, variant, changes, name, tmp_path):
    edit_config(reference.save(reference.tiny_model(variant), tmp_path), **changes)
    assert name in cpu.refusal(tmp_path)


@pytest.mark.parametrize(
    ("variant", "changes", "name"),
    [
        ("qwen2", {"hidden_act": "relu"}, "relu"),
        ("qwen2", {"rope_parameters": YARN | {"attention_factor": 1.4}}, "attention_factor"),
        ("qwen2", {"rope_parameters": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}}, "mscale"),
        ("qwen2", {"rope_parameters": YARN | {"truncate": False}}, "truncate"),
        ("qwen3", {"attention_bias": True}, "bias"),
        ("qwen3", {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1}, "window"),
        ("qwen3-moe", {"use_sliding_window": True, "sliding_window": WINDOW}, "window"),
        ("qwen3-moe", {"hidden_act": "gelu_pytorch_tanh"}, "hidden_act"),
        ("qwen3.5", {"attention_bias": True}, "bias"),
        ("qwen3.5", {"hidden_act": "gelu_pytorch_tanh"}, "hidden_act"),
        ("qwen3.5", {"rope_parameters": YARN | {"partial_rotary_factor": 0.5}}, "yarn"),
        ("mixtral", {"sliding_window": WINDOW}, "window"),
        ("gemma2", {"hidden_activation": "gelu"}, "hidden_activation"),
        ("gemma2", {"attn_logit_softcapping": None, "final_logit_softcapping": None}, "softcapping"),
        ("gemma2", {"query_pre_attn_scalar": 17, "attention_bias": True}, "bias"),
        ("gemma3", {"attn_logit_softcapping": 1.5}, "attn_logit_softcapping"),
        ("gemma4-keys-as-values", {"attention_bias": True}, "bias"),
        ("gemma4-moe", {"hidden_activation": "silu"}, "hidden_activation"),
        ("gemma4-moe", {"num_global_key_value_heads": 1}, "num_global_key_value_heads"),
        ("olmo2", {"attention_bias": True}, "bias"),
        ("smollm3", {"use_sliding_window": True, "sliding_window": WINDOW}, "window"),
        ("gpt-oss", {"swiglu_limit": 3.0}, "swiglu_limit"),
        ("gpt-oss", {"attention_bias": False}, "bias"),
        ("mamba", {"hidden_act": "gelu_pytorch_tanh"}, "hidden_act"),
        ("mamba", {"expand": 3}, "expand"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_rare_setting_is_never_ignored(cpu, variant, changes, name, tmp_path):
    model = reference.tiny_model(variant, **changes)
    try:
        got = cpu.prefill(reference.save(model, tmp_path), PROMPT)
    except Refusal as refusal:
        assert name in str(refusal).replace(str(tmp_path), "")
    else:
        assert relative_error(got, reference.logits(model, PROMPT)) < EXACT_BOUND


@pytest.mark.parametrize(
    ("variant", "name"),
    [
        ("qwen3", "model.layers.1.self_attn.k_norm.weight"),
        ("qwen3-moe", "model.layers.1.mlp.experts.6.up_proj.weight"),
        ("qwen3.5", "model.layers.2.linear_attn.A_log"),
        ("gemma4-moe", "model.layers.0.router.per_expert_scale"),
        ("gpt-oss", "model.layers.1.self_attn.sinks"),
    ],
)
def test_a_missing_tensor_is_named(cpu, variant, name, tmp_path):
    tensors = read_tensors(reference.save(reference.tiny_model(variant), tmp_path))
    del tensors[name]
    write_tensors(tmp_path, tensors)
    assert name.removeprefix("model.") in cpu.refusal(tmp_path)
