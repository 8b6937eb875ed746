"""The limits of keys, manifests, receipts and the audit log."""

import os

import pytest

from support.chain_model import write_chain_model


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SCORIA_HOME", str(tmp_path))
    return tmp_path


def write_longer_than(limit, path):
    path.write_text('{"version": 1, ')
    path.chmod(0o600)
    os.truncate(path, limit + 1)
    return path


@pytest.mark.parametrize(
    ("name", "megabytes", "command"),
    [
        ("device-key.json", 1, ["keys", "show"]),
        ("trusted-keys.json", 16, ["keys", "list"]),
        ("key.json", 1, ["keys", "trust", "acme", "FILE"]),
        ("receipt.json", 1, ["audit", "--check", "FILE"]),
    ],
)
def test_a_file_of_keys_or_a_receipt(refusal, home, name, megabytes, command):
    file = write_longer_than(megabytes * 1_000_000, home / name)
    message = refusal(*(file if word == "FILE" else word for word in command))
    assert name in message and f"larger than the limit of {megabytes}" in message


def test_a_manifest(refusal, home):
    manifest = write_longer_than(64_000_000, home / "manifest.json")
    model = write_chain_model(home / "model.gguf")
    assert "larger than the limit of 64" in refusal("verify", model, "--manifest", manifest)


@pytest.mark.parametrize("size", [65_537, 200_000_000])
def test_a_line_of_the_log(refusal, home, size):
    with write_longer_than(size - 1, home / "audit.jsonl").open("a") as log:
        log.write("\n")
    assert "longer than the limit of 65536 bytes" in refusal("audit", "--verify-chain")
