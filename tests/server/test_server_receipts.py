"""Each reply's record: its receipt, its replay, and what crashes and a full disk do to it."""

import base64
import fcntl
import json
import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from blake3 import blake3

from support.build import UNDER_TSAN
from support.chain_model import BOS, VOCABULARY, write_chain_model
from support.records import expected_hashes, forge, ids_bytes, record_of, records_in
from support.scripted_chat import cue, play
from support.serving import Server, until

LS = {"type": "function", "function": {"name": "ls", "parameters": {"properties": {"p": {"type": "string"}}}}}
WILD = {"temperature": 50, "max_tokens": 12}
REQUESTS = [
    ("/v1/chat/completions", play("stop", stop="#END")),
    ("/v1/chat/completions", play("calls", tools=[LS], stream=True)),
    ("/v1/chat/completions", play(**WILD, logit_bias={"65": 99}, frequency_penalty=1)),
    ("/v1/chat/completions", play(**WILD, response_format={"type": "json_object"})),
    ("/v1/completions", {"prompt": ["q", "r"], "n": 2, "ignore_eos": True, **WILD}),
    ("/v1/completions", {"prompt": "qr", "max_tokens": 0, "echo": True, "logprobs": 1}),
    ("/v1/responses", {"input": "Hi", "stream": True}),
    ("/v1/messages", play("think", max_tokens=9)),
    ("/completion", {"prompt": "q", "samplers": ["top_k", "temperature"], "temperature": 50, "n_predict": 9}),
    ("/infill", {"input_prefix": "q", "input_suffix": ""}),
    ("/scoria/chat", play()),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def server(build_dir, scripted, home):
    with Server(build_dir / "scoria", home, scripted, "--pooling", "last", "--deterministic") as running:
        yield running


def receipt_for(server: Server, record_id: str) -> dict:
    return server.http.get(f"/scoria/receipts/{record_id}").raise_for_status().json()


@pytest.mark.parametrize(("path", "body"), REQUESTS)
def test_every_route_gives_receipts_that_check_and_replay(server, scoria, scripted, home, tmp_path, path, body):
    before = len(records_in(home))
    response = server.http.post(path, json=body).raise_for_status()
    first = response.headers["Scoria-Record-Id"]
    ids = [first, *(f"{first}-{number}" for number in range(1, 4 if "n" in body else 1))]
    assert sorted(record["id"] for record in records_in(home)[before:]) == ids

    receipt = receipt_for(server, ids[-1])
    record = record_of(receipt)
    assert record["model"]["root"] == response.headers["Scoria-Model-Root"]
    assert response.headers["Scoria-Sandbox"] in ({"off"} if UNDER_TSAN else {"enforced", "partial"})
    assert record["sandbox"] == server.http.get("/scoria/health").json()["sandbox"]
    (tmp_path / "receipt").write_text(json.dumps(receipt))
    (tmp_path / "request").write_bytes(response.request.content)
    env = {"SCORIA_HOME": home}
    scoria("audit", "--check", tmp_path / "receipt", scripted, "--request", tmp_path / "request", env=env)
    scoria("audit", "--replay", tmp_path / "receipt", scripted, json.dumps(body, indent=1), env=env)


def test_a_reply_that_time_has_cut_within_a_token_replays(serve, scoria, tmp_path):
    model = write_chain_model(tmp_path / "lines.gguf", chains=[[*b"a", VOCABULARY, *b"a"]], added=["b\nc"])
    body = {"prompt": "a", "t_max_predict_ms": 1, "temperature": 0}
    with serve(model, "--context", 100_000, "--cache-contexts", 1, "--deterministic") as server:
        response = server.http.post("/completion", json=body)
    assert response.json()["content"].endswith("b\n")
    replay = ("audit", "--replay", response.headers["Scoria-Record-Id"], model, json.dumps(body), "--json")
    verdict = json.loads(scoria(*replay, env={"SCORIA_HOME": tmp_path / "home"}).stdout)
    assert verdict["text"] == response.json()["content"]


@pytest.mark.parametrize("asked", [{"seed": 2}, {"temperature": 0}])
def test_a_replay_holds_the_host_to_the_sampling_that_was_asked_for(server, scoria, scripted, home, tmp_path, asked):
    sampled = {"prompt": "q", "seed": 1, **WILD}
    receipt = receipt_for(server, server.http.post("/v1/completions", json=sampled).headers["Scoria-Record-Id"])
    record, body = record_of(receipt), json.dumps(sampled | asked)
    record["hashes"] |= expected_hashes(receipt, request=blake3(body.encode()).digest())
    forged, key = forge(receipt, record, json.loads(scoria("keys", "export").stdout), tmp_path)
    assert b"other tokens" in scoria("audit", "--replay", forged, scripted, body, "--key", key, check=False).stderr


@pytest.mark.parametrize("script", ["fox", "think", "calls"])
def test_the_hashes_are_of_what_the_client_sent_and_got(server, script):
    body = play(script, tools=[LS], stream=False)
    response = server.http.post("/scoria/chat", json=body)
    reply = response.json()
    finish = reply["finish"]
    assert [finish["model_root"], finish["sandbox"], finish["record_id"]] == [
        response.headers[f"Scoria-{name}"] for name in ("Model-Root", "Sandbox", "Record-Id")
    ]
    parts = {
        "request": blake3(response.request.content).digest(),
        "prompt": ids_bytes(server.post("/scoria/tokenize", **body)["tokens"]),
        "reasoning": reply["reasoning"].encode(),
        "tool_calls": "".join(f"\0{call['name']}\0{call['arguments']}" for call in reply["tool_calls"]).encode(),
    }
    receipt = receipt_for(server, finish["record_id"])
    hashes = record_of(receipt)["hashes"]
    del hashes["output"]
    present = {name: data for name, data in parts.items() if data}
    assert hashes == expected_hashes(receipt, text=reply["text"].encode(), **present)


def test_embeddings_are_recorded(server):
    response = server.http.post("/v1/embeddings", json={"input": [[BOS, 7], [8]], "encoding_format": "base64"})
    receipt = receipt_for(server, response.headers["Scoria-Record-Id"])
    record = record_of(receipt)
    assert (record["kind"], record["tokens"]["prompt"], record["replayable"]) == ("embedding", 3, False)
    assert record["hashes"] == expected_hashes(
        receipt,
        request=blake3(response.request.content).digest(),
        prompt=ids_bytes([2, BOS, 7, 1, 8]),
        output=b"".join(base64.b64decode(item["embedding"]) for item in response.json()["data"]),
    )


def test_a_reply_whose_client_leaves_is_recorded_and_replays(server, scoria, scripted, home):
    body = play("endless", stream=True)
    with server.http.stream("POST", "/v1/chat/completions", json=body) as response:
        record_id = response.headers["Scoria-Record-Id"]
        lines = response.iter_lines()
        next(line for line in lines if "~" in line)
    until(lambda: server.http.get(f"/scoria/receipts/{record_id}").is_success)
    record = record_of(receipt_for(server, record_id))
    assert record["finish"] == "cancelled" and record["tokens"]["generated"] > 0
    scoria("audit", "--replay", record_id, scripted, json.dumps(body), env={"SCORIA_HOME": home})


def test_a_refusal_has_no_record_and_a_stranger_learns_nothing(server, home):
    before = records_in(home)
    response = server.http.post("/v1/completions", json={"prompt": ["q", "q" * 9000]})
    assert (response.status_code, "Scoria-Record-Id" in response.headers, records_in(home)) == (400, False, before)
    for record_id in ("0" * 32, '","run":"', "..%2Fdevice-key.json"):
        assert server.http.get(f"/scoria/receipts/{record_id}").status_code == 404
    for path in ("/health", "/scoria/model"):
        assert not [name for name in httpx.get(server.url + path, trust_env=False).headers if "scoria" in name]


def test_without_the_log_there_is_still_a_root(serve, server, scripted, tmp_path):
    with serve(scripted, "--no-audit") as quiet:
        finish = quiet.post("/scoria/chat", **play(stream=False))["finish"]
        assert quiet.http.get("/scoria/receipts/0").status_code == 404
    assert (finish["record_id"], finish["model_root"]) == (None, server.http.get("/scoria/model").json()["root"])
    assert not (tmp_path / "home" / "audit.jsonl").exists()


def test_a_cache_salt_keeps_a_prefix_from_other_requests(server):
    def cached(**salt):
        usage = server.post("/v1/completions", prompt=list(b"private " * 40), max_tokens=1, **salt)["usage"]
        return usage["prompt_tokens_details"]["cached_tokens"]

    assert [cached(cache_salt="mine"), cached(), cached(cache_salt="yours")] == [0, 0, 0]
    assert cached(cache_salt="mine") >= 256
    assert server.refusal("/v1/completions", prompt="q", cache_salt="")["param"] == "cache_salt"


def test_a_full_disk_fails_requests_and_leaves_the_log_whole(serve, scoria, scripted, tmp_path):
    home = tmp_path / "home"
    with serve(scripted, "--pooling", "last") as server:

        def leave_room(room: int) -> None:
            limit = (home / "audit.jsonl").stat().st_size + room
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

        server.post("/v1/chat/completions", **play())
        leave_room(100)
        for path, body in [*REQUESTS, ("/v1/embeddings", {"input": "q"})]:
            assert "cannot be recorded" in server.refusal(path, 500, **body)["message"]

        leave_room(10**6)
        with (home / "audit.jsonl").open() as log:
            fcntl.flock(log, fcntl.LOCK_EX)  # holds the record back, so that the disk fills while a reply is under way
            with server.http.stream("POST", "/v1/chat/completions", json=play(stream=True)) as late:
                leave_room(100)
                fcntl.flock(log, fcntl.LOCK_UN)
                events = late.read().decode()
        assert "cannot be recorded" in events and '"finish_reason":"stop"' not in events

        leave_room(10**6)
        server.post("/v1/chat/completions", **play())
    verdict = json.loads(scoria("audit", "--verify-chain", "--json", env={"SCORIA_HOME": home}).stdout)
    assert (verdict["records"], verdict["torn_bytes"]) == (2, 0)


@pytest.mark.parametrize("kills", [6, pytest.param(200, marks=pytest.mark.slow)])
def test_killed_servers_leave_a_record_of_every_whole_reply(serve, scoria, scripted, tmp_path, kills):
    """Two servers at a time share the log."""
    whole = []

    def keep_asking(server: Server, streams: bool, has_answered: threading.Event) -> None:
        while True:
            try:
                response = server.http.post("/v1/completions", json={"prompt": cue("hello"), "stream": streams})
            except httpx.TransportError:
                return
            whole.append(response.raise_for_status().headers["Scoria-Record-Id"])
            has_answered.set()

    def live_and_die(seed: int) -> None:
        server, has_answered = serve(scripted, "--no-auth", "--context", 64, "--threads", 1), threading.Event()
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(keep_asking, server, number % 2 == 0, has_answered) for number in range(4)]
            until(lambda: has_answered.is_set() or any(client.done() for client in clients))
            time.sleep(random.Random(seed).uniform(0, 0.05))
            server.process.kill()
        for client in clients:
            client.result()
        server.reader.join()
        assert server.process.wait() == -signal.SIGKILL, "".join(server.log)
        server.http.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(live_and_die, range(kills)))
    env = {"SCORIA_HOME": tmp_path / "home"}
    verdict = json.loads(scoria("audit", "--verify-chain", "--json", env=env).stdout)
    records = [json.loads(line) for line in scoria("audit", "--last", 10**6, env=env).stdout.splitlines()]
    print(f"{kills} kills, {len(whole)} whole replies, {verdict['records']} records")
    assert len({record["run"] for record in records}) == kills
    assert set(whole) <= {record["id"] for record in records if record["finish"] == "stop"}
