"""`scoria bench` and `scoria devices`. No test here depends on a speed."""

import json
import statistics

import pytest


@pytest.fixture
def bench(scoria, chain):
    return lambda *flags: scoria("bench", chain, "--backend", "cpu", "--precision", "exact", *flags).stdout.decode()


def test_json_gives_the_medians_of_its_samples(bench):
    report = json.loads(bench("--json", "--prefill", 70, "--decode", 5, "--repetitions", 4))
    for part in ["prefill", "decode"]:
        assert len(report[f"{part}_samples"]) == 4
        assert report[f"{part}_tps"] == pytest.approx(statistics.median(report[f"{part}_samples"]))
    assert report["device"].startswith("CPU")
    assert report["load_seconds"] > 0
    assert set(report["memory"]) == {"weights", "cache", "working"}
    # 71 positions take two pages of 64, each with 8 keys and 8 values in f32, padded to 16.
    assert report["memory"]["cache"] == 2 * 64 * (16 + 16) * 4


def test_zero_skips_a_part(bench):
    report = json.loads(bench("--json", "--prefill", 0, "--decode", 3, "--depth", 300, "--top-k", 5))
    assert (report["prefill_tps"], report["prefill_samples"]) == (None, [])
    assert report["decode_tps"] > 0
    assert "decode" not in bench("--prefill", 3, "--decode", 0)


def test_profile_lists_kernels_slowest_first(bench):
    flags = ["--profile", "--prefill", 9, "--decode", 2, "--repetitions", 1]
    report = json.loads(bench("--json", *flags))
    for kernels in [report["prefill_profile"], report["decode_profile"]]:
        seconds = [kernel["seconds"] for kernel in kernels]
        assert seconds == sorted(seconds, reverse=True)
        assert any(kernel["gb_per_second"] > 0 and kernel["tflop_per_second"] > 0 for kernel in kernels)
    assert bench(*flags).count("GB/s") == 2


def test_lists_give_a_test_for_each_combination(bench):
    flags = ["--prefill", "3,9", "--decode", 2, "--depth", "0,70", "--sequences", "1,9", "--profile", "--chunk", 32]
    tests = json.loads(bench("--json", "--repetitions", 1, *flags))["tests"]
    parts = [("prefill", 3, 1), ("prefill", 9, 1), ("decode", 2, 1), ("decode", 2, 9)]
    assert [(t["depth"], t["test"], t["tokens"], t["sequences"]) for t in tests] == [
        (depth, *part) for depth in (0, 70) for part in parts
    ]
    assert all(t["samples"] == [t["tps"]] and t["profile"] for t in tests)
    assert "over 2 tokens of 9 sequences at depth 70" in bench(*flags)


def test_each_sequence_has_its_own_cache(bench):
    report = json.loads(bench("--json", "--prefill", 0, "--decode", 3, "--sequences", 5))
    assert report["decode_tps"] > 0
    assert report["memory"]["cache"] == 5 * 64 * (16 + 16) * 4


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--tune"], "nothing to tune"),
        (["--sequences", 0], "--sequences"),
        (["--sequences", 65], "at most 64"),
        (["--sequences", 9, "--chunk", 8], "at most 8"),
        (["--chunk", 2049], "2048"),
        *((["--depth", text], "--depth") for text in ["", "1,", ",1", "1;2", "-1", "9999999999"]),
    ],
    ids=str,
)
def test_bad_flags_are_named(scoria, chain, flags, cause):
    result = scoria("bench", chain, "--backend", "cpu", "--prefill", 3, "--decode", 3, *flags, check=False)
    assert result.returncode == 2
    assert cause in result.stderr.decode()


def test_devices_names_the_one_that_run_takes(scoria, chain):
    report = json.loads(scoria("devices", "--json").stdout)
    assert report["cpu"]["threads"] >= 1
    assert all(device["default_tier"] in (device["tiers"] or [None]) for device in report["vulkan"])
    reason = report["default"]["reason"].encode()
    assert reason in scoria("devices").stdout
    assert reason in scoria("run", chain, "a").stderr
