"""An instruction to its bytes. Whatever the hardware cannot do is refused with the reason."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.isa.formats import dual, graphics, image, memory, scalar, vector
from lanewise.isa.formats.fields import EncodingError, Writer
from lanewise.isa.formats.memory import offset_range
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import SCALAR_FORMATS, VECTOR_ALU_FORMATS, Format, Opcode, opcode_table
from lanewise.isa.targets import Target

__all__ = ["EncodingError", "encode", "encoded_size", "find_opcode", "offset_range"]

_ENCODERS: dict[Format, Callable[[Writer], bytes]] = {
    **dict.fromkeys(SCALAR_FORMATS, scalar.encode),
    **dict.fromkeys(VECTOR_ALU_FORMATS, vector.encode),
    **dict.fromkeys(memory.SEGMENTS, memory.encode_flat),
    **dict.fromkeys([Format.MUBUF, Format.MTBUF], memory.encode_buffer),
    **dict.fromkeys([Format.VINTRP, Format.VINTERP, Format.LDSDIR], graphics.encode_interpolation),
    Format.VOPD: dual.encode,
    Format.SMEM: memory.encode_scalar,
    Format.DS: memory.encode_lds,
    Format.MIMG: image.encode,
    Format.EXP: graphics.encode_export,
}


def find_opcode(name: str, target: Target) -> Opcode:
    opcode = opcode_table(target).get(name)
    if opcode is None:
        raise EncodingError(f"{target} has no instruction {name}")
    return opcode


def encode(instruction: Instruction, target: Target, wave_size: int) -> bytes:
    """The instruction's bytes. A Label or a Distance is encoded as 0, for the layout to fill."""
    opcode = find_opcode(instruction.name, target)
    defs, uses = len(instruction.defs), len(instruction.uses)
    defs_fit = defs == len(opcode.defs) or (not defs and _result_is_optional(opcode))
    if (not defs_fit or uses != len(opcode.uses)) and opcode.format is not Format.VOPD:
        wanted = f"{len(opcode.defs)} results and {len(opcode.uses)} sources"
        raise EncodingError(f"it takes {wanted}, not {defs} and {uses}")
    return _ENCODERS[opcode.format](Writer(instruction, opcode, target, wave_size))


def _result_is_optional(opcode: Opcode) -> bool:
    return "atomic" in opcode.flags and opcode.format is not Format.DS


def encoded_size(instruction: Instruction, target: Target, wave_size: int) -> int:
    return len(encode(instruction, target, wave_size))
