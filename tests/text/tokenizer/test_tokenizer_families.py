"""Each family's pipeline and added tokens on a small vocabulary, from both kinds of file, on 200,000 characters.

Where transformers has a class for a pipeline, that class builds it.
"""

import functools
import json
from dataclasses import dataclass

import gguf
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, pre_tokenizers

from support import trained_tokenizers as trained
from support.tokenizer_driver import TokenizerDriver
from support.trained_tokenizers import gguf_fields, mixed_text, save_folder, save_gguf

CHARACTERS = 200_000
GEMMA_HTML = ["<table>", "</td>", "<b>", "</s>"]
GEMMA_RUNS = [run * size for run in "\n▁\t" for size in range(2 if run == "▁" else 1, 32)]
GEMMA4_VISIBLE = ["<|channel>", "<channel|>", "<|tool_response>", '<|"|>']


@dataclass(frozen=True)
class Family:
    reference: Tokenizer
    architecture: str
    gguf: dict
    template: str = ""


def from_transformers(name, vocab, merges, **names):
    import transformers

    built = getattr(transformers, name)(vocab=vocab, merges=merges, **names)
    return Tokenizer.from_str(built.backend_tokenizer.to_str())


def rebuilt(name, tokenizer):
    model = json.loads(tokenizer.to_str())["model"]
    names = {"unk_token": "<unk>", "eos_token": "</s>", "pad_token": "<unk>", "bos_token": "<s>"}
    reference = from_transformers(name, model["vocab"], list(map(tuple, model["merges"])), **names)
    reference.add_special_tokens(trained.CONTROLS)
    return reference


def add(tokenizer, texts, **flags):
    tokenizer.add_tokens([AddedToken(text, **{"normalized": False} | flags) for text in texts])


def keeping_matches(pre):
    """OLMo 2 and Phi-4 write their split as the removal of what the pattern does not match."""
    reference = trained.byte_level(pre)
    pattern = json.loads(reference.to_str())["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    split = pre_tokenizers.Split(Regex(pattern), "removed", invert=True)
    reference.pre_tokenizer = pre_tokenizers.Sequence([split, reference.pre_tokenizer[1]])
    return reference


def byte_level(reference, architecture, pre):
    return Family(reference, architecture, gguf_fields(reference, pre))


def qwen(name, pre):
    reference = rebuilt(name, trained.byte_level())
    add(reference, ["<think>", "</think>", "<tool_call>"])
    return byte_level(reference, pre, pre)


def mamba():
    reference = rebuilt("GPTNeoXTokenizer", trained.byte_level())
    add(reference, [" " * size for size in range(24, 1, -1)], normalized=True)
    return byte_level(reference, "mamba", "olmo")


def olmo2():
    reference = keeping_matches("dbrx")
    add(reference, ["|||EMAIL_ADDRESS|||"])
    return byte_level(reference, "olmo2", "dbrx")


def with_flags(reference, but=(), **flags):
    file = json.loads(reference.to_str())
    for token in file["added_tokens"]:
        if token["content"] not in but:
            token |= flags
    return Tokenizer.from_str(json.dumps(file))


def phi3():
    reference = with_flags(trained.sentence_piece(), but=("<unk>", "<s>"), rstrip=True)
    return Family(reference, "phi3", gguf_fields(reference) | {"pre": "default"})


def phi4():
    return byte_level(with_flags(keeping_matches("dbrx"), lstrip=True, rstrip=True), "phi3", "dbrx")


def phi4_mini():
    reference = with_flags(keeping_matches("gpt-4o"), but=("<unk>", "<s>"), rstrip=True)
    reference.model.ignore_merges = False
    add(reference, ["<|endoftext|>", "<|endofprompt|>"], special=True)
    return byte_level(reference, "phi3", "gpt-4o")


def mixtral():
    reference = rebuilt("LlamaTokenizer", trained.sentence_piece())
    return Family(reference, "llama", gguf_fields(reference), "{{ bos_token + ' [INST] ' + messages[0].content }}")


@functools.cache
def gemma_pieces():
    model = trained.train_sentence_piece(
        mixed_text(seed=0, size=100_000).splitlines(),
        3000,
        pad_id=0,
        eos_id=1,
        bos_id=2,
        unk_id=3,
        eos_piece="<eos>",
        bos_piece="<bos>",
        user_defined_symbols=["<mask>", *GEMMA_RUNS, *GEMMA_HTML],
        add_dummy_prefix=False,
        split_digits=True,
    )
    return {model.id_to_piece(id): model.get_score(id) for id in range(len(model))}


def gemma_reference():
    from transformers.tokenization_utils_base import generate_merges

    vocab = {piece: id for id, piece in enumerate(gemma_pieces())}
    return from_transformers("GemmaTokenizer", vocab, generate_merges(vocab, gemma_pieces()))


def gemma_fields(reference, controls, user_defined):
    def kind(token):
        if token in controls:
            return gguf.TokenType.CONTROL
        if token in user_defined:
            return gguf.TokenType.USER_DEFINED
        return gguf.TokenType.BYTE if token.startswith("<0x") else gguf.TokenType.NORMAL

    tokens = [reference.id_to_token(id) for id in range(reference.get_vocab_size())]
    return {
        "tokens": [token.replace("▁", " ") if token in user_defined else token for token in tokens],
        "token_type": [int(kind(token)) for token in tokens],
        "bos_token_id": tokens.index("<bos>"),
        "unknown_token_id": tokens.index("<unk>"),
        "add_space_prefix": False,
    }


def gemma3():
    """Gemma 2 has the same pipeline."""
    reference = gemma_reference()
    turns = ["<start_of_turn>", "<end_of_turn>"]
    add(reference, turns, special=True)
    add(reference, GEMMA_RUNS + GEMMA_HTML)
    fields = gemma_fields(reference, ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *turns], GEMMA_RUNS + GEMMA_HTML)
    scores = [*gemma_pieces().values(), *[-1000.0] * len(turns)]
    return Family(reference, "gemma3", fields | {"model": "llama", "scores": scores, "eos_token_id": 1})


