"""On each generation LLVM's code runs without alarm, and raises one if it loses a wait or a NOP."""

import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lanewise.codeobject.read import read_code_object
from lanewise.emulator.dispatch import dispatch
from lanewise.emulator.memory import Memory
from lanewise.emulator.verify import verify
from lanewise.errors import ExecutionError
from lanewise.isa.decode import decode
from lanewise.isa.encode import encode
from lanewise.isa.instruction import Imm, Instruction
from tests.support.oracles import program

CHIPS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]
SOURCE = """
kernel void test(global float *data) {
    local float shared[128];
    float own[300];
    int item = __builtin_amdgcn_workitem_id_x();
    int at = __builtin_amdgcn_workgroup_id_x() * 128 + item;
    float x = data[at];
    own[item] = x;
    own[item | 7] = x + 1;
    shared[item] = own[(int)x & 127] / (x + 1);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    float y = shared[127 - item];
    data[at] = y + __builtin_amdgcn_readlane(item & 31, __builtin_amdgcn_readfirstlane(y >= 0));
}
"""


@cache
def built(chip):
    command = [program("clang-22"), "-x", "cl", "-O2", "-target", "amdgcn-amd-amdhsa", "-nogpulib"]
    command += [f"-mcpu={chip}", "-cl-no-stdinc", "-cl-fp32-correctly-rounded-divide-sqrt"]
    done = subprocess.run(
        [*command, "-c", "-", "-o", "-"], input=SOURCE.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return read_code_object(done.stdout, chip)


def run(code_object):
    x, memory, kernel = np.arange(384, dtype=np.float32), Memory(), code_object.kernels[0]
    data = memory.allocate("data", x)
    arguments = memory.allocate("arguments", data.to_bytes(kernel.argument_bytes, "little"))
    verify(code_object)
    dispatch(code_object, kernel, memory, arguments, (3, 1, 1), (128, 1, 1))
    expected = ((x + (x % 8 == 7)) / (x + 1)).reshape(3, 128)[:, ::-1] + np.float32(1)
    assert (memory.view(data).view(np.float32) == expected.ravel()).all()


@pytest.mark.parametrize("chip", CHIPS)
def test_results(chip):
    run(built(chip))


def guards(code_object):
    kernel = code_object.kernels[0]
    pc = kernel.entry
    while pc < kernel.entry + kernel.code_bytes:
        instruction, size = decode(
            code_object.image, pc, code_object.target, kernel.kernel.wave_size
        )
        if instruction.name.startswith(("s_wait", "s_nop")):
            yield pc
        pc += size


@pytest.mark.parametrize("chip", CHIPS)
def test_a_lost_wait_or_nop_raises_an_alarm(chip):
    whole = built(chip)
    filler = encode(Instruction("s_setprio", (), (Imm(0),)), whole.target, 64)
    places = list(guards(whole))
    assert len(places) >= 5
    for pc in places:
        with pytest.raises(ExecutionError, match=r"missing wait|hazard"):
            run(replace(whole, image=whole.image[:pc] + filler + whole.image[pc + 4 :]))
