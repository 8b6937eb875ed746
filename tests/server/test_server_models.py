"""Several models: the store, settings, and loading on demand."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import pytest

from support.build import UNDER_TSAN
from support.chain_model import write_chain_model
from support.serving import until

COMPLETE = "/v1/completions"
WORDS = {"one": "abc", "two": "def", "three": "ghi"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modèles à moi")
    for name, word in WORDS.items():
        write_chain_model(folder / f"{name}.gguf", chains=[b"?" + word.encode()])
    return folder


def ask(server, model):
    reply = server.post(COMPLETE, model=model, prompt="?", temperature=0)
    return reply["model"], reply["choices"][0]["text"]


def listed(server):
    return {model["id"]: model["loaded"] for model in server.http.get("/v1/models").json()["data"]}


def store(home, repository, files, commit="a" * 40):
    root = home / "hub" / f"models--{repository.replace('/', '--')}"
    for part in ("refs", f"snapshots/{commit}"):
        (root / part).mkdir(parents=True, exist_ok=True)
    (root / "refs" / "main").write_text(commit)
    for name, source in files.items():
        shutil.copy(source, root / "snapshots" / commit / name)


def test_with_no_model_it_offers_the_store_and_loads_on_demand(serve, folder, tmp_path):
    home = tmp_path / "home"
    with pytest.raises(RuntimeError, match="No model has been downloaded"):
        serve()
    store(home, "me/pair-GGUF", {"pair-Q4_0.gguf": folder / "one.gguf", "pair-Q8_0.gguf": folder / "two.gguf"})
    store(home, "me/half", {"half-Q8_0-00001-of-00002.gguf": folder / "one.gguf"})
    store(home, "me/speech", {"speech-F16.gguf": write_chain_model(tmp_path / "other.gguf", architecture="whisper")})
    with serve() as server:
        assert listed(server) == {"me/pair-GGUF:Q4_0": False, "me/pair-GGUF:Q8_0": False}
        assert ask(server, "ME/pair-gguf:q8_0") == ("me/pair-GGUF:Q8_0", "def")
        assert listed(server) == {"me/pair-GGUF:Q4_0": False, "me/pair-GGUF:Q8_0": True}
        assert server.openai.models.retrieve("me/pair-GGUF:Q4_0").max_model_len == 8192
        assert server.http.get("/scoria/model", params={"model": "me/pair-GGUF:Q4_0"}).json()["name"].endswith("Q4_0")

        for name in (None, "me/later:F16", str(folder / "three.gguf"), "../three.gguf"):
            assert server.refusal(COMPLETE, 404, model=name, prompt="?")["code"] == "model_not_found"
        store(home, "me/later", {"later-F16.gguf": folder / "three.gguf"})
        assert ask(server, "me/later") == ("me/later:F16", "ghi")


def test_the_store_follows_updates_and_deletions(serve, folder, tmp_path):
    home = tmp_path / "home"
    store(home, "me/kept", {"kept-F16.gguf": folder / "one.gguf"})
    store(home, "me/model", {"model-F16.gguf": folder / "one.gguf"})
    with serve() as server:
        store(home, "me/model", {"model-F16.gguf": folder / "two.gguf"}, commit="b" * 40)
        shutil.rmtree(home / "hub" / "models--me--kept")
        assert ask(server, "me/model:F16")[1] == "def"
        assert listed(server) == {"me/model:F16": True}
        server.refusal(COMPLETE, 404, model="me/kept:F16", prompt="?")


def test_the_first_argument_is_loaded_at_once_and_answers_to_unknown_names(serve, folder):
    with serve(folder / "one.gguf", folder / "two.gguf", "--name", "first") as server:
        assert listed(server) == {"first": True, "two": False}
        assert ask(server, "two") == ask(server, "two.gguf") == ("two", "def")
        assert "model" in server.refusal("/tokenize", prompt="?")["message"], "the ids might be another model's"
        assert ask(server, "claude-haiku") == ask(server, str(folder / "two.gguf")) == ("first", "abc")


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"version": 2}, "version"),
        ({"modles": {}}, "modles"),
        ({"default": "absent"}, "absent"),
        ({"models": {"m": {"model": "./absent.gguf"}}}, "absent.gguf"),
        ({"models": {"one.gguf": {"flags": ["--port", "1"]}}}, "--port"),
        ({"models": {"one.gguf": {"flags": ["--context", "many"]}}}, "many"),
        ({"models": {"one.gguf": {"flags": "--context 5"}}}, "a list of strings"),
        ({"models": {"one.gguf": {}, "two.gguf": {"aliases": ["ONE.gguf"]}}}, "Two models"),
    ],
)
def test_a_fault_in_the_settings_is_named_at_the_start(serve, folder, settings, named):
    (folder / "wrong.json").write_text(json.dumps({"version": 1, **settings}))
    with pytest.raises(RuntimeError, match=named):
        serve("--settings", folder / "wrong.json")


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    """A decoder whose files say that it was made to embed."""
    path = tmp_path_factory.mktemp("pooled") / "pooled.gguf"
    return write_chain_model(path, chains=[b"?ok"], context=100, pooling=gguf.PoolingType.MEAN)


def test_an_embedding_model_beside_a_chat_model(serve, folder, pooled):
    def embed(server, model):
        return server.post("/v1/embeddings", model=model, input="ab")["data"][0]["embedding"]

    with serve(pooled) as alone:
        vector = embed(alone, "any")
    with serve(folder / "one.gguf", pooled, "--context", 4096, "--pooling", "last", "--new-key") as server:
        assert [(one.id, one.max_model_len) for one in server.openai.models.list()] == [("one", 4096), ("pooled", 100)]
        assert embed(server, "pooled") == vector != embed(server, "one")
        assert server.refusal("/v1/embeddings", 404, model="polled", input="ab")["code"] == "model_not_found"
    with serve(pooled, folder / "one.gguf", "--new-key") as server:
        assert [(one.id, one.generates) for one in server.openai.models.list()] == [("one", True), ("pooled", False)]
        assert "ANTHROPIC_MODEL=one " in "".join(server.log)


def test_run_still_generates_with_a_decoder_that_states_a_pooling(scoria, pooled):
    assert scoria("run", pooled, "?", "--raw", "--temperature", 0).stdout == b"ok\n"


def test_an_idle_model_leaves_and_comes_back(serve, folder):
    with serve(folder / "one.gguf", "--unload-after", 1) as server:
        until(lambda: listed(server) == {"one": False})
        assert ask(server, "one") == ("one", "abc")


def test_a_model_that_cannot_load_fails_only_its_own_requests(serve, folder, tmp_path):
    (tmp_path / "cut.gguf").write_bytes((folder / "two.gguf").read_bytes()[:-9])
    with serve(folder / "one.gguf", tmp_path / "cut.gguf") as server:
        assert "cut.gguf" in server.refusal(COMPLETE, 500, model="cut", prompt="?")["message"]
        assert ask(server, "one") == ("one", "abc")


@pytest.mark.parametrize("backend", ["cpu", pytest.param("vulkan", marks=pytest.mark.slow)])
def test_switching_under_load_fails_no_request_and_leaks_nothing(serve, folder, backend):
    def switches():
        return sum(line.startswith("Unloaded") for line in server.log)

    def client(first, goal):
        while switches() < goal:
            name = list(WORDS)[(first := first + 1) % 3]
            chunks = server.chunks(COMPLETE, model=name, prompt="?", temperature=0)
            assert "".join(chunk["choices"][0]["text"] for chunk in chunks) == WORDS[name]

    def held_after(goal):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(client, range(6), [goal] * 6))
        ask(server, "two"), ask(server, "one")
        return server.kilobytes("RssAnon"), Path(f"/proc/{server.process.pid}/maps").read_text().count(".gguf")

    models = [folder / f"{name}.gguf" for name in WORDS]
    # Over many heaps, a driver's small blocks pin free pages, which come and go by more than the bound.
    one_heap = {"MALLOC_ARENA_MAX": "1"}
    with serve(*models, "--max-loaded", 1, "--backend", backend, "--context", 256, env=one_heap) as server:
        (early_kb, early_files), (late_kb, late_files) = held_after(30), held_after(130)
    print(f"anonymous memory: {early_kb} kB after 30 switches, {late_kb} kB after 130")
    assert late_files == early_files
    assert UNDER_TSAN or late_kb - early_kb < 5000  # 50 for each switch. TSan keeps memory for each thread that has run
