"""What is read from a model's files, and what is refused."""

import functools
import json
import random

import pytest
from tokenizers import processors

from support import trained_tokenizers as trained
from support.tokenizer_driver import TokenizerDriver
from support.trained_tokenizers import gguf_fields, random_texts, save_folder, save_gguf

TEXTS = random_texts(seed=7, count=50)
BOS, EOS, IM_END = (trained.CONTROLS.index(text) for text in ("<s>", "</s>", "<|im_end|>"))


@pytest.fixture
def load(build_dir):
    return functools.partial(TokenizerDriver, build_dir)


@pytest.fixture
def file():
    return json.loads(trained.byte_level().to_str())


def with_string_merges(file):
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    return json.dumps(file).encode()


@pytest.mark.parametrize(
    "save",
    [
        with_string_merges,
        lambda file: json.dumps(file, sort_keys=True, separators=(",", ":")).encode(),
        lambda file: json.dumps(file, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda file: json.dumps(file, ensure_ascii=False).encode("utf-16"),
    ],
    ids=["string merges", "sorted and escaped", "BOM and CRLF", "UTF-16"],
)
def test_ways_of_saving_one_tokenizer(load, tmp_path, file, save):
    (tmp_path / "tokenizer.json").write_bytes(save(file))
    reference = trained.byte_level()
    assert load(tmp_path).encode(TEXTS) == [reference.encode(text).ids for text in TEXTS]


@pytest.mark.parametrize("template", ["$A", "<s> $A", "<s> $A </s>", "$A </s> <s>"])
def test_bos_and_eos_follow_the_post_processor(load, tmp_path, template):
    reference = trained.byte_level("llama-bpe")
    wrap = processors.TemplateProcessing(single=template, special_tokens=[("<s>", BOS), ("</s>", EOS)])
    reference.post_processor = processors.Sequence([processors.ByteLevel(), wrap])
    assert load(save_folder(tmp_path, reference)).encode_with_bos_eos("x") == reference.encode("x").ids


@pytest.mark.parametrize(
    ("pre", "flags", "want"),
    [
        (None, {}, [BOS]),
        (None, {"add_bos_token": False}, []),
        ("llama-bpe", {}, [BOS]),
        ("qwen2", {}, []),
        ("qwen2", {"add_bos_token": True, "add_eos_token": True}, [BOS, EOS]),
    ],
)
def test_bos_and_eos_follow_gguf_flags(load, tmp_path, pre, flags, want):
    reference = trained.byte_level(pre) if pre else trained.sentence_piece()
    assert load(save_gguf(tmp_path, gguf_fields(reference, pre) | flags)).encode_with_bos_eos("") == want


@pytest.mark.parametrize(
    ("files", "want"),
    [
        ({}, ("", "", [])),
        ({"tokenizer_config": {"bos_token": None, "eos_token": "<|im_end|>"}}, ("", "<|im_end|>", [IM_END])),
        ({"special_tokens_map": {"bos_token": {"content": "<s>"}, "eos_token": "</s>"}}, ("<s>", "</s>", [EOS])),
        (
            {"tokenizer_config": {"eos_token": "<|im_end|>"}, "special_tokens_map": {"eos_token": "</s>"}},
            ("", "</s>", [EOS]),
        ),
        (
            {
                "tokenizer_config": {"eos_token": "<|im_end|>", "added_tokens_decoder": {}},
                "special_tokens_map": {"eos_token": "</s>"},
            },
            ("", "<|im_end|>", [IM_END]),
        ),
    ],
)
def test_markers_of_a_folder(load, tmp_path, file, files, want):
    assert load(save_folder(tmp_path, file, **files)).markers() == want


def test_added_tokens_that_only_the_config_lists(load, tmp_path, file):
    size = len(file["model"]["vocab"])
    config = {"added_tokens_decoder": {size: {"content": "<new>", "special": True, "rstrip": True}}}
    assert load(save_folder(tmp_path, file, tokenizer_config=config)).encode(["<new> "]) == [[size]]


@pytest.mark.parametrize(
    ("added", "ends"),
    [(["<|eot_id|>", "<|end|>", "<|other|>"], ["<|eot_id|>", "<|end|>"]), (["<|end|>", "<|return|>"], ["<|return|>"])],
)
def test_gguf_end_of_turn_tokens_are_known_by_id_and_by_text(load, tmp_path, added, ends):
    reference = trained.byte_level()
    reference.add_tokens(["<stop>", *added])
    fields = gguf_fields(reference, "gpt-2") | {"eot_token_id": reference.token_to_id("<stop>")}
    ours = load(save_gguf(tmp_path, fields))
    want = [EOS, IM_END, *map(reference.token_to_id, ["<stop>", *ends])]
    assert ours.markers() == ("<s>", "</s>", want)
    assert not set(want) & set(ours.encode_marked([("", "".join(["<stop>", *added]))])[0])


def test_gpt_oss_goes_on_past_the_end_of_a_message_that_its_file_calls_eot(load, tmp_path):
    reference = trained.byte_level()
    reference.add_tokens(["<|end|>", "<|return|>"])
    fields = gguf_fields(reference, "gpt-2") | {"eot_token_id": reference.token_to_id("<|end|>")}
    _, _, ends = load(save_gguf(tmp_path, fields)).markers()
    assert ends == [EOS, IM_END, reference.token_to_id("<|return|>")]


def split_by(pattern):
    return {"pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}, "decoder": None}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "NFKC"}]}}, "NFKC"),
        ({"normalizer": {"type": "Replace", "pattern": {"Regex": " +"}, "content": " "}}, "Replace"),
        ({"pre_tokenizer": {"type": "Whitespace"}}, "Whitespace"),
        ({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "ByteLevel"}] * 2}}, "after ByteLevel"),
        ({"pre_tokenizer": {"type": "Metaspace", "replacement": "_"}}, "replacement"),
        ({"post_processor": {"type": "RobertaProcessing"}}, "RobertaProcessing"),
        ({"decoder": {"type": "WordPiece"}}, "WordPiece"),
        ({"model": {"type": "Unigram", "vocab": [["a", 0.0]]}}, "Unigram"),
        ({"model": {"vocab": {"a": 0}}}, "without merges"),
        ({"model": {"vocab": {"a": 0}, "merges": [], "dropout": 0.1}}, "dropout"),
        ({"model": {"vocab": {"a": 0}, "merges": [], "end_of_word_suffix": "</w>"}}, "end_of_word_suffix"),
        ({"model": {"vocab": {"a": 9}, "merges": ["a a"]}}, "aa"),
        ({"model": {"vocab": {"a": 9}, "merges": ["aa"]}}, "not two tokens"),
        ({"model": {"vocab": {"a": 9, "b": 9}, "merges": []}}, "share the id 9"),
        ({"model": {"vocab": {"a": 10**12}, "merges": []}}, "1000000000000"),
        ({"model": {"vocab": {"a": "9"}, "merges": []}}, "wrong type"),
        ({"added_tokens": [{"id": -1, "content": "x"}]}, "-1"),
        ({"added_tokens": "none"}, "added_tokens"),
        (split_by(r"\w+"), "not implemented"),
        (split_by(r"[^[a-z]]"), "not implemented"),
        (split_by(r"\d{1,3}+"), "not implemented"),
        (split_by(r"(?m:.)"), "not implemented"),
        (split_by(r"(*ACCEPT)a"), "not implemented"),
        (split_by(r"a*"), "empty string"),
        (split_by(r"(a"), "parenthesis"),
    ],
)
def test_json_is_refused_by_name(load, tmp_path, file, change, named):
    assert named in load(save_folder(tmp_path, file | change)).refusal()


