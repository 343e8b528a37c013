"""The ifs and loops of a control-flow program, found from what it does to the stack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu import Alu
from lanewise.isa.vliw.control import AluClause, Control, FetchClause, Flow, Program
from lanewise.isa.vliw.encode import mnemonic
from lanewise.isa.vliw.fetch import Fetch


class Mark(Enum):
    IF = auto()
    ELSE = auto()
    SKIP = auto()  # A wave with no lane left on this side jumps over it.
    END_IF = auto()
    LOOP = auto()
    BREAK = auto()
    CONTINUE = auto()
    END_LOOP = auto()


_AFTER = {
    "ALU_PUSH_BEFORE": (Mark.IF,),
    "ALU_ELSE_AFTER": (Mark.ELSE,),
    "ALU_POP_AFTER": (Mark.END_IF,),
    "ALU_POP2_AFTER": (Mark.END_IF, Mark.END_IF),
    "ALU_BREAK": (Mark.IF, Mark.ELSE, Mark.BREAK, Mark.END_IF),
    "ALU_CONTINUE": (Mark.IF, Mark.ELSE, Mark.CONTINUE, Mark.END_IF),
    "PUSH": (Mark.IF,),
    "JUMP": (Mark.SKIP,),
    "ELSE": (Mark.ELSE, Mark.SKIP),
    "LOOP_START": (Mark.LOOP,),
    "LOOP_START_DX10": (Mark.LOOP,),
    "LOOP_START_NO_AL": (Mark.LOOP,),
    "LOOP_BREAK": (Mark.BREAK,),
    "LOOP_CONTINUE": (Mark.CONTINUE,),
    "LOOP_END": (Mark.END_LOOP,),
}
_ENDS = {Mark.IF: Mark.END_IF, Mark.LOOP: Mark.END_LOOP}


def contents(item: Control) -> Sequence[Alu | Fetch | Control]:
    """A clause's instructions, or else the item itself."""
    if isinstance(item, AluClause):
        return [alu for packet in item.packets for alu in packet.instructions]
    return item.fetches if isinstance(item, FetchClause) else [item]


@dataclass(slots=True)
class _Frame:
    entries: list[int]  # What leads to the other side of an if, or what leaves a loop.
    continues: list[int] = field(default_factory=list)
    header: int = -1  # Of a loop.


class Structure:
    """`events` has the number of each of `controls`, and marks between them, which always nest."""

    def __init__(self, program: Program) -> None:
        self.controls = [item for item in program.items if not isinstance(item, Label)]
        self.events = list(_nested(self._raw_events()))
        self.successors = self._link()  # As one lane goes, which takes only one side of an if.

    def _raw_events(self) -> Iterator[int | Mark]:
        names = [*map(mnemonic, self.controls), ""]
        for number, item in enumerate(self.controls):
            if isinstance(item, Flow) and item.opcode == "POP":
                yield from [Mark.END_IF] * item.pop_count
            yield number
            # PUSH and then ALU stand for ALU_PUSH_BEFORE where that is faulty.
            if names[number - 1 : number + 1] == ["PUSH", "ALU"]:
                yield Mark.IF
            elif names[number : number + 2] != ["PUSH", "ALU"]:
                yield from _AFTER.get(names[number], ())

    def _link(self) -> list[list[int]]:
        successors: list[list[int]] = [[] for _ in self.controls]
        ifs: list[_Frame] = []
        loops: list[_Frame] = []
        tails: list[int] = []
        last = -1
        for event in self.events:
            if isinstance(event, int):
                if mnemonic(self.controls[event]) == "LOOP_END" and loops:
                    tails = tails + loops[-1].continues
                for tail in dict.fromkeys(tails):
                    successors[tail].append(event)
                tails, last = [event], event
            elif event is Mark.IF:
                ifs.append(_Frame(tails))
            elif event is Mark.ELSE:
                tails, ifs[-1].entries = ifs[-1].entries, tails
            elif event is Mark.END_IF:
                tails = tails + ifs.pop().entries
            elif event is Mark.LOOP:
                loops.append(_Frame([], header=last + 1))
            elif event is Mark.END_LOOP:
                loop = loops.pop()
                if loop.header <= last:
                    successors[last].append(loop.header)
                tails = loop.entries or tails
            elif event is not Mark.SKIP:
                (loops[-1].entries if event is Mark.BREAK else loops[-1].continues).extend(tails)
                tails = []
        return successors


def _nested(events: Iterator[int | Mark]) -> Iterator[int | Mark]:
    """Drops the marks that match nothing, and adds the ends that are missing."""
    open_marks: list[Mark] = []
    for event in events:
        if isinstance(event, int):
            yield event
        elif event in _ENDS:
            open_marks.append(event)
            yield event
        elif event in (Mark.ELSE, Mark.SKIP, Mark.END_IF):
            if open_marks[-1:] == [Mark.IF]:
                del open_marks[len(open_marks) - (event is Mark.END_IF) :]
                yield event
        elif Mark.LOOP in open_marks:
            while event is Mark.END_LOOP and open_marks.pop() is Mark.IF:
                yield Mark.END_IF
            yield event
    yield from (_ENDS[mark] for mark in reversed(open_marks))
