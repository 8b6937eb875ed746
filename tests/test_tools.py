"""The scripts around the engine: setting up environments, and packing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.build import ROOT


def write_program(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class TestEnvironments:
    @pytest.fixture(autouse=True)
    def checkout(self, tmp_path: Path) -> None:
        self.root, self.home = tmp_path / "a checkout", tmp_path / "a cache"
        shutil.copytree(ROOT / "tools", self.root / "tools")
        installer = 'until [ "$1" = --prefix ]; do shift; done\nmkdir -p "$2/conda-meta"\nshift 2\necho "got $*"\n'
        write_program(self.root / "bin" / "micromamba", f"#!/bin/sh\n{installer}exit $INSTALLER_STATUS\n")

    def set_up(self, packages: str = "  - a=1\n", installer_status: int = 0) -> subprocess.CompletedProcess[str]:
        (self.root / "environment.yml").write_text(f"channels:\n  - conda-forge\ndependencies:\n{packages}")
        env = {"PATH": f"{self.root}/bin:/usr/bin:/bin", "SCORIA_DEV_HOME": self.home}
        env["INSTALLER_STATUS"] = str(installer_status)
        command = ["bash", "-euc", ". tools/environments.sh; need_environments build"]
        result = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert result.stdout == ""
        return result

    def test_is_remade_only_when_its_packages_change(self):
        assert "got a=1\n" in self.set_up().stderr
        assert self.set_up("  - a=1 # a remark\r\n").stderr == ""
        assert "got a=1 b=2=x_*\n" in self.set_up("  - a=1\n  - b=2=x_*\n").stderr

    def test_failed_install_starts_again_from_nothing(self):
        assert self.set_up(installer_status=1).returncode == 1
        (self.home / "build" / "half").touch()
        assert self.set_up().returncode == 0
        assert os.listdir(self.home / "build") == ["conda-meta"]

    def test_folder_of_the_user_is_left_alone(self):
        (self.home / "build" / "mine").mkdir(parents=True)
        assert "was not made by ./dev" in self.set_up().stderr
        assert os.listdir(self.home / "build") == ["mine"]


def test_package_runs_from_any_folder_on_its_own_libraries(build_dir, tmp_path):
    staged, moved = tmp_path / "staged", tmp_path / "José's tools"
    command = [sys.executable, ROOT / "tools" / "package.py", build_dir, staged, "--stage"]
    result = subprocess.run(command, capture_output=True, text=True)
    if "not built in a conda environment" in result.stderr:
        pytest.skip("packing needs a build made by ./dev")
    assert result.returncode == 0, result.stderr
    staged.rename(moved)
    (tmp_path / "link").symlink_to(moved / "bin" / "scoria")
    assert subprocess.check_output([tmp_path / "link", "devices"], env={}, cwd="/")
    completions = subprocess.check_output([tmp_path / "link", "completions", "zsh"])
    assert (moved / "share/zsh/site-functions/_scoria").read_bytes() == completions
    assert (moved / "lib/systemd/system/scoria.service").is_file()

    loaded = subprocess.check_output(["ldd", moved / "libexec" / "scoria"], env={"PATH": "/usr/bin:/bin"}, text=True)
    foreign = {line.split()[0].split(".")[0] for line in loaded.splitlines() if "=>" in line and str(moved) not in line}
    assert foreign <= {"libc", "libm", "libdl", "libpthread", "libresolv", "librt"}
