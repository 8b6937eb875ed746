import json

import pytest

from support.logits import TIERS, Engine


@pytest.fixture(scope="session")
def cpu(build_dir, tmp_path_factory) -> Engine:
    return Engine(build_dir, tmp_path_factory.mktemp("cpu"))


@pytest.fixture(scope="session")
def vulkan_tiers(scoria) -> list[str]:
    devices = json.loads(scoria("devices", "--json").stdout)
    usable = [device for device in devices["vulkan"] if device["tiers"]]
    if not usable:
        pytest.skip("no Vulkan device")
    chosen = [device for device in usable if device["index"] == devices["default"]["device"]]
    return (chosen or usable)[0]["tiers"]


@pytest.fixture(scope="session")
def vulkan(build_dir, tmp_path_factory, vulkan_tiers) -> Engine:
    return Engine(build_dir, tmp_path_factory.mktemp("vulkan"), "vulkan")


# A software driver takes many seconds to compile the kernels for each new shape of model.
@pytest.fixture(params=["cpu", pytest.param("vulkan", marks=pytest.mark.slow)])
def exact(request) -> Engine:
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=["cpu", *(pytest.param(tier, marks=() if tier == "dot" else pytest.mark.slow) for tier in TIERS)]
)
def fast(request, cpu) -> Engine:
    if request.param == "cpu":
        return cpu.fast("int8")
    vulkan, vulkan_tiers = request.getfixturevalue("vulkan"), request.getfixturevalue("vulkan_tiers")
    if request.param not in vulkan_tiers:
        pytest.skip(f"the device has no {request.param} tier")
    return vulkan.fast(request.param)
