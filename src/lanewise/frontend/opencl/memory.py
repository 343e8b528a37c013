"""Addresses, atomics, fences and loops: what both builtins and LLVM's instructions are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import scale
from lanewise.interface import Binding
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Fence, Scope, Space, SpaceCast
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Inst, Value, const
from lanewise.ir.types import B32, B64, VOID, Type

_ACQUIRING = ("acquire", "acq_rel", "seq_cst")
_RELEASING = ("release", "acq_rel", "seq_cst")
_ARGUMENT_SEGMENT_ALIGN = 16


def _common_align(align: int, offset: int) -> int:
    return (align | offset) & -(align | offset)


class Place(NamedTuple):
    """A pointer, and how memory is accessed through it."""

    pointer: Value
    access: Access

    def at(self, offset: int) -> Place:
        if not offset:
            return self
        access = self.access
        align = _common_align(access.align, offset)
        return Place(self.pointer, access._replace(align=align, offset=access.offset + offset))

    def indexed(self, b: Builder, index: Value, stride: int) -> Place:
        index = b.resize(index, B64 if self.pointer.type is B64 else B32)
        pointer = b.ptradd(self.pointer, scale(b, index, stride))
        return Place(pointer, self.access._replace(align=_common_align(self.access.align, stride)))

    def generic(self, b: Builder) -> Value:
        return cast_space(b, self.pointer, self.access.space, Space.GENERIC)

    def load(self, b: Builder, element: Type, count: int = 1, flags: int = 0) -> list[Value]:
        return b.load(self.pointer, self.access, element, count, flags)

    def store(self, b: Builder, *values: Value) -> None:
        if self.access.space in (Space.CONSTANT, Space.ARGUMENT):
            raise UnsupportedError("this writes to constant memory")
        b.store(self.pointer, self.access, *values)


def argument_place(binding: Binding) -> Place:
    align = _common_align(_ARGUMENT_SEGMENT_ALIGN, binding.offset)
    return Place(const(B32, binding.offset), Access(Space.ARGUMENT, align))


def null_pointer(space: Space) -> Const:
    return const(space.pointer, -1 if space.pointer is B32 else 0)


def cast_space(b: Builder, pointer: Value, source: Space, target: Space) -> Value:
    """The same address in another space. Null stays null."""
    if source is target or {source, target} == {Space.GLOBAL, Space.CONSTANT}:
        return pointer
    if Space.GENERIC not in (source, target):
        raise UnsupportedError(f"a {source} pointer cannot be cast to {target}")
    if pointer is null_pointer(source):
        return null_pointer(target)
    spaces = (Space.GLOBAL if space is Space.CONSTANT else space for space in (source, target))
    cast = b.insert(ops.SPACE_CAST, target.pointer, [pointer], SpaceCast(*spaces))
    if source.pointer is target.pointer or pointer.op in (ops.ADDRESS, ops.PTRADD):
        return cast
    return b(ops.SELECT, b(ops.IEQ, pointer, null_pointer(source)), null_pointer(target), cast)


def fence(
    b: Builder, ordering: str, scope: Scope, shared: bool = True, device: bool = True
) -> None:
    """`ordering` goes by LLVM's name."""
    acquire, release = ordering in _ACQUIRING, ordering in _RELEASING
    if (acquire or release) and (shared or device) and scope is not Scope.LANE:
        b.insert(ops.FENCE, VOID, attr=Fence(scope, shared, device, acquire, release))


def barrier(
    b: Builder, scope: Scope = Scope.WORKGROUP, shared: bool = True, device: bool = True
) -> None:
    fence(b, "release", scope, shared, device)
    b.insert(ops.BARRIER, VOID)
    fence(b, "acquire", scope, shared, device)


@contextmanager
def ordered(
    b: Builder, ordering: str, scope: Scope, reads: bool = True, writes: bool = True
) -> Iterator[None]:
    """Put the fences around a relaxed atomic access that give it this ordering."""
    if (writes and ordering in _RELEASING) or ordering == "seq_cst":
        fence(b, "release", scope)
    yield
    if reads and ordering in _ACQUIRING:
        fence(b, "acquire", scope)


def atomic(b: Builder, place: Place, operation: str, *values: Value) -> Value:
    access = place.access._replace(operation=operation, volatile=False)
    return b.insert(ops.ATOMIC, values[0].type, [place.pointer, *values], access)


def atomic_update(b: Builder, place: Place, type: Type, update: Callable[[Value], Value]) -> Value:
    """Replace the value by compare-and-exchange until that succeeds, and give the old one."""
    (first,) = place.load(b, type)
    retry, done = b.function.new_block("retry"), b.function.new_block("updated")
    b.jump(retry)
    expected = b.at_end(retry).insert(ops.PHI, type, [first])
    old = atomic(b, place, "compare_exchange", expected, update(expected))
    expected.add_arg(old)
    b.branch(b(ops.IEQ, old, expected), done, retry)
    b.at_end(done)
    return old


@contextmanager
def counted_loop(b: Builder, start: Value, limit: Value, step: Value) -> Iterator[Inst]:
    """Yields the index: a phi in the loop's header, whose first predecessor is the way in."""
    header, body, done = (b.function.new_block(name) for name in ("loop", "loop.body", "loop.end"))
    b.jump(header)
    index = b.at_end(header).insert(ops.PHI, start.type, [start])
    b.branch(b(ops.ULT, index, limit), body, done)
    b.at_end(body)
    yield index
    index.add_arg(b(ops.IADD, index, step))
    b.jump(header)
    b.at_end(done)
