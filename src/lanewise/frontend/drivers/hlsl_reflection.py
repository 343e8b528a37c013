"""Adds to an interface what Slang's reflection knows, and its SPIR-V does not say."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.bindings import COUNTER_SUFFIX
from lanewise.interface import Binding, Interface, Kind, Varying
from lanewise.ir import ops
from lanewise.ir.attributes import OutputKind
from lanewise.ir.nodes import Module

Json = dict[str, Any]


def describe_resources(interface: Interface, reflection: Json) -> None:
    declared = {
        parameter["name"]: parameter["type"] for parameter in reflection.get("parameters", [])
    }
    for binding in interface.bindings:
        owner = binding.name.removesuffix(".counter")
        if owner + COUNTER_SUFFIX in declared and owner not in declared:
            raise UnsupportedError(
                f"a counter needs its buffer's global name, and '{owner}' is not one"
            )
        if _resource(declared.get(binding.name, {})).get("baseShape") == "byteAddressBuffer":
            binding.layout = None
    # Slang drops what is unused, but a caller may still bind it.
    present = {binding.name for binding in interface.bindings}
    for name, type in declared.items():
        kind = _kind(_resource(type))
        if kind and name not in present and not name.endswith(COUNTER_SUFFIX):
            interface.add(Binding(name, kind, used=False))


def describe_varyings(module: Module, reflection: Json, placed: bool) -> None:
    """Stages match by semantic, unless they are `placed` with vk::location."""
    interface, entry = module.interface, reflection["entryPoints"][0]
    parameters = [*entry.get("parameters", []), *filter(None, [entry.get("result")])]
    inputs, outputs = (
        {location: name for each in parameters for location, name in _semantics(each, kind)}
        for kind in ("varyingInput", "varyingOutput")
    )
    interface.inputs = [_renamed(varying, inputs, placed) for varying in interface.inputs]
    interface.outputs = [_renamed(varying, outputs, placed) for varying in interface.outputs]
    for binding in interface.bindings:
        if binding.attribute is not None:
            names = [binding.name.rpartition(".")[2], binding.name, inputs.get(binding.attribute)]
            binding.name, *aliases = dict.fromkeys(filter(None, names))
            binding.aliases = tuple(aliases)
    if interface.stage == "fragment" and not placed:
        _number_targets(module)


def _semantics(variable: Json, kind: str, base: int = 0) -> Iterator[tuple[int, str]]:
    """The semantic at each location. A field's location counts from its struct's."""
    bindings = variable.get("bindings") or [variable.get("binding", {})]
    binding = next((found for found in bindings if found.get("kind") == kind), None)
    if binding is None:
        return
    start = base + binding.get("index", 0)
    if "fields" in variable["type"]:
        for field in variable["type"]["fields"]:
            yield from _semantics(field, kind, start)
    elif "semanticName" in variable:
        for step in range(binding.get("count", 1)):
            number = variable.get("semanticIndex", 0) + step
            yield start + step, f"{variable['semanticName'].upper()}{number}"


def _renamed(varying: Varying, semantics: dict[int, str], placed: bool) -> Varying:
    name = semantics.get(varying.location)
    return replace(varying, name=name or varying.name, placed=placed or name is None)


def _number_targets(module: Module) -> None:
    """Slang numbers colours in their order, where the source means their semantics' numbers."""
    interface = module.interface
    numbers = {
        output.location: int(output.name[-1])
        for output in interface.outputs
        if output.name.startswith(("SV_TARGET", "COLOR")) and output.name[-1] in "01234567"
    }
    interface.outputs = [
        replace(output, location=numbers.get(output.location, output.location))
        for output in interface.outputs
    ]
    for inst in module.entry.instructions():
        if inst.op is ops.OUTPUT and inst.attr.kind is OutputKind.COLOR:
            location = numbers.get(inst.attr.location, inst.attr.location)
            inst.attr = inst.attr._replace(location=location)


def _resource(type: Json) -> Json:
    return _resource(type["elementType"]) if type.get("kind") == "array" else type


def _kind(type: Json) -> Kind | None:
    if type.get("kind") != "resource":
        kinds = {"constantBuffer": Kind.CONSTANT_BUFFER, "samplerState": Kind.SAMPLER}
        return kinds.get(type.get("kind", ""))
    shape = type.get("baseShape", "")
    if shape in ("structuredBuffer", "byteAddressBuffer"):
        return Kind.STORAGE_BUFFER
    return Kind.TYPED_BUFFER if shape == "textureBuffer" else Kind.IMAGE
