"""`scoria pull`, `list` and `rm`, and the download of one file over several connections."""

import fcntl
import json
import random
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import gguf
import huggingface_hub
import pytest

from support.chain_model import write_chain_model
from support.mock_hub import REPO, Reply
from support.serving import PATIENCE_S, until

PIECE = 4 << 20
LARGE = random.Random(1).randbytes(3 * PIECE + 1000)
SIZES = {"Q2_K": 1, "IQ3_XS": 2, "Q4_K_M": 3, "Q4_0_4_4": 4, "TQ2_0": 4, "Q8_0": 5, "F16": 9, "F32": 18}  # in MB


@pytest.fixture
def command(build_dir, client):
    def run(*arguments, status=0, **env):
        variables = client.env | {"VK_DRIVER_FILES": "none"} | env
        result = subprocess.run([build_dir / "scoria", *arguments], env=variables, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout if status == 0 else result.stderr

    return run


@pytest.fixture
def listed(command):
    return lambda *flags: {model["name"]: model for model in json.loads(command("list", "--json", *flags))["models"]}


def quantizations(*labels: str) -> dict[str, bytes]:
    return {f"m-{label}.gguf": label.encode().ljust(SIZES[label] * 10**6) for label in labels or SIZES}


def sent_from(hub) -> list[int]:
    return sorted(int(request.headers["Range"].removeprefix("bytes=").split("-")[0]) for request in hub.store.requests)


def test_a_large_file_comes_over_four_connections_at_once(hub, client):
    hub.publish({"m.gguf": LARGE})
    together = threading.Barrier(4, timeout=30)
    hub.tamper = lambda request, reply: [request.path.startswith("/store") and together.wait(), reply][1]
    assert client.fetch().read_bytes() == LARGE
    assert sent_from(hub) == [0, PIECE, 2 * PIECE, 3 * PIECE]
    assert len(list(client.folder.glob("blobs/*"))) == 1


def test_a_killed_download_resumes_each_piece(hub, client):
    hub.publish({"m.gguf": LARGE})
    killed = threading.Event()

    def cut_then_stall(request, reply):
        if not request.path.startswith("/store"):
            return reply
        if int(request.headers["Range"].removeprefix("bytes=").split("-")[0]) % PIECE == 0:
            return replace(reply, sent=500)
        killed.wait(PATIENCE_S)
        return None

    def noted():
        return [json.loads(file.read_text())["filled"] for file in client.folder.glob("blobs/*.pieces.scoria")]

    hub.tamper = cut_then_stall
    with client.start() as process:
        until(lambda: noted() == [[500] * 4])
        process.kill()
    killed.set()
    assert "not in the cache" in client.refusal(HF_HUB_OFFLINE=1)
    hub.tamper = lambda _, reply: reply
    hub.store.requests.clear()
    assert client.fetch().read_bytes() == LARGE
    assert sent_from(hub) == [piece * PIECE + 500 for piece in range(4)]


@pytest.mark.parametrize(
    ("notes", "first_start"),
    [(None, PIECE + 7), ("{", 0), (json.dumps({"version": 1, "piece_bytes": PIECE, "filled": [9, 0, 0, 0]}), 9)],
    ids=["no notes", "damaged notes", "notes"],
)
def test_a_part_is_taken_up_as_far_as_is_known(hub, client, notes, first_start):
    hub.publish({"m.gguf": LARGE})
    blob = client.fetch().resolve()
    blob.unlink()
    blob.with_suffix(".scoria").write_bytes(LARGE[: PIECE + 7])
    if notes:
        blob.with_suffix(".pieces.scoria").write_text(notes)
    hub.store.requests.clear()
    assert client.fetch().read_bytes() == LARGE
    assert sent_from(hub)[0] == first_start


def test_a_server_without_ranges_sends_the_file_in_one_piece(hub, client):
    hub.publish({"m.gguf": LARGE})
    hub.tamper = lambda request, reply: Reply(200, {}, LARGE) if request.path.startswith("/store") else reply
    assert client.fetch().read_bytes() == LARGE


def test_a_page_in_place_of_a_piece_costs_nothing_that_has_come(hub, client):
    hub.publish({"m.gguf": LARGE})
    pages = [Reply(200, {}, b"<html>Sign in")]
    hub.tamper = lambda request, reply: pages.pop() if request.path.startswith("/store") and pages else reply
    assert client.fetch().read_bytes() == LARGE
    assert len(sent_from(hub)) == 5 and set(sent_from(hub)) == {0, PIECE, 2 * PIECE, 3 * PIECE}


def test_a_file_that_another_run_publishes_without_the_lock_stays_whole(hub, client):
    hub.publish({"m.gguf": b"model"})

    def publish_meanwhile(request, reply):
        if request.path.startswith("/store"):
            [part] = client.folder.glob("blobs/*.scoria")
            part.write_bytes(b"model")
            part.rename(part.with_suffix(""))
        return reply

    hub.tamper = publish_meanwhile
    assert client.fetch().read_bytes() == b"model"


def test_a_disk_that_fills_leaves_no_model_and_the_next_try_resumes(hub, client, build_dir, listed):
    hub.publish({"m.gguf": LARGE})
    limited = ["prlimit", f"--fsize={3 * PIECE + 10}", build_dir / "scoria", "pull", REPO]
    result = subprocess.run(limited, env=client.env | {"VK_DRIVER_FILES": "none"}, capture_output=True, text=True)
    assert result.returncode == 1 and "with room for the model" in result.stderr
    assert listed() == {}
    assert client.fetch().read_bytes() == LARGE


def test_a_short_rate_limit_on_the_listing_is_waited_out(hub, client):
    hub.publish({"m.gguf": b"model"})
    limit = Reply(429, {"RateLimit": '"api";r=0;t=1'})
    hub.tamper = lambda _, reply: limit if len(hub.front.requests) == 2 else reply
    assert client.fetch().read_bytes() == b"model"
    assert "waiting 1 s" in client.remarks


@pytest.mark.parametrize(
    ("labels", "memory", "best"),
    [((), "8G", "Q8_0"), ((), "306 MB", "Q4_K_M"), ((), "303mb", "IQ3_XS"), (("F16", "F32"), "8GiB", "F16")],
)
def test_pull_takes_the_best_that_fits_and_the_bare_name_then_means_it(hub, client, command, labels, memory, best):
    hub.publish(quantizations(*labels) | {"mmproj-Q8_0.gguf": b"vision"})
    path = Path(command("pull", REPO, "--memory", memory).strip())
    assert path.name == f"m-{best}.gguf"
    assert client.fetch() == client.fetch(HF_HUB_OFFLINE=1) == path
    assert {request.path.split("/")[-1] for request in hub.store.requests} == {path.name}
    assert not huggingface_hub.scan_cache_dir(client.cache).warnings


def test_pull_chooses_among_files_that_share_a_label(hub, command):
    hub.publish(quantizations("Q2_K", "Q4_K_M", "Q8_0") | {"m-UD-Q2_K.gguf": b"twin"})
    assert Path(command("pull", REPO, "--memory", "8G").strip()).name == "m-Q8_0.gguf"


def test_pull_counts_all_parts_and_says_when_nothing_fits(hub, command):
    hub.publish({f"m-Q4_0-0000{part}-of-00002.gguf": bytes([part]) * 10**6 for part in (1, 2)})
    assert f'"{REPO}:Q4_0"' in command("pull", REPO, "--memory", "302M", status=1)
    assert not hub.store.requests
    assert "00001-of" in json.loads(command("pull", f"{REPO}:Q4_0", "--memory", "302M", "--json"))["path"]


def test_pull_does_not_ask_for_parts_that_a_name_only_claims(hub, command):
    hub.publish(quantizations("Q2_K") | {"m-Q8_0-00001-of-99999.gguf": b"part"})
    assert Path(command("pull", REPO, "--memory", "8G").strip()).name == "m-Q2_K.gguf"
    assert len(hub.front.requests) < 10


def test_a_split_model_counts_only_once_every_part_has_come(hub, client, command, listed, llama_cpp, tmp_path):
    """The first of three parts holds no tensors, and the last fails to come, and then comes as a Git LFS pointer."""
    whole = write_chain_model(tmp_path / "whole.gguf")
    half = str(len(gguf.GGUFReader(whole).tensors) // 2 + 1)
    split = [llama_cpp / "llama-gguf-split", "--no-tensor-first-split", "--split-max-tensors", half]
    subprocess.run([*split, whole, tmp_path / "m-F32"], check=True, capture_output=True)
    parts = {path.name: path.read_bytes() for path in sorted(tmp_path.glob("m-F32-*"))}
    first, _, last = parts
    stored = f"/store/{hub.publish(parts)}/{last}"
    for body in (parts[last][:1000], b"version https://git-lfs.github.com/spec/v1\n"):
        hub.tamper = lambda request, reply, body=body: Reply(200, {}, body) if request.path == stored else reply
        assert last in command("pull", f"{REPO}:F32", status=1)
        assert not any(model["fits"] for model in listed().values())
        assert "cache" in command("inspect", f"{REPO}:F32", status=1, HF_HUB_OFFLINE="1")

    hub.tamper = lambda _, reply: reply
    assert len(json.loads(command("inspect", f"{REPO}:F32", "--json"))["files"]) == 3
    (model,) = listed().values()
    assert (Path(model["path"]).name, model["size"], model["fits"]) == (first, sum(map(len, parts.values())), True)


def test_list_shows_size_type_and_fit(hub, client, command, listed, tmp_path):
    assert listed() == {} and command("list") == ""
    model = write_chain_model(tmp_path / "m.gguf").read_bytes()
    other = write_chain_model(tmp_path / "other.gguf", architecture="whisper").read_bytes()
    hub.publish({"m-F32.gguf": model, "m-other.gguf": other, "m-page.gguf": b"<html>"})
    for label in ("F32", "other", "page"):
        huggingface_hub.hf_hub_download(REPO, f"m-{label}.gguf", cache_dir=client.cache, endpoint=hub.front.url)
    good, unknown, broken = listed().values()
    assert (good["name"], good["size"], good["type"], good["fits"]) == (f"{REPO}:F32", len(model), "F32", True)
    assert "whisper" in unknown["problem"] and broken["problem"] and not (unknown["fits"] or broken["fits"])
    assert not listed("--memory", "200M")[f"{REPO}:F32"]["fits"]
    assert [line.split()[-1] for line in command("list").splitlines()[-3:]] == ["yes", "run", "run"]


def test_rm_frees_one_model_of_every_version_and_keeps_the_others(hub, client, command, listed):
    files = {"m-Q8_0.gguf": b"older", "m-Q4_K_M.gguf": b"same", "m-Q2_K.gguf": b"same"}
    for version in (files, files | {"m-Q8_0.gguf": b"newest"}):
        hub.publish(version)
        for name in (REPO, f"{REPO}:Q4_K_M", f"{REPO}:Q2_K"):
            command("pull", name)
    assert "--all" in command("rm", REPO, status=2)
    assert "no GGUF file" in command("rm", f"{REPO}:Q6_K", status=1)

    assert json.loads(command("rm", f"{REPO}:q8_0", "--json")) == {"freed": len(b"older" + b"newest")}
    assert json.loads(command("rm", f"{REPO}:Q2_K", "--json")) == {"freed": 0}
    assert list(listed()) == [f"{REPO}:Q4_K_M"]
    assert client.fetch(HF_HUB_OFFLINE=1).read_bytes() == b"same"
    assert not huggingface_hub.scan_cache_dir(client.cache).warnings
    command("rm", f"{REPO}:Q4_K_M")
    assert not client.folder.exists()
    assert "not downloaded" in command("rm", REPO, status=1)


def test_a_model_outlasts_the_pull_of_another_from_a_later_commit(hub, client, command, listed):
    files = {"m-Q8_0.gguf": b"first", "m-Q2_K.gguf": b"second"}
    hub.publish(files)
    first = client.fetch(f"{REPO}:Q8_0")
    hub.publish(files | {"README.md": b"news"})
    client.fetch(f"{REPO}:Q2_K")
    assert list(listed()) == [f"{REPO}:Q2_K", f"{REPO}:Q8_0"]
    assert client.fetch(f"{REPO}:Q8_0", HF_HUB_OFFLINE=1) == first
    assert "--all" in command("rm", REPO, status=2)
    assert json.loads(command("rm", f"{REPO}:Q8_0", "--json")) == {"freed": len(b"first")}

    (client.folder / "refs" / "experiment").write_text(first.parent.name)
    first.write_bytes(b"of another branch")
    assert list(listed()) == [f"{REPO}:Q2_K"]


def test_rm_does_not_guess_from_a_word_inside_a_name(hub, client, command):
    hub.publish({"m-Q8_0-imat.gguf": b"model"})
    model = client.fetch(f"{REPO}:Q8_0")
    assert "no GGUF file" in command("rm", f"{REPO}:Q8_0", status=1)
    assert model.exists()


def test_rm_spares_a_folder_of_blobs_that_is_shared_by_a_link(hub, client, command, tmp_path):
    hub.publish({"m.gguf": b"model"})
    client.fetch()
    shared = (client.folder / "blobs").rename(tmp_path / "shared")
    (client.folder / "blobs").symlink_to(shared)
    (shared / "other").write_text("mine")
    command("rm", REPO)
    assert (client.folder.exists(), (shared / "other").read_text()) == (False, "mine")


def test_rm_takes_no_path_follows_no_link_and_spares_a_download(hub, client, command, tmp_path):
    hub.publish({"m.gguf": b"model"})
    (own := tmp_path / "own").mkdir()
    (own / "file").write_text("mine")
    (client.fetch().parent / "link").symlink_to(own)
    for path in (str(own), "../own", "owner/../x"):
        assert "owner/repo" in command("rm", path, status=2)
    with next(client.cache.glob(".locks/*/*.lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is downloading" in command("rm", REPO, status=1)
    command("rm", REPO)
    assert (client.folder.exists(), (own / "file").read_text()) == (False, "mine")
