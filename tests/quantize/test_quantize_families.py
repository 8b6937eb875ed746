"""`scoria quantize` and the weight cache on every row of the table of tiny models."""

import subprocess

import gguf
import numpy as np
import pytest
import torch

from support import embedding_models as embedding
from support import llama_cpp_logits
from support import reference_models as reference
from support import trained_tokenizers as trained
from support.checkpoint_files import edit_config
from support.draft_heads import tiny_with_head
from support.gguf_converter import Type, convert, load_quantized_weights
from support.logits import EXACT_BOUND, relative_error
from support.model_table import VARIANTS, rope, whole_blocks
from support.tiny_folders import save_whole

PROMPT = reference.random_prompt(75)
TOKENS = 4
CONTEXT = 256
PEER_BOUND = 5e-3  # llama.cpp's GELU is a table of f16

# Between them, these have every kind of layer and of stored tensor.
KINDS = ["llama3-grouped-tied", "mixtral", "gpt2", "qwen3.5-moe", "gemma4-per-layer-inputs-shared-kv", "gemma4-moe"]
KINDS += ["phi3", "gpt-oss", "mamba"]


def tensors_of(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("variant", [name for name, row in VARIANTS.items() if not row.lost_in_gguf])
def test_the_file_is_the_same_model_to_scoria_and_to_llama_cpp(scoria, cpu, llama_cpp, variant, tmp_path):
    model = reference.tiny_model(variant)
    out = tmp_path / "out.gguf"
    scoria("quantize", save_whole(model, tmp_path / "model"), out, "--quant", "none")
    want = reference.logits(model, PROMPT)
    assert relative_error(cpu.prefill(out, PROMPT), want) < EXACT_BOUND
    if not VARIANTS[variant].llama_cpp_departs:
        got = llama_cpp_logits.greedy_logits(llama_cpp, out, CONTEXT, TOKENS, PROMPT)
        want = reference.logits(model, PROMPT + got[:-1].argmax(axis=1).tolist())[-TOKENS:]
        assert relative_error(got, want) < PEER_BOUND


@pytest.mark.parametrize("variant", [name for name, row in VARIANTS.items() if row.lost_in_gguf])
def test_a_setting_that_gguf_would_lose_is_refused(scoria, variant, tmp_path):
    folder = save_whole(reference.tiny_model(variant), tmp_path / "model")
    result = scoria("quantize", folder, tmp_path / "out.gguf", check=False)
    assert result.returncode == 1 and b"has no place for" in result.stderr
    assert list(tmp_path.iterdir()) == [folder]


def test_a_number_at_its_bound_is_read_back_and_one_that_is_computed_beyond_it_is_refused(scoria, cpu, tmp_path):
    """As floats, 1e30 is a little more and 1e-6 a little less."""
    model = reference.tiny_model("granite", rope_parameters=rope("default", 1e30), residual_multiplier=1e-6)
    folder, out = save_whole(model, tmp_path / "model"), tmp_path / "out.gguf"
    scoria("quantize", folder, out, "--quant", "none")
    assert relative_error(cpu.prefill(out, PROMPT), reference.logits(model, PROMPT)) < EXACT_BOUND
    edit_config(
        folder, max_position_embeddings=2**24, rope_scaling=rope("yarn", 1e4, original_max_position_embeddings=2)
    )
    assert b"has no place for a rope.scaling.factor" in scoria("quantize", folder, out, check=False).stderr


@pytest.mark.parametrize("variant", KINDS)
def test_quantized_tensors_are_those_of_the_converter_rounded(scoria, cpu, variant, tmp_path):
    """From bf16 in either kind of file."""
    model = reference.tiny_model(variant, **whole_blocks(variant)).to(torch.bfloat16)
    out, again = tmp_path / "out.gguf", tmp_path / "again.gguf"
    scoria("quantize", save_whole(model, tmp_path / "model"), out, "--quant", "q8_0")
    converted = convert(model.float(), tmp_path / "converted.gguf")
    scoria("quantize", converted, again, "--quant", "q8_0")

    got, want, from_gguf = tensors_of(out), tensors_of(converted), tensors_of(again)
    assert got.keys() == want.keys() == from_gguf.keys()
    assert got["token_embd.weight"].tensor_type == Type.Q8_0
    for name, tensor in got.items():
        values = gguf.dequantize(tensor.data, tensor.tensor_type).ravel()
        assert relative_error(values, want[name].data.ravel()) < 1 / 127, name
        assert tensor.tensor_type == Type.F32 or tensor.data.tobytes() == from_gguf[name].data.tobytes(), name


@pytest.mark.parametrize("variant", [*KINDS, "qwen2-window", "gemma3-own-pattern-and-scale", "mamba-biased-odd-rank"])
def test_a_model_from_the_cache_keeps_every_setting(cpu, variant, tmp_path):
    """In f32 its weights are the source's."""
    model = reference.tiny_model(variant, **whole_blocks(variant)).to(torch.bfloat16)
    folder = save_whole(model, tmp_path)
    np.testing.assert_array_equal(cpu.quantized("f32").prefill(folder, PROMPT), cpu.prefill(folder, PROMPT))


@pytest.mark.parametrize("variant", ["llama3-grouped-tied", "gpt2", "gpt-oss"])
def test_the_cache_and_the_file_hold_the_same_weights(scoria, cpu, variant, tmp_path):
    model = reference.tiny_model(variant, **whole_blocks(variant))
    folder, out = save_whole(model, tmp_path / "model"), tmp_path / "out.gguf"
    scoria("quantize", folder, out)
    load_quantized_weights(model, out)
    want = reference.logits(model, PROMPT)
    assert relative_error(cpu.prefill(out, PROMPT), want) < EXACT_BOUND
    assert relative_error(cpu.quantized("q4_k_m").prefill(folder, PROMPT), want) < EXACT_BOUND


def test_a_split_gguf_becomes_one_file_and_keeps_its_draft_layer(scoria, llama_cpp, tmp_path):
    model = reference.tiny_model("qwen3.5", **whole_blocks("qwen3.5"))
    whole = convert(model, tmp_path / "whole.gguf", Type.F16, draft_layer=True)
    split = [llama_cpp / "llama-gguf-split", "--split-max-tensors", "40", "--no-tensor-first-split"]
    subprocess.run([*split, whole, tmp_path / "part"], check=True, capture_output=True)
    out = tmp_path / "out.gguf"
    scoria("quantize", sorted(tmp_path.glob("part-*"))[1], out, "--quant", "q8_0")
    assert tensors_of(out).keys() == tensors_of(whole).keys()
    assert tensors_of(out)["blk.5.nextn.eh_proj.weight"].tensor_type == Type.Q8_0
    got = llama_cpp_logits.greedy_logits(llama_cpp, out, CONTEXT, 1, PROMPT)
    assert relative_error(got, reference.logits(model, PROMPT)[-1:]) < 0.1


def test_a_folders_draft_head_is_left_out_with_a_warning(scoria, tmp_path):
    tiny = tiny_with_head()
    folder = save_whole(tiny.model, tmp_path / "model")
    assert b"multi-token head" not in scoria("quantize", folder, tmp_path / "out.gguf").stderr
    assert b"lack the multi-token head" in scoria("quantize", tiny.save(folder), tmp_path / "out.gguf").stderr


def test_an_encoder_embeds_alike_in_llama_cpp(scoria, llama_cpp, tmp_path):
    model, tokenizer, text = embedding.tiny_encoder(), trained.word_piece(), "A sky blue, isBlue 4567"
    folder = embedding.add_modules(save_whole(model, tmp_path / "model", tokenizer), embedding.pooling_config("cls"))
    out = tmp_path / "out.gguf"
    scoria("quantize", folder, out, "--quant", "none")
    flags = ["--device", "none", "--no-warmup", "--embd-output-format", "raw"]
    command = [llama_cpp / "llama-embedding", "--model", out, "--prompt", text, *flags]
    got = np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)
    want = embedding.unit(embedding.pooled(model, [tokenizer.encode(text).ids], "cls"))[0]
    assert relative_error(got, want) < PEER_BOUND
