"""Atomics and barriers. The IR's atomics are relaxed, so their ordering becomes fences."""

from __future__ import annotations

from functools import partial

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.context import EXPRESSIONS, Context, expression, statement
from lanewise.frontend.spirv.enums import Generator
from lanewise.frontend.spirv.images import texel_atomic
from lanewise.frontend.spirv.memory import access_to, load, scope_of, store
from lanewise.frontend.spirv.pointers import Place, Pointer
from lanewise.frontend.spirv.types import Type
from lanewise.interface import Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Fence, Scope, Space
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import VOID

_ACQUIRE, _RELEASE, _BOTH_WAYS = 0x2, 0x4, 0x8 | 0x10
_SHARED_MEMORY = 0x100
_DEVICE_MEMORY = 0x40 | 0x200 | 0x400 | 0x800  # Buffers, global memory, counters and images.

_OPERATIONS = {
    "AtomicExchange": "exchange",
    "AtomicIAdd": "add",
    "AtomicISub": "sub",
    "AtomicIIncrement": "add",
    "AtomicIDecrement": "sub",
    "AtomicSMin": "smin",
    "AtomicUMin": "umin",
    "AtomicSMax": "smax",
    "AtomicUMax": "umax",
    "AtomicAnd": "and",
    "AtomicOr": "or",
    "AtomicXor": "xor",
    "AtomicFAddEXT": "fadd",
    "AtomicFMinEXT": "fmin",
    "AtomicFMaxEXT": "fmax",
    "AtomicCompareExchange": "compare_exchange",
    "AtomicCompareExchangeWeak": "compare_exchange",
}


def fence(context: Context, scope: Scope, semantics: int, directions: int) -> None:
    """Order memory as `semantics` asks, but only in the given `directions`."""
    if semantics & _BOTH_WAYS:
        semantics |= _ACQUIRE | _RELEASE
    order = semantics & directions
    shared, device = bool(semantics & _SHARED_MEMORY), bool(semantics & _DEVICE_MEMORY)
    if order and (shared or device) and scope is not Scope.LANE:
        scope = scope if device else min(scope, Scope.WORKGROUP)
        attr = Fence(scope, shared, device, bool(order & _ACQUIRE), bool(order & _RELEASE))
        context.b.insert(ops.FENCE, VOID, attr=attr)


def shared_barrier(context: Context) -> None:
    _barrier(context, Scope.WORKGROUP, Scope.WORKGROUP, _BOTH_WAYS | _SHARED_MEMORY)


def _barrier(context: Context, execution: Scope, scope: Scope, semantics: int) -> None:
    fence(context, scope, semantics, _RELEASE)
    if execution >= Scope.WORKGROUP:
        context.b.insert(ops.BARRIER, VOID)
    fence(context, scope, semantics, _ACQUIRE)


@statement("ControlBarrier")
def _control_barrier(context: Context, operands: list[int]) -> None:
    execution, scope = scope_of(context, operands[0]), scope_of(context, operands[1])
    semantics = context.declared.integer(operands[2])
    # GLSL's barrier() orders shared memory, which early releases of glslang left unsaid.
    if not semantics and context.declared.binary.generator == Generator.GLSLANG:
        semantics, scope = _BOTH_WAYS | _SHARED_MEMORY, execution
    _barrier(context, execution, scope, semantics)


@statement("MemoryBarrier")
def _memory_barrier(context: Context, operands: list[int]) -> None:
    semantics = context.declared.integer(operands[1])
    if not semantics & (_ACQUIRE | _RELEASE):
        semantics |= _BOTH_WAYS
    fence(context, scope_of(context, operands[0]), semantics, _ACQUIRE | _RELEASE)


def _atomic_operands(context: Context, operands: list[int]) -> tuple[Pointer, Scope, int]:
    pointer, scope = context.pointer(operands[0]), scope_of(context, operands[1])
    origin = pointer.origin
    if origin.space is Space.PRIVATE or origin.place not in (Place.MEMORY, Place.TEXEL):
        raise UnsupportedError("an atomic must be on a buffer, an image or shared memory")
    reach = Scope.WORKGROUP if origin.space is Space.SHARED else max(scope, Scope.WORKGROUP)
    pointer = pointer._replace(origin=origin._replace(scope=reach, invariant=False))
    return pointer, scope, context.declared.integer(operands[2])


def _atomic(operation: str, context: Context, type: Type, operands: list[int]) -> list[Value]:
    pointer, scope, semantics = _atomic_operands(context, operands)
    ids = [operands[5], operands[4]] if operation == "compare_exchange" else operands[3:]
    data = [context.scalar(id) for id in ids] or [const(type.number, 1)]
    if type.scalars != 1 or type.number.bits < 32:
        raise UnsupportedError("atomics on 16-bit values and on vectors are not supported")
    fence(context, scope, semantics, _RELEASE)
    if pointer.origin.place is Place.TEXEL:
        old = texel_atomic(context, pointer, operation, data)
    else:
        if pointer.origin.space is Space.BUFFER:
            context.program.bindings.note_write(pointer.origin, Kind.STORAGE_BUFFER)
        access = access_to(pointer, 0, type.number)._replace(operation=operation)
        old = context.b.insert(ops.ATOMIC, type.number, [pointer.base, *data], access)
    fence(context, scope, semantics, _ACQUIRE)
    return [old]


EXPRESSIONS.update({name: partial(_atomic, operation) for name, operation in _OPERATIONS.items()})


@expression("AtomicLoad")
def _atomic_load(context: Context, type: Type, operands: list[int]) -> list[Value]:
    pointer, scope, semantics = _atomic_operands(context, operands)
    if pointer.origin.place is Place.TEXEL:
        values = [texel_atomic(context, pointer, "or", [const(type.number, 0)])]
    else:
        values = load(context, pointer)
    fence(context, scope, semantics, _ACQUIRE)
    return values


@statement("AtomicStore")
def _atomic_store(context: Context, operands: list[int]) -> None:
    pointer, scope, semantics = _atomic_operands(context, operands)
    fence(context, scope, semantics, _RELEASE)
    if pointer.origin.place is Place.TEXEL:
        texel_atomic(context, pointer, "exchange", context.get(operands[3]))
    else:
        store(context, pointer, context.get(operands[3]))
