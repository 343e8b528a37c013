"""The host function that runs one wave: its blocks, its registers, and where it can pause.

A block is known by a key, which says all that its translation depends on, such as the pc. A wave
pauses at a barrier, and at a loop's end once its turn is over; it then saves its live registers.

Within a block EXEC is fixed, so lanes that are off cannot matter to those that are on. A write is
therefore merged with the register's old value only at the block's end, and only if it is live.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lanewise.emulator.native.builder import CONTEXT, Function, Module
from lanewise.emulator.native.layout import SCALAR_REGISTERS, START, TABLE, Status, register_offset
from lanewise.emulator.native.values import Value
from lanewise.emulator.vector import BOOL, U32, U64, Type, Vector, select
from lanewise.emulator.waves import POISON, members

# Beyond this many blocks times vector registers, LLVM takes too long to keep them in registers.
_MOST_PROMOTED = 3000
_ALL = (1 << 512) - 1


@dataclass(slots=True)
class _Block:
    uses: int = 0
    kills: int = 0
    successors: list[int] = field(default_factory=list)
    live_in: int = 0
    live_out: int = 0


class Routine:
    """`given` are the registers that a launch fills, each from the table named by its number."""

    def __init__(self, lanes: int, given: Collection[int]) -> None:
        header = f"i64 @routine({CONTEXT}, ptr noalias %registers, ptr noalias %tallies)"
        self.f = Function(Module(lanes), header)
        self.tables: list[Hashable] = []
        self.counted = 0  # How many tallies there are.
        self.active: Vector = None
        self._given = given
        self._blocks: dict[int, _Block] = {}
        self._queue: list[int] = []
        self._entries: set[int] = set()
        self._mentioned = self._in_memory = 0
        self._steps = self.f.allocate("i64")
        self._block = _Block()
        self._values: dict[int, Vector] = {}
        self._written: set[int] = set()
        self._unmerged: set[int] = set()

    @property
    def registers(self) -> int:
        """How many a wave's record needs room for."""
        return self._mentioned.bit_length()

    # Blocks.

    def blocks(self, start: int, entries: Collection[int] = ()) -> Iterator[int]:
        """Each key that is reached. The caller emits its block, and ends it with a way out."""
        self._entries.update(entries)
        for key in (start, *entries):
            self._reach(key)
        while self._queue:
            self._queue.sort(reverse=True)
            key = self._queue.pop()
            self._block = self._blocks[key]
            self._values, self._written, self._unmerged = {}, set(), set()
            self.f.available.clear()
            self.f.place(f"block{key}")
            yield key
        self._finish(start)

    def _reach(self, key: int) -> None:
        if key not in self._blocks:
            self._blocks[key] = _Block()
            self._queue.append(key)

    def count(self, instructions: int, active: Vector) -> int:
        """Begins a block. Returns the number of its tally, which sums waves and active lanes."""
        f, self.active = self.f, active
        f.do(f"store {self.steps + instructions}, ptr {self._steps}")
        for at, amount in enumerate((1, np.bitwise_count(f.pack(active))), 2 * self.counted):
            tally = f.raw(f"getelementptr i64, ptr %tallies, i64 {at}")
            total = f.emit(U64, False, f"load i64, ptr {tally}", pure=False) + amount
            f.do(f"store {total}, ptr {tally}")
        self.counted += 1
        return self.counted - 1

    @property
    def steps(self) -> Vector:
        return self.f.emit(U64, False, f"load i64, ptr {self._steps}", pure=False)

    def go(self, key: int, backward: bool = False) -> None:
        """Every loop must have a `backward` edge."""
        self._store_all()
        self._edge(key, backward)

    def branch(self, condition: Vector, yes: int, no: int, backward: bool = False) -> None:
        """`backward` describes the edge to `yes`."""
        self._store_all()
        labels = self.f.fresh("yes"), self.f.fresh("no")
        self.f.branch(condition, *labels)
        for label, key, is_backward in zip(labels, (yes, no), (backward, False), strict=True):
            self.f.available.clear()
            self.f.place(label)
            self._edge(key, is_backward)

    def _edge(self, key: int, backward: bool) -> None:
        f = self.f
        if backward:
            pause = f.fresh("pause")
            f.branch(self.steps > f.field("limit", volatile=True), pause, f"block{key}", True)
            f.place(pause)
            self._suspend(Status.READY, key)
        else:
            self._follow(key)
            f.do(f"br label %block{key}")

    def wait_at_barrier(self, key: int) -> None:
        self._store_all()
        self._suspend(Status.AT_BARRIER, key)

    def go_to_computed(self, key: Vector) -> None:
        """If the key is no entry, the routine returns, and is translated again with one more."""
        self._store_all()
        self._in_memory = self._block.live_out = _ALL
        self._return(Status.READY, key)

    def end(self) -> None:
        self._return(Status.ENDED, self.f.where)

    def _follow(self, key: int) -> None:
        self._reach(key)
        self._block.successors.append(key)

    def _suspend(self, status: Status, key: int) -> None:
        self._follow(key)
        self._entries.add(key)
        self.f.do(lambda: self._copies(key, "%r", "%saved"))
        self._return(status, key)

    def _return(self, status: Status, key: Vector) -> None:
        self.f.set_field("key", key)
        self.f.set_field("steps", self.steps)
        self.f.do(f"ret i64 {status.value}")

    # Registers. A value is a `Value`, or an array if it is a constant.

    def read(self, number: int) -> Vector:
        """What lanes that are off hold is unspecified, unless `settle` has been called."""
        if number not in self._values:
            self._block.uses |= 1 << number
            self._values[number] = self._load(number)
        return self._values[number]

    def write(self, number: int, value: Vector) -> None:
        """All lanes."""
        self._set(number, value)
        self._unmerged.discard(number)
        self._block.kills |= 1 << number

    def write_active(self, number: int, value: Vector) -> None:
        if number in self._written and number not in self._unmerged:
            self.write(number, select(self.active, value, self._values[number]))
        else:
            self._set(number, value)
            self._unmerged.add(number)

    def settle(self, number: int) -> None:
        if number in self._unmerged:
            self._block.uses |= 1 << number
            self.write(number, select(self.active, self._values[number], self._load(number)))

    def checkpoint(self) -> tuple[Any, ...]:
        return dict(self._values), set(self._written), set(self._unmerged), self._block.kills

    def roll_back(self, checkpoint: tuple[Any, ...]) -> None:
        self._values, self._written, self._unmerged, self._block.kills = checkpoint

    def indexed(self, registers: range) -> Vector:
        """The address of the first of `registers`, any of which the caller may read or write."""
        chosen = (1 << len(registers)) - 1 << registers.start
        self._in_memory |= chosen
        self._mentioned |= chosen
        self._block.uses |= chosen
        for number in [n for n in self._values if n in registers]:
            if number in self._written:
                self._store(number)
            del self._values[number]
            self._written.discard(number)
            self._unmerged.discard(number)
        return self.f.emit(U64, False, f"ptrtoint ptr %saved{registers.start} to i64")

    def _set(self, number: int, value: Vector) -> None:
        is_constant = not isinstance(value, Value)
        self._values[number] = np.array(value, U32, ndmin=2) if is_constant else value.astype(U32)
        self._written.add(number)

    def _type(self, number: int) -> str:
        return self.f.type_name(U32, number >= SCALAR_REGISTERS)

    def _load(self, number: int) -> Vector:
        self._mentioned |= 1 << number
        text = f"load {self._type(number)}, ptr %r{number}, align {_alignment(number)}"
        return self.f.emit(U32, number >= SCALAR_REGISTERS, text, pure=False)

    def _store(self, number: int) -> None:
        value = self._values[number]
        if number in self._unmerged:
            value = select(self.active, value, self._load(number))
        self._mentioned |= 1 << number
        value = self.f.value(value, U32, number >= SCALAR_REGISTERS)
        self.f.do(f"store {value}, ptr %r{number}, align {_alignment(number)}")

    def _store_all(self) -> None:
        f, block = self.f, self._block
        for number in sorted(self._written):
            self._store(number)
            line = str(f.lines.pop())
            f.do(lambda n=number, text=line: text * (block.live_out >> n & 1))  # type: ignore[misc]
        self._written.clear()

    # Tables: arrays that the host supplies, with a row for each wave.

    def row(self, name: Hashable) -> Vector:
        """The address of this wave's row."""
        if name not in self.tables:
            self.tables.append(name)
        f = self.f
        record = f.field("tables") + self.tables.index(name) * TABLE.itemsize
        data, by_group, by_wave = (f.load(record + 8 * at, U64) for at in range(3))
        return data + f.field("group") * by_group + f.field("index") * by_wave

    def fetch(self, name: Hashable, dtype: Type = BOOL, wide: bool = True) -> Vector:
        return self.f.load(self.row(name), dtype, wide)

    # The way in.

    def _finish(self, start: int) -> None:
        f = self.f
        self._find_live_registers()
        if (self._mentioned >> SCALAR_REGISTERS).bit_count() * len(self._blocks) > _MOST_PROMOTED:
            self._in_memory |= -1 << SCALAR_REGISTERS
        body, f.lines = f.lines, []
        f.available.clear()
        f.do(f"store {f.field('steps')}, ptr {self._steps}")
        cases = " ".join(f"i64 {key}, label %enter{key}" for key in (START, *sorted(self._entries)))
        f.do(f"switch {f.field('key')}, label %unknown [{cases}]")
        f.do(f"unknown:\nret i64 {Status.UNTRANSLATED.value}")
        for key in sorted(self._entries):
            f.do(f"enter{key}:\n{self._copies(key, '%saved', '%r')}\nbr label %block{key}")
        f.place(f"enter{START}")
        for number in members(self._blocks[start].live_in):
            wide = number >= SCALAR_REGISTERS
            if number in self._given or self._mentioned >> number & 1:
                value = self.fetch(number, U32, wide) if number in self._given else POISON
                f.do(f"store {f.value(value, U32, wide)}, ptr %r{number}, align 4")
                self._mentioned |= 1 << number
        f.do(f"br label %block{start}")
        f.lines += body
        for number in members(self._mentioned):
            home = f"getelementptr i8, ptr %registers, i64 {register_offset(number, f.lanes)}"
            own = f"alloca {self._type(number)}, align {_alignment(number)}"
            f.entry.append(f"%saved{number} = {home}")
            f.entry.append(f"%r{number} = {home if self._in_memory >> number & 1 else own}")

    def _find_live_registers(self) -> None:
        changed, blocks = True, [self._blocks[key] for key in sorted(self._blocks, reverse=True)]
        while changed:
            changed = False
            for block in blocks:
                for key in block.successors:
                    block.live_out |= self._blocks[key].live_in
                live = block.uses | block.live_out & ~block.kills
                changed, block.live_in = changed or live != block.live_in, live

    def _copies(self, key: int, source: str, target: str) -> str:
        lines = []
        for number in members(self._blocks[key].live_in & self._mentioned & ~self._in_memory):
            name, kind, align = self.f.fresh(), self._type(number), _alignment(number)
            lines.append(f"{name} = load {kind}, ptr {source}{number}, align {align}")
            lines.append(f"store {kind} {name}, ptr {target}{number}, align {align}")
        return "\n".join(lines)


def _alignment(number: int) -> int:
    return 64 if number >= SCALAR_REGISTERS else 4
