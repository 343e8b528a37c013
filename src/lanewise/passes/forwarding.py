"""Replaces a read with the value that an earlier read or store of the same memory has at hand.

What memory is known to hold flows forward through the blocks. A write forgets what it may
overwrite, a join keeps what all ways agree on, and a loop header forgets all that the loop may
write. A store to a buffer teaches nothing: out of bounds it is dropped, and a load gives zero.
"""

from __future__ import annotations

from collections.abc import Hashable

from lanewise.analysis.aliasing import PLAIN_READS, Aliasing, Place, is_invariant, is_ordinary
from lanewise.analysis.layout import layout_of
from lanewise.analysis.linear import Address, address_of
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.nodes import Block, Function, Inst, Value, const
from lanewise.ir.types import Type
from lanewise.passes.context import PassContext
from lanewise.passes.sroa import accessed_types, replace_members

MAX_FAMILIES = 128  # Remembered at once; the oldest are forgotten.
_WIDEST_CELL = 8  # Bytes.
MAX_CELLS = 512  # Likewise within a family, which is copied at each access.

# The contents of one family of addresses, by offset. They are shared, so copied before a change.
Cell = tuple[Value, int | None]  # A value, or a tuple and a position in it.
Contents = dict[int, Cell]
Known = dict[tuple[Place, Hashable], Contents]


def forward_loads(function: Function, context: PassContext) -> bool:
    if not any(inst.op in PLAIN_READS for inst in function.listed()):
        return False
    return _Forwarding(function, context).run()


def _type_of(cell: Cell) -> Type:
    value, position = cell
    return value.type if position is None else value.type.members[position]


class _Forwarding:
    def __init__(self, function: Function, context: PassContext) -> None:
        self.builder = context.builder(function)
        self.aliasing = Aliasing(context.module.interface)
        layout = layout_of(function)
        self.dominators, self.loops = layout.dominators, layout.forest.loops
        self.written: dict[Block, list[Place]] = {}
        # What never changes needs no flow: only a read that dominates.
        self.constants: dict[tuple[Hashable, int], tuple[Block, Cell]] = {}
        self.changed = False

    def run(self) -> bool:
        loops = {loop.header: loop for loop in self.loops}
        after: dict[Block, Known] = {}
        for block in self.dominators.order:
            known = _agreed([after[pred] for pred in block.preds if pred in after])
            if known and block in loops:
                for place in self._written_in(loops[block]):
                    self._forget(known, place)
            for inst in block:
                if inst.op.pure:
                    continue
                if inst.op in PLAIN_READS and is_ordinary(inst):
                    self._read(inst, known)
                elif inst.op is ops.STORE and is_ordinary(inst):
                    self._store(inst, known)
                elif inst.op.writes or inst.op.reads:
                    self._forget(known, self.aliasing.place(inst))
            after[block] = known
        return self.changed

    def _written_in(self, loop: Loop) -> set[Place]:
        places: set[Place] = set()
        for block in loop.blocks:
            if block not in self.written:
                self.written[block] = [self.aliasing.place(i) for i in block if i.op.writes]
            places.update(self.written[block])
        return places

    def _read(self, read: Inst, known: Known) -> None:
        family: Hashable
        if read.op is ops.LOAD:
            address = address_of(read)
            if self._fold_constant(read, address):
                return
            family, offset = address.family, address.offset
        else:
            family, offset = (read.op, read.attr, *read.args), 0
        cells = _cells_of(read, offset)
        if is_invariant(read):
            earlier = (self.constants.get((family, at)) for at in cells)
            found = [
                e[1] if e and self.dominators.dominates(e[0], read.block) else None for e in earlier
            ]
            if not self._replace(read, found):
                self.constants.update(((family, at), (read.block, c)) for at, c in cells.items())
            return
        key = self.aliasing.place(read), family
        contents = known.get(key, {})
        if not self._replace(read, [contents.get(at) for at in cells]):
            _remember(known, key, contents | cells)

    def _store(self, store: Inst, known: Known) -> None:
        address = address_of(store)
        place = self.aliasing.place(store)
        key = place, address.family
        start, cells = address.offset, Contents()
        end = start
        for value in store.args[1:]:
            cells[end] = value, None
            end += value.type.size
        if end == start:
            self._forget(known, place)
            return
        contents = known.get(key, {})
        if all(contents.get(at) == cell for at, cell in cells.items()):
            store.erase()
            self.changed = True
            return
        self._forget(known, place)
        kept = contents.copy()
        for at in range(start - _WIDEST_CELL + 1, end):
            if at in kept and at + _type_of(kept[at]).size > start:
                del kept[at]
        _remember(known, key, kept if address.space is Space.BUFFER else kept | cells)

    def _forget(self, known: Known, place: Place) -> None:
        for key in [key for key in known if self.aliasing.overlap(key[0], place)]:
            del known[key]

    def _replace(self, read: Inst, found: list[Cell | None]) -> bool:
        wanted = zip(found, accessed_types(read), strict=True)
        cells = [cell for cell, type in wanted if cell and _type_of(cell) is type]
        if len(cells) < len(found):
            return False
        replace_members(read, [self._value(cell, read) for cell in cells])
        self.changed = True
        return True

    def _value(self, cell: Cell, before: Inst) -> Value:
        value, position = cell
        if position is None:
            return value
        assert isinstance(value, Inst)
        return self.builder.at(value.next or before).insert(
            ops.EXTRACT, _type_of(cell), [value], position
        )

    def _fold_constant(self, load: Inst, address: Address) -> bool:
        table, at = address.base, address.offset
        if not isinstance(table, Variable) or table.contents is None or address.terms:
            return False
        if not 0 <= at <= table.size - load.type.size:
            return False
        values = []
        for type in accessed_types(load):
            values.append(
                const(type, int.from_bytes(table.contents[at : at + type.size], "little"))
            )
            at += type.size
        replace_members(load, values)
        self.changed = True
        return True


def _cells_of(read: Inst, offset: int) -> Contents:
    if not read.type.members:
        return {offset: (read, None)}
    cells: Contents = {}
    for position, member in enumerate(read.type.members):
        cells[offset] = read, position
        offset += member.size
    return cells


def _remember(known: Known, key: tuple[Place, Hashable], contents: Contents) -> None:
    if len(contents) > MAX_CELLS:
        contents = dict(list(contents.items())[-MAX_CELLS // 2 :])
    known[key] = contents
    if len(known) > MAX_FAMILIES:
        del known[next(iter(known))]


def _agreed(ways: list[Known]) -> Known:
    agreed = dict(ways[0]) if ways else {}
    for way in ways[1:]:
        agreed = {
            key: mine if mine is theirs else {a: c for a, c in mine.items() if theirs.get(a) == c}
            for key, mine in agreed.items()
            if (theirs := way.get(key))
        }
    return agreed
