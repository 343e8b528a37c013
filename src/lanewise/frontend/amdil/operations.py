"""The instructions that IL has and DXBC lacks."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial, reduce

from lanewise.frontend.builtins import algebra, elementary, transcendental
from lanewise.frontend.builtins.elementary import with_sign_of
from lanewise.frontend.builtins.integers import choose, field_mask
from lanewise.frontend.opencl.memory import Place
from lanewise.frontend.registers import arithmetic, translate
from lanewise.frontend.registers.arithmetic import COMPARISONS, Scalar, applying, doubles, each
from lanewise.frontend.registers.machine import ONE, Machine, Operation, store_components
from lanewise.frontend.registers.memory import atomic_operation, load_from, locate
from lanewise.frontend.registers.ports import ZERO
from lanewise.frontend.registers.program import Instruction, Operand
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_ZERO
from lanewise.ir.nodes import Const, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B16, B32, Type

ZERO_RULES = ("zero", "fltmax", "infinity", "inf_else_max")
THRESHOLDS = {"0.0": 0.0, "0.5": 0.5, "1.0": 1.0, "neg0.5": -0.5, "neg1.0": -1.0}

_LARGEST = const(B32, 0x7F7FFFFF)
_SIZES = {"byte": B8, "short": B16, "dword": B32}


def _legacy_factors(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """Without _ieee, zero times anything is zero, even times infinity or NaN."""

    def unless_zero(value: Value, other: Value) -> Value:
        if isinstance(value, Const) and math.isfinite(value.real):
            return value
        return choose(b, b(ops.FEQ, other, 0.0), ZERO, value)

    return unless_zero(x, y), unless_zero(y, x)


def _legacy_product(b: Builder, x: Value, y: Value) -> Value:
    return b(ops.FMUL, *_legacy_factors(b, x, y), flags=NO_SIGNED_ZERO)


def _legacy_dot(b: Builder, x: list[Value], y: list[Value]) -> Value:
    products = [_legacy_product(b, *pair) for pair in zip(x, y, strict=True)]
    return reduce(lambda total, product: b(ops.FADD, total, product), products)


def _at_zero(rule: str, function: Scalar, b: Builder, *values: Value) -> Value:
    """What `function` gives when its last argument is zero. `fltmax` keeps infinity's sign."""
    result = function(b, *values)
    if rule in ("infinity", "inf_else_max"):
        return result
    sign = b(ops.XOR, *values) if len(values) == 2 else result
    special = ZERO if rule == "zero" else with_sign_of(b, _LARGEST, sign)
    return choose(b, b(ops.FEQ, values[-1], 0.0), special, result)


def _modulo(b: Builder, x: Value, y: Value) -> Value:
    b.float_flags = 0  # With an approximate quotient, a multiple of y could leave y.
    return elementary.remainder(b, x, y, ops.FTRUNC)


def _cross(m: Machine, inst: Instruction) -> None:
    x, y = (m.read(source, range(3), floats=True) for source in inst.operands[1:])
    destination = inst.operands[0]
    destination = replace(destination, mask=destination.mask.replace("w", "_"))
    product = algebra.cross(m.b, x, y)
    m.write(destination, [m.shaped(inst, product[at]) for at in destination.written])


def _move_unless_zero(m: Machine, inst: Instruction) -> None:
    destination, b = inst.operands[0], m.b
    kept = m.read(destination, destination.written)
    values = [
        choose(b, b(ops.FEQ, test, 0.0), old, m.shaped(inst, new))
        for (test, new), old in zip(arithmetic.columns(m, inst, "ff"), kept, strict=True)
    ]
    m.write(destination, values)


def _compare(relation: Scalar, m: Machine, inst: Instruction) -> None:
    b, threshold = m.b, float_const(B32, THRESHOLDS[inst.controls["cmpval"]])
    rows = arithmetic.columns(m, inst, "fff")
    m.result(inst, [choose(b, relation(b, test, threshold), x, y) for test, x, y in rows])


def _set(relation: Scalar, b: Builder, x: Value, y: Value) -> Value:
    return choose(b, relation(b, x, y), ONE, ZERO)


def _short_product(field: Op, b: Builder, x: Value, y: Value, *addend: Value) -> Value:
    product = b(ops.IMUL, b(field, x, 0, 24), b(field, y, 0, 24))
    return b(ops.IADD, product, *addend) if addend else product


def _place(m: Machine, memory: Operand, address: Operand, type: Type, writes: bool) -> Place:
    view = m.storage.view(memory, writes)
    return locate(m, memory, view, m.read(address, (0, 1) if view.stride else (0,)), type.size)


def _load_scalar(type: Type, signed: bool, m: Machine, inst: Instruction) -> None:
    _, address, memory = inst.operands
    (value,) = _place(m, memory, address, type, False).load(m.b, type)
    m.broadcast(inst, m.b.resize(value, B32, signed))


def _store_scalar(type: Type, m: Machine, inst: Instruction) -> None:
    memory, address, data = inst.operands
    _place(m, memory, address, type, True).store(m.b, m.b.resize(m.first(data, floats=True), type))


def _vector_place(m: Machine, memory: Operand, address: list[Operand], writes: bool) -> Place:
    """Two sources: a structure and an offset in it, or for raw memory two offsets to add."""
    view, parts = m.storage.view(memory, writes), [m.first(it) for it in address]
    return locate(m, memory, view, parts if view.stride else [m.b(ops.IADD, *parts)])


