"""Folds the instructions that feed a vector op into its source modifiers: neg, abs, SDWA, DPP."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.mir import Virtual
from lanewise.backend.gcn.select.emitter import Source, constant_of, is_vector
from lanewise.backend.gcn.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.types import B1, B16, B32, B64
from lanewise.isa.opcodes import Format, Kind, Opcode
from lanewise.isa.operands import is_inline
from lanewise.isa.targets import Feature

WORD_1 = 5

_MAY_FOLD = frozenset(
    {ops.FNEG, ops.FABS, ops.ZEXT, ops.SEXT, ops.AND, ops.LSHR, ops.ASHR, ops.UBFE, ops.SBFE}
    | {machine.DPP}
)


class Field(NamedTuple):
    """An aligned byte or word of a dword."""

    source: Value
    offset: int
    bits: int
    signed: bool = False

    @property
    def select(self) -> int:
        return self.offset // 8 if self.bits == 8 else 4 + self.offset // 16


class Signed(NamedTuple):
    value: Value
    negated: bool
    absolute: bool


def strip_sign(value: Value) -> Signed:
    negated = absolute = False
    while value.op is ops.FNEG or value.op is ops.FABS:
        if value.op is ops.FABS:
            absolute = True
        elif not absolute:
            negated = not negated
        value = value.args[0]
    return Signed(value, negated, absolute)


def narrow_field(value: Value) -> Field:
    """Where the bits of an 8- or 16-bit value already are, or else the value itself."""
    bits, offset = value.type.bits, 0
    while value.args and value.args[0].type is not B64:
        if value.op is ops.HIGH:
            offset += value.type.bits
        elif value.op is ops.LSHR and isinstance(by := value.args[1], Const):
            if by.bits % bits or offset + by.bits + bits > value.type.bits:
                break
            offset += by.bits
        elif value.op is not ops.TRUNC:
            break
        value = value.args[0]
    return Field(value, offset, bits)


def extended_field(s: Selector, value: Value) -> Field | None:
    """The byte or word that a 32-bit value is an extension of."""
    op, args = value.op, value.args
    if value.type is not B32 or not args or args[0].type is B1:
        return None
    if op is ops.ZEXT or op is ops.SEXT:
        if s.extended.get(args[0]) is op:
            return None
        return narrow_field(args[0])._replace(signed=op is ops.SEXT)
    numbers = [arg.bits for arg in args[1:] if isinstance(arg, Const)]
    if not numbers or len(numbers) != len(args) - 1:
        return None
    if op is ops.AND and numbers[0] in (0xFF, 0xFFFF):
        return Field(args[0], 0, numbers[0].bit_length())
    if op in (ops.LSHR, ops.ASHR) and numbers[0] in (16, 24):
        return Field(args[0], numbers[0], 32 - numbers[0], op is ops.ASHR)
    if op in (ops.UBFE, ops.SBFE) and numbers[1] in (8, 16):
        aligned = numbers[0] % numbers[1] == 0 and numbers[0] < 32
        return Field(args[0], numbers[0], numbers[1], op is ops.SBFE) if aligned else None
    return None


def vector_op(s: Selector, name: str, *operands: Source, **modifiers: int) -> Virtual:
    """Emit a vector instruction with all that its operands' modifiers can absorb."""
    for operand in operands:
        if isinstance(operand, Inst) and (operand.op in _MAY_FOLD or operand.type is B16):
            return _with_folded_operands(s, name, operands, modifiers)
    return s.valu(name, *operands, **modifiers)


def _with_folded_operands(
    s: Selector, name: str, operands: tuple[Source, ...], modifiers: dict[str, int]
) -> Virtual:
    opcode, sources = s.opcode_for(name), list(operands)
    if "dpp" in opcode.flags and not modifiers and _fold_dpp(s, opcode, sources, modifiers):
        return s.valu(name, *sources, **modifiers)
    fields: dict[int, Field] = {}
    for index, (source, type) in enumerate(zip(operands, opcode.uses, strict=True)):
        if not isinstance(source, Inst):
            continue
        value: Value = source
        if type.is_float and type.bits == source.type.bits:
            value, negated, absolute = strip_sign(source)
            sources[index] = value
            _toggle(modifiers, "neg", index, negated)
            _toggle(modifiers, "abs", index, absolute)
        if type.bits == 16 and value.type.bits == 16 and narrow_field(value).offset:
            fields[index] = narrow_field(value)
        elif type.bits == 32 and not type.is_float and (field := extended_field(s, value)):
            fields[index] = field
    if fields:
        _fold_fields(s, opcode, sources, modifiers, fields)
    return s.valu(name, *sources, **modifiers)


def _toggle(modifiers: dict[str, int], name: str, index: int, on: bool) -> None:
    if bits := modifiers.pop(name, 0) ^ on << index:
        modifiers[name] = bits


def _plain_operands(opcode: Opcode) -> bool:
    """The short encodings can name no mask but VCC, which the allocator does not promise."""
    return all(type.kind is not Kind.MASK for type in (*opcode.uses, *opcode.defs[1:]))


def _fold_fields(
    s: Selector,
    opcode: Opcode,
    sources: list[Source],
    modifiers: dict[str, int],
    fields: dict[int, Field],
) -> None:
    if "op_sel" in opcode.flags:
        for index, field in fields.items():
            if opcode.uses[index].bits == 16:
                sources[index] = field.source
                _toggle(modifiers, "op_sel", index, True)
        return
    if "sdwa" not in opcode.flags or not _plain_operands(opcode):
        return
    if not s.target.has(Feature.SDWA_SCALAR):
        after = [fields[i].source if i in fields else source for i, source in enumerate(sources)]
        if opcode.format is Format.VOPC or not all(is_vector(s.pieces(x)) for x in after):
            return
    for source, type in zip(sources, opcode.uses, strict=True):
        bits = constant_of(s.pieces(source))
        if bits is not None and not is_inline(bits & (1 << type.bits) - 1, type, s.target):
            return
    for index, field in fields.items():
        if constant_of(s.pieces(field.source)) is None:
            sources[index] = field.source
            modifiers[f"src{index}_sel"] = field.select
            _toggle(modifiers, "sext", index, field.signed)


def _fold_dpp(
    s: Selector, opcode: Opcode, sources: list[Source], modifiers: dict[str, int]
) -> bool:
    if opcode.format not in (Format.VOP1, Format.VOP2) or not _plain_operands(opcode):
        return False
    for index, move in enumerate(sources[: 1 + ("commutative" in opcode.flags)]):
        if isinstance(move, Inst) and s.foldable(move, machine.DPP) and fills_with_zero(move):
            others = sources[:index] + sources[index + 1 :]
            if all(is_vector(s.pieces(other)) and other is not move for other in others):
                sources[:] = s.vector(move.args[0]), *others
                modifiers.update(dpp_ctrl=move.attr.control, bound_ctrl=1)
                return True
    return False


def fills_with_zero(move: Inst) -> bool:
    """Whether `bound_ctrl` can stand for the DPP move's second argument."""
    fill = move.args[1]
    return isinstance(fill, Const) and fill.bits == 0 and move.attr.row_mask == 15
