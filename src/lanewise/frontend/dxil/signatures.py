"""The inputs and outputs of Direct3D's vertex and pixel shaders.

Each element lives in a private variable: inputs are filled in the entry point's prologue, and
outputs are exported at its end. A varying's location is its register.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.opencl.memory import Place
from lanewise.interface import (
    CLIP_LOCATION,
    PRIMITIVE_LOCATION,
    Binding,
    Dimension,
    ImageShape,
    Kind,
    Varying,
)
from lanewise.ir import flags, ops
from lanewise.ir.attributes import (
    Access,
    Barycentric,
    ImageAccess,
    Output,
    OutputKind,
    Resource,
    Slot,
    Space,
    System,
    Variable,
)
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, undef
from lanewise.ir.types import B32, BUFFER, VOID, vector_of


class SystemValue(IntEnum):
    """Those that vertex and pixel shaders have, by DXIL's numbers."""

    NONE = 0
    VERTEX_ID = 1
    INSTANCE_ID = 2
    POSITION = 3
    LAYER = 4
    VIEWPORT = 5
    CLIP_DISTANCE = 6
    CULL_DISTANCE = 7
    PRIMITIVE_ID = 10
    SAMPLE_INDEX = 12
    IS_FRONT_FACE = 13
    COVERAGE = 14
    INNER_COVERAGE = 15
    TARGET = 16
    DEPTH = 17
    DEPTH_LESS_EQUAL = 18
    DEPTH_GREATER_EQUAL = 19
    STENCIL_REF = 20
    VIEW_ID = 27
    BARYCENTRICS = 28
    SHADING_RATE = 29


# By Direct3D's interpolation mode. The others are flat.
INTERPOLATIONS = {
    2: Barycentric(True, "center"),
    3: Barycentric(True, "centroid"),
    4: Barycentric(False, "center"),
    5: Barycentric(False, "centroid"),
    6: Barycentric(True, "sample"),
    7: Barycentric(False, "sample"),
}
_SYSTEM_INPUTS = {
    SystemValue.VERTEX_ID: System.VERTEX_ID,
    SystemValue.INSTANCE_ID: System.INSTANCE_ID,
    SystemValue.POSITION: System.FRAG_COORD,
    SystemValue.SAMPLE_INDEX: System.SAMPLE_ID,
    SystemValue.COVERAGE: System.SAMPLE_MASK,
}
_PRIMITIVE_COMPONENTS = {SystemValue.PRIMITIVE_ID: 0, SystemValue.LAYER: 1, SystemValue.VIEWPORT: 2}
# The export that takes each of these, and the place in it.
_SYSTEM_OUTPUTS = {
    SystemValue.POSITION: (OutputKind.POSITION, 0),
    SystemValue.LAYER: (OutputKind.MISC, 2),
    SystemValue.VIEWPORT: (OutputKind.MISC, 3),
    SystemValue.DEPTH: (OutputKind.DEPTH, 0),
    SystemValue.DEPTH_LESS_EQUAL: (OutputKind.DEPTH, 0),
    SystemValue.DEPTH_GREATER_EQUAL: (OutputKind.DEPTH, 0),
    SystemValue.STENCIL_REF: (OutputKind.DEPTH, 1),
    SystemValue.COVERAGE: (OutputKind.DEPTH, 2),
}
_DISTANCES = (SystemValue.CLIP_DISTANCE, SystemValue.CULL_DISTANCE)


@dataclass(frozen=True, eq=False, slots=True)
class Element:
    """A rectangle of registers with one semantic."""

    name: str
    index: int  # The semantic's, in the first row.
    system_value: SystemValue
    texel: str
    interpolation: int
    row: int
    column: int
    rows: int
    columns: int

    def cells(self) -> Iterator[tuple[int, int]]:
        return ((row, column) for row in range(self.rows) for column in range(self.columns))

    def semantic(self, row: int) -> str:
        return f"{self.name.upper()}{self.index + row}"

    def varying(self, row: int, location: int) -> Varying:
        placed = self.system_value is SystemValue.TARGET  # The others are matched by semantic.
        return Varying(self.semantic(row), location, self.column, self.columns, self.texel, placed)


