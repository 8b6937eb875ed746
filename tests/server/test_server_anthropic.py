"""Anthropic's routes, through the official package and with requests shaped as Claude Code's."""

import json
import re

import anthropic
import httpx2
import pytest

from support.scripted_agent import LS_SCHEMA, assert_cached_as_chat, chat_call, function

MESSAGES = "/v1/messages"
LS = {"name": "ls", "input_schema": LS_SCHEMA}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def client_of(server, key):
    return anthropic.Anthropic(
        base_url=server.url, api_key=key, max_retries=0, http_client=httpx2.Client(trust_env=False)
    )


@pytest.fixture(scope="module")
def client(agent_server):
    with client_of(agent_server, agent_server.key) as opened:
        yield opened


def ask(plan, **fields):
    return {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": [{"role": "user", "content": plan}], **fields}


def text(words):
    return {"type": "text", "text": words}


def answer(client, **request):
    """The streamed message, once it is known to equal the whole one."""

    def essence(message):
        anthropic.types.Message.model_validate(message.to_dict())
        blocks = [block.model_dump(exclude={"id"}, exclude_none=True) for block in message.content]
        return blocks, message.stop_reason, message.stop_sequence, message.usage.output_tokens

    with client.messages.stream(**request) as stream:
        streamed = stream.get_final_message()
    assert essence(streamed) == essence(client.messages.create(**request))
    return streamed


def prompt_tokens(usage):
    return usage["input_tokens"] + usage["cache_read_input_tokens"]


def test_a_streamed_tool_loop_of_two_rounds(client):
    request = ask("look calls hello", tools=[LS], thinking={"type": "adaptive"})
    rounds = []
    while (message := answer(client, **request)).stop_reason == "tool_use":
        rounds.append(message.content)
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": "x"}
            for b in message.content
            if b.type == "tool_use"
        ]
        request["messages"] += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
    (thinking, remark, first), (second, third) = rounds
    assert (thinking.thinking, remark.text) == ("I should look", "Looking.") and thinking.signature
    assert [(call.name, call.input) for call in (first, second, third)] == [("ls", {"p": p}) for p in "aab"]
    assert len({first.id, second.id, third.id}) == 3
    assert (message.content[0].text, message.stop_reason) == ("Hello world!", "end_turn")


def claude_code(checksum, **fields):
    history = [
        {"role": "user", "content": [text("look hello"), IMAGE]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "So.", "signature": "another server's"},
                {"type": "redacted_thinking", "data": "AAAA"},
                {"type": "tool_use", "id": "toolu_1", "name": "ls", "input": {"p": "é"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": True, "content": [text("No"), IMAGE]},
                {**text("Go on"), "cache_control": {"type": "ephemeral"}},
            ],
        },
        {"role": "system", "content": "Late"},
    ]
    return {
        "model": "claude-opus-4-6",
        "max_tokens": 32_000,
        "system": [text(f"x-anthropic-billing-header: cc_version=2.1; cch={checksum};"), text("One"), text("Two")],
        "messages": history,
        "tools": [{**LS, "eager_input_streaming": True}, {"type": "web_search_20250305", "name": "web_search"}],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "max"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "metadata": {"user_id": "u"},
        **fields,
    }


def test_claude_codes_request_means_what_its_chat_request_does(agent_server):
    for path in (MESSAGES, MESSAGES + "/count_tokens"):
        body = claude_code("1") | ({} if path == MESSAGES else {"max_tokens": None, "metadata": None})
        response = agent_server.http.post(path + "?beta=true", json=body, headers={"anthropic-beta": "new-2031"})
        assert response.status_code == 200 and "Scoria-Unknown-Fields" not in response.headers
    image = "[Here was an image, which this model cannot read.]"
    messages = [
        {"role": "system", "content": "One\n\nTwo"},
        {"role": "user", "content": f"look hello\n\n{image}"},
        {"role": "assistant", "reasoning_content": "So.", "tool_calls": [chat_call("ls", {"p": "é"})]},
        {"role": "tool", "content": f"Error: No\n\n{image}"},
        {"role": "user", "content": "Go on\n\nLate"},
    ]
    assert_cached_as_chat(agent_server, response.json()["input_tokens"], messages=messages, tools=[function("ls")])


def test_a_changing_billing_header_leaves_the_prompt_cached(agent_server):
    first, second = (agent_server.events(MESSAGES, **claude_code(checksum)) for checksum in ("a81f", "0c2e77"))
    usage = second[-2]["usage"]
    assert usage["input_tokens"] == 1
    assert prompt_tokens(usage) == prompt_tokens(first[-2]["usage"]) == second[0]["message"]["usage"]["input_tokens"]
    as_one_text = claude_code("", system="x-anthropic-billing-header: cch=5;\nOne\n\nTwo")
    assert agent_server.post(MESSAGES, **as_one_text)["usage"] == usage


@pytest.mark.parametrize(
    ("plan", "thinking", "thoughts"),
    [
        ("ponder", {"type": "enabled", "budget_tokens": 7}, ["z" * 7]),
        ("accents", {"type": "enabled", "budget_tokens": 3}, ["ññ"]),  # no character is cut in two
        ("ponder", {"type": "disabled"}, []),
    ],
)
def test_reasoning_ends_at_its_budget_and_the_answer_follows(client, plan, thinking, thoughts):
    message = answer(client, **ask(plan, thinking=thinking))
    assert [block.thinking for block in message.content[:-1]] == thoughts
    assert (message.content[-1].text, message.stop_reason) == ("Four", "end_turn")


