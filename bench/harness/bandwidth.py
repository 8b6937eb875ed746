"""The read bandwidth of a CUDA card, by PyTorch. Run as a program, it is the probe."""

from __future__ import annotations

import subprocess
import sys

PROBE_BYTES = 2 << 30  # far past any cache


class Probe:
    """It starts at once, since importing torch is slow, but touches the card only when asked."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        command = [sys.executable, __file__]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    def gb_per_second(self) -> float | None:
        """None without torch or CUDA."""
        output = self.process.communicate("\n")[0]
        return None if self.process.returncode else float(output)


def probe() -> None:
    import torch

    input()
    numbers = torch.rand(min(PROBE_BYTES, torch.cuda.mem_get_info()[0] // 2) // 4, device="cuda")
    seconds = []
    for _ in range(20):
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
        numbers.sum()  # keeps the card busy until the next is queued
        begin.record()
        numbers.sum()
        end.record()
        end.synchronize()
        seconds.append(begin.elapsed_time(end) / 1e3)
    print(numbers.numel() * 4 / min(seconds) / 1e9)


if __name__ == "__main__":
    probe()
