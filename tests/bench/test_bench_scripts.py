"""bench/table.py, report.py and compare.py, on programs that make their speeds up."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

HERE = Path(__file__).resolve().parent
BENCH = HERE.parent.parent / "bench"
WORKS = ["decode", "prefill*", "depth-decode", "sequences*", "fp32-decode", "start-*"]
ROWS = [*(f"{work}/llama-3.1-8b" for work in WORKS), "sampler"]


def script(name, *words):
    return subprocess.run([sys.executable, BENCH / name, *map(str, words)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    for name in ["scoria", "llama-bench", "llama-batched-bench", "llama-completion"]:
        (folder / name).write_text(f"#!{sys.executable} -S\n" + (HERE / "fake_programs.py").read_text())
        (folder / name).chmod(0o755)
    return folder


def table(folder, *words):
    for model in ["llama-3.1-8b", "qwen3.5-2b"]:  # a file that is there is not written again
        for name in [f"{model}.gguf", f"{model}-stand-in.gguf"]:
            (folder / name).touch()
    programs = ["--scoria", folder / "scoria", "--peer", folder, "--folder", folder]
    return script("table.py", *programs, "--out", folder / "out", "--bandwidth", 192, "--repetitions", 2, *words)


@pytest.fixture(scope="module")
def run(folder):
    return table(folder, *ROWS)


@pytest.fixture(scope="module")
def measured(folder, run):
    results = map(json.loads, (folder / "out").read_text().splitlines())
    return {result["row"].split("/")[0]: result for result in results}


def test_the_peer_gets_its_best_settings_and_no_warm_up_counts(measured):
    expected = {
        "decode": (100 / 20, "-fa 1", True),
        "prefill512": (100 / 50, "-fa 0", True),
        "prefill4096": (100 / 90, "-fa 0 -ub 1024", False),
        "depth-decode": (100 / 20, "-fa 1", True),
        "sequences8": (800 / 200, "-fa 0", True),
        "sequences32": (3200 / 2000, "-fa 1", False),
    }
    for work, (ratio, flags, met) in expected.items():
        assert (measured[work]["ratio"], measured[work]["met"]) == (ratio, met), work
        assert measured[work]["peer_flags"].startswith(flags)


def test_shares_come_from_the_profile(measured):
    assert measured["decode"]["bandwidth_share"] == pytest.approx(0.96 * 100 / 192)
    sampler = measured["sampler"]
    assert (sampler["added_share"], sampler["kernel_share"]) == pytest.approx((0.02, 0.04))
    assert sampler["met"] is False


def test_each_cold_start_finds_an_empty_cache(folder, measured):
    starts = (folder / "caches").read_text().splitlines()
    assert starts[-8:] == ["scoria warm", "llama-completion warm"] * 2 + ["scoria empty", "llama-completion empty"] * 2


def test_a_failure_costs_one_job_and_a_later_run_takes_only_that(folder, run, measured):
    assert run.returncode == 1
    assert "no such tier" in run.stdout and "failed: fp32/llama-3.1-8b" in run.stdout
    assert "fp32-decode" not in measured and "start-cold" in measured
    assert "missed: none; failed: fp32/llama-3.1-8b" in table(folder, "--resume", *ROWS).stdout


def test_an_unknown_row_is_refused():
    result = script("table.py", "decode", "decod")
    assert result.returncode == 2 and "no row matches decod:" in result.stderr


def test_report_keeps_the_comparison_past_a_run_without_the_peer(folder, measured):
    assert table(folder, "--scoria-only", "--profile", "decode/llama-3.1-8b").stdout.count("matvec") == 1
    text = script("report.py", folder / "out", "--chart", folder / "chart.svg").stdout
    assert "| llama-3.1-8b q4_k_m | 100 | 20.0† | `-fa 1 -ub 1024` | 5.00x | 1.8x met | 50% |" in text
    assert "fp32-decode/llama-3.1-8b" in text.split("Not measured:")[1]
    assert {"llama-3.1-8b", "5.00", "2.00", "1.11"} <= set(ElementTree.parse(folder / "chart.svg").getroot().itertext())


def test_compare_takes_any_file(folder):
    result = script("compare.py", "--json", "--scoria", folder / "scoria", "--peer", folder / "llama-bench", __file__)
    tests = [(test["test"], test["ratio"], test["peer_unsteady"]) for test in json.loads(result.stdout)["tests"]]
    assert tests == [("prefill", 100 / 50, False), ("decode", 100 / 20, True)]
