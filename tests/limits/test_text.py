"""The limits of templates and schemas."""

import json

import pytest

from support.chat_templates import template_folder
from support.schema_cases import INTEGER, array, record, ref, string
from support.scripted_chat import play, write_scripted_model
from support.serving import Server


def endlessly(statement, start="0"):
    loops = "{% for i in range(99999) %}{% for j in range(9999) %}"
    return f"{{% set ns = namespace(x={start}) %}}{loops}{statement}{{% endfor %}}{{% endfor %}}"


STEPS = "more than 10050000 steps"
MEMORY = "more than 512"

# Each has a template, how many messages it gets, and what the error says.
TEMPLATES = {
    "size": ("a" * 1_000_001, 1, "limit of 1"),
    "nesting": ("{{ " + "[" * 65 + "]" * 65 + " }}", 1, "more than 64 deep"),
    "chain": ("{{ 1" + " + 1" * 256 + " }}", 1, "more than 256 operations"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", 1, "more than 512 deep"),
    "depth of a value": (endlessly("{% set ns.x = [ns.x] %}"), 1, "more than 256 deep"),
    "text": (endlessly("{% set ns.x = ns.x + ns.x %}", "'a'"), 1, "longer than 32000000 bytes"),
    "prompt": (endlessly("{{ ns.x }}", "'a' * 9999"), 1, "longer than 32000000 bytes"),
    "range": ("{{ range(100001) }}", 1, "more than 100000 numbers"),
    "arguments": ("{{ cycler(*[1] * 100001) }}", 1, "more than 100000 arguments"),
    "steps": (endlessly("{% if i == j %}{% endif %}"), 1, STEPS),
    "steps of a long conversation": (endlessly("{% if i == j %}{% endif %}"), 2000, "more than 50000000 steps"),
    "steps on digits": (endlessly("{% set x = '%.1999f' % 1e-300 ~ 1e-300 | round(300) %}"), 1, STEPS),
    "steps on letter case": (endlessly("{% set x = ns.x | upper %}", "'é' * 9999"), 1, STEPS),
    "memory of a list": ("{{ [1] * 22000000 }}", 2000, MEMORY),
    "memory of texts": (endlessly("{% set ns.x = ns.x + [ns.x[0] ~ j] %}", "['a' * 999 * 9999]"), 2000, MEMORY),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_template(refusal, tmp_path, name):
    source, messages, expected = TEMPLATES[name]
    request = json.dumps({"messages": [{"role": "user", "content": "Hi"}] * messages})
    assert expected in refusal("prompt", template_folder(tmp_path, source), stdin=request.encode())


@pytest.fixture(scope="module")
def server(build_dir, tmp_path_factory, memory_cap):
    """Its model writes arguments between tags, where each has a schema of its own."""
    home = tmp_path_factory.mktemp("home")
    model = write_scripted_model(home / "model.gguf", "{# <function= <parameter= #}§hello§")
    with Server(build_dir / "scoria", home, model, "--no-auth", launcher=memory_cap) as started:
        yield started


def answer(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema, "strict": True}}}


def calls(*schemas, strict=True):
    functions = [{"name": f"f{n}", "parameters": schema, "strict": strict} for n, schema in enumerate(schemas)]
    return {"tools": [{"type": "function", "function": function} for function in functions], "tool_choice": "required"}


def all_referring_to(target, count):
    return record(**{f"p{n}": ref("all") for n in range(count)}) | {"$defs": {"all": target}}


COMBINATIONS = {"allOf": [{"anyOf": [{"minLength": n}, {"minItems": n}]} for n in range(40)]}
CONSTANTS = {"oneOf": [{"const": n} for n in range(200)]}
READING = "may take 10000000 steps"
BUILDING = "more than 50000000 steps to build"

SCHEMAS = {
    "references": (answer({"$defs": {str(n): ref(str(n + 1)) for n in range(66)}, **ref("0")}), "more than 64 deep"),
    "combinations": (answer(COMBINATIONS), READING),
    "many costly tools": (calls(*[record(a=CONSTANTS)] * 100), READING),
    "a long text in many parameters": (calls(all_referring_to({"const": "a" * 1_000_000}, 5000)), READING),
    "an enum in many parameters": (calls(all_referring_to(array({"enum": list(range(9999))}), 5000)), READING),
    "rules": (
        calls(all_referring_to({"enum": [str(n) for n in range(1000)]}, 300), strict=False),
        "more than 500000 rules",
    ),
    "pattern size": (answer(string(pattern="a" * 20_001)), "more than 20000 bytes"),
    "pattern groups": (answer(string(pattern="(" * 65 + ")" * 65)), "more than 64 deep"),
    "pattern repeats": (answer(string(pattern="a{100000}")), "more than 100000 parts"),
    "repeats of empty options": (answer(string(pattern="(" + "|" * 19_000 + "){99999}")), BUILDING),
    "states": (answer(string(pattern="a.{30}$")), "more than 20000 states"),
    "many patterns": (answer(record(**{f"p{n}": string(pattern=f"[a{n}].{{11}}$") for n in range(500)})), BUILDING),
    "lengths of a pattern": (answer(string(pattern="^(a{2000})*$", minLength=9999)), "more than 1000000"),
    "a factor": (answer(INTEGER | {"multipleOf": 20_001}), "more than 20000"),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_schema(server, timed, name):
    fields, expected = SCHEMAS[name]
    body = json.dumps(play(**fields))
    with timed():
        reply = server.http.post("/v1/chat/completions", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 400, reply.text
    assert expected in reply.json()["error"]["message"]
