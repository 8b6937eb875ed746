"""The audit log, read with the `blake3` package."""

import json
import struct
from collections.abc import Sequence
from pathlib import Path

from blake3 import blake3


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
