"""Doubles. An instruction takes two or four slots; the last of them reads the low words."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.vliw.mir import Alu, Literal, Part, Source, Temp
from lanewise.backend.vliw.select.modifiers import float_source, float_words, negated
from lanewise.backend.vliw.select.selector import Pieces, Selector
from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT
from lanewise.ir.nodes import Inst
from lanewise.ir.types import B64
from lanewise.isa.vliw.opcodes import Unit

_OPCODES = {
    ops.FADD: "ADD_64",
    ops.FSUB: "ADD_64",
    ops.FMUL: "MUL_64",
    ops.FMA: "FMA_64",
    ops.FMIN: "MIN_64",
    ops.FMAX: "MAX_64",
    ops.FRACT: "FRACT_64",
    ops.LDEXP: "LDEXP_64",
    ops.FREXP_MANTISSA: "FREXP_64",
    ops.FREXP_EXPONENT: "FREXP_64",
    ops.RCP: "RECIP_64",
    ops.RSQ: "RECIPSQRT_64",
    ops.SQRT_APPROX: "SQRT_64",
}
_APPROXIMATIONS = (ops.RCP, ops.RSQ, ops.SQRT_APPROX)
# The slots in which the results come, where those are not x and y.
_RESULT_SLOTS = {ops.FREXP_EXPONENT: (1,), ops.FREXP_MANTISSA: (2, 3)}


def select(s: Selector, inst: Inst) -> Pieces:
    op = inst.op
    if op is ops.FNEG or op is ops.FABS:
        low, high = float_words(s, inst)
        return low.value, s.alu("MOV", high)
    if op is ops.FCONVERT:
        return _convert(s, inst)
    opcode = _OPCODES.get(op, "")
    if op is ops.FMA and opcode not in s.opcodes and inst.flags & CONTRACT:
        opcode = "MULADD_64"
    require(s, opcode, inst)
    operands = [float_words(s, arg, has_abs=op is not ops.FMA) for arg in inst.args]
    if op is ops.FSUB:
        operands[1][1] = negated(operands[1][1])
    elif op is ops.LDEXP:
        operands[1] = [Source(s.atom(inst.args[1]))] * 2
    elif op in _APPROXIMATIONS:
        return _approximate(s, opcode, operands[0][::-1])
    return across_slots(s, opcode, operands, _RESULT_SLOTS.get(op, (0, 1)))


def require(s: Selector, opcode: str, inst: Inst) -> None:
    if opcode not in s.opcodes:
        raise UnsupportedError(f"{s.target.name} has no `{inst.op}` of doubles", inst.location)


def across_slots(
    s: Selector, opcode: str, operands: Sequence[Sequence[Source]], written: Sequence[int]
) -> Pieces:
    """`operands` are each a low and a high word. Gives what the `written` slots compute."""
    lows, highs = ([words[index] for words in operands] for index in (0, 1))
    slots = 2 if s.opcodes[opcode].unit is Unit.PAIR else 4
    if opcode == "FREXP_64":
        return _group(s, opcode, [highs, lows] * 2, written)
    return _group(s, opcode, [*[highs] * (slots - 1), lows], written)


def _group(s: Selector, opcode: str, rows: list[list[Source]], written: Sequence[int]) -> Pieces:
    results = {slot: Temp() for slot in written}
    s.emit(Alu([Part(opcode, results.get(i), list(row), slot=i) for i, row in enumerate(rows)]))
    return tuple(results.values())


def _approximate(s: Selector, opcode: str, sources: list[Source]) -> Pieces:
    """The t slot gives one word at a time: the low one if it writes x, and the high one for y."""
    if not s.chip.has_trans_slot:
        return _group(s, opcode, [sources] * 3, (0, 1))
    words = Temp(), Temp()
    for channel, word in enumerate(words):
        s.emit(Alu([Part(opcode, word, list(sources), slot=channel)]))
    return words


def _convert(s: Selector, inst: Inst) -> Pieces:
    x = inst.args[0]
    if inst.type is B64:
        return _group(s, "FLT32_TO_FLT64", [[float_source(s, x)], [Source(Literal(0))]], (0, 1))
    return across_slots(s, "FLT64_TO_FLT32", [float_words(s, x)], (0,))
