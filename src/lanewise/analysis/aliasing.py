"""Which accesses may touch the same memory, judged by what their pointers are derived from.

Two variables never overlap. Two bindings may, unless one is `restrict`, is LDS that the launch
allocates, or is a descriptor that the shader can only read; bindings of one slot always may.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.interface import Binding, Dimension, Interface, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, ImageAccess, Scope, Space, Variable
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Const, Inst, Undef, Value

# Kinds of memory, as bits.
DEVICE, IMAGES, SHARED, PRIVATE = 1, 2, 4, 8
_MEMORIES = {
    Space.GLOBAL: DEVICE,
    Space.BUFFER: DEVICE,
    Space.CONSTANT: 0,
    Space.ARGUMENT: 0,
    Space.SHARED: SHARED,
    Space.PRIVATE: PRIVATE,
    Space.GENERIC: DEVICE | SHARED | PRIVATE,
}
_POINTER_KINDS = (Kind.POINTER, Kind.LOCAL_POINTER, Kind.PRINTF)

IMAGE_READS = (ops.IMAGE_LOAD, ops.IMAGE_SAMPLE, ops.IMAGE_SAMPLE_IMPLICIT, ops.IMAGE_GATHER)
PLAIN_READS = frozenset({ops.LOAD, *IMAGE_READS})

Origin = Variable | int  # A number is the index of a binding.


class Place(NamedTuple):
    """The memory that an instruction may touch. Without `origins`, all of its kinds."""

    memories: int
    origins: frozenset[Origin] | None = None


NOWHERE = Place(0)
EVERYWHERE = Place(DEVICE | IMAGES | SHARED | PRIVATE)


def is_ordinary(access: Inst) -> bool:
    """Whether a load or store is neither volatile nor shared with other lanes as it runs."""
    attr: Access | ImageAccess = access.attr
    return not attr.volatile and attr.scope is Scope.LANE


def is_invariant(read: Inst) -> bool:
    return bool(read.flags & INVARIANT) or (read.op is ops.LOAD and not _MEMORIES[read.attr.space])


class Aliasing:
    def __init__(self, interface: Interface) -> None:
        self._bindings = interface.bindings
        self._pointer_arguments = {
            binding.offset: index
            for index, binding in enumerate(interface.bindings)
            if binding.kind in _POINTER_KINDS
        }
        self._origins: dict[Value, frozenset[Origin] | None] = {}
        self._overlaps: dict[tuple[Place, Place], bool] = {}

    def place(self, inst: Inst) -> Place:
        """What `inst` reads or writes. A fence counts as touching all that it orders."""
        attr = inst.attr
        if inst.flags & INVARIANT:
            return NOWHERE
        if isinstance(attr, Access):
            return Place(_MEMORIES[attr.space], self.origins(inst.args[0]))
        if isinstance(attr, ImageAccess):
            memory = DEVICE if attr.dimension is Dimension.BUFFER else IMAGES
            return Place(memory, self.origins(inst.args[0]))
        if inst.op is ops.FENCE:
            return Place(SHARED * attr.shared | (DEVICE | IMAGES) * attr.device)
        return EVERYWHERE if inst.op is ops.CALL else NOWHERE

    def overlap(self, a: Place, b: Place) -> bool:
        if not a.memories & b.memories:
            return False
        if a.origins is None or b.origins is None:
            return True
        known = self._overlaps.get((a, b))
        if known is None:
            known = any(self._may_be_one(x, y) for x in a.origins for y in b.origins)
            self._overlaps[a, b] = known
        return known

    def is_read_only(self, place: Place) -> bool:
        """Whether the interface alone rules out any write."""
        return place.origins is not None and all(
            isinstance(origin, int) and self._is_read_only(self._bindings[origin])
            for origin in place.origins
        )

    def origins(self, pointer: Value) -> frozenset[Origin] | None:
        """The variables and bindings that a pointer or handle may lead into, if they are known."""
        while pointer.op is ops.PTRADD:
            pointer = pointer.args[0]
        if pointer not in self._origins:
            self._origins[pointer] = self._trace(pointer)
        return self._origins[pointer]

    def _trace(self, pointer: Value) -> frozenset[Origin] | None:
        found: set[Origin] = set()
        seen, pending = {pointer}, [pointer]
        while pending:
            value = pending.pop()
            if sources := pointer_sources(value):
                pending += [source for source in sources if source not in seen]
                seen.update(sources)
            elif (origin := self._origin(value)) is not None:
                found.add(origin)
            elif not isinstance(value, Undef):
                return None
        return frozenset(found)

    def _origin(self, value: Value) -> Origin | None:
        if not isinstance(value, Inst):
            return None
        if value.op is ops.ADDRESS:
            variable: Variable = value.attr
            return variable
        if value.op is ops.RESOURCE:
            return int(value.attr.binding)
        if value.op is ops.LOAD and value.attr.space is Space.ARGUMENT:
            offset = value.args[0]
            if isinstance(offset, Const):
                return self._pointer_arguments.get(offset.bits + value.attr.offset)
        return None

    def _may_be_one(self, x: Origin, y: Origin) -> bool:
        if x == y:
            return True
        if isinstance(x, Variable) or isinstance(y, Variable):
            return False
        a, b = self._bindings[x], self._bindings[y]
        if _share_data(a, b):
            return True
        return not any(
            one.restrict or one.kind in (Kind.LOCAL_POINTER, Kind.PRINTF) or self._is_read_only(one)
            for one in (a, b)
        )

    def _is_read_only(self, binding: Binding) -> bool:
        """A pointer to const promises nothing: another pointer may write there."""
        if binding.writable or binding.kind in _POINTER_KINDS:
            return False
        return not any(other.writable and _share_data(other, binding) for other in self._bindings)


def _share_data(a: Binding, b: Binding) -> bool:
    return a.slot is not None and a.slot == b.slot and a.kind is b.kind


def pointer_sources(value: Value) -> list[Value]:
    """The pointers that `value` is derived from."""
    if value.op is ops.PTRADD or value.op is ops.SPACE_CAST:
        return value.args[:1]
    if value.op is ops.SELECT:
        return value.args[1:]
    return value.args if value.op is ops.PHI else []
