"""`scoria verify`, `sign` and `keys`, held against docs/identity.md as the blake3 and cryptography packages read it."""

import json
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import numpy as np
import pytest
import safetensors.numpy
from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey, MLDSA65PublicKey

from support.saved_as import IMPOSTORS, SAVED_AS

MIB = 1 << 20
RNG = np.random.default_rng(1)
TENSORS = {name: RNG.random(size, np.float32) for name, size in [("large", 300_000), ("petit é", 8), ("last", 40)]}
VERIFIERS = {"ed25519": Ed25519PublicKey, "ml_dsa_65": MLDSA65PublicKey}


def derive(purpose: str, data: bytes) -> bytes:
    return blake3(data, derive_key_context=f"scoria 1 {purpose}").digest()


def tree(data: bytes) -> bytes:
    """From the top down, where scoria goes level by level."""
    if len(data) <= MIB:
        return derive("model leaf", data)
    left = 1 << (len(data) - 1).bit_length() - 1
    return derive("model node", tree(data[:left]) + tree(data[left:]))


def part(name: str, data: bytes) -> dict:
    return {"name": name, "size": len(data), "hash": tree(data).hex()}


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value.encode())) + value.encode()


def entries(parts: list[dict]) -> bytes:
    return b"".join(text(one["name"]) + struct.pack("<Q", one["size"]) + bytes.fromhex(one["hash"]) for one in parts)


def root(parts: list[dict]) -> str:
    return derive("model root", entries(parts)).hex()


def signed_bytes(manifest: dict) -> bytes:
    fixed = bytes.fromhex(manifest["key"]["ed25519"] + manifest["key"]["ml_dsa_65"] + manifest["root"])
    lists = (struct.pack("<Q", len(manifest[kind])) + entries(manifest[kind]) for kind in ("files", "tensors"))
    return b"scoria 1 manifest\n" + text(manifest["publisher"]) + fixed + b"".join(lists)


