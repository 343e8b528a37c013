"""Turns long chains of sums, products or logic into trees, and sums of products into DOT4.

A step that waits for the one before it takes a packet however many slots are free. So a chain is
regrouped only if the path through it is longer than the block's instructions could be packed.

Needs fused words, since the rules would take a tree apart again. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.backend.vliw.memory_ops import CACHED
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import CONTRACT, FEW_ULP, REASSOCIATE
from lanewise.ir.nodes import Block, Function, Inst, Value, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64
from lanewise.isa.vliw.traits import Traits
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused

DOT4 = Op("dot4", "FFFFFFFF>F", None, 0)  # Four pairs of factors.

_SUMS = (ops.FADD, ops.FSUB, ops.FMA)
_ASSOCIATIVE = (
    *(ops.IADD, ops.AND, ops.OR, ops.XOR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX),
    *(ops.FMIN, ops.FMAX),
)
_FREE = (ops.FNEG, ops.FABS, ops.FSAT, ops.PHI, ops.EXTRACT, ops.PACK, ops.TRUNC, ops.HIGH)
_NO_PRODUCT = (float_const(B32, -0.0), float_const(B32, 0.0))  # Adding it changes no zero.
_LONGEST = 64  # Terms that are regrouped at once.

Term = tuple[Value, ...]  # A value, or in a sum two factors.


class _Signed(NamedTuple):
    term: Term
    is_negated: bool


def shorten_chains(function: Function, context: PassContext) -> bool:
    chip, builder = context.options.target.vliw, context.builder(function)
    assert chip is not None
    changed = False
    for block in function.blocks:
        changed |= _Timeline(block, builder, chip).shorten()
    return changed


def _family(inst: Inst) -> Op | None:
    """The op that joins the terms of the chains that it can be a link of."""
    op = inst.op
    if inst.type is B64:
        return None
    if op in _ASSOCIATIVE:
        return op
    is_loose = inst.flags & CONTRACT and inst.flags & (REASSOCIATE | FEW_ULP)
    if op in _SUMS and is_loose:
        return ops.FADD
    return op if op is ops.FMUL and inst.flags & REASSOCIATE else None


def _sole_user(value: Value) -> Inst | None:
    if isinstance(value, Inst) and len(value.users) == 1:
        ((user, count),) = value.users.items()
        if count == 1 and user.block is value.block:
            return user
    return None


def _is_inner(value: Value, family: Op) -> bool:
    user = _sole_user(value)
    if not (user and isinstance(value, Inst) and _family(value) is _family(user) is family):
        return False
    return user.op is not ops.FMA or user.args[2] is value


def _terms(root: Inst, family: Op) -> Iterator[_Signed]:
    pending: list[tuple[Value, bool]] = [(root, False)]
    for count, (value, is_negated) in enumerate(pending):
        args = value.args
        if value is not root and (count > _LONGEST or not _is_inner(value, family)):
            is_product = family is ops.FADD and value.op is ops.FMUL and _sole_user(value)
            yield _Signed(tuple(args) if is_product else (value,), is_negated)
        elif value.op is ops.FMA:
            yield _Signed(tuple(args[:2]), is_negated)
            pending.append((args[2], is_negated))
        else:
            pending += [(args[0], is_negated), (args[1], is_negated ^ (value.op is ops.FSUB))]


def _constant_reads(pairs: list[Term]) -> int:
    """A port reads two neighbouring constants. R600's read one, but it has twice as many."""
    bare = [it.args[0] if it.op in (ops.FNEG, ops.FABS) else it for pair in pairs for it in pair]
    places = [it.attr for it in bare if isinstance(it, Inst) and it.op is CACHED]
    return len({(buffer, dword // 2) for buffer, dword in places})


def _packets(inst: Inst) -> int:
    return int(bool(inst.args) and inst.op not in _FREE)


class _Timeline:
    """When each of a block's values would be ready, with slots to spare."""

    def __init__(self, block: Block, builder: Builder, chip: Traits) -> None:
        self._block, self._b, self._chip = block, builder, chip
        self._ready: dict[Value, int] = {}
        self._to_end: dict[Value, int] = {}
        insts = list(block)
        self._fewest_packets = sum(map(_packets, insts)) / chip.slots
        for inst in reversed(insts):
            after = self._to_end.get(inst, 0) + _packets(inst)
            for arg in inst.args if inst.op is not ops.PHI else ():
                self._to_end[arg] = max(self._to_end.get(arg, 0), after)

    def shorten(self) -> bool:
        changed = False
        for inst in self._block:
            self._note(inst)
            is_critical = self._ready[inst] + self._to_end.get(inst, 0) > self._fewest_packets
            if is_critical and (family := _family(inst)) and not _is_inner(inst, family):
                changed |= self._regroup(inst, family)
        return changed

    def _note(self, value: Value) -> Value:
        if isinstance(value, Inst):
            start = 0 if value.op is ops.PHI else self._time(tuple(value.args))
            self._ready[value] = start + _packets(value)
        return value

    def _time(self, term: Term) -> int:
        return max((self._ready.get(value, 0) for value in term), default=0)

    def _regroup(self, root: Inst, family: Op) -> bool:
        signed = list(_terms(root, family))
        if len(signed) < 3 or self._ready[root] <= 1 + max(self._time(it.term) for it in signed):
            return False
        self._b.at(root)
        terms = [
            (self._note(self._b(ops.FNEG, term[0])), *term[1:]) if is_negated else term
            for term, is_negated in signed
        ]
        choices = [root, self._tree(family, terms)]
        if sum(len(term) == 2 for term in terms) >= 3:
            choices.append(self._tree(family, self._with_dot_products(terms)))
        best = min(choices, key=lambda it: self._ready.get(it, 0))
        root.replace_uses(best)
        for choice in choices:
            if isinstance(choice, Inst):
                erase_if_unused(choice)
        return best is not root

    def _with_dot_products(self, terms: list[Term]) -> list[Term]:
        products = sorted((term for term in terms if len(term) == 2), key=self._time)
        others = sorted((term for term in terms if len(term) == 1), key=self._time)
        sums: list[Term] = []
        while len(products) >= 3:
            pairs: list[Term] = [*products[:4]]
            if _constant_reads(pairs) > self._chip.constant_ports:
                break
            products = products[4:]
            if len(pairs) == 3:
                fits = others and self._time(others[0]) <= self._time(pairs[-1])
                pairs.append((*others.pop(0), float_const(B32, 1.0)) if fits else _NO_PRODUCT)
            factors = [factor for pair in pairs for factor in pair]
            sums.append((self._note(self._b(DOT4, *factors)),))
        return [*sums, *products, *others]

    def _tree(self, family: Op, terms: list[Term]) -> Value:
        """Joins the two earliest terms until one is left."""
        while len(terms) > 1:
            first, second, *rest = sorted(terms, key=self._time)
            terms = [*rest, (self._note(self._join(family, first, second)),)]
        return terms[0][0]

    def _join(self, family: Op, first: Term, second: Term) -> Value:
        b = self._b
        if len(first) == len(second) == 2:
            first = (self._note(b(ops.FMUL, *first)),)
        if len(first) == len(second):
            return b(family, *sorted(first + second, key=lambda it: not isinstance(it, Inst)))
        product, addend = (first, second) if len(first) == 2 else (second, first)
        return b(ops.FMA, *product, *addend)
