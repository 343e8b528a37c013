"""How often a loop runs, where it steps a counter from one constant to another."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.isa.vliw.alu import TRANS, Alu, Kind, Source
from lanewise.isa.vliw.control import AluClause, Control
from lanewise.isa.vliw.registers import access
from lanewise.isa.vliw.traits import Encoding
from lanewise.report.vliw.structure import Mark, Structure, contents

_MOST_TRIPS = 1 << 16
_COMPARISON = re.compile(r"(?:PRED_)?SET(E|NE|GT|GE)_(U?)INT")
_RELATIONS = {"E": operator.eq, "NE": operator.ne, "GT": operator.gt, "GE": operator.ge}


class Trips(NamedTuple):
    number: int | None
    is_exact: bool  # The loop has no other way out.


class _Sum(NamedTuple):
    """A constant, plus what a channel held when an iteration of a loop began."""

    offset: int
    counter: tuple[int, int] | None = None  # The loop's first instruction, and the channel.


class _Test(NamedTuple):
    relation: Callable[[int, int], bool]
    is_signed: bool
    left: _Sum
    right: _Sum
    holds: bool = True


_Value = _Sum | _Test | None


@dataclass(slots=True)
class _Frame:
    start: int
    test: _Test | None = None  # Of an if: it holds on this side.
    before: dict[int, _Value] | None = None  # Of a loop: the values with which it is entered.
    exits: list[_Test | None] = field(default_factory=list)
    continues: bool = False


def count_trips(structure: Structure, encoding: Encoding) -> dict[int, Trips]:
    """By the number of each loop's last instruction."""
    return _Counter(structure, encoding).run()


class _Counter:
    def __init__(self, structure: Structure, encoding: Encoding) -> None:
        self.structure = structure
        self.writes = [_writes(item, encoding) for item in structure.controls]
        self.values: dict[int, _Value] = {}  # By four times the register, plus the channel.
        self.test: _Test | None = None
        self.frames: list[_Frame] = []

    def run(self) -> dict[int, Trips]:
        trips, frames, after = {}, self.frames, 0
        ends = self._loop_ends()
        for event in self.structure.events:
            if isinstance(event, int):
                self._execute(self.structure.controls[event], self.writes[event])
                after = event + 1
            elif event is Mark.IF:
                frames.append(_Frame(after, self.test))
            elif event is Mark.LOOP:
                frames.append(_Frame(after, before=dict(self.values)))
                for place in self._written(after, ends[after]):
                    self.values[place] = _Sum(0, (after, place))
            elif event in (Mark.BREAK, Mark.CONTINUE):
                loop = next(frame for frame in reversed(frames) if frame.before is not None)
                loop.continues |= event is Mark.CONTINUE
                if event is Mark.BREAK:
                    loop.exits.append(frames[-1].test if frames[-2:-1] == [loop] else None)
            elif event is not Mark.SKIP:
                frame = frames[-1] if event is Mark.ELSE else frames.pop()
                if event is Mark.END_LOOP:
                    counts = [n for test in frame.exits if (n := self._count(frame, test))]
                    trips[after - 1] = Trips(
                        min(counts, default=None), len(counts) == len(frame.exits)
                    )
                frame.test = frame.test and frame.test._replace(holds=not frame.test.holds)
                self.values.update(dict.fromkeys(self._written(frame.start, after)))
        return trips

    def _loop_ends(self) -> dict[int, int]:
        ends, starts, after = {}, [], 0
        for event in self.structure.events:
            if isinstance(event, int):
                after = event + 1
            elif event is Mark.LOOP:
                starts.append(after)
            elif event is Mark.END_LOOP:
                ends[starts.pop()] = after
        return ends

    def _written(self, start: int, end: int) -> set[int]:
        return set[int]().union(*self.writes[start:end])

    def _execute(self, item: Control, writes: set[int]) -> None:
        if not isinstance(item, AluClause):
            self.values.update(dict.fromkeys(writes))
            return
        forwarded: dict[int, _Value] = {}
        self.test = None
        for packet in item.packets:
            forwarded = {alu.slot: self._result(alu, forwarded) for alu in packet.instructions}
            for alu in packet.instructions:
                result = forwarded[alu.slot]
                if alu.opcode.startswith("PRED_"):
                    if alu.update_exec_mask and isinstance(result, _Test):
                        self.test = result
                    result = forwarded[alu.slot] = None
                if alu.write:
                    self.values[4 * alu.register + alu.channel] = result

    def _read(self, source: Source, forwarded: dict[int, _Value]) -> _Value:
        if source.neg or source.abs or source.relative:
            return None
        if source.kind in (Kind.LITERAL, Kind.INLINE):
            return _Sum(source.number)
        if source.kind in (Kind.PV, Kind.PS):
            return forwarded.get(TRANS if source.kind is Kind.PS else source.channel)
        return (
            self.values.get(4 * source.number + source.channel) if source.kind is Kind.GPR else None
        )

    def _result(self, alu: Alu, forwarded: dict[int, _Value]) -> _Value:
        if alu.predicate or alu.clamp or alu.omod or alu.relative:
            return None
        a, b, *_ = *(self._read(source, forwarded) for source in alu.sources), None, None
        if alu.opcode == "MOV":
            return a
        compared = _COMPARISON.fullmatch(alu.opcode)
        if compared and isinstance(a, _Test) and b == _Sum(0) and compared[1] in ("E", "NE"):
            return a._replace(holds=a.holds == (compared[1] == "NE"))
        if not isinstance(a, _Sum) or not isinstance(b, _Sum):
            return None
        if compared:
            return _Test(_RELATIONS[compared[1]], not compared[2], a, b)
        if alu.opcode == "ADD_INT" and not (a.counter and b.counter):
            return _Sum(a.offset + b.offset, a.counter or b.counter)
        return (
            _Sum(a.offset - b.offset, a.counter)
            if alu.opcode == "SUB_INT" and not b.counter
            else None
        )

    def _count(self, loop: _Frame, test: _Test | None) -> int | None:
        if test is None or loop.continues:
            return None
        left, right = self._line(loop, test.left), self._line(loop, test.right)
        if left is None or right is None:
            return None
        bias = test.is_signed << 31
        for trip in range(_MOST_TRIPS):
            a, b = ((first + trip * step + bias) % (1 << 32) for first, step in (left, right))
            if test.relation(a, b) == test.holds:
                return trip + 1
        return None

    def _line(self, loop: _Frame, value: _Sum) -> tuple[int, int] | None:
        """The value in the first iteration, and what each one adds."""
        if value.counter is None:
            return value.offset, 0
        assert loop.before is not None
        first, last = loop.before.get(value.counter[1]), self.values.get(value.counter[1])
        if not isinstance(first, _Sum) or not isinstance(last, _Sum) or first.counter:
            return None
        is_stepped = value.counter[0] == loop.start and last.counter == value.counter
        return (first.offset + value.offset, last.offset) if is_stepped else None


def _writes(item: Control, encoding: Encoding) -> set[int]:
    places = set()
    for instruction in contents(item):
        mask = access(instruction, encoding).writes
        while mask:
            places.add(mask.bit_length() - 1)
            mask ^= 1 << mask.bit_length() - 1
    return places