def write_gguf(path: Path, tensors: dict = TENSORS, name: str = "Tiny", **options) -> Path:
    writer = gguf.GGUFWriter(path, "novel", **options)
    writer.add_name(name)
    for tensor in tensors.items():
        writer.add_tensor(*tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class Device:
    """An installation with a key and a list of trusted keys of its own."""

    def __init__(self, scoria, home: Path) -> None:
        self.home = home
        self.run = lambda *args, check=True: scoria(*args, env={"SCORIA_HOME": home}, check=check)

    def json(self, *args: object):
        return json.loads(self.run(*args, "--json").stdout)

    def refusal(self, *args: object, status: int = 1) -> str:
        result = self.run(*args, check=False)
        self.printed = result.stdout.decode()
        assert (result.returncode, result.stderr.count(b"\n")) == (status, 1), result.stderr
        return result.stderr.decode()

    def export(self) -> Path:
        file = self.home.with_suffix(".pub")
        file.write_bytes(self.run("keys", "export").stdout)
        return file

    def sign(self, model: Path, *args: object) -> None:
        self.run("sign", model, "--publisher", "Acme Łabs", *args)

    def changes(self, *args: object) -> set[tuple[str, str, str]]:
        assert "not the model that its manifest describes" in self.refusal("verify", *args, "--json")
        report = json.loads(self.printed)
        assert report["signed"] is False
        return {(one["state"], one["kind"], one["name"]) for one in report["manifest"]["changes"]}


@pytest.fixture
def publisher(scoria, tmp_path) -> Device:
    return Device(scoria, tmp_path / "publisher")


@pytest.fixture
def stranger(scoria, tmp_path) -> Device:
    return Device(scoria, tmp_path / "stranger")


@pytest.fixture
def user(scoria, tmp_path, publisher) -> Device:
    device = Device(scoria, tmp_path / "José's home")
    device.run("keys", "trust", "acme", publisher.export())
    return device


@pytest.fixture
def model(tmp_path) -> Path:
    return write_gguf(tmp_path / "mon modèle.gguf")


@pytest.fixture
def manifest(model, publisher) -> Path:
    publisher.sign(model)
    return model.with_name(model.name + ".manifest.json")


@pytest.fixture
def folder(tmp_path) -> Path:
    folder = tmp_path / "mon modèle"
    (folder / "1_Pooling").mkdir(parents=True)
    shards = {name: f"{index}.safetensors" for index, name in enumerate(TENSORS)}
    for name, shard in shards.items():
        safetensors.numpy.save_file({name: TENSORS[name]}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "config.json").write_bytes(b'\xef\xbb\xbf{"model_type": "novel"}\r\n')
    (folder / "tokenizer.json").write_bytes(b"")
    (folder / "modules.json").write_text('[{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}]')
    (folder / "1_Pooling" / "config.json").write_text("{}")
    return folder


def root_of_everything_in(folder: Path) -> str:
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return root([part(name, files[name].read_bytes()) for name in sorted(files)])


class TestRoot:
    @pytest.mark.parametrize("size", [1000, MIB, MIB + 1, 3 * MIB, 4 * MIB, 4 * MIB + 1, 11 * MIB - 1])
    def test_of_a_gguf(self, stranger, tmp_path, size):
        path = write_gguf(tmp_path / "m.gguf", {})
        path.write_bytes(path.read_bytes() + RNG.bytes(size - path.stat().st_size))
        assert stranger.json("verify", path)["root"] == root([part("", path.read_bytes())])

    def test_of_a_split_gguf_from_any_part(self, stranger, tmp_path):
        write_gguf(tmp_path / "m.gguf", split_max_tensors=2, small_first_shard=True)
        paths = sorted(tmp_path.glob("*.gguf"))
        assert len(paths) == 3
        expected = root([part("", path.read_bytes()) for path in paths])
        assert {stranger.json("verify", path)["root"] for path in paths} == {expected}

    def test_of_a_folder_ignores_what_is_never_read(self, stranger, folder):
        expected = root_of_everything_in(folder)
        (folder / "checkpoint-500").mkdir()
        for name in ["README.md", "consolidated.safetensors", "checkpoint-500/config.json"]:
            (folder / name).write_text("{}")
        for path in [folder, folder / "config.json", folder / "1.safetensors"]:
            assert stranger.json("verify", path)["root"] == expected

    def test_ignores_an_index_beside_whole_weights(self, stranger, tmp_path):
        safetensors.numpy.save_file(TENSORS, tmp_path / "model.safetensors")
        expected = root_of_everything_in(tmp_path)
        (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"last": "model.safetensors"}}')
        for path in [tmp_path, tmp_path / "model.safetensors"]:
            assert stranger.json("verify", path)["root"] == expected

    def test_report_of_an_unsigned_model(self, stranger, tmp_path):
        path = write_gguf(tmp_path / "m.gguf", name="Tiny\x1b[2J")
        report = stranger.json("verify", path)
        assert (report["signed"], report["manifest"]) == (False, None)
        assert report["metadata"]["architecture"] == "novel"
        assert report["metadata"]["parameters"] == sum(tensor.size for tensor in TENSORS.values())
        printed = stranger.run("verify", path).stdout.decode()
        assert all(words in printed for words in [report["root"], "Tiny", "Not signed"])
        assert "\x1b" not in printed
        assert "is not signed" in stranger.refusal("verify", path, "--require-signed")
        assert "none.json" in stranger.refusal("verify", path, "--manifest", tmp_path / "none.json")
        assert not stranger.home.exists()


