"""Scalar replacement of aggregates: private variables become SSA values.

A variable qualifies if its address is only ever loaded from and stored to, at constant offsets.
It is cut wherever an access begins or ends, so unions and copies of mixed widths need no special
case: a wide access splits or joins the pieces that it covers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lanewise.ir import ops
from lanewise.ir.attributes import Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Block, Const, Function, Inst, Undef, Value, undef
from lanewise.ir.types import BY_WIDTH, Type
from lanewise.passes.context import PassContext
from lanewise.passes.ssa import Slot, SsaBuilder

Piece = tuple[int, Type]  # An offset, and what lies there.


@dataclass(slots=True)
class Uses:
    pointers: list[Inst]  # Each after the one that it derives from.
    accesses: dict[Inst, list[Piece]] = field(default_factory=dict)


def sroa(function: Function, context: PassContext) -> bool:
    changed = False
    # A variable that holds another's address frees that one in the next round.
    while function.variables and promote_variables(function, context, function.variables):
        changed = True
    return changed


def promote_variables(
    function: Function, context: PassContext, variables: Sequence[Variable]
) -> bool:
    """Promote those of the function's `variables` that qualify."""
    addresses: dict[Variable, list[Inst]] = {variable: [] for variable in variables}
    for inst in function.instructions():
        if inst.op is ops.ADDRESS and inst.attr in addresses:
            addresses[inst.attr].append(inst)
    found = {v: uses for v, roots in addresses.items() if (uses := constant_uses(roots))}
    if not found:
        return False
    _Promotion(function, context).run(found)
    function.variables = [variable for variable in function.variables if variable not in found]
    return True


def accessed_types(access: Inst) -> Sequence[Type]:
    """What a load, store or atomic moves, in order of address."""
    if access.op is ops.STORE:
        return [value.type for value in access.args[1:]]
    return access.type.members or (access.type,)


def replace_members(inst: Inst, values: Sequence[Value]) -> None:
    """Erase an instruction whose results, be they one or several, are now `values`."""
    if inst.type.members:
        for extract in list(inst.users):
            extract.replace_with(values[extract.attr])
    elif values:
        inst.replace_with(values[0])
        return
    inst.erase()


def constant_uses(roots: list[Inst]) -> Uses | None:
    """The accesses through `roots`, if all are at constant offsets and nothing else uses them."""
    uses = Uses(list(roots))
    offsets = dict.fromkeys(roots, 0)
    for pointer in uses.pointers:
        for user in pointer.users:
            if user.op is ops.PTRADD and isinstance(step := user.args[1], Const):
                offsets[user] = offsets[pointer] + step.signed
                uses.pointers.append(user)
            elif user.op is ops.LOAD or (user.op is ops.STORE and pointer not in user.args[1:]):
                offset = offsets[pointer] + user.attr.offset
                pieces = uses.accesses[user] = []
                for type in accessed_types(user):
                    pieces.append((offset, type))
                    offset += type.size
            else:
                return None
    return uses


def _halves(piece: Piece) -> tuple[Piece, Piece]:
    offset, type = piece
    half = BY_WIDTH[type.bits // 2]
    return (offset, half), (offset + half.size, half)


def _split_pieces(pieces: set[Piece]) -> set[Piece]:
    """The pieces to halve, so that any two that remain are equal or disjoint."""
    split: set[Piece] = set()
    while True:
        cuts = {edge for at, type in pieces if type.size for edge in (at, at + type.size)}
        crossed = {(at, t) for at, t in pieces if not cuts.isdisjoint(range(at + 1, at + t.size))}
        if not crossed:
            return split
        split |= crossed
        pieces = pieces - crossed | {half for piece in crossed for half in _halves(piece)}


class _Layout:
    """The slots of one variable. A handle or a boolean has no bytes, and a slot to itself."""

    def __init__(self, variable: Variable, uses: Uses) -> None:
        pieces = {piece for pieces in uses.accesses.values() for piece in pieces}
        self.split = _split_pieces(pieces) if len(pieces) > 1 else set()
        self.slots = {
            leaf: Slot(leaf[1], variable.name) for piece in pieces for leaf in self.leaves(piece)
        }

    def leaves(self, piece: Piece) -> Iterator[Piece]:
        if piece in self.split:
            for half in _halves(piece):
                yield from self.leaves(half)
        else:
            yield piece


class _Promotion:
    def __init__(self, function: Function, context: PassContext) -> None:
        self.builder: Builder = context.builder(function)
        self.ssa = SsaBuilder(function)

    def run(self, found: dict[Variable, Uses]) -> None:
        work: dict[Inst, tuple[_Layout, list[Piece]]] = {}
        for variable, uses in found.items():
            layout = _Layout(variable, uses)
            for access, pieces in uses.accesses.items():
                work[access] = layout, pieces
                if access.op is ops.STORE:
                    for piece in pieces:
                        for leaf in layout.leaves(piece):
                            layout.slots[leaf].written_in[access.block] = None
        for block in self.ssa.order:
            for inst in block:
                if inst in work:
                    self._rewrite(inst, block, *work[inst])
        self.ssa.finish()
        for uses in found.values():
            for pointer in reversed(uses.pointers):
                pointer.erase()

    def _rewrite(self, access: Inst, block: Block, layout: _Layout, pieces: list[Piece]) -> None:
        if layout.split:
            self.builder.at(access)
        if access.op is ops.LOAD:
            replace_members(access, [self._read(block, layout, piece) for piece in pieces])
            return
        for piece, value in zip(pieces, access.args[1:], strict=True):
            self._write(block, layout, piece, value)
        access.erase()

    def _read(self, block: Block, layout: _Layout, piece: Piece) -> Value:
        if piece not in layout.split:
            return self.ssa.read(layout.slots[piece], block)
        low, high = (self._read(block, layout, half) for half in _halves(piece))
        if isinstance(low, Undef) and isinstance(high, Undef):
            return undef(piece[1])
        if low.op is ops.TRUNC and high.op is ops.HIGH and low.args[0] is high.args[0]:
            return low.args[0]
        return self.builder(ops.PACK, low, high, type=piece[1])

    def _write(self, block: Block, layout: _Layout, piece: Piece, value: Value) -> None:
        if piece not in layout.split:
            self.ssa.write(layout.slots[piece], block, value)
            return
        for index, half in enumerate(_halves(piece)):
            if value.op is ops.PACK:
                part = value.args[index]
            elif isinstance(value, Undef):
                part = undef(half[1])
            else:
                part = self.builder(ops.HIGH if index else ops.TRUNC, value, type=half[1])
            self._write(block, layout, half, part)
