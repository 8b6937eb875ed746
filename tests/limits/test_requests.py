"""The server's limits."""

import json
import select
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPResponse
from pathlib import Path

import pytest

from support.scripted_agent import function
from support.scripted_chat import play
from support.serving import PATIENCE_S, VAST, Server, make_certificate, until

CHAT = "/v1/chat/completions"
COMPLETE = "/v1/completions"
MESSAGES = "/v1/messages"
RESPONSES = "/v1/responses"
USER = {"role": "user", "content": "a"}
HEAD = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def capped(build_dir, scripted, tmp_path_factory, memory_cap):
    flags = ["--no-auth", "--context", 2048, "--pooling", "last"]
    with Server(build_dir / "scoria", tmp_path_factory.mktemp("home"), scripted, *flags, launcher=memory_cap) as server:
        yield server


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE_S)
    connection.sendall(sent)
    return connection


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


def many(item, count):
    return b"[" + (item + b",") * (count - 1) + item + b"]"


def calling(arguments):
    return {"type": "function_call", "call_id": "c", "name": "f", "arguments": arguments}


# Each gives a route, a body, the status and what the refusal must say.
BODIES = {
    "body": lambda: (CHAT, b" " * 32_000_001, 413, "32.0 MB"),
    "depth": lambda: (CHAT, b'{"a":' * 129, 400, "128 levels"),
    "values": lambda: (CHAT, b'{"a":%s}' % many(b"0", 15_999_000), 413, "2000000 JSON values"),
    "empty objects": lambda: (CHAT, b'{"a":%s}' % many(b"{}", 10_000_000), 413, "2000000 JSON values"),
    "values in arguments": lambda: (
        RESPONSES,
        {"input": [calling(many(b"0", 1_000_000).decode())] * 3},
        413,
        "2000000 JSON values",
    ),
    "messages": lambda: (CHAT, {"messages": [USER] * 20_001}, 400, "at most 20000"),
    "messages of Anthropic's": lambda: (MESSAGES, {"messages": [USER] * 20_001}, 400, "at most 20000"),
    "items of a response": lambda: (RESPONSES, {"input": [USER] * 20_001}, 400, "at most 20000"),
    "documents": lambda: (CHAT, play(documents=[{}] * 20_001), 400, "at most 20000"),
    "tools": lambda: (CHAT, play(tools=[function(f"f{n}") for n in range(1025)]), 400, "at most 1024"),
    "tools to tokenize": lambda: ("/scoria/tokenize", play(tools=[function("f")] * 1025), 400, "at most 1024"),
    "name of a tool": lambda: (CHAT, play(tools=[function("f" * 1025)]), 400, "1024 bytes"),
    "name of a namespace": lambda: (
        RESPONSES,
        {
            "input": "a",
            "tools": [
                {
                    "type": "namespace",
                    "name": "n" * 10_000_000,
                    "tools": [{"type": "function", "name": f"f{n}"} for n in range(1000)],
                }
            ],
        },
        400,
        "1024 bytes",
    ),
    "stop strings": lambda: (CHAT, play(stop=["a"] * 65), 400, "at most 64"),
    "a stop string": lambda: (CHAT, play(stop="a" * 257), 400, "256 bytes"),
    "cache salt": lambda: (CHAT, play(cache_salt="a" * 257), 400, "256 bytes"),
    "choices": lambda: (CHAT, play(n=129), 400, "1 to 128"),
    "top logprobs": lambda: (CHAT, play(logprobs=True, top_logprobs=21), 400, "0 to 20"),
    "logprobs": lambda: (CHAT, play(n=128, logprobs=True, top_logprobs=20), 400, "holds 2000000"),
    "biases": lambda: (
        COMPLETE,
        {"prompt": ["a"] * 500, "logit_bias": {f"{n % 200:0{4 + n // 200}}": 1 for n in range(4000)}},
        400,
        "1000000 logit biases",
    ),
    "prompts": lambda: (COMPLETE, {"prompt": ["a"] * 545}, 400, "at most 544"),
    "inputs": lambda: ("/v1/embeddings", {"input": ["a"] * 2049}, 400, "at most 2048"),
    "excerpts": lambda: (
        "/infill",
        {"input_prefix": "", "input_suffix": "", "input_extra": [{"text": ""}] * 1025},
        400,
        "at most 1024",
    ),
    "samplers": lambda: ("/completion", {"prompt": "a", "samplers": ["dry"] * 65}, 400, "at most 64"),
    "text to tokenize": lambda: ("/tokenize", {"prompt": "a" * 17_000_000}, 400, "17.0 MB of text"),
    "text of a chat": lambda: (CHAT, play(content="a" * 31_000_000), 400, "31.0 MB of text"),
    "text of a prompt": lambda: (COMPLETE, {"prompt": "a" * 4_100_000}, 400, "4.1 MB of text"),
    "the longest prompt that is counted": lambda: (COMPLETE, {"prompt": "and " * 1_000_000}, 400, "tokens, but"),
    "context": lambda: (COMPLETE, {"prompt": [1] * 1_900_000}, 400, "holds 2048"),
}


