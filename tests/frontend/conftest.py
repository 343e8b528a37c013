import pytest

from conformance import glslang_library


@pytest.fixture
def warm_glslang():
    """Saves the program's start-up, for tests that are not about the driver."""
    with glslang_library.in_process():
        yield
