"""Holds every weight type against the gguf package and NumPy."""

import ctypes
import subprocess

import gguf
import numpy as np
import pytest

# For normal weights, the root-mean-square error in units of their spread. It is a step over sqrt(12), where a step is
# the range of a group (about 4.2 spreads) over the number of codes, plus a fifth for the coarseness of stored scales.
CODE_BITS = {"Q8_0": 8, "Q4_0": 4, "Q5_0": 5, "Q5_1": 5, "Q4_K": 4, "Q5_K": 5, "Q6_K": 6}
ERROR_BOUNDS = {name: 1.2 * 4.2 / (2**bits - 1) / 12**0.5 for name, bits in CODE_BITS.items()}

READ_ONLY = ["Q4_1", "Q2_K", "Q3_K", "Q8_K", "MXFP4", "IQ4_NL", "IQ4_XS"]
READ_ONLY += ["IQ3_S", "IQ3_XXS", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ1_S", "IQ1_M"]


@pytest.fixture
def codec(build_dir):
    def run(action, name, data):
        command = [build_dir / "tests" / "weight_codec", action, name]
        output = subprocess.run(command, input=data.tobytes(), capture_output=True, check=True).stdout
        return np.frombuffer(output, np.float32 if action == "decode" else np.uint8)

    return run


def decode_q8_k(data):
    """The gguf package has no decoder for this type, so this is its definition."""
    blocks = data.view([("scale", "<f4"), ("values", "i1", 256), ("sums", "<i2", 16)])
    return (blocks["scale"][:, None] * blocks["values"].astype(np.float32)).ravel()


def reference_decode(name, data):
    with np.errstate(invalid="ignore", over="ignore"):  # random scales include infinities
        if name == "Q8_K":
            return decode_q8_k(data)
        return gguf.dequantize(data.view(np.uint8), gguf.GGMLQuantizationType[name])


def assert_same_bits(got, want):
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    numbers = ~np.isnan(want)
    np.testing.assert_array_equal(got[numbers].view(np.uint32), want[numbers].view(np.uint32))


@pytest.mark.parametrize("name", ["F32", *CODE_BITS, *READ_ONLY])
def test_random_blocks_decode_to_the_same_bits(codec, name):
    # That many blocks use each entry of the largest grid about 30 times, and each of MXFP4's exponents about 8 times.
    _, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = np.random.default_rng(0).integers(0, 256, 2000 * block_bytes, dtype=np.uint8)
    assert_same_bits(codec("decode", name, blocks), reference_decode(name, blocks))


def test_the_table_has_the_ids_and_sizes_of_gguf_and_every_type_is_tested(build_dir):
    listing = subprocess.run([build_dir / "tests" / "weight_codec", "list"], capture_output=True, text=True, check=True)
    got = {name: tuple(map(int, numbers)) for name, *numbers in map(str.split, listing.stdout.splitlines())}
    types = [gguf.GGMLQuantizationType[name] for name in ["F32", "F16", "BF16", *CODE_BITS, *READ_ONLY]]
    assert got == {kind.name: (kind.value, *gguf.GGML_QUANT_SIZES[kind]) for kind in types}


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


@pytest.mark.parametrize("name", CODE_BITS)
def test_encoders_err_less_than_those_of_llama_cpp(codec, llama_cpp, name):
    """Trained weights have longer tails than normal ones."""
    weights = (0.02 * np.random.default_rng(2).standard_t(8, 256 * 256)).astype(np.float32)
    ours = codec("encode", name, weights)
    theirs = np.empty_like(ours)
    quantize = ctypes.CDLL(llama_cpp.parent / "lib" / "libggml-base.so").ggml_quantize_chunk
    quantize.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 3, ctypes.c_void_p]
    quantize(gguf.GGMLQuantizationType[name], weights.ctypes.data, theirs.ctypes.data, 0, 256, 256, None)
    our_error, their_error = (np.mean((reference_decode(name, data) - weights) ** 2) for data in (ours, theirs))
    print(f"{name}: squared error {our_error / their_error:.2f} of llama.cpp's")
    assert our_error < their_error
