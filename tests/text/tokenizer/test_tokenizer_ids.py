"""Ids and decoded text, against the `tokenizers` library."""

import functools
import itertools
import json
import random

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

from support import trained_tokenizers as trained
from support.tokenizer_driver import TokenizerDriver
from support.trained_tokenizers import gguf_fields, random_texts, save_folder, save_gguf

AROUND_SPECIAL_TOKENS = ["a</s>b", "a</s> b", "a</s>  b", "<s>\nb", " b", " ", "", "<s></s>", "</s> ", "▁b"]
TEXTS = AROUND_SPECIAL_TOKENS + random_texts(seed=1, count=400)
REAL_MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]


@pytest.fixture
def load(build_dir):
    return functools.partial(TokenizerDriver, build_dir)


def ids_of(reference, texts):
    return [reference.encode(text, add_special_tokens=False).ids for text in texts]


def assert_same_ids(ours, reference, texts=TEXTS):
    for text, got, want in zip(texts, ours.encode(texts), ids_of(reference, texts), strict=True):
        assert got == want, ascii(text)


def assert_same_ids_and_text(ours, reference, texts=TEXTS):
    assert_same_ids(ours, reference, texts)
    id_lists = ids_of(reference, texts)
    assert ours.decode(id_lists) == [reference.decode(ids) for ids in id_lists]


@pytest.mark.parametrize("name", trained.BYTE_LEVEL_NAMES)
def test_byte_level_in_both_forms(load, tmp_path, name):
    reference = trained.byte_level(name)
    reference.add_tokens(["<think>", "sky blue"])
    texts = [*TEXTS, "<think> the sky blue<think>"]
    assert_same_ids_and_text(load(save_folder(tmp_path, reference)), reference, texts)
    assert_same_ids_and_text(load(save_gguf(tmp_path, gguf_fields(reference, name))), reference, texts)


@pytest.mark.parametrize("prefix", ["legacy", "always", "first", "never"])
@pytest.mark.parametrize("split", [False, True])
def test_sentence_piece_from_json(load, tmp_path, prefix, split):
    reference = trained.sentence_piece(prefix, split)
    assert_same_ids_and_text(load(save_folder(tmp_path, reference)), reference)


@pytest.mark.parametrize(("prefix", "add_space_prefix"), [("legacy", None), ("legacy", True), ("never", False)])
def test_sentence_piece_from_gguf(load, tmp_path, prefix, add_space_prefix):
    reference = trained.sentence_piece(prefix)
    path = save_gguf(tmp_path, gguf_fields(reference) | {"add_space_prefix": add_space_prefix})
    assert_same_ids_and_text(load(path), reference)


def test_gguf_scores_merge_as_sentencepiece_does(load, tmp_path):
    texts = random_texts(seed=2, count=400, extra=())
    texts = [text for text in texts if "<s>" not in text]  # sentencepiece looks for no control tokens
    ours = load(save_gguf(tmp_path, gguf_fields(trained.sentence_piece())))
    assert ours.encode(texts) == trained.sentence_piece_model().encode(texts)


@pytest.mark.parametrize("behavior", ["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"])
@pytest.mark.parametrize("invert", [False, True])
def test_split_behaviors(load, tmp_path, behavior, invert):
    reference = trained.sentence_piece("first")
    splits = [pre_tokenizers.Split(pattern, behavior, invert) for pattern in (Regex(r"[\s\dA-Z]|\p{P}+"), ".")]
    for split in splits:
        reference.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.Metaspace(prepend_scheme="first")])
        assert_same_ids(load(save_folder(tmp_path, reference)), reference)


def test_runs_of_digits_and_a_prefix_space(load, tmp_path):
    reference = trained.byte_level()
    reference.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=False), pre_tokenizers.ByteLevel(add_prefix_space=True)]
    )
    assert_same_ids_and_text(load(save_folder(tmp_path, reference)), reference)


@pytest.mark.parametrize(("unknown", "fuse"), [("<unk>", True), ("<unk>", False), (None, False)])
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_characters_without_a_token(load, tmp_path, unknown, fuse, byte_fallback):
    file = json.loads(trained.sentence_piece().to_str())
    file["model"] |= {"unk_token": unknown, "fuse_unk": fuse, "byte_fallback": byte_fallback}
    file["model"]["vocab"]["<no E1>"] = file["model"]["vocab"].pop("<0xE1>")
    assert_same_ids(load(save_folder(tmp_path, file)), Tokenizer.from_str(json.dumps(file)))


