"""The words that the listing and the parser share. docs/vliw-assembly.md describes the syntax."""

from __future__ import annotations

import re
import struct
from typing import Final

from lanewise.errors import InputError
from lanewise.isa.vliw.alu import INLINE_CONSTANTS, TRANS, Kind, Predicate, Source, constant
from lanewise.isa.vliw.control import Export, MemoryWrite, RatWrite
from lanewise.isa.vliw.fetch import GlobalShare, MemoryRead, TextureFetch, VertexFetch
from lanewise.isa.vliw.ports import TRANS_CYCLES, VECTOR_CYCLES

SWIZZLE_LETTERS: Final = "xyzw01?_"
SCALES: Final = ("", "*2", "*4", "/2")
INDEX_NAMES: Final = ("AR", "AR_Y", "AR_Z", "AR_W", "LOOP", "GLOBAL", "GLOBAL_AR")
EXPORT_NAMES: Final = ("PIXEL", "POS", "PARAM")
PREDICATES: Final = {Predicate.ZERO: "if_clear", Predicate.ONE: "if_set"}
ALU_FLAGS: Final = ("clamp", "update_predicate", "update_exec_mask", "spare_zeros")
UNWRITTEN: Final = "____"
FLOAT: Final = r"-?(?:\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)"
NUMBER: Final = rf"(?:-?0x[\da-fA-F]+|{FLOAT}|-?\d+)"

# The fields that an instruction's operands hold. The others follow as modifiers.
_FETCH: Final = ("register", "swizzle", "source")
OPERAND_FIELDS: Final[dict[type, tuple[str, ...]]] = {
    TextureFetch: (*_FETCH, "source_swizzle", "resource", "sampler"),
    VertexFetch: (*_FETCH, "source_channel", "resource"),
    MemoryRead: (*_FETCH, "source_channel"),
    GlobalShare: (*_FETCH, "source_swizzle"),
    Export: ("kind", "base", "register", "swizzle"),
    MemoryWrite: ("array_base", "register", "mask", "indexed"),
    RatWrite: ("rat", "register", "mask", "indexed"),
}
_SIGN: Final = 1 << 31


def swizzle_names(slot: int) -> list[str]:
    prefix, table = ("SCL", TRANS_CYCLES) if slot == TRANS else ("VEC", VECTOR_CYCLES)
    return [f"{prefix}_{first}{second}{third}" for first, second, third in table]


def number_bits(text: str) -> int:
    try:
        if re.fullmatch(FLOAT, text):
            return int.from_bytes(struct.pack("<f", float(text)), "little")
        value = int(text, 16 if "x" in text else 10)
    except (OverflowError, ValueError):
        value = 1 << 32
    if not -_SIGN <= value < 1 << 32:
        raise InputError("it does not fit in 32 bits")
    return value % (1 << 32)


def number_source(text: str) -> Source:
    """What a bare number means: an inline constant where one will do."""
    bits = number_bits(text)
    if re.fullmatch(FLOAT, text) and bits ^ _SIGN in INLINE_CONSTANTS:
        return Source(Kind.INLINE, bits ^ _SIGN, neg=True)
    return constant(bits)
