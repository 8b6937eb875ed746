"""The command lines and the output of scoria and of its peer, llama.cpp."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .process import Command, Failure, output_of, shader_cache
from .rows import Test

# What the peer must do without, to be held to each of scoria's tiers.
PEER_SWITCHES = {
    "coopmat2": [],
    "coopmat": ["COOPMAT2"],
    "dot": ["COOPMAT2", "COOPMAT"],
    "fp32": ["COOPMAT2", "COOPMAT", "INTEGER_DOT_PRODUCT", "F16"],
}
PEER_PROGRAMS = ["llama-bench", "llama-batched-bench", "llama-completion"]
PEER_SEQUENCE_PADDING = 256  # of each sequence's cache


class Reply(NamedTuple):
    """A greedy continuation of a text."""

    prompt: str
    tokens: int
    context: int


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, sorted(set(numbers)))) or "0"


def sizes_of(tests: Sequence[Test], kind: str) -> str:
    return listed(test.tokens for test in tests if test.kind == kind)


def json_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@dataclass(frozen=True)
class Scoria:
    program: Path
    bench_flags: Sequence[str] = ()
    tier: str | None = None
    cache: Path | None = None  # the driver's
    home: Path | None = None  # scoria's own caches
    timeout: float | None = None
    cpu_threads: int | None = None  # runs on the CPU

    def command(self, *words: object) -> Command:
        device = ["--backend", "vulkan", *(["--tier", self.tier] if self.tier else [])]
        if self.cpu_threads:
            device = ["--backend", "cpu", "--threads", str(self.cpu_threads)]
        home = {"SCORIA_HOME": str(self.home)} if self.home else {}
        return Command([self.program, *words, *device], shader_cache(self.cache) | home, self.timeout)

    def bench(self, model: Path, tests: Sequence[Test], repetitions: int, *flags: object) -> dict[Test, Any]:
        """For each test, all of one depth: its "samples" and "profile", and the run's "device" and "memory"."""
        sizes = ["--prefill", sizes_of(tests, "prefill"), "--decode", sizes_of(tests, "decode")]
        sizes += ["--depth", str(tests[0].depth), "--sequences", listed(test.sequences for test in tests)]
        words = ["bench", model, "--json", "--repetitions", repetitions, *sizes, *flags, *self.bench_flags]
        report = json.loads(output_of(self.command(*words)))
        if "tests" in report:
            found = {Test(t["test"], t["tokens"], t["depth"], t["sequences"]): t for t in report["tests"]}
        else:
            found = {t: {key: report.get(f"{t.kind}_{key}") for key in ("samples", "profile")} for t in tests}
        return {test: found[test] | {"device": report["device"], "memory": report["memory"]} for test in tests}

    def reply(self, model: Path, reply: Reply) -> Command:
        sizes = ["--max-tokens", reply.tokens, "--context", reply.context]
        return self.command("run", model, reply.prompt, "--raw", "--ignore-eos", "--temperature", 0, *sizes)


class Setting(NamedTuple):
    flash_attention: int
    micro_batch: int

    def __str__(self) -> str:
        return f"-fa {self.flash_attention} -ub {self.micro_batch}"

    def as_seen_by(self, test: Test) -> Setting:
        """Micro-batches that hold a test's whole step are all the same to it."""
        step = test.tokens if test.kind == "prefill" else test.sequences
        return self._replace(micro_batch=min(self.micro_batch, step))


class PeerRun(NamedTuple):
    test: Test
    setting: Setting
    samples: list[float]
    device: str


@dataclass(frozen=True)
class Peer:
    folder: Path  # of PEER_PROGRAMS
    tier: str | None = None
    cache: Path | None = None
    timeout: float | None = None
    cpu_threads: int | None = None  # runs on the CPU

    def command(self, program: str, model: Path, *words: object) -> Command:
        switches = {f"GGML_VK_DISABLE_{name}": "1" for name in PEER_SWITCHES.get(self.tier or "", [])}
        env = shader_cache(self.cache) | switches
        device = ["--device", "none", "-t", self.cpu_threads] if self.cpu_threads else ["-ngl", 999]
        return Command([self.folder / program, "-m", model, *device, *words], env, self.timeout)

    def check_device(self) -> None:
        """Without one, its programs would quietly use the CPU."""
        if "Vulkan0" not in output_of(Command([self.folder / "llama-bench", "--list-devices"], {}, self.timeout)):
            raise Failure("llama-bench found no Vulkan device. On a software driver, set GGML_VK_VISIBLE_DEVICES=0.")

    def bench(self, model: Path, tests: Sequence[Test], settings: Sequence[Setting], repetitions: int) -> list[PeerRun]:
        """One launch, which times `tests` in every combination of the settings' values."""
        sizes = ["-p", sizes_of(tests, "prefill"), "-n", sizes_of(tests, "decode"), "-d", tests[0].depth]
        tried = ["-fa", listed(s.flash_attention for s in settings), "-ub", listed(s.micro_batch for s in settings)]
        batch = max(2048, *(s.micro_batch for s in settings))
        command = self.command("llama-bench", model, "-o", "jsonl", "-r", repetitions, "-b", batch, *sizes, *tried)
        return [
            PeerRun(
                Test("decode" if row["n_gen"] else "prefill", row["n_gen"] or row["n_prompt"], row["n_depth"]),
                Setting(int(row["flash_attn"]), row["n_ubatch"]),
                row["samples_ts"],
                row["cpu_info" if self.cpu_threads else "gpu_info"],
            )
            for row in json_lines(output_of(command))
        ]

    def batched(
        self, model: Path, tests: Sequence[Test], flash_attention: int, repetitions: int
    ) -> dict[Test, list[float]]:
        """Of tests that differ only in their sequences. Each first runs with a reply of two tokens, to warm up."""
        first = tests[0]
        counts = [test.sequences for test in tests]
        padded = -(-(first.depth + first.tokens) // PEER_SEQUENCE_PADDING) * PEER_SEQUENCE_PADDING
        replies = ",".join(map(str, [2] + [first.tokens] * repetitions))
        sizes = ["-c", max(counts) * padded, "-npp", first.depth, "-ntg", replies, "-npl", listed(counts)]
        flags = ["-fa", "on" if flash_attention else "off", "-fit", "off", "--output-format", "jsonl"]
        rows = json_lines(output_of(self.command("llama-batched-bench", model, *sizes, *flags)))
        return {test: [row["speed_tg"] for row in rows if row["pl"] == test.sequences][1:] for test in tests}

    def reply(self, model: Path, reply: Reply, *flags: str) -> Command:
        """With all that only delays the first token turned off."""
        quick = ["--no-warmup", "-fit", "off", "-fa", "on", "-no-cnv", "--no-display-prompt", "--no-escape"]
        sizes = ["-n", reply.tokens, "-c", reply.context, "--ignore-eos", "--temp", 0]
        return self.command("llama-completion", model, "-p", reply.prompt, *sizes, *quick, *flags)
