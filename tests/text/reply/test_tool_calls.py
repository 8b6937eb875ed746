"""Calls that the published templates write, as transformers renders them, must be read back as they went in."""

import json
import os
import random
import re

import pytest

from support.chat_templates import SPECIAL_TOKENS, published_sources
from support.reply_driver import run_jobs

# Those that write calls, and how many a message may have.
TEMPLATES = {
    "CohereForAI-c4ai-command-r7b-12-2024-tool_use": 3,
    "GLM-4.7-Flash": 3,
    "Mistral-Small-3.2-24B-Instruct-2506": 3,
    "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16": 3,
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": 3,
    "Qwen-QwQ-32B": 3,
    "Qwen-Qwen2.5-7B-Instruct": 3,
    "Qwen-Qwen3-0.6B": 3,
    "Qwen3-Coder": 3,
    "Qwen3.5-4B": 3,
    "google-gemma-4-31B-it": 3,
    "meta-llama-Llama-3.1-8B-Instruct": 1,
    "meta-llama-Llama-3.2-3B-Instruct": 1,
    "mistralai-Mistral-Nemo-Instruct-2407": 3,
    "openai-gpt-oss-120b": 1,
}
END_OF_REPLY = re.compile(
    r"(<\|(im_end|eot_id|call|END_OF_TURN_TOKEN)\|>|</s>|<\|tool_response>|<turn\|>)\s*(<\|START_OF_TURN_TOKEN.*)?$"
)
MARKUP = re.compile(r"(<\|[^<>]+>|<\w+\|>|\[[A-Z_]+\]|</?(?:think|tool_call|arg_key|arg_value)>)")

FRAGMENTS = [
    *[
        "a",
        "é語🦊",
        " ",
        "\n",
        "\t",
        "\r",
        "\x01",
        '"',
        "'",
        "\\",
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "<",
        ">",
        "12",
        "true",
    ],
    *["<tool_call>", "</tool_call>", "</function>", "</parameter>", "</arg_value>.", "<tool_call|>", "</think>"],
    *["[TOOL_CALLS]", "[ARGS]", "<|message|>", "<|end|>", "<|END_ACTION|>"],
]


def text(rng):
    """Between tags, the end of one argument followed by the start of the next cannot be told from markup."""
    result = "".join(rng.choices(FRAGMENTS, k=rng.randrange(8)))
    return text(rng) if re.search(r"</parameter>\s*</function>", result) else result


VALUES = {
    "string": text,
    "integer": lambda rng: rng.randrange(-1000, 1000),
    "number": lambda rng: rng.choice([0.5, -1e-7, 2.0, 1e30]),
    "boolean": lambda rng: rng.random() < 0.5,
    "array": lambda rng: rng.choice([[], [text(rng), 1, None, [True]]]),
    "object": lambda rng: rng.choice([{}, {"a b": {"c": text(rng)}, "d": []}]),
}
PARAMETERS = {
    "type": "object",
    "properties": {f"my_{kind}": {"type": kind, "description": "A value"} for kind in VALUES},
    "required": [],
}
TOOLS = [{"name": name, "description": "A tool", "parameters": PARAMETERS} for name in ("edit", "edit_json", "fs.a-b")]


def random_call(rng):
    kinds = rng.sample(list(VALUES), rng.randrange(5))
    return {"name": rng.choice(TOOLS)["name"], "arguments": {f"my_{kind}": VALUES[kind](rng) for kind in kinds}}


def render(source, messages, **options):
    from transformers.utils.chat_template_utils import render_jinja_template

    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    return render_jinja_template([messages], tools, chat_template=source, **SPECIAL_TOKENS, **options)[0][0]


def prompt_and_reply(source, message):
    question = {"role": "user", "content": "Hi"}
    prompt = render(source, [question], add_generation_prompt=True, enable_thinking=True)
    whole = render(source, [question, message], enable_thinking=True)
    prompt = os.path.commonprefix([prompt, whole])
    prompt = re.sub(r"<[^>]*$", "", prompt)  # where the two part within a marker
    return prompt, END_OF_REPLY.sub("", whole[len(prompt) :])


def split(reply, rng, controls):
    tokens = []
    for part in MARKUP.split(reply) if controls else [reply]:
        while part:
            size = len(part) if part in controls else rng.randrange(1, 7)
            tokens.append(part[:size])
            part = part[size:]
    return tokens


@pytest.mark.parametrize("name", TEMPLATES)
def test_calls_come_back_as_they_went_in(build_dir, outside_data, name):
    source = published_sources(outside_data)[name]
    rng = random.Random(name)
    jobs, expectations = [], []
    for _ in range(30):
        calls = [random_call(rng) for _ in range(rng.randint(1, TEMPLATES[name]))]
        wrapped = [{"id": "call00001", "type": "function", "function": call} for call in calls]
        content = rng.choice(["", "Looking."]) if re.match("Qwen|GLM|NVIDIA", name) else ""
        message = {"role": "assistant", "content": content, "tool_calls": wrapped}
        prompt, reply = prompt_and_reply(source, message | {"reasoning_content": "Hmm.", "thinking": "Hmm."})
        for controls in [], MARKUP.findall(reply):
            replies = [split(reply, rng, controls) for _ in range(3)]
            jobs.append(
                {"template": source, "prompt": prompt, "tools": TOOLS, "controls": controls, "replies": replies}
            )
            expectations.append(("Hmm." if "Hmm." in reply else "", content, calls))
    for results, expected in zip(run_jobs(build_dir, jobs), expectations, strict=True):
        for result in results:
            calls = [{"name": tool, "arguments": json.loads(arguments)} for tool, arguments in result["calls"]]
            # As text, since 1 == True in Python.
            got = (result["reasoning"], result["answer"], calls)
            assert json.dumps(got, sort_keys=True) == json.dumps(expected, sort_keys=True), result["tokens"]
