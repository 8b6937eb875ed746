"""Three machines on this one: network namespaces around a bridge, which has no route to anywhere else."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

RANKS = 3


def ip(*words: str) -> str:
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


class Cluster:
    def __init__(self, mpiexec: Path):
        self.mpiexec = mpiexec
        self.shares_memory = False  # so all goes through the bridge
        self.names = [f"scoria-{os.getpid()}-{rank}" for rank in range(RANKS)]
        self.switch = f"scoria-{os.getpid()}-switch"

    def build(self) -> None:
        ip("netns", "add", self.switch)
        ip("-n", self.switch, "link", "add", "bridge0", "up", "type", "bridge")
        for rank, name in enumerate(self.names):
            ip("netns", "add", name)
            ip("-n", name, "link", "add", "eth0", "type", "veth", "peer", f"port{rank}", "netns", self.switch)
            ip("-n", self.switch, "link", "set", f"port{rank}", "master", "bridge0", "up")
            ip("-n", name, "address", "add", f"10.77.0.{rank + 1}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                ip("-n", name, "link", "set", link, "up")

    def remove(self) -> None:
        for name in (*self.names, self.switch):
            if subprocess.run(["ip", "netns", "pids", name], capture_output=True).returncode == 0:
                for pid in set(map(int, ip("netns", "pids", name).split())) - {os.getpid()}:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                ip("netns", "delete", name)

    def launcher(self) -> list[str]:
        """What goes before a command."""
        enter = f'exec ip netns exec scoria-{os.getpid()}-$PMI_RANK "$@"'
        settings = ["FI_PROVIDER=tcp", "FI_TCP_IFACE=eth0", "UCX_NET_DEVICES=eth0"]
        if not self.shares_memory:
            settings += ["MPIR_CVAR_NOLOCAL=1", "UCX_TLS=tcp"]
        path = f"PATH={self.mpiexec.parent}:{os.environ['PATH']}"
        return ["env", path, *settings, str(self.mpiexec), "-n", str(RANKS), "sh", "-c", enter, "rank"]

    @contextmanager
    def inside(self, rank: int) -> Iterator[None]:
        """Moves this thread, and those that it starts, to that rank's machine."""
        with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{self.names[rank]}") as theirs:
            os.setns(theirs, os.CLONE_NEWNET)
            try:
                yield
            finally:
                os.setns(home, os.CLONE_NEWNET)

    def pid(self, rank: int) -> int:
        return int(ip("netns", "pids", self.names[rank]))

    def unplug(self, rank: int) -> None:
        ip("-n", self.switch, "link", "set", f"port{rank}", "nomaster")

    def bytes_sent(self, rank: int) -> int:
        return int(ip("netns", "exec", self.names[rank], "cat", "/sys/class/net/eth0/statistics/tx_bytes"))


@pytest.fixture
def cluster() -> Iterator[Cluster]:
    mpiexec = os.environ.get("SCORIA_MPIEXEC")
    if not mpiexec:
        pytest.skip("no MPI: set SCORIA_MPIEXEC to MPICH's launcher, as `./dev test` does")
    if not shutil.which("ip"):
        pytest.skip("no `ip`: install iproute2")
    cluster = Cluster(Path(mpiexec))
    try:
        try:
            cluster.build()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be made: {error.stderr.strip()}")
        yield cluster
    finally:
        cluster.remove()