def test_a_pattern_that_takes_exponential_time_is_stopped(load, tmp_path, file):
    assert "cannot split" in load(save_folder(tmp_path, file | split_by(r"(a+)+\d"))).refusal("a" * 60)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": None}, "no tokenizer"),
        ({"model": "t5"}, "t5"),
        ({"pre": "falcon"}, "falcon"),
        ({"pre": None}, "tokenizer.ggml.pre"),
        ({"tokens": None}, "tokenizer.ggml.tokens"),
        ({"merges": None}, "tokenizer.ggml.merges"),
        ({"token_type": [1]}, "tokenizer.ggml.token_type"),
        ({"eos_token_id": 10**6}, "tokenizer.ggml.eos_token_id"),
        ({"model": "llama", "scores": [0.0]}, "tokenizer.ggml.scores"),
    ],
)
def test_gguf_is_refused_by_name(load, tmp_path, change, named):
    assert named in load(save_gguf(tmp_path, gguf_fields(trained.byte_level(), "gpt-2") | change)).refusal()


def test_a_folder_without_tokenizer_json(load, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert "no tokenizer.json" in load(tmp_path).refusal()


def test_a_cut_off_file_is_refused(load, tmp_path):
    text = trained.byte_level().to_str().encode()
    for size in [0, len(text) - 1, *random.Random(8).sample(range(len(text)), 20)]:
        (tmp_path / "tokenizer.json").write_bytes(text[:size])
        assert "tokenizer.json" in load(tmp_path).refusal()


def test_tokenize_command(scoria, tmp_path):
    reference = trained.sentence_piece()
    folder = save_folder(tmp_path, reference)
    for text in ["", "the sky\r\n</s> 語\n"]:
        want = reference.encode(text, add_special_tokens=False).ids
        assert json.loads(scoria("tokenize", folder, "--json", stdin=text.encode()).stdout) == want
        table = scoria("tokenize", folder, stdin=text.encode()).stdout.decode()
        assert [int(line.split()[0]) for line in table.splitlines()] == want
