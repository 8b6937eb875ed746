"""The records of `scoria run`, and what `scoria audit` makes of them."""

import functools
import json
import signal
import stat
import subprocess

import pytest
from blake3 import blake3

from support.chain_model import BOS, EOS, write_chain_model
from support.records import expected_hashes, forge, ids_bytes, record_of, records_in
from support.scripted_chat import write_scripted_model

WILD = ("--temperature", 50, "--top-k", 0, "--top-p", 0.97, "--max-tokens", 20, "--ignore-eos")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "mon état"


@pytest.fixture
def scoria(scoria, home):
    return functools.partial(scoria, env={"SCORIA_HOME": home})


@pytest.fixture
def answer(scoria):
    return lambda *arguments: json.loads(scoria("run", *arguments, "--backend", "cpu", "--json").stdout)


@pytest.fixture
def refusal(scoria):
    def run(*arguments, status=1, **options):
        result = scoria(*arguments, check=False, **options)
        assert (result.returncode, result.stdout) == (status, b""), result.stderr
        return result.stderr.decode().splitlines()[-1]

    return run


def test_a_record_holds_the_hashes_and_settings_and_no_text(scoria, answer, chain, home):
    reply = answer(chain, "secret-a", "--raw", "--temperature", 0.1, "--seed", 2**64 - 1)
    receipt = json.loads(scoria("audit", "--receipt", reply["record_id"]).stdout)
    [record] = records_in(home)
    assert record == record_of(receipt) == json.loads(scoria("audit").stdout)
    prompt, output = ids_bytes([BOS, *b"secret-a"]), ids_bytes([*b"bc", EOS])
    assert record["hashes"] == expected_hashes(receipt, prompt=prompt, output=output, text=b"bc")
    assert (
        record["model"]["root"] == reply["model_root"] == json.loads(scoria("verify", chain, "--json").stdout)["root"]
    )
    assert record["tokens"] == {"prompt": 9, "cached": 0, "generated": 3}
    assert (record["sampling"]["temperature"], record["sampling"]["seed"]) == (0.1, str(2**64 - 1))
    assert (record["finish"], record["replayable"], record["engine"]["placement"]) == ("stop", False, "cpu")
    assert "secret" not in receipt["record"] and receipt["salt"] not in receipt["record"]
    assert stat.S_IMODE((home / "audit.jsonl").stat().st_mode) == 0o600


def test_equal_answers_share_no_hash_and_no_run(answer, chain, home):
    for _ in range(2):
        answer(chain, "a", "--temperature", 0)
    first, second = records_in(home)
    assert not {*first["hashes"].values(), first["run"]} & {*second["hashes"].values(), second["run"]}


def test_the_chain_is_checked_against_a_saved_head(scoria, answer, refusal, chain, home):
    for _ in range(3):
        answer(chain, "a")
    lines = (home / "audit.jsonl").read_bytes().splitlines(keepends=True)
    verdict = json.loads(scoria("audit", "--verify-chain", "--json").stdout)
    assert (verdict["records"], verdict["head"]) == (3, blake3(lines[2].rstrip()).hexdigest())
    assert scoria("audit", "--last", 2).stdout == b"".join(lines[1:])
    scoria("audit", "--verify-chain", "--head", verdict["head"].upper())

    (home / "audit.jsonl").write_bytes(b"".join(lines[:2]))
    assert "cut off" in refusal("audit", "--verify-chain", "--head", verdict["head"])
    (home / "audit.jsonl").write_bytes(lines[0] + lines[2])
    assert "Line 2 of" in refusal("audit", "--verify-chain")


