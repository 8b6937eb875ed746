"""`scoria run` on a terminal."""

import re
import select
import termios

import pytest
from gguf import TokenType

from support.chain_model import write_thinking_model
from support.terminal import BACKSPACE, CTRL_A, CTRL_C, CTRL_D, PATIENCE_S, STOP_MARKING_PASTES, UP, Terminal


@pytest.fixture
def chat(build_dir, chain):
    terminals = []

    def start(*flags, model=chain):
        terminals.append(Terminal([build_dir / "scoria", "run", model, "--backend", "cpu", *flags]))
        terminals[-1].await_prompt()
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


def test_turns_reuse_the_cache_and_ctrl_d_leaves(chat):
    terminal = chat("--system", "12345")
    reply, speed = terminal.turn("a")
    assert reply == "bc"
    assert speed.startswith("[prompt: 10 tokens,")
    reply, speed = terminal.turn("1")
    assert reply == "é語"
    assert speed.startswith("[prompt: 17 tokens (10 cached),")
    terminal.type(CTRL_D)
    terminal.read_until(STOP_MARKING_PASTES)
    assert terminal.process.wait(PATIENCE_S) == 0
    assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO


def test_reasoning_is_faint_and_is_not_replayed(chat, tmp_path):
    terminal = chat(model=write_thinking_model(tmp_path / "model.gguf", TokenType.USER_DEFINED))
    shown = "\n".join(terminal.turn("q"))
    assert shown.startswith("\x1b[2mh\x1b[22m\x1b[2mm\x1b[22m\x1b[2m\n\n\x1b[22mOK\n[prompt: 4 tokens,")
    assert terminal.turn("q")[-1].startswith("[prompt: 11 tokens")  # <s>uq <s>aOK <s>uq <think>


def test_lines_can_be_edited_and_recalled(chat):
    terminal = chat("--raw")
    reply, speed = terminal.turn(f"a語{BACKSPACE}{CTRL_A}é")
    assert reply == "bc"
    assert speed.startswith("[prompt: 4 tokens,")
    assert terminal.turn("") == []
    assert terminal.turn(UP)[0] == "bc"


@pytest.mark.parametrize("line_end", ["\r", "\n", "\r\n"])
def test_a_paste_is_one_message(chat, line_end):
    terminal = chat("--raw")
    pasted = line_end.join(["é\t1", "", "/clear", "z" * 2000, "a", ""])
    reply, speed = terminal.turn(f"?\x1b[200~{pasted}\x1b[201~")[-2:]
    assert reply == "bc"
    message = "?é\t1\n\n/clear\n" + "z" * 2000 + "\na"
    assert speed.startswith(f"[prompt: {1 + len(message.encode())} tokens,")


def test_ctrl_c_stops_the_reply_only(chat):
    terminal = chat("--context", 100_000)
    for _ in range(2):
        terminal.type("x\r")
        terminal.read_until("xxx")
        terminal.type(CTRL_C)
        assert "; interrupted; record " in terminal.await_prompt()
        assert terminal.turn("a")[0] == "bc"


def test_ctrl_c_at_the_prompt_drops_the_line(chat):
    terminal = chat()
    terminal.type("never mind")
    terminal.read_until("never mind")
    # The editor sees a signal only while it waits for a key, and it has just echoed one.
    while not select.select([terminal.fd], [], [], 0.2)[0]:
        terminal.type(CTRL_C)
    terminal.await_prompt()
    assert terminal.turn("a")[1].startswith("[prompt: 3 tokens,")


def test_a_full_context_refuses_the_turn_until_it_is_cleared(chat):
    terminal = chat("--context", 12)
    assert terminal.turn("x")[0] == "x" * 9
    (warning,) = terminal.turn("a")
    assert re.search("17 tokens.* 12,.*/clear", warning)
    assert terminal.turn("/clear") == []
    assert terminal.turn("a")[0] == "bc"


def test_the_model_cannot_command_the_terminal(chat):
    assert chat().turn("!")[0] == "␛[2J␇␍\ufffd."
