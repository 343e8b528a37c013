"""The hardware's codes for registers and constants."""

from __future__ import annotations

import struct
from functools import cache

from lanewise.isa.instruction import (
    EXEC,
    EXECZ,
    FLAT_SCRATCH,
    M0,
    NULL,
    SCC,
    SHARED_BASE,
    TTMP0,
    VCC,
    VCCZ,
)
from lanewise.isa.opcodes import Kind, OperandType
from lanewise.isa.targets import Feature, Target

LITERAL_CODE = 255
FIRST_FLOAT_CODE = 240
INLINE_FLOATS = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532)
INLINE_INTEGERS = {128 + value: value for value in range(65)} | {192 + n: -n for n in range(1, 17)}
_DWORD = 0xFFFF_FFFF


def is_inline(bits: int, type: OperandType | int, target: Target) -> bool:
    """Whether an operand of this type or width holds `bits` without a literal.

    For a bare width of 16 only the integers count, as the floats depend on the operand's type.
    """
    if isinstance(type, int):
        type = OperandType(Kind.SOURCE, type)
    return bits in inline_codes(type, target)


@cache
def inline_codes(type: OperandType, target: Target) -> dict[int, int]:
    """The code of each bit pattern that the operand can hold inline."""
    codes = {}
    for code, bits in inline_values(type, target).items():
        if code < FIRST_FLOAT_CODE or type.bits != 16 or type.is_float:
            codes[bits] = code
    return codes


@cache
def inline_values(type: OperandType, target: Target) -> dict[int, int]:
    """The bit pattern that the operand sees for each inline code."""
    mask = (1 << type.bits) - 1
    values = {code: value & mask for code, value in INLINE_INTEGERS.items()}
    floats = INLINE_FLOATS if target.has(Feature.INLINE_INVERSE_TWO_PI) else INLINE_FLOATS[:-1]
    for code, value in enumerate(floats, FIRST_FLOAT_CODE):
        values[code] = float_bits(value, type) & mask
    return values


def float_bits(value: float, type: OperandType) -> int:
    """`value` in the operand's float format. Narrow integer operands take single precision."""
    half = type.is_float and (type.bits == 16 or type.packed)
    code = "<e" if half else "<d" if type.bits == 64 else "<f"
    return int.from_bytes(struct.pack(code, value), "little")


def literal_value(dword: int, type: OperandType) -> int:
    """The bit pattern that the operand sees for a literal."""
    if type.bits != 64:
        return dword & ((1 << type.bits) - 1)
    if type.is_float:
        return dword << 32
    return dword | _DWORD << 32 if type.signed and dword >> 31 else dword


def literal_dword(bits: int, type: OperandType) -> int | None:
    """The literal that gives the operand `bits`, if there is one."""
    dword = (bits >> 32 if type.bits == 64 and type.is_float else bits) & _DWORD
    return dword if literal_value(dword, type) == bits else None


@cache
def scalar_codes(target: Target) -> dict[int, int]:
    """The chip's code for each scalar register that it has, by our number for it."""
    generation = target.generation
    sgprs = 104 if generation < 8 else 102 if generation < 10 else 106
    same = [*range(sgprs), VCC, VCC + 1, M0, EXEC, EXEC + 1, SCC]
    if generation < 11:
        same += [VCCZ, EXECZ]
    if generation >= 9:
        same += range(SHARED_BASE, SHARED_BASE + 4)
    codes = {number: number for number in same}
    first_ttmp = 112 if generation < 9 else TTMP0
    codes |= {TTMP0 + index: code for index, code in enumerate(range(first_ttmp, 124))}
    if 7 <= generation <= 9:
        codes |= {FLAT_SCRATCH: sgprs, FLAT_SCRATCH + 1: sgprs + 1}
    if target.has(Feature.NULL_REGISTER):
        codes |= {M0: 125, NULL: 124} if generation >= 11 else {NULL: 125}
    return codes


@cache
def scalar_numbers(target: Target) -> dict[int, int]:
    return {code: number for number, code in scalar_codes(target).items()}
