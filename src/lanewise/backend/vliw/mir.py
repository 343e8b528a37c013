"""The machine IR: operations on 32-bit temporaries, in a tree of ifs and loops.

Selection says what to compute. It names no register, and no slot unless the hardware fixes one:
packets, channels, PV and PS, literal slots, cache locks and AR all come later.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from lanewise.errors import Location
from lanewise.isa.vliw.alu import Source as MachineSource


class Temp:
    """A dword for each lane; or, as an array, `length` of them in one channel of as many GPRs."""

    __slots__ = ("channel", "group", "home", "is_array", "length", "name", "register")

    def __init__(
        self, name: str = "", length: int = 0, home: tuple[int, int] | None = None
    ) -> None:
        self.name = name
        self.is_array = length > 0
        self.length = max(length, 1)
        self.home = home  # The GPR and the channel in which the launch puts an input.
        self.group: list[Temp] = [self]  # Those that must share its GPR.
        self.channel = -1
        self.register = -1


class Literal(NamedTuple):
    """Any 32 bits. It becomes an inline constant where there is one."""

    bits: int


class Constant(NamedTuple):
    """A dword of a constant buffer, read through the constant cache."""

    buffer: int
    dword: int


class Special(NamedTuple):
    """A source that is none of the others, such as a parameter, as the ISA's model has it."""

    operand: MachineSource


Atom = Temp | Literal | Constant | Special


class Source(NamedTuple):
    value: Atom
    neg: bool = False
    abs: bool = False  # Only instructions with one or two sources have it.
    element: int = 0  # Of an array. The operation's `index`, if it has one, is added.


@dataclass(eq=False, slots=True)
class Part:
    """What one slot does. On Cayman, packing repeats a transcendental over the slots."""

    opcode: str
    result: Temp | None
    sources: list[Source]
    clamp: bool = False
    omod: int = 0  # As encoded: 1 doubles, 2 quadruples and 3 halves.
    slot: int | None = None  # For a DOT4, a CUBE, an INTERP or a double. In t, it is the channel.
    element: int = 0  # As for a source.
    fields: dict[str, Any] = field(default_factory=dict)  # Others, of the ISA's ALU instruction.


# What an operation reads and writes, beside temporaries. Two keep their order if one of them
# writes what the other touches; so a load from memory that nothing writes reads nothing.
GLOBAL: Final = 1
LDS: Final = 2
SCRATCH: Final = 4
EXPORTS: Final = 8
LANES: Final = 16  # Which lanes are alive: a kill writes it, and stores and exports read it.


@dataclass(eq=False, slots=True)
class Alu:
    """Parts that must share a packet; nearly always one. It is dropped if it has no effect."""

    parts: list[Part]
    index: Temp | None = None  # Goes through AR, for every array that the parts name.
    popped: list[Temp] = field(default_factory=list)  # What an LDS instruction leaves in queue A.
    reads: int = 0
    writes: int = 0
    ends_clause: bool = False  # As a kill must.
    location: Location | None = None

    @property
    def results(self) -> list[Temp]:
        return [part.result for part in self.parts if part.result] + self.popped

    @property
    def arguments(self) -> list[Temp]:
        found = [s.value for p in self.parts for s in p.sources if isinstance(s.value, Temp)]
        return [*found, self.index] if self.index else found


@dataclass(eq=False, slots=True)
class Vector:
    """Up to four temporaries in one GPR. Copies are added where they cannot be there."""

    temps: list[Temp | None]  # None is not read, or not wanted.
    swizzled: bool = True  # If not, the first is in x, the second in y, and so on.


class Placed(NamedTuple):
    """Where a vector ended up: a channel for each of its temporaries."""

    register: int
    channels: tuple[int | None, ...]


