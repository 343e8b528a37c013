import pytest

from conformance import glslang_library

CHIPS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100/64", "gfx1200"]


@pytest.fixture(autouse=True)
def warm_glslang():
    with glslang_library.in_process():
        yield


@pytest.fixture(params=CHIPS)
def chip(request):
    return request.param
