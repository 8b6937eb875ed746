"""Requests shaped as llama.vim's, Continue's and Open WebUI's."""

import json
from concurrent.futures import ThreadPoolExecutor

import gguf
import pytest
import tokenizers

from support import reference_models as reference
from support.chain_model import BOS, EOS, VOCABULARY, write_chain_model
from support.scripted_chat import play
from support.serving import Server

MARKS = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|repo_name|>", "<|file_sep|>", "<|fim_pad|>"]
PREFIX, SUFFIX, MIDDLE, REPOSITORY, FILE, PAD = range(VOCABULARY, VOCABULARY + len(MARKS))
SUGGESTION = "a\n\tb c"  # and then padding, after which the model would go on for ever
CONTEXT = 256


@pytest.fixture(scope="module")
def coder(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("coder")
    chains = [[MIDDLE, *SUGGESTION.encode(), PAD, *b"xx"]]
    model = write_chain_model(folder / "coder.gguf", chains=chains, added=MARKS, added_type=gguf.TokenType.CONTROL)
    with Server(build_dir / "scoria", folder, model, "--context", CONTEXT) as server:
        yield server


def llama_vim(**fields):
    return {
        "id_slot": 0,
        "input_prefix": "before\n",
        "input_suffix": "\n<|fim_pad|>\n",
        "input_extra": [{"text": "other\n", "time": [1, 2], "filename": "o.c"}],
        "prompt": "line",
        "n_predict": 128,
        "stop": [],
        "n_indent": 0,
        "top_k": 40,
        "top_p": 0.9,
        "stream": False,
        "samplers": ["top_k", "top_p", "infill"],
        "cache_prompt": True,
        "t_max_prompt_ms": 500,
        **fields,
    }


def assert_cached(server, count, tokens):
    """That an earlier request, whose prompt had `count` tokens, had these."""
    assert count == len(tokens) == server.post("/completion", prompt=tokens, n_predict=0)["timings"]["cache_n"] + 1


def test_llama_vim_gets_its_suggestion_and_statistics(coder):
    wanted = ["content", "timings/prompt_n", "timings/predicted_per_token_ms", "truncated", "tokens_cached"]
    response = coder.http.post("/infill", json=llama_vim(response_fields=wanted, t_max_predict_ms=10**8))
    assert '"content":"' in response.text and "Scoria-Unknown-Fields" not in response.headers
    assert (set(response.json()), response.json()["content"]) == (set(wanted), SUGGESTION)


def test_the_prompt_has_llama_cpps_layout_and_no_control_token_from_a_file(coder):
    reply = coder.post("/infill", **llama_vim())
    extra = [REPOSITORY, *b"myproject\n", FILE, *b"o.c\nother\n", FILE, *b"filename\n"]
    gap = [PREFIX, *b"before\nline", SUFFIX, *b"\n<|fim_pad|>\n", MIDDLE]
    assert_cached(coder, reply["tokens_evaluated"], [BOS, *extra, *gap])
    assert (reply["stop_type"], reply["truncated"]) == ("eos", False)


def test_no_tokens_only_warms_the_cache(coder):
    extra = [{"filename": "new.c", "text": "w" * 80}]
    warming = llama_vim(input_prefix="", input_suffix="", prompt="", input_extra=extra, n_predict=0, samplers=[])
    assert coder.post("/infill", **warming, response_fields=[""]) == {}
    assert coder.post("/infill", **llama_vim(input_extra=extra))["timings"]["cache_n"] > 100


@pytest.mark.parametrize(("indent", "content", "stop_type"), [(1, SUGGESTION, "eos"), (2, "a\n\t", "limit")])
def test_a_suggestion_ends_where_it_leaves_its_block(coder, indent, content, stop_type):
    reply = coder.post("/infill", **llama_vim(n_indent=indent))
    assert (reply["content"], reply["stop_type"]) == (content, stop_type)


def test_a_suggestion_ends_with_a_line_once_time_is_up(serve, tmp_path):
    model = write_chain_model(tmp_path / "lines.gguf", chains=[b"ab\na"])
    with serve(model, "--context", 100_000, "--cache-contexts", 1) as server:
        reply = server.post("/completion", prompt="a", t_max_predict_ms=1, temperature=0)
        assert (reply["content"][-2:], reply["stop_type"]) == ("b\n", "limit") and reply["tokens_predicted"] < 50_000
        assert "Qwen2.5-Coder" in server.refusal("/infill", **llama_vim())["message"]


def test_what_does_not_fit_is_cut_far_from_the_gap_and_reported(coder):
    extra = [{"filename": name, "text": name * 70} for name in "12"]
    request = llama_vim(input_extra=extra, input_prefix="f" * 500, input_suffix="near" + "f" * 500, n_predict=10)
    reply = coder.post("/infill", **request)
    head = [BOS, REPOSITORY, *b"myproject\n", FILE, *b"2\n", *b"2" * 70, FILE, *b"filename\n"]
    room = CONTEXT - 10 - len(head) - 3
    prefix, suffix = b"line".rjust(room - room // 4, b"f"), b"near".ljust(room // 4, b"f")
    assert_cached(coder, reply["tokens_evaluated"], [*head, PREFIX, *prefix, SUFFIX, *suffix, MIDDLE])
    assert (reply["content"], reply["truncated"]) == (SUGGESTION, True)


def drawn(server, logits, **fields):
    """The first tokens that 40 seeds give, of a model that has these logits."""
    bias = {token if isinstance(token, int) else ord(token): 80 + logit for token, logit in logits.items()}
    request = {"prompt": "x", "n_predict": 1, "logit_bias": bias, **fields}
    return {server.post("/completion", **request, seed=seed)["content"] for seed in range(40)}


def test_samplers_run_in_the_requests_order(coder):
    logits, settings = {"p": 0, "q": -1}, {"temperature": 4, "min_p": 0.5, "top_p": 0.7}  # 73 to 27, or hot 56 to 44
    assert drawn(coder, logits, samplers=[], **settings) == {"p", "q"}
    for step in ("min_p", "top_p"):
        assert drawn(coder, logits, samplers=[step, "temperature"], **settings) == {"p"}
        assert drawn(coder, logits, samplers=["temperature", step], **settings) == {"p", "q"}


@pytest.mark.parametrize(
    ("logits", "contents"),
    [
        ({"p": 0, "q": -1}, {"p"}),
        ({"p": 0, "q": -0.2}, {"p", "q"}),
        ({"p": 0, EOS: -1.5}, {""}),
        (dict.fromkeys("pqrstu", 0), {""}),
    ],
)
def test_the_infill_sampler_stops_when_the_model_is_unsure(coder, logits, contents):
    assert drawn(coder, logits, samplers=["top_k", "top_p", "infill"], top_p=0.99) == contents


def test_continue_streams_from_both_providers(coder):
    prompt = "<|fim_prefix|>p<|fim_suffix|>s<|fim_middle|>"
    *pieces, last = coder.events(
        "/completion", prompt=prompt, n_predict=4096, temperature=0.01, stop=["b c"], mirostat=0
    )
    assert "".join(piece["content"] for piece in pieces) == "a\n\t" and not any(piece["stop"] for piece in pieces)
    assert (last["stop"], last["stop_type"], last["stopping_word"]) == (True, "word", "b c")
    chunks = coder.chunks("/v1/completions", model="any", prompt=prompt, max_tokens=4096, temperature=0.01)
    assert "".join(chunk["choices"][0]["text"] for chunk in chunks) == SUGGESTION


def test_a_control_tokens_name_may_be_a_stop_string(coder):
    reply = coder.post("/completion", prompt="b", stop=["<|fim_pad|>"], temperature=0)
    assert (reply["content"], reply["stopping_word"]) == (" c", "<|fim_pad|>")


def test_a_json_schema_binds_a_completion(coder):
    assert json.loads(coder.post("/completion", prompt="x", json_schema={"enum": [[1]]})["content"]) == [1]


def test_suffix_on_openais_completions(coder):
    reply = coder.openai.completions.create(model="any", prompt="pre", suffix="post", temperature=0)
    assert (reply.choices[0].text, reply.choices[0].finish_reason) == (SUGGESTION, "stop")
    assert_cached(coder, reply.usage.prompt_tokens, [BOS, PREFIX, *b"pre", SUFFIX, *b"post", MIDDLE])
    assert coder.refusal("/v1/completions", prompt="p" * CONTEXT, suffix="s")["code"] == "context_length_exceeded"


@pytest.mark.parametrize(
    ("marks", "layout"),
    [
        (["<fim_prefix>", "<fim_suffix>", "<fim_middle>"], [2, 0, 3, 1, 4]),
        (["<\uff5cfim▁begin\uff5c>", "<\uff5cfim▁hole\uff5c>", "<\uff5cfim▁end\uff5c>"], [2, 0, 3, 1, 4]),
        (["▁<PRE>", "▁<SUF>", "▁<MID>"], [2, 0, 3, 1, 4]),
        (["[PREFIX]", "[SUFFIX]", "[MIDDLE]"], [3, 1, 2, 0]),
    ],
)
def test_a_folders_tokens_are_found_by_their_names(serve, tmp_path, marks, layout):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"p": 0, "s": 1}, []))
    decoders = tokenizers.decoders
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.Fuse()])
    tokenizer.add_special_tokens(marks)
    tokenizer.save(str(reference.save(reference.tiny_model("llama"), tmp_path / "model") / "tokenizer.json"))
    with serve(tmp_path / "model") as server:
        assert_cached(
            server, server.post("/infill", input_prefix="p", input_suffix="s", n_predict=0)["tokens_evaluated"], layout
        )


