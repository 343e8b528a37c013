"""LLVM's target-independent intrinsics."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate import amdgcn, copies
from lanewise.frontend.llvm.translate.arithmetic import integer_op
from lanewise.frontend.llvm.translate.bits import narrow, repack, widen, working_type
from lanewise.frontend.llvm.translate.mapping import arguments, each_element, nothing, unchanged
from lanewise.frontend.opencl.call import Scalar
from lanewise.frontend.opencl.integers import count_zeros, funnel_shift, saturate
from lanewise.frontend.opencl.maths import maths_function, multiply_add
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import FALSE, TRUE, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B16, B32, B64

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler

_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?(i\d+|b?f\d+|p\d+\w*))+$")
_LIBRARY = (
    "sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10 round "
    "copysign"
)
_REDUCTIONS = "iadd imul and or xor smin smax umin umax fadd fmul fmin fmax"
_IGNORED = (
    "lifetime.start lifetime.end assume donothing sideeffect prefetch invariant.end "
    "dbg.declare dbg.value dbg.label dbg.assign experimental.noalias.scope.decl fake.use"
)


def translate_intrinsic(t: FunctionTranslator, symbol: str, inst: Instruction) -> list[Value]:
    name = _TYPE_SUFFIXES.sub("", symbol)
    if name.startswith("llvm.amdgcn."):
        handler = amdgcn.INTRINSICS.get(name.removeprefix("llvm.amdgcn."))
    else:
        handler = _INTRINSICS.get(name.removeprefix("llvm."))
    if handler is None:
        raise UnsupportedError(
            f"the intrinsic {symbol} is not supported; use an OpenCL builtin in its place, or "
            "build a code object with LLVM and load that"
        )
    return handler(t, inst)


def _on_integers(function: Callable[..., Value], any_width: bool = False) -> Handler:
    """`function` takes a builder, the width, and one element of each argument."""

    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        width = _width(t, inst, any_width)
        return each_element(lambda b, *args: function(b, width, *args))(t, inst)

    return handler


def _width(t: FunctionTranslator, inst: Instruction, any_width: bool = False) -> int:
    type = inst.operands[1].type.scalar
    if type.bits > 64 or not (any_width or type.bits in (8, 16, 32, 64)):
        raise UnsupportedError(f"this intrinsic is not supported on {type}")
    return type.bits


def _integer(op: Op) -> Handler:
    count = len(op.arguments)
    return _on_integers(lambda b, width, *args: integer_op(b, op, width, *args[:count]), True)


def _whole(function: Op | Scalar) -> Handler:
    """For one of our own widths."""

    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        _width(t, inst)
        return each_element(function)(t, inst)

    return handler


def _count_zeros(op: Op, b: Builder, x: Value, zero_is_poison: Value) -> Value:
    return b.resize(b(op, x), x.type) if zero_is_poison is TRUE else count_zeros(op, b, x)


def _population(b: Builder, width: int, x: Value) -> Value:
    return narrow(b, b(ops.POPCOUNT, b.resize(x, working_type(width))), width)


def _reverse_bits(b: Builder, width: int, x: Value) -> Value:
    type = working_type(width)
    return narrow(b, b(ops.LSHR, b(ops.BIT_REVERSE, b.resize(x, type)), type.bits - width), width)


def _swap_bytes(b: Builder, width: int, x: Value) -> Value:
    if width == 64:
        low, high = (_swap_bytes(b, 32, half) for half in repack(b, [x], [64], [32, 32]))
        return b(ops.PACK, high, low, type=B64)
    if width == 32:
        by_8, by_24 = (b(ops.FUNNEL_RIGHT, x, x, by) for by in (8, 24))
        return b(ops.BIT_SELECT, 0xFF00FF00, by_8, by_24)
    octets = [8] * (width // 8)
    return repack(b, repack(b, [x], [width], octets)[::-1], octets, [width])[0]


def _three_way(op: Op) -> Handler:
    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        b, width, results = t.b, _width(t, inst, True), []
        for x, y in zip(*arguments(t, inst), strict=True):
            above, below = (b.resize(integer_op(b, op, width, *it), B32) for it in ((y, x), (x, y)))
            results.append(
                narrow(b, b.resize(b(ops.ISUB, above, below), B64, True), inst.type.scalar.bits)
            )
        return results

    return handler


def _overflowed(b: Builder, op: Op, signed: bool, x: Value, y: Value, result: Value) -> Value:
    if op is ops.IMUL:
        expected = b(ops.ASHR, result, x.type.bits - 1) if signed else const(x.type, 0)
        return b(ops.INE, b(ops.SMULHI if signed else ops.UMULHI, x, y), expected)
    if signed:
        fell = b(ops.SLT, result, x)
        return b(ops.XOR, fell, b(ops.SLT, y, 0) if op is ops.IADD else b(ops.SLT, 0, y))
    return b(ops.ULT, result, x) if op is ops.IADD else b(ops.ULT, x, y)


def _with_overflow(op: Op, signed: bool, t: FunctionTranslator, inst: Instruction) -> list[Value]:
    _width(t, inst)
    rows = [(x, y, t.b(op, x, y)) for x, y in zip(*arguments(t, inst), strict=True)]
    return [row[2] for row in rows] + [_overflowed(t.b, op, signed, *row) for row in rows]


def _saturating(signed: bool, t: FunctionTranslator, inst: Instruction) -> list[Value]:
    b, type = t.b, t.shapes.parts(inst.type)[0]
    if type.bits != inst.type.scalar.bits or type.bits < 8:
        raise UnsupportedError(f"a saturating conversion to {inst.type} is not supported")
    op, wide = ops.F2S if signed else ops.F2U, working_type(type.bits)
    return [
        saturate(b, b(op, x, type=wide), signed, type, signed) for x in t.parts(inst.operands[1])
    ]


def _reduction(op: Op) -> Handler:
    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        elements = [element for vector in arguments(t, inst) for element in vector]
        if "F" in op.arguments:
            return [reduce(partial(t.b, op), elements)]
        return [reduce(partial(integer_op, t.b, op, _width(t, inst, True)), elements)]

    return handler


def _library(name: str) -> Handler:
    return each_element(lambda b, *args: maths_function(name)(b, *args))


def _pairs(name: str) -> Handler:
    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        pairs: list[Any] = [maths_function(name)(t.b, x) for x in t.parts(inst.operands[1])]
        firsts, seconds = zip(*pairs, strict=True)
        last = t.shapes.parts(inst.type)[-1]
        return [*firsts, *(t.b.resize(second, last, True) for second in seconds)]

    return handler


def _with_nans(op: Op) -> Handler:
    """IEEE 754's minimum or maximum, in which a NaN wins."""
    return each_element(lambda b, x, y: b(ops.SELECT, b(ops.FORDERED, x, y), b(op, x, y), math.nan))