class TestManifest:
    def test_is_what_the_page_says(self, model, manifest, publisher):
        written = json.loads(manifest.read_text())
        assert (written["version"], written["publisher"]) == (1, "Acme Łabs")
        assert written["files"] == [part("", model.read_bytes())]
        assert written["root"] == root(written["files"])
        assert written["tensors"] == [part(name, tensor.tobytes()) for name, tensor in TENSORS.items()]
        assert json.loads(publisher.export().read_text()) == {"version": 1, **written["key"]}
        for scheme, verifier in VERIFIERS.items():
            key = verifier.from_public_bytes(bytes.fromhex(written["key"][scheme]))
            key.verify(bytes.fromhex(written["signatures"][scheme]), signed_bytes(written))

    def test_may_be_signed_by_another_program(self, model, stranger, tmp_path):
        secrets = {"ed25519": Ed25519PrivateKey.generate(), "ml_dsa_65": MLDSA65PrivateKey.generate()}
        key = {scheme: secret.public_key().public_bytes_raw().hex() for scheme, secret in secrets.items()}
        (tmp_path / "key").write_text(json.dumps({"version": 1, **key}))
        stranger.run("keys", "trust", "python", tmp_path / "key")

        def signed(**members) -> Path:
            body = {"version": 1, "publisher": "\x1b[2J", "key": key, "tensors": [], **members}
            signatures = {scheme: secret.sign(signed_bytes(body)).hex() for scheme, secret in secrets.items()}
            (tmp_path / "manifest").write_text(json.dumps(body | {"signatures": signatures}))
            return tmp_path / "manifest"

        files = [part("", model.read_bytes())]
        assert b"\x1b" not in stranger.run("verify", model, "--manifest", signed(files=files, root=root(files))).stdout
        assert "not that of" in stranger.refusal("verify", model, "--manifest", signed(files=[], root=root(files)))

    def test_shows_the_users_own_name_for_the_key(self, model, manifest, user):
        report = user.json("verify", model, "--require-signed")
        assert (report["signed"], report["manifest"]["trusted_as"]) == (True, "acme")
        assert 'as "acme"' in user.run("verify", model).stdout.decode()

    def test_fails_under_an_untrusted_key(self, model, manifest, user, stranger):
        stranger.run("sign", model, "--publisher", "acme")
        message = user.refusal("verify", model, "--json")
        assert all(words in message for words in ["not trusted", "keys trust", stranger.json("keys")["fingerprint"]])
        assert json.loads(user.printed)["manifest"]["trusted_as"] is None

    def test_fails_once_the_key_is_removed(self, model, manifest, user):
        user.run("keys", "remove", "acme")
        assert "not trusted" in user.refusal("verify", model)

    @pytest.mark.parametrize("scheme", VERIFIERS)
    def test_needs_each_signature(self, model, manifest, publisher, user, stranger, tmp_path, scheme):
        good = json.loads(manifest.read_text())
        stranger.sign(model, "--output", tmp_path / "other key")
        publisher.sign(write_gguf(tmp_path / "other.gguf", name="Other"), "--output", tmp_path / "other model")
        others = [json.loads((tmp_path / name).read_text()) for name in ["other key", "other model"]]
        kept = {name: signature for name, signature in good["signatures"].items() if name != scheme}
        stand_ins = ["", None, *kept.values(), *(other["signatures"][scheme] for other in others)]
        for signatures in [kept, *(kept | {scheme: stand_in} for stand_in in stand_ins)]:
            manifest.write_text(json.dumps(good | {"signatures": signatures}))
            assert scheme in user.refusal("verify", model)

    @pytest.mark.parametrize("scheme", VERIFIERS)
    def test_needs_both_halves_of_a_key_to_be_trusted(self, model, manifest, publisher, stranger, tmp_path, scheme):
        half = {scheme: json.loads(stranger.export().read_text())[scheme]}
        (tmp_path / "mixed").write_text(json.dumps(json.loads(publisher.export().read_text()) | half))
        stranger.run("keys", "trust", "acme", tmp_path / "mixed")
        assert "not trusted" in stranger.refusal("verify", model)

    def test_has_nothing_that_can_be_edited(self, model, manifest, user):
        good = json.loads(manifest.read_text())
        first, *rest = good["tensors"]
        edits = [{"publisher": "Other"}, {"root": "0" * 64}, {"note": "unsigned"}, {"tensors": rest}, {"files": []}]
        edits += [{"tensors": [*rest, first]}, {"key": good["key"] | {"note": 1}}]
        edits += [
            {"tensors": [first | change, *rest]}
            for change in [{"name": "x"}, {"size": 1}, {"size": -1}, {"hash": "0" * 64}, {"note": 1}]
        ]
        documents = [good | edit for edit in edits]
        documents += [good | {name: wrong} for name in good for wrong in [None, 0, "x", [1], {"a": 1}]]
        documents += [{name: good[name] for name in good if name != dropped} for dropped in good]
        for broken in [*map(json.dumps, documents), "", "[]", json.dumps(good)[:-1]]:
            manifest.write_text(broken)
            assert "from its publisher again" in user.refusal("verify", model, "--json")
            assert json.loads(user.printed)["manifest"]["claimed_publisher"] is None
        manifest.write_text(json.dumps(good | {"version": 2}))
        assert "later scoria" in user.refusal("verify", model)

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_survives_an_editor(self, model, manifest, user, encoding):
        anew = json.dumps(json.loads(manifest.read_text()), indent="\t", sort_keys=True, ensure_ascii=False)
        manifest.write_text(anew, encoding=encoding, newline="\r\n")
        assert user.json("verify", model)["signed"]

    def test_names_what_changed_in_a_gguf(self, model, manifest, user):
        file = ("changed", "file", "GGUF part 1")
        write_gguf(model, {"large": TENSORS["large"], "petit é": -TENSORS["petit é"], "new": TENSORS["last"]})
        tensors = {("changed", "tensor", "petit é"), ("added", "tensor", "new"), ("missing", "tensor", "last")}
        assert user.changes(model) == {file, *tensors}
        assert 'changed tensor "petit é"' in user.refusal("verify", model)
        write_gguf(model, name="Tinx")
        assert user.changes(model) == {file}

    def test_names_what_changed_in_a_folder(self, folder, publisher, user):
        publisher.sign(folder)
        assert user.json("verify", folder)["signed"]
        safetensors.numpy.save_file({"last": -TENSORS["last"]}, folder / "2.safetensors")
        (folder / "chat_template.jinja").write_text("")
        (folder / "tokenizer.json").unlink()
        assert user.changes(folder) == {
            ("changed", "tensor", "last"),
            ("changed", "file", "2.safetensors"),
            ("added", "file", "chat_template.jinja"),
            ("missing", "file", "tokenizer.json"),
        }

    @pytest.mark.parametrize("saving", SAVED_AS)
    @pytest.mark.parametrize("original", [b'{\n  "model_type": "novel"\n}\n', b'\xef\xbb\xbf{\r\n"a": "\xc3\xa9"}'])
    def test_tells_a_file_that_was_saved_anew_from_an_edited_one(self, folder, publisher, user, saving, original):
        (folder / "config.json").write_bytes(original)
        publisher.sign(folder)
        text = original.decode("utf-8-sig").replace("\r\n", "\n")
        (folder / "config.json").write_bytes(SAVED_AS[saving](text))
        assert '"config.json" has the signed text, but other bytes' in user.refusal("verify", folder)
        (folder / "config.json").write_bytes(SAVED_AS[saving](text.replace("novel", "navel").replace("é", "è")))
        assert "signed text" not in user.refusal("verify", folder)

    @pytest.mark.parametrize("impostor", ["lfs-pointer", "web-page"])
    def test_a_failed_download_is_called_what_it_is(self, model, manifest, user, impostor):
        content, name = IMPOSTORS[impostor]
        manifest.write_bytes(content)
        assert name in user.refusal("verify", model)
        assert name in user.refusal("keys", "trust", "other", manifest)

    def test_takes_a_tensor_whose_name_is_not_utf8(self, model, publisher, user):
        model.write_bytes(model.read_bytes().replace(b"large", b"l\xffrge", 1))
        publisher.sign(model)
        assert user.json("verify", model)["signed"]
        model.write_bytes(model.read_bytes() + b"\0")
        assert user.changes(model) == {("changed", "file", "GGUF part 1")}

    def test_lies_beside_a_link_and_leaves_blobs_alone(self, model, manifest, user, stranger, tmp_path):
        link = tmp_path / "snapshot" / "m.gguf"
        link.parent.mkdir()
        link.symlink_to(model)
        link.with_name("m.gguf.manifest.json").symlink_to(manifest)
        assert user.json("verify", link)["signed"]
        stranger.sign(link)
        assert "not trusted" in user.refusal("verify", link)
        assert user.json("verify", model)["signed"]

    def test_is_never_written_over_another_file(self, model, publisher):
        before = model.read_bytes()
        for output in [model, model.parent, model / "below"]:
            assert "--output" in publisher.refusal("sign", model, "--publisher", "acme", "--output", output)
        assert model.read_bytes() == before
        assert "--publisher" in publisher.refusal("sign", model, status=2)


