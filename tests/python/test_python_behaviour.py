"""Errors, threads, signals and types."""

import ast
import gc
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gguf
import pytest

from support.build import ROOT
from support.chain_model import write_thinking_model

PATIENCE_S = 300  # only so that a hang fails the test
LONG_PROMPT = "'a' * 999_000"  # a minute of a fast core's work


@pytest.fixture
def engine(package, endless):
    return package.load(endless, backend="cpu", context=100_000)


def test_version_is_the_commands(package, python):
    assert python("-m", "scoria", "--version").communicate()[0] == f"scoria {package.__version__}\n"


def test_every_typed_option_is_one_that_the_module_reads(package, engine, endless):
    for call, typed in [
        (lambda: package.load(endless, colour=1), package.EngineOptions),
        (lambda: engine.chat("a", colour=1), package.ReplyOptions),
    ]:
        with pytest.raises(TypeError, match="no option 'colour'") as caught:
            call()
        assert set(str(caught.value).split("are ")[1].rstrip(".").split(", ")) == set(typed.__annotations__)


def test_failures_are_errors_of_a_kind(package, engine, endless, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(endless.read_bytes()[:200])
    for kind, named, call in [
        ("not_found", "missing.gguf", lambda: package.load(tmp_path / "missing.gguf")),
        ("not_found", "missing.gguf", lambda: package.load(str(tmp_path / "missing.gguf"))),
        ("bad_file", "cut.gguf", lambda: package.load(tmp_path / "cut.gguf")),
        ("invalid_argument", "auto, cpu, vulkan", lambda: package.load(endless, backend="cuda")),
        ("invalid_argument", "temperature", lambda: engine.chat("a", temperature=-1)),
        ("invalid_argument", "surrogate", lambda: engine.chat("\ud800")),
        ("invalid_argument", "-1", lambda: engine.detokenize([-1])),
        ("context_overflow", "64", lambda: package.Model(endless, backend="cpu", context=64).logits([1] * 65)),
        ("context_overflow", "100", lambda: engine.generate("a" * 100_001)),
        ("unsupported", "tool_calls", lambda: engine.chat([{"role": "user", "content": "a", "tool_calls": [1]}])),
        ("unsupported", "pooling", lambda: engine.embed("a")),
    ]:
        with pytest.raises(package.Error, match=named) as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (caught.value.kind, copy.kind, str(copy)) == (kind, kind, str(caught.value))
    assert engine.chat("a").text == "bc"


def test_wrong_types_are_named(engine):
    for named, call in [
        ("max_tokens takes an int", lambda: engine.chat("a", max_tokens=1.5)),
        ("seed takes an int", lambda: engine.chat("a", seed=-1)),
        ("content must be a str", lambda: engine.chat([{"role": "user"}])),
        ("list of dicts", lambda: engine.chat(["a"])),
        ("tokenize", lambda: engine.detokenize("a")),
    ]:
        with pytest.raises(TypeError, match=named):
            call()


def test_reasoning_is_kept_apart(package, tmp_path):
    engine = package.load(write_thinking_model(tmp_path / "m.gguf", gguf.TokenType.USER_DEFINED), backend="cpu")
    answer = engine.chat("a", temperature=0)
    assert (answer.reasoning, answer.text) == ("hm", "OK")


def test_threads_share_an_engine(package, endless):
    engine = package.load(endless, backend="cpu", parallel=3)
    with ThreadPoolExecutor(6) as pool:
        texts = list(pool.map(lambda prompt: engine.chat(prompt, temperature=0).text, ["a", "1"] * 12))
    assert texts == ["bc", "é語"] * 12


def test_stream_that_is_left_or_dropped_frees_the_engine(engine):
    with engine.stream("x", temperature=0) as left:
        assert next(left).startswith("x")
    gc.disable()
    try:
        next(engine.stream("x", temperature=0))
        assert engine.chat("a", temperature=0).text == "bc"
    finally:
        gc.enable()
    assert left.answer().finish_reason == "cancelled"


def test_other_threads_run_while_it_works(package, engine, endless):
    """With switching all but off, a second thread gets a turn only if the call gives up the lock."""
    model = package.Model(endless, backend="cpu")

    def lets_others_run(call):
        has_run, gate = [], threading.Lock()
        gate.acquire()
        other = threading.Thread(target=lambda: gate.acquire() and has_run.append(True))
        other.start()
        gate.release()
        call()
        result = bool(has_run)
        other.join()
        return result

    engine.tokenize("")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE_S)
    try:
        with ThreadPoolExecutor(1) as pool:  # on the main thread, waiting for a helper would pass for the real thing
            assert not pool.submit(lets_others_run, lambda: sum(range(3_000_000))).result()
            for call in [
                lambda: engine.chat("x", temperature=0, max_tokens=2000),
                lambda: engine.tokenize("a" * 2_000_000),
                lambda: model.logits([1] * 2000),
            ]:
                assert pool.submit(lets_others_run, call).result()
    finally:
        sys.setswitchinterval(interval)


def interrupt(process):
    try:
        assert process.stdout.readline() == "working\n", process.stderr.read()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        return process.communicate(timeout=PATIENCE_S)
    finally:
        process.kill()


def test_ctrl_c_stops_a_reply_and_the_engine_goes_on(python, endless):
    program = f"""import scoria, sys
engine = scoria.load(sys.argv[1], backend="cpu", context=1_000_000)
try:
    print("working", flush=True)
    engine.generate({LONG_PROMPT})
except KeyboardInterrupt:
    print(engine.chat("a", temperature=0).prompt_tokens, engine.chat("a", temperature=0))"""
    process = python("-c", program, endless)
    assert interrupt(process) == ("3 bc\n", "")
    assert process.returncode == 0


def test_ctrl_c_ends_a_program_amid_a_call_that_cannot_be_cancelled(python, endless):
    program = f"""import atexit, scoria, sys, threading
model = scoria.Model(sys.argv[1], backend="cpu", context=1_000_000)
atexit.register(lambda: print("unfinished calls:", threading.active_count() - 1))
print("working", flush=True)
model.logits(map(ord, {LONG_PROMPT}), last=True)"""
    process = python("-c", program, endless)
    output, errors = interrupt(process)
    assert output == "unfinished calls: 1\n"
    assert errors.endswith("KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


def test_python_exits_cleanly_while_a_daemon_thread_decodes(python, endless):
    program = """import scoria, sys, threading, time
engine = scoria.load(sys.argv[1], backend="cpu", context=100_000)
threading.Thread(target=lambda: engine.chat("x", temperature=0), daemon=True).start()
time.sleep(0.3)"""
    process = python("-c", program, endless)
    assert process.communicate(timeout=PATIENCE_S) == ("", "")
    assert process.returncode == 0


def test_stub_names_what_the_module_has(package):
    stub = ast.parse((ROOT / "python" / "scoria" / "_core.pyi").read_text())
    stated = {node.name: {member.name for member in node.body} for node in stub.body if isinstance(node, ast.ClassDef)}
    classes = {name: value for name, value in vars(package._core).items() if isinstance(value, type)}
    assert stated == {name: {member for member in dir(value) if member[0] != "_"} for name, value in classes.items()}