def _ldexp(b: Builder, x: Value, exponent: Value) -> Value:
    if exponent.type is B64:
        exponent = saturate(b, exponent, True, B32, True)
    return b(ops.LDEXP, x, widen(b, exponent, exponent.type.bits, B32, True))


def _transfer(function: Callable[..., None]) -> Handler:
    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        target, source, size, volatile = inst.operands[1:]
        aligns = inst.detail
        places = [t.place(target, aligns[0])]
        if function is not copies.fill:
            places.append(t.place(source, aligns[1]))
        if t.part(volatile) is TRUE:
            places = [it._replace(access=it.access._replace(volatile=True)) for it in places]
        function(t.b, places[0], places[1] if places[1:] else t.part(source), t.part(size))
        return []

    return handler


_INTRINSICS: dict[str, Handler] = {
    **dict.fromkeys(_IGNORED.split(), nothing),
    **dict.fromkeys(
        ("expect", "expect.with.probability", "ssa.copy", "arithmetic.fence"), unchanged
    ),
    **dict.fromkeys(("launder.invariant.group", "strip.invariant.group"), unchanged),
    **dict.fromkeys(("memcpy", "memcpy.inline"), _transfer(copies.copy)),
    **dict.fromkeys(("memset", "memset.inline"), _transfer(copies.fill)),
    "memmove": _transfer(copies.move),
    "is.constant": lambda t, inst: [FALSE],
    "invariant.start": lambda t, inst: [const(t.shapes.parts(inst.type)[0], 0)],
    "readcyclecounter": lambda t, inst: [t.b(ops.CLOCK)],
    "ptrmask": each_element(lambda b, p, mask: b(ops.AND, p, b.resize(mask, p.type))),
    **{name: _integer(ops.OPS[name]) for name in ("smin", "smax", "umin", "umax")},
    **{f"{it}.sat": _whole(ops.OPS[f"{it}_sat"]) for it in ("sadd", "ssub", "uadd", "usub")},
    **{
        f"{sign}{name}.with.overflow": partial(_with_overflow, ops.OPS[f"i{name}"], sign == "s")
        for name in ("add", "sub", "mul")
        for sign in "su"
    },
    "abs": _integer(ops.IABS),
    "scmp": _three_way(ops.SLT),
    "ucmp": _three_way(ops.ULT),
    "ctlz": _whole(partial(_count_zeros, ops.CLZ)),
    "cttz": _whole(partial(_count_zeros, ops.CTZ)),
    "ctpop": _on_integers(_population, True),
    "bitreverse": _on_integers(_reverse_bits, True),
    "bswap": _on_integers(_swap_bytes, True),
    "fshl": _whole(partial(funnel_shift, left=True)),
    "fshr": _whole(partial(funnel_shift, left=False)),
    **{name: each_element(ops.OPS[name]) for name in ("fabs", "fma", "sqrt", "floor", "ceil")},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), each_element(ops.RINT)),
    **dict.fromkeys(("minnum", "minimumnum"), each_element(ops.FMIN)),
    **dict.fromkeys(("maxnum", "maximumnum"), each_element(ops.FMAX)),
    **{name: _library(name) for name in _LIBRARY.split()},
    **{name: _pairs(name) for name in ("frexp", "sincos", "modf")},
    "minimum": _with_nans(ops.FMIN),
    "maximum": _with_nans(ops.FMAX),
    "trunc": each_element(ops.FTRUNC),
    "fmuladd": each_element(multiply_add),
    "canonicalize": each_element(lambda b, x: b(ops.FMAX, x, x)),
    "ldexp": each_element(_ldexp),
    "powi": _library("pown"),
    "is.fpclass": each_element(ops.FCLASS),
    "fptosi.sat": partial(_saturating, True),
    "fptoui.sat": partial(_saturating, False),
    "convert.to.fp16": each_element(lambda b, x: b(ops.FCONVERT, x, type=B16)),
    "convert.from.fp16": lambda t, inst: [
        t.b(ops.FCONVERT, t.part(inst.operands[1]), type=t.shapes.parts(inst.type)[0])
    ],
    **{
        f"vector.reduce.{name.removeprefix('i')}": _reduction(ops.OPS[name])
        for name in _REDUCTIONS.split()
    },
}
