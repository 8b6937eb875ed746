"""Fixtures shared by the Python tests, which drive the built programs."""

import functools
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import pytest

from support.build import BUILD_DIR, HAS_VULKAN, ROOT

COMMAND_TIMEOUT_S = 1800  # only so that a hang fails the test instead of the whole run

# A shell's background job ignores Ctrl-C, and so would every program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build_dir() -> Path:
    if not BUILD_DIR.is_dir():
        pytest.fail(f"{BUILD_DIR} does not exist: run `./dev test`, or set SCORIA_BUILD_DIR", pytrace=False)
    return BUILD_DIR


@pytest.fixture
def needs_vulkan() -> None:
    if not HAS_VULKAN:
        pytest.skip("this build has no Vulkan")


@pytest.fixture(autouse=True)
def _vulkan_cases_need_it(request: pytest.FixtureRequest) -> None:
    """Those with the parameter "vulkan", alone or among flags."""
    parameters = request.node.callspec.params.values() if hasattr(request.node, "callspec") else []
    words = [word for value in parameters for word in (value if isinstance(value, list | tuple) else [value])]
    if "build_dir" in request.fixturenames and any(isinstance(word, str) and word == "vulkan" for word in words):
        request.getfixturevalue("needs_vulkan")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps every program that a test starts away from the user's keys, audit log and caches."""
    os.environ["SCORIA_HOME"] = str(tmp_path_factory.mktemp("scoria-home"))


@pytest.fixture(scope="session")
def scoria(build_dir: Path) -> Callable[..., subprocess.CompletedProcess]:
    """Runs the program. `env` adds to the environment; None removes a name."""

    def run(
        *args: object, stdin: bytes = b"", env: Mapping[str, object] | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        variables = {**os.environ, **(env or {})}
        result = subprocess.run(
            [build_dir / "scoria", *(arg if isinstance(arg, bytes) else str(arg) for arg in args)],
            input=stdin,
            env={name: str(value) for name, value in variables.items() if value is not None},
            capture_output=True,
            timeout=COMMAND_TIMEOUT_S,
        )
        if check:
            assert result.returncode == 0, f"exit {result.returncode}: {result.stderr.decode(errors='replace')}"
        return result

    return run


@pytest.fixture(scope="session")
def package(build_dir):
    """`import scoria`, from the build. The fixture of that name is the command."""
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("scoria")


# These import what they need themselves, since not every environment that runs tests has it.
@pytest.fixture(scope="session")
def scripted(tmp_path_factory: pytest.TempPathFactory) -> Path:
    from support.scripted_chat import write_scripted_model

    return write_scripted_model(tmp_path_factory.mktemp("modèles à moi") / "scripted.gguf")


@pytest.fixture
def serve(build_dir: Path, tmp_path: Path):
    """Starts a server. Those of one test share a home."""
    from support.serving import Server

    return lambda *arguments, **options: Server(build_dir / "scoria", tmp_path / "home", *arguments, **options)


@pytest.fixture(scope="session")
def server(build_dir: Path, scripted: Path, tmp_path_factory: pytest.TempPathFactory):
    from support.serving import Server

    home = tmp_path_factory.mktemp("home")
    with Server(build_dir / "scoria", home, scripted, "--context", 2048, "--pooling", "last") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no Chromium on PATH: install it, as with `apt-get install chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=COMMAND_TIMEOUT_S * 1000)


@pytest.fixture(scope="session")
def outside_data() -> Path:
    """Vocabularies (vocab/) and chat templates (templates/) of published models, which keep their own licences."""
    folder = Path(os.environ.get("SCORIA_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("no published vocabularies and templates: set SCORIA_TEST_DATA (see docs/building.md)")
    return folder


@pytest.fixture(scope="session")
def hub_model() -> Callable[[str], Path]:
    """Gives the snapshot folder of a checkpoint, downloaded by huggingface_hub."""
    import httpx
    import huggingface_hub

    def download(repo: str, name: str) -> Path:
        return Path(huggingface_hub.hf_hub_download(repo, name))

    def download_weights(repo: str) -> None:
        try:
            download(repo, "model.safetensors")
        except huggingface_hub.errors.EntryNotFoundError:
            index = json.loads(download(repo, "model.safetensors.index.json").read_text())
            for shard in set(index["weight_map"].values()):
                download(repo, shard)

    @functools.cache
    def snapshot(repo: str) -> Path:
        # Asking by name also works through mirrors that serve files but no listing.
        optional = ["generation_config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
        optional += ["vocab.json", "merges.txt", "chat_template.jinja"]
        optional += ["modules.json", "1_Pooling/config.json", "sentence_bert_config.json"]
        try:
            folder = download(repo, "config.json").parent
            download_weights(repo)
        except (OSError, httpx.HTTPError) as error:
            pytest.skip(f"{repo} cannot be downloaded: {str(error).splitlines()[0]}")
        for name in optional:
            try:
                download(repo, name)
            except huggingface_hub.errors.EntryNotFoundError:
                continue
        return folder

    return snapshot


@pytest.fixture(scope="session")
def llama_cpp() -> Path:
    """The folder that holds llama.cpp's programs."""
    folder = os.environ.get("SCORIA_LLAMA_CPP")
    if not folder:
        pytest.skip("no llama.cpp: set SCORIA_LLAMA_CPP to the folder of its programs, as `./dev test` does")
    return Path(folder)