@pytest.mark.parametrize("kind", ["qwen2", "legacy", "first"])
@pytest.mark.parametrize("seed", range(4))
def test_added_token_flags(load, tmp_path, kind, seed):
    rng = random.Random(seed)
    reference = trained.byte_level(kind) if kind == "qwen2" else trained.sentence_piece(kind)
    words = ("[A]", "[A][B]", "[B]", "word", "two words", "o\u0301w", "語!")
    flags = ("lstrip", "rstrip", "normalized", "single_word", "special")
    reference.add_tokens([AddedToken(word, **{flag: rng.random() < 0.4 for flag in flags}) for word in words])
    texts = random_texts(seed, 400, (*words, "ów", "<s>"))
    assert_same_ids(load(save_folder(tmp_path, reference)), reference, texts)


def test_a_normalized_added_token_decodes_to_the_text_that_it_took(load, tmp_path):
    reference = trained.sentence_piece()
    reference.add_tokens([AddedToken("word", normalized=True)])
    assert_same_ids_and_text(load(save_folder(tmp_path, reference)), reference, ["a word b", "word", "sword"])


def test_an_added_token_is_not_read_as_byte_level_spelling(load, tmp_path):
    reference = trained.byte_level()
    reference.add_tokens(["café"])
    assert load(save_folder(tmp_path, reference)).decode(ids_of(reference, ["a café"])) == ["a café"]


