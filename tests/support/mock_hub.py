"""A Hugging Face hub on the loopback interface, which can be told to misbehave."""

import hashlib
import json
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

REPO = "owner/model"
PAGE_SIZE = 4


@dataclass
class Request:
    method: str
    target: str
    headers: Message

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path)


@dataclass
class Reply:
    status: int
    headers: dict[str, object]
    body: bytes = b""
    sent: int | None = None  # hang up after this many bytes of the body


def in_large_storage(path: str) -> bool:
    return path.endswith((".gguf", ".safetensors", ".bin", ".onnx"))


def git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def hash_of(path: str, data: bytes) -> str:
    return hashlib.sha256(data).hexdigest() if in_large_storage(path) else git_hash(data)


class Server:
    """Answers with `respond`, and records what it was asked. A reply of None hangs up."""

    def __init__(
        self, respond: Callable[[Request], Reply | None], tls: ssl.SSLContext | None = None, host: str = "127.0.0.1"
    ) -> None:
        requests: list[Request] = []
        self.requests = requests

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                requests.append(request := Request(self.command, self.path, self.headers))
                if (reply := respond(request)) is None:
                    return
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(reply.body[: reply.sent])

            do_HEAD = do_GET

            def log_message(self, *_: object) -> None:
                pass

        self._http = ThreadingHTTPServer((host, 0), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.005], daemon=True).start()

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()


class MockHub:
    """One repository. As on the real hub, large files come from a second server, the store."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.commits: dict[str, dict[str, bytes]] = {}
        self.main = ""
        self.has_api = True
        self.tamper: Callable[[Request, Reply], Reply | None] = lambda _, reply: reply
        self.front = Server(self.respond, tls)
        self.store = Server(self.respond, tls, "127.0.0.2")

    def close(self) -> None:
        self.front.close()
        self.store.close()

    def publish(self, files: dict[str, bytes]) -> str:
        self.main = git_hash(repr(files).encode())
        self.commits[self.main] = files
        return self.main

    def respond(self, request: Request) -> Reply | None:
        return self.tamper(request, self._route(request))

    def _route(self, request: Request) -> Reply:
        match request.path.split("/")[1:]:
            case ["api", *_] if not self.has_api:
                return Reply(404, {})
            case ["api", "models", "owner", "model", "revision", "main"]:
                return Reply(200, {}, json.dumps({"id": REPO, "sha": self.main}).encode())
            case ["api", "models", "owner", "model", "tree", commit]:
                return self._listing(commit, int(parse_qs(urlsplit(request.target).query).get("cursor", ["0"])[0]))
            case ["owner", "model", "resolve", revision, *path]:
                return self._resolve(request, self.main if revision == "main" else revision, "/".join(path))
            case ["owner", "old-name", *rest]:
                return Reply(307, {"Location": quote(f"/{REPO}/{'/'.join(rest)}")})
            case ["store", commit, *path]:
                return self._contents(request, self.commits[commit]["/".join(path)], {"ETag": '"the store\'s own"'})
        return Reply(401, {})

    def _listing(self, commit: str, start: int) -> Reply:
        entries: list[dict[str, object]] = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": "onnx"}]
        for path, data in self.commits[commit].items():
            entries.append({"type": "file", "oid": git_hash(data), "size": len(data), "path": path})
            if in_large_storage(path):
                stored = {"oid": hash_of(path, data), "size": len(data), "pointerSize": 130}
                entries[-1] |= {"oid": git_hash(b"pointer"), "lfs": stored}
        end = start + PAGE_SIZE
        link = f'<{self.front.url}/api/models/{REPO}/tree/{commit}?recursive=true&cursor={end}>; rel="next"'
        return Reply(200, {"Link": link} if end < len(entries) else {}, json.dumps(entries[start:end]).encode())

    def _resolve(self, request: Request, commit: str, path: str) -> Reply:
        headers: dict[str, object] = {"X-Repo-Commit": commit}
        if (data := self.commits[commit].get(path)) is None:
            return Reply(404, headers | {"X-Error-Code": "EntryNotFound"})
        if not in_large_storage(path):
            return self._contents(request, data, headers | {"ETag": f'W/"{hash_of(path, data)}"'})
        headers |= {"X-Linked-Etag": f'"{hash_of(path, data)}"', "X-Linked-Size": len(data)}
        return Reply(302, headers | {"Location": f"{self.store.url}/store/{commit}/{quote(path)}"})

    def _contents(self, request: Request, data: bytes, headers: dict[str, object]) -> Reply:
        if "Range" not in request.headers:
            return Reply(200, headers, data)
        first, last = request.headers["Range"].removeprefix("bytes=").split("-")
        start, end = int(first), int(last) + 1 if last else len(data)
        return Reply(206, headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}, data[start:end])
