"""Clients that leave, the queue, metrics, the log and shutting down."""

import signal
import time
from pathlib import Path

import pytest

from support.scripted_chat import play
from support.serving import VAST, until

CHAT = "/v1/chat/completions"
COMPLETE = "/v1/completions"


@pytest.mark.parametrize("streams", [False, True])
def test_work_ends_when_its_client_leaves(serve, scripted, streams):
    with serve(scripted, *VAST) as server:
        with server.send(CHAT, **play("endless", stream=streams)):
            server.await_load(running=1)
            with server.send(CHAT, **play("endless", stream=streams)):
                server.await_load(running=1, waiting=1)
            server.await_load(running=1)
        server.await_load(running=0)

        with server.send(COMPLETE, prompt=[7] * 90_000, stream=streams):
            until(lambda: server.metric("cache_use_ratio") > 0.01 and server.metric("replies_running") == 1)
        server.await_load(running=0)
        retry = server.post(COMPLETE, prompt=[7] * 500, max_tokens=1)
        assert retry["usage"]["prompt_tokens_details"]["cached_tokens"] == 499
        until(lambda: server.metric("requests_total", status="499") == 3)


def test_an_idle_server_uses_no_processor(serve, scripted):
    with serve(scripted, "--threads", 4) as server:
        server.post(COMPLETE, prompt=[7] * 300, max_tokens=4)

        def ticks() -> int:
            """Of 10 ms each, in user and in system mode, by all threads."""
            fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
            return int(fields[11]) + int(fields[12])

        before = ticks()
        time.sleep(1)
        assert ticks() - before <= 3


def test_metrics_and_the_log_count_requests_and_hold_no_text(serve, scripted):
    with serve(scripted) as server:
        for _ in range(2):
            server.post(CHAT, **play(content="secret"))
        server.refusal(CHAT, **play(content=[{"type": "secret"}]))
        assert server.http.get("/a%0Ab").status_code == 404
        assert server.http.get(CHAT).status_code == 405
        assert server.metric("requests_total", route=CHAT, status="200") == 2
        tokens = [server.metric(f"{kind}_tokens_total") for kind in ("prompt", "cached", "generated")]
        assert tokens == [28, 13, 12]
        assert server.metric("time_to_first_token_seconds_count") == server.metric("time_per_token_seconds_count") == 2
    log = "".join(server.log)
    assert f'POST "{CHAT}" 200' in log and "14 prompt tokens (13 cached), 6 generated" in log
    assert 'GET "/a\\nb" 404' in log
    assert not any(text in log for text in ("secret", "Hello", server.key))


def test_sigterm_lets_requests_finish_and_refuses_new_ones(serve, scripted):
    with serve(scripted, *VAST) as server:
        with server.send(CHAT, **play("endless")):
            server.await_load(running=1)
            waiting = [server.send(CHAT, **play(stream=streams)) for streams in (False, True)]
            server.await_load(running=1, waiting=2)
            server.process.send_signal(signal.SIGTERM)
            until(lambda: server.http.get("/health").status_code == 503)
            assert server.refusal(CHAT, 503, **play())["code"] == "shutting_down"
        whole, streamed = (connection.makefile("rb").read() for connection in waiting)
        assert b"Hello world!" in whole and streamed.endswith(b"data: [DONE]\n\n\r\n0\r\n\r\n")
        assert server.process.wait() == 0


def test_a_port_in_use_is_named(scoria, server, scripted):
    result = scoria("serve", scripted, "--port", server.port, check=False)
    assert result.returncode == 1 and b"--port" in result.stderr
