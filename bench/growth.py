#!/usr/bin/env python3
"""Measure how the host's processor time and peak memory grow with ten times the input. It fails above twelvefold.

    growth.py [CASE...]

Each figure is net of the same program's with next to no input. Needs the packages of the tests, and the hub.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from support.build import BUILD_DIR  # type: ignore[import-not-found]  # noqa: E402
from support.chain_model import write_chain_model  # type: ignore[import-not-found]  # noqa: E402
from support.scripted_chat import TEMPLATE  # type: ignore[import-not-found]  # noqa: E402
from support.serving import Server  # type: ignore[import-not-found]  # noqa: E402

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY_CONTEXT = 2_000_000  # its tokens are bytes
MOST_GROWTH = 12
SAMPLES = 7
WORDS = (ROOT / "tests" / "exactness" / "passage.txt").read_text(encoding="utf-8").split()

# A child's peak memory starts at its parent's, so the parent has to be small.
SMALL_PARENT = """import os, sys
_, status, use = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(use.ru_utime + use.ru_stime, use.ru_maxrss)
sys.exit(status != 0)"""

Json = dict[str, Any]


class Cost(NamedTuple):
    milliseconds: float
    megabytes: float


NOISE = Cost(milliseconds=2, megabytes=0.5)  # a smaller figure counts as this


def text(words: int, seed: int = 0) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def chat(content: str, **fields: object) -> Json:
    return {"messages": [{"role": "user", "content": content}], **fields}


def history(messages: int) -> Json:
    return {"messages": [{"role": ["user", "assistant"][n % 2], "content": text(80, n)} for n in range(messages | 1)]}


def schema(properties: int) -> Json:
    kinds: list[Json] = [{"type": "string"}, {"type": "array", "items": {"type": "integer"}}, {"enum": ["on", "off"]}]
    fields = {f"field_{n}": {**kinds[n % len(kinds)], "description": text(8, n)} for n in range(properties)}
    return {"type": "object", "properties": fields, "required": list(fields)[::2], "additionalProperties": False}


def tools(count: int) -> Json:
    """It asks for more replies than the server holds, which is checked last: so all is done but running the model."""
    functions = [{"name": f"tool_{n}", "description": text(30, n), "parameters": schema(5)} for n in range(count)]
    return chat("a", tools=[{"function": {**one, "strict": True}} for one in functions], tool_choice="required", n=2)


def answer_schema(properties: int) -> Json:
    wanted = {"type": "json_schema", "json_schema": {"schema": schema(properties), "strict": True}}
    return chat("a", response_format=wanted, reasoning_effort="none", max_tokens=8)


def cost_so_far(server: Any) -> Cost:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock))
    return Cost(1000 * time.clock_gettime(clock.value), server.kilobytes("VmHWM") / 1000)


def less(cost: Cost, idle: Cost) -> Cost:
    return Cost(cost.milliseconds - idle.milliseconds, cost.megabytes - idle.megabytes)


def in_turns(measures: Sequence[Callable[[], Cost]], repeats: list[int]) -> list[Cost]:
    """Each one's median time and first peak. They take turns, so that other work on the machine weighs on all alike."""
    rounds = [[[measure() for _ in range(count)] for measure, count in zip(measures, repeats)] for _ in range(SAMPLES)]
    return [
        Cost(
            statistics.median(statistics.mean(cost.milliseconds for cost in run) for run in runs), runs[0][0].megabytes
        )
        for runs in zip(*rounds)
    ]


