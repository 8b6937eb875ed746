"""Plays scoria or a program of llama.cpp, by the name that it is run under. Its speeds are made up, and known."""

import itertools
import json
import os
import sys
from pathlib import Path

PROGRAM = Path(sys.argv[0])


def flag(name):
    return sys.argv[sys.argv.index(name) + 1]


def numbers(name):
    return [int(word) for word in flag(name).split(",") if word != "0" or name in ("-fa", "--depth")]


def scoria_bench():
    (depth,) = numbers("--depth")
    work = [("prefill", tokens, 1) for tokens in numbers("--prefill")]
    work += [("decode", tokens, count) for tokens in numbers("--decode") for count in numbers("--sequences")]
    speed = 98 if "--top-k" in sys.argv else 100
    profile = [{"kernel": "matvec", "calls": 1, "seconds": 0.096, "gb_per_second": 10, "tflop_per_second": 1}]
    profile += [{"kernel": "sample_draw", "calls": 1, "seconds": 0.004, "gb_per_second": 0, "tflop_per_second": 0}]
    report = {"device": "a card", "memory": {"weights": 1, "cache": 1, "working": 1}}
    for kind, tokens, count in work:
        figures = {"samples": [count * rate for rate in (90, speed, 300)], "profile": profile}
        if "," in flag("--prefill") + flag("--sequences"):
            sizes = {"test": kind, "tokens": tokens, "depth": depth, "sequences": count}
            report.setdefault("tests", []).append(sizes | figures)
        else:
            report |= {f"{kind}_{key}": value for key, value in figures.items()}
    print(json.dumps(report))


def llama_bench():
    """Prefill likes no flash attention and micro-batches of 1024. Decoding likes flash attention, but is unsteady."""
    searching = flag("-r") == "1"
    for flash, micro_batch in itertools.product(numbers("-fa"), numbers("-ub")):
        tests = [(n, 0, [50 - 10 * flash + (n > 512 and micro_batch == 1024) * 40] * 3) for n in numbers("-p")]
        tests += [(0, n, [10, 10, 20] if flash else [12] * 3) for n in numbers("-n")]
        for prompt, generated, rates in tests:
            row = {"gpu_info": "a card", "flash_attn": bool(flash), "n_ubatch": micro_batch, "n_depth": int(flag("-d"))}
            rates = [rate * (1000 if searching else 1) for rate in rates]
            print(json.dumps(row | {"n_prompt": prompt, "n_gen": generated, "samples_ts": rates}))


def llama_batched_bench():
    """Flash attention wins only for 32 sequences."""
    for tokens, count in itertools.product(numbers("-ntg"), numbers("-npl")):
        rate = {"on": {8: 100, 32: 2000}, "off": {8: 200, 32: 1000}}[flag("-fa")][count]
        print(json.dumps({"pl": count, "speed_tg": 1e6 if tokens == 2 else rate}))


def reply():
    cache = Path(os.environ["MESA_SHADER_CACHE_DIR"])
    with PROGRAM.with_name("caches").open("a") as log:
        log.write(f"{PROGRAM.name} {'warm' if any(cache.iterdir()) else 'empty'}\n")
    (cache / "shader").touch()
    print("a")


if "--list-devices" in sys.argv:
    print("Vulkan0: a card")
elif "GGML_VK_DISABLE_F16" in os.environ:
    sys.exit("no such tier")
elif PROGRAM.name == "llama-completion" or sys.argv[1] == "run":
    reply()
else:
    {"scoria": scoria_bench, "llama-bench": llama_bench, "llama-batched-bench": llama_batched_bench}[PROGRAM.name]()
