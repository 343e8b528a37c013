"""Runs VLIW instructions as they are written, without the assembler's checks or its bank swizzles.

A `;` ends a packet or any other instruction, and a `|` stands between the slots of a packet.
Instruction N is on line N of the source, counting the prologue.
"""

import re

import numpy as np

import lanewise
from lanewise.codeobject.program import Kernel
from lanewise.codeobject.vliw.program import VliwProgram
from lanewise.codeobject.vliw.write import write_vliw_object
from lanewise.errors import Location
from lanewise.interface import Binding, Interface, Kind
from lanewise.isa.instruction import Label
from lanewise.isa.targets import find_target
from lanewise.isa.vliw.alu import SLOT_NAMES, Packet
from lanewise.isa.vliw.control import Program
from lanewise.isa.vliw.fetch import Fetch
from lanewise.isa.vliw.opcodes import alu_opcodes
from lanewise.isa.vliw.parse import parse_alu, parse_item

SOURCE = "kernel.s"
DWORDS = "data_format:FMT_32_32_32_32 number_format:INT"
# R2 is the work-item's row of the data, before and after. R3.x and R3.y are that row's address.
PROLOGUE = f"""ALU KC0:CB0[0-15]; y: MULADD_UINT24 R3.y, R0.x, 16, KC0[0].x;
    x: LSHR_INT R3.x, PV.y, 2; TEX; VFETCH R2, R3.y, b1 {DWORDS};"""
EPILOGUE = "; MEM_RAT STORE_RAW, RAT0, R2, R3;"


def program_of(text, traits):
    program, opcodes = Program(), alu_opcodes(traits)
    statements = [statement.strip() for statement in text.split(";") if statement.strip()]
    for line, statement in enumerate(statements, 1):
        if statement.endswith(":"):
            program.items.append(Label(statement[:-1]))
            continue
        if statement[1] == ":":
            slots = re.split(r"\s*\|\s+(?=[xyzwt]:)", statement)
            items = [parse_alu(s[2:], SLOT_NAMES.index(s[0]), opcodes)[0] for s in slots]
            items.sort(key=lambda alu: alu.slot)
            program.items[-1].packets.append(Packet(items))
        else:
            items = [parse_item(statement, traits.encoding)]
            is_fetch = isinstance(items[0], Fetch)
            (program.items[-1].fetches if is_fetch else program.items).append(items[0])
        for item in items:
            item.location = Location(SOURCE, line)
    return program


def shader_of(text, target="cypress", gprs=12, stack=4, lds=1024, scratch=64):
    chip = find_target(target)
    ending = "NOP end_of_program" if chip.vliw.has_end_bit else "END"
    interface = Interface("k")
    interface.add(Binding("data", Kind.POINTER, writable=True))
    kernel = Kernel("k", interface, chip.default_wave, gprs, lds_bytes=lds, scratch_bytes=scratch)
    kernel.stack_entries = stack
    program = program_of(PROLOGUE + text + EPILOGUE + ending, chip.vliw)
    return lanewise.load(write_vliw_object(VliwProgram(chip, [(kernel, program)])))


def rows(*columns, dtype=np.uint32):
    """Each work-item's x, y, z and w, as bits. Those left out are zero."""
    data = np.zeros((max(map(np.size, columns)), 4), dtype)
    for channel, column in enumerate(columns):
        data[:, channel] = column
    return data.view(np.uint32)


def run(text, data, executor="numpy", options=None, **kernel):
    """R2's four channels, each with an element for each work-item."""
    data = data.copy()
    shader = shader_of(text, **kernel)
    shader.run({"data": data}, local=len(data), executor=executor, **(options or {}))
    return data.T
