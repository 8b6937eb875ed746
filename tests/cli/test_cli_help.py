"""--help, --version, the shells' completions and the systemd unit."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.build import ROOT
from support.surface import flags_in, help_texts

# Each prints the offers for the line in $1, given the script in the file `script`.
BASH = """source script; read -ra COMP_WORDS <<<"$1"; [[ $1 == *" " ]] && COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _scoria scoria "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
"""
FISH = "source script; complete --do-complete $argv[1] | cut -f 1"
# zsh completes only in a line editor, so this types into one, and notes what the completers add.
ZSH = r"""cat >start <<'END'
fpath=($PWD $fpath); autoload compinit; compinit -u -d dump
compadd() { local -a found; [[ " $* " == *" -"[ODA]" "* ]] || builtin compadd -O found "$@"
  print -l -- $found >>offers; builtin compadd "$@" }
finish() { exit }; comppostfuncs=(finish)
END
cp script _scoria; : >offers; zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell 'source start'; zpty -w -n shell "$1"$'\t'; zpty -r shell >/dev/null; cat offers"""
DRIVERS = {"bash": ["-c", BASH, "bash"], "zsh": ["-f", "-c", ZSH, "zsh"], "fish": ["--no-config", "-c", FISH]}


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def helps(scoria):
    texts = help_texts(scoria)
    assert {"run", "completions"} < set(texts)
    return texts


def test_version_is_the_projects(scoria):
    version = re.search(r"project\(scoria VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert scoria("--version").stdout.decode() == f"scoria {version}\n"


def test_every_command_has_examples_that_use_its_own_flags(helps):
    for name, text in helps.items():
        examples = text.split("EXAMPLES:")[1].strip().splitlines()
        assert examples
        for example in examples:
            assert f"scoria {name}" in example
            assert {word for word in shlex.split(example) if word.startswith("--")} <= flags_in(text).keys()


@pytest.mark.parametrize("shell", DRIVERS)
def test_shell_completes_commands_flags_and_choices(scoria, helps, shell, tmp_path):
    program = installed(shell)
    (tmp_path / "script").write_bytes(scoria("completions", shell).stdout)
    (tmp_path / "scoria").touch(0o755)  # fish completes only what exists

    def offers(line):
        env = {"HOME": tmp_path, "PATH": f"{tmp_path}:{Path(program).parent}:/usr/bin:/bin", "TERM": "xterm"}
        command = [program, *DRIVERS[shell], line]
        return set(subprocess.check_output(command, cwd=tmp_path, env=env, text=True, timeout=120).split())

    assert offers("scoria ") == set(helps)
    for name in ["run", "serve", "audit"]:
        assert offers(f"scoria {name} --") == flags_in(helps[name]).keys()
    assert offers("scoria run model.gguf --backend ") == {"auto", "cpu", "vulkan"}
    assert offers("scoria run model.gguf --seed ") == set()
    assert offers("scoria keys ex") == {"export"}


def test_systemd_finds_no_fault_in_the_unit(build_dir, tmp_path):
    unit = tmp_path / "scoria.service"
    text = (ROOT / "tools" / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=scoria", f'ExecStart="{build_dir}/scoria"'))
    result = subprocess.run([installed("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert unit.name not in result.stderr  # a setting that it does not know is only a warning
