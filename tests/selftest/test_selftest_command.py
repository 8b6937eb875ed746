import json

import pytest


def test_prints_a_line_for_each_matching_case(scoria):
    result = scoria("selftest", "PRODUCT/q8_0", "--backend", "cpu")
    lines = [line.split()[:3] for line in result.stdout.decode().splitlines()]
    assert lines == [
        ["ok", round, f"product/Q8_0/{shape}"] for round in ("exact", "cpu") for shape in ("one", "few", "tiled")
    ]
    assert "All 6 checks passed" in result.stderr.decode()


def test_json_gives_error_bound_and_kernels(scoria):
    report = json.loads(scoria("selftest", "product/Q4_K/one", "--backend", "cpu", "--json").stdout)
    result, fast = report["results"]
    assert report["passed"] and result["passed"]
    assert result["bound"] < fast["error"] < fast["bound"]
    assert 0 < result["error"] < result["bound"] == 1e-5
    assert "matmul Q4_K 132x768" in result["kernels"]


def test_runs_every_tier_of_a_gpu_unless_one_is_named(scoria):
    devices = [device for device in json.loads(scoria("devices", "--json").stdout)["vulkan"] if device["tiers"]]
    if not devices:
        pytest.skip("no Vulkan device")

    def rounds(*flags: str) -> list[str]:
        report = json.loads(scoria("selftest", "embed/Q4_0", "--device", devices[0]["index"], "--json", *flags).stdout)
        return [result["tier"] for result in report["results"]]

    assert rounds() == ["exact", *devices[0]["tiers"]]
    assert rounds("--tier", "fp32") == ["exact", "fp32"]


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_the_sampler_cases_run_again_in_constant_time(scoria, backend):
    devices = [device for device in json.loads(scoria("devices", "--json").stdout)["vulkan"] if device["tiers"]]
    if backend == "vulkan" and not devices:
        pytest.skip("no Vulkan device")
    flags = ["--backend", "cpu"] if backend == "cpu" else ["--device", devices[0]["index"], "--tier", "fp32"]
    last = json.loads(scoria("selftest", "sampler/ties", "--json", *flags).stdout)["results"][-1]
    assert (last["tier"], last["name"], last["passed"]) == ("constant", "sampler/ties", True)
    assert ("sample_bisect" in last["kernels"]) == (backend == "vulkan")


def test_a_filter_that_matches_nothing_is_wrong_usage(scoria):
    result = scoria("selftest", "nothing like it", "--backend", "cpu", check=False)
    assert (result.returncode, result.stdout) == (2, b"")
    (line,) = result.stderr.decode().splitlines()
    assert "nothing like it" in line
