"""Downloads from a mock hub: which files come, how faults are met, and that huggingface_hub shares the cache."""

import contextlib
import fcntl
import json
import os
import pty
import random
import ssl
import subprocess
import termios
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import pytest

from support.mock_hub import REPO, MockHub, Reply, Server, hash_of
from support.saved_as import IMPOSTORS, SAVED_AS

WEIGHTS = random.Random(1).randbytes(100_000)
VOCABULARY = {"config.json": b"{}", "tokenizer.json": b'{"a": 1}', "tokenizer_config.json": b'{"b": 2}'}
MODEL = VOCABULARY | {"model.safetensors": WEIGHTS}
EXTRAS = dict.fromkeys(
    ["README.md", "onnx/model.onnx", "onnx/config.json", "pytorch_model.bin", "consolidated.safetensors", "m-F16.gguf"],
    b"not needed",
)
SHARDS = {"model-00001-of-00002.safetensors": b"one", "model-00002-of-00002.safetensors": b"two"}
SPLIT = {"Q8 é/m-Q8_0-00001-of-00002.gguf": b"one", "Q8 é/m-Q8_0-00002-of-00002.gguf": b"two"}


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if not path.is_dir()}


def index_of(shards) -> dict[str, bytes]:
    return {"model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(shards))}).encode()}


def on_store(change):
    """Tampers with the replies that hold a large file's contents."""
    return lambda request, reply: change(request, reply) if request.path.startswith("/store") else reply


def ranges(hub: MockHub) -> list[str | None]:
    return [request.headers["Range"] for request in hub.store.requests]


def leave_part(client, data: bytes) -> None:
    (client.folder / "blobs").mkdir(parents=True)
    (client.folder / "blobs" / f"{hash_of('model.safetensors', WEIGHTS)}.scoria").write_bytes(data)


@pytest.mark.parametrize("has_api", [True, False], ids=["hub", "mirror without listing"])
class TestChoiceOfFiles:
    @pytest.fixture(autouse=True)
    def kind_of_server(self, hub, has_api):
        hub.has_api = has_api

    def test_checkpoint(self, hub, client):
        hub.publish(EXTRAS | MODEL)
        assert contents(client.fetch()) == MODEL

    def test_embedding_model(self, hub, client):
        model = MODEL | {"modules.json": b"[]", "1_Pooling/config.json": b"{ }", "sentence_bert_config.json": b" {}"}
        hub.publish(EXTRAS | model)
        assert contents(client.fetch()) == model

    def test_manifest(self, hub, client):
        model = MODEL | {"scoria-manifest.json": b'{"c": 3}'}
        hub.publish(EXTRAS | model)
        assert contents(client.fetch()) == model

    def test_vocabulary_then_the_rest(self, hub, client):
        hub.publish(EXTRAS | MODEL)
        assert contents(client.fetch(REPO, "vocabulary")) == VOCABULARY
        assert contents(client.fetch()) == MODEL

    def test_shards(self, hub, client):
        model = VOCABULARY | index_of(SHARDS) | SHARDS
        hub.publish(EXTRAS | model)
        assert contents(client.fetch()) == model

    def test_gguf_by_label(self, hub, client):
        hub.publish(MODEL | {"model-Q4_0.gguf": b"four", "model-Q8_0.gguf": b"eight"})
        path = client.fetch(f"{REPO}:q8_0")
        assert (path.name, contents(path.parent)) == ("model-Q8_0.gguf", {"model-Q8_0.gguf": b"eight"})

    def test_missing_tokenizer_is_noticed_before_the_weights_come(self, hub, client):
        hub.publish({"config.json": b"{}", "model.safetensors": WEIGHTS})
        assert 'lacks "tokenizer.json"' in client.refusal()
        assert not hub.store.requests

    def test_pickles_are_refused(self, hub, client):
        hub.publish(VOCABULARY | {"pytorch_model.bin": b"pickle"})
        assert "no model.safetensors" in client.refusal()

    def test_mistyped_repository(self, hub, client):
        assert "Check the spelling" in client.refusal("owner/mdoel")
        assert not client.cache.exists()


def test_gguf_repository(hub, client):
    hub.publish({"config.json": b"{}", "m-Q4_K_M.gguf": b"default", "mmproj-Q4_K_M.gguf": b"eyes"} | SPLIT)
    assert contents(client.fetch().parent) == {"m-Q4_K_M.gguf": b"default"}
    first = client.fetch(f"{REPO}:Q8_0")
    assert first.read_bytes() == b"one"
    assert contents(first.parent.parent) == {"m-Q4_K_M.gguf": b"default"} | SPLIT
    assert '"Q4_K_M, Q8_0"' in client.refusal(f"{REPO}:Q2_K")


def test_gguf_comes_with_its_manifest(hub, client):
    signed = {"m-Q8_0.gguf": b"eight", "m-Q8_0.gguf.manifest.json": b"{}"}
    hub.publish(signed | {"m-F16.gguf": b"sixteen", "m-F16.gguf.manifest.json": b"{ }"})
    assert contents(client.fetch(f"{REPO}:Q8_0").parent) == signed


def test_renamed_repository(hub, client):
    hub.publish(MODEL)
    assert contents(client.fetch("owner/old-name")) == MODEL


def test_huggingface_hub_finds_our_files(hub, client):
    commit = hub.publish(MODEL | SPLIT)
    client.fetch()
    client.fetch(f"{REPO}:Q8_0")
    for name, data in (MODEL | SPLIT).items():
        path = huggingface_hub.hf_hub_download(REPO, name, cache_dir=client.cache, local_files_only=True)
        assert Path(path).read_bytes() == data
        assert not os.path.isabs(os.readlink(path))
    scan = huggingface_hub.scan_cache_dir(client.cache)
    assert not scan.warnings
    assert [(r.commit_hash, set(r.refs)) for repo in scan.repos for r in repo.revisions] == [(commit, {"main"})]


def test_we_find_the_files_of_huggingface_hub(hub, client):
    hub.publish(MODEL)
    for name in MODEL:
        theirs = huggingface_hub.hf_hub_download(
            REPO, name, cache_dir=client.cache, endpoint=hub.front.url, token=False
        )
    hub.front.requests.clear()
    assert client.fetch() == client.fetch(HF_HUB_OFFLINE=1) == Path(theirs).parent
    assert all(request.path.startswith("/api/") for request in hub.front.requests)


def test_cache_folder_follows_the_variables(hub, client, tmp_path):
    hub.publish(MODEL)
    env = {}
    for name, value, root in [
        ("XDG_CACHE_HOME", tmp_path / "xdg", tmp_path / "xdg/huggingface/hub"),
        ("HF_HOME", "~/hf", Path(client.env["HOME"], "hf/hub")),
        ("HF_HUB_CACHE", tmp_path / "cache", tmp_path / "cache"),
    ]:
        env[name] = value
        assert client.fetch(**env).parents[2] == root


def test_cache_that_cannot_be_written(hub, client, tmp_path):
    hub.publish(MODEL)
    (tmp_path / "file").touch()
    assert "Set HF_HUB_CACHE" in client.refusal(HF_HUB_CACHE=tmp_path / "file")


def test_cut_download_resumes(hub, client):
    hub.publish(MODEL)
    hub.tamper = on_store(lambda _, reply: replace(reply, sent=15_000))
    assert contents(client.fetch()) == MODEL
    assert ranges(hub) == [None] + [f"bytes={start}-" for start in range(15_000, 100_000, 15_000)]


def test_failed_download_is_not_taken_for_whole_and_the_next_run_resumes(hub, client):
    hub.publish(MODEL)
    hub.tamper = on_store(lambda request, reply: None if "Range" in request.headers else replace(reply, sent=60_000))
    assert "try again" in client.refusal()
    assert not list(client.folder.glob("snapshots/*/model.safetensors"))
    assert "not in the cache" in client.refusal(HF_HUB_OFFLINE=1)
    hub.tamper = on_store(lambda _, reply: reply)
    hub.store.requests.clear()
    assert contents(client.fetch()) == MODEL
    assert ranges(hub) == ["bytes=60000-"]


def test_server_that_ignores_the_range(hub, client):
    hub.publish(MODEL)
    leave_part(client, WEIGHTS[:60_000])
    hub.tamper = on_store(lambda *_: Reply(200, {}, WEIGHTS))
    assert contents(client.fetch()) == MODEL
    assert len(hub.store.requests) == 1


def test_server_that_never_gets_further_is_given_up(hub, client):
    hub.publish(MODEL)
    hub.tamper = on_store(lambda *_: Reply(200, {}, WEIGHTS[:60_000]))
    assert "60000 bytes for the 100000" in client.refusal()


@pytest.mark.parametrize("size", [60_000, 100_000, 100_001])
def test_damaged_part_from_an_earlier_run_is_replaced(hub, client, size):
    hub.publish(MODEL)
    leave_part(client, bytes(size))
    assert contents(client.fetch()) == MODEL


def test_commit_during_a_download_does_not_mix_versions(hub, client):
    model = VOCABULARY | index_of(SHARDS) | SHARDS
    hub.publish(model)

    def commit_and_cut(_, reply):
        hub.publish(model | dict.fromkeys(SHARDS, b"new"))
        return replace(reply, sent=2)

    hub.tamper = on_store(commit_and_cut)
    assert contents(client.fetch()) == model
    assert contents(client.fetch()) == model | dict.fromkeys(SHARDS, b"new")


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("damage", [lambda data: data[::-1], lambda data: data + b"!"], ids=["changed", "longer"])
def test_wrong_contents_are_never_kept(hub, client, name, damage):
    hub.publish(MODEL)
    hub.tamper = lambda request, reply: replace(reply, body=damage(reply.body)) if name in request.path else reply
    assert f'"{name}" arrived damaged' in client.refusal()
    assert not list(client.folder.glob(f"blobs/{hash_of(name, MODEL[name])}*"))


@pytest.mark.parametrize(
    "fault", [Reply(503, {}), Reply(429, {"RateLimit": '"resolvers";r=0;t=1'})], ids=["503", "429"]
)
def test_passing_fault_is_waited_out(hub, client, fault):
    hub.publish(MODEL)
    hub.tamper = on_store(lambda _, reply: fault if len(hub.store.requests) == 1 else reply)
    assert contents(client.fetch()) == MODEL


def test_long_rate_limit_is_reported(hub, client):
    hub.tamper = lambda *_: Reply(429, {"RateLimit": '"api";r=0;t=240'})
    assert "Try again in 240 s" in client.refusal()


def test_waits_for_the_lock_then_uses_the_other_download(hub, client):
    hub.publish(MODEL)
    blob = hash_of("model.safetensors", WEIGHTS)
    locks = client.cache / ".locks" / client.folder.name
    locks.mkdir(parents=True)
    with open(locks / f"{blob}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = client.start()
        assert "Waiting for another program" in process.stderr.readline()
        (client.folder / "blobs" / blob).write_bytes(WEIGHTS)
    assert contents(Path(process.communicate(timeout=60)[0])) == MODEL
    assert not hub.store.requests


def test_simultaneous_runs_download_once(hub, client):
    hub.publish(MODEL)
    for process in [client.start() for _ in range(4)]:
        assert contents(Path(process.communicate(timeout=60)[0])) == MODEL
    assert len(hub.store.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [None, Reply(500, {}), Reply(401, {}), Reply(200, {}, b"<html>Sign in")],
    ids=["down", "500", "401", "portal"],
)
def test_cache_serves_when_the_hub_does_not(hub, client, reply):
    hub.publish(MODEL)
    folder = client.fetch()
    hub.tamper = lambda *_: reply
    assert client.fetch() == folder
    assert "Using the cached copy" in client.remarks
    (folder / "model.safetensors").resolve().unlink()
    assert hub.front.url in client.refusal()


def test_interrupted_update_leaves_the_older_version_usable(hub, client):
    hub.publish(MODEL)
    folder = client.fetch()
    hub.publish(MODEL | {"model.safetensors": b"new"})
    hub.tamper = on_store(lambda *_: Reply(200, {}, b"bad"))
    client.refusal()
    assert client.fetch(HF_HUB_OFFLINE=1) == folder


def test_offline_sends_nothing_and_needs_every_part(hub, client):
    hub.publish(SPLIT)
    first = client.fetch()
    hub.front.requests.clear()
    assert client.fetch(HF_HUB_OFFLINE="True") == first
    next(first.parent.glob("*-00002-of-*")).unlink()
    assert "Unset HF_HUB_OFFLINE" in client.refusal(HF_HUB_OFFLINE=1)
    assert not hub.front.requests


def test_gated_repository(hub, client):
    hub.publish(MODEL)
    gate = Reply(401, {"X-Error-Code": "GatedRepo"})
    hub.tamper = lambda request, reply: gate if "/resolve/" in request.path else reply
    assert f"Accept its terms at {hub.front.url}/{REPO}, and set HF_TOKEN" in client.refusal()


def test_token_goes_only_to_the_endpoint(hub, client):
    hub.publish(EXTRAS | MODEL)

    def page_elsewhere(_, reply):
        if "Link" in reply.headers:
            reply.headers["Link"] = reply.headers["Link"].replace(hub.front.url, hub.store.url)
        return reply

    hub.tamper = page_elsewhere
    assert contents(client.fetch(HF_TOKEN="made-up\r\n")) == MODEL
    assert {request.headers["Authorization"] for request in hub.front.requests} == {"Bearer made-up"}
    assert {(r.path.split("/")[1], r.headers["Authorization"]) for r in hub.store.requests} == {
        ("api", None),
        ("store", None),
    }


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("variable", ["HF_HOME", "HF_TOKEN_PATH"])
def test_token_from_a_file(hub, client, tmp_path, variable, way):
    hub.publish(MODEL)
    (tmp_path / "token").write_bytes(SAVED_AS[way]("made-up"))
    client.fetch(**{variable: tmp_path if variable == "HF_HOME" else tmp_path / "token"})
    assert hub.front.requests[0].headers["Authorization"] == "Bearer made-up"


@pytest.mark.parametrize("impostor", IMPOSTORS)
def test_what_is_in_the_place_of_a_shard_index_is_called_what_it_is(hub, client, impostor):
    index, called = IMPOSTORS[impostor]
    hub.publish(VOCABULARY | {"model.safetensors.index.json": index})
    assert called in client.refusal()


def test_names_from_the_server_cannot_leave_the_snapshot(hub, client):
    hub.publish({"../m-Q4_K_M.gguf": b"outside"})
    assert "nor a GGUF" in client.refusal()
    hub.publish(VOCABULARY | index_of(["../m.safetensors"]))
    assert "does not list files of that repository" in client.refusal()


@pytest.mark.parametrize("header", ["X-Repo-Commit", "ETag"])
def test_commits_and_hashes_must_be_hashes(hub, client, header):
    hub.publish(MODEL)
    hub.has_api = False
    hub.tamper = lambda _, reply: replace(reply, headers=reply.headers | {header: "../elsewhere"})
    assert "Check HF_ENDPOINT" in client.refusal()
    assert not client.cache.exists()


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_proxy(hub, client, variable):
    hub.publish(MODEL)
    with contextlib.closing(Server(hub.respond)) as proxy:
        assert contents(client.fetch(**{variable: proxy.url})) == MODEL
        assert proxy.requests and not hub.front.requests
        proxy.requests.clear()
        client.fetch(**{variable: proxy.url}, NO_PROXY="127.0.0.1")
        assert hub.front.requests and not proxy.requests


def test_certificates(client, tmp_path):
    folder, key = tmp_path / "certificates", tmp_path / "key"
    folder.mkdir()
    certificate = folder / "mock.pem"
    subject = ["-subj", "/CN=mock", "-addext", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2"]
    request = ["req", "-x509", "-newkey", "ed25519", "-noenc", "-keyout", key, "-out", certificate, *subject]
    for arguments in (request, ["rehash", folder]):
        subprocess.run(["openssl", *arguments], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with contextlib.closing(MockHub(tls)) as hub:
        hub.publish(MODEL)
        client.env["HF_ENDPOINT"] = hub.front.url
        assert "Set SSL_CERT_FILE" in client.refusal()
        files = [(name, certificate) for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")]
        for case, (name, value) in enumerate([*files, ("SSL_CERT_DIR", folder), ("REQUESTS_CA_BUNDLE", folder)]):
            assert contents(client.fetch(**{name: value}, HF_HUB_CACHE=tmp_path / str(case))) == MODEL


def test_progress_is_plain_lines_in_a_pipe_and_a_bar_on_a_terminal(hub, client, build_dir, tmp_path):
    hub.publish({"m.gguf": bytes(2_000_000)})
    command = [build_dir / "scoria", "inspect", REPO]
    piped = subprocess.run(command, env=client.env, capture_output=True, timeout=60)
    assert piped.stderr.startswith(b'Downloading "m.gguf" (2.0 MB)\n  100% 2.0 MB')
    assert (piped.stdout, b"\r" in piped.stderr) == (b"", False)

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    env = client.env | {"HF_HUB_CACHE": str(tmp_path / "empty")}
    assert subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=terminal, timeout=60).stdout == b""
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as stream, contextlib.suppress(OSError):  # a closed terminal ends in EIO
        while piece := stream.read(4096):
            shown += piece
    assert b"\r[====================] 100% 2.0 MB" in shown
