"""Integers and addresses as sums of scaled values, so that two can be compared by subtraction."""

from __future__ import annotations

from collections.abc import Hashable
from math import gcd, lcm
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op

MAX_STEPS = 48  # Of one expression; what lies deeper stays a term.

Term = tuple[Value, Op | None]  # A value, and the extension that widens it, if any.


class Sum(NamedTuple):
    terms: dict[Term, int]
    constant: int


class Address(NamedTuple):
    """`base + terms + offset`. Two addresses of one `family` differ only by their offsets."""

    space: Space
    base: Hashable  # A variable, a descriptor, an opaque pointer, or None for an absolute address.
    terms: frozenset[tuple[Term, int]]
    offset: int

    @property
    def family(self) -> tuple[object, ...]:
        return self[:3]

    @property
    def stride(self) -> int:
        """What the terms are sure to add up to a multiple of; 0 if there are none."""
        return gcd(*(scale for _, scale in self.terms))


def linear(*values: Value, extension: Op | None = None) -> Sum:
    """The sum of `values`, modulo their width; or exactly, as `extension` would widen them."""
    terms: dict[Term, int] = {}
    constant = 0
    pending = [(value, extension, 1) for value in values]
    steps = 0
    while pending:
        value, widened, scale = pending.pop()
        steps += 1
        if isinstance(value, Const):
            constant += scale * (value.bits if widened is ops.ZEXT else value.signed)
        elif (value.op is ops.ZEXT or value.op is ops.SEXT) and widened in (None, value.op):
            pending.append((value.args[0], value.op, scale))
        elif steps < MAX_STEPS and (parts := _parts(value, widened)):
            pending += [(part, widened, scale * factor) for part, factor in parts]
        else:
            terms[value, widened] = terms.get((value, widened), 0) + scale
    return Sum({term: scale for term, scale in terms.items() if scale}, constant)


def exact_stride(*values: Value) -> int:
    """What the sum's terms are a multiple of, going only by the steps that cannot wrap."""
    return gcd(*linear(*values, extension=ops.SEXT).terms.values())


def wrapping_stride(*values: Value) -> int:
    """A step that wraps keeps only powers of two: `3 * x` can be any number."""
    stride = gcd(*linear(*values).terms.values())
    return lcm(stride & -stride, exact_stride(*values))


def _parts(value: Value, widened: Op | None) -> list[tuple[Value, int]]:
    op = value.op
    if not isinstance(value, Inst) or op not in _LINEAR_OPS:
        return []
    a, b = value.args
    if op is ops.OR:
        disjoint = isinstance(b, Const) and 0 <= b.signed < 1 << _trailing_zeros(a)
        return [(a, 1), (b, 1)] if disjoint else []
    if widened and not value.flags & (NO_SIGNED_WRAP if widened is ops.SEXT else NO_UNSIGNED_WRAP):
        return []
    if op is ops.IADD or op is ops.ISUB:
        return [(a, 1), (b, 1 if op is ops.IADD else -1)]
    if op is ops.IMUL and isinstance(a, Const):
        a, b = b, a
    if not isinstance(b, Const):
        return []
    if op is ops.SHL:
        return [(a, 1 << b.bits % a.type.bits)]
    return [(a, b.bits if widened is ops.ZEXT else b.signed)]


_LINEAR_OPS = frozenset({ops.IADD, ops.ISUB, ops.IMUL, ops.SHL, ops.OR})


def _trailing_zeros(value: Value) -> int:
    if value.op is ops.SHL and isinstance(by := value.args[1], Const):
        return by.bits % value.type.bits
    return 0


def split_pointer(pointer: Value) -> tuple[Value, list[Value]]:
    """The pointer that a chain of `ptradd` starts from, and the offsets that it adds."""
    offsets = []
    while pointer.op is ops.PTRADD:
        offsets.append(pointer.args[1])
        pointer = pointer.args[0]
    return pointer, offsets


def address_of(access: Inst) -> Address:
    """Where a load, store or atomic points."""
    root, offsets = split_pointer(access.args[0])
    base: object = root
    if isinstance(root, Const):
        base = None
        offsets.append(root)
    elif isinstance(root, Inst) and root.op is ops.ADDRESS:
        base = root.attr
    elif isinstance(root, Inst) and root.op is ops.RESOURCE:
        base = root.attr, root.args[0]
    terms, constant = linear(*offsets)
    width = root.type.bits or 32
    offset = signed(constant + access.attr.offset & (1 << width) - 1, width)
    return Address(access.attr.space, base, frozenset(terms.items()), offset)
