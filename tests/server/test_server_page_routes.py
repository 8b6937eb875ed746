"""What the server gives the chat page, with no browser: its files, the link, and the clients' settings."""

import json
import os
import re
import subprocess
import tomllib

import httpx
import pytest
import yaml

from support.build import ROOT
from support.serving import Server

WEB = ROOT / "src" / "server" / "web"
AWKWARD_NAME = 'it\'s "a" $(echo b) `echo c` \\n #d: {e}!\t\x1b\x7f\x85é🦊'


def test_the_files_are_open_and_whole(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for file in WEB.iterdir():
            response = stranger.get("/" if file.name == "index.html" else f"/web/{file.name}")
            assert response.content == file.read_bytes()
            assert response.headers["content-security-policy"].startswith("default-src 'none';")
        assert stranger.head("/").status_code == 200
        assert stranger.get("/", headers={"Host": "other.example"}).status_code == 403
        assert stranger.get("/", headers={"Origin": "http://other.example"}).status_code == 403
        assert stranger.post("/").status_code == 401
        assert stranger.get("/web/absent.js").status_code == 401
        assert stranger.get("/scoria/clients").status_code == 401


def test_only_a_new_key_is_printed_in_a_link(serve, scripted):
    with serve(scripted) as first:
        pass
    assert first.process.stdout.read() == f"{first.url}/#key={first.key}\n"
    assert first.key not in "".join(first.log)
    for flags in [(), ("--api-key", "given-key")]:
        with serve(scripted, *flags) as later:
            pass
        assert later.process.stdout.read() == ""
        assert f" {later.url}/\n" in "".join(later.log)
        assert "given-key" not in "".join(later.log)


def settings_of(server: Server, **headers: str) -> dict[str, str]:
    [model] = server.http.get("/scoria/clients", headers=headers).json()["models"]
    return {client["name"]: client["text"] for client in model["clients"]}


def run_in_shell(command: str, program: str) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment that the command would give to the program."""
    stand_in = f"""{program}() {{ printf '%s\\0' "$@" ''; env -0; }}"""
    variables = {"PATH": os.environ["PATH"], "SCORIA_API_KEY": "the key"}
    result = subprocess.run(["bash", "-c", f"{stand_in}\n{command}"], env=variables, capture_output=True, check=True)
    words = result.stdout.decode().split("\0")[:-1]
    end = words.index("")
    return words[:end], dict(word.split("=", 1) for word in words[end + 1 :])


@pytest.mark.parametrize("name", ["plain/model:Q4", AWKWARD_NAME], ids=["plain", "awkward"])
def test_a_name_stays_text_in_every_language(build_dir, scripted, tmp_path, name):
    with Server(build_dir / "scoria", tmp_path, scripted, "--name", name, "--context", 1024) as server:
        settings = settings_of(server)
    assert server.key not in json.dumps(settings)

    [at_start] = re.findall(r"^  Claude Code: (.*)", "".join(server.log), re.MULTILINE)
    for command in [settings["Claude Code"], at_start]:
        _, variables = run_in_shell(command, "claude")
        assert variables["ANTHROPIC_MODEL"] == variables["ANTHROPIC_DEFAULT_HAIKU_MODEL"] == name
        assert variables["ANTHROPIC_BASE_URL"] == server.url
        assert variables["ANTHROPIC_AUTH_TOKEN"] == "the key"
        assert variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] == "1024"

    for command, program, base in [
        (settings["OpenAI SDK"] + "\npython", "python", "OPENAI_BASE_URL"),
        (settings["Open WebUI"], "open-webui", "OPENAI_API_BASE_URL"),
    ]:
        _, variables = run_in_shell(command, program)
        assert (variables[base], variables["OPENAI_API_KEY"]) == (server.url + "/v1", "the key")

    arguments, _ = run_in_shell(settings["curl"], "curl")
    assert arguments[:3] == [server.url + "/v1/chat/completions", "-H", "Authorization: Bearer the key"]
    assert json.loads(arguments[-1])["model"] == name

    codex = tomllib.loads(settings["Codex CLI"])
    assert (codex["model"], codex["model_context_window"]) == (name, 1024)
    assert codex["model_providers"][codex["model_provider"]]["base_url"] == server.url + "/v1"

    [model] = yaml.safe_load(settings["Continue"])["models"]
    assert (model["model"], model["apiBase"]) == (name, server.url + "/v1")
    assert model["defaultCompletionOptions"] == {"contextLength": 1024}

    assert json.loads(re.search(r"'model_fim': (.*),", settings["llama.vim"])[1]) == name


def test_the_settings_name_the_server_as_the_caller_does(server):
    settings = settings_of(server, **{"Host": "localhost:8443", "X-Forwarded-Proto": "https"})
    assert all("https://localhost:8443" in text for text in settings.values())
