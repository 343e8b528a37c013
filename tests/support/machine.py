"""Runs assembly text, encoded by LLVM's assembler, on the emulator."""

import io
import struct
import subprocess
from functools import cache

import numpy as np
from elftools.elf.elffile import ELFFile

from lanewise.codeobject.loaded import CodeObject, LoadedKernel, Segment
from lanewise.codeobject.program import Kernel
from lanewise.emulator.dispatch import Options, dispatch
from lanewise.emulator.memory import Memory
from lanewise.emulator.observers.trace import Trace
from lanewise.errors import Location
from lanewise.interface import Interface
from lanewise.isa.targets import find_target
from tests.support.oracles import program

ENTRY = 256
SOURCE = Location("test.s", 7)


@cache
def assemble(text, target, wave):
    command = [program("llvm-mc-22"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    command += [f"-mattr=+wavefrontsize{wave}", "-filetype=obj"]
    if target.startswith("gfx11"):
        command.append("-mattr=+real-true16")
    done = subprocess.run(command, input=text.replace(";", "\n").encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return ELFFile(io.BytesIO(done.stdout)).get_section_by_name(".text").data()


def code_object(text, target="gfx1030", wave=32, vgprs=64, lds=0, scratch=0, mode=0xF0, ieee=True):
    """The kernel starts with these registers: s[0:3] the scratch descriptor, s[4:5] the arguments,
    s[6:7] flat scratch, s8 the workgroup, s9 the wave's scratch offset, and v0 the work-item."""
    code = assemble(text + "\ns_endpgm", target, wave)
    resources1 = 3 << 6 | vgprs * wave // 256 - 1 | mode << 12 | 1 << 21 | ieee << 23 | 1 << 29
    resources2 = 1 | 8 << 1 | 1 << 7
    properties = 0b101001 | (wave == 32) << 10
    fields = (lds, scratch, ENTRY, resources1, resources2, properties)
    image = struct.pack("<II8xq24xIIH", *fields).ljust(ENTRY, b"\0") + code
    kernel = LoadedKernel(Kernel("test", Interface("test"), wave), ENTRY, len(code), 0, 0)
    segments = [Segment(ENTRY, len(code), False, True)]
    lines = [(ENTRY, SOURCE)]
    return CodeObject("test", find_target(target), 5, image, segments, [], [kernel], [], lines)


def launch(text, *buffers, groups=1, local=32, options=None, **kernel):
    """Runs in place on `buffers`. Buffer n has a pointer at byte 16 n of the arguments, which is
    also the start of a raw descriptor."""
    memory, loaded = Memory(), code_object(text, **kernel)
    addresses = [memory.allocate(f"buffer{n}", buffer) for n, buffer in enumerate(buffers)]
    descriptors = b"".join(
        struct.pack("<QII", address, buffer.nbytes, 0x31016FAC)
        for address, buffer in zip(addresses, buffers, strict=True)
    )
    arguments = memory.allocate("arguments", descriptors, writable=False)
    shape = (groups, 1, 1), (local, 1, 1)
    counts = dispatch(loaded, loaded.kernels[0], memory, arguments, *shape, 0, options or Options())
    for address, buffer in zip(addresses, buffers, strict=True):
        buffer[...] = memory.view(address).view(buffer.dtype).reshape(buffer.shape)
    return counts


def registers_after(text, lane=1, **kernel):
    """The last value that one lane sees written to each register, by name."""
    registers = {}
    trace = Trace(0, lane, lambda event: registers.update(event.results))
    launch(text, options=Options(observers=[trace]), local=kernel.get("wave", 32), **kernel)
    return registers


def dwords(values):
    """The registers that hold `values`: Python ints are taken as 32-bit, and floats as single."""
    if not isinstance(values, np.ndarray):
        is_float = any(isinstance(value, float) for value in values)
        values = np.array(values, np.float32) if is_float else np.array(values).astype(np.uint32)
    if values.itemsize == 2:
        return [values.view(np.uint16).astype(np.uint32)]
    return list(np.ascontiguousarray(values).view(np.uint32).reshape(len(values), -1).T)


def compute(text, *inputs, results=1, local=None, **kernel):
    """Puts the inputs in v1 and up, an element a work-item, and returns a row for each of v20 and
    up. s[10:11] hold the data's address, and the text may use s20 and up freely."""
    rows = [row for values in inputs for row in dwords(values)]
    local = local or kernel.get("wave", 32)
    count = len(rows[0]) if rows else local
    groups = -(-count // local)
    data = np.zeros((groups * local, 32), np.uint32)
    for index, row in enumerate(rows):
        data[:count, index] = row
    lines = [
        "s_load_dwordx2 s[10:11], s[4:5], 0",
        f"v_mad_u32_u24 v63, s8, {local}, v0; v_lshlrev_b32 v63, 7, v63; s_waitcnt lgkmcnt(0)",
        *(f"global_load_dword v{n + 1}, v63, s[10:11] offset:{4 * n}" for n in range(len(rows))),
        *(f"v_mov_b32 v{20 + n}, 0" for n in range(results)),
        "s_waitcnt 0",
        text,
        "s_waitcnt 0",
        *(f"global_store_dword v63, v{20 + n}, s[10:11] offset:{4 * n}" for n in range(results)),
    ]
    launch("\n".join(lines), data, groups=groups, local=local, **kernel)
    return np.ascontiguousarray(data[:count, :results].T)
