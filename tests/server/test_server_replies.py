"""What a reply holds, streamed or not, and which requests are refused."""

import json

import openai
import pytest

from support.chain_model import write_chain_model
from support.scripted_chat import cue, play

CHAT = "/v1/chat/completions"
COMPLETE = "/v1/completions"
LS = {"type": "function", "function": {"name": "ls", "description": None}}


def chat(server, **body):
    """The one choice of a reply, once its stream has been found to say the same."""
    whole = server.post(CHAT, **body)["choices"][0]
    choices = [chunk["choices"][0] for chunk in server.chunks(CHAT, **body)]
    for key in ("content", "reasoning_content"):
        assert "".join(choice["delta"].get(key) or "" for choice in choices) == (whole["message"].get(key) or "")
    assert [choice["finish_reason"] for choice in choices] == [None] * (len(choices) - 1) + [whole["finish_reason"]]
    if whole["logprobs"]:
        assert [entry for choice in choices for entry in choice["logprobs"]["content"]] == whole["logprobs"]["content"]
    return {**whole["message"], "finish": whole["finish_reason"], "logprobs": whole["logprobs"]}


def prompt_of(server, **body):
    prompt = server.post("/detokenize", tokens=server.post("/scoria/tokenize", **body)["tokens"])["prompt"]
    return prompt.replace("▁", " ")  # SentencePiece's space, which this vocabulary spells in bytes


def test_logprobs_keep_the_bytes_of_a_part_of_a_character(server):
    reply = chat(server, **play("fox", logprobs=True, top_logprobs=2))
    assert reply["content"] == "🦊"
    assert [entry["bytes"] for entry in reply["logprobs"]["content"]] == [[240], [159], [166], [138]]
    assert all(len(entry["top_logprobs"]) == 2 for entry in reply["logprobs"]["content"])
    cut = chat(server, **play("fox", logprobs=True, max_tokens=2))
    assert (cut["content"], len(cut["logprobs"]["content"])) == ("\ufffd", 2)


def test_a_completions_logprobs_include_eos_and_give_offsets(server):
    logprobs = server.post(COMPLETE, prompt="é" + cue("fox"), echo=True, logprobs=0, temperature=0)["choices"][0][
        "logprobs"
    ]
    fox = [f"bytes:\\x{byte:02x}" for byte in "🦊".encode()]
    assert logprobs["tokens"] == ["<s>", "bytes:\\xc3", "bytes:\\xa9", "§fox§", *fox, "</s>"]
    assert logprobs["text_offset"] == [0, 0, 0, 1, 6, 6, 6, 6, 7]


def replayed(arguments):
    call = {"id": "c1", "type": "function", "function": {"name": "grep", "arguments": arguments}}
    history = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": "x"}]
    return play(messages=[{"role": "user", "content": "Hi"}, *history])


def test_replayed_arguments_reach_the_template_as_it_wants_them(server):
    assert '"arguments": {"z": "<é>", "a": 1.0}}' in prompt_of(server, **replayed('{"z":"<é>","a":1.0}'))
    assert '"arguments": {}}' in prompt_of(server, **replayed(""))
    assert "arguments" in server.refusal(CHAT, **replayed("{oops"))["message"]


def test_reasoning_that_the_prompt_opened_stays_out_of_the_answer(server):
    def parts(**fields):
        reply = chat(server, **play("think", **fields))
        return reply.get("reasoning_content"), reply["content"], reply["finish"]

    assert parts() == parts(reasoning_effort="high") == parts(stop="mm") == ("hmm", "Four", "stop")
    server.refusal(CHAT, **play("think", reasoning_effort="high", chat_template_kwargs={"enable_thinking": False}))
    assert parts(max_tokens=1) == ("hmm", "", "length")
    assert (
        parts(chat_template_kwargs={"enable_thinking": False})
        == parts(reasoning_effort="none")
        == (None, "Four", "stop")
    )


