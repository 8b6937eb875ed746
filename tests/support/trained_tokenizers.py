"""Small tokenizers, trained on seeded random text and saved as tokenizer.json and as GGUF."""

import functools
import io
import json
import random
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import gguf
import sentencepiece
from sentencepiece import SentencePieceProcessor
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from support.gguf_files import finish_gguf

CONTROLS = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
BERT_CONTROLS = ["[UNK]", "[CLS]", "[SEP]"]
RUNS = ["q", " ", "\n", "=", "7", "語", "ab"]

_FRAGMENTS = [
    *["the", "The", "THE", "sky", "blue", "isBlue", "HTTPServer", "naïve", "Tōkyō", "ǘ", "ﬁ", "ǅ", "ſ", "İ", "ß"],
    *["Привет", "λόγος", "مرحبا", "שָׁלוֹם", "हिन्दी", "ไทย", "日本語", "한글"],
    *["'s", "'S", "'t", "'re", "'RE", "'ve", "'m", "'ll", "'Ll", "'d", "'ſ", "'", "’s"],
    *["1", "23", "4567", "89012", "²", "½", "Ⅳ", "٣٤", "７"],
    *[".", ",", "...", "?!", "==", "//", "/", "\\", "_", "-", "$", "€", "▁", "Ġ"],
    *["🦊", "👩\u200d🚀", "🇯🇵", "❤\ufe0f", "\ufffd", "\ufeff", "\0", "\x04", "\x1c", "\x7f", "\xad", "\U0010ffff"],
    *["\u0301", "\u0323\u0307", "\u0307\u0323", "\u0338", "e\u0301", "\u1112\u1161\u11ab", "\u212b", "\u0958"],
    *[" "] * 25,
    *["  ", "    ", "\n", "\n\n", "\r\n", " \n", "\t", "\v", "\f", "\x85", "\xa0", "\u180e", "\u2003", "\u2028"],
    *["\u200b", "\u3000", "<", ">", "<s", "<|", "|>", "<0x41>"],
]

# Old blocks of Unicode, about which libraries built on different versions of it agree.
_BLOCKS = [(0, 0x52F), (0x900, 0x97F), (0x1100, 0x11FF), (0x1E00, 0x206F), (0x3040, 0x30FF), (0xAC00, 0xAC80)]


def random_texts(seed: int, count: int, extra: tuple[str, ...] = tuple(CONTROLS)) -> list[str]:
    rng = random.Random(seed)

    def fragment() -> str:
        draw = rng.random()
        if draw < 0.1:
            return chr(rng.randint(*rng.choice(_BLOCKS)))
        return rng.choice(extra if extra and draw < 0.2 else _FRAGMENTS)

    return ["".join(fragment() for _ in range(rng.randrange(30))) for _ in range(count)]


@functools.cache
def _code_lines() -> list[str]:
    """Code, with its comments in English: the modules of Python's own library."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [line for path in paths for line in path.read_text(encoding="utf-8").splitlines(keepends=True)]


def mixed_text(seed: int, size: int, extra: tuple[str, ...] = ()) -> str:
    """`size` characters: about two thirds are code and English, and the rest are random_texts()."""
    rng = random.Random(seed)
    lines = _code_lines()
    parts, length = [], 0
    while length < size:
        first = rng.randrange(len(lines))
        parts.append("".join(lines[first : first + 10] + random_texts(rng.getrandbits(32), 6, extra)))
        length += len(parts[-1])
    return "".join(parts)[:size]


def _corpus() -> list[str]:
    return random_texts(seed=0, count=600, extra=()) + [run * size for run in RUNS for size in (3, 8) * 20]


_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CASED = [f"{_LEAD}{_UPPER}*{_LOWER}+", f"{_LEAD}{_UPPER}+{_LOWER}*"]
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = [r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"]
_LLAMA3 = [_CONTRACTIONS, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SYMBOLS + r"[\r\n]*"]
_QWEN2 = [_CONTRACTIONS, _LEAD + r"\p{L}+", r"\p{N}", _SYMBOLS + r"[\r\n]*"]

# By GGUF's name for them. The other pre-tokenizers use ByteLevel's own pattern.
_ALTERNATIVES = {
    "llama-bpe": _LLAMA3,
    "dbrx": _LLAMA3,
    "smaug-bpe": _LLAMA3,
    "qwen2": _QWEN2,
    "deepseek-r1-qwen": _QWEN2,
    "qwen35": [_CONTRACTIONS, _LEAD + r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"],
    "gpt-4o": [*(f"{word}{_CONTRACTIONS}?" for word in _CASED), r"\p{N}{1,3}", _SYMBOLS + r"[\r\n/]*"],
    "tekken": [*_CASED, r"\p{N}", _SYMBOLS + r"[\r\n/]*"],
}
BYTE_LEVEL_NAMES = ["gpt-2", "mpt", "olmo", "smollm", "refact", *_ALTERNATIVES]


@functools.cache
def _byte_level_json() -> str:
    """Trained without any split, so that a word cut in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=3000, show_progress=False, special_tokens=CONTROLS, initial_alphabet=alphabet
    )
    tokenizer.train_from_iterator(_corpus(), trainer)
    file = json.loads(tokenizer.to_str())
    del file["model"]["merges"][-1000:]  # leaves tokens that only ignore_merges can reach
    return json.dumps(file)


