"""Clients, good and bad, for a server of the scripted model. Each visit checks what it gets."""

import json
import random
import socket
import string
import threading

import httpx

from support.scripted_chat import play
from support.serving import Server

CHAT = "/v1/chat/completions"


class Failed(Exception):
    """The server has said that it could not answer."""


class Client:
    def __init__(self, server: Server, seed: int, context: int, stop: threading.Event):
        self.server, self.random, self.context, self.stop = server, random.Random(seed), context, stop

    def text(self) -> str:
        """Half of them begin alike, so that pages are shared."""
        own = "".join(self.random.choices(string.ascii_letters, k=self.random.randrange(1, self.context // 4)))
        return self.random.choice(["", "A common beginning. " * 10]) + own

    def call(self, path: str, body: dict) -> httpx.Response:
        response = self.server.http.post(path, json=body)
        if response.status_code == 500 or (response.status_code == 200 and '"error":{' in response.text):
            raise Failed(response.text[-400:])
        assert response.status_code == 200, response.text
        return response

    def contents(self, body: dict) -> list[str]:
        return [choice["message"]["content"] for choice in self.call(CHAT, body).json()["choices"]]

    def chat(self) -> None:
        count = self.random.choice([1, 1, 3])
        body = play(content=self.text(), n=count, logprobs=self.random.random() < 0.3)
        assert self.contents(body) == ["Hello world!"] * count

    def stream(self) -> None:
        lines = self.call(CHAT, play("fox", self.text(), stream=True)).text.split("\n")
        *chunks, done = [line.removeprefix("data: ") for line in lines if line.startswith("data: ")]
        pieces = [json.loads(chunk)["choices"][0]["delta"].get("content") or "" for chunk in chunks]
        assert ("".join(pieces), done) == ("🦊", "[DONE]")

    def long_reply(self) -> None:
        length = self.random.randrange(1, self.context // 3)
        assert self.contents(play("endless", self.text(), max_tokens=length)) == ["~" * length]

    def tools(self) -> None:
        tool = {"type": "function", "function": {"name": "ls", "description": self.text()[:40]}}
        calls = self.call(CHAT, play("calls", tools=[tool])).json()["choices"][0]["message"]["tool_calls"]
        assert [json.loads(call["function"]["arguments"]) for call in calls] == [{"p": "a"}, {"p": "b"}]

    def schema(self) -> None:
        word = self.text()[-12:]
        wanted = {"type": "json_schema", "json_schema": {"name": "word", "schema": {"const": word}}}
        assert json.loads(self.contents(play(response_format=wanted, max_tokens=200))[0]) == word

    def embed(self) -> None:
        body = {"model": "any", "input": [self.text() for _ in range(3)]}
        assert len(self.call("/v1/embeddings", body).json()["data"]) == 3

    def overflow_the_model(self) -> None:
        response = self.server.http.post(CHAT, json=play(content=self.text() + "`"))
        assert response.status_code == 500
        if "not finite" not in response.text:
            raise Failed(response.text)

    def ask_badly(self) -> None:
        status, request = self.random.choice(
            [
                (400, {"content": json.dumps(play(content=self.text()))[:-9]}),
                (400, {"content": "[" * 1000}),
                (400, {"content": self.random.randbytes(300)}),
                (400, {"json": play(temperature="hot")}),
                (400, {"json": play(content="long " * self.context)}),
                (400, {"json": play(content="forbidden")}),
                (401, {"json": play(), "headers": {"Authorization": "Bearer wrong"}}),
            ]
        )
        assert self.server.http.post(CHAT, **request).status_code == status

    def disconnect(self) -> None:
        with self.server.send(CHAT, **play("endless", self.text(), stream=self.random.random() < 0.5)):
            self.stop.wait(self.random.uniform(0, 0.2))

    def stall(self) -> None:
        """The stream has megabytes, which is more than the system buffers."""
        body = play("endless", stream=True, n=4, logprobs=True, top_logprobs=20, max_tokens=self.context * 2 // 3)
        with self.server.send(CHAT, **body):
            self.stop.wait(self.random.uniform(5, 90))

    def send_half(self) -> None:
        head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 500\r\n\r\n{{"
        with socket.create_connection(("127.0.0.1", self.server.port)) as connection:
            connection.sendall(head[: self.random.randrange(len(head) + 1)].encode())
            self.stop.wait(self.random.uniform(0, 20))


QUICK_VISITS = {
    Client.chat: 6,
    Client.stream: 4,
    Client.long_reply: 2,
    Client.tools: 2,
    Client.schema: 2,
    Client.embed: 2,
    Client.overflow_the_model: 1,
    Client.ask_badly: 3,
    Client.disconnect: 3,
}
SLOW_VISITS = {Client.stall: 1, Client.send_half: 1}
