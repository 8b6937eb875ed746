"""The server in its sandbox. tests/trust/sandbox shows each action denied."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.chain_model import write_chain_model
from support.mock_hub import REPO, MockHub
from support.serving import until

COMPLETE = "/v1/completions"


@pytest.fixture
def model(tmp_path):
    return write_chain_model(tmp_path / "modèle à moi.gguf", chains=[b"?abc"])


@pytest.fixture(scope="module")
def vulkan(scoria):
    if not json.loads(scoria("devices", "--json").stdout)["vulkan"]:
        pytest.skip("there is no Vulkan device")
    return ["--backend", "vulkan", "--precision", "exact", "--context", 64, "--parallel", 1]


def ask(server, **fields):
    return server.post(COMPLETE, prompt="?", temperature=0, **fields)["choices"][0]["text"]


def filters_by_thread(process):
    statuses = []
    for task in Path(f"/proc/{process}/task").iterdir():
        try:
            statuses.append((task / "status").read_text())
        except OSError:
            continue  # it has just ended
    return [int(re.search(r"Seccomp_filters:\s*(\d+)", status)[1]) for status in statuses]


def require_enforcement(server):
    if "offers no Landlock" in "".join(server.log):
        pytest.skip("this kernel offers no Landlock")
    assert any(line.startswith("The sandbox is enforced") for line in server.log), server.log


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_it_answers_with_every_thread_confined(serve, model, backend, request):
    flags = request.getfixturevalue("vulkan") if backend == "vulkan" else []
    with serve(model, *flags) as server:
        require_enforcement(server)
        assert ask(server) == "abc"
        filters = filters_by_thread(server.process.pid)
        assert len(filters) > 2 and set(filters) == {filters_by_thread(os.getpid())[0] + 1}
        assert not [line for line in server.log if line.startswith("warning")]


def test_the_first_model_for_vulkan_may_come_later(serve, model, vulkan, tmp_path):
    settings = {"version": 1, "models": {"later": {"model": model.name, "flags": list(map(str, vulkan))}}}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    with serve(model, "--settings", tmp_path / "settings.json") as server:
        assert not server.http.get("/v1/models/later").json()["loaded"]
        assert ask(server, model="later") == "abc"
    assert list((tmp_path / "home" / "cache" / "pipelines").iterdir())


def test_the_key_and_the_log_may_be_links_to_another_disk(serve, model, tmp_path):
    with serve(model, "--no-auth") as server:
        ask(server)
    for name in ("device-key.json", "audit.jsonl"):
        file = tmp_path / "home" / name
        file.symlink_to(file.rename(tmp_path / name))
    with serve(model, "--no-auth") as server:
        require_enforcement(server)
        assert ask(server) == "abc"
    assert len((tmp_path / "audit.jsonl").read_text().splitlines()) == 2


def test_a_crash_with_drivers_names_the_sandbox(serve, model, vulkan):
    with pytest.raises(AssertionError, match="has crashed.*--no-sandbox"), serve(model, *vulkan) as server:
        server.process.send_signal(signal.SIGSEGV)
        server.reader.join()
    assert server.process.returncode == -signal.SIGSEGV


def test_a_download_comes_before_the_sandbox(serve, model):
    hub = MockHub()
    try:
        hub.publish({"model-F32.gguf": model.read_bytes()})
        with serve(REPO, env={"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": hub.front.url, "HF_TOKEN": "none"}) as server:
            require_enforcement(server)
            assert ask(server) == "abc"
    finally:
        hub.close()


@pytest.mark.parametrize("remedy", [None, "--no-sandbox", "--allow-read"])
def test_a_file_that_takes_a_models_place_is_hidden(serve, model, tmp_path, remedy):
    second = shutil.copy(model, tmp_path / "second.gguf")
    flags = {None: [], "--no-sandbox": [remedy], "--allow-read": [remedy, tmp_path]}[remedy]
    with serve(model, second, *flags) as server:
        write_chain_model(tmp_path / "new.gguf", chains=[b"?def"]).replace(second)
        assert ("The sandbox is off.\n" in server.log) == (remedy == "--no-sandbox")
        if remedy:
            assert ask(server, model="second") == "def"
        else:
            require_enforcement(server)
            assert "sandbox" in server.refusal(COMPLETE, 500, model="second", prompt="?")["message"]


def test_a_hidden_device_is_named(serve, model, vulkan, tmp_path):
    """A folder of drivers that is the user's home is not opened to the server."""
    manifest = Path(os.environ.get("VK_DRIVER_FILES", ""))
    if not manifest.is_file():
        pytest.skip("VK_DRIVER_FILES does not name one driver")
    shutil.copy(manifest, tmp_path)
    env = {"HOME": str(tmp_path), "VK_DRIVER_FILES": str(tmp_path)}
    with serve(model, "--backend", "auto", env=env) as server:
        require_enforcement(server)
        assert re.search("warning: The sandbox hides the device .*--no-sandbox", "".join(server.log))
    with serve(model, "--backend", "auto", "--allow-read", tmp_path, env=env) as server:
        assert "hides" not in "".join(server.log)


def test_the_memory_cap_refuses_a_model_and_the_server_goes_on(serve, model, tmp_path):
    vast = {"model": model.name, "flags": ["--context", "100000", "--cache-contexts", "64"]}
    (tmp_path / "settings.json").write_text(json.dumps({"version": 1, "models": {"vast": vast}}))
    flags = [model, "--settings", tmp_path / "settings.json", "--threads", 2, "--context", 64, "--no-auth"]
    with serve(*flags) as server:
        assert ask(server, model="vast") == "abc"
    with serve(*flags, "--memory-cap", "0.3 GB") as server:
        assert "memory cap of 300" in "".join(server.log)
        assert "--memory-cap" in server.refusal(COMPLETE, 500, model="vast", prompt="?")["message"]
        assert ask(server) == "abc"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        *((["--memory-cap", size], "such as 8GB") for size in ["8", "1MB", "lots", "nanGB", "1e30G", ""]),
        (["--memory-cap", "8GB", "--no-sandbox"], "--no-sandbox"),
        (["--allow-read", "absent folder"], "absent folder"),
    ],
)
def test_wrong_flags_are_named(scoria, model, flags, named):
    result = scoria("serve", model, "--port", 0, *flags, check=False)
    assert result.returncode == 2 and named in result.stderr.decode() and result.stderr.count(b"\n") == 1


def test_it_quantizes_by_a_recipe_beside_its_settings(serve, model, tmp_path):
    (tmp_path / "my recipe").write_text("scoria recipe 1\n* f16\n")
    settings = {"version": 1, "default": "m", "models": {"m": {"model": model.name, "flags": ["--quant", "my recipe"]}}}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    with serve("--settings", tmp_path / "settings.json") as server:
        require_enforcement(server)
        assert ask(server) == "abc"
        until(lambda: any("Quantizing the weights" in line for line in server.log))