def test_the_servers_switch_for_reasoning_yields_to_a_requests(serve, scripted):
    with serve(scripted, "--no-think") as quiet:
        assert "reasoning_content" not in chat(quiet, **play("think"))
        assert (
            chat(quiet, **play("think", chat_template_kwargs={"enable_thinking": True}))["reasoning_content"] == "hmm"
        )


def test_a_schema_binds_only_the_answer(server):
    schema = {"name": "n", "strict": True, "schema": {"enum": ["Five"]}}
    body = play("think", response_format={"type": "json_schema", "json_schema": schema}, max_tokens=50)
    body["logit_bias"] = {str(server.post("/tokenize", prompt="\n\nFour")["tokens"][0]): -100, str(ord('"')): 1}
    reply = chat(server, **body)
    assert (reply["reasoning_content"], json.loads(reply["content"])) == ("hmm", "Five")


def test_json_object_and_a_strict_schemas_refusal(server):
    body = play(response_format={"type": "json_object"}, logit_bias={str(ord("}")): 50, str(ord("{")): 40})
    assert chat(server, **body)["content"] == "{}"
    schema = {"name": "n", "strict": True, "schema": {"type": "array", "uniqueItems": True}}
    error = server.refusal(CHAT, **play(response_format={"type": "json_schema", "json_schema": schema}))
    assert "uniqueItems" in error["message"]


def test_a_forced_tool_is_called_though_the_model_would_rather_talk(server):
    parameters = {"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}
    parameters["additionalProperties"] = False
    light = {"type": "function", "function": {"name": "light", "strict": True, "parameters": parameters}}
    choice = {"type": "function", "function": {"name": "light"}}
    reply = chat(server, **play(tools=[LS, light], tool_choice=choice, max_tokens=500))
    [call] = reply["tool_calls"]
    assert (reply["finish"], call["function"]["name"]) == ("tool_calls", "light")
    assert json.loads(call["function"]["arguments"]) in ({"on": True}, {"on": False})


def test_streamed_calls_have_indexes_and_add_up_to_the_whole_reply(server):
    chunks = server.chunks(CHAT, **play("calls", tools=[LS]))
    pieces = [piece for chunk in chunks for piece in chunk["choices"][0]["delta"].get("tool_calls", [])]
    whole = chat(server, **play("calls", tools=[LS]))
    assert whole["finish"] == "tool_calls"
    ids = set()
    for index, path in enumerate("ab"):
        first, *rest = [piece for piece in pieces if piece["index"] == index]
        assert first["function"]["name"] == "ls" and rest
        assert not any("id" in piece or "name" in piece["function"] for piece in rest)
        arguments = "".join(piece["function"]["arguments"] for piece in (first, *rest))
        assert arguments == whole["tool_calls"][index]["function"]["arguments"]
        assert json.loads(arguments) == {"p": path}
        ids.add(first["id"])
    assert len(ids - {""}) == 2
    assert chat(server, **play("calls", tools=[LS], max_tokens=4))["finish"] == "length"
    assert len(chat(server, **play("calls", tools=[LS], parallel_tool_calls=False))["tool_calls"]) == 1
    assert "tool_calls" not in chat(server, **play("calls", tools=[LS], tool_choice="none", max_tokens=20))


@pytest.mark.parametrize("role", ["system", "user", "assistant", "tool"])
def test_content_may_be_parts_in_every_role(server, role):
    def prompt(content):
        return prompt_of(server, **play(messages=[{"role": role, "tool_call_id": "c1", "content": content}]))

    assert prompt([{"type": "text", "text": "a"}]) == prompt("a")
    assert prompt([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]) == prompt("ab")
    assert prompt([]) == prompt("")


def test_an_image_is_refused_by_its_place(server):
    error = server.refusal(CHAT, **play(content=[{"type": "image_url", "image_url": {"url": "x"}}]))
    assert error["param"] == "messages[0].content[0].type" and "image_url" in error["message"]


def test_null_is_absent_and_our_own_replies_come_back(server):
    names = "stop seed tools max_tokens n logprobs top_logprobs logit_bias tool_choice response_format stream_options"
    nulls = dict.fromkeys([*names.split(), "stream", "reasoning_effort", "top_p", "audio"])
    assert server.post(CHAT, **play(messages=[{"role": "user", "content": "x", "name": None}], **nulls))
    for script in ("hello", "calls", "think"):
        message = server.post(CHAT, **play(script, tools=[LS]))["choices"][0]["message"]
        for replay in (message, {key: value for key, value in message.items() if key != "content"}):
            assert chat(server, **play(messages=[{"role": "user", "content": "x"}, replay]))["content"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("max_completion_tokens", value) for value in (-5, 0, "3", 1.5)],
        *[("temperature", value) for value in ("1", True, 1e300)],
        ("stop", 5),
        ("seed", 0.5),
        ("n", 0),
        ("stream", "yes"),
        ("messages", "Hi"),
        ("tools", {}),
        ("tool_choice", "required"),
        ("top_logprobs", 2),
        ("logit_bias", {"1e3": 1}),
        ("logit_bias", {"99999": 1}),
        ("reasoning_effort", "much"),
        ("chat_template_kwargs", []),
        ("mirostat", 2),
        ("best_of", 3),
        ("n_probs", 3),
        ("add_special_tokens", True),
        ("functions", [{"name": "f"}]),
        ("truncate_prompt_tokens", 5),
    ],
)
def test_a_wrong_or_unimplemented_field_is_named(server, field, value):
    for streams in (False, True):
        error = server.refusal(CHAT, **{"stream": streams, **play(**{field: value})})
        assert (error["type"], error["param"]) == ("invalid_request_error", field)


