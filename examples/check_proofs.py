#!/usr/bin/env python3
"""Checks model roots, audit logs and receipts without scoria, as docs/identity.md and docs/audit.md define them.

Needs `pip install blake3 cryptography`. KEY is the file from `scoria keys export`.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import Any

from blake3 import blake3
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

LEAF_SIZE = 1 << 20
INDEX = "model.safetensors.index.json"
SETTINGS = [
    *("config.json", "generation_config.json", "modules.json", "sentence_bert_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("chat_template.jinja", "chat_template.json", "additional_chat_templates/tool_use.jinja"),
]
SIGNATURE = re.compile(rb',"signature":"([0-9a-f]{128})"}\Z')


def require(condition: object, failure: str) -> None:
    if not condition:
        raise ValueError(failure)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def derive(purpose: str, data: bytes) -> bytes:
    return blake3(data, derive_key_context=f"scoria 1 model {purpose}").digest()


def entry(name: str, path: Path) -> bytes:
    with path.open("rb") as file:
        level = [derive("leaf", leaf) for leaf in iter(lambda: file.read(LEAF_SIZE), b"")] or [derive("leaf", b"")]
        size = file.tell()
    while len(level) > 1:
        pairs = [level[start : start + 2] for start in range(0, len(level), 2)]
        level = [derive("node", b"".join(pair)) if len(pair) == 2 else pair[0] for pair in pairs]
    return len(name.encode()).to_bytes(8, "little") + name.encode() + size.to_bytes(8, "little") + level[0]


def weights(folder: Path, chosen: str | None) -> set[str]:
    if not chosen and (folder / "model.safetensors").exists():
        return {"model.safetensors"}
    shards = set(read_json(folder / INDEX)["weight_map"].values()) if (folder / INDEX).exists() else set()
    if chosen:
        return shards if chosen in shards else {chosen}
    names = shards or {path.name for path in folder.glob("[!.]*.safetensors")}
    require(shards or len(names) == 1, f"cannot tell which files of {folder} are the weights")
    return names


def pooling_configs(folder: Path) -> list[str]:
    try:
        modules = read_json(folder / "modules.json")
    except (FileNotFoundError, ValueError):
        return []
    objects = [module for module in modules if isinstance(module, dict)] if isinstance(modules, list) else []
    paths = [module.get("path") for module in objects if str(module.get("type")).endswith(".Pooling")]
    return [f"{p}/config.json" for p in paths if isinstance(p, str) and p not in ("", "..") and "/" not in p]


def model_root(model: Path) -> str:
    if model.is_dir() or model.suffix == ".safetensors":
        folder, chosen = (model, None) if model.is_dir() else (model.parent, model.name)
        names = weights(folder, chosen)
        optional = SETTINGS + pooling_configs(folder) + ([] if names == {"model.safetensors"} else [INDEX])
        names |= {name for name in optional if (folder / name).exists()}
        files = [(name, folder / name) for name in sorted(names, key=str.encode)]
    elif split := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", model.name):
        files = [("", model.with_name(f"{split[1]}-{n + 1:05}-of-{split[2]}.gguf")) for n in range(int(split[2]))]
    else:
        files = [("", model)]
    return derive("root", b"".join(entry(name, path) for name, path in files)).hex()


def signed_record(line: bytes, key: str, place: str) -> Any:
    signature = SIGNATURE.search(line)
    if not signature:
        raise ValueError(f"{place} does not end with a signature")
    message = b"scoria 1 audit record\n" + line[: signature.start()]
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(bytes.fromhex(signature[1].decode()), message)
    except InvalidSignature:
        raise ValueError(f"{place} was edited, or signed with another key") from None
    record = json.loads(line)
    require(record["version"] == 1 and record["key"] == key, f"{place} has another version, or names another key")
    return record


def check_log(log: Path, key: str, saved_head: str | None) -> str:
    count, head, seen = 0, None, saved_head is None
    with log.open("rb") as start:
        encoding = "utf-16" if start.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
    with log.open(encoding=encoding, errors="replace", newline="\n") as file:
        for number, raw in enumerate(file, 1):
            line = raw.removesuffix("\n").removesuffix("\r").encode()
            if not line or not (raw.endswith("\n") or SIGNATURE.search(line)):
                continue  # empty, or torn by a crash: no part of the chain
            record = signed_record(line, key, f"line {number}")
            require(record["previous"] == head, f"line {number} is out of place: a record was dropped or moved")
            count, head = count + 1, blake3(line).hexdigest()
            seen = seen or head == saved_head
    require(seen, "the saved head is not in the log, which was cut off or rewritten")
    return f"records {count}\nhead {head or 'none'}"


def check_receipt(path: Path, key: str, model: Path | None, answer: Path | None, request: Path | None) -> str:
    receipt = read_json(path)
    require(receipt["version"] == 1, "the receipt has another version")
    record = signed_record(receipt["record"].encode(), key, "the record")

    def holds(name: str, data: bytes) -> bool:
        part_key = blake3(name.encode(), key=bytes.fromhex(receipt["salt"])).digest()
        return bool(record["hashes"].get(name) == blake3(data, key=part_key).hexdigest())

    if model:
        roots = (record["model"]["root"], record["model"].get("source_root"))  # the second if scoria has quantized it
        require(model_root(model) in roots, f"{model} is not the record's model")
    if answer:  # `scoria run` prints a line break after the text
        text = answer.read_bytes()
        require(holds("text", text) or holds("text", text.removesuffix(b"\n")), f"{answer} is not the record's answer")
    if request:
        require(holds("request", blake3(request.read_bytes()).digest()), f"{request} is not the record's request")
    given = {"signature": True, "model": model, "answer": answer, "request": request}
    return "confirmed " + ", ".join(name for name in given if given[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("root", help="print a model's root").add_argument("model", type=Path)
    log = commands.add_parser("log", help="check a log's chain, and print its head")
    receipt = commands.add_parser("receipt", help="check a receipt, and compare files with it")
    for command in log, receipt:
        command.add_argument("file", type=Path)
        command.add_argument("key", type=Path)
    log.add_argument("--head", help="a head that you have saved, which must still be in the log")
    for flag in "--model", "--answer", "--request":
        receipt.add_argument(flag, type=Path)
    args = parser.parse_args()
    try:
        if args.command == "root":
            print(model_root(args.model))
        elif args.command == "log":
            print(check_log(args.file, read_json(args.key)["ed25519"], args.head))
        else:
            print(check_receipt(args.file, read_json(args.key)["ed25519"], args.model, args.answer, args.request))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except (AttributeError, KeyError, TypeError) as error:
        sys.exit(f"error: a JSON member is missing or has the wrong type: {error}")


if __name__ == "__main__":
    main()
