"""Turns a kernel's parameters into bindings, and loads them from the argument segment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.translate import copies, memory
from lanewise.frontend.llvm.translate.names import name_parts
from lanewise.frontend.opencl.images import image_shape
from lanewise.frontend.opencl.memory import Place, argument_place
from lanewise.interface import (
    UNSIZED,
    ArrayLayout,
    Binding,
    Kind,
    Layout,
    Member,
    ScalarLayout,
    StructLayout,
)
from lanewise.ir.attributes import Access, Space
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator

_SCALARS = {
    "char": types.I8,
    "short": types.integer(16),
    "int": types.I32,
    "long": types.I64,
    "half": types.HALF,
    "float": types.FLOAT,
    "double": types.DOUBLE,
}
_TYPE_NAME = re.compile(
    rf"(?:atomic_|_Atomic\()?(?P<unsigned>u|unsigned )?(?P<scalar>{'|'.join(_SCALARS)})\)?"
    r"(?:(?P<count>\d+)| __attribute__\(\(ext_vector_type\((?P<extent>\d+)\)\)\))?\*?"
)


def bind_arguments(t: FunctionTranslator, kernel: model.Function) -> None:
    body = kernel.body
    for index, argument in enumerate(body.arguments):
        described = {
            kind.removeprefix("kernel_arg_"): node[index]
            for kind, node in body.metadata.items()
            if kind.startswith("kernel_arg_") and index < len(node)
        }
        name = described.get("name") or argument.name or f"arg{index}"
        attributes = kernel.parameter_attributes[index]
        t.values[argument] = _bind(t, name, argument.type, attributes, described)


def _bind(
    t: FunctionTranslator,
    name: str,
    type: types.Type,
    attributes: model.Attributes,
    described: dict[str, Any],
) -> list[Value]:
    interface, type_name = t.kernel.module.interface, described.get("base_type", "")
    qualifiers = described.get("type_qual", "")
    if "pipe" in qualifiers or type_name in ("queue_t", "clk_event_t"):
        raise UnsupportedError(f"'{name}': pipes and device-side queues are not supported")
    if re.fullmatch(r"image\dd\w*_t", type_name):
        shape = image_shape(type_name)
        kind = Kind.TYPED_BUFFER if "buffer" in type_name else Kind.IMAGE
        writable = "write" in described.get("access_qual", "")
        return [t.kernel.add_resource(t.b, Binding(name, kind, image=shape, writable=writable))]
    if type_name == "sampler_t":
        return [t.kernel.add_resource(t.b, Binding(name, Kind.SAMPLER))]
    if "byval" in attributes or "byref" in attributes or type.kind is not types.Kind.POINTER:
        return _bind_value(t, name, type, attributes, type_name)
    space = t.shapes.space(type)
    if space is Space.PRIVATE:
        raise UnsupportedError(f"the kernel argument '{name}' points to private memory")
    binding = Binding(name, Kind.LOCAL_POINTER if space is Space.SHARED else Kind.POINTER)
    is_constant = space is Space.CONSTANT or "const" in qualifiers or "readonly" in attributes
    binding.writable = not is_constant
    binding.restrict = "noalias" in attributes
    if match := _TYPE_NAME.fullmatch(type_name):
        element, count = _SCALARS[match["scalar"]], match["count"] or match["extent"]
        element = types.vector(element, int(count)) if count else element
        layout = _layout(t.shapes.layout, element, bool(match["unsigned"]))
        binding.layout = ArrayLayout(layout, UNSIZED, t.shapes.layout.size(element))
    return name_parts(argument_place(interface.add(binding)).load(t.b, space.pointer), name)


def _bind_value(
    t: FunctionTranslator, name: str, type: types.Type, attributes: model.Attributes, spelled: str
) -> list[Value]:
    contents = attributes.get("byval") or attributes.get("byref")
    rules, stored = t.shapes.layout, contents or type
    size = rules.size(stored)
    align = max(rules.align(stored), attributes.get("align", 1) if contents else 1)
    binding = Binding(name, Kind.VALUE, size=size)
    binding.layout = _layout(rules, stored, spelled.startswith("u"))
    place = argument_place(t.kernel.module.interface.add(binding, align))
    if contents is None:
        return name_parts(memory.load(t.b, t.shapes, place, type), name)
    if "byref" in attributes:
        return [place.pointer]
    copy = Place(t.new_variable(name, size, align), Access(Space.PRIVATE, align))
    copies.copy(t.b, copy, place, const(B32, size))
    return [copy.pointer]


def _layout(rules: types.DataLayout, type: types.Type, unsigned: bool) -> Layout:
    """LLVM keeps neither the names nor the signs of a struct's members."""
    if type.kind is types.Kind.STRUCT:
        members = (
            Member(f"f{index}", rules.offset(type, index), _layout(rules, member, False))
            for index, member in enumerate(type.members)
        )
        return StructLayout(tuple(members), rules.size(type))
    if type.members:
        element = type.members[0]
        return ArrayLayout(_layout(rules, element, unsigned), type.count, rules.size(element))
    bits = 8 * rules.size(type)
    if type.kind is types.Kind.FLOAT:
        return ScalarLayout(f"float{bits}")
    if bits > 64:
        return ArrayLayout(ScalarLayout("uint64"), bits // 64, 8)
    return ScalarLayout(f"uint{bits}" if unsigned or not type.bits else f"int{bits}")
