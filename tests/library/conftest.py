import pytest


@pytest.fixture(scope="session")
def needs_vulkan(build_dir):
    if "SCORIA_VULKAN:BOOL=ON" not in (build_dir / "CMakeCache.txt").read_text():
        pytest.skip("this build has no Vulkan")