class Bench:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.tiny = write_chain_model(folder / "tiny.gguf", template=TEMPLATE, context=TINY_CONTEXT)

    @cached_property
    def real(self) -> str:
        return subprocess.check_output([self.program, "pull", REAL_MODEL], text=True).strip()

    def serve(self, home: str, model: object, *flags: object) -> Any:
        return Server(self.program, self.folder / home, model, "--no-auth", "--threads", 1, *flags)

    def requests(self, path: str, body_of: Callable[[int], Json], expected: str, size: int) -> list[Cost]:
        model, context = (self.tiny, TINY_CONTEXT) if "completions" in path else (self.real, 64)
        flags = ["--context", context, "--parallel", 1, "--cache-contexts", 1, "--queue", 0]

        def cost_of(server: Any, content: bytes) -> Cost:
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # the peak starts anew
            before = cost_so_far(server)
            reply = server.http.post(path, content=content).text
            if expected not in reply:
                sys.exit(f"{path} answered: {reply[:300]}")
            return less(cost_so_far(server), before)

        least, usual, large = (json.dumps(body_of(count)).encode() for count in (1, size, 10 * size))
        # A server for each size, so that its allocator has nothing left over from the other.
        with self.serve("one", model, *flags) as one, self.serve("other", model, *flags) as other:
            for server in (one, other):
                cost_of(server, least)
            measures = [partial(cost_of, *pair) for pair in [(one, least), (one, usual), (other, large)]]
            return in_turns(measures, [10, 10, 1])

    def home_with(self, records: int) -> str:
        home = f"{records} records"
        if not (self.folder / home).exists():
            with self.serve(home, self.tiny, "--context", 64) as server:
                for left in range(records, 0, -100):
                    server.post("/v1/completions", prompt="a", max_tokens=1, n=min(left, 100))
        return home

    def verifying(self, home: str) -> Cost:
        command = [sys.executable, "-IS", "-c", SMALL_PARENT, str(self.program), "audit", "--verify-chain"]
        output = subprocess.check_output(command, env={**os.environ, "SCORIA_HOME": str(self.folder / home)}, text=True)
        seconds, peak_kb = map(float, output.split()[-2:])
        return Cost(1000 * seconds, peak_kb / 1000)

    def starting(self, home: str) -> Cost:
        with self.serve(home, self.tiny, "--context", 64) as server:
            return cost_so_far(server)

    def on_log(self, measure: Callable[[str], Cost], size: int) -> list[Cost]:
        return in_turns([partial(measure, self.home_with(records)) for records in (1, size, 10 * size)], [1, 1, 1])

    def cases(self) -> dict[str, tuple[int, str, Callable[[int], list[Cost]]]]:
        """For each its usual size, the unit of that, and what measures the least, that and ten times that."""
        count, chatting = "/scoria/tokenize", "/v1/chat/completions"
        return {
            "prompt": (20_000, "words", partial(self.requests, count, lambda words: chat(text(words)), "count")),
            "history": (200, "messages", partial(self.requests, count, history, "count")),
            "agent-history": (
                200,
                "messages",
                partial(self.requests, "/v1/messages/count_tokens", history, "input_tokens"),
            ),
            "tools": (100, "tools", partial(self.requests, chatting, tools, "asks for 2 replies")),
            "schema": (200, "properties", partial(self.requests, chatting, answer_schema, "finish_reason")),
            "log-verify": (1000, "records", partial(self.on_log, self.verifying)),
            "log-start": (1000, "records", partial(self.on_log, self.starting)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--build", type=Path, default=BUILD_DIR)
    args = parser.parse_args()
    growths = []
    with tempfile.TemporaryDirectory() as folder:
        cases = Bench(args.build / "scoria", Path(folder)).cases()
        if not set(args.cases) <= cases.keys():
            parser.error(f"the cases are {', '.join(cases)}")
        for name in args.cases or cases:
            size, unit, measure = cases[name]
            line = f"{name:14}{size:6} {unit:11}"
            idle, *costs = measure(size)
            for usual, large, noise, sign in zip(*(less(cost, idle) for cost in costs), NOISE, ["ms", "MB"]):
                growths.append(max(large, noise) / max(usual, noise))
                line += f"{usual:8.1f} to {large:7.1f} {sign} {growths[-1]:5.1f}x"
            print(line, flush=True)
    sys.exit(f"Something grows more than {MOST_GROWTH}-fold." if max(growths) > MOST_GROWTH else 0)


if __name__ == "__main__":
    main()
