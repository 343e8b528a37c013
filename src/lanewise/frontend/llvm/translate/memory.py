"""Loads, stores, atomics and fences."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.model import Instruction, Memory
from lanewise.frontend.llvm.translate.bits import repack
from lanewise.frontend.llvm.translate.names import name_parts
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.frontend.opencl.memory import Place, atomic, atomic_update, fence, ordered
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Scope
from lanewise.ir.builder import Builder
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32, BY_WIDTH

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler

_SCOPES = {
    "singlethread": Scope.LANE,
    "wavefront": Scope.WAVE,
    "subgroup": Scope.WAVE,
    "workgroup": Scope.WORKGROUP,
}
_OPERATIONS = {
    **{name: name for name in ("add", "sub", "and", "or", "xor", "umin", "umax")},
    **{name: name for name in ("fadd", "fmin", "fmax")},
    "xchg": "exchange",
    "min": "smin",
    "max": "smax",
}
# Those that our IR lacks, as the new value for the old one and the operand.
_UPDATES: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "nand": lambda b, old, x: b(ops.NOT, b(ops.AND, old, x)),
    "fsub": lambda b, old, x: b(ops.FSUB, old, x),
    "usub_sat": lambda b, old, x: b(ops.USUB_SAT, old, x),
    "usub_cond": lambda b, old, x: b(ops.SELECT, b(ops.ULT, old, x), old, b(ops.ISUB, old, x)),
    "uinc_wrap": lambda b, old, x: b(ops.SELECT, b(ops.ULT, old, x), b(ops.IADD, old, 1), 0),
    "udec_wrap": lambda b, old, x: b(ops.UMIN, b(ops.ISUB, old, 1), x),
}


def scope_of(memory: Memory) -> Scope:
    return _SCOPES.get(memory.scope.removesuffix("-one-as"), Scope.DEVICE)


def _stored_widths(shapes: Shapes, leaf: types.Type) -> list[int] | None:
    """How a number or a vector is cut up in memory, or None if its parts go there as they are."""
    bits = leaf.scalar.bits
    if not bits or (bits >= 8 and bits in BY_WIDTH):
        return None
    size = types.round_up(bits * leaf.count, 8)
    return [32] * (size // 32) + [width for width in (16, 8) if size & width]


def load(b: Builder, shapes: Shapes, place: Place, type: types.Type, flags: int = 0) -> list[Value]:
    parts: list[Value] = []
    for offset, leaf in shapes.leaves(type) if shapes.parts(type) else ():
        if shapes.is_widened(leaf.scalar):
            words = place.at(offset).load(b, B32, 2 * leaf.count, flags)
            pairs = zip(words[::2], words[1::2], strict=True)
            parts += [b(ops.SELECT, b(ops.IEQ, high, 0), -1, low) for low, high in pairs]
        elif widths := _stored_widths(shapes, leaf):
            pieces: list[Value] = []
            for width, run in groupby(widths):
                count = len(list(run))
                pieces += place.at(offset).load(b, BY_WIDTH[width], count, flags)
                offset += width // 8 * count
            parts += repack(b, pieces, widths, shapes.widths(leaf))
        else:
            parts += place.at(offset).load(b, shapes.parts(leaf)[0], leaf.count, flags)
    return parts


def store(b: Builder, shapes: Shapes, place: Place, type: types.Type, parts: list[Value]) -> None:
    start = 0
    for offset, leaf in shapes.leaves(type):
        pieces = parts[start : start + len(shapes.parts(leaf))]
        start += len(pieces)
        if shapes.is_widened(leaf.scalar):
            pieces = [word for piece in pieces for word in (piece, const(B32, 1))]
        elif widths := _stored_widths(shapes, leaf):
            pieces = repack(b, pieces, shapes.widths(leaf), widths)
        for element, run in groupby(pieces, key=lambda piece: piece.type):
            values = list(run)
            place.at(offset).store(b, *values)
            offset += element.size * len(values)


def _place(t: FunctionTranslator, pointer: model.Value, type: types.Type, memory: Memory) -> Place:
    place = t.place(pointer, memory.align or t.shapes.layout.align(type))
    if not (memory.volatile or memory.ordering):
        return place
    scope = scope_of(memory) if memory.ordering else Scope.LANE
    access = Access(place.access.space, place.access.align, 0, scope, memory.volatile)
    return Place(place.pointer, access)


def _load(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    pointer, memory = inst.operands[0], inst.detail
    if pointer in t.slots:
        return t.values[pointer]
    place = _place(t, pointer, inst.type, memory)
    flags = INVARIANT if inst.metadata and "invariant.load" in inst.metadata else 0
    if not memory.ordering:
        return load(t.b, t.shapes, place, inst.type, flags)
    with ordered(t.b, memory.ordering, scope_of(memory), writes=False):
        return load(t.b, t.shapes, place, inst.type)


def _store(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    (value, pointer), memory = inst.operands, inst.detail
    assert isinstance(memory, Memory)
    is_slot = pointer in t.slots
    parts = t.parts(value) if is_slot else t.plain_parts(value)
    if is_slot:
        t.values[pointer] = parts
        assert isinstance(pointer, Instruction)
        name_parts(parts, t.name_of(pointer))
    elif memory.ordering:
        with ordered(t.b, memory.ordering, scope_of(memory), reads=False):
            store(t.b, t.shapes, _place(t, pointer, value.type, memory), value.type, parts)
    else:
        store(t.b, t.shapes, _place(t, pointer, value.type, memory), value.type, parts)
    return []


def _atomic_operands(t: FunctionTranslator, inst: Instruction) -> tuple[Place, list[Value]]:
    type = inst.operands[1].type
    if type.count > 1 or t.shapes.widths(type) not in ([32], [64]) or t.shapes.is_widened(type):
        raise UnsupportedError(f"an atomic operation on {type} is not supported")
    place = _place(t, inst.operands[0], type, inst.detail)
    return place, [t.part(operand) for operand in inst.operands[1:]]


def _atomicrmw(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    (place, (value,)), memory = _atomic_operands(t, inst), inst.detail
    if memory.operation not in _OPERATIONS and memory.operation not in _UPDATES:
        raise UnsupportedError(f"atomicrmw {memory.operation} is not supported")
    with ordered(t.b, memory.ordering, scope_of(memory)):
        if memory.operation in _OPERATIONS:
            return [atomic(t.b, place, _OPERATIONS[memory.operation], value)]
        update = _UPDATES[memory.operation]
        return [atomic_update(t.b, place, value.type, lambda old: update(t.b, old, value))]


def _cmpxchg(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    place, (expected, new) = _atomic_operands(t, inst)
    with ordered(t.b, inst.detail.ordering, scope_of(inst.detail)):
        old = atomic(t.b, place, "compare_exchange", expected, new)
    return [old, t.b(ops.IEQ, old, expected)]


def _fence(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    fence(t.b, inst.detail.ordering, scope_of(inst.detail))
    return []


HANDLERS: dict[str, Handler] = {
    "load": _load,
    "store": _store,
    "atomicrmw": _atomicrmw,
    "cmpxchg": _cmpxchg,
    "fence": _fence,
}