@pytest.mark.parametrize("limit", BODIES)
def test_a_body_past_a_limit(capped, timed, limit):
    path, body, status, words = BODIES[limit]()
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    with timed():
        response = capped.http.post(path, content=content)
    assert response.status_code == status and words in response.text, response.text


def test_a_text_too_long_for_a_prompt_is_still_counted(capped):
    assert capped.post("/v1/messages/count_tokens", **play(content="a" * 4_100_000))["input_tokens"] > 0


def test_a_long_body_that_states_no_length(capped, timed):
    with timed():
        response = capped.http.post(CHAT, content=iter([b" " * 1_000_000] * 40))
    assert response.status_code == 413 and "32.0 MB" in response.text


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (b"GET /" + b"a" * 1_000_000, "128 kB"),
        (HEAD + b"Cookie: " + b"a" * 1_000_000, "128 kB"),
        (HEAD + b"a\n" * 100_000, "128 kB"),
        (HEAD + b"A: b\r\n" * 100 + b"\r\n", "100 headers"),
    ],
    ids=["url", "one header", "bare line feeds", "headers"],
)
def test_a_head_past_a_limit(capped, timed, head, words):
    with timed(), connect(capped, head) as connection:
        status, text = answer(connection)
    assert status == 431 and words in text, text


def test_the_largest_head_is_served(capped):
    head = b"GET /health HTTP/1.1\r\nHost: localhost\r\n" + b"A: b\r\n" * 98 + b"Cookie: "
    with connect(capped, head.ljust(128_000 - 4, b"a") + b"\r\n\r\n") as connection:
        assert answer(connection)[0] == 200


def test_bodies_of_the_most_values_take_turns(capped):
    """Parsed all at once, they would pass the cap."""
    content = b'{"prompt":"a","a":%s}' % many(b'""', 1_999_000)
    with ThreadPoolExecutor(16) as pool:
        assert (
            list(pool.map(lambda _: capped.http.post(COMPLETE, content=content).status_code, range(16))) == [200] * 16
        )
    assert capped.kilobytes("VmData") < 1_200_000  # what the cap counts: room for a few, and not for each thread's


def is_all_read(connection):
    """Neither of its ends has bytes in a queue."""
    port = f":{connection.getsockname()[1]:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return all(row[4] == "00000000:00000000" for row in rows if port in row[1] + row[2])


def test_bodies_together(capped, timed):
    with ExitStack() as unfinished:
        for _ in range(8):
            connection = connect(capped, HEAD + b"Content-Length: 32000000\r\n\r\n" + b" " * 31_000_000)
            until(partial(is_all_read, unfinished.enter_context(connection)))
        with timed():
            response = capped.http.post(COMPLETE, json={"prompt": "a", "user": "a" * 9_000_000})
        assert response.status_code == 429 and "256 MB" in response.text
        assert capped.post(CHAT, **play())["choices"][0]["message"]["content"] == "Hello world!"
    until(lambda: capped.http.post(COMPLETE, json={"prompt": "a", "user": "a" * 31_000_000}).status_code == 200)


