import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from lanewise.cli.main import run_command
from tests.support.oracles import program

# Lines 7 and 8 diverge; the loop on line 9 does not.
BRANCHY = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) buffer Data { float data[]; };
void main() {
    uint i = gl_GlobalInvocationID.x; float x = data[i];
    if (i % 4 == 0)
        data[i + 64] = sqrt(x) + data[2 * i];
    for (uint k = 0; k < n; k++)
        x = x * x + 0.25;  /* "quoted" \\ */
    data[i] = x;
}
"""
MIRROR = """kernel void mirror(global int *data) {
    local int tile[64];
    int i = __builtin_amdgcn_workitem_id_x();
    tile[i] = data[32 * i];
    __builtin_amdgcn_wave_barrier();
    data[32 * i] = tile[63 - i];
}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def branchy(tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "branchy.comp"
    path.write_text(BRANCHY)
    return path


@pytest.fixture(scope="session")
def llvm_objects(tmp_path_factory):
    """A kernel that lacks a barrier, built by LLVM with and without line information."""
    folder = tmp_path_factory.mktemp("llvm")
    (folder / "mirror.cl").write_text(MIRROR)
    command = [program("clang-22"), "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib"]
    for name, flag in (("lines", "-g"), ("bare", "-g0")):
        arguments = [
            "-O2",
            "-w",
            "-cl-kernel-arg-info",
            flag,
            folder / "mirror.cl",
            "-o",
            folder / f"{name}.hsaco",
        ]
        subprocess.run([*command, *arguments], check=True, timeout=120)
    return folder


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("branchy.comp").write_text(BRANCHY)
    return lambda line: Outcome(run_command(line.split()), *capsys.readouterr())
