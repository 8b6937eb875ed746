"""A model's file is cut, written over or replaced while it is served."""

import os

import pytest

from support.records import records_in
from support.scripted_chat import SCRIPTS, play, write_scripted_model
from support.serving import Server

CHAT = "/v1/chat/completions"


@pytest.fixture
def server(build_dir, model, tmp_path):
    with Server(build_dir / "scoria", tmp_path / "home", model, "--context", 100_000) as running:
        assert answer(running) == "Hello world!"
        yield running


def answer(server: Server) -> str:
    return server.post(CHAT, **play())["choices"][0]["message"]["content"]


def other_model(path):
    return write_scripted_model(path, scripts={**SCRIPTS, "hello": ["Goo", "db", "ye n", "ow", "."]})


def test_a_cut_fails_the_running_reply_and_the_whole_file_is_served_again(server, model):
    whole = model.read_bytes()
    with server.http.stream("POST", CHAT, json=play("endless", stream=True)) as reply:
        lines = reply.iter_lines()
        next(line for line in lines if "~" in line)
        os.truncate(model, 20_000)
        assert "was cut, written over or lost" in "".join(lines)
    assert "cut off" in server.refusal(CHAT, 500, **play())["message"]
    model.write_bytes(whole)
    assert answer(server) == "Hello world!"
    assert server.http.get("/health").status_code == 200


def test_one_that_is_written_over_is_loaded_anew_with_its_own_root(server, model, tmp_path):
    model.write_bytes(other_model(tmp_path / "other.gguf").read_bytes())
    assert answer(server) == "Goodbye now."
    first, second = (record["model"]["root"] for record in records_in(server.home))
    assert first != second


def test_one_that_is_renamed_over_leaves_the_loaded_model_as_it_is(server, model, tmp_path):
    other_model(tmp_path / "other.gguf").replace(model)
    assert answer(server) == "Hello world!"
