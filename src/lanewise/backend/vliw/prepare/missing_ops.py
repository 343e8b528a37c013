"""Spells out the arithmetic that the chip has no instruction for.

Needs nothing, and also does the work of `lower-arithmetic` on what the back end has added.
Guarantees that each op on words or on doubles has a selection, and that nothing computes on half
floats. Integers keep their widths. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lanewise.backend.vliw.prepare import doubles, exact_floats, float_parts, halves
from lanewise.backend.vliw.prepare.bit_fields import BIT_OPERATIONS
from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT, NO_NAN
from lanewise.ir.nodes import Const, Function, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B16, B32, B64, Type
from lanewise.isa.targets import Target
from lanewise.isa.vliw.opcodes import alu_opcodes
from lanewise.isa.vliw.traits import Traits
from lanewise.passes.context import PassContext
from lanewise.passes.lower_arithmetic import Expansion, expand_all, expansion
from lanewise.passes.lowering import older_chips
from lanewise.passes.lowering.legal import is_legal
from lanewise.passes.lowering.site import Site

_SATURATING = (ops.UADD_SAT, ops.USUB_SAT, ops.SADD_SAT, ops.SSUB_SAT)
_ROUNDING = (ops.FTRUNC, ops.FLOOR, ops.CEIL, ops.RINT)


def expand_missing_ops(function: Function, context: PassContext) -> bool:
    missing = MissingOps(context.options.target)
    return expand_all(function, context, missing.may_stay, missing.expand)


class MissingOps:
    def __init__(self, target: Target) -> None:
        assert target.vliw is not None
        self._target = target
        self._has_fma = target.vliw.has_fma
        self._has_doubles = target.vliw.has_doubles
        self._table = _expansions(target.vliw)

    def may_stay(self, inst: Inst) -> bool:
        return self._expansion_of(inst) is None

    def expand(self, site: Site, inst: Inst) -> Value:
        chosen = self._expansion_of(inst)
        assert chosen is not None
        return chosen(site, inst)

    def _expansion_of(self, inst: Inst) -> Expansion | None:
        op, args = inst.op, inst.args
        if op.evaluator is None:
            return None
        if not self._has_doubles and _computes_on_doubles(inst):
            return self._refuse_doubles
        if not is_legal(inst, self._target):
            return expansion
        if older_chips.computes_on_halves(inst) and (op, B16) not in self._table:
            return older_chips.in_single_precision
        if op is ops.FMA and inst.type is B32:
            is_native = self._has_fma or inst.flags & CONTRACT
            return None if is_native else exact_floats.fused_multiply_add
        if op is ops.FORDERED:
            return None if args[0] is args[1] else _both_ordered
        return self._table.get((op, inst.type if _by_result(inst) else args[0].type))

    def _refuse_doubles(self, _: Site, inst: Inst) -> Value:
        raise UnsupportedError(f"{self._target.name} has no double precision", inst.location)


def _by_result(inst: Inst) -> bool:
    return inst.op is ops.S2F or inst.op is ops.U2F or inst.op is ops.FCONVERT


def _computes_on_doubles(inst: Inst) -> bool:
    op = inst.op
    gives_one = op.result in "Ff" and inst.type is B64
    return gives_one or (op.arguments[0] in "Ff" and inst.args[0].type is B64)


@cache
def _expansions(traits: Traits) -> dict[tuple[Op, Type], Expansion]:
    """By op, and the type of its first argument; or for a conversion to a float, of its result."""
    table: dict[tuple[Op, Type], Expansion] = {
        (ops.IABS, B32): lambda b, inst: b(ops.SMAX, *inst.args, b(ops.ISUB, 0, *inst.args)),
        **{(op, B32): older_chips.saturating for op in _SATURATING},
        **{(op, B16): halves.change_sign for op in (ops.FNEG, ops.FABS)},
        (ops.FCONVERT, B16): halves.round_to_nearest,
        (ops.FMA, B16): exact_floats.half_multiply_add,
        (ops.FDIV, B32): exact_floats.divide,
        (ops.LDEXP, B32): float_parts.scale,
        (ops.FREXP_MANTISSA, B32): float_parts.mantissa,
        (ops.FREXP_EXPONENT, B32): float_parts.exponent,
        **{(ops.FCLASS, type): float_parts.classify for type in (B16, B32, B64)},
        **{(ops.FLG, type): _less_or_greater for type in (B32, B64)},
        (ops.FDIV, B64): doubles.divide,
        (ops.FSAT, B64): doubles.saturate,
        **{(op, B64): older_chips.rounded for op in _ROUNDING},
        **{(op, B64): doubles.from_integer for op in (ops.S2F, ops.U2F)},
        **{(op, B64): doubles.to_integer for op in (ops.F2S, ops.F2U)},
    }
    opcodes = alu_opcodes(traits)
    if "BFE_UINT" not in opcodes:
        table |= {(op, B32): _of_arguments(expand) for op, expand in BIT_OPERATIONS.items()}
    if "FLT16_TO_FLT32" not in opcodes:
        table[halves.FROM_HALF, B32] = halves.widen_by_bits
        table[halves.TO_HALF, B32] = halves.narrow_by_bits
    return table


def _of_arguments(expand: Callable[..., Value]) -> Expansion:
    return lambda b, inst: expand(b, *inst.args)


def _both_ordered(b: Site, inst: Inst) -> Value:
    return b(ops.AND, *(b(ops.FORDERED, arg, arg) for arg in inst.args))


def _less_or_greater(b: Site, inst: Inst) -> Value:
    x, y = inst.args
    if inst.flags & NO_NAN or not (b.float_range(x).nan or b.float_range(y).nan):
        return b(ops.NOT, b(ops.FEQ, x, y))
    if isinstance(y, Const) and y.real == 0:
        return b(ops.FLT, y, b(ops.FABS, x))
    return b(ops.OR, b(ops.FLT, x, y), b(ops.FLT, y, x))
