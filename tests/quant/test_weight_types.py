"""Holds every weight type against the gguf package and NumPy."""

import subprocess

import gguf
import numpy as np
import pytest

# For normal weights, the root-mean-square error in units of their spread. It is a step over sqrt(12), where a step is
# the range of a group (about 4.2 spreads) over the number of codes, plus a fifth for the coarseness of stored scales.
CODE_BITS = {"Q8_0": 8, "Q4_0": 4, "Q4_K": 4, "Q5_K": 5, "Q6_K": 6}
ERROR_BOUNDS = {name: 1.2 * 4.2 / (2**bits - 1) / 12**0.5 for name, bits in CODE_BITS.items()}


@pytest.fixture
def codec(build_dir):
    def run(action, name, data):
        command = [build_dir / "tests" / "weight_codec", action, name]
        output = subprocess.run(command, input=data.tobytes(), capture_output=True, check=True).stdout
        return np.frombuffer(output, np.float32 if action == "decode" else np.uint8)

    return run


def reference_decode(name, data):
    with np.errstate(invalid="ignore"):  # random scales include infinities
        return gguf.dequantize(data.view(np.uint8), gguf.GGMLQuantizationType[name])


def assert_same_bits(got, want):
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    numbers = ~np.isnan(want)
    np.testing.assert_array_equal(got[numbers].view(np.uint32), want[numbers].view(np.uint32))


@pytest.mark.parametrize("name", ["F32", *CODE_BITS])
def test_random_blocks_decode_to_the_same_bits(codec, name):
    _, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = np.random.default_rng(0).integers(0, 256, 2000 * block_bytes, dtype=np.uint8)
    assert_same_bits(codec("decode", name, blocks), reference_decode(name, blocks))


@pytest.mark.parametrize("name", ["F16", "BF16"])
def test_every_16_bit_float_decodes_to_the_same_bits(codec, name):
    patterns = np.arange(1 << 16, dtype=np.uint16)
    assert_same_bits(codec("decode", name, patterns), reference_decode(name, patterns))


@pytest.mark.parametrize("name", ["F16", "BF16"])
def test_16_bit_floats_round_alike_on_both_sides_of_every_tie(codec, name):
    # Both types' ties, and their neighbours, are among the floats whose low 12 bits are 0, 1 or all ones.
    upper = np.arange(1 << 20, dtype=np.uint32) << 12
    values = np.concatenate([upper, upper | 1, upper | 0xFFF]).view(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        want = gguf.quantize(values, gguf.GGMLQuantizationType[name])
    assert_same_bits(reference_decode(name, codec("encode", name, values)), reference_decode(name, want))


@pytest.mark.parametrize("spread", [1e-3, 0.02, 50])
@pytest.mark.parametrize("name", CODE_BITS)
def test_encoded_weights_are_near_when_gguf_decodes_them(codec, name, spread):
    weights = np.random.default_rng(1).normal(0, spread, 64 * 256).astype(np.float32)
    error = reference_decode(name, codec("encode", name, weights)) - weights
    assert np.sqrt(np.mean(error**2)) < ERROR_BOUNDS[name] * spread
