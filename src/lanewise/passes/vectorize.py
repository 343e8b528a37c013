"""Merges loads, and stores, of neighbouring addresses in a block into single wide ones.

A merged access is of whole dwords, up to four, and in shared memory no wider than its alignment.
A uniform load that can take the scalar cache may have sixteen, and gaps. The unused ends of a
wide load are trimmed on the way.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lanewise.analysis.access_groups import AccessGroup, access_groups
from lanewise.analysis.aliasing import Aliasing, is_invariant
from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.linear import Address
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.nodes import Function, Inst, Value
from lanewise.ir.types import B16, B32, Type
from lanewise.passes.context import PassContext
from lanewise.passes.repacking import cut_value, join_values

VECTOR_BYTES = 16
SCALAR_BYTES = 64
SCALAR_GAP = 12


class _Element(NamedTuple):
    """One number that an access moves."""

    offset: int
    order: int  # Of its access, in the group.
    position: int  # In its access.
    type: Type
    access: Inst

    @property
    def end(self) -> int:
        return self.offset + self.type.size


class _Run(NamedTuple):
    """What one instruction can move."""

    elements: list[_Element]
    align: int


def vectorize(function: Function, context: PassContext) -> bool:
    vectorizer = _Vectorizer(function, context)
    aliasing = Aliasing(context.module.interface)
    groups = [group for block in function.blocks for group in access_groups(block, aliasing)]
    plans = [(group, runs) for group in groups if (runs := vectorizer.plan(group))]
    for group, runs in plans:
        vectorizer.rewrite(group, runs)
    return bool(plans)


class _Vectorizer:
    def __init__(self, function: Function, context: PassContext) -> None:
        self.function = function
        self.context = context
        self.builder = context.builder(function)

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.function)

    @cached_property
    def bits(self) -> KnownBits:
        context = self.context
        return KnownBits(self.function, context.module.interface, context.options.wave_size)

    def plan(self, group: AccessGroup) -> list[_Run]:
        """The runs that differ from the accesses as they stand."""
        elements = [
            element
            for order, (access, offset) in enumerate(group.offsets.items())
            for element in _elements(access, offset, order)
        ]
        if len(elements) == 1 and not elements[0].access.type.members:
            return []
        elements.sort(key=lambda element: element[:3])
        return [run for run in self._runs(group, elements) if not _is_whole_access(run.elements)]

    def rewrite(self, group: AccessGroup, runs: list[_Run]) -> None:
        for run in runs:
            if isinstance(variable := group.address.base, Variable):
                variable.align = max(variable.align, run.align)
            (self._load if group.op is ops.LOAD else self._store)(group, run)
        for access in dict.fromkeys(element.access for run in runs for element in run.elements):
            for extract in list(access.users):
                extract.erase()
            access.erase()

    def _runs(self, group: AccessGroup, elements: list[_Element]) -> Iterator[_Run]:
        """Take the longest run from the lowest address, again and again."""
        first = next(iter(group.offsets))
        scalar = (
            group.op is ops.LOAD and is_invariant(first) and not self.uniformity.is_divergent(first)
        )
        limit, max_gap = (SCALAR_BYTES, SCALAR_GAP) if scalar else (VECTOR_BYTES, 0)
        modulus, aligned_at = self._alignment(group)
        start = 0
        while start < len(elements):
            origin = end = reach = elements[start].offset
            align = _power_of_two(modulus | origin - aligned_at)
            stop = start + 1
            for index in range(start, len(elements)):
                element = elements[index]
                if element.end - origin > limit or element.offset - reach > max_gap:
                    break
                if (element.offset - origin) % min(element.type.size, 4):
                    break
                end = max(end, element.end)
                reach = max(reach, end, group.offsets[element.access] + element.access.type.size)
                if _is_one_access(end - origin, align, group.address.space):
                    stop = index + 1
            yield _Run(elements[start:stop], align)
            start = stop

    def _alignment(self, group: AccessGroup) -> tuple[int, int]:
        """The best alignment known in the group, and an offset that has it."""
        known = [(access.attr.align, offset) for access, offset in group.offsets.items()]
        low_bits = _base_alignment(group.address)
        if low_bits > max(known)[0]:
            for (value, _), scale in group.address.terms:
                low_bits |= _power_of_two(scale) * _power_of_two(~self.bits.zeros(value))
            known.append((_power_of_two(low_bits), 0))
        return max(known)

    def _place(self, group: AccessGroup, run: _Run, at: Inst) -> tuple[Value, Access]:
        """The pointer and attributes of the run, from those of the access at which it is put."""
        offset = at.attr.offset + run.elements[0].offset - group.offsets[at]
        pointer = at.args[0]
        self.builder.at(at)
        if offset < 0:
            pointer, offset = self.builder.ptradd(pointer, offset), 0
        return pointer, at.attr._replace(offset=offset, align=run.align)

    def _load(self, group: AccessGroup, run: _Run) -> None:
        first = min(run.elements, key=lambda element: element.order).access
        pointer, access = self._place(group, run, first)
        parts = self.builder.load(pointer, access, *_shape(run.elements), first.flags)
        origin = run.elements[0].offset
        for element in run.elements:
            value = cut_value(self.builder, parts, element.offset - origin, element.type)
            for result in _results(element.access, element.position):
                if isinstance(value, Inst):
                    value.name = value.name or result.name
                result.replace_uses(value)

    def _store(self, group: AccessGroup, run: _Run) -> None:
        last = max(run.elements, key=lambda element: element.order).access
        pointer, access = self._place(group, run, last)
        values = [element.access.args[1 + element.position] for element in run.elements]
        unit, _ = _shape(run.elements)
        self.builder.store(pointer, access, *join_values(self.builder, values, unit))


def _base_alignment(address: Address) -> int:
    """A variable's is ours to raise, and a descriptor's base is at least that of a dword."""
    if isinstance(address.base, Variable):
        return VECTOR_BYTES
    return 4 if isinstance(address.base, tuple) else 1


def _elements(access: Inst, offset: int, order: int) -> list[_Element]:
    if access.op is ops.STORE:
        type, positions = access.args[1].type, list(range(len(access.args) - 1))
    elif access.type.members:
        type, positions = access.type.members[0], sorted({user.attr for user in access.users})
    else:
        type, positions = access.type, [0]
    return [_Element(offset + n * type.size, order, n, type, access) for n in positions]


def _results(load: Inst, position: int) -> list[Inst]:
    return [user for user in load.users if user.attr == position] if load.type.members else [load]


def _is_whole_access(elements: list[_Element]) -> bool:
    """Whether the run is one access as it stands, and in its final form."""
    access, type = elements[0].access, elements[0].type
    count = len(access.args) - 1 or len(access.type.members) or 1
    return (
        all(element.access is access for element in elements)
        and (elements[0].position, elements[-1].position) == (0, count - 1)
        and len(elements) == len(_elements(access, 0, 0))
        and (count == 1 or type is B32)
    )


def _is_one_access(size: int, align: int, space: Space) -> bool:
    if size <= 2 or space is Space.SHARED:
        return size <= align and (size <= 2 or size % 4 == 0)
    return size % 4 == 0 and align >= 4


def _shape(elements: list[_Element]) -> tuple[Type, int]:
    size = max(element.end for element in elements) - elements[0].offset
    if size == elements[0].type.size:
        return elements[0].type, 1
    return (B16, 1) if size == 2 else (B32, size // 4)


def _power_of_two(number: int) -> int:
    """The largest that divides it, up to the widest access."""
    number |= VECTOR_BYTES
    return number & -number
