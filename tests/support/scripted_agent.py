"""A model for clients that cannot name a script: the words of the first user message name one for each turn."""

from pathlib import Path

from support import scripted_chat
from support.serving import Server


def _call(name: str, arguments: str) -> list[str]:
    return ["<tool_call>", f'\n{{"name": "{name}", "arguments": ', arguments[:5], arguments[5:] + "}\n", "</tool_call>"]


SCRIPTS = scripted_chat.SCRIPTS | {
    "look": ["<think>", "I sho", "uld look", "</think>", "\n\nLooking.\n", *_call("ls", '{"p": "a"}')],
    "ponder": ["<think>", *b"zz"],  # once its reasoning is closed for it, it answers "Four"
    "accents": ["<think>", *"ñ".encode(), "ñ".encode()[0]],
    "patch": _call("apply_patch", r'{"input": "*** Begin\n\"é\""}'),
    "mcp": _call("mcp__files__read", '{"p": "a"}'),
}

TEMPLATE = (
    scripted_chat.TEMPLATE.partition("{%- if script is defined %}")[0].replace(
        "+ message.content }}", "+ message.reasoning_content | default('') + '|' + message.content }}"
    )
    + """
{%- set plan = (messages | selectattr('role', 'eq', 'user') | first).content.split() %}
{%- set turn = messages | selectattr('role', 'eq', 'assistant') | list | length %}
{%- if enable_thinking is false %}quickly{% endif %}
{#- It reasons between <think> and </think>. #}
{{- '§' + plan[turn] | default('hello') + '§' }}"""
)

LS_SCHEMA = {"type": "object", "properties": {"p": {"type": "string"}}}


def write_agent_model(path: Path) -> Path:
    return scripted_chat.write_scripted_model(path, TEMPLATE, SCRIPTS)


def function(name: str, parameters: dict = LS_SCHEMA, description: str = "") -> dict:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def chat_call(name: str, arguments: dict) -> dict:
    return {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}


def assert_cached_as_chat(server: Server, prompt_tokens: int, **chat: object) -> None:
    """That an earlier request, whose prompt had so many tokens, had the prompt of this chat request."""
    usage = server.post("/v1/chat/completions", **chat, max_tokens=1)["usage"]
    assert usage["prompt_tokens"] == usage["prompt_tokens_details"]["cached_tokens"] + 1 == prompt_tokens