def gemma4():
    """As first converted: add_bos_token is false, and <eos> and <|think|> are normal tokens."""
    reference = gemma_reference()
    add(reference, ["<|turn>", "<turn|>", "<|think|>", *GEMMA4_VISIBLE], special=True)
    fields = gemma_fields(reference, ["<pad>", "<bos>", "<unk>", "<mask>", "<|turn>", "<turn|>"], GEMMA4_VISIBLE)
    merges = [" ".join(pair) for pair in json.loads(reference.to_str())["model"]["merges"]]
    eos = reference.token_to_id("<turn|>")
    fields |= {"model": "gemma4", "merges": merges, "eos_token_id": eos, "add_bos_token": False}
    return Family(reference, "gemma4", fields)


FAMILIES = {
    "qwen2": lambda: qwen("Qwen2Tokenizer", "qwen2"),
    "qwen3.5": lambda: qwen("Qwen3_5Tokenizer", "qwen35"),
    "gemma3": gemma3,
    "gemma4": gemma4,
    "phi3": phi3,
    "phi4": phi4,
    "phi4-mini": phi4_mini,
    "olmo2": olmo2,
    "granite3": lambda: byte_level(trained.byte_level("refact"), "granite", "refact"),
    "smollm3": lambda: byte_level(trained.byte_level("smaug-bpe"), "smollm3", "smaug-bpe"),
    "gpt-oss": lambda: byte_level(trained.byte_level("gpt-4o"), "gpt-oss", "gpt-4o"),
    "mixtral": mixtral,
    "mamba": mamba,
    "llama3": lambda: byte_level(trained.byte_level("llama-bpe"), "llama", "llama-bpe"),
    "mistral-nemo": lambda: byte_level(trained.byte_level("tekken"), "llama", "tekken"),
}


def both_files(build_dir, folder, family):
    paths = save_folder(folder, family.reference), save_gguf(folder, family.gguf, family.architecture, family.template)
    return [TokenizerDriver(build_dir, path) for path in paths]


def assert_same_ids(ours, reference, text):
    (got,), want = ours.encode([text]), reference.encode(text, add_special_tokens=False).ids
    # Only around the first difference: pytest would take minutes to explain two whole lists.
    at = next((at for at, (left, right) in enumerate(zip(got, want, strict=False)) if left != right), len(want))
    around = slice(max(at - 4, 0), at + 4)
    assert got[around] == want[around], (ours.model.name, list(map(reference.id_to_token, want[around])))


@pytest.mark.parametrize("name", FAMILIES)
def test_ids_of_a_long_mixed_text(build_dir, tmp_path, name):
    family = FAMILIES[name]()
    added = tuple(token.content for token in family.reference.get_added_tokens_decoder().values())
    text = mixed_text(1, CHARACTERS, tuple(sorted(added))) + " " * 70 + "x" + "\n" * 70
    for ours in both_files(build_dir, tmp_path, family):
        assert_same_ids(ours, family.reference, text)


@pytest.mark.parametrize("repo", ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"])
def test_real_vocabularies(build_dir, hub_model, repo):
    folder = hub_model(repo)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert_same_ids(TokenizerDriver(build_dir, folder), reference, mixed_text(2, CHARACTERS, ("<|endoftext|>",)))


@pytest.mark.parametrize("name", ["gemma3", "gemma4"])
def test_gemma_reads_a_users_html_and_indentation_as_it_was_trained_to(build_dir, tmp_path, name):
    family = FAMILIES[name]()
    text = "<table>\n\n    <b>x</s>\t\t</td>" + " " * 40
    ids = family.reference.encode(text, add_special_tokens=False).ids
    for ours in both_files(build_dir, tmp_path, family):
        assert ours.encode_marked([("", text)]) == [ids]
        assert ours.decode([ids]) == [text]


def test_gemma4_markers_from_gguf(build_dir, tmp_path):
    family = gemma4()
    id_of = family.reference.token_to_id
    ours = both_files(build_dir, tmp_path, family)[1]
    assert ours.encode_with_bos_eos("") == [id_of("<bos>")]
    assert ours.markers() == ("<bos>", "<turn|>", sorted(map(id_of, ["<eos>", "<turn|>", "<|tool_response>"])))
    markers = ["<eos>", "<|turn>", "<|think|>", *GEMMA4_VISIBLE[:3]]
    assert not set(map(id_of, markers)) & set(ours.encode_marked([("", "".join(markers))])[0])
