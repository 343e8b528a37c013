"""Bytes to an instruction."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lanewise.isa.formats import dual, graphics, image, memory, scalar, vector
from lanewise.isa.formats.fields import DecodingError, Reader
from lanewise.isa.instruction import Instruction
from lanewise.isa.layouts import Layout, layouts
from lanewise.isa.opcodes import SCALAR_FORMATS, VECTOR_ALU_FORMATS, Format, Opcode, opcode_table
from lanewise.isa.targets import Target

__all__ = ["DecodingError", "decode"]

_PREFIX_BITS = 11
_DECODERS: dict[Format, Callable[[Reader, Opcode], Instruction]] = {
    **dict.fromkeys(SCALAR_FORMATS, scalar.decode),
    **dict.fromkeys(VECTOR_ALU_FORMATS, vector.decode),
    **dict.fromkeys(memory.SEGMENTS, memory.decode_flat),
    **dict.fromkeys([Format.MUBUF, Format.MTBUF], memory.decode_buffer),
    **dict.fromkeys([Format.VINTRP, Format.VINTERP, Format.LDSDIR], graphics.decode_interpolation),
    Format.VOPD: dual.decode,
    Format.SMEM: memory.decode_scalar,
    Format.DS: memory.decode_lds,
    Format.MIMG: image.decode,
    Format.EXP: graphics.decode_export,
}


def decode(
    code: bytes | bytearray, offset: int, target: Target, wave_size: int
) -> tuple[Instruction, int]:
    """The instruction at `offset`, and its size. A branch target is an Imm of the raw 16 bits.

    A literal that could have been inline sets its use's bit in the modifier `literal`.
    """
    try:
        return _decode(code, offset, target, wave_size)
    except DecodingError as error:
        starts = range(offset, min(offset + 8, len(code)), 4)
        words = " ".join(code[start : start + 4][::-1].hex() for start in starts)
        message = f"unknown {target} instruction at {offset:#x} ({words}): {error.message}"
        raise DecodingError(message) from None


def _decode(
    code: bytes | bytearray, offset: int, target: Target, wave_size: int
) -> tuple[Instruction, int]:
    word = int.from_bytes(code[offset : offset + 4], "little")
    layout = _layouts_by_prefix(target.generation)[word >> 32 - _PREFIX_BITS]
    if layout is None:
        raise DecodingError("no format starts so")
    reader = Reader(code, offset, layout, target, wave_size)
    key = (layout.name, reader.fields.get("segment", 0), reader.fields.get("op", 0))
    opcode = _opcodes_by_code(target).get(key)
    if opcode is None:
        raise DecodingError(f"Lanewise knows no {layout.name} opcode {key[2]}")
    instruction = _DECODERS[opcode.format](reader, opcode)
    if reader.forced:
        forced = (type.role in reader.forced for type in opcode.uses)
        instruction.modifiers["literal"] = sum(bit << index for index, bit in enumerate(forced))
    return instruction, reader.end - offset


@cache
def _layouts_by_prefix(generation: int) -> list[Layout | None]:
    table: list[Layout | None] = [None] * (1 << _PREFIX_BITS)
    for layout in sorted(layouts(generation).values(), key=lambda layout: len(layout.prefix)):
        if layout.prefix:
            first = layout.fixed_bits >> 32 - _PREFIX_BITS
            count = 1 << _PREFIX_BITS - len(layout.prefix)
            table[first : first + count] = [layout] * count
    return table


@cache
def _opcodes_by_code(target: Target) -> dict[tuple[str, int, int], Opcode]:
    """Each opcode by its layout, its FLAT segment and its number."""
    index: dict[tuple[str, int, int], Opcode] = {}
    for opcode in opcode_table(target).values():
        if opcode.format in memory.SEGMENTS:
            index["FLAT", memory.SEGMENTS.index(opcode.format), opcode.code] = opcode
        elif target.generation >= 12 and opcode.uses and opcode.uses[-1].role == "sampler":
            index["SAMPLE", 0, opcode.code] = opcode
        else:
            index[opcode.format, 0, opcode.code] = opcode
        if opcode.vop3_code is not None:
            index["VOP3", 0, opcode.vop3_code] = opcode
    return index
