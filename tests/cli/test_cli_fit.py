"""The memory plan, as `inspect --fit` shows it and as `run` follows it."""

import functools
import json

import pytest
from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import ByteLevel

from support import reference_models as reference
from support.gguf_converter import Type, convert
from support.records import records_in

LAYERS, WIDTH, HIDDEN = 4, 256, 1024
POSITION_BYTES = LAYERS * 2 * WIDTH * 2  # of keys and values, in f16
WILD = ("--raw", "--temperature", 2, "--max-tokens", 4, "--ignore-eos")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    sizes = {"hidden_size": WIDTH, "intermediate_size": HIDDEN, "num_hidden_layers": LAYERS}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 64}
    others = {"vocab_size": 257, "max_position_embeddings": 100_000, "tie_word_embeddings": False}
    folder = tmp_path_factory.mktemp("fit")
    vocabulary = {sign: index for index, sign in enumerate([*sorted(ByteLevel.alphabet()), "ab"])}
    tokenizer = Tokenizer(BPE(vocabulary, [("a", "b")]))
    tokenizer.pre_tokenizer = ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    tiny = reference.tiny_model("llama", **sizes, **heads, **others)
    return convert(tiny, folder / "model.gguf", Type.F16, tokenizer=folder / "tokenizer.json")


@pytest.fixture
def scoria(scoria, tmp_path):
    return functools.partial(scoria, env={"SCORIA_HOME": tmp_path})


@pytest.fixture
def gpu(scoria):
    if not any(device["tiers"] for device in json.loads(scoria("devices", "--json").stdout)["vulkan"]):
        pytest.skip("no Vulkan device")
    return ("--backend", "vulkan", "--tier", "fp32")


@pytest.fixture
def plan(scoria, model):
    return lambda *flags: json.loads(scoria("inspect", model, "--fit", "--json", *flags).stdout)


def less(plan, bytes_):
    return "--memory", f"{(plan['devices'][0]['total'] - bytes_) / 1e6}M"


def test_a_model_that_fits_is_left_alone(plan, gpu):
    whole = plan(*gpu)
    [device] = whole["devices"]
    assert (whole["context"], whole["cache_type"], whole["recipe"], whole["notes"]) == (8192, "f16", None, [])
    assert (device["layers"], device["cache"]) == (LAYERS, 8192 * POSITION_BYTES)
    assert device["total"] == device["weights"] + device["cache"] + device["working"]


def test_less_memory_costs_more_and_more_and_every_plan_fits(plan, gpu):
    whole = plan(*gpu)
    seen = []
    for missing in range(4_000_000, whole["devices"][0]["total"] - 102_000_000, 2_500_000):
        fitted = plan(*gpu, *less(whole, missing))
        device = fitted["devices"][0]
        assert device["total"] <= device["available"] <= whole["devices"][0]["total"] - missing
        harms = {
            "cpu": device["layers"] < LAYERS,
            "context": fitted["context"] < 8192,
            "bits": fitted["recipe"] is not None,
            "int8": fitted["cache_type"] == "q8",
            "chunk": fitted["chunk"] < whole["chunk"],
        }
        seen.append(next(name for name, is_taken in harms.items() if is_taken))
    assert list(dict.fromkeys(seen)) == ["chunk", "int8", "bits", "context", "cpu"]


def test_what_a_flag_fixes_stays(plan, gpu):
    fixed = (*gpu, "--context", 8000, "--kv", "f16", "--quant", "none")
    fitted = plan(*fixed, *less(plan(*fixed), 35_000_000))
    assert (fitted["context"], fitted["cache_type"], fitted["recipe"]) == (8000, "f16", None)
    on_gpu, on_cpu = (device["layers"] for device in fitted["devices"])
    assert 0 < on_gpu == LAYERS - on_cpu < LAYERS
    for device in fitted["devices"]:
        assert device["cache"] == 8000 * POSITION_BYTES * device["layers"] // LAYERS


def test_two_devices_share_the_layers(plan, gpu):
    assert [device["layers"] for device in plan(*gpu, "--device", "0,0")["devices"]] == [2, 2]


def test_the_cpu_names_a_context_that_fits_its_budget(scoria, model, plan):
    flags = ("--backend", "cpu", "--memory", "100M", "--kv", "f16", "--quant", "none")
    result = scoria("run", model, "a", *flags, "--context", 50_000, check=False)
    error = result.stderr.decode()
    assert result.returncode == 1 and "100 MB by --memory" in error
    context = int(error.split("Use --context ")[1].split()[0])
    assert 100e6 - 64 * 2 * POSITION_BYTES < plan(*flags, "--context", context)["devices"][0]["total"] <= 100e6


def test_a_run_quantizes_as_planned_once_and_its_record_replays(scoria, model, plan, tmp_path):
    flags = ("--backend", "cpu", "--context", 30_000, "--kv", "f16")
    flags += less(plan(*flags), model.stat().st_size * 6 // 10)
    recipe = plan(*flags)["recipe"]
    runs = [scoria("run", model, "a", *WILD, *flags, "--deterministic", "--seed", 1) for _ in range(2)]
    assert [b"Quantizing" in run.stderr for run in runs] == [True, False]
    assert runs[0].stdout == runs[1].stdout

    record = records_in(tmp_path)[0]
    [stored] = tmp_path.glob("cache/**/tensors")
    root, source_root = (json.loads(scoria("verify", path, "--json").stdout)["root"] for path in (stored, model))
    assert record["model"] == {"root": root, "source_root": source_root, "recipe": recipe}
    assert b"quantized form" in scoria("audit", "--check", record["id"], model).stderr
    stored.unlink()
    scoria("audit", "--replay", record["id"], model, "a")


@pytest.mark.slow
def test_a_split_run_replays_with_its_split(scoria, model, plan, gpu, tmp_path):
    flags = (*gpu, "--device", "0,0", "--context", 8000, "--quant", "none", "--kv", "q8", "--deterministic-batch", 16)
    scoria("run", model, "a", *WILD, *flags, "--memory", "112M")
    [record] = records_in(tmp_path)
    engine = record["engine"]
    assert engine["split"]["cpu_layers"] > 0 and (engine["cache_type"], engine["deterministic_batch"]) == ("q8", 16)
    assert b"may differ" not in scoria("audit", "--replay", record["id"], model, "a").stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--memory", "8G"], "are for --fit"),
        (["--fit", "--memory", "8"], "with its unit"),
        (["--fit", "--device", "0,"], "between commas"),
        (["--fit", "--kv", "q8", "--precision", "exact"], "f32"),
        (["--fit", "--quant", "q9"], "q4_k_m"),
        (["--fit", "--deterministic-batch", 3], "1, 16, 32, 64"),
    ],
)
def test_wrong_usage(scoria, model, flags, words):
    result = scoria("inspect", model, *flags, check=False)
    assert result.returncode == 2 and words in result.stderr.decode()
