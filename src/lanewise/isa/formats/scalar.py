"""The scalar ALU and program control formats, and the counters of s_waitcnt."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.isa.formats.fields import EncodingError, Reader, Writer
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import Opcode
from lanewise.isa.targets import Target

_Counters = Mapping[str, tuple[tuple[int, int], ...]]

# The pieces of each counter as (first bit, width), low piece first.
_GFX6_COUNTERS: _Counters = {"vmcnt": ((0, 4),), "expcnt": ((4, 3),), "lgkmcnt": ((8, 4),)}
_GFX9_COUNTERS = {**_GFX6_COUNTERS, "vmcnt": ((0, 4), (14, 2))}
_GFX10_COUNTERS = {**_GFX9_COUNTERS, "lgkmcnt": ((8, 6),)}
_GFX11_COUNTERS = {"vmcnt": ((10, 6),), "expcnt": ((0, 3),), "lgkmcnt": ((4, 6),)}


def _counters(target: Target) -> _Counters:
    if target.generation >= 11:
        return _GFX11_COUNTERS
    return {9: _GFX9_COUNTERS, 10: _GFX10_COUNTERS}.get(target.generation, _GFX6_COUNTERS)


def counter_limits(target: Target) -> dict[str, int]:
    """The largest value of each s_waitcnt counter, which means that it is not waited for."""
    return {
        name: (1 << sum(width for _, width in pieces)) - 1
        for name, pieces in _counters(target).items()
    }


def pack_counters(counts: dict[str, int], target: Target) -> int:
    bits = 0
    for name, limit in counter_limits(target).items():
        count = counts.get(name, limit)
        if not 0 <= count <= limit:
            raise EncodingError(f"must be from 0 to {limit}", name)
        for shift, width in _counters(target)[name]:
            count, piece = divmod(count, 1 << width)
            bits |= piece << shift
    return bits


def unpack_counters(bits: int, target: Target) -> dict[str, int]:
    counts = {}
    for name, limit in counter_limits(target).items():
        count = 0
        for shift, width in reversed(_counters(target)[name]):
            count = count << width | bits >> shift & (1 << width) - 1
        if count != limit:
            counts[name] = count
    return counts


def encode(writer: Writer) -> bytes:
    layout = writer.layouts[writer.opcode.format]
    modifiers = writer.instruction.modifiers
    if writer.opcode.name == "s_waitcnt":
        writer.fields["imm"] = pack_counters(modifiers, writer.target)
        writer.take_modifiers(layout, modifiers, tuple(_GFX6_COUNTERS))
    elif modifiers:
        writer.take_modifiers(layout, modifiers, ("literal",))
    for operand, type in writer.operands():
        writer.put(operand, type)
    return writer.finish(layout)


def decode(reader: Reader, opcode: Opcode) -> Instruction:
    if opcode.name == "s_waitcnt":
        counts = unpack_counters(reader.fields["imm"], reader.target)
        return Instruction(opcode.name, modifiers=counts)
    defs = tuple(map(reader.get, opcode.defs))
    return Instruction(opcode.name, defs, tuple(map(reader.get, opcode.uses)))
