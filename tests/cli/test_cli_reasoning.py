"""--think, --chat-template, and replies that reason."""

import json

import pytest
from gguf import TokenType

from support.chain_model import write_thinking_model
from support.saved_as import AWKWARD_FOLDER, SAVED_AS


@pytest.fixture(scope="module", params=[TokenType.CONTROL, TokenType.USER_DEFINED])
def thinker(request, tmp_path_factory):
    return write_thinking_model(tmp_path_factory.mktemp("thinker") / "model.gguf", request.param)


def test_a_pipe_gets_only_the_answer(scoria, thinker):
    result = scoria("run", thinker, "q")
    assert result.stdout == b"OK\n"
    assert result.stderr.decode().splitlines()[1:3] == ["hm", ""]


def test_json_has_a_key_for_the_reasoning(scoria, thinker):
    def reply(*flags):
        answer = json.loads(scoria("run", thinker, "q", "--json", *flags).stdout)
        return answer.get("reasoning"), answer["text"], answer["finish_reason"]

    assert reply() == reply("--no-think", "--think") == ("hm", "OK", "stop")
    assert reply("--no-think") == reply("--think", "--no-think") == (None, "OK", "stop")
    assert reply("--max-tokens", 1) == ("h", "", "length")


def test_reasoning_can_stay_in_the_answer(scoria, tmp_path):
    model = write_thinking_model(tmp_path / "model.gguf", TokenType.USER_DEFINED)
    assert scoria("run", model, "q", "--inline-reasoning").stdout == b"hm</think>\nOK\n"
    answer = json.loads(scoria("run", model, "q", "--inline-reasoning", "--json").stdout)
    assert answer["text"] == "hm</think>\nOK" and "reasoning" not in answer


def test_raw_text_is_not_parsed(scoria, tmp_path):
    model = write_thinking_model(tmp_path / "model.gguf", TokenType.USER_DEFINED)
    assert scoria("run", model, "--raw", "<think>").stdout == b"hm</think>\nOK\n"


@pytest.mark.parametrize("flag", ["--think", "--no-think"])
def test_a_switch_that_the_template_lacks_is_a_warning(scoria, chain, flag):
    result = scoria("run", chain, "a", flag)
    assert result.stdout == b"bc\n"
    assert f"warning: {flag} has no effect" in result.stderr.decode()


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_template_file_replaces_the_models(scoria, chain, tmp_path, form):
    path = tmp_path / f"{AWKWARD_FOLDER}.jinja"
    path.write_bytes(SAVED_AS[form]("{{ bos_token }}é\n{% if true %}\n1{% endif %}\n"))
    assert scoria("run", chain, "a", "--chat-template", path).stdout.decode() == "é語\n"
    request = json.dumps({"messages": [{"role": "user", "content": "a"}]}).encode()
    assert scoria("prompt", chain, "--chat-template", path, stdin=request).stdout.decode() == "<s>é\n1"


@pytest.mark.parametrize("source, cause", [(None, "does not exist"), ("", "is empty"), ("\n{% if", "at line 2")])
def test_a_bad_template_file_is_one_line(scoria, chain, tmp_path, source, cause):
    if source is not None:
        (tmp_path / "my.jinja").write_text(source)
    result = scoria("run", chain, "a", "--chat-template", tmp_path / "my.jinja", check=False)
    (line,) = result.stderr.decode().splitlines()
    assert result.returncode == 1 and cause in line


@pytest.mark.parametrize("encoding, line", [("cp1252", 2), ("utf-16-le", 1)])
def test_a_template_file_in_another_encoding_is_refused(scoria, chain, tmp_path, encoding, line):
    (tmp_path / "my.jinja").write_bytes("a\ncafé 1".encode(encoding))
    result = scoria("run", chain, "a", "--chat-template", tmp_path / "my.jinja", check=False)
    assert result.returncode == 1 and f'Line {line} of "{tmp_path / "my.jinja"}" is not UTF-8' in result.stderr.decode()


@pytest.mark.parametrize("flags", [["--think"], ["--no-think"], ["--chat-template", "x"]], ids=" ".join)
def test_raw_refuses_the_flags_of_a_chat(scoria, chain, flags):
    result = scoria("run", chain, "a", "--raw", *flags, check=False)
    assert result.returncode == 2 and flags[0] in result.stderr.decode()
