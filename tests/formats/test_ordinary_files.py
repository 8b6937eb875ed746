"""A model's text files as people save them, and what a failed download or a mix-up leaves in a file's place."""

import json
import shutil

import pytest

from support.prunable_model import COUNT, write_prunable_model
from support.saved_as import AWKWARD_FOLDER, IMPOSTORS, SAVED_AS

SHARD = "model-00002-of-00002.safetensors"
INDEX = "model.safetensors.index.json"
JSON_FILES = ["config.json", "generation_config.json", INDEX, "tokenizer.json", "tokenizer_config.json"]
JSON_FILES += ["special_tokens_map.json", "modules.json", "sentence_bert_config.json"]
OWN_FILES = {"récipe.txt": "scoria recipe 1\n* f32  # à vie\nffn_* 1 f16\n", "sample.txt": "the zebra\nwent by\n"}
PROMPT = "The zebra went by"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """In two shards, and with each kind of text file."""
    folder = tmp_path_factory.mktemp("clean")
    tiny = write_prunable_model(folder)
    (folder / "model.safetensors").unlink()
    tiny.model.save_pretrained(folder, max_shard_size="600KB")
    others = {
        "generation_config.json": {"suppress_tokens": tiny.kept[::2]},
        "tokenizer_config.json": {"bos_token": "ab"},
        "special_tokens_map.json": {"eos_token": "by"},
        "modules.json": [],
        "sentence_bert_config.json": {"do_lower_case": True},
    }
    for name in JSON_FILES:
        content = others[name] if name in others else json.loads((folder / name).read_text())
        (folder / name).write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    for name, text in OWN_FILES.items():
        (folder / name).write_text(text)
    return folder


def run(scoria, folder, **options):
    flags = ("--quant", folder / "récipe.txt", "--prune", COUNT, "--prune-sample", folder / "sample.txt")
    return scoria("run", folder, PROMPT, *flags, "--backend", "cpu", "--max-tokens", 8, "--json", **options)


def results(scoria, folder):
    reply = json.loads(run(scoria, folder).stdout)
    out = folder.parent / "out.gguf"
    recipe = json.loads(scoria("quantize", folder, out, "--quant", folder / "récipe.txt", "--json").stdout)["recipe"]
    ids = [scoria("tokenize", model, stdin=PROMPT.encode()).stdout for model in (folder, out)]
    return reply["text"], reply["prompt_tokens"], recipe, ids


@pytest.fixture(scope="module")
def clean_results(scoria, clean):
    return results(scoria, clean)


@pytest.fixture
def copy(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / AWKWARD_FOLDER)


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_of_saving_changes_nothing(scoria, copy, clean_results, way):
    for name in [*JSON_FILES, *OWN_FILES]:
        (copy / name).write_bytes(SAVED_AS[way]((copy / name).read_text()))
    assert results(scoria, copy) == clean_results


@pytest.mark.parametrize("impostor", IMPOSTORS)
@pytest.mark.parametrize("name", [*JSON_FILES, SHARD, "model.safetensors", "chat_template.jinja", "récipe.txt"])
def test_what_is_in_a_files_place_is_called_what_it_is(scoria, copy, name, impostor):
    contents, called = IMPOSTORS[impostor]
    (copy / name).write_bytes(contents)
    result = run(scoria, copy, check=False)
    message = result.stderr.decode().splitlines()[-1]
    assert result.returncode == 1 and name in message and called in message


@pytest.mark.parametrize("impostor", IMPOSTORS)
@pytest.mark.parametrize("name", ["model.gguf", "model.safetensors", "pytorch_model.bin"])
def test_so_is_a_file_that_is_given_as_the_model(scoria, tmp_path, name, impostor):
    contents, called = IMPOSTORS[impostor]
    (tmp_path / name).write_bytes(contents)
    result = scoria("inspect", tmp_path / name, check=False)
    assert result.returncode == 1 and called in result.stderr.decode()