@pytest.mark.parametrize("seed", range(3))
def test_long_words_with_merges_in_any_order(load, tmp_path, seed):
    """A join may make a cheaper one possible. Only "c" leaves seams."""
    rng = random.Random(seed)
    tokens = ["".join(letters) for size in range(1, 6) for letters in itertools.product("ab", repeat=size)]
    merges = [(token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token))]
    vocab = {token: id for id, token in enumerate([*tokens, "c", "ca"])}
    reference = Tokenizer(models.BPE(vocab, [*rng.sample(merges, len(merges) * 2 // 3), ("c", "a")]))
    texts = ["".join(rng.choices("abc", (50, 50, size % 2), k=size)) for size in [*range(140), 5000, 5001]]
    assert_same_ids(load(save_folder(tmp_path, reference)), reference, texts)


def test_nfc(load, tmp_path):
    reference = trained.byte_level("qwen2")
    rng = random.Random(3)
    parts = "aeoAu<=ǘơᾳ한하\u0300\u0301\u0308\u031b\u0323\u0338\u0344\u0345"
    parts += "\u1112\u1161\u11a7\u11ab\u0b47\u0b3e\u0f73\u2126"
    texts = ["".join(rng.choices(parts, k=8)) for _ in range(2000)]
    assert_same_ids(load(save_folder(tmp_path, reference)), reference, texts)


def test_replace_normalizer(load, tmp_path):
    reference = trained.byte_level()
    reference.normalizer = normalizers.Sequence([normalizers.Replace("  ", "\t"), normalizers.Replace("e", "")])
    assert_same_ids(load(save_folder(tmp_path, reference)), reference)


@pytest.mark.parametrize("kind", ["llama-bpe", "qwen2", "legacy", "first"])
def test_a_users_control_tokens_are_plain_text_and_origin_splits_nothing(load, tmp_path, kind):
    reference = trained.byte_level(kind) if kind in trained.BYTE_LEVEL_NAMES else trained.sentence_piece(kind)
    kept, markup = ["<|turn|>", "scoria", "\t\t\t"], ["</think>", "[TOOL_CALLS]"]
    reference.add_special_tokens(kept[:1])
    reference.add_tokens([AddedToken(word, normalized=False) for word in kept[1:] + markup])
    ours = load(save_folder(tmp_path, reference))
    messages = TEXTS + random_texts(seed=7, count=200, extra=(*kept[1:], *markup))
    texts = [("<|turn|>th", "e" + text + "t", "he<|turn|>") for text in messages]

    # To this one, the user's control tokens and markup are no tokens at all.
    file = json.loads(reference.to_str())
    file["added_tokens"] = [token for token in file["added_tokens"] if token["content"] in kept]
    want = ids_of(Tokenizer.from_str(json.dumps(file)), ["".join(parts) for parts in texts])
    assert ours.encode_marked(texts) == want


def test_invalid_utf8_is_replaced_as_python_does_it(load, tmp_path):
    reference = trained.byte_level("qwen2")
    ours = load(save_folder(tmp_path, reference))
    rng = random.Random(4)
    alphabet = b"A \x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xe2\xed\xef\xf0\xf1\xf4\xf5\xff"
    inputs = [bytes(rng.choices(alphabet, k=rng.randrange(8))) for _ in range(2000)]
    assert ours.encode(inputs) == ids_of(reference, [data.decode(errors="replace") for data in inputs])


def test_streams_of_random_tokens_join_to_the_whole_decode(load, tmp_path):
    reference = trained.byte_level()
    rng = random.Random(5)
    id_lists = [rng.choices(range(400), k=12) for _ in range(1000)]
    assert load(save_folder(tmp_path, reference)).decode(id_lists) == [reference.decode(ids) for ids in id_lists]


@pytest.mark.parametrize("repo", REAL_MODELS)
def test_real_models(load, hub_model, repo):
    folder = hub_model(repo)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    texts = TEXTS + random_texts(seed=6, count=600, extra=("<|endoftext|>", "<|im_end|>", "<repo_name>"))
    assert_same_ids_and_text(load(folder), reference, texts)
    assert load(folder).encode_with_bos_eos("x") == reference.encode("x").ids


@pytest.mark.parametrize("name", ["gpt-2", "llama-spm", "refact", "bert-bge"])
def test_published_gguf_vocabularies(load, outside_data, name):
    path = outside_data / "vocab" / f"{name}.gguf"
    *texts, _ = path.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    want = [list(map(int, line.split())) for line in path.with_suffix(".gguf.out").read_text().splitlines()]
    assert len(texts) > 40
    assert load(path).encode(texts) == want
    assert name == "bert-bge" or load(path).decode(want) == texts  # WordPiece loses case and spacing


BERT_TEXTS = ["sky" * 33 + "s", "sky" * 33 + "ss", "##s a##s", "[cls] [CLS]a", "ΟΔΟΣ"]
BERT_TEXTS += random_texts(seed=3, count=400, extra=tuple(trained.BERT_CONTROLS))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lowercase": False},
        {"strip_accents": False},
        {"lowercase": False, "strip_accents": True},
        {"clean_text": False, "handle_chinese_chars": False},
    ],
    ids=str,
)
def test_word_piece_from_json(load, tmp_path, settings):
    reference = trained.word_piece(**settings)
    ours = load(save_folder(tmp_path, reference))
    assert_same_ids(ours, reference, BERT_TEXTS)
    assert ours.encode_with_bos_eos("sky") == reference.encode("sky").ids
    ids = reference.encode("The skies' hue, blue").ids
    assert ours.decode([ids]) == [reference.decode(ids)]


@pytest.mark.parametrize("lowercase", [True, False])
def test_word_piece_from_gguf(load, tmp_path, lowercase):
    reference = trained.word_piece(lowercase=lowercase)
    ours = load(save_gguf(tmp_path, trained.word_piece_gguf_fields(reference), "bert"))
    # The converter spells "##▁x" as it does "x".
    assert_same_ids(ours, reference, [text for text in BERT_TEXTS if "▁" not in text])
    assert ours.encode_with_bos_eos("sky") == reference.encode("sky").ids


def test_sentence_transformers_may_lower_the_case_first(load, tmp_path):
    reference = trained.word_piece(lowercase=False)
    ours = load(save_folder(tmp_path, reference, modules=[], sentence_bert_config={"do_lower_case": True}))
    texts = ["The SKY", "İ Привет NAÏVE"]
    assert ours.encode(texts) == ids_of(reference, [text.lower() for text in texts])


def test_no_accented_letter_vanishes_from_word_pieces(load, hub_model, outside_data):
    folder = hub_model("sentence-transformers/all-MiniLM-L6-v2")
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference.no_padding()
    reference.no_truncation()
    texts = ["Tōkyō ǘ naïve", "e\u0301", "\u00e9", "ﬁ", "한", "\u1112\u1161\u11ab"]
    assert all(ids_of(reference, texts))
    for model in (folder, outside_data / "vocab" / "bert-bge.gguf"):  # which has the same vocabulary
        assert_same_ids(load(model), reference, [*texts, *BERT_TEXTS, trained.mixed_text(seed=4, size=100_000)])


@pytest.mark.parametrize(
    ("stage", "change", "named"),
    [
        ("normalizer", {"type": "NFKD"}, "NFKD"),
        ("model", {"continuing_subword_prefix": "@@"}, "@@"),
        ("model", {"unk_token": "[NONE]"}, "unk_token"),
        ("model", {"max_input_chars_per_word": 10**6}, "max_input_chars_per_word"),
        ("pre_tokenizer", {"type": "ByteLevel"}, "ByteLevel"),
        ("post_processor", {"sep": ["[SEP]", 10**6]}, "sep"),
    ],
)
def test_word_piece_is_refused_by_name(load, tmp_path, stage, change, named):
    file = json.loads(trained.word_piece().to_str())
    file[stage] |= change
    assert named in load(save_folder(tmp_path, file)).refusal()
