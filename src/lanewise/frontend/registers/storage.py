"""The bindings and variables behind declared registers, and the addresses in them."""

from __future__ import annotations

from dataclasses import replace

from lanewise.errors import InputError
from lanewise.frontend.opencl.memory import Place, argument_place
from lanewise.frontend.registers.program import REGISTER_BYTES, Operand, Program, View
from lanewise.interface import Binding, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Resource, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value
from lanewise.ir.types import BUFFER, Type

_LONGEST_OFFSET = 1 << 30


class Storage:
    """Gives the module every declared binding, so that `run` knows the unused ones' names too."""

    def __init__(self, b: Builder, program: Program) -> None:
        self._b, self._views = b, program.views
        self._interface = b.module.interface
        self._positions: dict[View, int] = {}
        self._counters: dict[View, View] = {}
        self._variables: dict[View, Variable] = {}
        for view in program.views.values():
            self._add(view)

    def _add(self, view: View) -> None:
        if isinstance(view.storage, Binding):
            self._positions[view] = len(self._interface.bindings)
            self._interface.add(replace(view.storage), REGISTER_BYTES)
        else:
            self._variables[view] = variable = replace(view.storage)
            owner = self._b.function if variable.space is Space.PRIVATE else self._b.module
            owner.variables.append(variable)

    def view(self, operand: Operand, writes: bool = False) -> View:
        view = self._views.get(operand.register)
        if view is None:
            raise InputError(f"{operand.file}{operand.number} is not declared", operand.location)
        if writes and view.read_only:
            raise InputError(f"{operand.file}{operand.number} is read-only", operand.location)
        if writes and view in self._positions:
            self.binding(view).writable = True
        return view

    def binding(self, view: View) -> Binding:
        if view not in self._positions:
            raise InputError(f"{view.storage.name} is not a resource")
        return self._interface.bindings[self._positions[view]]

    def counter(self, view: View) -> View:
        if view not in self._counters:
            owner = self.binding(view)
            binding = Binding(f"{owner.name}.counter", Kind.STORAGE_BUFFER, count=owner.count)
            binding.writable = True
            self._counters[view] = counter = View(binding, first=view.first)
            self._add(counter)
        return self._counters[view]

    def handle(self, view: View, element: Value, type: Type = BUFFER) -> Value:
        return self._b.insert(ops.RESOURCE, type, [element], Resource(self._positions[view]))

    def start(self, view: View, element: Value) -> Place:
        if view in self._variables:
            variable = self._variables[view]
            return Place(self._b.address(variable), Access(variable.space, variable.align))
        binding = self.binding(view)
        if binding.kind is Kind.VALUE:
            return argument_place(binding)
        if binding.kind not in (Kind.CONSTANT_BUFFER, Kind.STORAGE_BUFFER):
            raise InputError(f"{binding.name} is not a raw, structured or constant buffer")
        access = Access(Space.BUFFER, REGISTER_BYTES, scope=view.scope)
        return Place(self.handle(view, element), access)


def advance(b: Builder, place: Place, index: Value, stride: int, align: int = 4) -> Place:
    """`index * stride` bytes on, which the language promises is a multiple of `align`."""
    if isinstance(index, Const) and index.bits * stride < _LONGEST_OFFSET:
        return place.at(index.bits * stride)
    pointer, access = place.indexed(b, index, stride)
    return Place(pointer, access._replace(align=min(place.access.align, max(access.align, align))))
