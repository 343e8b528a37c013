"""32-bit float arithmetic and conversions.

MULADD rounds its product, so it stands for any multiply and add, whatever their flags.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from lanewise.backend.vliw.mir import Alu, Literal, Part, Source, Temp
from lanewise.backend.vliw.prepare.chains import DOT4
from lanewise.backend.vliw.prepare.halves import FROM_HALF, TO_HALF
from lanewise.backend.vliw.select import doubles
from lanewise.backend.vliw.select.modifiers import float_source, needs_abs, negated
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, as_sources
from lanewise.ir import floats, ops
from lanewise.ir.flags import CONTRACT, NO_SIGNED_ZERO
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B64

_PLAIN = {
    ops.FMIN: "MIN_DX10",
    ops.FMAX: "MAX_DX10",
    ops.FLOOR: "FLOOR",
    ops.CEIL: "CEIL",
    ops.FTRUNC: "TRUNC",
    ops.RINT: "RNDNE",
    ops.FRACT: "FRACT",
    ops.RCP: "RECIP_IEEE",
    ops.RSQ: "RECIPSQRT_IEEE",
    ops.SQRT_APPROX: "SQRT_IEEE",
    ops.EXP2: "EXP_IEEE",
    ops.LOG2: "LOG_IEEE",
}
_OUTPUT_MODIFIERS = {2.0: 1, 4.0: 2, 0.5: 3}
_MOST_TURNS = 256  # That SIN and COS take.


def _select(s: Selector, inst: Inst) -> Pieces:
    if inst.type is B64 or inst.args[0].type is B64:
        return doubles.select(s, inst)
    if inst.op is ops.FSAT and inst.args[0].op is DOT4 and _only_for(inst.args[0], inst):
        return _dot_product(s, inst.args[0], clamp=True)
    part = _FORMS[inst.op](s, inst)
    part.result = result = Temp()
    s.emit(Alu([part]))
    return (result,)


def _part(opcode: str, *sources: Source | Temp | int) -> Part:
    return Part(opcode, None, as_sources(sources))


def _literal(number: float) -> Source:
    return Source(Literal(floats.to_bits(number, 32)))


def _plain(s: Selector, inst: Inst) -> Part:
    return _part(_PLAIN[inst.op], *(float_source(s, arg) for arg in inst.args))


def _only_for(value: Value, user: Inst) -> bool:
    return isinstance(value, Inst) and value.block is user.block and len(value.users) == 1


def _absorbed(s: Selector, value: Value, user: Inst) -> Part | None:
    """The instruction for a float that nothing else needs, for the user to finish."""
    if not isinstance(value, Inst) or not _only_for(value, user):
        return None
    if value.op not in _FORMS or value.op in _INTEGER_RESULTS or value.args[0].type is B64:
        return None
    return _FORMS[value.op](s, value)


def _saturate(s: Selector, inst: Inst) -> Part:
    part = _absorbed(s, inst.args[0], inst) or _part("MOV", float_source(s, inst.args[0]))
    part.clamp = True
    return part


def _factors(product: Value) -> tuple[str, Value, Value]:
    """With the opcode's suffix. Plain MUL itself makes zero of zero times anything."""
    a, b = product.args
    if isinstance(product, Inst) and product.flags & NO_SIGNED_ZERO and a.op is b.op is ops.SELECT:
        x, y = a.args[2], b.args[2]
        if _is_zero_with(a, y) and _is_zero_with(b, x):
            return "", x, y
    return "_IEEE", a, b


def _is_zero_with(choice: Value, other: Value) -> bool:
    test, chosen, _ = choice.args
    is_test = test.op is ops.FEQ and _unsigned(test.args[0]) is _unsigned(other)
    return is_test and all(isinstance(it, Const) and it.real == 0 for it in (test.args[1], chosen))


def _unsigned(value: Value) -> Value:
    while value.op in (ops.FNEG, ops.FABS):
        value = value.args[0]
    return value


def _multiply(s: Selector, inst: Inst) -> Part:
    suffix, x, y = _factors(inst)
    if isinstance(y, Const) and y.real in _OUTPUT_MODIFIERS:
        part = _absorbed(s, x, inst)
        if part and len(part.sources) < 3 and not (part.clamp or part.omod):
            part.omod = _OUTPUT_MODIFIERS[y.real]
            return part
    return _part(f"MUL{suffix}", float_source(s, x), float_source(s, y))


def _add(s: Selector, inst: Inst) -> Part:
    signs = (False, inst.op is ops.FSUB)
    terms = list(zip(inst.args, signs, strict=True))
    for (product, is_taken), (other, other_is_taken) in (terms[::-1], terms):
        if _is_worth_fusing(product, inst) and not needs_abs(other):
            suffix, x, y = _factors(product)
            first, addend = _signed(s, x, is_taken), _signed(s, other, other_is_taken)
            return _part(f"MULADD{suffix}", first, float_source(s, y), addend)
    return _part("ADD", *(_signed(s, value, is_taken) for value, is_taken in terms))


