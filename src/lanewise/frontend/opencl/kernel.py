"""What the builtins of one kernel share: its resources, and the bindings that they add."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.interface import Binding, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Resource, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Module, Value
from lanewise.ir.types import BUFFER, IMAGE, SAMPLER

HANDLE_TYPES = {
    Kind.CONSTANT_BUFFER: BUFFER,
    Kind.STORAGE_BUFFER: BUFFER,
    Kind.IMAGE: IMAGE,
    Kind.SAMPLER: SAMPLER,
    Kind.TYPED_BUFFER: BUFFER,
}
_EXCHANGE_BYTES = 32 * 8  # 64 bits for each wave of the largest workgroup.


class Kernel:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.sampler_constants: dict[Resource, int] = {}
        self._exchange: Variable | None = None

    def resource(self, b: Builder, resource: Resource) -> Value:
        type = HANDLE_TYPES[self.module.interface.bindings[resource.binding].kind]
        return b(ops.RESOURCE, 0, type=type, attr=resource)

    def add_resource(self, b: Builder, binding: Binding) -> Value:
        """A binding of the same name is used again."""
        index = self.module.interface.bindings.index(self.implicit_binding(binding))
        return self.resource(b, Resource(index))

    def implicit_binding(self, binding: Binding) -> Binding:
        interface = self.module.interface
        earlier = next((it for it in interface.bindings if it.name == binding.name), None)
        return earlier or interface.add(binding)

    def binding_of(self, handle: Value) -> Binding:
        if not isinstance(handle, Inst) or handle.op is not ops.RESOURCE:
            raise UnsupportedError("this image must be one argument, not a choice among several")
        binding: Binding = self.module.interface.bindings[handle.attr.binding]
        return binding

    def exchange(self) -> Variable:
        """Local memory through which the waves of a workgroup pass a value each."""
        if self._exchange is None:
            self._exchange = Variable("work_group_exchange", Space.SHARED, _EXCHANGE_BYTES, 8)
            self.module.variables.append(self._exchange)
        return self._exchange