def test_a_gguf_files_keys_name_its_tokens(serve, tmp_path):
    keys = {"fim_pre": 1, "fim_suf": 2, "middle": 3}
    with serve(write_chain_model(tmp_path / "keys.gguf", token_ids=keys)) as server:
        reply = server.post("/infill", input_prefix="p", input_suffix="s", input_extra=[{"text": "e"}], n_predict=0)
        assert_cached(server, reply["tokens_evaluated"], [BOS, *"\n\n---▁snippet▁---\n\ne".encode(), *b"\1p\2s\3"])


@pytest.mark.parametrize(
    ("field", "value", "place"),
    [
        ("input_prefix", None, "input_prefix"),
        ("input_extra", [{"filename": "f"}], "input_extra[0].text"),
        ("samplers", ["top_k", "adaptive_p"], "samplers[1]"),
        ("samplers", ["infill"], "samplers[0]"),
        ("n_predict", -2, "n_predict"),
        ("n_probs", 3, "n_probs"),
        ("grammar", 'root ::= "a"', "grammar"),
    ],
)
def test_a_wrong_or_unimplemented_field_is_named(coder, field, value, place):
    assert coder.refusal("/infill", **llama_vim(**{field: value}))["param"] == place


def test_open_webuis_side_requests_leave_the_chat_cached(server):
    def ask(content, **fields):
        headers = {"Host": f"host.docker.internal:{server.port}"}
        response = server.http.post("/v1/chat/completions", json=play(content=content, **fields), headers=headers)
        assert response.status_code == 200
        return response.text

    chat = "A long chat. " * 80
    ask(chat, stream=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda task: ask(f"### Task: {task}\n{chat}", max_tokens=1000), ["title", "tags", "queries"]))
    last = json.loads(ask(chat, stream=True, stream_options={"include_usage": True}).split("data: ")[-2])
    assert (last["timings"]["prompt_n"], last["timings"]["predicted_n"]) == (1, last["usage"]["completion_tokens"])
