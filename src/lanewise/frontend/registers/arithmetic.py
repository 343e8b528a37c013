"""The instructions that only compute. Each reads all its sources before it writes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.errors import InputError
from lanewise.frontend.builtins import algebra, integers, transcendental
from lanewise.frontend.builtins.elementary import multiply_add
from lanewise.frontend.builtins.packing import regroup
from lanewise.frontend.opencl.media import sum_of_differences
from lanewise.frontend.registers.machine import Machine, Operation, is_set
from lanewise.frontend.registers.program import Instruction
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B16, B32, B64, Type

Scalar = Callable[..., Value]  # Of a builder and a value from each source.


def applying(op: Op, type: Type | None = None) -> Scalar:
    return lambda b, *values: b(op, *values, type=type)


def _scalar(function: Op | Scalar) -> Scalar:
    return applying(function) if isinstance(function, Op) else function


def columns(
    m: Machine, inst: Instruction, kinds: str, position: int = 0
) -> list[tuple[Value, ...]]:
    """The sources' values for each written component. `kinds` has "f" or "i" for each source."""
    places, sources = inst.operands[position].written, inst.operands[-len(kinds) :]
    rows = [m.read(it, places, kind == "f") for it, kind in zip(sources, kinds, strict=True)]
    return list(zip(*rows, strict=True))


def each(kinds: str, *functions: Op | Scalar) -> Operation:
    """Component by component, with a destination for each function."""
    scalars = [_scalar(function) for function in functions]

    def handler(m: Machine, inst: Instruction) -> None:
        results = [
            [scalar(m.b, *values) for values in columns(m, inst, kinds, position)]
            for position, scalar in enumerate(scalars)
        ]
        for position, values in enumerate(results):
            m.result(inst, values, position)

    return Operation(len(functions) + len(kinds), handler)


