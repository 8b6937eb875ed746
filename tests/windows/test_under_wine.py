"""The zip file for Windows, unpacked and run under Wine by `./dev windows`."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from support import reference_models as reference
from support.chain_model import write_chain_model
from support.mock_hub import REPO, MockHub
from support.serving import PATIENCE_S, Server
from support.terminal import CTRL_D, Terminal

pytestmark = pytest.mark.skipif("SCORIA_WINDOWS_ZIP" not in os.environ, reason="`./dev windows` runs these")

QUESTION = "What is the capital of France?"
TOKENS = 7
UNUSUAL = "José 語🦊"


def on_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def build_dir(tmp_path_factory) -> Path:
    """A folder whose `scoria` starts the unpacked program."""
    folder = tmp_path_factory.mktemp("windows")
    shutil.unpack_archive(os.environ["SCORIA_WINDOWS_ZIP"], folder / UNUSUAL)
    (program,) = folder.rglob("scoria.exe")
    (folder / "scoria").write_text(f'#!/bin/sh\nexec wine {shlex.quote(str(program))} "$@"\n')
    (folder / "scoria").chmod(0o755)
    return folder


@pytest.fixture
def home(tmp_path) -> Path:
    (tmp_path / UNUSUAL).mkdir()
    return tmp_path / UNUSUAL


@pytest.fixture
def run(build_dir, home):
    def run(*arguments, stdin=b"", status=0, **variables):
        env = {**os.environ, "SCORIA_HOME": on_windows(home), "HF_HUB_CACHE": on_windows(home / "hub"), **variables}
        words = [on_windows(word) if isinstance(word, Path) else str(word) for word in arguments]
        result = subprocess.run([build_dir / "scoria", *words], input=stdin, env=env, capture_output=True, timeout=900)
        assert result.returncode == status, result.stderr.decode()
        return result

    return run


@pytest.fixture
def chain(home) -> Path:
    return write_chain_model(home / "modèle.gguf", context=256)


@pytest.fixture(scope="module")
def real_model(hub_model) -> Path:
    return hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def answer(real_model) -> str:
    """That of transformers."""
    tokenizer = AutoTokenizer.from_pretrained(real_model)
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": QUESTION}], add_generation_prompt=True)
    return tokenizer.decode(reference.greedy(reference.load(real_model), prompt["input_ids"], TOKENS))


def last_record(home: Path) -> dict:
    return json.loads((home / "audit.jsonl").read_bytes().splitlines()[-1])


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_the_real_model_answers_as_in_transformers(run, home, real_model, answer, backend):
    flags = ["--backend", backend, "--context", 256, "--temperature", 0, "--max-tokens", TOKENS]
    assert run("run", real_model, QUESTION, *flags).stdout == f"{answer}\n".encode()
    assert last_record(home)["engine"]["placement"] == backend


def test_the_server_answers_inside_its_job_and_says_what_is_enforced(build_dir, home, real_model, answer, run):
    with Server(build_dir / "scoria", home, on_windows(real_model), "--context", 256, "--memory-cap", "4GB") as server:
        request = {"messages": [{"role": "user", "content": QUESTION}], "temperature": 0, "max_tokens": TOKENS}
        assert server.post("/v1/chat/completions", **request)["choices"][0]["message"]["content"] == answer
        chunks = server.chunks("/v1/chat/completions", **request)
        assert "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks) == answer
        assert server.metric("generated_tokens_total") == 2 * TOKENS
        assert b"--port" in run("serve", real_model, "--port", server.port, status=1).stderr
        server.process.send_signal(signal.SIGINT)  # which Wine makes a Ctrl-C
        server.process.wait(PATIENCE_S)
    log, sandbox = "".join(server.log), last_record(home)["sandbox"]
    assert "runs in a Job Object" in log and "Finishing the requests" in log
    assert f"The sandbox is {sandbox['state']}" in log
    assert not (sandbox["connections"] or sandbox["reads"] or sandbox["writes"])
    assert ("limit on programs is not enforced" in log) != sandbox["programs"]
    assert ("memory cap is not enforced" in log) == (sandbox["memory_cap"] is None)


def test_text_and_paths_keep_every_character(run, chain):
    assert run("run", chain, "語🦊1", "--backend", "cpu", "--temperature", 0).stdout == "é語\n".encode()
    text = "é\r\n\x1a語".encode()  # the model's tokens are bytes
    lines = run("tokenize", chain, stdin=text).stdout.splitlines()
    assert [int(line.split()[0]) for line in lines][-len(text) :] == list(text)
    assert UNUSUAL in run("inspect", chain.with_name("none.gguf"), status=1).stderr.decode()


def test_records_can_be_verified_and_replayed(run, home, chain):
    for prompt in "a1":
        assert b"warning" not in run("run", chain, prompt, "--backend", "cpu", "--deterministic").stderr
    run("audit", "--verify-chain")
    (home / "receipt.json").write_bytes(run("audit", "--receipt", last_record(home)["id"]).stdout)
    run("audit", "--replay", home / "receipt.json", chain, "1")
    log = home / "audit.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"generation"', b'"embedding"', 1))
    run("audit", "--verify-chain", status=1)


def test_a_model_is_downloaded_run_and_removed(run, home, chain):
    hub = MockHub()
    try:
        hub.publish({"model-F32.gguf": chain.read_bytes()})
        run("pull", REPO, HF_ENDPOINT=hub.front.url, NO_PROXY="*", no_proxy="*")
    finally:
        hub.close()
    assert run("run", REPO, "a", "--backend", "cpu", "--temperature", 0, HF_HUB_OFFLINE="1").stdout == b"bc\n"
    run("rm", REPO)
    assert not list((home / "hub").rglob("*.gguf"))


def test_quantized_weights_are_made_once(run, real_model):
    arguments = ["run", real_model, QUESTION, "--backend", "cpu", "--quant", "q8_0", "--temperature", 0]
    first, second = (run(*arguments, "--context", 256, "--max-tokens", TOKENS) for _ in range(2))
    assert b"Paris" in first.stdout and second.stdout == first.stdout
    assert b"Quantizing" in first.stderr and b"Quantizing" not in second.stderr


def test_without_a_loader_it_runs_on_the_cpu(run, chain):
    no_loader = {"WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + ";vulkan-1="}
    assert run("run", chain, "a", "--temperature", 0, **no_loader).stdout == b"bc\n"
    assert b"vulkan-1.dll" in run("run", chain, "a", "--backend", "vulkan", status=1, **no_loader).stderr


def test_a_chat_on_the_console(build_dir, home, chain, monkeypatch):
    monkeypatch.setenv("SCORIA_HOME", on_windows(home))
    terminal = Terminal([build_dir / "scoria", "run", chain, "--backend", "cpu", "--temperature", 0], locale="C.UTF-8")
    try:
        terminal.read_until("leaves.")
        terminal.read_until(">")
        terminal.await_raw_mode()  # Wine takes the terminal only once the program reads
        terminal.type("ü1\r")
        terminal.read_until("語")
        terminal.read_until(">")
        terminal.type(CTRL_D)
        assert terminal.process.wait(PATIENCE_S) == 0
    finally:
        terminal.close()
    assert last_record(home)["tokens"]["prompt"] == len("uü1".encode()) + 1  # the template adds BOS and "u"
