import pytest

from conformance import glslang_library

EVERGREEN_ON = ["cypress", "cayman"]
GCN_ON = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100/64", "gfx1200"]


@pytest.fixture(autouse=True)
def warm_glslang():
    with glslang_library.in_process():
        yield


@pytest.fixture(params=["r600", "rv770", *EVERGREEN_ON, *GCN_ON])
def any_chip(request):
    return request.param


@pytest.fixture(params=[*EVERGREEN_ON, *GCN_ON])
def chip(request):
    """One with the features of Direct3D 11."""
    return request.param


@pytest.fixture(params=GCN_ON)
def chip_with_wave_ops(request):
    return request.param
