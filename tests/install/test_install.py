"""The archive, and both ways to the C++ library and to the Python package, answer a prompt,
with a Vulkan loader and without."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.build import ROOT

pytestmark = pytest.mark.install

QUESTION = "What is the capital of France?"

# It fails if scoria changes a setting of its parent's, or builds more than the library.
PARENT = """
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)

function(note_settings result)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^(BUILD_|PROJECT_|CMAKE_(BUILD_TYPE|CXX_|POSITION|VISIBILITY|.*_FLAGS|.*RPATH))")
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    list(APPEND settings "${name}=${${name}}")
  endforeach()
  foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${property})
    list(APPEND settings "${property}=${value}")
  endforeach()
  set(${result} "${settings}" PARENT_SCOPE)
endfunction()

include(FetchContent)
note_settings(before)
FetchContent_Declare(scoria GIT_REPOSITORY "${url}" GIT_TAG ${commit})
FetchContent_MakeAvailable(scoria)
note_settings(after)
list(REMOVE_ITEM after ${before})
if(after OR TARGET scoria OR TARGET scoria_server OR TARGET scoria_hub)
  message(FATAL_ERROR "scoria has leaked: ${after}")
endif()

add_subdirectory(examples)
"""

# The system's OpenSSL and C++ library are loaded first, as in most programs.
ASK_PYTHON = """
import hashlib, numpy, ssl, sys
import scoria

backend, model, question, toolchain = sys.argv[1:]
try:
    engine = scoria.load(model, backend=backend, audit=True)
except scoria.Error as error:
    sys.exit(str(error))
print("Running on", engine.device, file=sys.stderr)
assert toolchain + "/" not in open("/proc/self/maps").read()
print(engine.chat(question, temperature=0))
"""


def run(*command, cwd=None, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def toolchain(build_dir):
    """The settings with which the build was made."""
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (build_dir / "CMakeCache.txt").read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """An environment with nothing of the tests' own, but for a Vulkan driver."""
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(tmp_path_factory.mktemp("home")),
        "VK_DRIVER_FILES": os.environ["VK_DRIVER_FILES"],
    }


@pytest.fixture(scope="module")
def user_without_loader(user, toolchain, tmp_path_factory):
    library = tmp_path_factory.mktemp("audit") / "hide_vulkan.so"
    source = Path(__file__).with_name("hide_vulkan.c")
    run(toolchain["CMAKE_CXX_COMPILER"], "-xc", "-shared", "-fPIC", "-nodefaultlibs", source, "-lc", "-o", library)
    return user | {"LD_AUDIT": str(library)}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked é")
    with tarfile.open(run(ROOT / "dev", "package").strip()) as packed:
        packed.extractall(folder, filter="data")
    (program,) = folder.glob("*/bin/scoria")
    return command_at(program)


def command_at(program):
    return lambda backend, model: [program, "run", model, QUESTION, "--backend", backend, "--temperature", "0"]


