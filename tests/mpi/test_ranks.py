"""A model that is split over three ranks."""

import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from support import reference_models as reference
from support.serving import PATIENCE_S, Server
from support.signs import save_with_signs, text_of

COMPLETE = "/v1/completions"
PROMPT = reference.random_prompt(40)
EXACT = ["--backend", "cpu", "--precision", "exact", "--threads", "1"]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_with_signs(tmp_path_factory.mktemp("ranks"), num_hidden_layers=9, max_position_embeddings=100_000)


@pytest.fixture
def run(cluster, build_dir):
    """`{rank}` in a word is that rank's number."""

    def launch(path, *flags):
        words = [build_dir / "scoria", "run", path, text_of(PROMPT), "--raw", "--json", "--temperature", 0, *flags]
        fill_in = ["bash", "-c", 'exec "${@//\\{rank\\}/$PMI_RANK}"', "scoria"]
        command = [*cluster.launcher(), *fill_in, *map(str, words)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_S)

    return launch


@contextmanager
def serving(cluster, build_dir, home, *arguments):
    with cluster.inside(0):  # so that the client reaches rank 0's loopback
        server = Server(build_dir / "scoria", home, *arguments, "--no-auth", launcher=cluster.launcher())
        try:
            yield server
        finally:
            server.process.kill()
            server.http.close()
            server.openai.close()


def test_three_ranks_give_the_tokens_of_transformers_and_hold_a_third_each(run, cluster, llama):
    model, folder = llama
    result = run(folder, "--max-tokens", 30, "--ignore-eos", "--context", 128, *EXACT)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["text"] == text_of(reference.greedy(model, PROMPT, 30))

    units = {"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6}
    shares = re.findall(r"\(rank \d\) takes .*: ([\d.]+) (\w+) of weights", result.stderr)
    whole = 4 * model.num_parameters()
    assert [float(size) * units[unit] / whole for size, unit in shares] == pytest.approx([1 / 3] * 3, abs=0.05)
    assert cluster.bytes_sent(1) > (len(PROMPT) + 29) * model.config.hidden_size * 4


@pytest.mark.parametrize(
    ("variant", "changes", "flags"),
    [
        ("qwen3.5", {}, ["--backend", "cpu"]),
        ("gemma4-per-layer-inputs-shared-kv", {}, ["--backend", "cpu"]),
        pytest.param("gemma3", {}, ["--backend", "vulkan"], marks=pytest.mark.slow),
    ],
)
def test_ranks_give_the_tokens_of_one_process(run, scoria, tmp_path, variant, changes, flags):
    _, folder = save_with_signs(tmp_path, variant, **changes)
    flags = [*flags, "--deterministic", "--max-tokens", 40, "--ignore-eos", "--context", 128]
    alone = scoria("run", folder, text_of(PROMPT), "--raw", "--json", "--temperature", 0, *flags)
    result = run(folder, *flags)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["text"] == json.loads(alone.stdout)["text"]


@pytest.mark.parametrize("shares_memory", [False, True])
def test_ranks_serve_several_clients_in_the_sandbox_and_stop_cleanly(
    cluster, build_dir, tmp_path, llama, shares_memory
):
    cluster.shares_memory = shares_memory
    model, folder = llama
    prompts = [reference.random_prompt(length) for length in (3, 10, 50, 90, 600, 7)]
    with serving(cluster, build_dir, tmp_path, folder, "--precision", "exact", "--context", 1024) as server:

        def complete(prompt):
            scores = {"logprobs": 1} if len(prompt) == 7 else {}
            return server.post(COMPLETE, prompt=prompt, temperature=0, max_tokens=20, ignore_eos=True, **scores)

        with ThreadPoolExecutor(len(prompts)) as pool:
            texts = [reply["choices"][0]["text"] for reply in pool.map(complete, prompts)]
        assert texts == [text_of(reference.greedy(model, prompt, 20)) for prompt in prompts]
        assert not any("The sandbox is off" in line for line in server.log)
        server.process.terminate()
        assert server.process.wait(PATIENCE_S) == 0, "".join(server.log)


@pytest.mark.parametrize(
    ("fate", "words"), [("killed", r"BAD TERMINATION"), ("unplugged", r"Rank \d has not been heard")]
)
def test_a_lost_rank_ends_the_job_and_its_requests(cluster, build_dir, tmp_path, llama, fate, words):
    with serving(cluster, build_dir, tmp_path, llama[1], "--context", 50_000, "--cache-contexts", 1) as server:
        body = {"prompt": PROMPT, "max_tokens": 49_000, "ignore_eos": True, "stream": True}
        with server.http.stream("POST", COMPLETE, json=body) as response:
            lines = response.iter_lines()
            next(lines)
            start = time.monotonic()
            os.kill(cluster.pid(1), signal.SIGKILL) if fate == "killed" else cluster.unplug(1)
            rest = []
            with suppress(httpx.TransportError):
                rest.extend(lines)
        assert server.process.wait(PATIENCE_S) != 0
        assert time.monotonic() - start < 10
        server.reader.join()
        assert re.search(words, "".join(server.log) + server.process.stdout.read())
        assert fate == "killed" or re.search(words, "".join(rest))


def test_ranks_must_have_the_same_model(run, tmp_path):
    for rank in range(3):
        save_with_signs(tmp_path / f"model{rank}", num_hidden_layers=3, rms_norm_eps=0.5 if rank == 2 else 0.1)
    result = run(tmp_path / "model{rank}", *EXACT)
    assert result.returncode != 0
    assert re.search(r"Rank 0 has the model \w+ .* but rank 2 has the model \w+", result.stderr)


def test_a_failure_on_another_rank_is_told_by_rank_0(run, tmp_path):
    for rank in range(3):
        save_with_signs(tmp_path / f"model{rank}", num_hidden_layers=3)
    (tmp_path / "model1" / "model.safetensors").write_bytes(b"cut off")
    result = run(tmp_path / "model{rank}", *EXACT)
    assert result.returncode != 0
    assert "error: On rank 1: " in result.stderr


def test_a_launcher_without_its_library_is_explained(scoria, llama):
    result = scoria("run", llama[1], "a", env={"PMI_SIZE": 2, "SCORIA_MPI_LIBRARY": "absent.so"}, check=False)
    assert result.returncode == 1
    assert b"cannot open MPI" in result.stderr
