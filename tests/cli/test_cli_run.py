"""`scoria run` with a prompt or a pipe."""

import json
import re
import signal
import subprocess

import pytest

from support.chain_model import write_chain_model


@pytest.fixture
def reply(scoria, chain):
    return lambda *args, **options: json.loads(scoria("run", chain, "--json", *args, **options).stdout)


def test_the_reply_is_all_of_stdout(scoria, chain):
    result = scoria("run", chain, "a", "--backend", "CPU", "--threads", 1)
    assert result.stdout == b"bc\n"
    device, speed = result.stderr.decode().splitlines()
    assert device == "Running on CPU, 1 thread (as requested)."
    assert re.fullmatch(
        r"\[prompt: 3 tokens, [\d.]+ tokens/s; reply: 3 tokens, [\d.]+ tokens/s; record \w{32}\]", speed
    )


def test_a_pipe_beside_a_prompt_is_not_dropped_in_silence(scoria, chain):
    result = scoria("run", chain, "a", stdin=b"1")
    assert result.stdout == b"bc\n"
    assert b"warning: Standard input is not read" in result.stderr


def test_the_last_of_a_repeated_flag_counts(reply):
    assert reply("x", "--max-tokens", 5, "--max-tokens", 2)["text"] == "xx"


def test_system_and_raw_change_the_prompt(reply):
    assert reply("a", "--raw")["prompt_tokens"] == 2
    assert reply("a")["prompt_tokens"] == 3
    assert reply("a", "--system", "12345")["prompt_tokens"] == 3 + 7


def test_control_tokens_need_the_switch(reply):
    assert reply("</s>a")["prompt_tokens"] == 7
    assert reply("</s>a", "--allow-control-tokens")["prompt_tokens"] == 4


@pytest.mark.parametrize("sampling", [["--temperature", 0], ["--temperature", 100, "--top-k", 0, "--top-p", 0.9]])
def test_a_suppressed_token_is_never_drawn(scoria, tmp_path, sampling):
    all_but_z = [token for token in range(1000) if token != ord("z")]  # some are past the vocabulary
    model = write_chain_model(tmp_path / "model.gguf", suppressed=all_but_z)
    assert scoria("run", model, "a", "--max-tokens", 5, *sampling).stdout == b"zzzzz\n"


def test_a_reply_ends_at_its_limit_or_the_contexts(scoria, chain, reply):
    assert reply("x", "--max-tokens", 5)["text"] == "xxxxx"
    assert reply("a", "--max-tokens", 5, "--ignore-eos")["finish_reason"] == "length"
    result = scoria("run", chain, "x", "--context", 10)
    assert result.stdout == b"x" * 7 + b"\n"
    assert b"end of the context, 10 tokens" in result.stderr


def test_the_reported_seed_repeats_a_reply(reply):
    flags = ["a", "--temperature", 50, "--max-tokens", 40, "--ignore-eos"]
    first, second = reply(*flags), reply(*flags)
    assert first["text"] != second["text"]
    assert reply(*flags, "--seed", first["seed"])["text"] == first["text"]


def test_a_base_model_says_so_and_continues(scoria, tmp_path):
    result = scoria("run", write_chain_model(tmp_path / "base.gguf", template=None), "a")
    assert result.stdout == b"bc\n"
    assert b"no chat template" in result.stderr


def test_a_pipe_gets_control_characters_unchanged(scoria, chain):
    assert scoria("run", chain, "!").stdout == b"\x1b[2J\x07\r\xc2\x9b.\n"


def test_a_closed_pipe_ends_it_quietly(build_dir, chain):
    command = [build_dir / "scoria", "run", chain, "x", "--context", "100000", "--backend", "cpu"]
    # Python ignores SIGPIPE, and restore_signals=False passes that on, as some parents do.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, restore_signals=False) as process:
        assert process.stdout.read(3) == b"xxx"
        process.stdout.close()
        assert process.stderr.read().count(b"\n") == 1  # the device
    assert process.returncode == -signal.SIGPIPE


def test_a_real_model_answers(scoria, hub_model):
    model = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    result = scoria("run", model, "What is the capital of France?", "--temperature", 0, "--max-tokens", 10)
    assert b"Paris" in result.stdout
