"""examples/ray_serve, through the openai client. `./dev ray` runs this in a network that has only loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

from support.build import ROOT

pytestmark = pytest.mark.ray

EXAMPLE = ROOT / "examples" / "ray_serve" / "local.py"
CONVERSATIONS = range(16)  # a fair hash sends them all to one of two replicas once in 30,000 runs


@pytest.fixture(scope="module")
def server(build_dir, tmp_path_factory):
    model = os.environ.get("SCORIA_RAY_MODEL") or pytest.skip("needs the network and model that `./dev ray` sets up")
    env = {**os.environ, "PYTHONPATH": str(build_dir / "python")}
    log = tmp_path_factory.mktemp("ray") / "log"
    command = [sys.executable, EXAMPLE, model, "--context=512", "--threads=1"]
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
        try:
            while "Serving at" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            yield process
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def ask(server):
    client = openai.OpenAI(base_url="http://127.0.0.1:8000/v1", api_key="unused", max_retries=0)

    def create(messages, **options):
        return client.chat.completions.create(
            model="m", messages=messages, **{"temperature": 0, "max_tokens": 10} | options
        )

    return create


def opening(number):
    """Longer than a page of the cache. An engine lets the next prompt overwrite a conversation that is shorter."""
    return [
        {"role": "user", "content": f"Quiz {number}. {'Answer in one sentence. ' * 14}What is the capital of France?"}
    ]


def descendants(pid):
    children = [
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return children + [further for child in children for further in descendants(child)]


def process_of(replica, server):
    """Among the server's own, the replica's process that has this replica's log open."""
    (pid,) = [
        pid
        for pid in descendants(server.pid)
        if Path(f"/proc/{pid}/cmdline").read_text().startswith("ray::ServeReplica")
        and any(replica in os.path.realpath(file) for file in Path(f"/proc/{pid}/fd").iterdir())
    ]
    return pid


def test_stream_has_the_text_of_the_whole_reply(ask):
    whole = ask(opening(0))
    *chunks, counts = ask(opening(0), stream=True, stream_options={"include_usage": True})
    assert "Paris" in whole.choices[0].message.content
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == whole.choices[0].message.content
    assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason
    assert counts.usage.completion_tokens == whole.usage.completion_tokens


@pytest.mark.parametrize(("options", "named"), [({"n": 2}, "implement n"), ({"temperature": -1}, "temperature")])
def test_bad_request_is_refused_by_name(ask, options, named):
    with pytest.raises(openai.BadRequestError, match=named):
        ask(opening(0), stream=True, **options)


def test_both_replicas_serve_and_a_conversation_stays_with_its_prefix(ask):
    def converse(number):
        first = ask(opening(number), max_tokens=3)
        reply = {"role": "assistant", "content": first.choices[0].message.content}
        second = ask([*opening(number), reply, {"role": "user", "content": "And of Spain?"}], max_tokens=1)
        assert second.system_fingerprint == first.system_fingerprint
        assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens
        return first.system_fingerprint

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(converse, CONVERSATIONS))) == 2


def test_every_port_is_on_loopback(server):
    listening = subprocess.check_output(["ss", "--listening", "--tcp", "--numeric", "--no-header"], text=True)
    hosts = {line.split()[3].rpartition(":")[0] for line in listening.splitlines()}
    assert hosts and hosts <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}, listening


def test_requests_go_on_when_a_replica_is_stopped(ask, server):
    homes = {number: ask(opening(number), max_tokens=1).system_fingerprint for number in CONVERSATIONS}
    story = ask([{"role": "user", "content": "Write a very long story about a volcano."}], stream=True, max_tokens=400)
    stopped = next(story).system_fingerprint
    (survivor,) = set(homes.values()) - {stopped}

    os.kill(process_of(stopped, server), signal.SIGKILL)

    with pytest.raises(openai.APIError, match="replica stopped"):
        list(story)
    orphans_first = sorted(homes, key=lambda number: homes[number] != stopped)
    replies = [ask(opening(number), max_tokens=2) for number in orphans_first]
    assert replies[0].system_fingerprint == survivor
    assert all(reply.choices[0].message.content and reply.system_fingerprint != stopped for reply in replies)