def _load_vector(m: Machine, inst: Instruction) -> None:
    _, *address, memory = inst.operands
    load_from(m, inst, _vector_place(m, memory, address, False))


def _store_vector(m: Machine, inst: Instruction) -> None:
    memory, *address, data = inst.operands
    values = m.masked(memory, m.read(data, memory.written, floats=True))
    store_components(m.b, _vector_place(m, memory, address, True), values)


def _thread_place(m: Machine, memory: Operand, thread: Value, dwords: Value) -> Place:
    view = m.storage.view(memory)
    return locate(m, memory, view, [thread, m.b(ops.SHL, dwords, 2)])


def _load_from_thread(m: Machine, inst: Instruction) -> None:
    _, address, memory = inst.operands
    load_from(m, inst, _thread_place(m, memory, *m.read(address, (0, 1))))


def _store_own(m: Machine, inst: Instruction) -> None:
    """Before Evergreen, a thread could write only its own part of the LDS."""
    memory, data = inst.operands
    thread = m.ports.thread_id("vThreadIDInGroupFlattened")[0]
    place = _thread_place(m, memory, thread, const(B32, int(inst.controls.get("loffset", 0))))
    store_components(m.b, place, m.masked(memory, m.read(data, memory.written, floats=True)))


_WITH_ZERO_RULE: dict[str, tuple[str, Scalar]] = {
    "div": ("ff", applying(ops.FDIV)),
    "rcp": ("f", applying(ops.RCP)),
    "rsq": ("f", applying(ops.RSQ)),
    "log": ("f", applying(ops.LOG2)),
    "ln": ("f", transcendental.log),
}

OPERATIONS: dict[str, Operation] = translate.OPERATIONS | {
    "abs": each("f", ops.FABS),
    "sgn": each("f", elementary.sign),
    "rnd": each("f", lambda b, x: b(ops.FLOOR, b(ops.FADD, x, 0.5))),
    "sub": each("ff", ops.FSUB),
    "mod": each("ff", _modulo),
    "fma": each("fff", ops.FMA),
    "ldexp": each("fi", ops.LDEXP),
    "clamp": each("fff", elementary.clamp),
    "lrp": each("fff", lambda b, amount, x, y: elementary.mix(b, y, x, amount)),
    "mul_legacy": each("ff", _legacy_product),
    "mad_legacy": each("fff", lambda b, x, y, z: b(ops.FADD, _legacy_product(b, x, y), z)),
    **{f"dp{count}_legacy": arithmetic.dot_product(count, _legacy_dot) for count in (2, 3, 4)},
    "crs": Operation(3, _cross),
    "cmov": Operation(3, _move_unless_zero),
    **{f"cmp_{name}": Operation(4, partial(_compare, it)) for name, it in COMPARISONS.items()},
    **{f"set_{name}": each("ff", partial(_set, it)) for name, it in COMPARISONS.items()},
    "exn": each("f", transcendental.exp),
    "pow": each("ff", transcendental.power),
    "sin": each("f", transcendental.sin),
    "cos": each("f", transcendental.cos),
    "tan": each("f", transcendental.tan),
    "asin": each("f", transcendental.asin),
    "acos": each("f", transcendental.acos),
    "atan": each("f", transcendental.atan),
    **{
        f"{name}_{rule}": each(kinds, partial(_at_zero, rule, function))
        for name, (kinds, function) in _WITH_ZERO_RULE.items()
        for rule in ZERO_RULES
    },
    "icarry": each("ii", arithmetic.carry),
    "iborrow": each("ii", arithmetic.borrow),
    "imul24": each("ii", partial(_short_product, ops.SBFE)),
    "umul24": each("ii", partial(_short_product, ops.UBFE)),
    "imad24": each("iii", partial(_short_product, ops.SBFE)),
    "umad24": each("iii", partial(_short_product, ops.UBFE)),
    "bfm": each("ii", field_mask),
    "bit_select": each("iii", ops.BIT_SELECT),
    "bitalign": each("iii", ops.FUNNEL_RIGHT),
    "bytealign": each("iii", lambda b, x, y, by: b(ops.FUNNEL_RIGHT, x, y, b(ops.SHL, by, 3))),
    "dsqrt": doubles("d>d", ops.SQRT),
    "drsq": doubles("d>d", elementary.inverse_sqrt),
    "dfrac": doubles("d>d", ops.FRACT),
    "dldexp": doubles("di>d", ops.LDEXP),
    **{
        f"load_{name}": Operation(3, partial(_load_scalar, it, True)) for name, it in _SIZES.items()
    },
    "load_ubyte": Operation(3, partial(_load_scalar, B8, False)),
    "load_ushort": Operation(3, partial(_load_scalar, B16, False)),
    **{f"store_{name}": Operation(3, partial(_store_scalar, it)) for name, it in _SIZES.items()},
    "load_vector": Operation(4, _load_vector),
    "store_vector": Operation(4, _store_vector),
    "load_from_thread": Operation(3, _load_from_thread),
    "store_own": Operation(2, _store_own),
    "atomic_sub": atomic_operation("sub", False),
    "imm_atomic_sub": atomic_operation("sub", True),
}
