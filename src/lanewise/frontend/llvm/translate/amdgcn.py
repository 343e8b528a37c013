"""The llvm.amdgcn.* intrinsics that our IR can express."""

from __future__ import annotations

from functools import partial, reduce
from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate import lanes, packets
from lanewise.frontend.llvm.translate.arithmetic import compare_floats, compare_integers
from lanewise.frontend.llvm.translate.mapping import arguments, each_element, nothing, unchanged
from lanewise.frontend.llvm.types import Kind
from lanewise.frontend.opencl import media
from lanewise.frontend.opencl.integers import mul24, saturate
from lanewise.frontend.opencl.memory import fence
from lanewise.ir import ops
from lanewise.ir.attributes import Scope, Space, System, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Const, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, VOID

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler

_IGNORED = ("s.sleep", "s.nop", "s.setprio", "sched.barrier", "sched.group.barrier", "iglp.opt")
_WAVE_FOLDS = {"add": "iadd", "min": "smin", "max": "smax"}
_WAVE_FOLDS |= {name: name for name in ("umin", "umax", "and", "or", "xor")}


def _system(kind: System, axis: int = 0) -> Handler:
    return lambda t, call: [t.b.system(kind, axis)]


def _barrier(t: FunctionTranslator, call: Instruction) -> list[Value]:
    t.b.insert(ops.BARRIER, VOID)
    return []


def _wave_fence(t: FunctionTranslator, call: Instruction) -> list[Value]:
    fence(t.b, "acq_rel", Scope.WAVE)
    return []


def _ballot(t: FunctionTranslator, call: Instruction, condition: Value) -> list[Value]:
    return [t.b.resize(t.b(ops.BALLOT, condition), t.shapes.parts(call.type)[0])]


def _compare_lanes(t: FunctionTranslator, call: Instruction) -> list[Value]:
    (x,), (y,), (number,) = arguments(t, call)
    assert isinstance(number, Const)
    predicate = model.PREDICATES[number.bits]
    if call.operands[1].type.kind is Kind.FLOAT:
        return _ballot(t, call, compare_floats(t.b, predicate, x, y))
    return _ballot(t, call, compare_integers(t.b, predicate, x.type.bits, x, y))


def _masked_count(high: bool, b: Builder, mask: Value, base: Value) -> Value:
    halves = (const(B32, 0), mask) if high else (mask, const(B32, 0))
    return b(ops.IADD, b(ops.BITS_BELOW_LANE, b(ops.PACK, *halves, type=B64)), base)


def _legacy_multiply(b: Builder, x: Value, y: Value) -> Value:
    has_zero = b(ops.OR, b(ops.FEQ, x, 0.0), b(ops.FEQ, y, 0.0))
    return b(ops.SELECT, has_zero, 0.0, b(ops.FMUL, x, y))


def _permute_bytes(b: Builder, high: Value, low: Value, selectors: Value) -> Value:
    both, octets = b(ops.PACK, low, high, type=B64), []
    for shift in range(0, 32, 8):
        selector = b(ops.UBFE, selectors, shift, 8)
        chosen = b.resize(b(ops.LSHR, both, b(ops.SHL, selector, 3)), B32)
        sign_at = b(ops.OR, b(ops.SHL, selector, 4), 15)
        sign = b(ops.SBFE, b.resize(b(ops.LSHR, both, sign_at), B32), 0, 1)
        fixed = b(ops.SELECT, b(ops.IEQ, selector, 12), 0, -1)
        special = b(ops.SELECT, b(ops.ULT, selector, 12), sign, fixed)
        octet = b(ops.SELECT, b(ops.ULT, selector, 8), chosen, special)
        octets.append(b(ops.SHL, b(ops.AND, octet, 255), shift))
    return reduce(partial(b, ops.OR), octets)


def _byte_dot(op: Op, b: Builder, x: Value, y: Value, total: Value, clamp: Value) -> Value:
    if clamp is not TRUE:
        return b(op, x, y, total)
    return b(ops.SADD_SAT if op is ops.SDOT4 else ops.UADD_SAT, b(op, x, y, 0), total)


def _pair_dot(signed: bool, t: FunctionTranslator, call: Instruction) -> list[Value]:
    b, (xs, ys, (total,), (clamp,)) = t.b, arguments(t, call)
    total = b.resize(total, B64, signed)
    for x, y in zip(xs, ys, strict=True):
        product = b(ops.IMUL, b.resize(x, B32, signed), b.resize(y, B32, signed))
        total = b(ops.IADD, total, b.resize(product, B64, signed))
    return [saturate(b, total, signed, B32, signed) if clamp is TRUE else b.resize(total, B32)]


def _half_dot(t: FunctionTranslator, call: Instruction) -> list[Value]:
    b, (xs, ys, (total,), (clamp,)) = t.b, arguments(t, call)
    for pair in zip(xs, ys, strict=True):
        total = b(ops.FMA, *[b(ops.FCONVERT, half, type=B32) for half in pair], total)
    return [b(ops.FSAT, total) if clamp is TRUE else total]


