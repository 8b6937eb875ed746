"""`scoria serve` on a port of its own, and the ways to call it."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import httpx
import openai
from prometheus_client.parser import text_string_to_metric_families

from support.build import UNDER_TSAN

PATIENCE_S = 300  # only so that a hang fails the test
VAST = ["--context", 100_000, "--cache-contexts", 1, "--parallel", 1]  # a reply that fills this takes hours


class Server:
    def __init__(
        self,
        program: Path,
        home: Path,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        launcher: Sequence[object] = (),
        backend: str = "cpu",
    ):
        self.home = home
        if UNDER_TSAN:  # it starts a program to name the functions of a race, and tools/tsan.supp goes by those
            arguments = (*arguments, "--no-sandbox")
        inherited = {name: value for name, value in os.environ.items() if name != "SCORIA_API_KEY"}
        self.process = subprocess.Popen(
            [*map(str, launcher), program, "serve", "--port", "0", "--backend", backend, *map(str, arguments)],
            env={
                **inherited,
                "SCORIA_HOME": str(home),
                "HF_HUB_CACHE": str(home / "hub"),
                "HF_HUB_OFFLINE": "1",
                **(env or {}),
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.log: list[str] = []
        for line in self.process.stderr:
            self.log.append(line)
            if found := re.fullmatch(r"Serving .* at (\S+:(\d+))/v1\n", line):
                break
        else:
            raise RuntimeError("".join(self.log))
        self.url, self.port = found[1], int(found[2])
        self.key = self.process.stdout.readline().strip() if "your API key" in "".join(self.log) else None
        self.reader = threading.Thread(target=lambda: [self.log.append(line) for line in self.process.stderr])
        self.reader.start()
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=PATIENCE_S,
            limits=httpx.Limits(max_connections=None),
            trust_env=False,
        )
        self.openai = openai.OpenAI(
            base_url=self.url + "/v1",
            api_key=self.key or "none",
            max_retries=0,
            http_client=httpx.Client(timeout=PATIENCE_S, trust_env=False),
        )

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        self.openai.close()
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE_S) == 0, "".join(self.log[-10:])
        finally:
            self.process.kill()
            self.reader.join()

    def post(self, path: str, **body: object) -> dict:
        response = self.http.post(path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, path: str, status: int = 400, **body: object) -> dict:
        response = self.http.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()["error"]

    def chunks(self, path: str, **body: object) -> list[dict]:
        response = self.http.post(path, json={**body, "stream": True})
        assert response.headers["content-type"] == "text/event-stream", response.text
        *events, done = [line.removeprefix("data: ") for line in response.text.split("\n") if line.startswith("data: ")]
        assert done == "[DONE]"
        return [json.loads(event) for event in events]

    def events(self, path: str, **body: object) -> list[dict]:
        """Those of a stream with no [DONE]. An event that has a type must be named after it."""
        response = self.http.post(path, json={**body, "stream": True})
        assert response.headers["content-type"] == "text/event-stream", response.text
        events = []
        for name, data in re.findall(r"^(?:event: (.*)\n)?data: (.*)\n\n", response.text, re.MULTILINE):
            events.append(json.loads(data))
            assert events[-1].get("type", "") == name
        return events

    def send(self, path: str, **body: object) -> socket.socket:
        """Sends a request, and reads nothing."""
        content = json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n"
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        return connection

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"scoria_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def kilobytes(self, figure: str) -> int:
        """Of memory, by its name in the process's status, such as RssAnon."""
        return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def await_load(self, running: int, waiting: int = 0) -> None:
        def load() -> tuple[int, int]:
            health = self.http.get("/scoria/health").json()
            return health["running"], health["waiting"]

        until(lambda: load() == (running, waiting))


def make_certificate(folder: Path, name: str = "own", issuer: tuple[Path, Path] | None = None) -> tuple[Path, Path]:
    """For 127.0.0.1, with its key. Without an issuer it signs itself."""
    certificate, key = folder / f"{name}.pem", folder / f"{name} key.pem"
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key, *(["-CA", issuer[0], "-CAkey", issuer[1]] if issuer else [])]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    return certificate, key


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
