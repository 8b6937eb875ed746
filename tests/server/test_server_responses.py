"""/v1/responses, through the official packages and with requests shaped as Codex CLI's."""

import asyncio
import json
import re

import agents
import httpx
import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

from support.scripted_agent import LS_SCHEMA, assert_cached_as_chat, chat_call, function
from support.serving import VAST

RESPONSES = "/v1/responses"
LS = {"type": "function", "name": "ls", "parameters": LS_SCHEMA, "strict": False}
LARK = {"type": "grammar", "syntax": "lark", "definition": 'start: "*** Begin"'}
CODEX_TOOLS = [
    LS,
    {"type": "web_search", "external_web_access": False},
    {"type": "custom", "name": "apply_patch", "description": "Edits.", "format": LARK},
    {"type": "namespace", "name": "mcp__files__", "description": "Files.", "tools": [{**LS, "name": "read"}]},
]


def message(role, *parts):
    content = [{"type": "input_text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"type": "message", "role": role, "content": content}


def codex(*items, **fields):
    return {
        "model": "gpt-5-codex",
        "instructions": "One",
        "input": list(items),
        "tools": CODEX_TOOLS,
        "tool_choice": "auto",
        "parallel_tool_calls": False,
        "reasoning": {"effort": "medium", "summary": "auto"},
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "thread",
        "client_metadata": {"x-codex-installation-id": "1"},
        "text": {"verbosity": "low"},
        **fields,
    }


def test_the_stream_helper_finishes_a_tool_loop_of_two_rounds(agent_server):
    def essence(response):
        return re.sub(r"\b[a-z]+_\w{24}\b", "", str(response["output"])), response["usage"]["output_tokens"]

    items, outputs = [{"role": "user", "content": "look calls hello"}], []
    for _ in range(3):
        request = {"model": "any", "input": items, "tools": [LS]}
        with agent_server.openai.responses.stream(**request) as stream:
            deltas = "".join(event.delta for event in stream if event.type.endswith(".delta"))
            response = stream.get_final_response()
        outputs.append(([item.type for item in response.output], deltas))
        whole = agent_server.post(RESPONSES, **request)
        assert Response.model_validate(whole).status == "completed"
        assert essence(whole) == essence(agent_server.events(RESPONSES, **request)[-1]["response"])
        calls = [item for item in response.output if item.type == "function_call"]
        items += [
            *(item.to_dict() for item in response.output),
            *({"type": "function_call_output", "call_id": c.call_id, "output": "x"} for c in calls),
        ]
    assert outputs == [
        (["reasoning", "message", "function_call"], 'I should lookLooking.{"p": "a"}'),
        (["function_call", "function_call"], '{"p": "a"}{"p": "b"}'),
        (["message"], "Hello world!"),
    ]
    assert response.output_text == "Hello world!"


def test_the_agents_package_finishes_a_streamed_tool_loop(agent_server):
    agents.set_tracing_disabled(True)
    listed = []

    @agents.function_tool
    def ls(p: str) -> str:
        listed.append(p)
        return "x"

    async def run():
        http = httpx.AsyncClient(trust_env=False)
        async with openai.AsyncOpenAI(
            base_url=agent_server.url + "/v1", api_key=agent_server.key, http_client=http
        ) as client:
            agent = agents.Agent(
                "lister", instructions="List.", tools=[ls], model=agents.OpenAIResponsesModel("any", client)
            )
            result = agents.Runner.run_streamed(agent, "look calls hello")
            async for _ in result.stream_events():
                pass
            return result

    result = asyncio.run(run())
    assert (sorted(listed), result.final_output) == (["a", "a", "b"], "Hello world!")
    assert result.context_wrapper.usage.output_tokens_details.reasoning_tokens == 2


@pytest.mark.parametrize(
    ("plan", "call"),
    [
        ("look", {"type": "function_call", "name": "ls", "arguments": '{"p": "a"}'}),
        ("patch", {"type": "custom_tool_call", "name": "apply_patch", "input": '*** Begin\n"é"'}),
        ("mcp", {"type": "function_call", "namespace": "mcp__files__", "name": "read", "arguments": '{"p": "a"}'}),
    ],
)
def test_codex_gets_each_kind_of_call_in_events_of_the_packages_types(agent_server, plan, call):
    events = agent_server.events(RESPONSES, **codex(message("user", plan)))
    for event in events:
        pydantic.TypeAdapter(ResponseStreamEvent).validate_python(event)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert (events[0]["type"], events[-1]["type"]) == ("response.created", "response.completed")
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert done == events[-1]["response"]["output"] and done[-1].items() >= call.items()
    usage = events[-1]["response"]["usage"]
    assert usage["total_tokens"] == usage["input_tokens"] + usage["output_tokens"]


def test_codexs_request_means_what_its_chat_request_does(agent_server):
    thought = agent_server.post(RESPONSES, **codex(message("user", "look")))["output"][0]
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    request = codex(
        message("developer", "Two"),
        message("user", "look hello"),
        message("user", image),
        {**thought, "content": None},
        {"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": "***"},
        {"type": "function_call", "call_id": "2", "namespace": "mcp__files__", "name": "read", "arguments": '{"p'},
        {"type": "custom_tool_call_output", "call_id": "1", "output": "Done"},
        {"type": "function_call_output", "call_id": "2", "output": [image]},
    )
    response = agent_server.http.post(RESPONSES, json=request)
    assert "Scoria-Unknown-Fields" not in response.headers

    placeholder = "[Here was an image, which this model cannot read.]"
    calls = [chat_call("apply_patch", {"input": "***"}), chat_call("mcp__files__read", {"malformed_arguments": '{"p'})]
    messages = [
        {"role": "system", "content": "One\n\nKeep your answers short.\n\nTwo"},
        {"role": "user", "content": f"look hello\n\n{placeholder}"},
        {"role": "assistant", "reasoning_content": "I should look", "tool_calls": calls},
        {"role": "tool", "content": "Done"},
        {"role": "tool", "content": placeholder},
    ]
    one_text = {"input": {"type": "string", "description": "The tool's whole input, as plain text."}}
    schema = {"type": "object", "properties": one_text, "required": ["input"], "additionalProperties": False}
    patch = function("apply_patch", schema, "Edits.\n\nThe input must follow this Lark grammar:\n" + LARK["definition"])
    tools = [function("ls"), patch, function("mcp__files__read", description="Files.")]
    assert_cached_as_chat(agent_server, response.json()["usage"]["input_tokens"], messages=messages, tools=tools)


def test_a_schema_binds_the_answer_and_a_regex_a_custom_tools_input(agent_server):
    class Answer(pydantic.BaseModel):
        sure: bool

    parsed = agent_server.openai.responses.parse(model="any", input="hello", text_format=Answer, temperature=0)
    assert isinstance(parsed.output_parsed, Answer)
    tool = {"type": "custom", "name": "pin", "format": {"type": "grammar", "syntax": "regex", "definition": "[0-9]{4}"}}
    choice = {"type": "custom", "name": "pin"}
    [call] = agent_server.post(RESPONSES, input="hello", tools=[LS, tool], tool_choice=choice, temperature=0)["output"]
    assert re.fullmatch("[0-9]{4}", call["input"])


def test_overflow_is_an_event_that_makes_codex_compact(agent_server):
    for text in ("q" * 3000, "endless " + "." * 2000):  # in the prompt, and in the reply
        events = agent_server.events(RESPONSES, input=text)
        assert (events[0]["type"], events[-1]["type"]) == ("response.created", "response.failed")
        assert events[-1]["response"]["error"]["code"] == "context_length_exceeded"
    assert agent_server.refusal(RESPONSES, input="q" * 3000)["code"] == "context_length_exceeded"


def test_the_clients_own_cap_leaves_a_response_incomplete(agent_server):
    last = agent_server.events(RESPONSES, input="hello", max_output_tokens=2)[-1]
    assert (last["type"], last["response"]["incomplete_details"]) == (
        "response.incomplete",
        {"reason": "max_output_tokens"},
    )
    [item] = last["response"]["output"]
    assert (item["status"], item["content"][0]["text"]) == ("incomplete", "Hello")


@pytest.mark.parametrize(
    ("field", "value", "place"),
    [
        ("previous_response_id", "resp_1", "previous_response_id"),
        ("background", True, "background"),
        ("truncation", "auto", "truncation"),
        ("input", [], "input"),
        ("input", [{"type": "item_reference", "id": "msg_1"}], "input[0].type"),
        ("tools", [{"type": "file_search"}], "tools[0].type"),
        ("tools", [LS, LS], "tools[1].name"),
        ("include", ["message.output_text.logprobs"], "include[0]"),
        ("reasoning", {"effort": "much"}, "reasoning.effort"),
        ("text", {"format": {"type": "json_schema"}}, "text.format.schema"),
        ("max_output_tokens", 0, "max_output_tokens"),
    ],
)
def test_a_wrong_or_unimplemented_field_is_named(agent_server, field, value, place):
    assert agent_server.refusal(RESPONSES, **{"input": "hello", "stream": True, field: value})["param"] == place


def test_queued_streams_begin_at_once_and_get_heartbeats(serve, agent_model):
    def first_events(connection, count):
        lines = (line for line in connection.makefile("rb") if line.startswith(b"data: "))
        return [json.loads(next(lines).removeprefix(b"data: "))["type"] for _ in range(count)]

    with serve(agent_model, *VAST, "--threads", 1) as server, server.send(RESPONSES, input="endless"):
        server.await_load(running=1)
        with (
            server.send(RESPONSES, input="hello", stream=True) as responses,
            server.send("/v1/messages", messages=[{"role": "user", "content": "hello"}], stream=True) as messages,
        ):
            assert first_events(responses, 3) == ["response.created", *["response.in_progress"] * 2]
            assert first_events(messages, 2) == ["message_start", "ping"]
            server.await_load(running=1, waiting=2)
