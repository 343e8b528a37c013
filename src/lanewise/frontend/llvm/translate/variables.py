"""Program-scope variables: local arrays, constants, and HLSL's statics, which are private.

Our constant variables hold plain bytes. One that holds addresses becomes a private variable
that the kernel fills in first, and since a constant pointer may then point to private memory,
`finish` makes the loads through doubtful pointers generic.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.model import GlobalVariable
from lanewise.frontend.llvm.translate import copies, memory
from lanewise.frontend.llvm.translate.names import global_name
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.frontend.opencl.memory import Place, cast_space
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Module, Value, const
from lanewise.ir.types import B32

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator

MAX_CONSTANT_BYTES = 256 << 20

_Addresses = list[tuple[int, model.Value]]


class Variables:
    def __init__(self, module: Module, shapes: Shapes) -> None:
        self.module = module
        self.shapes = shapes
        self.has_private_constants = False
        self._variables: dict[GlobalVariable, Variable] = {}
        self._unfilled: list[tuple[Variable, Variable, _Addresses]] = []

    def address(self, b: Builder, source: GlobalVariable) -> Value:
        if source not in self._variables:
            self._variables[source] = self._declare(source)
            self._variables[source].location = b.location
        variable = self._variables[source]
        if variable.space is Space.PRIVATE and self.shapes.space(source.type) is Space.CONSTANT:
            return self.private_as_constant(b, b.address(variable))
        return b.address(variable)

    def private_as_constant(self, b: Builder, address: Value) -> Value:
        self.has_private_constants = True
        return cast_space(b, address, Space.PRIVATE, Space.GENERIC)

    def _declare(self, source: GlobalVariable) -> Variable:
        space, layout = self.shapes.space(source.type), self.shapes.layout
        size, align = layout.size(source.contents), source.align or layout.align(source.contents)
        name = global_name(source.name)
        if source.initializer is None and (space is not Space.SHARED or not size):
            raise UnsupportedError(
                f"the variable '{source.name}' is declared but not defined; define it in this file"
            )
        if space is Space.SHARED:
            return self._add(Variable(name, space, size, align))
        if space is Space.PRIVATE and isinstance(source.initializer, model.Undefined):
            return self._add(Variable(name, space, size, align))
        if not source.constant and space not in (Space.CONSTANT, Space.PRIVATE):
            raise UnsupportedError(
                f"'{source.name}' is a program-scope variable that can be written; "
                "make it __constant, or pass a buffer to the kernel"
            )
        if size > MAX_CONSTANT_BYTES:
            raise UnsupportedError(f"'{source.name}' is over {MAX_CONSTANT_BYTES >> 20} MiB")
        assert source.initializer is not None
        contents = bytearray(max(size, 1))
        addresses = list(self._lay_out(source.initializer, contents, 0))
        plain = Variable(name, Space.CONSTANT, len(contents), align, bytes(contents))
        self._add(plain)
        if not addresses and (source.constant or space is Space.CONSTANT):
            return plain
        if space is Space.GLOBAL:
            raise UnsupportedError(f"'{source.name}' holds addresses, so it must be __constant")
        table = self._add(Variable(name, Space.PRIVATE, size, align))
        self._unfilled.append((table, plain, addresses))
        return table

    def _add(self, variable: Variable) -> Variable:
        self.module.variables.append(variable)
        return variable

    def _lay_out(
        self, value: model.Value, contents: bytearray, offset: int
    ) -> Iterator[tuple[int, model.Value]]:
        """Write what is known now, and yield what depends on an address."""
        if isinstance(value, model.Number):
            data = value.bits.to_bytes((value.type.bits + 7) // 8, "little")
            contents[offset : offset + len(data)] = data
        elif isinstance(value, model.Data):
            contents[offset : offset + len(value.contents)] = value.contents
        elif isinstance(value, model.Aggregate):
            for index, element in enumerate(value.elements):
                at = offset + self.shapes.layout.offset(value.type, index)
                yield from self._lay_out(element, contents, at)
        elif not isinstance(value, model.Zero | model.Undefined):
            yield offset, value

    def finish(self, t: FunctionTranslator) -> None:
        """Call it once every function is translated, with `t` at the start of the kernel."""
        while self._unfilled:
            table, plain, addresses = self._unfilled.pop()
            target, source = (
                Place(t.b.address(it), Access(it.space, it.align)) for it in (table, plain)
            )
            copies.copy(t.b, target, source, const(B32, table.size))
            for offset, value in addresses:
                memory.store(t.b, self.shapes, target.at(offset), value.type, t.parts(value))
        if self.has_private_constants:
            for function in self.module.functions:
                for inst in function.instructions():
                    if inst.op is ops.LOAD and _may_be_private(inst):
                        inst.attr = inst.attr._replace(space=Space.GENERIC)


def _may_be_private(load: Inst) -> bool:
    root = load.args[0]
    while root.op is ops.PTRADD:
        root = root.args[0]
    is_argument = (
        isinstance(root, Inst) and root.op is ops.LOAD and root.attr.space is Space.ARGUMENT
    )
    return load.attr.space is Space.CONSTANT and root.op is not ops.ADDRESS and not is_argument
