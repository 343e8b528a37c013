"""Arithmetic, comparisons, conversions, and the instructions that only rearrange parts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import pick
from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate import wide
from lanewise.frontend.llvm.translate.bits import narrow, repack, widen, working_type
from lanewise.frontend.llvm.translate.shapes import container
from lanewise.frontend.llvm.types import Kind
from lanewise.frontend.opencl.maths import maths_function
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import FALSE, TRUE, Const, Value, const, undef
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B32

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler

_BITWISE = {"and": ops.AND, "or": ops.OR, "xor": ops.XOR}
_INTEGER = {
    "add": ops.IADD,
    "sub": ops.ISUB,
    "mul": ops.IMUL,
    "udiv": ops.UDIV,
    "sdiv": ops.SDIV,
    "urem": ops.UREM,
    "srem": ops.SREM,
    "shl": ops.SHL,
    "lshr": ops.LSHR,
    "ashr": ops.ASHR,
}
_SIGNED = frozenset({ops.SDIV, ops.SREM, ops.ASHR, ops.SLT, ops.SLE, ops.SMIN, ops.SMAX, ops.IABS})
_SHIFTS = frozenset({ops.SHL, ops.LSHR, ops.ASHR})
_FLOAT = {"fadd": ops.FADD, "fsub": ops.FSUB, "fmul": ops.FMUL, "fdiv": ops.FDIV, "fneg": ops.FNEG}
# The op, and whether its arguments change places.
_INTEGER_PREDICATES = {
    "eq": (ops.IEQ, False),
    "ne": (ops.INE, False),
    **{name: (ops.OPS[name], False) for name in ("ult", "ule", "slt", "sle")},
    **{name.replace("l", "g"): (ops.OPS[name], True) for name in ("ult", "ule", "slt", "sle")},
}
_ORDERED = {
    "oeq": (ops.FEQ, False),
    "olt": (ops.FLT, False),
    "ole": (ops.FLE, False),
    "ogt": (ops.FLT, True),
    "oge": (ops.FLE, True),
    "one": (ops.FLG, False),
    "ord": (ops.FORDERED, False),
}
_NEGATION_OF = {
    "une": "oeq",
    "uge": "olt",
    "ugt": "ole",
    "ule": "ogt",
    "ult": "oge",
    "ueq": "one",
    "uno": "ord",
}


def integer_op(b: Builder, op: Op, width: int, *args: Value, flags: int = 0) -> Value:
    """Apply `op` to integers of any width up to 64."""
    is_odd = width != args[0].type.bits or width == 1
    if is_odd:
        flags = 0
        args = tuple(widen(b, arg, width, working_type(width), op in _SIGNED) for arg in args)
    if op in _SHIFTS:
        args = args[0], b.resize(args[1], B32)
    result = b(op, *args, flags=flags)
    return narrow(b, result, width) if is_odd and result.type is not B1 else result


def _integer(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    width, (xs, ys) = inst.type.scalar.bits, map(t.parts, inst.operands)
    if width > 64:
        return wide.each(inst.type, partial(wide.arithmetic, t.b, inst.opcode, inst.type), xs, ys)
    op = _INTEGER[inst.opcode]
    return [integer_op(t.b, op, width, *it, flags=inst.flags) for it in zip(xs, ys, strict=True)]


def _bitwise(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    op = _BITWISE[inst.opcode]
    return [
        t.b(ops.NOT, x) if op is ops.XOR and y is const(y.type, -1) else t.b(op, x, y)
        for x, y in zip(*map(t.parts, inst.operands), strict=True)
    ]


def _float(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    op = _FLOAT[inst.opcode]
    return [t.b(op, *args) for args in zip(*map(t.parts, inst.operands), strict=True)]


def _frem(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    fmod = maths_function("fmod")
    return [fmod(t.b, *args) for args in zip(*map(t.parts, inst.operands), strict=True)]


def compare_integers(b: Builder, predicate: str, width: int, x: Value, y: Value) -> Value:
    op, swapped = _INTEGER_PREDICATES[predicate]
    return integer_op(b, op, width, y, x) if swapped else integer_op(b, op, width, x, y)


def compare_floats(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    if predicate in ("true", "false"):
        return TRUE if predicate == "true" else FALSE
    if predicate in _NEGATION_OF:
        return b(ops.NOT, compare_floats(b, _NEGATION_OF[predicate], x, y))
    op, swapped = _ORDERED[predicate]
    return b(op, y, x) if swapped else b(op, x, y)


def _icmp(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    type, (xs, ys) = inst.operands[0].type, map(t.parts, inst.operands)
    width = type.scalar.bits or xs[0].type.bits
    if width > 64:
        op, swapped = _INTEGER_PREDICATES[inst.detail]
        xs, ys = (ys, xs) if swapped else (xs, ys)
        return wide.each(type, partial(wide.compare, t.b, op, type), xs, ys)
    return [compare_integers(t.b, inst.detail, width, *it) for it in zip(xs, ys, strict=True)]


def _fcmp(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    pairs = zip(*map(t.parts, inst.operands), strict=True)
    return [compare_floats(t.b, inst.detail, x, y) for x, y in pairs]


def _select(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    conditions, xs, ys = map(t.parts, inst.operands)
    each = len(xs) // len(conditions)
    t.check_alike(xs, [y.type for y in ys])
    pairs = enumerate(zip(xs, ys, strict=True))
    return [t.b(ops.SELECT, conditions[index // each], x, y) for index, (x, y) in pairs]


def _resize(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    source, parts = inst.operands[0].type, t.parts(inst.operands[0])
    old, new, signed = source.scalar.bits, inst.type.scalar.bits, inst.opcode == "sext"
    if max(old, new) > 64:
        return wide.each(source, partial(wide.resize, t.b, old, new, signed), parts)
    if new > old:
        parts = [widen(t.b, part, old, container(new), signed) for part in parts]
    return [narrow(t.b, part, new) for part in parts]


def _conversion(convert: Callable[[Builder, Value, int, int], Value]) -> Handler:
    def handler(t: FunctionTranslator, inst: Instruction) -> list[Value]:
        old, new = inst.operands[0].type.scalar.bits, inst.type.scalar.bits
        if max(old, new) > 64:
            raise UnsupportedError(f"{inst.opcode} on more than 64 bits is not supported")
        return [convert(t.b, part, old, new) for part in t.parts(inst.operands[0])]

    return handler


def _to_float(op: Op) -> Handler:
    def convert(b: Builder, x: Value, old: int, new: int) -> Value:
        return b(op, widen(b, x, old, working_type(old), op is ops.S2F), type=container(new))

    return _conversion(convert)


def _to_integer(op: Op) -> Handler:
    return _conversion(lambda b, x, _, new: narrow(b, b(op, x, type=working_type(new)), new))


def _bitcast(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    parts = t.parts(inst.operands[0])
    if inst.type.scalar.kind is Kind.POINTER:
        return parts
    old, new = t.shapes.widths(inst.operands[0].type), t.shapes.widths(inst.type)
    return parts if old == new else repack(t.b, parts, old, new)


def _extractelement(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    vector, index = inst.operands[0], t.b.resize(t.part(inst.operands[1]), B32)
    parts = t.parts(vector)
    limbs = len(parts) // vector.type.count
    if isinstance(index, Const) and index.bits < vector.type.count:
        return parts[limbs * index.bits : limbs * (index.bits + 1)]
    return [pick(t.b, parts[limb::limbs], index) for limb in range(limbs)]


def _insertelement(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    parts, new = t.parts(inst.operands[0]), t.parts(inst.operands[1])
    index, limbs = t.b.resize(t.part(inst.operands[2]), B32), len(new)
    if isinstance(index, Const) and index.bits < inst.type.count:
        return parts[: limbs * index.bits] + new + parts[limbs * (index.bits + 1) :]
    return [
        t.b(ops.SELECT, t.b(ops.IEQ, index, at // limbs), new[at % limbs], old)
        for at, old in enumerate(parts)
    ]


def _shufflevector(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    first, second, mask = map(t.parts, inst.operands)
    parts, limbs = first + second, len(first) // inst.operands[0].type.count
    return [
        parts[at.bits * limbs + limb] if isinstance(at, Const) else undef(parts[limb].type)
        for at in mask
        for limb in range(limbs)
    ]


def _extractvalue(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    return t.parts(inst.operands[0])[t.shapes.span(inst.operands[0].type, inst.detail)]


def _insertvalue(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    parts = list(t.parts(inst.operands[0]))
    parts[t.shapes.span(inst.type, inst.detail)] = t.parts(inst.operands[1])
    return parts


def _freeze(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    parts = t.parts(inst.operands[0])
    return [const(part.type, 0) if part is undef(part.type) else part for part in parts]


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_INTEGER, _integer),
    **dict.fromkeys(_BITWISE, _bitwise),
    **dict.fromkeys(_FLOAT, _float),
    **dict.fromkeys(("trunc", "zext", "sext"), _resize),
    **dict.fromkeys(
        ("fptrunc", "fpext"),
        _conversion(lambda b, x, _, new: b(ops.FCONVERT, x, type=container(new))),
    ),
    "frem": _frem,
    "icmp": _icmp,
    "fcmp": _fcmp,
    "select": _select,
    "sitofp": _to_float(ops.S2F),
    "uitofp": _to_float(ops.U2F),
    "fptosi": _to_integer(ops.F2S),
    "fptoui": _to_integer(ops.F2U),
    "bitcast": _bitcast,
    "extractelement": _extractelement,
    "insertelement": _insertelement,
    "shufflevector": _shufflevector,
    "extractvalue": _extractvalue,
    "insertvalue": _insertvalue,
    "freeze": _freeze,
}
