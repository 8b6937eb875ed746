"""The audit log, read with the `blake3` package and signed with `cryptography`."""

import json
import struct
from collections.abc import Sequence
from pathlib import Path

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


def records_in(home: Path) -> list[dict]:
    return [json.loads(line) for line in (home / "audit.jsonl").read_text().splitlines()]


def ids_bytes(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}i", *ids)


def expected_hashes(receipt: dict, **parts: bytes) -> dict[str, str]:
    salt = bytes.fromhex(receipt["salt"])
    return {
        name: blake3(data, key=blake3(name.encode(), key=salt).digest()).hexdigest() for name, data in parts.items()
    }


def record_of(receipt: dict) -> dict:
    return json.loads(receipt["record"])


def forge(receipt: dict, record: dict, exported_key: dict, folder: Path) -> tuple[Path, Path]:
    """The files of a receipt for `record`, signed by a new key, and of that key."""
    liar = Ed25519PrivateKey.generate()
    public = liar.public_key().public_bytes_raw().hex()
    signed = json.dumps({name: value for name, value in record.items() if name != "signature"} | {"key": public})[:-1]
    signature = liar.sign(f"scoria 1 audit record\n{signed}".encode()).hex()
    (folder / "receipt").write_text(json.dumps(receipt | {"record": f'{signed},"signature":"{signature}"}}'}))
    (folder / "key").write_text(json.dumps(exported_key | {"ed25519": public}))
    return folder / "receipt", folder / "key"
