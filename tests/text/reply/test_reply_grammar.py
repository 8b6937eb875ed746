"""Text that is drawn at random under a reply's grammar must parse to what the rules ask for, as jsonschema judges."""

import json

import jsonschema
import pytest

from support.reply_driver import run_jobs

# For each format: what its template mentions, and its control tokens.
FORMATS = {
    "hermes": "<think> </think> <tool_call> </tool_call>",
    "llama": 'ipython "parameters" <|python_tag|>',
    "mistral 0.3": "[TOOL_CALLS] [",
    "mistral nemo": "[TOOL_CALLS]",
    "mistral": "[THINK] [/THINK] [TOOL_CALLS] [ARGS]",
    "xml": "<think> </think> <tool_call> </tool_call> <function= <parameter= </parameter>",
    "glm": "<think> </think> <tool_call> </tool_call> <arg_key> </arg_key> <arg_value> </arg_value>",
    "gemma": '<|channel> <channel|> <|tool_call> <tool_call|> <|"|>',
    "granite": "<think> </think> <response> </response> <|tool_call|>",
    "phi": "<|/tool|> <|tool_call|> <|/tool_call|>",
    "cohere": "<|START_THINKING|> <|END_THINKING|> <|START_RESPONSE|> <|END_RESPONSE|> <|START_ACTION|> <|END_ACTION|>",
    "gpt-oss": "functions. <|start|> <|channel|> <|message|> <|end|> <|constrain|>",
    "no syntax": "",
}


def closed(**properties):
    required = [key for key in properties if not key.startswith("optional")]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


EDIT = closed(
    text={"type": "string"},
    mode={"$ref": "#/$defs/mode"},
    optional_count={"type": "integer", "minimum": 3},
    lines={"type": "array", "items": closed(on={"type": "boolean"}), "maxItems": 2},
    note={"anyOf": [{"enum": ["x y"]}, {"type": "null"}]},
) | {"$defs": {"mode": {"enum": ["1", "true", "é"]}}}
TOOLS = [{"name": "edit", "parameters": EDIT, "strict": True}, {"name": "list"}]
ANSWER = closed(name={"type": "string"}, size={"type": "integer"})


def job(name, **rules):
    marks = FORMATS[name].split()
    controls = [mark for mark in marks if mark[0] + mark[-1] in ("<>", "[]")]
    words = ['{"name": "edit", ', '{"name": "list", ', '"parameters": {'] if name == "llama" else []
    return {"template": FORMATS[name], "controls": controls, "words": words, "tools": TOOLS, "draws": 25} | rules


def draw(build_dir, name, **rules):
    (replies,) = run_jobs(build_dir, [job(name, **rules)])
    assert isinstance(replies, list), replies
    schemas = {tool["name"]: tool.get("parameters", closed()) for tool in rules.get("tools", TOOLS)}
    for reply in replies:
        for tool, arguments in reply["calls"]:
            jsonschema.Draft202012Validator(schemas[tool]).validate(json.loads(arguments))
    return replies


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("parallel", [True, False])
def test_a_required_call_is_made(build_dir, name, parallel):
    replies = draw(build_dir, name, choice="required", parallel=parallel)
    for reply in replies:
        assert reply["calls"] and not reply["answer"], reply
    assert {call[0] for reply in replies for call in reply["calls"]} == {"edit", "list"}
    has_several = any(len(reply["calls"]) > 1 for reply in replies)
    assert has_several == (parallel and name not in ("llama", "gpt-oss", "no syntax"))


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "no syntax"])
def test_a_strict_tool_leaves_the_text_free(build_dir, name):
    replies = draw(build_dir, name, draws=40)
    assert any(reply["calls"] for reply in replies)
    assert any(reply["answer"] and not reply["calls"] for reply in replies)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("choice", ["auto", "none"])
def test_a_schema_leaves_an_answer_or_calls(build_dir, name, choice):
    replies = draw(build_dir, name, choice=choice, schema=ANSWER, draws=40)
    for reply in replies:
        if reply["calls"]:
            assert not reply["answer"], reply
        else:
            jsonschema.Draft202012Validator(ANSWER).validate(json.loads(reply["answer"]))
    assert any(reply["answer"] for reply in replies)
    assert any(reply["calls"] for reply in replies) == (choice == "auto" and name != "no syntax")


