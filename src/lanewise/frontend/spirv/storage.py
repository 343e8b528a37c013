"""Decides where each variable lives, and gives a pointer to it."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.bindings import DESCRIPTOR_CLASSES, Bindings
from lanewise.frontend.spirv.constant_tables import find_constant_tables
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import BUILT_INS, Decoration, Storage
from lanewise.frontend.spirv.layouts import layout_of, size_of
from lanewise.frontend.spirv.pointers import (
    BUFFER_ALIGNMENT,
    ZERO,
    Origin,
    Place,
    Pointer,
    common_alignment,
    origin_of,
)
from lanewise.frontend.spirv.types import WIDEST_ALIGNMENT, Type, in_memory, round_up
from lanewise.interface import IMAGE_DESCRIPTOR_BYTES
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Module

MAX_VARIABLE_BYTES = 1 << 24
_ALIASED_BLOCKS = -1  # Stands for an id: all shared blocks overlay one another.


class Allocator:
    """Variables get storage when a function first uses them. `b` is that function's prologue."""

    def __init__(self, declared: Declarations, module: Module, bindings: Bindings) -> None:
        self.declared, self.module, self.bindings = declared, module, bindings
        self.tables = find_constant_tables(declared)
        self.lasting: dict[int, tuple[Variable, ...]] = {}  # The module's variables, by id.

    def global_pointer(self, b: Builder, id: int) -> Pointer:
        type, storage, _ = self.declared.variables[id]
        if storage in DESCRIPTOR_CLASSES:
            return Pointer(self.bindings.origin(id), type, ZERO)
        origin = origin_of(storage)
        if storage in (Storage.INPUT, Storage.OUTPUT):
            built_in = self.declared.decorations_of(id).get(Decoration.BUILT_IN, [-1])[0]
            if self.module.interface.stage == "compute" or built_in in BUILT_INS:
                return Pointer(Origin(Place.SYSTEM, variable=id), type, ZERO)
            origin = origin._replace(variable=id)
        if storage == Storage.PUSH_CONSTANT:
            offset = self.bindings.binding(id).offset
            return Pointer(origin._replace(variable=id), type, ZERO, offset, BUFFER_ALIGNMENT)
        if origin.space not in (Space.PRIVATE, Space.SHARED):
            raise invalid(f"a global variable has storage class {storage}")
        return self.allocate(b, id, type, origin)

    def allocate(self, b: Builder, id: int, type: Type, origin: Origin) -> Pointer:
        name = self.declared.names.get(id, "")
        if type.size > MAX_VARIABLE_BYTES:
            raise UnsupportedError(f"variable '{name}' is over {MAX_VARIABLE_BYTES >> 20} MiB")
        if type.opaque:
            sizes = [in_memory(leaf).size or IMAGE_DESCRIPTOR_BYTES for leaf in type.leaves]
            cells = self._keep(id, *(Variable(name, Space.PRIVATE, size) for size in sizes))
            return Pointer(Origin(Place.SEPARATE, cells=cells), type, ZERO)
        variable = Variable(name, origin.space, type.size or 1, type.align, location=b.location)
        if id in self.tables:
            origin = Origin(Place.MEMORY, Space.CONSTANT, invariant=True)
            variable = self._table(self.tables[id], type, variable)
        elif origin.space is Space.SHARED:
            origin = origin._replace(explicit=Decoration.BLOCK in type.qualifiers)
            variable = self._shared(_ALIASED_BLOCKS if origin.explicit else id, type, variable)
        elif id in self.declared.variables:
            (variable,) = self._keep(id, variable)
        else:
            b.function.variables.append(variable)
        return Pointer(origin, type, b.address(variable), 0, variable.align)

    def _keep(self, id: int, *fresh: Variable) -> tuple[Variable, ...]:
        """The module's variables for `id`, which are the `fresh` ones the first time."""
        if id not in self.lasting:
            self.lasting[id] = fresh
            self.module.variables += fresh
        return self.lasting[id]

    def _shared(self, id: int, type: Type, fresh: Variable) -> Variable:
        (variable,) = self._keep(id, fresh)
        size = size_of(layout_of(type)) if id == _ALIASED_BLOCKS else type.size
        variable.size = round_up(max(variable.size, size), 4)
        # As much alignment as costs no padding, so that neighbouring accesses can be joined.
        variable.align = max(variable.align, common_alignment(WIDEST_ALIGNMENT, variable.size))
        return variable

    def _table(self, constant: int, type: Type, fresh: Variable) -> Variable:
        if constant not in self.lasting:
            contents = bytearray(type.size)
            values = self.declared.constants[constant]
            for (offset, part), value in zip(type.slots(), values, strict=True):
                size = in_memory(part).size
                bits = value.bits if isinstance(value, Const) else 0
                contents[offset : offset + size] = bits.to_bytes(size, "little")
            fresh.space, fresh.align = Space.CONSTANT, WIDEST_ALIGNMENT
            fresh.contents = bytes(contents)
        return self._keep(constant, fresh)[0]
