"""Keys, names, origins and TLS."""

import hashlib
import json
import socket
import ssl

import httpx
import pytest

from support.saved_as import AWKWARD_FOLDER, SAVED_AS
from support.serving import make_certificate, until

STORED_KEY = json.dumps({"version": 1, "sha256": hashlib.sha256(b"mine").hexdigest()}, indent=1)


def status(server, key=None, path="/v1/models", **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.get(server.url + path, headers=headers, trust_env=False).status_code


def test_a_key_is_shown_once_and_only_its_hash_lasts(serve, scripted, tmp_path):
    with serve(scripted) as first:
        assert len(first.key) > 40
    stored = json.loads((tmp_path / "home" / "server-key.json").read_text())
    assert stored == {"version": 1, "sha256": hashlib.sha256(first.key.encode()).hexdigest()}

    with serve(scripted) as second:
        assert second.key is None
        assert [status(second, key) for key in (first.key, first.key[:-1], stored["sha256"])] == [200, 401, 401]
    with serve(scripted, "--api-key", "flag", env={"SCORIA_API_KEY": "variable"}) as given:
        assert [status(given, key) for key in ("flag", "variable", first.key)] == [200, 401, 401]
    with serve(scripted, env={"SCORIA_API_KEY": "variable"}) as given:
        assert [status(given, key) for key in ("variable", first.key)] == [200, 401]
    with serve(scripted, "--new-key") as renewed:
        assert [status(renewed, key) for key in (renewed.key, first.key)] == [200, 401]


@pytest.mark.parametrize("form", SAVED_AS)
def test_keys_certificates_and_settings_however_they_were_saved(serve, scripted, tmp_path, form):
    def save(path, text):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(SAVED_AS[form](text))
        return path

    root = make_certificate(tmp_path, "root")
    middle = make_certificate(tmp_path, "middle", root)
    own, key = make_certificate(tmp_path, "own", middle)
    folder = tmp_path / AWKWARD_FOLDER
    settings = json.dumps({"version": 1, "models": {"modèle": {"model": str(scripted)}}}, indent=1, ensure_ascii=False)
    flags = ["--settings", save(folder / "settings.json", settings)]
    flags += ["--tls-cert", save(folder / "chain.pem", own.read_text() + middle[0].read_text())]
    flags += ["--tls-key", save(folder / "key.pem", key.read_text())]
    save(tmp_path / "home" / "server-key.json", STORED_KEY)
    with serve(*flags) as server:
        options = {"verify": ssl.create_default_context(cafile=root[0]), "trust_env": False}
        models = httpx.get(server.url + "/v1/models", headers={"x-api-key": "mine"}, **options).json()
        assert [model["id"] for model in models["data"]] == ["modèle"]


def test_a_key_that_a_shell_has_read_from_a_file(serve, scripted):
    with serve(scripted, env={"SCORIA_API_KEY": "\ufeffmine\r"}) as server:
        assert status(server, "mine") == 200


def test_a_damaged_key_is_kept(serve, scripted, tmp_path):
    file = tmp_path / "home" / "server-key.json"
    file.parent.mkdir()
    file.write_text(STORED_KEY[:-5])
    with pytest.raises(RuntimeError, match="--new-key"):
        serve(scripted)
    assert file.read_text() == STORED_KEY[:-5]


def test_only_health_is_open(server):
    for path in [*server.http.get("/openapi.json").json()["paths"], "/nowhere"]:
        assert status(server, path=path) == (200 if path == "/health" else 401), path
    response = httpx.post(server.url + "/v1/completions", json={"prompt": "q"}, trust_env=False)
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "--new-key" in response.json()["error"]["message"]
    assert status(server, Authorization=f"bearer {server.key}") == 200


def test_a_foreign_name_or_origin_is_refused_even_with_the_key(server):
    for host in ("localhost", "LOCALHOST:8080", "[::1]:1", "host.docker.internal:8080"):
        assert status(server, server.key, Host=host) == 200
    for host in ("pages.example", "localhost.pages.example", "127.0.0.1.pages.example"):
        assert status(server, server.key, Host=host) == 403
    assert status(server, server.key, Origin=server.url) == 200
    for origin in ("https://pages.example", "http://localhost:1", "null"):
        assert status(server, server.key, Origin=origin) == 403
    assert "Access-Control-Allow-Origin" not in server.http.get("/v1/models", headers={"Origin": server.url}).headers


def test_the_lists_can_be_extended(serve, scripted):
    flags = ["--allow-host", "A.example", "--allow-host", "b.example", "--allow-origin", "https://app.example/"]
    with serve(scripted, *flags) as server:
        assert [status(server, server.key, Host=f"{name}.example") for name in "abc"] == [200, 200, 403]
        page = {"Origin": "https://app.example"}
        asked = {**page, "Access-Control-Request-Headers": "authorization"}
        preflight = httpx.options(server.url + "/v1/completions", headers=asked, trust_env=False)
        assert (preflight.status_code, preflight.headers["Access-Control-Allow-Headers"]) == (204, "authorization")
        assert server.http.get("/v1/models", headers=page).headers["Access-Control-Allow-Origin"] == page["Origin"]
        assert status(server, **page) == 401


def test_tls(serve, scripted, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with serve(scripted, "--tls-cert", certificate, "--tls-key", key, "--no-auth", "--context", 100_000) as server:
        assert server.url.startswith("https:")
        options = {"verify": ssl.create_default_context(cafile=certificate), "trust_env": False}
        response = httpx.post(server.url + "/v1/completions", json={"prompt": "~", "stream": True}, **options)
        assert response.text.endswith("[DONE]\n\n")

        server.http = httpx.Client(base_url=server.url, **options)
        body = b'{"prompt": "~", "temperature": 0, "max_tokens": 99999}'
        with options["verify"].wrap_socket(
            socket.create_connection(("127.0.0.1", server.port)), server_hostname="127.0.0.1"
        ) as leaving:
            leaving.sendall(
                b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            server.await_load(running=1)
            leaving.setblocking(False)
            with pytest.raises(ssl.SSLWantReadError):
                leaving.unwrap()  # says farewell as curl does, and waits for no answer
        server.await_load(running=0)
        until(lambda: server.metric("requests_total", status="499") == 1)
    with pytest.raises(RuntimeError, match="not a certificate"):
        serve(scripted, "--tls-cert", key, "--tls-key", key)


@pytest.mark.parametrize(
    "flags",
    [
        ["--no-auth", "--host", "0.0.0.0"],
        ["--no-auth", "--allow-origin", "*"],
        ["--no-auth", "--api-key", "k"],
        ["--new-key", "--api-key", "k"],
        ["--api-key", ""],
        ["--allow-origin", "app.example"],
        ["--tls-cert", "alone.pem"],
        ["--port", "65536"],
    ],
    ids=" ".join,
)
def test_flags_that_cannot_be_right_stop_the_start(scoria, flags):
    result = scoria("serve", "/no/model", *flags, check=False)
    assert result.returncode == 2, result.stderr
