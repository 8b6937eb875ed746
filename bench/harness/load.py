"""Clients that stream completions from a server, and time each piece."""

from __future__ import annotations

import http.client
import json
import math
import random
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

from .process import Command, Failure, started

HOST = "127.0.0.1"
FIRST_PLAIN_TOKEN, PLAIN_TOKENS = 300, 10_000  # ids that are no control tokens in the benchmark's models
TOKENS = random.Random(0)


class Server(NamedTuple):
    port: int
    extra_fields: Mapping[str, object] = {}  # of every request


class Timed(NamedTuple):
    sent: float
    pieces: list[float]  # when each came

    @property
    def first_token(self) -> float:
        return self.pieces[0] - self.sent

    @property
    def longest_gap(self) -> float:
        return max(later - earlier for earlier, later in zip(self.pieces, self.pieces[1:]))


class Load(NamedTuple):
    tokens_per_second: float  # generated, over the whole time
    first_token_p99: float


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def is_ready(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=1)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except OSError:
        return False


@contextmanager
def serving(*words: object) -> Iterator[Server]:
    port = free_port()
    with started(Command([*words, "--host", HOST, "--port", port], {})) as process:
        while process.poll() is None and not is_ready(port):
            time.sleep(0.1)
        if process.poll() is None:  # or else its last words are raised
            yield Server(port)
            process.terminate()


def prompt_of(length: int) -> list[int]:
    return [FIRST_PLAIN_TOKEN + TOKENS.randrange(PLAIN_TOKENS) for _ in range(length)]


@contextmanager
def events_of(server: Server, prompt: Sequence[int], tokens: int, cached: bool) -> Iterator[Iterator[bytes]]:
    body: dict[str, object] = {
        "prompt": prompt,
        "max_tokens": tokens,
        "temperature": 0,
        "ignore_eos": True,
        "cache_prompt": cached,
        **server.extra_fields,
    }
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    with closing(http.client.HTTPConnection(HOST, server.port)) as connection:
        connection.request("POST", "/v1/completions", json.dumps(body), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            if response.status != 200:
                raise Failure(f"status {response.status}: {response.read().decode(errors='replace')}")
            yield (line[6:] for line in response if line.startswith(b"data: {"))


def complete(server: Server, prompt: Sequence[int], tokens: int, cached: bool = False) -> Timed:
    """Fails unless the server says that it has generated all of the tokens."""
    timed = Timed(time.perf_counter(), [])
    last = b"{}"
    with events_of(server, prompt, tokens, cached) as events:
        for event in events:
            timed.pieces.append(time.perf_counter())
            last = event
    if (json.loads(last).get("usage") or {}).get("completion_tokens") != tokens:
        raise Failure(f"a reply of {tokens} tokens ended with {last.decode(errors='replace')}")
    return timed


def run_clients(server: Server, prompts: Sequence[Sequence[int]], tokens: int, clients: int) -> Load:
    """Each client sends its next prompt as soon as it has its reply."""
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda prompt: complete(server, prompt, tokens), prompts))
    seconds = time.perf_counter() - start
    waits = sorted(reply.first_token for reply in replies)
    return Load(len(replies) * tokens / seconds, waits[math.ceil(0.99 * len(waits)) - 1])


def stall_during(server: Server, tokens: int, work: Callable[[], object]) -> float:
    """The longest pause in a stream of up to `tokens`, from before `work` begins until it has ended."""
    timed = Timed(time.perf_counter(), [])
    with events_of(server, [300], tokens, cached=False) as events, ThreadPoolExecutor(1) as pool:
        next(events)
        timed.pieces.append(time.perf_counter())
        working = pool.submit(work)
        for _ in events:
            timed.pieces.append(time.perf_counter())
            if working.done():
                working.result()
                return timed.longest_gap
    raise Failure("the stream ended before the long prompt did")