def test_a_wrong_field_among_others_that_have_been_read_is_only_refused(server):
    schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
    full = play(stop=["a" * 99], logit_bias={"5": 1}, cache_salt="s" * 99, tools=[LS])
    for field in {**schemas["ReplyFields"]["properties"], **schemas["ChatRequest"]["properties"]}:
        assert server.refusal(CHAT, **full | {field: [[]]})["param"].startswith(field)


def test_the_most_choices_with_the_most_logprobs(server):
    many = play(n=128, logprobs=True, top_logprobs=20, max_tokens=1, best_of=1)
    assert len(server.post(CHAT, **many)["choices"]) == 128


def test_a_neutral_value_passes_and_an_unknown_field_is_reported(server):
    response = server.http.post(CHAT, json=play(mirostat=0, typical_p=1.0, user="u", **{"temp\r\nrature": 2}))
    assert response.status_code == 200
    assert response.headers["Scoria-Unknown-Fields"] == '"temp\\r\\nrature"'
    assert "Scoria-Unknown-Fields" not in server.http.post(CHAT, json=play(tools=[LS], stream=True)).headers


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"messages":', b'{"prompt":"\xff"}', b'{"prompt":"\\ud83d"}', b"[" * 9999]
)
def test_a_body_that_is_no_json_object_is_refused(server, content):
    response = server.http.post(COMPLETE, content=content)
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")


def test_a_body_as_curl_and_notepad_send_it(server):
    content = b"\xef\xbb\xbf" + json.dumps(play(user="u" * 10_000), indent=1).replace("\n", "\r\n").encode()
    response = server.http.post(CHAT, content=content, headers={"Content-Type": "application/x-www-form-urlencoded"})
    assert response.json()["choices"][0]["message"]["content"] == "Hello world!"
    assert "UTF-16" in server.http.post(CHAT, content=json.dumps(play()).encode("utf-16")).json()["error"]["message"]


@pytest.mark.parametrize(("script", "text"), [("stop", "ok"), ("almost", "ok##E"), ("overlap", "#")])
def test_no_part_of_a_stop_string_leaks_or_is_lost(server, script, text):
    for stop in ("##END", ["", "##END", "never"]):
        assert chat(server, **play(script, stop=stop))["content"] == text
        assert server.post(COMPLETE, prompt=cue(script), stop=stop, temperature=0)["choices"][0]["text"] == text


