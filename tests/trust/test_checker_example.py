"""examples/check_proofs.py follows the docs and shares no code with scoria, so the two must agree."""

import json
import re
import subprocess
import sys
from codecs import BOM_UTF8
from pathlib import Path

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file

from support.build import ROOT
from support.chain_model import write_chain_model
from support.serving import Server

CHECKER = ROOT / "examples" / "check_proofs.py"
MIB = 1 << 20
REQUEST = b'{"model": "any",  "messages": [{"role": "user", "content": "1"}], "temperature": 0, "seed": 1}\n'


def check(*args: object, status: int = 0) -> str:
    result = subprocess.run([sys.executable, CHECKER, *map(str, args)], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def refusal(*args: object) -> str:
    (line,) = check(*args, status=1).splitlines()
    return line


def write(path: Path, content: bytes) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def random_tensors(count: int, size: int) -> dict[str, np.ndarray]:
    return {f"t{n}": np.random.default_rng(n).random(size // 4, np.float32) for n in range(count)}


def write_gguf(path: Path, tensors: dict[str, np.ndarray], tensors_per_part: int = 0) -> None:
    writer = gguf.GGUFWriter(path, "llama", split_max_tensors=tensors_per_part)
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def agreed_files(scoria, model: Path) -> list[dict]:
    verdict = json.loads(scoria("verify", model, "--json").stdout)
    assert check("root", model) == verdict["root"] + "\n"
    return verdict["files"]


def test_root_of_a_gguf_with_five_leaves(scoria, tmp_path):
    write_gguf(tmp_path / "model.gguf", random_tensors(4, MIB))
    (file,) = agreed_files(scoria, tmp_path / "model.gguf")
    assert 4 * MIB < file["size"] < 5 * MIB


def test_root_of_a_split_gguf(scoria, tmp_path):
    write_gguf(tmp_path / "model.gguf", random_tensors(3, 256), tensors_per_part=1)
    assert len(agreed_files(scoria, tmp_path / "model-00001-of-00003.gguf")) == 3


def test_root_of_a_sharded_folder_with_a_pooling_module(scoria, tmp_path):
    tensors = random_tensors(4, 256)
    weight_map = {"t0": "b.safetensors", "t1": "Z.safetensors", "t2": "b.safetensors"}
    for shard, names in {"b": ["t0", "t2"], "Z": ["t1"], "stray": ["t3"]}.items():
        save_file({name: tensors[name] for name in names}, tmp_path / f"{shard}.safetensors")
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": kind} for kind in ["Pooling", "Normalize"]]
    counted = {
        "model.safetensors.index.json": json.dumps({"weight_map": weight_map}).encode(),
        "modules.json": BOM_UTF8 + json.dumps(modules).encode(),
        "config.json": b'{"model_type": "bert"}',
        "Pooling/config.json": b'{"pooling_mode_mean_tokens": true}',
        "chat_template.jinja": b"",
        "additional_chat_templates/tool_use.jinja": b"x" * MIB,
    }
    for stem in "generation_config", "sentence_bert_config", "tokenizer", "tokenizer_config", "special_tokens_map":
        counted[f"{stem}.json"] = b"{}"
    counted["chat_template.json"] = b'{"chat_template": ""}'
    for name, content in (counted | {"README.md": b"Hello", "Normalize/config.json": b"{}"}).items():
        write(tmp_path / name, content)

    assert {file["name"] for file in agreed_files(scoria, tmp_path)} == {*counted, *weight_map.values()}
    assert len(agreed_files(scoria, tmp_path / "b.safetensors")) == len(counted) + 2
    assert len(agreed_files(scoria, tmp_path / "stray.safetensors")) == len(counted) + 1


@pytest.fixture(scope="module")
def proofs(scoria, build_dir, tmp_path_factory) -> Path:
    """A folder with a log of four records, and what belongs to the first (`run`) and the last (`serve`)."""
    home = tmp_path_factory.mktemp("proofs")
    env = {"SCORIA_HOME": home}
    model = write_chain_model(home / "model.gguf")
    run = scoria("run", model, "a", "--backend", "cpu", "--temperature", 0, "--seed", 1, env=env)
    record_id = re.search(r"record (\w+)", run.stderr.decode())[1]
    write(home / "run.txt", run.stdout)
    write(home / "run.json", scoria("audit", "--receipt", record_id, env=env).stdout)
    with Server(build_dir / "scoria", home, model) as server:
        for _ in range(3):
            reply = server.http.post(
                "/v1/chat/completions", content=REQUEST, headers={"Content-Type": "application/json"}
            )
        write(home / "serve.json", server.http.get(f"/scoria/receipts/{reply.headers['Scoria-Record-Id']}").content)
    write(home / "serve.txt", reply.json()["choices"][0]["message"]["content"].encode())
    write(home / "request.json", REQUEST)
    write(home / "key.json", scoria("keys", "export", env=env).stdout)
    return home


@pytest.fixture(scope="module")
def lines(proofs) -> list[bytes]:
    return (proofs / "audit.jsonl").read_bytes().splitlines(keepends=True)


def chain(scoria, log: Path, key: Path, *flags: str) -> dict:
    return json.loads(scoria("audit", "--verify-chain", "--json", "--log", log, "--key", key, *flags).stdout)


@pytest.mark.parametrize(
    ("change", "count"),
    [
        pytest.param(lambda log: log, 4, id="as written"),
        pytest.param(lambda log: BOM_UTF8 + log.replace(b"\n", b"\r\n"), 4, id="BOM and CRLF"),
        pytest.param(lambda log: log.decode().replace("\n", "\r\n").encode("utf-16"), 4, id="UTF-16"),
        pytest.param(lambda log: log.replace(b"\n", b"\n\n"), 4, id="empty lines"),
        pytest.param(lambda log: log[:-1], 4, id="no last line break"),
        pytest.param(lambda log: log[:-2], 3, id="torn"),
    ],
)
def test_log_has_the_count_and_head_that_scoria_gives(scoria, proofs, lines, tmp_path, change, count):
    log, key = write(tmp_path / "log", change(b"".join(lines))), proofs / "key.json"
    verdict = chain(scoria, log, key)
    assert verdict["records"] == count
    assert check("log", log, key) == f"records {count}\nhead {verdict['head']}\n"


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        pytest.param(lambda a, b, c, d: [a, b, c, d.replace(b'"stop"', b'"error"')], "line 4 was edited", id="edited"),
        pytest.param(lambda a, b, c, d: [b, c, d], "line 1 is out of place", id="first dropped"),
        pytest.param(lambda a, b, c, d: [a, b, d], "line 3 is out of place", id="dropped"),
        pytest.param(lambda a, b, c, d: [a, c, b, d], "line 2 is out of place", id="swapped"),
        pytest.param(lambda a, b, c, d: [a, b[:99] + b"\n", c, d], "line 2 does not end", id="torn within"),
    ],
)
def test_log_fails_at_its_first_bad_line(proofs, lines, tmp_path, change, failure):
    assert failure in refusal("log", write(tmp_path / "log", b"".join(change(*lines))), proofs / "key.json")


def test_saved_head_allows_later_records_but_no_cut(scoria, proofs, lines, tmp_path):
    key = proofs / "key.json"
    head = chain(scoria, write(tmp_path / "saved", b"".join(lines[:3])), key)["head"]
    assert chain(scoria, proofs / "audit.jsonl", key, "--head", head)["records"] == 4
    assert check("log", proofs / "audit.jsonl", key, "--head", head).startswith("records 4\n")
    assert "cut off" in refusal("log", write(tmp_path / "cut", b"".join(lines[:2])), key, "--head", head)


def test_receipt_of_the_server(proofs):
    assert (proofs / "serve.txt").read_bytes() == "é語".encode()
    files = ["--model", proofs / "model.gguf", "--answer", proofs / "serve.txt", "--request", proofs / "request.json"]
    verdict = check("receipt", proofs / "serve.json", proofs / "key.json", *files)
    assert verdict == "confirmed signature, model, answer, request\n"


def test_receipt_of_a_run_takes_what_it_printed(proofs):
    verdict = check("receipt", proofs / "run.json", proofs / "key.json", "--answer", proofs / "run.txt")
    assert verdict == "confirmed signature, answer\n"


@pytest.mark.parametrize(
    ("part", "name"), [("model", "model.gguf"), ("answer", "serve.txt"), ("request", "request.json")]
)
def test_receipt_fails_for_a_file_with_one_more_byte(proofs, tmp_path, part, name):
    other = write(tmp_path / name, (proofs / name).read_bytes() + b"!")
    failure = refusal("receipt", proofs / "serve.json", proofs / "key.json", f"--{part}", other)
    assert failure.endswith(f"is not the record's {part}")


def test_another_key_fails(scoria, proofs, tmp_path):
    key = write(tmp_path / "key.json", scoria("keys", "export", env={"SCORIA_HOME": tmp_path}).stdout)
    assert "line 1 was edited, or signed with another key" in refusal("log", proofs / "audit.jsonl", key)
    assert "another key" in refusal("receipt", proofs / "serve.json", key)


def test_a_file_that_is_no_receipt_fails_in_one_line(proofs):
    assert "'record'" in refusal("receipt", proofs / "key.json", proofs / "key.json")
