"""A decoded program. Components are numbered 0 to 3."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.errors import Location
from lanewise.frontend.dxil.signatures import Element
from lanewise.interface import Binding, Interface
from lanewise.ir.attributes import Scope, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value

XYZW = "xyzw"
ALL = (0, 1, 2, 3)
REGISTER_BYTES = 16

Register = tuple[str, int]  # The file, such as "r", and the number in it.
Modifier = Callable[[Builder, list[Value]], list[Value]]


class Index(NamedTuple):
    offset: int
    relative: Operand | None = None  # Its first component is added.


@dataclass(slots=True)
class Operand:
    """A source is swizzled, then modified, then made absolute, and then negated."""

    file: str  # "literal" and "null" are the two that name no storage.
    number: int = 0
    swizzle: str = XYZW  # Four of xyzw01.
    mask: str = XYZW  # Each place has its own letter, or else 0, 1 or _.
    row: Index | None = None  # In an array of registers; for `v` and `o`, in the file itself.
    element: Index | None = None  # In an array of descriptors.
    literal: tuple[int, ...] = ()
    modifiers: tuple[Modifier, ...] = ()
    absolute: bool = False
    negated: str = ""  # The letters of the places.
    location: Location | None = None

    @property
    def register(self) -> Register:
        return self.file, self.number

    @property
    def written(self) -> list[int]:
        """The components that take an instruction's result."""
        return [] if self.file == "null" else [at for at in ALL if self.mask[at] == XYZW[at]]


class Condition(NamedTuple):
    """Of first components: "z" or "nz" of one's bits, or a comparison of two floats, like "lt"."""

    relation: str
    operands: list[Operand]


@dataclass(slots=True)
class Instruction:
    name: str
    operands: list[Operand]
    location: Location
    condition: Condition | None = None
    scale: float = 1.0  # Of a float result, before it saturates.
    saturate: bool = False
    precise: bool = False
    offsets: tuple[int, ...] = ()  # In texels.
    controls: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class View:
    """What a declaration puts behind a register: a binding, or else a variable."""

    storage: Binding | Variable
    stride: int = 0  # Of a structure or a row. 0 for memory that is addressed in bytes.
    first: int = 0  # The register at which an array of descriptors begins.
    scope: Scope = Scope.LANE
    read_only: bool = False


class Port(NamedTuple):
    """The place in a signature of one component of an input or output register."""

    element: Element
    column: int


@dataclass(slots=True)
class Program:
    interface: Interface  # As yet without bindings.
    float_flags: int
    main: list[Instruction] = field(default_factory=list)
    functions: dict[int, list[Instruction]] = field(default_factory=dict)
    views: dict[Register, View] = field(default_factory=dict)
    inputs: dict[Register, dict[int, Port]] = field(default_factory=dict)  # Then by component.
    outputs: dict[Register, dict[int, Port]] = field(default_factory=dict)
    index_ranges: list[tuple[str, range]] = field(default_factory=list)
    flush_denormals: bool = True

    def add_ports(self, register: Register, element: Element, is_output: bool) -> None:
        ports = (self.outputs if is_output else self.inputs).setdefault(register, {})
        for column in range(element.columns):
            ports[element.column + column] = Port(element, column)
