"""The state of a translation, and the tables in which each instruction's handler is entered."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.bindings import Bindings
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.float_rules import FloatRules
from lanewise.frontend.spirv.pointers import Origin, Place, Pointer, flatten, pointer_from
from lanewise.frontend.spirv.storage import Allocator
from lanewise.frontend.spirv.types import Type
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Block, Function, Module, Value

# A function is translated once for each combination of origins that its pointer arguments have.
Instance = tuple[int, tuple[Origin | None, ...]]


@dataclass(eq=False, slots=True)
class Program:
    """What all the functions of one entry point share."""

    declared: Declarations
    module: Module
    floats: FloatRules = field(default_factory=FloatRules)
    modes: list[list[int]] = field(default_factory=list)
    instances: dict[Instance, Function] = field(default_factory=dict)
    pending: deque[Instance] = field(default_factory=deque)
    bindings: Bindings = field(init=False)
    allocator: Allocator = field(init=False)

    def __post_init__(self) -> None:
        self.bindings = Bindings(self.declared, self.module.interface)
        self.allocator = Allocator(self.declared, self.module, self.bindings)


class Context:
    """One function's translation. A value is a flat list of scalars, whatever its type."""

    def __init__(self, program: Program, function: Function) -> None:
        self.program = program
        self.declared = program.declared
        self.b = Builder(program.module, function)
        self._prologue = Builder(program.module, function)
        self.values = dict(self.declared.constants)
        self.type_of = dict(self.declared.type_of)
        self.pointers: dict[int, Pointer] = {}
        self.system_values: dict[int, list[Value]] = {}
        self.word_addresses: dict[tuple[Block, Value], Value] = {}
        self.result = 0  # The id that is being defined.

    @property
    def prologue(self) -> Builder:
        """The entry block stays open, for what is made once and used anywhere."""
        self._prologue.location = self.b.location
        return self._prologue

    def get(self, id: int) -> list[Value]:
        values = self.values.get(id)
        if values is not None:
            return values
        if id in self.declared.type_of and id not in self.declared.variables:
            self.type_of[id].slots()  # A constant was left out, and its type says why.
        pointer = self.pointer(id)
        if pointer.origin.place is Place.DESCRIPTOR:
            pointer = self.program.bindings.open_buffer(self.b, pointer)
        if pointer.origin.place is not Place.MEMORY:
            raise UnsupportedError("this kind of pointer cannot be stored or selected")
        return [flatten(self.b, pointer)]

    def scalar(self, id: int) -> Value:
        return self.get(id)[0]

    def pointer(self, id: int) -> Pointer:
        pointer = self.pointers.get(id)
        if pointer is not None:
            return pointer
        if id in self.values:
            return pointer_from(self.values[id][0], self.type_of[id])
        if id not in self.declared.variables:
            raise invalid(f"%{id} is used but not defined")
        pointer = self.pointers[id] = self.program.allocator.global_pointer(self.prologue, id)
        return pointer


# An expression gets its result type and the operands after the result id.
Expression = Callable[[Context, Type, list[int]], list[Value] | Pointer]
Statement = Callable[[Context, list[int]], None]
E = TypeVar("E", bound=Expression)
S = TypeVar("S", bound=Statement)

EXPRESSIONS: dict[str, Expression] = {}
STATEMENTS: dict[str, Statement] = {}


def expression(*names: str) -> Callable[[E], E]:
    def enter(handler: E) -> E:
        EXPRESSIONS.update(dict.fromkeys(names, handler))
        return handler

    return enter


def statement(*names: str) -> Callable[[S], S]:
    def enter(handler: S) -> S:
        STATEMENTS.update(dict.fromkeys(names, handler))
        return handler

    return enter


def componentwise(function: Callable[..., Value]) -> Expression:
    """Apply `function(builder, *scalars)` to each component. A scalar operand serves them all."""

    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b, count = context.b, type.scalars
        columns = [context.get(id) for id in operands]
        columns = [column * count if len(column) == 1 else column for column in columns]
        return [function(b, *row) for row in zip(*columns, strict=True)]

    return handler