def doubles(signature: str, function: Op | Scalar) -> Operation:
    """Letters for the sources and the result, as in "dd>i", where a `d` takes two components.

    Between doubles, each stays in its own pair. Narrow values go with the first, then the second.
    """
    (kinds, result), scalar = signature.split(">"), _scalar(function)

    def handler(m: Machine, inst: Instruction) -> None:
        b, (destination, *sources) = m.b, inst.operands
        b.float_flags &= ~flags.PRECISION
        places = destination.written
        if result != "d":
            pairs = [turn % 2 for turn in range(len(places))]
        elif places in ([0, 1], [2, 3], [0, 1, 2, 3]):
            pairs = [place // 2 for place in places[::2]]
        else:
            raise InputError("a double is written to xy or to zw", destination.location)
        values = []
        for turn, pair in enumerate(pairs):
            arguments = [
                m.read_double(it, pair) if kind == "d" else m.read(it, [turn], kind == "f")[0]
                for it, kind in zip(sources, kinds, strict=True)
            ]
            values += regroup(b, [m.shaped(inst, scalar(b, *arguments))], B32)
        m.write(destination, values)

    return Operation(1 + len(kinds), handler)


def dot_product(count: int, function: Scalar = algebra.dot) -> Operation:
    def handler(m: Machine, inst: Instruction) -> None:
        x, y = (m.read(source, range(count), floats=True) for source in inst.operands[1:])
        m.broadcast(inst, function(m.b, x, y))

    return Operation(3, handler)


def _is_mask(word: Value) -> bool:
    return word.op is ops.SEXT and word.args[0].type is B1


def _bitwise(op: Op, b: Builder, *words: Value) -> Value:
    """Logic on the results of comparisons stays logic on lane masks."""
    if all(map(_is_mask, words)):
        return b(op, *[word.args[0] for word in words])
    if op is ops.AND and any(map(_is_mask, words)):
        other, mask = sorted(words, key=_is_mask)
        return b(ops.SELECT, mask.args[0], other, 0)
    return b(op, *words)


def _move_if(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    return integers.choose(b, is_set(b, condition), x, y)


def _divided(op: Op, b: Builder, x: Value, divisor: Value) -> Value:
    """Both the quotient and the remainder of a division by zero are all ones."""
    return integers.choose(b, b(ops.INE, divisor, 0), b(op, x, divisor), b(ops.NOT, 0))


def _integer_mad(b: Builder, x: Value, y: Value, z: Value) -> Value:
    return b(ops.IADD, b(ops.IMUL, x, y), z)


def carry(b: Builder, x: Value, y: Value) -> Value:
    return integers.add_with_carry(b, x, y)[1]


def borrow(b: Builder, x: Value, y: Value) -> Value:
    return integers.subtract_with_borrow(b, x, y)[1]


quotient, remainder = partial(_divided, ops.UDIV), partial(_divided, ops.UREM)

COMPARISONS: dict[str, Scalar] = {
    "eq": applying(ops.FEQ),
    "ne": lambda b, x, y: b(ops.NOT, b(ops.FEQ, x, y)),
    "lt": applying(ops.FLT),
    "le": applying(ops.FLE),
    "gt": lambda b, x, y: b(ops.FLT, y, x),
    "ge": lambda b, x, y: b(ops.FLE, y, x),
}

OPERATIONS: dict[str, Operation] = {
    "nop": Operation(0, lambda m, inst: None),
    "mov": each("f", lambda b, x: x),
    "movc": each("iff", _move_if),
    "swapc": each("iff", lambda b, condition, x, y: _move_if(b, condition, y, x), _move_if),
    "add": each("ff", ops.FADD),
    "mul": each("ff", ops.FMUL),
    "mad": each("fff", multiply_add),
    "div": each("ff", ops.FDIV),
    "min": each("ff", ops.FMIN),
    "max": each("ff", ops.FMAX),
    "rcp": each("f", ops.RCP),
    "rsq": each("f", ops.RSQ),
    "sqrt": each("f", ops.SQRT),
    "exp": each("f", ops.EXP2),
    "log": each("f", ops.LOG2),
    "sincos": each("f", transcendental.sin, transcendental.cos),
    "frc": each("f", ops.FRACT),
    "round_ne": each("f", ops.RINT),
    "round_ni": each("f", ops.FLOOR),
    "round_pi": each("f", ops.CEIL),
    "round_z": each("f", ops.FTRUNC),
    **{f"dp{count}": dot_product(count) for count in (2, 3, 4)},
    **{name: each("ff", COMPARISONS[name]) for name in ("eq", "ne", "lt", "ge")},
    "ftoi": each("f", applying(ops.F2S, B32)),
    "ftou": each("f", applying(ops.F2U, B32)),
    "itof": each("i", applying(ops.S2F, B32)),
    "utof": each("i", applying(ops.U2F, B32)),
    "f32tof16": each("f", lambda b, x: b.resize(b(ops.F2H_RTZ, x), B32)),
    "f16tof32": each("i", lambda b, x: b(ops.FCONVERT, b.resize(x, B16), type=B32)),
    "iadd": each("ii", ops.IADD),
    "ineg": each("i", lambda b, x: b(ops.ISUB, 0, x)),
    "imul": each("ii", ops.SMULHI, ops.IMUL),
    "umul": each("ii", ops.UMULHI, ops.IMUL),
    "imad": each("iii", _integer_mad),
    "umad": each("iii", _integer_mad),
    "udiv": each("ii", quotient, remainder),
    "uaddc": each("ii", ops.IADD, carry),
    "usubb": each("ii", ops.ISUB, borrow),
    "imin": each("ii", ops.SMIN),
    "imax": each("ii", ops.SMAX),
    "umin": each("ii", ops.UMIN),
    "umax": each("ii", ops.UMAX),
    "ieq": each("ii", ops.IEQ),
    "ine": each("ii", ops.INE),
    "ilt": each("ii", ops.SLT),
    "ult": each("ii", ops.ULT),
    "ige": each("ii", lambda b, x, y: b(ops.SLE, y, x)),
    "uge": each("ii", lambda b, x, y: b(ops.ULE, y, x)),
    **{op.name: each("ii", partial(_bitwise, op)) for op in (ops.AND, ops.OR, ops.XOR)},
    "not": each("i", partial(_bitwise, ops.NOT)),
    "ishl": each("ii", ops.SHL),
    "ishr": each("ii", ops.ASHR),
    "ushr": each("ii", ops.LSHR),
    "countbits": each("i", ops.POPCOUNT),
    "bfrev": each("i", ops.BIT_REVERSE),
    "firstbit_lo": each("i", ops.CTZ),
    "firstbit_hi": each("i", ops.CLZ),
    "firstbit_shi": each("i", integers.leading_sign_bits),
    "ubfe": each("iii", lambda b, count, offset, x: b(ops.UBFE, x, offset, count)),
    "ibfe": each("iii", lambda b, count, offset, x: b(ops.SBFE, x, offset, count)),
    "bfi": each("iiii", integers.insert_short_field),
    "msad": each("iii", lambda b, mask, x, total: sum_of_differences(8, b, x, mask, total, True)),
    "check_access_fully_mapped": each("i", is_set),
    "dmov": doubles("d>d", lambda b, x: x),
    "dmovc": doubles("idd>d", _move_if),
    "dadd": doubles("dd>d", ops.FADD),
    "dmul": doubles("dd>d", ops.FMUL),
    "ddiv": doubles("dd>d", ops.FDIV),
    "dmin": doubles("dd>d", ops.FMIN),
    "dmax": doubles("dd>d", ops.FMAX),
    "dfma": doubles("ddd>d", ops.FMA),
    "drcp": doubles("d>d", lambda b, x: b(ops.FDIV, 1.0, x)),
    **{f"d{name}": doubles("dd>i", COMPARISONS[name]) for name in ("eq", "ne", "lt", "ge")},
    "dtof": doubles("d>f", applying(ops.FCONVERT, B32)),
    "dtoi": doubles("d>i", applying(ops.F2S, B32)),
    "dtou": doubles("d>i", applying(ops.F2U, B32)),
    "ftod": doubles("f>d", applying(ops.FCONVERT, B64)),
    "itod": doubles("i>d", applying(ops.S2F, B64)),
    "utod": doubles("i>d", applying(ops.U2F, B64)),
}
