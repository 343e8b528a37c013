"""Outside programs that tests compare against. A missing one skips, except in CI."""

import os
import shutil

import pytest


def missing(what):
    if os.environ.get("LANEWISE_REQUIRE_ORACLES") == "1":
        pytest.fail(f"the oracle {what} is not installed")
    pytest.skip(f"{what} is not installed")


def program(name):
    """The path of the program `name`."""
    return shutil.which(name) or missing(name)