def byte_level(name: str = "gpt-2") -> Tokenizer:
    tokenizer = Tokenizer.from_str(_byte_level_json())
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=name not in _ALTERNATIVES)]
    if name in _ALTERNATIVES:
        steps.insert(0, pre_tokenizers.Split(Regex("|".join(_ALTERNATIVES[name] + _SPACES)), "isolated"))
    if name in ("smollm", "refact"):
        steps.insert(0, pre_tokenizers.Digits(individual_digits=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    if name in ("mpt", "olmo", "qwen2", "deepseek-r1-qwen", "qwen35"):
        tokenizer.normalizer = normalizers.NFC()
    tokenizer.model.ignore_merges = name in ("llama-bpe", "smaug-bpe", "gpt-4o", "tekken")
    return tokenizer


def train_sentence_piece(corpus: Iterable[str], size: int, **settings: Any) -> SentencePieceProcessor:
    """With Llama 2's settings, and any others."""
    model = io.BytesIO()
    sentencepiece.set_random_generator_seed(0)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text.replace("\0", "") for text in corpus),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        num_threads=1,
        minloglevel=2,
        **settings,
    )
    return SentencePieceProcessor(model_proto=model.getvalue())


@functools.cache
def sentence_piece_model() -> SentencePieceProcessor:
    return train_sentence_piece(_corpus(), 1200, control_symbols=CONTROLS[3:])


def sentence_piece(
    prefix: str = "legacy", split: bool = False, model: SentencePieceProcessor | None = None
) -> Tokenizer:
    """`prefix` is "legacy" for the Prepend normalizer, or else Metaspace's prepend_scheme."""
    model = model or sentence_piece_model()
    vocab = {model.id_to_piece(id): id for id in range(len(model))}  # in order of falling score
    halves = ((piece[:cut], piece[cut:]) for piece in vocab if piece not in CONTROLS for cut in range(1, len(piece)))
    merges = [(left, right) for left, right in halves if left in vocab and right in vocab]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(CONTROLS)
    if prefix == "legacy":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=prefix, split=split)
    strip = [] if prefix == "never" else [decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
    )
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", vocab["<s>"])])
    return tokenizer


def word_piece(**normalizer: bool) -> Tokenizer:
    """BERT's pipeline, with the given settings of its normalizer."""
    tokenizer = Tokenizer.from_str(_word_piece_json(normalizer.get("lowercase", True)))
    tokenizer.normalizer = normalizers.BertNormalizer(**normalizer)
    return tokenizer


@functools.cache
def _word_piece_json(lowercase: bool) -> str:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece(cleanup=False)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    trainer = trainers.WordPieceTrainer(vocab_size=2000, special_tokens=BERT_CONTROLS, show_progress=False)
    tokenizer.train_from_iterator(["A sky blue", *random_texts(seed=2, count=500, extra=())], trainer)
    return tokenizer.to_str()


def word_piece_gguf_fields(tokenizer: Tokenizer) -> dict[str, Any]:
    """In the spelling of llama.cpp's converter, which marks the tokens that begin a word."""
    controls = tokenizer.get_added_tokens_decoder()
    tokens, types = [], []
    for id in range(tokenizer.get_vocab_size()):
        text = tokenizer.id_to_token(id)
        tokens.append(text if id in controls else text[2:] if text.startswith("##") else "▁" + text)
        types.append(int(gguf.TokenType.CONTROL if id in controls else gguf.TokenType.NORMAL))
    return {"model": "bert", "tokens": tokens, "token_type": types}


def gguf_fields(
    tokenizer: Tokenizer, pre: str | None = None, model: SentencePieceProcessor | None = None
) -> dict[str, Any]:
    """The `tokenizer.ggml.*` keys that a converter writes. Without `pre`, those of SentencePiece."""
    tokens = [tokenizer.id_to_token(id) for id in range(tokenizer.get_vocab_size())]
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for id, added in tokenizer.get_added_tokens_decoder().items():
        types[id] = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
    fields = {"tokens": tokens, "bos_token_id": tokens.index("<s>"), "eos_token_id": tokens.index("</s>")}
    if pre:
        merges = [" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]]
        return fields | {"model": "gpt2", "pre": pre, "merges": merges, "token_type": list(map(int, types))}
    model = model or sentence_piece_model()
    types = [int(gguf.TokenType.BYTE if model.is_byte(id) else kind) for id, kind in enumerate(types)]
    return fields | {"model": "llama", "scores": [model.get_score(id) for id in range(len(model))], "token_type": types}


def save_gguf(folder: Path, fields: Mapping[str, Any], architecture: str = "llama", template: str = "") -> Path:
    """A file with no weights."""
    path = folder / "vocabulary.gguf"
    writer = gguf.GGUFWriter(path, architecture)
    add_gguf_fields(writer, fields)
    if template:
        writer.add_chat_template(template)
    finish_gguf(writer)
    return path


def add_gguf_fields(writer: gguf.GGUFWriter, fields: Mapping[str, Any]) -> None:
    """A field that is None is left out."""
    for key, value in fields.items():
        if value is not None:
            writer.add_key_value(f"tokenizer.ggml.{key}", value, gguf.GGUFValueType.get_type(value))


def save_folder(folder: Path, tokenizer: Tokenizer | Mapping[str, Any], **other_files: Mapping[str, Any]) -> Path:
    text = tokenizer.to_str(pretty=True) if isinstance(tokenizer, Tokenizer) else json.dumps(tokenizer)
    (folder / "tokenizer.json").write_text(text, encoding="utf-8")
    for name, content in other_files.items():
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    return folder
