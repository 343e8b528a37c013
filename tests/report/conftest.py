import shlex
from typing import NamedTuple

import pytest

from lanewise.cli.main import run_command


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a `lanewise` command line in an empty folder, with a cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / ".cache"))
    return lambda line: Done(run_command(shlex.split(line)), *capsys.readouterr())
