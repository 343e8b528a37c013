"""Local variables, and the access chains that lead into any variable."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import scale
from lanewise.frontend.spirv.bindings import descriptor_type
from lanewise.frontend.spirv.context import Context, expression
from lanewise.frontend.spirv.enums import Storage
from lanewise.frontend.spirv.memory import store
from lanewise.frontend.spirv.pointers import (
    ZERO,
    Place,
    Pointer,
    common_alignment,
    origin_of,
)
from lanewise.frontend.spirv.types import (
    Form,
    Type,
    place_of,
    round_up,
)
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Space
from lanewise.ir.nodes import Const, Value, const
from lanewise.ir.types import B32, B64

MAX_FOLDED_OFFSET = 1 << 31
LONGEST_RAW_LOAD = 1 << 12


@expression("Variable")
def _local_variable(context: Context, type: Type, operands: list[int]) -> Pointer:
    origin, allocator = origin_of(Storage.FUNCTION), context.program.allocator
    pointer = allocator.allocate(context.prologue, context.result, type.element, origin)
    if len(operands) > 1:
        store(context, pointer, context.get(operands[1]))
    return pointer


@expression("AccessChain", "InBoundsAccessChain")
def _access_chain(context: Context, type: Type, operands: list[int]) -> Pointer:
    pointer = context.pointer(operands[0])
    for index in operands[1:]:
        pointer = _descend(context, pointer, index)
    return pointer


@expression("PtrAccessChain", "InBoundsPtrAccessChain")
def _pointer_access_chain(context: Context, type: Type, operands: list[int]) -> Pointer:
    base, element, *indices = operands
    pointer = context.pointer(base)
    stride = context.type_of[base].stride if pointer.origin.explicit else None
    stride = stride or round_up(pointer.type.size, pointer.type.align)
    if pointer.origin.place is not Place.MEMORY:
        raise UnsupportedError("OpPtrAccessChain is not supported on this kind of pointer")
    pointer = _advance(context, pointer, pointer.type, element, stride, forward=False)
    for index in indices:
        pointer = _descend(context, pointer, index)
    return pointer


def _descend(context: Context, pointer: Pointer, index: int) -> Pointer:
    if pointer.origin.place is Place.DESCRIPTOR:
        if pointer.type.form is Form.ARRAY:
            inner = pointer.type.element
            return _advance(context, pointer, inner, index, descriptor_type(inner)[1] or 1)
        pointer = context.program.bindings.open_buffer(context.b, pointer)
    origin, type, base, offset, align, _ = pointer
    if origin.place is Place.SEPARATE:
        position = context.scalar(index)
        if not isinstance(position, Const):
            raise UnsupportedError("a local array of resources needs constant indices")
        inner, first = type.member(position.bits)
        return Pointer(origin, inner, base, offset + first)
    if type.form is Form.STRUCT:
        number = context.declared.integer(index)
        member = type.fields[number]
        context.program.bindings.note_members(pointer, [number])
        start, matrix = place_of(member, origin.explicit)
        if matrix != origin.matrix:
            origin = origin._replace(matrix=matrix)
        return Pointer(origin.qualified(type.qualifiers), member.type, base, offset + start, align)
    stride = type.element_stride(origin.explicit, origin.matrix)
    return _advance(context, pointer, type.element, index, stride)


def _advance(
    context: Context, pointer: Pointer, to: Type, id: int, stride: int, forward: bool = True
) -> Pointer:
    """Move by `stride` times the index `id`, which is not negative if `forward`."""
    b, index = context.b, context.scalar(id)
    origin, _, base, offset, align, _ = pointer
    if isinstance(index, Const) and 0 <= index.signed * stride < MAX_FOLDED_OFFSET - offset:
        return Pointer(origin, to, base, offset + index.bits * stride, align)
    no_wrap = flags.NO_UNSIGNED_WRAP if forward else 0
    if origin.space is Space.BUFFER and stride == 4 and (found := _word_address(context, index)):
        distance, offset = found[0], offset + found[1]
    else:
        signed = context.type_of[id].signed or not forward
        if base.type is B64 and signed:
            no_wrap = 0
        index = b.resize(index, B64 if base.type is B64 else B32, signed)
        distance = scale(b, index, stride, no_wrap)
    step = ops.PTRADD if origin.place is Place.MEMORY else ops.IADD
    base = distance if base is ZERO else b(step, base, distance, flags=no_wrap)
    return Pointer(origin, to, base, offset, common_alignment(align, stride))


def _word_address(context: Context, index: Value) -> tuple[Value, int] | None:
    """See through the way that HLSL compilers index a byte-address buffer.

    They load a vector at `x` as the words `x / 4`, `(x + 4) / 4`... Giving these one base lets
    them be joined again. The sums cannot wrap, as `x` is an address that this block has used.
    """
    by_four = (ops.UDIV, const(B32, 4)), (ops.LSHR, const(B32, 2))
    if index.type is not B32 or len(index.args) != 2 or (index.op, index.args[1]) not in by_four:
        return None
    address, block, seen = index.args[0], context.b.block, context.word_addresses
    if address.op is ops.IADD and (block, address.args[0]) in seen:
        first, step = address.args
        if isinstance(step, Const) and step.bits % 4 == 0 and step.bits < LONGEST_RAW_LOAD:
            return seen[block, first], step.bits
    aligned = seen[block, address] = context.b(ops.AND, address, ~3)
    return aligned, 0


@expression("ArrayLength")
def _array_length(context: Context, type: Type, operands: list[int]) -> list[Value]:
    b, pointer = context.b, context.pointer(operands[0])
    if pointer.origin.place is Place.DESCRIPTOR:
        pointer = context.program.bindings.open_buffer(b, pointer)
    member = pointer.type.fields[operands[1]]
    size = b(ops.BUFFER_SIZE, pointer.base)
    if start := place_of(member, True)[0]:
        size = b(ops.USUB_SAT, size, start)
    return [b.resize(b(ops.UDIV, size, member.type.element_stride(True, None)), type.number)]