@dataclass(eq=False, slots=True)
class Transfer:
    """Fetches, or instructions of the control-flow program, that move whole registers.

    `build` gives them in the ISA's model, from the places of `inputs` and of `outputs`. Fetches
    that it gives together stay together, in one clause. All inputs are read before any output is
    written. A result that nothing uses is turned into None first.
    """

    name: str  # For listings of the machine IR.
    clause: str  # "texture", "vertex", or "control" for none.
    inputs: list[Vector]
    outputs: list[Vector]
    build: Callable[[Sequence[Placed], Sequence[Placed]], list[Any]]
    reads: int = 0
    writes: int = 0
    size: int = 1  # How many fetches `build` gives.
    location: Location | None = None

    @property
    def results(self) -> list[Temp]:
        return [temp for vector in self.outputs for temp in vector.temps if temp]

    @property
    def arguments(self) -> list[Temp]:
        return [temp for vector in self.inputs for temp in vector.temps if temp]


Operation = Alu | Transfer


class Slot(NamedTuple):
    """A part in its packet."""

    number: int  # 0 to 3 for x to w, and 4 for t.
    part: Part
    operation: Alu
    forwarded: tuple[int | None, ...]  # For each source, the previous packet's slot that gives it.
    bank_swizzle: int


Packet = list[Slot]


@dataclass(eq=False, slots=True)
class Clause:
    """Packets, or fetches; a transfer of the control-flow program counts as a clause too."""

    packets: list[Packet] = field(default_factory=list)
    locks: list[tuple[int, int]] = field(default_factory=list)  # A buffer and its first line.
    transfers: list[Transfer] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Run:
    """Operations in a row. Before an `If`, the last one is its test."""

    operations: list[Operation] = field(default_factory=list)
    has_test: bool = False
    clauses: list[Clause] = field(default_factory=list)  # The same operations, once scheduled.


@dataclass(eq=False, slots=True)
class If:
    then: list[Node]
    otherwise: list[Node]


@dataclass(eq=False, slots=True)
class Loop:
    body: list[Node]


@dataclass(eq=False, slots=True)
class Leave:
    """Leaves the innermost loop, or only this iteration of it."""

    continues: bool = False


Node = Run | If | Loop | Leave


def runs_of(body: list[Node]) -> Iterator[Run]:
    """In the order of the program."""
    pending = body[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Run):
            yield node
        elif isinstance(node, If):
            pending += reversed(node.then + node.otherwise)
        elif isinstance(node, Loop):
            pending += reversed(node.body)


def operations_of(body: list[Node]) -> Iterator[Operation]:
    for run in runs_of(body):
        yield from run.operations


def rename(
    operation: Operation, arguments: Mapping[Temp, Temp], results: Mapping[Temp, Temp]
) -> None:
    if isinstance(operation, Transfer):
        for vectors, names in ((operation.inputs, arguments), (operation.outputs, results)):
            for vector in vectors:
                vector.temps = [temp and names.get(temp, temp) for temp in vector.temps]
        return
    for part in operation.parts:
        part.result = part.result and results.get(part.result, part.result)
        part.sources = [
            it._replace(value=arguments[it.value])
            if isinstance(it.value, Temp) and it.value in arguments
            else it
            for it in part.sources
        ]
    operation.popped = [results.get(temp, temp) for temp in operation.popped]
    operation.index = operation.index and arguments.get(operation.index, operation.index)


def copied(operation: Operation) -> tuple[Temp, Temp] | None:
    """The result and the source, if it is a plain copy between temporaries."""
    if isinstance(operation, Transfer) or operation.parts[0].opcode != "MOV":
        return None
    part = operation.parts[0]
    result, (value, neg, absolute, _) = part.result, part.sources[0]
    if neg or absolute or part.clamp or part.omod or len(operation.parts) > 1:
        return None
    if result is None or not isinstance(value, Temp) or result.is_array or value.is_array:
        return None
    return result, value


def copy(result: Temp, value: Atom, location: Location | None) -> Alu:
    return Alu([Part("MOV", result, [Source(value)])], location=location)
