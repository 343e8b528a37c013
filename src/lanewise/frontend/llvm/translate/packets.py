"""HSA's dispatch packet and hidden arguments, for code that reads its sizes from them.

Each is rebuilt from our system values in a private variable, which the optimiser takes apart.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate import copies
from lanewise.frontend.opencl.memory import Place
from lanewise.frontend.opencl.work_items import global_size
from lanewise.ir.attributes import Access, Space, System
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B8, B16, B32, B64, Type

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator

_PACKET_BYTES = 64
_HIDDEN_BYTES = 256


def _axes(t: FunctionTranslator, kind: System, type: Type) -> list[Value]:
    return [t.b.resize(t.b.system(kind, axis), type) for axis in range(3)]


def _dimensions(t: FunctionTranslator) -> list[Value]:
    return [t.b.resize(t.b.system(System.WORK_DIMENSIONS), B16)]


def _record(
    t: FunctionTranslator, name: str, size: int, fields: dict[int, list[Value]]
) -> list[Value]:
    place = Place(t.new_variable(name, size, 8), Access(Space.PRIVATE, 8))
    copies.fill(t.b, place, const(B8, 0), const(B32, size))
    for offset, values in fields.items():
        place.at(offset).store(t.b, *values)
    return [t.kernel.variables.private_as_constant(t.b, place.pointer)]


def dispatch_packet(t: FunctionTranslator, call: Instruction) -> list[Value]:
    grid = [global_size(t.b, axis) for axis in range(3)]
    fields = {2: _dimensions(t), 4: _axes(t, System.GROUP_SIZE, B16), 12: grid}
    return _record(t, "dispatch_packet", _PACKET_BYTES, fields)


def hidden_arguments(t: FunctionTranslator, call: Instruction) -> list[Value]:
    offsets = _axes(t, System.GLOBAL_OFFSET, B64)
    fields = {0: offsets}
    if t.shapes.code_object_version >= 5:
        counts, sizes = _axes(t, System.GROUP_COUNT, B32), _axes(t, System.GROUP_SIZE, B16)
        fields = {0: counts, 12: sizes, 40: offsets, 64: _dimensions(t)}
    return _record(t, "hidden_arguments", _HIDDEN_BYTES, fields)
