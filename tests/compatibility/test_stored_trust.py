"""Keys, manifests, a log and a receipt as scoria 0.1.0 wrote them, which every later version must take.

The samples are never written again. Their device key was made for them alone, and is no secret.
"""

import functools
import json
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from support.chain_model import write_chain_model
from support.saved_as import AWKWARD_FOLDER, SAVED_AS

SAMPLES = Path(__file__).parent / "samples" / "trust"
STATE = {
    "device-key.json": "test-only-device-key.json",
    "trusted-keys.json": "trusted-keys.json",
    "audit.jsonl": "audit.jsonl",
}
RESAVED = [*STATE.values(), "exported-key.json", "receipt.json", "model.gguf.manifest.json"]
RESAVED += ["model/scoria-manifest.json"]
LINES = (SAMPLES / "audit.jsonl").read_bytes().splitlines()


@pytest.fixture(params=["as written", *SAVED_AS])
def samples(request, tmp_path):
    """A copy, in which an editor may have saved all that is not signed byte for byte."""
    folder = shutil.copytree(SAMPLES, tmp_path / AWKWARD_FOLDER)
    for name in RESAVED if request.param in SAVED_AS else []:
        (folder / name).write_bytes(SAVED_AS[request.param]((SAMPLES / name).read_text("utf-8")))
    return folder


@pytest.fixture
def at_home(scoria, samples):
    """Runs the program on the machine that wrote the samples."""
    home = samples / "home"
    home.mkdir()
    for name, sample in STATE.items():
        shutil.copyfile(samples / sample, home / name)
        (home / name).chmod(0o600)
    return functools.partial(scoria, env={"SCORIA_HOME": home})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_chain_model(tmp_path_factory.mktemp("model") / "chain.gguf")


def printed(result):
    assert result.stderr == b""
    return json.loads(result.stdout)


def stored(name):
    return json.loads((SAMPLES / name).read_bytes())


def test_the_keys_are_the_same(at_home):
    key = stored("exported-key.json")
    assert printed(at_home("keys", "export")) == key
    both = bytes.fromhex(key["ed25519"] + key["ml_dsa_65"])
    fingerprint = blake3(both, derive_key_context="scoria 1 key fingerprint").hexdigest()
    assert printed(at_home("keys", "list", "--json")) == [{"name": "Tests only", "fingerprint": fingerprint}]


@pytest.mark.parametrize(
    ("name", "manifest"), [("model.gguf", "model.gguf.manifest.json"), ("model", "model/scoria-manifest.json")]
)
def test_a_manifest_holds(at_home, samples, name, manifest):
    report = printed(at_home("verify", samples / name, "--json"))
    assert (report["signed"], report["manifest"]["trusted_as"]) == (True, "Tests only")
    assert (report["root"], report["files"]) == (stored(manifest)["root"], stored(manifest)["files"])


def test_the_receipt_holds_on_another_machine(scoria, samples):
    given = ["--key", samples / "exported-key.json", "--request", samples / "request.json"]
    given += ["--answer", samples / "answer.txt"]
    verdict = printed(scoria("audit", "--check", samples / "receipt.json", *given, "--json"))
    assert verdict["confirmed"] == ["signature", "request", "answer"]
    assert verdict["model_root"] == json.loads(LINES[-1])["model"]["root"]


def test_the_log_is_read_whole(at_home):
    verdict = printed(at_home("audit", "--verify-chain", "--json"))
    assert verdict == {"records": 3, "head": blake3(LINES[-1]).hexdigest(), "torn_bytes": 0}
    assert at_home("audit").stdout.splitlines() == LINES
    assert printed(at_home("audit", "--receipt", json.loads(LINES[-1])["id"])) == stored("receipt.json")


def test_the_log_is_continued(at_home, samples, model):
    before = (samples / "home" / "audit.jsonl").read_bytes()
    at_home("run", model, "a", "--backend", "cpu")
    verdict = printed(at_home("audit", "--verify-chain", "--head", blake3(LINES[-1]).hexdigest(), "--json"))
    assert (verdict["records"], verdict["torn_bytes"]) == (4, 0)
    assert (samples / "home" / "audit.jsonl").read_bytes().startswith(before)