def test_a_receipt_is_checked_elsewhere_only_under_a_trusted_key(scoria, answer, refusal, chain, home, tmp_path):
    receipt, key, text = tmp_path / "reçu.json", tmp_path / "key.json", tmp_path / "answer.txt"
    printed = scoria("audit", "--receipt", answer(chain, "a", "--temperature", 0)["record_id"]).stdout
    receipt.write_text(json.dumps(json.loads(printed), indent=2), encoding="utf-8-sig", newline="\r\n")
    key.write_bytes(scoria("keys", "export").stdout)
    text.write_bytes(b"bc\r\n")
    elsewhere = {"env": {"SCORIA_HOME": tmp_path / "elsewhere"}}
    log = ("audit", "--verify-chain", "--log", home / "audit.jsonl")
    check = ("audit", "--check", receipt, chain, "--answer", text, "--json")

    for command in (log, check):
        assert "not a key that you trust" in refusal(*command, **elsewhere)
        scoria(*command, "--key", key, **elsewhere)
    assert not (tmp_path / "elsewhere").exists()
    scoria("keys", "trust", "Acme", key, **elsewhere)
    assert b"Acme" in scoria(*log, **elsewhere).stdout
    assert json.loads(scoria(*check, **elsewhere).stdout)["confirmed"] == ["signature", "model", "answer"]

    key.write_bytes(scoria("keys", "export", **elsewhere).stdout)
    assert "is not the key in" in refusal(*check, "--key", key)
    for wrong in (b"bd", b"bcd", b"bc ", b"b", b""):
        text.write_bytes(wrong)
        assert "not the record's answer" in refusal(*check)
    other = write_chain_model(tmp_path / "other.gguf", norm=2)
    assert "not the record's model" in refusal("audit", "--check", receipt, other)
    receipt.write_bytes(printed.replace(b"stop", b"spot"))
    assert "has been changed" in refusal("audit", "--check", receipt)


@pytest.mark.parametrize(
    ("ran", "given", "piped"),
    [
        (("a",), ("a",), b""),
        (("a\nb", "--raw"), (), b"\xef\xbb\xbfa\r\nb\r\n"),
        (("a", "--system", "Be brief"), ("a", "--system", "Be brief"), b""),
        (("a",), (), b'{"messages": [{"role": "user", "content": "a"}]}'),
        (("a", "--raw", "--constant-time"), (json.dumps([BOS, ord("a")]),), b""),
        (("</s>", "--allow-control-tokens", "--precision", "exact"), ("</s>",), b""),
    ],
)
def test_a_sampled_reply_is_replayed_from_its_prompt(scoria, answer, chain, home, ran, given, piped):
    reply = answer(chain, *ran, *WILD, "--deterministic")
    assert len(set(reply["text"])) > 4
    verdict = json.loads(scoria("audit", "--replay", reply["record_id"], chain, *given, "--json", stdin=piped).stdout)
    assert verdict["text"] == reply["text"]
    assert len(records_in(home)) == 1


@pytest.mark.parametrize("flags", [(), ("--inline-reasoning",), ("--no-think",)])
def test_reasoning_is_replayed_as_it_was_shown(scoria, answer, tmp_path, flags):
    model = write_scripted_model(tmp_path / "scripted.gguf")
    reply = answer(model, "q", "--deterministic", "--temperature", 0, *flags)
    assert (
        json.loads(scoria("audit", "--replay", reply["record_id"], model, "q", "--json").stdout)["text"]
        == reply["text"]
    )


def test_a_replay_sees_the_date_that_the_template_saw(scoria, chain, home, tmp_path):
    (template := tmp_path / "dated.jinja").write_text("{{ strftime_now('%d %B %Y, %A') + messages[0].content }}")
    flags = ("a", "--chat-template", template)
    scoria("run", chain, *flags, "--deterministic", "--backend", "cpu", env={"SCORIA_HOME": home, "TZ": "EAST-14"})
    [record] = records_in(home)
    assert record["started"].endswith("+14:00")
    scoria("audit", "--replay", record["id"], chain, *flags, env={"SCORIA_HOME": home, "TZ": "WEST+12"})


def test_a_replay_refuses_what_is_not_the_records(answer, refusal, chain, tmp_path):
    assert "--deterministic" in refusal("audit", "--replay", answer(chain, "a")["record_id"], chain, "a")
    replay = ("audit", "--replay", answer(chain, "a", "--deterministic")["record_id"])
    assert "not the record's prompt" in refusal(*replay, chain, "b")
    assert "this one's root" in refusal(*replay, write_chain_model(tmp_path / "other.gguf", norm=2), "a")


