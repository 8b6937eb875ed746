"""`scoria quantize` and `scoria cache` as commands: their flags, and what a failure leaves behind."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gguf
import pytest
from tokenizers import Tokenizer

from support import reference_models as reference
from support.build import ROOT
from support.serving import until
from support.tiny_folders import save_whole

BENCH = ROOT / "bench"


@pytest.fixture(scope="module")
def small(tmp_path_factory) -> Path:
    model = reference.tiny_model("qwen3", hidden_size=256, intermediate_size=512, num_hidden_layers=8, head_dim=64)
    return save_whole(model, tmp_path_factory.mktemp("small") / "my modèl")


@pytest.fixture(scope="module")
def large(tmp_path_factory) -> Path:
    """Takes long enough to be killed on its way."""
    folder = tmp_path_factory.mktemp("large")
    script = [sys.executable, BENCH / "synth_safetensors.py", "qwen3.5-2b", folder, "--layers", "1", "--vocab", "2000"]
    subprocess.run(script, check=True)
    return folder


def refusal(scoria, *arguments, status=1) -> str:
    result = scoria("quantize", *arguments, check=False)
    assert (result.returncode, result.stdout) == (status, b"")
    (line,) = result.stderr.decode().splitlines()
    return line


def types_of(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("preset", ["q4_k_m", "q4_k_s", "q5_k_m", "q6_k", "q4_0"])
def test_presets_choose_the_types_that_llama_quantize_does(scoria, llama_cpp, small, preset, tmp_path):
    f16, ours, theirs = (tmp_path / f"{name}.gguf" for name in ("f16", "ours", "theirs"))
    scoria("quantize", small, f16, "--quant", "F16")
    scoria("quantize", small, ours, "--quant", preset)
    subprocess.run([llama_cpp / "llama-quantize", f16, theirs, preset, "1"], check=True, capture_output=True)
    assert types_of(ours) == types_of(theirs)


def test_auto_fills_its_size_and_its_recipe_makes_the_same_file(scoria, small, tmp_path):
    out, again, recipe = tmp_path / "out.gguf", tmp_path / "again.gguf", tmp_path / "recipe.txt"
    report = json.loads(scoria("quantize", small, out, "--size", "3.5M", "--json").stdout)
    assert 3_450_000 < out.stat().st_size == report["size"] <= 3_500_000
    recipe.write_text(report["recipe"])
    scoria("quantize", small, again, "--quant", recipe, "--threads", 3)
    assert again.read_bytes() == out.read_bytes()


def test_wrong_flags_get_a_remedy(scoria, small, tmp_path):
    out = tmp_path / "out.gguf"
    assert "--size" in refusal(scoria, small, out, "--quant", "auto", status=2)
    assert "Drop --size" in refusal(scoria, small, out, "--quant", "q8_0", "--size", "5G", status=2)
    assert "Use --size 3M or more" in refusal(scoria, small, out, "--size", "1M", status=2)
    assert "q4_k_m" in refusal(scoria, small, out, "--quant", "iq2_s", status=2)
    assert not list(tmp_path.iterdir())


def test_a_quantized_source_is_refused(scoria, small, tmp_path):
    scoria("quantize", small, tmp_path / "once.gguf")
    assert "16-bit files" in refusal(scoria, tmp_path / "once.gguf", tmp_path / "twice.gguf")


def test_only_an_earlier_result_is_replaced(scoria, small, tmp_path):
    out, notes = tmp_path / "out.gguf", tmp_path / "notes.txt"
    notes.write_text("dear to me")
    for preset in ("q8_0", "f16"):
        scoria("quantize", small, out, "--quant", preset)
    assert "being read" in refusal(scoria, out, out, status=2)
    for place in (notes, tmp_path):
        assert "not replaced" in refusal(scoria, small, place, status=2)
    assert "folder that exists" in refusal(scoria, small, tmp_path / "none" / "out.gguf")
    assert notes.read_text() == "dear to me" and set(types_of(out).values()) == {"F16", "F32"}


def test_a_killed_run_or_a_full_disk_leaves_no_model_and_the_next_try_resumes(scoria, build_dir, large, tmp_path):
    want, out, part = tmp_path / "want.gguf", tmp_path / "out.gguf", tmp_path / "out.gguf.part"
    scoria("quantize", large, want)
    size = want.stat().st_size
    command = [build_dir / "scoria", "quantize", large, out, "--threads", "1"]

    full = subprocess.run(["prlimit", f"--fsize={size // 2}", *command], capture_output=True, text=True)
    assert full.returncode == 1 and "Make room for" in full.stderr
    assert list(tmp_path.iterdir()) == [want]

    def has_a_piece() -> bool:
        with part.open("rb") as file:
            file.seek(size)
            return any(file.read())

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        until(lambda: part.exists() and has_a_piece())
        process.kill()
    assert not out.exists()
    assert scoria("inspect", part, check=False).returncode == 1
    assert b"an earlier try" in scoria("quantize", large, out).stderr
    assert out.read_bytes() == want.read_bytes() and not part.exists()


def test_the_synthetic_tokenizer_is_one_to_the_tokenizers_library_too(scoria, large):
    text = "<|im_start|>user\nWhy is the sky blue, 空?"
    want = Tokenizer.from_file(str(large / "tokenizer.json")).encode(text).ids
    assert json.loads(scoria("tokenize", large, "--json", stdin=text.encode()).stdout) == want


def test_the_cache_can_be_listed_and_cleared(scoria, cpu, small, tmp_path):
    def cache(*words):
        return json.loads(scoria("cache", "--json", *words, env={"SCORIA_HOME": tmp_path}).stdout)

    assert cache()["entries"] == []
    for preset in ("q8_0", "q4_0"):
        replace(cpu, folder=tmp_path).quantized(preset).prefill(small, [1])
    newer, older = cache()["entries"]
    assert (newer["quant"], older["quant"], older["state"], older["model"]) == ("q4_0", "q8_0", "ready", str(small))
    assert newer["name"].encode() in scoria("cache", env={"SCORIA_HOME": tmp_path}).stdout
    assert cache("--clear", "another model") == {"freed": 0}
    assert cache("--clear", older["name"]) == {"freed": older["size"]}
    assert cache("--clear", small.name) == {"freed": newer["size"]}
    assert list(Path(cache()["folder"]).iterdir()) == []