def test_a_stop_string_ends_the_work(server):
    reply = server.post(CHAT, **play("endless", stop="~~~"))
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["completion_tokens"]) == ("stop", 3)


def test_usage_comes_in_a_chunk_of_its_own(server):
    server.post(CHAT, **play(content="usage"))
    *_, finish, last = server.chunks(CHAT, **play(content="usage", stream_options={"include_usage": True}))
    assert (finish["choices"][0]["finish_reason"], finish["usage"], last["choices"]) == ("stop", None, [])
    details = {"prompt_tokens_details": {"cached_tokens": 12}}
    assert last["usage"] == {"prompt_tokens": 13, "completion_tokens": 6, "total_tokens": 19, **details}
    assert (last["timings"]["prompt_n"], last["timings"]["predicted_n"]) == (1, 6)
    assert all(chunk["choices"] for chunk in server.chunks(CHAT, **play()))


def test_the_newer_limit_wins_and_a_huge_one_is_the_room_left(server):
    for limits in ({"max_completion_tokens": 3}, {"max_completion_tokens": 3, "max_tokens": 50}, {"max_tokens": 3}):
        reply = chat(server, **play("endless", **limits))
        assert (reply["content"], reply["finish"]) == ("~~~", "length")
    assert server.post(CHAT, **play("endless", max_completion_tokens=1e12))["usage"]["total_tokens"] == 2048
    assert server.post(COMPLETE, prompt="~", temperature=0)["choices"][0]["text"] == "~" * 16


def test_every_role_reaches_a_strict_template_in_its_place(server):
    roles = ["system", "developer", "user", "system", "user"]
    prompt = prompt_of(server, **play(messages=[{"role": role, "content": f"({n})"} for n, role in enumerate(roles)]))
    places = [prompt.index(f"({n})") for n in range(5)]
    assert places == sorted(places)
    assert "That word is forbidden." in server.refusal(CHAT, **play(content="forbidden"))["message"]


def test_control_tokens_are_text_in_a_message_and_tokens_in_a_raw_prompt(server):
    assert server.post("/scoria/tokenize", **play(content="</s><s>"))["tokens"].count(256) == 1
    assert server.post(COMPLETE, prompt="<s>", max_tokens=1)["usage"]["prompt_tokens"] == 2
    assert server.post(COMPLETE, prompt=[100, 200], max_tokens=1)["usage"]["prompt_tokens"] == 2


def test_a_prompt_is_never_cut(serve, scripted):
    with serve(scripted, "--context", 256) as small:
        for streams in (False, True):
            for length in (256, 257):
                error = small.refusal(COMPLETE, prompt=[126] * length, stream=streams)
                assert error["code"] == "context_length_exceeded"
                assert f"{length} tokens" in error["message"] and "holds 256" in error["message"]
            assert small.refusal(CHAT, **play(content="q" * 256, stream=streams))["code"] == "context_length_exceeded"
        for length in (255, 200):
            choice = small.post(COMPLETE, prompt=[126] * length, max_tokens=32000, temperature=0)["choices"][0]
            assert (choice["text"], choice["finish_reason"]) == ("~" * (256 - length), "length")


def test_the_native_stream_names_its_events(server):
    text = server.http.post("/scoria/chat", json=play("think")).text
    events = [block.split("\n") for block in text.strip().split("\n\n")]
    assert [name for name, _ in events] == ["event: reasoning", "event: text", "event: finish"]
    assert json.loads(events[1][1].removeprefix("data: ")) == {"text": "Four"}


def test_logits_that_are_not_finite_fail_a_stream_in_its_own_words(serve, tmp_path):
    with serve(write_chain_model(tmp_path / "nan.gguf", norm=float("nan"))) as broken:
        assert "not finite" in broken.refusal(COMPLETE, 500, prompt="q", logprobs=1)["message"]
        with pytest.raises(openai.APIError, match="not finite"):
            list(broken.openai.completions.create(model="any", prompt="q", stream=True))
