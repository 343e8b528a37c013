"""The section .AMDGPU.config: for each shader in turn, the registers that a driver must set."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.codeobject.program import Kernel
from lanewise.isa.vliw.control import AluClause, Program
from lanewise.isa.vliw.traits import Encoding, Traits

SECTION = ".AMDGPU.config"

# SQ_PGM_RESOURCES for each stage, before Evergreen and from then on.
_EARLY = {"fragment": 0x28850, "vertex": 0x28868}
_LATE = {"fragment": 0x28844, "vertex": 0x28860, "compute": 0x288D4}
_STAGES = {register: stage for table in (_EARLY, _LATE) for stage, register in table.items()}
_SHADER_CONTROL = 0x2880C
_KILL_ENABLE = 1 << 6
_LDS_ALLOC = 0x288E8


class Config(NamedTuple):
    stage: str
    gprs: int
    stack_entries: int
    lds_bytes: int = 0


def pack(kernel: Kernel, program: Program, traits: Traits) -> bytes:
    stage = kernel.interface.stage
    registers = _LATE if traits.encoding >= Encoding.EVERGREEN else _EARLY
    kills = any(
        alu.opcode.startswith("KILL")
        for clause in program.items
        if isinstance(clause, AluClause)
        for packet in clause.packets
        for alu in packet.instructions
    )
    resources = kernel.vgprs | kernel.stack_entries << 8
    words = [registers.get(stage, _EARLY["vertex"]), resources]
    words += [_SHADER_CONTROL, _KILL_ENABLE * kills]
    if stage == "compute":
        words += [_LDS_ALLOC, -(-kernel.lds_bytes // 4)]
    return struct.pack(f"<{len(words)}I", *words)


def unpack(contents: bytes) -> Iterator[Config]:
    current = None
    for register, value in struct.iter_unpack("<II", contents):
        if register in _STAGES:
            if current:
                yield current
            current = Config(_STAGES[register], value & 255, value >> 8 & 255)
        elif register == _LDS_ALLOC and current:
            current = current._replace(stage="compute", lds_bytes=4 * value)
    if current:
        yield current
