"""Decoded statements become the instructions that the register machine takes."""

from __future__ import annotations

from lanewise.errors import InputError, Location
from lanewise.frontend.dxbc import opcodes
from lanewise.frontend.dxbc.decode import RawIndex, RawOperand, Statement
from lanewise.frontend.registers.program import XYZW, Condition, Index, Instruction, Operand

_DESCRIPTOR_FILES = ("cb", "t", "u", "s")
_ARRAY_FILES = ("cb", "x", "icb")


def instruction_of(statement: Statement, location: Location, has_ranges: bool) -> Instruction:
    operands = [_operand(raw, has_ranges) for raw in statement.operands]
    inst = Instruction(statement.name, operands, location, offsets=statement.offsets)
    inst.saturate, inst.precise = statement.saturates, statement.is_precise
    inst.controls = dict.fromkeys(statement.controls, "")
    if statement.name in opcodes.CONDITIONAL:
        if not operands:
            raise InputError(f"{statement.name} has nothing to test")
        inst.name = opcodes.CONDITIONAL[statement.name]
        inst.condition = Condition(statement.test, [operands.pop(0)])
    return inst


def _operand(raw: RawOperand, has_ranges: bool) -> Operand:
    operand = Operand(raw.file, absolute=raw.absolute, negated=XYZW * raw.negated)
    if raw.literal:
        operand.file, operand.literal = "literal", (raw.literal * 4)[:4]
        return operand
    if raw.is_mask:
        operand.mask = "".join(letter if letter in raw.letters else "_" for letter in XYZW)
    elif raw.letters:
        operand.swizzle = (raw.letters * 4)[:4]
    else:
        operand.swizzle, operand.mask = "xxxx", "x___"

    indices = [_index(index, has_ranges) for index in raw.indices]
    is_ranged, is_array = has_ranges and raw.file in _DESCRIPTOR_FILES, raw.file in _ARRAY_FILES
    if raw.file == "icb":
        indices.insert(0, Index(0))
    if len(indices) != 1 + is_ranged + is_array and (indices or is_ranged or is_array):
        raise InputError(f"a register of the file {raw.file} cannot have {len(indices)} indices")
    if indices:
        operand.number = indices[0].offset
        operand.element = indices[1] if is_ranged else None
        operand.row = indices[-1] if is_array or indices[0].relative else None
        if indices[0].relative and raw.file not in ("v", "o"):
            raise InputError(f"the file {raw.file} cannot be indexed at run time")
    return operand


def _index(raw: RawIndex, has_ranges: bool) -> Index:
    return Index(raw.offset, _operand(raw.relative, has_ranges) if raw.relative else None)