class TestKeys:
    def test_fingerprint(self, publisher, user):
        key = json.loads(publisher.export().read_text())
        expected = derive("key fingerprint", bytes.fromhex(key["ed25519"] + key["ml_dsa_65"])).hex()
        assert expected in publisher.run("keys").stdout.decode()
        assert user.json("keys", "list") == [{"name": "acme", "fingerprint": expected}]

    def test_a_name_is_never_a_path(self, publisher, user, tmp_path):
        key = publisher.export()
        files = set(tmp_path.rglob("*"))
        user.run("keys", "remove", "acme")
        for name in ["../up", "..", "a/b", "trusted-keys.json", "Société Générale"]:
            user.run("keys", "trust", name, key)
            assert [entry["name"] for entry in user.json("keys", "list")] == [name]
            assert set(tmp_path.rglob("*")) == files
            user.run("keys", "remove", name)
        assert "No trusted key" in user.refusal("keys", "remove", "../publisher.pub")
        for unprintable in ["", " a", "a\nb", "\x1b[2J", "a\u202e", b"\xff", "a" * 101]:
            assert "cannot name" in user.refusal("keys", "trust", unprintable, key, status=2)
        assert set(tmp_path.rglob("*")) == files

    def test_nothing_is_replaced_unasked(self, publisher, user, stranger):
        before = user.json("keys", "list")
        user.run("keys", "trust", "acme", publisher.export())
        assert "already names" in user.refusal("keys", "trust", "acme", stranger.export())
        assert 'trusted as "acme"' in user.refusal("keys", "trust", "other", publisher.export())
        assert user.json("keys", "list") == before
        store = user.home / "trusted-keys.json"
        for damaged in [store.read_text()[:-9], '{"version": 1}', '{"version": 1, "keys": [1]}']:
            store.write_text(damaged)
            assert "Restore it" in user.refusal("keys", "trust", "other", stranger.export())
            assert store.read_text() == damaged

    def test_only_a_public_key_is_taken(self, publisher, user, model, tmp_path):
        key = json.loads(publisher.export().read_text())
        (tmp_path / "half").write_text(json.dumps(key | {"ml_dsa_65": key["ed25519"]}))
        for file in [tmp_path / "half", publisher.home / "device-key.json", model]:
            assert "not a public key" in user.refusal("keys", "trust", "other", file)

    @pytest.mark.parametrize("words", [["trust", "a"], ["remove"], ["export", "file"], ["list", "a"], ["forget"]])
    def test_wrong_usage(self, stranger, words):
        assert "trust" in stranger.refusal("keys", *words, status=2)

    def test_processes_lose_none_of_each_others_changes(self, stranger, tmp_path):
        names = [f"{index:02}" for index in range(16)]
        for name in names:
            (tmp_path / name).write_text(json.dumps({"version": 1, "ed25519": name * 32, "ml_dsa_65": name * 1952}))
        with ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(lambda name: stranger.run("keys", "trust", name, tmp_path / name), names))
        assert [entry["name"] for entry in stranger.json("keys", "list")] == names
