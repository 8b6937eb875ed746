"""The official openai package drives every route."""

import json

import openai
import pydantic
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from support.scripted_chat import TEMPLATE, cue, play
from support.serving import Server

LS = {"type": "function", "function": {"name": "ls", "parameters": {"properties": {"p": {"type": "string"}}}}}


@pytest.fixture(scope="module", params=["key", "no-auth"])
def client(request, server, build_dir, scripted, tmp_path_factory):
    if request.param == "key":
        yield server.openai
        return
    with Server(
        build_dir / "scoria", tmp_path_factory.mktemp("home"), scripted, "--no-auth", "--pooling", "last"
    ) as open_server:
        yield open_server.openai


def arguments(script="hello", **fields):
    body = play(script, **fields)
    return {"extra_body": {"chat_template_kwargs": body.pop("chat_template_kwargs", None)}, **body}


def call(client, path, body=None):
    url = str(client.base_url).removesuffix("/v1/") + path
    return client.get(url, cast_to=object) if body is None else client.post(url, body=body, cast_to=object)


def test_models(client):
    [model] = client.models.list()
    assert model.id == client.models.retrieve("scripted").id == "scripted"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")


def test_chat_whole_and_through_the_stream_helper(client):
    whole = client.chat.completions.create(**arguments(n=2))
    with client.chat.completions.stream(**arguments(n=2, stream_options={"include_usage": True})) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        streamed = stream.get_final_completion()
    assert sorted(filter(None, pieces)) == sorted(["Hel", "lo", " wor", "ld", "!"] * 2)
    for reply in (whole, streamed):
        choices = [(one.index, one.message.role, one.message.content, one.finish_reason) for one in reply.choices]
        assert choices == [(index, "assistant", "Hello world!", "stop") for index in (0, 1)]
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (len("^user:\nHi$"), 12)


def test_completions(client):
    request = {"model": "any", "prompt": [cue("hello"), cue("four")], "temperature": 0}
    assert [choice.text for choice in client.completions.create(**request).choices] == ["Hello world!", "Four"]
    texts = ["", ""]
    for chunk in client.completions.create(**request, stream=True, echo=True):
        texts[chunk.choices[0].index] += chunk.choices[0].text
    assert texts == [cue("hello") + "Hello world!", cue("four") + "Four"]


@pytest.mark.parametrize("streams", [False, True])
def test_a_tool_loop_of_two_rounds(client, streams):
    def ask(script):
        request = arguments(script, messages=messages, tools=[LS])
        if not streams:
            return client.chat.completions.create(**request).choices[0]
        with client.chat.completions.stream(**request) as stream:
            return stream.get_final_completion().choices[0]

    messages = [{"role": "user", "content": "Look"}]
    for _ in range(2):
        choice = ask("calls")
        assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
        calls = choice.message.tool_calls
        assert [(c.function.name, json.loads(c.function.arguments)) for c in calls] == [("ls", {"p": p}) for p in "ab"]
        messages += [
            choice.message.model_dump(),
            *({"role": "tool", "tool_call_id": c.id, "content": "x"} for c in calls),
        ]
    assert len({message.get("tool_call_id") for message in messages}) == 5
    assert ask("hello").message.content == "Hello world!"


def test_parse_gives_a_pydantic_object(client):
    class Answer(pydantic.BaseModel):
        sure: bool
        digit: int = pydantic.Field(ge=0, le=9)

    reply = client.chat.completions.parse(**arguments(temperature=1, seed=3), response_format=Answer)
    assert isinstance(reply.choices[0].message.parsed, Answer)


def test_errors_have_their_classes(client):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(**arguments(temperature=-1))
    assert (refusal.value.type, refusal.value.param) == ("invalid_request_error", "temperature")


def test_native_routes(client):
    assert call(client, "/health") == {"status": "ok"}
    assert call(client, "/scoria/health")["healthy"]
    assert call(client, "/scoria/model").items() >= {"name": "scripted", "tools": True, "think_switch": True}.items()
    assert call(client, "/scoria/tokenize", {"text": "<s>é"}) == {"tokens": [256, 0xC3, 0xA9], "count": 3}
    reply = call(client, "/scoria/chat", play("think", stream=False))
    assert (reply["reasoning"], reply["text"], reply["finish"]["generated_tokens"]) == ("hmm", "Four", 5)
    assert "scoria_requests_total" in call(client, "/metrics")


def test_the_routes_of_the_evaluation_harness(client):
    info = call(client, "/tokenizer_info")
    assert (info["bos_token"], info["eos_token"], info["chat_template"]) == ("<s>", "</s>", TEMPLATE)
    assert call(client, "/tokenize", {"prompt": "é</s>"}) == {"tokens": [0xC3, 0xA9, 257]}
    assert call(client, "/tokenize", {"prompt": "q", "add_special_tokens": True}) == {"tokens": [256, ord("q")]}
    assert call(client, "/detokenize", {"tokens": [0xC3, 0xA9, 257]}) == {"prompt": "é</s>"}


def test_openapi_is_valid_and_describes_the_answers(client):
    spec = call(client, "/openapi.json")
    validate(spec)
    bodies = {
        "/v1/chat/completions": play("calls", tools=[LS], logprobs=True, top_logprobs=1),
        "/v1/completions": {"prompt": "q", "echo": True, "logprobs": 1},
        "/v1/embeddings": {"input": ["q", [1, 2]]},
        "/scoria/chat": play("calls", tools=[LS], stream=False),
        "/scoria/tokenize": play(),
        "/tokenize": {"prompt": "q"},
        "/detokenize": {"tokens": [1]},
        "/v1/responses": {"input": "Hi"},
        "/v1/messages": play(max_tokens=9),
        "/v1/messages/count_tokens": play(),
        "/completion": {"prompt": "q"},
        "/infill": {"input_prefix": "q", "input_suffix": ""},
    }
    record_id = call(client, "/scoria/chat", bodies["/scoria/chat"])["finish"]["record_id"]
    for path, methods in spec["paths"].items():
        [operation] = methods.values()
        answer = call(client, path.format(model="scripted", id=record_id), bodies.get(path))
        checks = [(answer, operation["responses"]["200"])]
        checks += [(bodies[path], operation["requestBody"])] if path in bodies else []
        for value, description in checks:
            schema = next(iter(description["content"].values()))["schema"]
            Draft202012Validator({**schema, "components": spec["components"]}).validate(value)