@pytest.mark.parametrize(
    ("lie", "cause"),
    [
        ({}, None),
        ({"output": ids_bytes([*b"no", EOS])}, "other tokens"),
        ({"text": b"no"}, "the text is not"),
        ({"output": ids_bytes(b"b"), "text": b"b"}, "does not stop there"),
    ],
)
def test_a_replay_catches_a_signer_who_lies(scoria, answer, refusal, chain, tmp_path, lie, cause):
    reply = answer(chain, "a", "--deterministic", "--temperature", 0)
    receipt = json.loads(scoria("audit", "--receipt", reply["record_id"]).stdout)
    record = record_of(receipt)
    record["hashes"] |= expected_hashes(receipt, **lie)
    if "output" in lie:
        record["tokens"]["generated"] = len(lie["output"]) // 4
    forged, key = forge(receipt, record, json.loads(scoria("keys", "export").stdout), tmp_path)

    scoria("audit", "--check", forged, "--key", key)
    replay = ("audit", "--replay", forged, chain, "a", "--key", key)
    assert cause in refusal(*replay) if cause else b"stop, after 3 tokens" in scoria(*replay).stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_a_reply_that_a_signal_ends_is_recorded(build_dir, scoria, chain, home, ending):
    flags = ("--context", "100000", "--backend", "cpu", "--deterministic")
    with subprocess.Popen(
        ["env", "--default-signal", f"SCORIA_HOME={home}", build_dir / "scoria", "run", chain, "x", *flags],
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.read(3) == b"xxx"
        if ending == signal.SIGPIPE:
            process.stdout.close()
        else:
            process.send_signal(ending)
            process.stdout.read()
    [record] = records_in(home)
    assert (process.returncode, record["finish"]) == (-ending, "cancelled")
    verdict = json.loads(scoria("audit", "--replay", record["id"], chain, "x", "--json").stdout)
    assert verdict["confirmed"] == ["signature", "model", "prompt", "output"]


def test_a_log_whose_key_is_lost_is_not_continued(answer, refusal, chain, home):
    answer(chain, "a")
    (home / "device-key.json").unlink()
    assert "move the log away" in refusal("run", chain, "a", "--backend", "cpu")
    assert len(records_in(home)) == 1


def test_a_failed_reply_is_recorded_and_a_refused_one_is_not(refusal, chain, home, tmp_path):
    refusal("run", chain, "too long", "--context", 4, "--backend", "cpu")
    refusal("run", write_chain_model(tmp_path / "nan.gguf", norm=float("nan")), "a", "--backend", "cpu")
    assert [record["finish"] for record in records_in(home)] == ["error"]


def test_there_is_no_answer_without_a_record_unless_the_user_says_so(answer, refusal, chain, home):
    home.write_text("a file in the way")
    assert "--no-audit" in refusal("run", chain, "a", "--backend", "cpu")
    assert "record_id" not in answer(chain, "a", "--no-audit")


def test_only_a_signed_model_runs_when_that_is_required(scoria, answer, refusal, home, tmp_path):
    model = write_chain_model(tmp_path / "model.gguf")
    run = ("run", model, "a", "--require-signed", "--backend", "cpu")
    assert "manifest" in refusal(*run)
    scoria("sign", model, "--publisher", "Anyone", env={"SCORIA_HOME": tmp_path / "publisher"})
    assert "trust" in refusal(*run)
    assert "trust" in refusal("serve", model, "--require-signed", "--backend", "cpu", "--port", 0, "--no-auth")
    (tmp_path / "key").write_bytes(scoria("keys", "export", env={"SCORIA_HOME": tmp_path / "publisher"}).stdout)
    scoria("keys", "trust", "Acme", tmp_path / "key")
    scoria(*run)
    assert [record["model"]["publisher"] for record in records_in(home)] == ["Acme"]
    write_chain_model(model, norm=2)
    assert "output_norm.weight" in refusal(*run, "--no-audit")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ((), 1, "`scoria run` and `scoria serve` write it"),
        (("--check", "nothing"), 1, "neither a file nor the id"),
        (("--last", 1, "--verify-chain"), 2, "Give one of"),
        (("--verify-chain", "--head", "abc"), 2, "64 hex digits"),
        (("--answer", "file"), 2, "--check"),
        (("--replay", "id"), 2, "needs the model"),
    ],
)
def test_wrong_use_is_explained(refusal, arguments, status, cause):
    assert cause in refusal("audit", *arguments, status=status)
