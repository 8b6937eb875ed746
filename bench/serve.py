#!/usr/bin/env python3
"""Time `scoria serve` beside llama-server on one file, and say which targets are met.

    serve.py model.gguf --peer PATH/bin

The servers take turns. Clients send distinct prompts of random tokens, with EOS ignored and prefix caches off. Each
figure is the median of its samples, after a warm-up; the peer's is the best among its micro-batch sizes.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness import load
from harness.load import FIRST_PLAIN_TOKEN, prompt_of, serving
from harness.process import BUILT_SCORIA, Failure
from harness.targets import median_of, report

ROUNDS = 4  # requests of each client, in a sample
THROUGHPUT_TARGETS = {1: 1.6, 32: 1.7}
SECOND_TURN_TARGET = 10
STALL_TARGET_S = 0.1
# llama-server fails a reply that has half a character, which random weights often draw.
WITHOUT_BYTE_TOKENS = {"logit_bias": [[token, False] for token in range(FIRST_PLAIN_TOKEN)]}


def under_load(args: argparse.Namespace, server: load.Server, clients: int) -> load.Load:
    def sample() -> load.Load:
        return load.run_clients(server, [prompt_of(args.prompt) for _ in range(ROUNDS * clients)], args.reply, clients)

    return load.Load(*median_of(args.samples, sample))


def peer_under_load(args: argparse.Namespace, clients: int, micro_batch: int) -> load.Load:
    context = clients * (args.prompt + args.reply + 256)  # it pads each sequence's cache
    device = ["--device", "none"] if args.backend == "cpu" else ["-ngl", 999]
    sizes = ["-np", clients, "-c", context, "-b", max(2048, micro_batch), "-ub", micro_batch]
    with serving(
        args.peer / "llama-server", "-m", args.model, *device, *sizes, "-fa", "on", "--cache-ram", 0
    ) as server:
        return under_load(args, server._replace(extra_fields=WITHOUT_BYTE_TOKENS), clients)


def scoria_serving(args: argparse.Namespace, context: int, contexts: int) -> list[object]:
    sizes = ["--context", context, "--cache-contexts", contexts]
    return [args.scoria, "serve", args.model, "--no-auth", "--backend", args.backend, *sizes]


def compare(args: argparse.Namespace, clients: int) -> list[bool]:
    with serving(*scoria_serving(args, args.prompt + args.reply, clients)) as server:
        ours = under_load(args, server, clients)
    theirs = [peer_under_load(args, clients, size) for size in args.micro_batches]
    speed, wait = max(one.tokens_per_second for one in theirs), min(one.first_token_p99 for one in theirs)
    ratio, target = ours.tokens_per_second / speed, THROUGHPUT_TARGETS.get(clients)
    speeds = f"{ours.tokens_per_second:.1f} against {speed:.1f} tokens/s, {ratio:.2f}x"
    waits = f"{ours.first_token_p99:.3f} against {wait:.3f} s"
    return [
        report(f"{clients} clients, throughput", speeds, None if target is None else ratio >= target),
        report(f"{clients} clients, 99th percentile of the time to first token", waits, ours.first_token_p99 <= wait),
    ]


def long_prompts(args: argparse.Namespace) -> list[bool]:
    def turns() -> list[float]:
        history = prompt_of(args.history)
        cold = load.complete(server, history, 1, cached=True)
        return [cold.first_token, load.complete(server, history + prompt_of(32), 1, cached=True).first_token]

    def stall() -> float:
        prompt = prompt_of(args.long_prompt)
        return load.stall_during(server, args.long_prompt, lambda: load.complete(server, prompt, 1))

    with serving(*scoria_serving(args, max(args.history, args.long_prompt) + 64, 2)) as server:
        cold, warm = median_of(args.samples, turns)
        stall()  # builds the programs
        worst = max(stall() for _ in range(args.samples))
    sooner = f"{warm:.3f} against {cold:.3f} s cold, {cold / warm:.1f}x"
    return [
        report(f"A second turn on {args.history} tokens", sooner, cold / warm >= SECOND_TURN_TARGET),
        report(f"The longest stall beside {args.long_prompt} tokens", f"{worst:.3f} s", worst <= STALL_TARGET_S),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--peer", type=Path, required=True, help="the folder of llama-server")
    parser.add_argument("--scoria", type=Path, default=BUILT_SCORIA)
    parser.add_argument("--backend", choices=["vulkan", "cpu"], default="vulkan")
    parser.add_argument("--clients", type=int, nargs="+", default=list(THROUGHPUT_TARGETS))
    parser.add_argument("--micro-batches", type=int, nargs="+", default=[512, 2048], help="the peer's")
    parser.add_argument("--samples", type=int, default=3)
    for name, tokens in {"prompt": 512, "reply": 128, "history": 4000, "long-prompt": 16_000}.items():
        parser.add_argument(f"--{name}", type=int, default=tokens, help="tokens")
    args = parser.parse_args()
    try:
        met = [*(one for clients in args.clients for one in compare(args, clients)), *long_prompts(args)]
    except Failure as failure:
        sys.exit(str(failure))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
