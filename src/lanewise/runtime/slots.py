"""Binds the descriptors in an argument segment to a VLIW chip's slots, as its driver would."""

from __future__ import annotations

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.vliw import slots
from lanewise.emulator.memory import Memory
from lanewise.emulator.vliw.buffers import DESCRIPTOR_TARGET
from lanewise.emulator.vliw.machine import Table
from lanewise.emulator.vliw.resources import Resources
from lanewise.errors import Location, UnsupportedError
from lanewise.interface import DESCRIPTOR_BYTES, IMAGE_DESCRIPTOR_BYTES, Binding, Kind
from lanewise.runtime.descriptors import raw_buffer


def bind_slots(code: CodeObject, loaded: LoadedKernel, segment: bytes, memory: Memory) -> Resources:
    kernel, resources = loaded.kernel, Resources(memory)
    if not code.version and not kernel.hidden_arguments:
        problem = f"LLVM's objects for {code.target.name} do not say what their arguments are"
        raise UnsupportedError(f"{problem}, so they cannot be run", Location(code.name))
    text = memory.allocate("the code object", code.image, writable=False)
    arguments = bytearray(segment)
    for hidden in kernel.hidden_arguments:
        if hidden.kind == slots.CONSTANT_DATA:
            name = slots.constant_data_symbol(kernel.interface)
            start = next((symbol.address for symbol in code.symbols if symbol.name == name), 0)
            arguments[hidden.offset : hidden.offset + 4] = (text + start).to_bytes(4, "little")
    address = memory.allocate("the arguments", bytes(arguments), writable=False)
    whole = raw_buffer(address, len(arguments), DESCRIPTOR_TARGET.generation)
    resources.bind(Table.CONSTANT_BUFFER, slots.ARGUMENT_BUFFER, whole)
    for slot in (slots.ARGUMENT_BUFFER, slots.ARGUMENT_RESOURCE):
        resources.bind(Table.RESOURCE, slot, whole)
    section = raw_buffer(text, len(code.image), DESCRIPTOR_TARGET.generation)
    resources.bind(Table.RESOURCE, slots.CODE_RESOURCE, section)
    for table, numbers in zip(Table, slots.assign_slots(kernel.interface), strict=True):
        for (index, element), slot in numbers.items():
            binding = kernel.interface.bindings[index]
            descriptor = _descriptor(binding, element, segment, memory)
            if table is Table.SAMPLER and binding.kind is Kind.SAMPLED_IMAGE:
                descriptor = descriptor[IMAGE_DESCRIPTOR_BYTES:]
            resources.bind(table, slot, descriptor)
    return resources


def _descriptor(binding: Binding, element: int, segment: bytes, memory: Memory) -> bytes:
    contents, size = (
        segment[binding.offset : binding.offset + binding.size],
        DESCRIPTOR_BYTES[binding.kind],
    )
    if binding.count is None:
        return contents[:size].ljust(size, b"\0")
    table = int.from_bytes(contents, "little")
    return memory.read(table + size * element, size) if table else bytes(size)