def test_the_queue(serve, scripted, memory_cap, timed):
    with serve(scripted, *VAST, "--queue", 1, launcher=memory_cap) as server:
        with server.send(CHAT, **play("endless")), server.send(CHAT, **play("endless")):
            server.await_load(running=1, waiting=1)
            with timed():
                response = server.http.post(CHAT, json=play(stream=True))
            assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
            assert response.json()["error"]["code"] == "queue_full" and "at most 2 replies" in response.text
        server.await_load(running=0)
        assert len(server.post(CHAT, **play(n=2))["choices"]) == 2
        assert "3 replies" in server.refusal(CHAT, **play(n=3))["message"]


def test_connections(serve, scripted, memory_cap, timed):
    # The cap counts each thread's whole stack. The server must raise the limit on files by itself.
    launcher = [*memory_cap, "--stack=1000000", "--nofile=256:1024"]
    with serve(scripted, "--queue", 0, launcher=launcher) as server:
        with ExitStack() as idle:
            for _ in range(512):
                connection = idle.enter_context(connect(server, b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"))
                assert answer(connection)[0] == 200
                connection.sendall(b"G")
            with timed():
                response = server.http.get("/health")
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert "512 connections" in response.text
        until(lambda: server.http.get("/health").status_code == 200)


def drip(connection, piece=b"a"):
    """Until the server has something to say, or has hung up."""
    end = time.monotonic() + PATIENCE_S
    while not select.select([connection], [], [], 0.25)[0]:
        assert time.monotonic() < end
        connection.sendall(piece)
    return connection


def test_slow_clients(capped, serve, scripted, memory_cap, tmp_path):
    """All at once, since each takes the server's whole patience."""
    body = HEAD + b"Content-Length: 9999\r\n\r\n"

    def steady():
        content = json.dumps({"prompt": "a"}).encode().ljust(48_000)
        with connect(capped, HEAD + b"Content-Length: 48000\r\n\r\n") as connection:
            for start in range(0, len(content), 4000):
                time.sleep(1)
                connection.sendall(content[start : start + 4000])
            return answer(connection)[0]

    def handshake():
        with connect(encrypted, b"\x16\x03\x01\x3f\xff") as connection, suppress(ConnectionError):
            while drip(connection).recv(100):
                pass
        return "closed"

    def encrypted_head():
        context = ssl.create_default_context(cafile=certificate)
        context.maximum_version = ssl.TLSVersion.TLSv1_2  # a later one sends tickets, which would look like an answer
        with context.wrap_socket(connect(encrypted), server_hostname="127.0.0.1") as connection:
            connection.sendall(HEAD)
            time.sleep(12)
            return answer(connection)

    def refusal(sent, drips):
        with connect(capped, sent) as connection:
            return answer(drip(connection) if drips else connection)

    certificate, key = make_certificate(tmp_path)
    tls = ["--tls-cert", certificate, "--tls-key", key]
    with serve(scripted, *tls, launcher=memory_cap) as encrypted, ThreadPoolExecutor(9) as pool:
        slow = [pool.submit(refusal, sent, True) for sent in (b"GET /", HEAD + b"A: ", body)]
        silent = [pool.submit(refusal, sent, False) for sent in (HEAD, body)] + [pool.submit(encrypted_head)]
        others = [pool.submit(steady), pool.submit(handshake)]
        for clients, words in [
            (slow, "10 seconds behind a pace of 1.0 kB a second"),
            (silent, "paused for 10 seconds"),
        ]:
            for status, text in (client.result() for client in clients):
                assert status == 408 and words in text, text
        assert [client.result() for client in others] == [200, "closed"]


def test_a_client_that_stops_reading_is_dropped_and_holds_up_no_other(serve, scripted, memory_cap):
    with serve(scripted, *VAST, "--parallel", 2, launcher=memory_cap) as server:
        with server.send(CHAT, **play("endless", stream=True, logprobs=True, top_logprobs=20)) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            server.await_load(running=1)
            assert server.post(CHAT, **play())["choices"][0]["message"]["content"] == "Hello world!"
            server.await_load(running=0)
        until(lambda: server.metric("requests_total", status="499") == 1)
