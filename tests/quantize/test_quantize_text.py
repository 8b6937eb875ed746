"""A written GGUF tokenizes, templates and stops as its folder does."""

import json
import subprocess

import gguf
import pytest
from tokenizers import pre_tokenizers

from support import reference_models as reference
from support import trained_tokenizers as trained
from support.chain_model import write_chain_model
from support.tiny_folders import save_whole
from support.tokenizer_driver import TokenizerDriver

TEXTS = trained.random_texts(seed=5, count=100)
PLAIN = "The sky isBlue, 4567 naïve\n\n  日本語 🦊 it's<|im_end|>"
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ boi_token }}{{ eos_token }}{% endfor %}\n"
NAMES = {"bos_token": "<s>", "eos_token": "</s>", "boi_token": "<|im_start|>"}


def unknown_split():
    tokenizer = trained.byte_level()
    steps = [pre_tokenizers.Digits(individual_digits=False), pre_tokenizers.ByteLevel(add_prefix_space=True)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return tokenizer


def write(scoria, folder, tokenizer, variant="llama", **other_files):
    model = reference.tiny_model(variant, vocab_size=tokenizer.get_vocab_size() + 5)
    save_whole(model, folder / "model", tokenizer, **{"tokenizer_config": NAMES} | other_files)
    return folder / "out.gguf", scoria("quantize", folder / "model", folder / "out.gguf").stderr


def peer_ids(llama_cpp, path, text):
    command = [llama_cpp / "llama-tokenize", "--model", path, "--stdin", "--ids", "--no-escape", "--log-disable"]
    return json.loads(subprocess.run(command, input=text.encode(), check=True, capture_output=True).stdout)


@pytest.mark.parametrize("name", ["gpt-2", "mpt", "smollm", "llama-bpe", "dbrx", "qwen2", "qwen35", "gpt-4o", "tekken"])
def test_byte_level_pipelines_get_their_names(scoria, llama_cpp, name, tmp_path):
    tokenizer = trained.byte_level(name)
    out, _ = write(scoria, tmp_path, tokenizer)
    assert name.encode() in out.read_bytes().partition(b"tokenizer.ggml.pre")[2][:30]
    assert peer_ids(llama_cpp, out, PLAIN) == tokenizer.encode(PLAIN).ids


@pytest.mark.parametrize(
    ("prefix", "variant"), [("legacy", "llama"), ("never", "gemma2"), ("never", "gemma4-keys-as-values")]
)
def test_llama_cpp_joins_sentence_pieces_in_the_order_of_the_merges(scoria, llama_cpp, prefix, variant, tmp_path):
    tokenizer = trained.sentence_piece(prefix)
    out, _ = write(scoria, tmp_path, tokenizer, variant)
    text = PLAIN + "".join(TEXTS[:10]).replace("\n", " ").replace("\0", "")
    assert peer_ids(llama_cpp, out, text) == tokenizer.encode(text).ids


@pytest.mark.parametrize("make", [unknown_split, lambda: trained.sentence_piece("first", split=True)])
def test_scoria_reads_back_even_what_the_standard_keys_cannot_say(scoria, build_dir, make, tmp_path):
    tokenizer = make()
    out, remarks = write(scoria, tmp_path, tokenizer)
    assert (b"llama.cpp may not" in remarks) == (make is unknown_split)
    want = [encoding.ids for encoding in tokenizer.encode_batch(TEXTS, add_special_tokens=False)]
    assert TokenizerDriver(build_dir, out).encode(TEXTS) == want
    assert TokenizerDriver(build_dir, out).markers() == ("<s>", "</s>", [tokenizer.token_to_id("</s>")])


def test_templates_and_generation_settings_go_along(scoria, tmp_path):
    templates = [{"name": "default", "template": TEMPLATE}, {"name": "tool_use", "template": "tools"}]
    generation = {"eos_token_id": [4, 2], "do_sample": True, "temperature": 0.5, "top_k": 3, "suppress_tokens": [7]}
    files = {"tokenizer_config": NAMES | {"chat_template": templates}, "generation_config": generation}
    out, _ = write(scoria, tmp_path, trained.sentence_piece(), **files)

    request = json.dumps({"messages": [{"role": "user", "content": "Hi"}]}).encode()
    assert scoria("prompt", out, stdin=request).stdout == b"<s>Hi<|im_start|></s>"
    keys = {
        "tokenizer.chat_template": TEMPLATE,
        "tokenizer.chat_template.tool_use": "tools",
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.ggml.eot_token_id": 4,
        "general.sampling.temp": 0.5,
        "general.sampling.top_k": 3,
    }
    fields = gguf.GGUFReader(out).fields
    assert {key: fields[key].contents() for key in keys} == keys


def test_a_reply_is_sampled_and_stopped_alike(scoria, tmp_path):
    """A third of the tokens end it, far more than GGUF has keys for."""
    generation = {"eos_token_id": list(range(800, 1200)), "do_sample": True, "top_k": 40, "repetition_penalty": 1.5}
    write(scoria, tmp_path, trained.sentence_piece(), generation_config=generation)
    scoria("quantize", tmp_path / "model", tmp_path / "out.gguf", "--quant", "none")

    def reply(model, seed):
        flags = ["--raw", "--backend", "cpu", "--precision", "exact", "--seed", seed, "--max-tokens", 500]
        return scoria("run", model, "the sky", *flags).stdout

    replies = [reply(tmp_path / "model", seed) for seed in range(4)]
    assert len(set(replies)) > 1 and max(map(len, replies)) < 200
    assert [reply(tmp_path / "out.gguf", seed) for seed in range(4)] == replies


def test_a_gguf_keeps_its_own_keys(scoria, tmp_path):
    source, out = write_chain_model(tmp_path / "source.gguf"), tmp_path / "out.gguf"
    scoria("quantize", source, out, "--quant", "q8_0")
    before, after = gguf.GGUFReader(source).fields, gguf.GGUFReader(out).fields
    for key in before.keys() - {"GGUF.kv_count"}:
        assert (after[key].types, after[key].contents()) == (before[key].types, before[key].contents()), key
    assert after["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q8_0
    assert after["scoria.source_root"].contents() == json.loads(scoria("verify", source, "--json").stdout)["root"]
