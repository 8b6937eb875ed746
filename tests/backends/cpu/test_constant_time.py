"""Valgrind's memcheck reports each branch and address that depends on undefined data, as the secrets are here."""

import array
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("valgrind"), reason="no valgrind on PATH: `./dev test` installs it")

BRANCH, ADDRESS, OUTPUT = "UninitCondition", "UninitValue", "SyscallParam"


@pytest.fixture
def memcheck(build_dir, tmp_path):
    """Gives the tokens that were drawn, and each report as its kind and the functions on its stack."""

    def run(*arguments):
        report = tmp_path / "report.xml"
        command = ["valgrind", "--xml=yes", f"--xml-file={report}", build_dir / "tests" / "scoria_secret_draws"]
        drawn = subprocess.run([*command, *arguments], capture_output=True, check=True).stdout
        errors = [
            (error.findtext("kind", ""), " < ".join(name.text or "" for name in error.iter("fn")))
            for error in ElementTree.parse(report).iter("error")
        ]
        return array.array("i", drawn), [(kind, stack) for kind, stack in errors if not kind.startswith("Leak_")]

    return run


@pytest.mark.parametrize("sampler", ["backend", "host"])
def test_no_branch_or_address_depends_on_a_secret(memcheck, build_dir, sampler):
    drawn, errors = memcheck("constant-time", sampler, "logits", "seed", "tokens")
    # That the tokens are undefined when they are written shows that memcheck followed the secrets all the way.
    assert [kind for kind, _ in errors] == [OUTPUT], errors

    command = [build_dir / "tests" / "scoria_secret_draws", "ordinary", sampler]
    assert drawn == array.array("i", subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(set(drawn)) > 10


@pytest.mark.parametrize(
    ("sampler", "secret", "leak"),
    [("backend", "logits", BRANCH), ("backend", "seed", BRANCH), ("host", "tokens", ADDRESS)],
)
def test_the_ordinary_sampler_is_caught(memcheck, sampler, secret, leak):
    _, errors = memcheck("ordinary", sampler, secret)
    assert any(kind == leak and "cpu::draw_token(" in stack for kind, stack in errors), errors