def test_a_budget_and_a_schema_hold_together(client):
    output = {"format": {"type": "json_schema", "schema": {"const": 1}}}
    request = ask("ponder", thinking={"type": "enabled", "budget_tokens": 4}, output_config=output)
    thinking, reply = answer(client, **request, extra_body={"temperature": 0}).content
    assert (thinking.thinking, json.loads(reply.text)) == ("zzzz", 1)


def test_omitted_thinking_comes_back_in_its_signature(client):
    def count_after(display):
        request = ask("look", thinking={"type": "adaptive", "display": display})
        content = answer(client, **request).content
        history = [*request["messages"], {"role": "assistant", "content": content}, {"role": "user", "content": "?"}]
        return content[0].thinking, client.messages.count_tokens(model="any", messages=history).input_tokens

    (shown, count), omitted = count_after("summarized"), count_after("omitted")
    assert (shown, omitted) == ("I should look", ("", count))


def test_each_ending_has_its_reason(client):
    def ending(plan, **fields):
        message = answer(client, **ask(plan, **fields))
        return "".join(block.text for block in message.content), message.stop_reason, message.stop_sequence

    assert ending("stop", stop_sequences=["never", "##END"]) == ("ok", "stop_sequence", "##END")
    assert ending("almost", stop_sequences=["##END"]) == ("ok##E", "end_turn", None)
    assert ending("hello", max_tokens=2) == ("Hello", "max_tokens", None)
    assert ending("hello", max_tokens=0) == ("", "max_tokens", None)
    assert ending("endless " + "." * 2000)[1] == "model_context_window_exceeded"


def test_a_call_that_is_cut_off_keeps_its_text(agent_server):
    message = agent_server.post(MESSAGES, **ask("calls", tools=[LS], max_tokens=4))
    assert (message["content"][0]["input"], message["stop_reason"]) == (
        {"malformed_arguments": '{"p": "a'},
        "max_tokens",
    )


def test_a_last_assistant_message_is_continued(client, server):
    request = ask("hello", max_tokens=3)
    request["messages"].append({"role": "assistant", "content": "So ~"})
    assert answer(client, **request).content[0].text == "~~~"
    after_open_reasoning = server.post(MESSAGES, **request, chat_template_kwargs={"enable_thinking": True})
    assert after_open_reasoning["content"] == [text("~~~")]


def test_tool_choice(agent_server):
    def inputs(plan, choice, tool=LS):
        message = agent_server.post(MESSAGES, **ask(plan, tools=[tool], tool_choice=choice, temperature=0))
        return [block["input"] for block in message["content"] if block["type"] == "tool_use"]

    huge = {"type": "object", "properties": {"p": {"type": "string", "maxLength": 524_288, "format": "odd"}}}
    assert inputs("calls", {"type": "any"}, {**LS, "input_schema": huge}) == [{"p": "a"}, {"p": "b"}]
    assert inputs("calls", {"type": "auto", "disable_parallel_tool_use": True}) == [{"p": "a"}]
    assert inputs("calls", {"type": "tool", "name": "ls"}) == [{"p": "a"}]
    assert inputs("calls", {"type": "none"}) == []


@pytest.mark.parametrize("streams", [False, True])
def test_overflow_is_worded_so_that_claude_code_compacts(client, streams):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        client.messages.create(**ask("q" * 3000), stream=streams)
    error = refusal.value.body["error"]
    count = client.messages.count_tokens(model="any", messages=ask("q" * 3000)["messages"]).input_tokens
    assert error["type"] == "invalid_request_error"
    assert re.match(rf"prompt is too long: {count} tokens > 2047 maximum", error["message"])


def test_either_header_may_hold_the_key(agent_server):
    key = agent_server.key
    for bearer, plain in [(key, "stale"), ("stale", key)]:
        headers = {"Authorization": f"Bearer {bearer}", "x-api-key": plain}
        assert agent_server.http.post(MESSAGES, json=ask("hello"), headers=headers).status_code == 200
    with client_of(agent_server, "wrong") as stranger, pytest.raises(anthropic.AuthenticationError) as refusal:
        stranger.messages.create(**ask("hello"))
    assert (refusal.value.body["type"], refusal.value.body["error"]["type"]) == ("error", "authentication_error")


def test_every_error_has_anthropics_shape(agent_server):
    http = agent_server.http
    for response, kind in [
        (http.post(MESSAGES, content="{"), "invalid_request_error"),
        (http.get(MESSAGES), "invalid_request_error"),
        (http.post(MESSAGES, json=ask("hello"), headers={"Origin": "http://other.test"}), "permission_error"),
        (http.get(MESSAGES + "/batches"), "not_found_error"),
    ]:
        assert anthropic.types.ErrorResponse.model_validate(response.json()).error.type == kind


@pytest.mark.parametrize(
    ("field", "value", "place"),
    [
        ("messages", [], "messages"),
        ("messages", [{"role": "tool", "content": "x"}], "messages[0].role"),
        ("messages", [{"role": "user", "content": [{"type": "txet"}]}], "messages[0].content[0].type"),
        ("system", 5, "system"),
        ("thinking", {"type": "enabled"}, "thinking.budget_tokens"),
        ("tools", [{"type": "web_search_20250305", "name": "web_search"}], "tools[0].type"),
        ("tools", [LS, {"type": "bash_20250124", "name": "bash"}], "tools[1].type"),
        ("tool_choice", {"type": "some"}, "tool_choice.type"),
        ("stop_sequences", [1], "stop_sequences[0]"),
        ("mcp_servers", [{}], "mcp_servers"),
        ("output_config", {"effort": "much"}, "output_config.effort"),
    ],
)
def test_a_wrong_or_unimplemented_field_is_named(agent_server, field, value, place):
    assert f", {place} is " in agent_server.refusal(MESSAGES, **ask("hello", **{field: value}))["message"]
