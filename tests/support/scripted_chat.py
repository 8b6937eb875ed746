"""A model that plays scripts. Its template ends the prompt with a script's cue, and each piece is one token."""

from pathlib import Path

from support.chain_model import VOCABULARY, write_chain_model


def _call(path: str) -> list[str]:
    return ["<tool_call>", '\n{"name": "l', 's", "arguments": {"p"', f': "{path}', '"}}\n', "</tool_call>"]


# An int is a byte token, which only one script may use. A script ends with EOS, unless it repeats a byte.
SCRIPTS: dict[str, list[str | int]] = {
    "hello": ["Hel", "lo", " wor", "ld", "!"],
    "endless": [*b"~~"],
    "fox": [*"🦊".encode()],
    "think": ["hmm", "</th", "ink>", "\n\nFour"],
    "four": ["Four"],
    "calls": [*_call("a"), "\n", *_call("b")],
    "stop": ["ok#", "#E", "ND more"],
    "almost": ["ok#", "#E"],
    "overlap": ["#", "#", "#END"],
    "gap": ["<|fim_prefix|>", "<|fim_suffix|>"],  # so that the vocabulary has them
}

# As strict as Qwen3.5's: one system message, at the start, and arguments as an object.
TEMPLATE = """
{%- for tool in tools or [] %}<tools>{{ tool | tojson }}</tools>{% endfor %}
{%- for message in messages %}
  {%- if message.role not in ['system', 'user', 'assistant', 'tool'] %}{{ raise_exception('Unexpected role.') }}
  {%- elif message.role == 'system' and not loop.first %}{{ raise_exception('System must come first.') }}
  {%- elif message.content == 'forbidden' %}{{ raise_exception('That word is forbidden.') }}
  {%- endif %}
  {{- bos_token + message.role + ':\\n' + message.content }}
  {%- for call in message.tool_calls or [] %}
    {%- for _ in call.function.arguments.items() %}{% endfor %}
    {{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}\\n</tool_call>' }}
  {%- endfor %}
{%- endfor %}
{%- if script is defined %}{{ '§' + script + '§' }}
{%- elif enable_thinking is false %}<think></think>
{%- else %}<think>
{%- endif %}"""
CUES = {"think": "<think>", "four": "</think>"}


def cue(script: str) -> str:
    return CUES.get(script, f"§{script}§")


def write_scripted_model(path: Path, template: str = TEMPLATE, scripts: dict[str, list[str | int]] = SCRIPTS) -> Path:
    added: list[str] = []

    def token(piece: str | int) -> int:
        if isinstance(piece, int):
            return piece
        added.append(piece)
        return VOCABULARY + len(added) - 1

    cues = [token(cue(script)) for script in scripts]
    chains = [[first, *map(token, pieces)] for first, pieces in zip(cues, scripts.values(), strict=True)]
    return write_chain_model(path, template=template, chains=chains, added=added)


def play(script: str = "hello", content: object = "Hi", **fields: object) -> dict:
    """The body of a chat request."""
    settings = {} if script in CUES else {"chat_template_kwargs": {"script": script}}
    return {"model": "any", "messages": [{"role": "user", "content": content}], "temperature": 0, **settings, **fields}