class StageIO:
    def __init__(self, prologue: Builder, inputs: list[Element], outputs: list[Element]) -> None:
        self._prologue = prologue
        self._interface = prologue.module.interface
        self._inputs, self._outputs = inputs, outputs
        self._variables: dict[Element, Variable] = {}
        self._written: dict[Element, set[int]] = {}  # The columns.

    def load(self, b: Builder, element: Element, row: Value, column: int) -> Value:
        if element not in self._variables:
            self._fill(element)
        return self._place(b, element).indexed(b, row, 16).at(4 * column).load(b, B32)[0]

    def store(self, b: Builder, element: Element, row: Value, column: int, value: Value) -> None:
        self._written.setdefault(element, set()).add(column)
        self._place(b, element).indexed(b, row, 16).at(4 * column).store(b, value)

    def slot(self, element: Element, row: int, column: int) -> Slot:
        """Where the rasteriser supplies a pixel shader's input."""
        if element.system_value in _PRIMITIVE_COMPONENTS:
            return Slot(PRIMITIVE_LOCATION, _PRIMITIVE_COMPONENTS[element.system_value])
        if element.system_value in _DISTANCES:
            location, component = _distance(self._inputs, element, row, column)
            return Slot(CLIP_LOCATION + location, component)
        if element.system_value is not SystemValue.NONE:
            raise UnsupportedError(f"the input {element.name} is not supported")
        varying = element.varying(row, element.row + row)
        if varying not in self._interface.inputs:
            self._interface.inputs.append(varying)
        return Slot(varying.location, element.column + column)

    def barycentrics(self, b: Builder, mode: Barycentric) -> list[Value]:
        assert self._interface.wiring is not None
        self._interface.wiring.per_sample |= mode.at == "sample"
        return b.members(b.insert(ops.BARYCENTRIC, vector_of(B32, 2), attr=mode))

    def system(self, b: Builder, kind: System, axis: int = 0) -> Value:
        assert self._interface.wiring is not None
        self._interface.wiring.per_sample |= kind is System.SAMPLE_ID
        return b.system(kind, axis)

    def finish(self, b: Builder) -> None:
        """Export what was written, with `b` before the entry point's only return."""
        exports: dict[Output, list[Value]] = {}
        for element in self._outputs:
            for row, column in element.cells():
                if column in self._written.get(element, ()):
                    output, component = self._destination(element, row, column)
                    (value,) = self._place(b, element).at(16 * row + 4 * column).load(b, B32)
                    exports.setdefault(output, [undef(B32)] * 4)[component] = value
        for output, values in exports.items():
            b.insert(ops.OUTPUT, VOID, values, output)

    def _place(self, b: Builder, element: Element) -> Place:
        if element not in self._variables:
            self._variables[element] = Variable(element.name, Space.PRIVATE, 16 * element.rows, 16)
            b.module.variables.append(self._variables[element])
        return Place(b.address(self._variables[element]), Access(Space.PRIVATE, 16))

    def _fill(self, element: Element) -> None:
        b = self._prologue
        for row in range(element.rows):
            if self._interface.stage == "vertex" and element.system_value is SystemValue.NONE:
                values = self._attribute(element, row)[: element.columns]
            else:
                values = [self._input(element, row, column) for column in range(element.columns)]
            self._place(b, element).at(16 * row).store(b, *values)

    def _attribute(self, element: Element, row: int) -> list[Value]:
        b, index = self._prologue, element.index + row
        binding = Binding(element.semantic(row), Kind.TYPED_BUFFER, attribute=element.row + row)
        binding.image = ImageShape(Dimension.BUFFER, texel=element.texel)
        binding.aliases = () if index else (element.name.upper(),)
        handle = b(ops.RESOURCE, 0, type=BUFFER, attr=Resource(len(self._interface.bindings)))
        self._interface.add(binding)
        access = ImageAccess(Dimension.BUFFER, ("image", "coord"))
        args = [handle, b.system(System.VERTEX_ID)]
        return b.members(b.insert(ops.IMAGE_LOAD, vector_of(B32, 4), args, access, flags.INVARIANT))

    def _input(self, element: Element, row: int, column: int) -> Value:
        b, mode = self._prologue, INTERPOLATIONS.get(element.interpolation)
        if element.system_value in _SYSTEM_INPUTS:
            return self.system(b, _SYSTEM_INPUTS[element.system_value], _axis(element, column))
        if element.system_value is SystemValue.IS_FRONT_FACE:
            return b.resize(b(ops.FLT, 0.0, b.system(System.FRONT_FACING)), B32, signed=True)
        if element.system_value is SystemValue.BARYCENTRICS and mode:
            i, j = self.barycentrics(b, mode)
            return (i, j)[column - 1] if column else b(ops.FSUB, b(ops.FSUB, 1.0, i), j)
        slot = self.slot(element, row, column)
        if mode is None:
            return b.insert(ops.FLAT_INPUT, B32, attr=slot)
        return b.insert(ops.INTERPOLATE, B32, self.barycentrics(b, mode), slot)

    def _destination(self, element: Element, row: int, column: int) -> tuple[Output, int]:
        value = element.system_value
        if value in _SYSTEM_OUTPUTS:
            kind, component = _SYSTEM_OUTPUTS[value]
            return Output(kind), component + _axis(element, column)
        if value in _DISTANCES:
            location, component = _distance(self._outputs, element, row, column)
            return Output(OutputKind.CLIP, location), component
        if value not in (SystemValue.NONE, SystemValue.TARGET):
            raise UnsupportedError(f"the output {element.name} is not supported")
        is_color = value is SystemValue.TARGET
        varying = element.varying(row, (element.index if is_color else element.row) + row)
        if varying not in self._interface.outputs:
            self._interface.outputs.append(varying)
        kind = OutputKind.COLOR if is_color else OutputKind.PARAMETER
        return Output(kind, varying.location), element.column + column


def _axis(element: Element, column: int) -> int:
    if column and element.system_value is not SystemValue.POSITION:
        raise InputError(f"{element.name} is a single number, but has {element.columns} components")
    return column


def _distance(signature: list[Element], element: Element, row: int, column: int) -> tuple[int, int]:
    """The clip distances are packed first, and then the cull distances."""
    packed = sorted(
        (it for it in signature if it.system_value in _DISTANCES),
        key=lambda it: (it.system_value, it.index),
    )
    before = sum(it.rows * it.columns for it in packed[: packed.index(element)])
    return divmod(before + row * element.columns + column, 4)