def example_in(build):
    return lambda backend, model: [build / "example_chat", backend, model, QUESTION]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved once it has been installed."""
    folder = tmp_path_factory.mktemp("prefix é")
    run(ROOT / "dev", "install", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_examples(folder, prefix, cmake, env, *options):
    shutil.copytree(ROOT / "examples", folder / "source")
    run(cmake, "-S", "source", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options, cwd=folder, env=env)
    run(cmake, "--build", "build", cwd=folder, env=env)
    return example_in(folder / "build")


@pytest.fixture(scope="module")
def installed(prefix, toolchain, user, tmp_path_factory):
    options = ["-GNinja", *(f"-D{name}={toolchain[name]}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM"))]
    return build_examples(tmp_path_factory.mktemp("project"), prefix, toolchain["CMAKE_COMMAND"], user, *options)


@pytest.fixture(scope="module")
def installed_with_system_compiler(prefix, user, tmp_path_factory):
    if not all(shutil.which(tool, path=user["PATH"]) for tool in ("c++", "cmake", "make")):
        pytest.skip("the system has no c++, cmake and make of its own")
    return build_examples(tmp_path_factory.mktemp("project"), prefix, "cmake", user)


@pytest.fixture(scope="module")
def fetched(toolchain, tmp_path_factory):
    """Of the latest commit. One build folder clones it; another, which lies in the clone where the presets' do, then
    builds it, so that ccache knows its objects."""
    folder = tmp_path_factory.mktemp("parent")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "CMakeLists.txt").write_text(PARENT)
    clone = folder / "cloning" / "_deps" / "scoria-src"
    build = clone / "build" / "release"
    tools = Path(toolchain["CMAKE_PREFIX_PATH"])
    env = os.environ | {
        "PATH": f"{tools / 'bin'}:/usr/bin:/bin",
        "PKG_CONFIG": "pkg-config.bin",
        "CCACHE_BASEDIR": str(clone),
        "CCACHE_SLOPPINESS": "pch_defines,time_macros",
    }
    names = ["PREFIX_PATH", "CXX_COMPILER", "CXX_COMPILER_LAUNCHER", "BUILD_TYPE", "CXX_FLAGS_RELEASE"]
    configure = ["cmake", "-GNinja", "-S", folder, *(f"-DCMAKE_{name}={toolchain[f'CMAKE_{name}']}" for name in names)]
    configure += [f"-Durl=file://{ROOT}", f"-Dcommit={run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"]
    run(*configure, "-B", folder / "cloning", env=env)
    run(*configure, "-B", build, f"-DFETCHCONTENT_SOURCE_DIR_SCORIA={clone}", "-DSCORIA_WERROR=ON", env=env)
    run("cmake", "--build", build, env=env)
    return example_in(build / "examples")


def fresh_venv(folder):
    """Its programs, and an environment in which pip finds its index but none of the tests' tools."""
    python = "/usr/bin/python3"
    if not Path(python).exists() or subprocess.run([python, "-m", "venv", folder], capture_output=True).returncode:
        pytest.skip("the system has no Python with venv and headers: apt-get install python3-venv python3-dev")
    return folder / "bin", os.environ | {"PATH": "/usr/bin:/bin"}


def module_in(programs, toolchain):
    tools = toolchain["CMAKE_PREFIX_PATH"]
    return lambda backend, model: [programs / "python", "-c", ASK_PYTHON, backend, model, QUESTION, tools]


@pytest.fixture(scope="module")
def venv_with_wheel(tmp_path_factory):
    programs, env = fresh_venv(tmp_path_factory.mktemp("venv é"))
    run(ROOT / "dev", "wheel", programs / "python", env=env)
    run(programs / "pip", "install", max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime), env=env)
    return programs


@pytest.fixture(scope="module")
def wheel(venv_with_wheel, toolchain):
    return module_in(venv_with_wheel, toolchain)


@pytest.fixture(scope="module")
def command_of_wheel(venv_with_wheel):
    return command_at(venv_with_wheel / "scoria")


@pytest.fixture(scope="module")
def pip_from_git(toolchain, tmp_path_factory):
    programs, env = fresh_venv(tmp_path_factory.mktemp("venv"))
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    run(programs / "pip", "install", f"git+{ROOT.as_uri()}@{commit}", cwd=programs.parent, env=env)
    return module_in(programs, toolchain)


NATIVE_WAYS = ["archive", "installed", "installed_with_system_compiler", "fetched"]


@pytest.fixture(params=[*NATIVE_WAYS, "wheel", "command_of_wheel", "pip_from_git"])
def ask(request, real_model, tmp_path):
    command = request.getfixturevalue(request.param)
    return lambda backend, env: subprocess.run(
        command(backend, real_model), cwd=tmp_path, env=env, input="", capture_output=True, text=True
    )


def test_it_answers_through_vulkan(ask, user):
    result = ask("vulkan", user)
    assert "Paris" in result.stdout, result.stderr
    assert "llvmpipe" in result.stderr


def test_without_a_loader_it_answers_on_the_cpu_and_refuses_vulkan(ask, user_without_loader):
    result = ask("auto", user_without_loader)
    assert "Paris" in result.stdout, result.stderr
    assert "Running on CPU" in result.stderr

    refused = ask("vulkan", user_without_loader)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "the Vulkan loader (libvulkan.so.1) is not installed" in refused.stderr
    print(refused.stderr)


def test_the_installed_command_runs(prefix, user):
    assert "CPU" in run(prefix / "bin" / "scoria", "devices", env=user)
