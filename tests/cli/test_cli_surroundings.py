"""Commands whose streams are closed or full, whose home is read-only, and whose text comes from a file."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from support.saved_as import SAVED_AS
from support.surface import help_texts

CPU = ["--backend", "cpu"]
CHAT = b'{"messages": [{"role": "user", "content": "a"}]}'

# One use of each command that prints a result. {} is a folder with a model and a text.
USES = {
    "--help": [],
    "audit": ["--verify-chain", "--log", "{}/empty"],
    "bench": ["{}/model.gguf", "--prefill", 0, "--decode", 2, "--repetitions", 1, *CPU],
    "cache": ["--json"],
    "completions": ["bash"],
    "devices": [],
    "inspect": ["{}/model.gguf"],
    "keys": ["list", "--json"],
    "list": ["--json", "--memory", "1G"],
    "perplexity": ["{}/model.gguf", "{}/text", "--context", 16, *CPU],
    "prompt": ["{}/model.gguf"],
    "quantize": ["{}/model.gguf", "{}/out.gguf", "--quant", "q8_0"],
    "run": ["{}/model.gguf", "--no-audit", *CPU],
    "selftest": ["norm/sandwich", *CPU],
    "tokenize": ["{}/model.gguf"],
    "verify": ["{}/model.gguf"],
}
# These have to write in the home. `pull` and `rm` print as the others do, but need a hub.
WRITERS = {
    "serve": ["{}/model.gguf", "--port", 0, *CPU],
    "sign": ["{}/model.gguf", "--publisher", "me"],
}


@pytest.fixture
def start(build_dir, chain, tmp_path):
    """Runs a command through `sh -c SCRIPT`, which ends with `exec "$@"`, in a home of its own."""
    shutil.copy(chain, tmp_path / "model.gguf")
    (tmp_path / "text").write_text("abc abc")
    (tmp_path / "empty").touch()
    (tmp_path / "home").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("SCORIA_", "XDG_", "HF_"))}
    env = {**kept, "HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1", "XDG_RUNTIME_DIR": str(tmp_path)}

    def run(words, script='exec "$@"', launcher=(), **streams):
        command = [*launcher, "sh", "-c", script, "sh", build_dir / "scoria", *(str(w).format(tmp_path) for w in words)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        return subprocess.run(command, input=CHAT, env=env, timeout=300, **streams)

    return run


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def test_every_command_is_tried(scoria):
    assert {*USES, *WRITERS, "pull", "rm"} == {"--help", *help_texts(scoria)}


@pytest.mark.parametrize("command", USES | WRITERS)
def test_a_result_that_cannot_be_written_is_a_failure(start, command, closed_pipe):
    words = [command, *(USES | WRITERS)[command]]
    for redirection in (">&-", ">/dev/full"):
        result = start(words, f'exec "$@" {redirection}')
        assert result.returncode == 1 and b"error: Cannot write to standard output" in result.stderr, result.stderr
    result = start(words, stdout=closed_pipe)
    if command == "serve":  # it ignores the signal, for its sockets' sake
        assert result.returncode == 1 and b"standard output" in result.stderr
    else:
        assert result.returncode == -signal.SIGPIPE and b"error" not in result.stderr


@pytest.mark.parametrize("command", ["bench", "perplexity", "quantize", "run", "selftest", "sign"])
def test_remarks_that_cannot_be_written_are_no_failure(start, command):
    for redirection in ("2>&-", "2>/dev/full"):
        result = start([command, *(USES | WRITERS)[command]], f'exec "$@" {redirection}')
        assert result.returncode == 0 and result.stdout


def test_the_text_of_a_closed_stream_goes_into_no_file(start):
    for redirection in (">&-", "2>&-", "<&- >&- 2>&-"):
        start(["run", "{}/model.gguf", "a", *CPU], f'exec "$@" {redirection}')
    assert json.loads(start(["audit", "--verify-chain", "--json"]).stdout) | {"head": None} == {
        "records": 3,
        "head": None,
        "torn_bytes": 0,
    }


def test_a_server_outlives_the_reader_of_its_log(serve, scripted):
    with serve(scripted, launcher=["bash", "-c", 'exec "$@" 2> >(sed "/^Serving/q" >&2)', "bash"]) as server:
        server.reader.join()
        assert [server.http.get("/health").status_code for _ in range(3)] == [200] * 3


@pytest.fixture
def start_read_only(start):
    script = 'mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro "$HOME" && exec "$@"'
    launcher = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or start(["--version"], script, launcher).returncode:
        pytest.skip("a read-only mount needs unshare, and the right to make namespaces")
    return lambda *words: start(words, script, launcher)


@pytest.mark.parametrize("command", USES)
def test_what_keeps_nothing_works_in_a_read_only_home(start_read_only, command):
    result = start_read_only(command, *USES[command])
    assert result.returncode == 0 and result.stdout, result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["run", "{}/model.gguf", "a", *CPU],
        ["run", "{}/model.gguf", "a", "--no-audit", "--quant", "q8_0", *CPU],
        ["serve", *WRITERS["serve"]],
        ["serve", *WRITERS["serve"], "--no-audit"],
        ["sign", *WRITERS["sign"]],
        ["keys"],
    ],
    ids=["run", "weight cache", "serve", "server's key", "sign", "keys"],
)
@pytest.mark.parametrize("has_state", [False, True], ids=["new", "used"])
def test_what_must_write_in_a_read_only_home_says_where_else_it_can(start, start_read_only, words, has_state):
    if has_state:
        start(["run", "{}/model.gguf", "a", *CPU])
    result = start_read_only(*words)
    if has_state and words[0] in ("sign", "keys"):
        assert result.returncode == 0, result.stderr
    else:
        error = result.stderr.splitlines()[-1]
        assert result.returncode == 1 and error.startswith(b"error: ") and b"SCORIA_HOME" in error, result.stderr


@pytest.mark.parametrize("form", SAVED_AS)
def test_prompts_however_they_were_saved(scoria, chain, form):
    def counted(*words, **options):
        reply = json.loads(scoria("run", chain, "--json", *CPU, *words, **options).stdout)
        return reply["text"], reply["prompt_tokens"]

    saved = SAVED_AS[form]("z\n1\n")
    assert counted("--raw", stdin=saved) == ("é語", 4)
    if not form.startswith("utf-16"):  # no argument can hold its NULs
        substituted = saved.rstrip(b"\n")  # as by "$(cat FILE)"
        assert counted(substituted, "--system", substituted) == ("é語", 10)


def test_a_prompt_in_another_encoding_gets_a_warning(scoria, chain):
    for arguments, stdin in [([], "a\né".encode("cp1252")), ([b"a\n\xe9"], b""), (["a", "--system", b"a\n\xe9"], b"")]:
        assert b"warning: Line 2 of" in scoria("run", chain, *arguments, *CPU, stdin=stdin).stderr


def test_an_answer_to_a_saved_prompt_is_replayed(scoria, chain):
    saved = ["--system", SAVED_AS["bom"]("z"), SAVED_AS["crlf"]("z\n1").rstrip(b"\n")]
    record = json.loads(scoria("run", chain, "--json", "--deterministic", *CPU, *saved).stdout)["record_id"]
    assert json.loads(scoria("audit", "--json", "--replay", record, chain, *saved).stdout)["text"] == "é語"