def _signed(s: Selector, value: Value, is_negated: bool) -> Source:
    source = float_source(s, value)
    return negated(source) if is_negated else source


def _is_worth_fusing(product: Value, total: Inst) -> bool:
    if not isinstance(product, Inst) or product.op is not ops.FMUL:
        return False
    return not any(map(needs_abs, _factors(product)[1:])) and all(
        user.op in (ops.FADD, ops.FSUB) and user.block is product.block and count == 1
        for user, count in product.users.items()
    )


def _fused(s: Selector, inst: Inst) -> Part:
    """Only MULADD can go in the t slot."""
    opcode = "MULADD_IEEE" if inst.flags & CONTRACT else "FMA"
    return _part(opcode, *(float_source(s, arg, has_abs=False) for arg in inst.args))


def _circular(s: Selector, inst: Inst) -> Part:
    turns = float_source(s, inst.args[0])
    size = s.known.floats.of(inst.args[0]).magnitude
    if s.chip.sine_takes_radians:
        if size > 0.5:
            turns = Source(s.alu("ADD", turns, Source(s.alu("RNDNE", turns), neg=True)))
        turns = Source(s.alu("MUL_IEEE", turns, _literal(math.tau)))
    elif size > _MOST_TURNS:
        turns = Source(s.alu("FRACT", turns))
    return _part("SIN" if inst.op is ops.SIN_TURNS else "COS", turns)


def _to_integer(s: Selector, inst: Inst) -> Part:
    """In a vector slot, a conversion rounds as other instructions do."""
    x = inst.args[0]
    if inst.op is ops.F2S and x.op is ops.FLOOR and "FLT_TO_INT_FLOOR" in s.opcodes:
        return _part("FLT_TO_INT_FLOOR", float_source(s, x.args[0]))
    opcode, source = "FLT_TO_INT" if inst.op is ops.F2S else "FLT_TO_UINT", float_source(s, x)
    if "FLT_TO_INT_FLOOR" in s.opcodes:
        bounds = s.known.floats.of(x)
        if inst.op is ops.F2S and bounds.low >= 0:
            opcode = "FLT_TO_INT_FLOOR"
        elif not bounds.integral:
            source = Source(s.alu("TRUNC", source))
    return _part(opcode, source)


def _from_integer(s: Selector, inst: Inst) -> Part:
    """A byte has a conversion of its own, which does not need the t slot."""
    x = inst.args[0]
    if "UBYTE0_FLT" in s.opcodes and s.known.unsigned_bits(x, inst.block) <= 8:
        word, index = _byte_of(x)
        return _part(f"UBYTE{index}_FLT", Source(s.atom(word)))
    return _part("INT_TO_FLT" if inst.op is ops.S2F else "UINT_TO_FLT", Source(s.atom(x)))


def _byte_of(value: Value) -> tuple[Value, int]:
    numbers = [arg.bits if isinstance(arg, Const) else None for arg in value.args[1:]]
    if value.op is ops.AND and numbers == [0xFF]:
        return value.args[0], 0
    if value.op is ops.LSHR or (value.op is ops.UBFE and numbers[1] == 8):
        for index in range(4):
            if numbers[0] == 8 * index:
                return value.args[0], index
    return value, 0


def _dot_product(s: Selector, inst: Value, clamp: bool = False) -> Pieces:
    """Every slot gets the sum. Taking turns spreads the results over the channels."""
    result, chosen = Temp(), len(s.operations) % 4
    sources = [float_source(s, arg) for arg in inst.args]
    parts = [Part("DOT4_IEEE", None, sources[2 * at :][:2], clamp, slot=at) for at in range(4)]
    parts[chosen].result = result
    s.emit(Alu(parts))
    return (result,)


_INTEGER_RESULTS = (ops.F2S, ops.F2U, TO_HALF)
_FORMS: dict[Op, Callable[[Selector, Inst], Part]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys((ops.FNEG, ops.FABS), lambda s, inst: _part("MOV", float_source(s, inst))),
    **dict.fromkeys((ops.FADD, ops.FSUB), _add),
    **dict.fromkeys((ops.SIN_TURNS, ops.COS_TURNS), _circular),
    **dict.fromkeys((ops.F2S, ops.F2U), _to_integer),
    **dict.fromkeys((ops.S2F, ops.U2F), _from_integer),
    ops.FMUL: _multiply,
    ops.FMA: _fused,
    ops.FSAT: _saturate,
    FROM_HALF: lambda s, inst: _part("FLT16_TO_FLT32", Source(s.atom(inst.args[0]))),
    TO_HALF: lambda s, inst: _part("FLT32_TO_FLT16", float_source(s, inst.args[0])),
}

HANDLERS: Handlers = {
    **dict.fromkeys(_FORMS, _select),
    DOT4: _dot_product,
    **dict.fromkeys(
        (ops.FCONVERT, ops.LDEXP, ops.FREXP_MANTISSA, ops.FREXP_EXPONENT), doubles.select
    ),
}