def _trig_preop(b: Builder, x: Value, segment: Value) -> Value:
    raise UnsupportedError(
        "llvm.amdgcn.trig.preop is not supported; build without the device libraries "
        "(-nogpulib), and Lanewise supplies the maths functions"
    )


def _reduce(operation: str) -> Handler:
    return each_element(lambda b, x, strategy: b(ops.REDUCE, x, attr=WaveFold(operation)))


INTRINSICS: dict[str, Handler] = {
    **{f"workitem.id.{name}": _system(System.LOCAL_ID, at) for at, name in enumerate("xyz")},
    **{f"workgroup.id.{name}": _system(System.GROUP_ID, at) for at, name in enumerate("xyz")},
    **dict.fromkeys(_IGNORED, nothing),
    **dict.fromkeys(("wave.barrier", "s.waitcnt"), _wave_fence),
    **dict.fromkeys(("s.memtime", "s.memrealtime"), lambda t, call: [t.b(ops.CLOCK)]),
    **{f"wave.reduce.{name}": _reduce(operation) for name, operation in _WAVE_FOLDS.items()},
    "wavefrontsize": _system(System.WAVE_SIZE),
    "wave.id": _system(System.WAVE_ID),
    "dispatch.ptr": packets.dispatch_packet,
    "implicitarg.ptr": packets.hidden_arguments,
    "s.barrier": _barrier,
    "softwqm": unchanged,
    "is.shared": each_element(lambda b, p: b(ops.IN_SPACE, p, attr=Space.SHARED)),
    "is.private": each_element(lambda b, p: b(ops.IN_SPACE, p, attr=Space.PRIVATE)),
    "ballot": lambda t, call: _ballot(t, call, t.part(call.operands[1])),
    "icmp": _compare_lanes,
    "fcmp": _compare_lanes,
    "mbcnt.lo": each_element(partial(_masked_count, False)),
    "mbcnt.hi": each_element(partial(_masked_count, True)),
    "readfirstlane": each_element(ops.READ_FIRST),
    "readlane": each_element(ops.READ_LANE),
    "writelane": each_element(
        lambda b, x, at, old: b(ops.SELECT, b(ops.IEQ, b.system(System.LANE_ID), at), x, old)
    ),
    "ds.bpermute": each_element(lambda b, at, x: b(ops.SHUFFLE, x, b(ops.LSHR, at, 2))),
    "ds.swizzle": each_element(lanes.swizzle),
    "update.dpp": each_element(lanes.update_dpp),
    "mov.dpp": each_element(lambda b, x, *controls: lanes.update_dpp(b, x, x, *controls)),
    "permlane16": each_element(partial(lanes.permute_row, 0)),
    "permlanex16": each_element(partial(lanes.permute_row, 16)),
    "rcp": each_element(ops.RCP),
    "rsq": each_element(ops.RSQ),
    "sqrt": each_element(ops.SQRT_APPROX),
    "exp2": each_element(ops.EXP2),
    "log": each_element(ops.LOG2),
    "sin": each_element(ops.SIN_TURNS),
    "cos": each_element(ops.COS_TURNS),
    "fract": each_element(ops.FRACT),
    "ldexp": each_element(ops.LDEXP),
    "class": each_element(ops.FCLASS),
    "frexp.mant": each_element(ops.FREXP_MANTISSA),
    "frexp.exp": lambda t, call: [
        t.b.resize(t.b(ops.FREXP_EXPONENT, t.part(call.operands[1])), t.shapes.parts(call.type)[0])
    ],
    "trig.preop": each_element(_trig_preop),
    "fmed3": each_element(media.median(ops.FMIN, ops.FMAX)),
    "fmul.legacy": each_element(_legacy_multiply),
    "cvt.pkrtz": lambda t, call: [t.b(ops.F2H_RTZ, x) for (x,) in arguments(t, call)],
    "ubfe": each_element(ops.UBFE),
    "sbfe": each_element(ops.SBFE),
    "sffbh": each_element(lambda b, x: b(ops.CLZ, b(ops.XOR, x, b(ops.ASHR, x, 31)))),
    "alignbit": each_element(ops.FUNNEL_RIGHT),
    "alignbyte": each_element(media.byte_align),
    "perm": each_element(_permute_bytes),
    "lerp": each_element(media.byte_average),
    "sad.u8": each_element(partial(media.sum_of_differences, 8)),
    "sad.u16": each_element(partial(media.sum_of_differences, 16)),
    "sad.hi.u8": each_element(media.high_sum_of_differences),
    "msad.u8": each_element(partial(media.sum_of_differences, 8, masked=True)),
    "qsad.pk.u16.u8": each_element(media.quad_sum_of_differences),
    "mqsad.pk.u16.u8": each_element(partial(media.quad_sum_of_differences, masked=True)),
    "mul.u24": each_element(partial(mul24, signed=False)),
    "mul": each_element(partial(mul24, signed=True)),  # mul.i24, less what looks like a type.
    "udot4": each_element(partial(_byte_dot, ops.UDOT4)),
    "sdot4": each_element(partial(_byte_dot, ops.SDOT4)),
    "udot2": partial(_pair_dot, False),
    "sdot2": partial(_pair_dot, True),
    "fdot2": _half_dot,
}
