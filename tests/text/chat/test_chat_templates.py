"""Published chat templates, and the places where models keep them, against transformers."""

import copy
import json

import gguf
import jinja2
import pytest

from support.chat_templates import SPECIAL_TOKENS, prompt, prompt_error, published_sources, run_prompt, template_folder
from support.saved_as import AWKWARD_FOLDER, IMPOSTORS, SAVED_AS
from support.trained_tokenizers import byte_level


def message(role, content, **more):
    return {"role": role, "content": content, **more}


def call(number, name, arguments):
    return {"id": f"call0000{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


def result(number, name, content):
    return message("tool", content, tool_call_id=f"call0000{number}", name=name)


def tool(name, description, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [
    tool(
        "weather",
        'The weather, in "°C" & <more>',
        zone={"type": "string", "description": "A city"},
        days={"type": "integer", "description": "How many", "default": 1, "maximum": 7.0},
        unit={"type": "string", "description": "A scale", "enum": ["c", "f"]},
    ),
    tool(
        "search",
        "Finds files",
        globs={"type": "array", "description": "Patterns", "items": {"type": "string"}},
        where={"type": "object", "description": "Limits", "properties": {"deep": {"type": "boolean"}}},
    ),
]
AWKWARD_TOOL = tool(
    "edit",
    "Has unions",
    text={"type": ["string", "null"], "description": "Optional", "default": None},
    lines={"anyOf": [{"type": "integer"}, {"type": "array", "items": {"type": "number", "enum": [1, 2.5]}}]},
    mode={"oneOf": [{"type": "string", "description": "A name"}, {"type": "boolean"}], "nullable": True},
)
SYSTEM, USER = message("system", "Be brief."), message("user", "Why is the sky blue?")
WEATHER = call(1, "weather", {"zone": "<Tōkyō>\n", "days": 1.0})
SEARCH = call(2, "search", {"globs": ["*.c", "it's"], "where": {"deep": True, "root": None}})
TOOL_TURN = [USER, message("assistant", "", tool_calls=[WEATHER]), result(1, "weather", '{"sky": "晴れ"}')]
REPLY = message("assistant", "Scattering.")

REQUESTS = {
    "one message": {"messages": [USER]},
    "system": {"messages": [SYSTEM, USER]},
    "turns": {"messages": [USER, REPLY, message("user", "And at dusk?")]},
    "no generation prompt": {"messages": [SYSTEM, USER, REPLY], "add_generation_prompt": False},
    "unicode": {"messages": [message("user", "\u3000 語🦊 e\u0301 \"'\\{{ x }}\r\n\xa0"), REPLY, message("user", "")]},
    "reasoning": {
        "messages": [
            *[USER, message("assistant", "<think>\nHm.\n</think>\n\nLight."), USER],
            message("assistant", "Yes.", reasoning_content="Again?"),
        ],
        "add_generation_prompt": False,
    },
    "settings": {"messages": [USER], "chat_template_kwargs": {"enable_thinking": False, "reasoning_effort": "low"}},
    "thinking": {
        "messages": [SYSTEM, USER, message("assistant", "Yes.", reasoning_content="Hm.", thinking="Hm."), USER],
        "chat_template_kwargs": {"enable_thinking": True, "thinking": True},
    },
    "documents": {"messages": [USER], "documents": [{"doc_id": 1, "title": "Sky", "text": "Blue."}]},
    "tools": {"messages": [SYSTEM, USER], "tools": TOOLS},
    "schemas": {"messages": [USER], "tools": [AWKWARD_TOOL, tool("now", "Takes nothing")]},
    "a call": {"messages": TOOL_TURN, "tools": TOOLS},
    "after a call": {"messages": [SYSTEM, *TOOL_TURN, REPLY, USER], "tools": TOOLS},
    "two calls": {
        "messages": [
            *[USER, message("assistant", "Looking.", tool_calls=[WEATHER, SEARCH])],
            *[result(1, "weather", "Sun"), result(2, "search", "a.c")],
        ],
        "tools": TOOLS,
    },
}


def with_calls_changed(request, arguments=lambda value: value, **fields):
    request = copy.deepcopy(request)
    for item in request["messages"]:
        for each in item.get("tool_calls", []):
            each["function"]["arguments"] = arguments(each["function"]["arguments"])
            item.update(fields)
    return request


def as_text(arguments):
    return json.dumps(arguments, ensure_ascii=False)


def fitted(name, request):
    """What transformers must be given, where a template would refuse the request or drop a part of it."""
    messages = request["messages"]
    if messages[0] == SYSTEM and ("gemma-2" in name or ("Nemo-" in name and messages[-1]["role"] != "user")):
        messages = [message("user", SYSTEM["content"] + "\n\n" + messages[1]["content"]), *messages[2:]]
    if ("meta-llama" in name or "gpt-oss" in name) and request is REQUESTS["two calls"]:
        question, caller, first, second = messages
        again = message("assistant", "", tool_calls=[SEARCH])
        messages = [question, caller | {"tool_calls": [WEATHER]}, first, again, second]
    if "granite" in name:
        messages = [with_calls_as_content(item) if "tool_calls" in item else item for item in messages]
    return request | {"messages": messages}


def with_calls_as_content(item):
    calls = "<|tool_call|>" + as_text([each["function"] for each in item["tool_calls"]])
    return message("assistant", "\n\n".join(filter(None, [item["content"], calls])))


def apply(tokenizer, request, **options):
    return tokenizer.apply_chat_template(
        request["messages"],
        tools=request.get("tools"),
        documents=request.get("documents"),
        add_generation_prompt=request.get("add_generation_prompt", True),
        tokenize=False,
        **request.get("chat_template_kwargs", {}),
        **options,
    )


@pytest.fixture(scope="module")
def backend():
    from tokenizers import Tokenizer, models

    return Tokenizer(models.BPE({"<s>": 0, "</s>": 1}, []))


@pytest.fixture(scope="module")
def reference(backend):
    """What transformers renders, or None if the template refuses."""
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL_TOKENS)

    def render(source, request):
        try:
            return apply(tokenizer, request, chat_template=source)
        except (jinja2.TemplateError, TypeError, RecursionError):
            return None

    return render


@pytest.fixture(scope="module")
def published(outside_data, tmp_path_factory):
    """The name, source and folder of each template."""
    sources = published_sources(outside_data)
    return [(name, source, template_folder(tmp_path_factory.mktemp("t"), source)) for name, source in sources.items()]


@pytest.mark.parametrize("case", REQUESTS)
def test_published_templates(scoria, reference, published, case):
    rendered = 0
    for name, source, folder in published:
        before = reference(source, fitted(name, REQUESTS[case]))
        ours = run_prompt(scoria, folder, REQUESTS[case])
        after = reference(source, fitted(name, REQUESTS[case]))  # templates print the date, which may have just changed
        assert (ours.stdout.decode() if ours.returncode == 0 else None) in (before, after), (name, ours.stderr)
        rendered += before is not None
    assert rendered > len(published) / 2


def test_published_templates_refuse_with_their_own_words(scoria, published):
    from transformers.utils.chat_template_utils import render_jinja_template

    refusals = 0
    for messages in [REPLY, USER], [USER, USER], TOOL_TURN[::2]:
        for name, source, folder in published:
            ours = run_prompt(scoria, folder, {"messages": messages})
            try:
                render_jinja_template([messages], chat_template=source, add_generation_prompt=True, **SPECIAL_TOKENS)
                assert ours.returncode == 0, name
            except (jinja2.TemplateError, TypeError) as error:
                assert ours.returncode == 1, name
                if type(error) is jinja2.TemplateError:  # from raise_exception()
                    assert error.message in ours.stderr.decode(), name
                    refusals += 1
    assert refusals > 0


def think_settings(name, think):
    if "gpt-oss" in name:
        return {"reasoning_effort": "medium" if think else "low"}
    return {"thinking" if "granite" in name else "enable_thinking": think}


def test_think_sets_each_templates_switch_or_warns(scoria, reference, published):
    switches = 0
    for name, source, folder in published:
        request = REQUESTS["one message"]
        on, off = (
            reference(source, request | {"chat_template_kwargs": think_settings(name, it)}) for it in (True, False)
        )
        if on is None:
            continue
        ours = [run_prompt(scoria, folder, request, flag) for flag in ("--think", "--no-think")]
        assert [it.stdout.decode() for it in ours] == [on, off], name
        assert [b"has no effect" in it.stderr for it in ours] == [on == off] * 2, name
        switches += on != off
    assert switches > 0


@pytest.mark.parametrize("think", [True, False])
def test_a_later_turn_has_transformers_ids(scoria, published, tmp_path, think):
    """<think> is an added token that is not special, as in Qwen3. A chat replays its answers without the reasoning."""
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_object=copy.deepcopy(byte_level()), **SPECIAL_TOKENS)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    tokenizer.add_tokens(["<think>", "</think>"])
    messages = [USER, REPLY, message("user", "And at dusk?")]
    sources = [source for _, source, _ in published if "</think>" in source and "<|im_start|>" in source]
    assert sources
    for source in sources:
        tokenizer.chat_template = source
        tokenizer.save_pretrained(template_folder(tmp_path))
        expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=think)
        ours = prompt(scoria, tmp_path, {"messages": messages}, "--json", "--think" if think else "--no-think")
        assert json.loads(ours)["ids"] == expected["input_ids"]


