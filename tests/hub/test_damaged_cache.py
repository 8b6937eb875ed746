"""Whatever has become of a file in the cache, the next download puts it right."""

import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from support.mock_hub import REPO

PIECE = 4 << 20
LARGE = random.Random(1).randbytes(2 * PIECE)
MODEL = {
    "config.json": b'{"hidden_size": 8}',
    "tokenizer.json": b'{"model": {}}',
    "model.safetensors": safetensors.numpy.save({"t": np.ones(100, np.float32)}),
}


def make_a_folder(path: Path) -> None:
    path.unlink()
    (path / "with another").mkdir(parents=True)


def flip_bits(path: Path) -> None:
    """In a note's last digit or letter."""
    data = bytearray(path.read_bytes())
    data[len(data.rstrip(b'"]}')) - 1] ^= 1
    path.write_bytes(data)


DAMAGES = {
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "garbage": lambda path: path.write_bytes(b"\xff\xfe" + random.Random(2).randbytes(path.stat().st_size - 2)),
    "folder": make_a_folder,
}
any_damage = pytest.mark.parametrize("damage", [*DAMAGES.values(), flip_bits], ids=[*DAMAGES, "flipped"])


@any_damage
@pytest.mark.parametrize("suffix", [".scoria", ".pieces.scoria"])
def test_an_unfinished_download(hub, client, suffix, damage):
    hub.publish({"m.gguf": LARGE})
    blob = client.fetch().resolve()
    blob.unlink()
    blob.with_suffix(".scoria").write_bytes(LARGE[: PIECE + 8] + bytes(9))
    notes = {"version": 1, "piece_bytes": PIECE, "filled": [PIECE, 8]}
    blob.with_suffix(".pieces.scoria").write_text(json.dumps(notes))
    damage(blob.with_suffix(suffix))
    assert client.fetch().read_bytes() == LARGE
    assert list(blob.parent.iterdir()) == [blob]


@any_damage
def test_the_main_ref(hub, client, damage):
    commit = hub.publish(MODEL)
    folder = client.fetch()
    damage(client.folder / "refs" / "main")
    assert client.fetch(HF_HUB_OFFLINE=1) == client.fetch() == folder
    assert (client.folder / "refs" / "main").read_text() == commit


@any_damage
def test_the_choice_of_a_pull(hub, client, build_dir, damage):
    hub.publish({"m-Q4_K_M.gguf": b"four", "m-Q8_0.gguf": b"eight"})

    def pull():
        subprocess.run([build_dir / "scoria", "pull", REPO, "--memory", "8G"], env=client.env, check=True)

    pull()
    damage(client.folder / "scoria.json")
    assert client.fetch().name == "m-Q4_K_M.gguf"
    pull()
    assert client.fetch().name == "m-Q8_0.gguf"


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_downloaded_file(hub, client, name, damage):
    hub.publish(MODEL)
    DAMAGES[damage]((client.fetch() / name).resolve())
    assert (client.fetch() / name).read_bytes() == MODEL[name]


def test_an_edit_is_no_damage(hub, client):
    hub.publish(MODEL)
    (client.fetch() / "config.json").write_text('{"hidden_size": 16,}')
    assert (client.fetch() / "config.json").read_text() == '{"hidden_size": 16,}'