@pytest.mark.parametrize(
    ("name", "prompt", "reasons"),
    [
        ("hermes", "", True),
        ("hermes", "<think>\n", True),
        ("hermes", "<think>\n\n</think>\n\n", False),
        ("gemma", "<|channel>thought\n<channel|>", False),
        ("gpt-oss", "<|start|>assistant", True),
        ("gpt-oss", "<|channel|>analysis<|message|>", True),
        ("gpt-oss", "<|channel|>final<|message|>", False),
    ],
)
def test_a_schema_binds_only_what_follows_the_reasoning(build_dir, name, prompt, reasons):
    replies = draw(build_dir, name, prompt=prompt, tools=[], schema=ANSWER)
    for reply in replies:
        jsonschema.Draft202012Validator(ANSWER).validate(json.loads(reply["answer"]))
    assert any(reply["reasoning"] for reply in replies) == reasons


@pytest.mark.parametrize("name", ["hermes", "xml", "gemma"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"type": "object", "additionalProperties": {"type": "integer"}},
        closed(code={"type": "string", "pattern": "^[a-c]{2}$"}, word={"type": ["string", "null"], "maxLength": 3}),
        closed(**{"xml:lang": {"type": "integer"}, " a, b": {"type": "boolean"}, "é": {"type": "null"}}),
        {"$ref": "#/$defs/all", "$defs": {"all": closed(size={"type": "number"})}},
    ],
)
def test_other_shapes_of_parameters(build_dir, name, parameters):
    tools = [{"name": "f", "parameters": parameters, "strict": True}]
    for reply in draw(build_dir, name, choice="required", tools=tools):
        assert reply["calls"] and all(isinstance(json.loads(call[1]), dict) for call in reply["calls"]), reply


@pytest.mark.parametrize("name", ["hermes", "gemma"])
@pytest.mark.parametrize("parameters", [{"$ref": "#/none"}, {"anyOf": [{"type": "null"}, closed()]}, {"allOf": [{}]}])
def test_arguments_are_an_object_whatever_else_the_schema_allows(build_dir, name, parameters):
    tools = [{"name": "f", "parameters": parameters}]
    (replies,) = run_jobs(build_dir, [job(name, choice="required", tools=tools)])
    for reply in replies:
        assert reply["calls"] and all(isinstance(json.loads(call[1]), dict) for call in reply["calls"]), reply


@pytest.mark.parametrize("name", ["llama", "xml"])
def test_a_request_may_have_many_tools(build_dir, name):
    tools = [TOOLS[0] | {"name": f"edit_{number}"} for number in range(128)]
    assert any(reply["calls"] for reply in draw(build_dir, name, tools=tools))


@pytest.mark.parametrize("name", ["hermes", "xml", "gemma"])
def test_a_format_is_built_once_for_all_tools(build_dir, name):
    """Building it for each would spend the request's steps."""
    parameters = closed(**{f"day{number}": {"type": "string", "format": "date-time"} for number in range(5)})
    tools = [{"name": f"f{number}", "parameters": parameters, "strict": True} for number in range(1000)]
    (reply,) = draw(build_dir, name, choice="required", parallel=False, tools=tools, draws=1)
    assert reply["calls"]


def test_rules_that_cannot_be_kept_are_refused_by_name(build_dir):
    def only(**tool):
        return {"choice": "required", "tools": [{"name": "f", "strict": True} | tool]}

    cases = [
        (job("hermes", choice="required", tools=[]), "no tools"),
        (job("hermes", **only(name="a b")), '"a b"'),
        (job("hermes", **only(parameters={"type": "string"})), '"object"'),
        (job("xml", **only(parameters={"anyOf": [closed()]})), '"anyOf"'),
        (job("xml", **only(parameters=closed(**{"a>b": {}}))), '"a>b"'),
        (job("glm", **only(parameters=closed(code={"type": "string", "minLength": 2}))), '"minLength"'),
    ]
    for message, (_, expected) in zip(run_jobs(build_dir, [case[0] for case in cases]), cases, strict=True):
        assert expected in message