def test_a_call_as_clients_replay_it_gets_the_form_that_each_template_needs(scoria, reference, published):
    """Clients send null content, and arguments as text. One of the forms must give transformers' prompt."""
    replayed = with_calls_changed(REQUESTS["a call"], as_text, content=None)
    for name, source, folder in published:
        form = as_text if name.startswith("deepseek") else lambda value: value
        forms = [with_calls_changed(REQUESTS["a call"], form, content=content) for content in (None, "")]
        usable = [text for each in forms if (text := reference(source, fitted(name, each))) is not None]
        if usable:
            assert prompt(scoria, folder, replayed) == min(usable, key=lambda text: text.count("None")), name


@pytest.mark.parametrize(
    "roles",
    ["system developer user system user", "developer user assistant developer user system", "system system user"],
)
def test_every_instruction_reaches_the_prompt(scoria, published, roles):
    messages = [message(role, f"word{place}") for place, role in enumerate(roles.split())]
    for name, _, folder in published:
        text = prompt(scoria, folder, {"messages": messages, "tools": TOOLS})
        assert [text.count(each["content"]) for each in messages] == [1] * len(messages), name
        later = [text.index(each["content"]) for each in messages[2:]]
        assert later == sorted(later), name


@pytest.mark.parametrize("role", ["system", "user"])
def test_an_agents_tool_loop_reaches_the_prompt(scoria, published, role):
    """With long ids, results that have no name and come in another order, and a reminder at the end."""
    calls = [call(f"_long_{number}", "weather", as_text({"zone": f"zone{number}"})) for number in (1, 2)]
    results = [message("tool", f"result{number}", tool_call_id=f"call0000_long_{number}") for number in (2, 1)]
    caller = message("assistant", None, tool_calls=calls, reasoning_content="thought")
    request = {"messages": [SYSTEM, USER, caller, *results, message(role, "reminder")], "tools": TOOLS}
    for name, source, folder in published:
        if "tools" not in source:
            continue
        text = prompt(scoria, folder, request)
        for word in "Be brief", "zone1", "zone2", "result1", "result2", "reminder", *["thought"] * ("gpt-oss" in name):
            assert word in text, (name, word)


def test_a_real_model(scoria, hub_model):
    from transformers import AutoTokenizer

    folder = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for request in REQUESTS.values():
        assert prompt(scoria, folder, request) == apply(tokenizer, request)


def test_a_base_model_has_no_template(scoria, hub_model):
    assert "has no chat template" in prompt_error(scoria, hub_model("openai-community/gpt2"), REQUESTS["system"])


NAMED = [{"name": name, "template": name + "{{ bos_token }}"} for name in ("rag", "tool_use", "default")]
ADDED_TOKEN = {"__type": "AddedToken", "content": "</s>"}
LAYOUTS = {
    "a string": ({"chat_template": "config{{ bos_token }}{{ pad_token is defined }}"}, {}),
    "a named list": ({"chat_template": NAMED}, {}),
    "the file wins": ({"chat_template": NAMED}, {"chat_template.jinja": "file"}),
    "the config wins": ({"chat_template": "config"}, {"chat_template.json": '{"chat_template": "json"}'}),
    "more files": ({}, {"chat_template.jinja": "file", "additional_chat_templates/tool_use.jinja": "tools"}),
    "a token object": ({"bos_token": ADDED_TOKEN}, {"chat_template.jinja": "{{ bos_token }}"}),
    "the token map": ({"chat_template": "{{ bos_token }}"}, {"special_tokens_map.json": '{"bos_token": "</s>"}'}),
    "a stale token map": (
        {"chat_template": "{{ bos_token }}", "added_tokens_decoder": {}},
        {"special_tokens_map.json": '{"bos_token": "</s>"}'},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_template_is_found_where_transformers_finds_it(scoria, backend, tmp_path, layout):
    from transformers import PreTrainedTokenizerFast

    config, files = LAYOUTS[layout]
    backend.save(str(template_folder(tmp_path, **config) / "tokenizer.json"))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(tmp_path)
    for request in REQUESTS["system"], REQUESTS["tools"]:
        assert prompt(scoria, tmp_path, request) == apply(tokenizer, request)


def test_a_processors_template_serves_if_there_is_no_other(scoria, tmp_path):
    (template_folder(tmp_path) / "chat_template.json").write_text('{"chat_template": "json"}')
    assert prompt(scoria, tmp_path, REQUESTS["system"]) == "json"


@pytest.mark.parametrize("templates", [5, [5], [{"name": "default"}], [{"name": "rag", "template": ""}]])
def test_a_wrong_list_of_templates_is_named(scoria, tmp_path, templates):
    line = prompt_error(scoria, template_folder(tmp_path, chat_template=templates), REQUESTS["system"])
    assert "tokenizer_config.json" in line and "chat_template" in line


def test_gguf(scoria, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_token_list(["</s>", "<s>"])
    writer.add_bos_token_id(1)
    writer.add_chat_template(NAMED)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    assert prompt(scoria, tmp_path / "model.gguf", REQUESTS["system"]) == "default<s>"
    assert prompt(scoria, tmp_path / "model.gguf", REQUESTS["tools"]) == "tool_use<s>"


@pytest.mark.parametrize("saving", SAVED_AS)
@pytest.mark.parametrize("given", [True, False], ids=["by the flag", "in the folder"])
def test_files_as_people_save_them(scoria, reference, tmp_path, saving, given):
    source = "  {% for m in messages %}\n«{{ m.content }}{{ 'a\nb' }}\n  {% endfor %}\nend\n"
    request = {"messages": [message("user", "é")]}
    (folder := tmp_path / AWKWARD_FOLDER).mkdir()
    file = template_folder(folder) / ("mon gabarit.txt" if given else "chat_template.jinja")
    file.write_bytes(SAVED_AS[saving](source))
    typed = SAVED_AS[saving](json.dumps(request, ensure_ascii=False, indent=1))
    outcome = scoria("prompt", folder, *["--chat-template", file] * given, stdin=typed)
    assert outcome.stdout.decode() == reference(source, request)


@pytest.mark.parametrize("impostor", ["lfs-pointer", "web-page"])
@pytest.mark.parametrize("given", [True, False], ids=["by the flag", "in the folder"])
def test_a_failed_download_is_no_template(scoria, tmp_path, impostor, given):
    content, name = IMPOSTORS[impostor]
    (file := template_folder(tmp_path) / ("given.jinja" if given else "chat_template.jinja")).write_bytes(content)
    outcome = run_prompt(scoria, tmp_path, REQUESTS["system"], *["--chat-template", file] * given)
    assert outcome.returncode == 1 and name in outcome.stderr.decode()


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"messages": [{"role": "user", "content": "\xff"}]}'])
def test_a_broken_request_is_one_line(scoria, tmp_path, body):
    outcome = scoria("prompt", template_folder(tmp_path, "x"), stdin=body, check=False)
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count(b"\n")) == (1, b"", 1)
    assert b"The request" in outcome.stderr


def test_a_long_tool_loop_is_within_the_limits(scoria, published):
    """Some templates take time quadratic in the number of messages."""
    request = {"messages": [*TOOL_TURN, REPLY] * 400, "tools": TOOLS}
    for name, _, folder in published:
        outcome = run_prompt(scoria, folder, request)
        assert outcome.returncode == 0 or b"refuses this conversation" in outcome.stderr, name
