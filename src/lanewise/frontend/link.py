"""Joins a vertex shader to a pixel shader."""

from __future__ import annotations

from dataclasses import replace

from lanewise.errors import InputError
from lanewise.interface import POINT_COORD_LOCATION, Binding, StructLayout, Varying
from lanewise.ir import ops
from lanewise.ir.attributes import OutputKind, Slot
from lanewise.ir.nodes import Inst, Module, Undef, const, undef
from lanewise.ir.types import B32

_OPENGL_SOURCES = {"gl_Color": "gl_FrontColor", "gl_SecondaryColor": "gl_FrontSecondaryColor"}


def link(vertex: Module, fragment: Module) -> None:
    """Point the pixel shader's inputs at their outputs, and drop the outputs that it does not read.

    An input that the vertex shader never writes reads as zero. Optimising the pixel shader first
    lets more be dropped.
    """
    stages = vertex.interface.stage, fragment.interface.stage
    if stages != ("vertex", "fragment"):
        raise InputError(f"a vertex and a fragment shader are needed, not {' and '.join(stages)}")
    _share_initializers(vertex.interface.bindings + fragment.interface.bindings)
    sources, linked = _match(vertex.interface.outputs, fragment.interface.inputs)
    exports = [i for i in _find(vertex, ops.OUTPUT) if i.attr.kind is OutputKind.PARAMETER]
    written = {
        Slot(export.attr.location, component)
        for export in exports
        for component, value in enumerate(export.args)
        if not isinstance(value, Undef)
    }
    read = set()
    for inst in _find(fragment, ops.INTERPOLATE, ops.FLAT_INPUT):
        if inst.attr.location >= POINT_COORD_LOCATION:
            continue
        if sources.get(inst.attr) in written:
            inst.attr = sources[inst.attr]
            read.add(inst.attr)
        else:
            inst.replace_with(const(B32, 0))
    for export in exports:
        _keep_only(export, read)
    fragment.interface.inputs = [varying for varying in linked if read & set(_slots(varying))]
    vertex.interface.outputs = [v for v in vertex.interface.outputs if read & set(_slots(v))]


def _share_initializers(bindings: list[Binding]) -> None:
    """A uniform is one variable in both stages, so either may give it its first value."""
    blocks = [(b, b.layout) for b in bindings if isinstance(b.layout, StructLayout)]
    initial = {(m.name, m.layout): m.initial for _, s in blocks for m in s.members if m.initial}
    for binding, layout in blocks if initial else ():
        members = (replace(m, initial=initial.get((m.name, m.layout), ())) for m in layout.members)
        binding.layout = replace(layout, members=tuple(members))


def _match(outputs: list[Varying], inputs: list[Varying]) -> tuple[dict[Slot, Slot], list[Varying]]:
    """The output slot for each input slot, and the inputs at their new places."""
    by_name = {output.name: output for output in outputs}
    by_slot = {slot: output for output in outputs if output.placed for slot in _slots(output)}
    sources: dict[Slot, Slot] = {}
    linked = []
    for wanted in inputs:
        slots = _slots(wanted)
        output = by_slot.get(slots[0]) if wanted.placed else None
        found = wanted
        if output is None:
            output = by_name.get(_OPENGL_SOURCES.get(wanted.name, wanted.name))
            if output is None and wanted.name.startswith("gl_"):
                continue
            if output is None:
                raise InputError(f"the vertex shader has no output for the input '{wanted.name}'")
            dwords = min(wanted.dwords, output.dwords)
            found = replace(
                wanted, location=output.location, component=output.component, dwords=dwords
            )
        if (wanted.texel == "float") != (output.texel == "float"):
            raise InputError(
                f"'{wanted.name}' is written as {output.texel}, but read as {wanted.texel}"
            )
        sources.update(zip(slots, _slots(found), strict=False))
        linked.append(found)
    return sources, linked


def _slots(varying: Varying) -> list[Slot]:
    return [Slot(varying.location, varying.component + index) for index in range(varying.dwords)]


def _find(module: Module, *wanted: ops.Op) -> list[Inst]:
    return [i for function in module.functions for i in function.instructions() if i.op in wanted]


def _keep_only(export: Inst, read: set[Slot]) -> None:
    for component in range(4):
        if (export.attr.location, component) not in read:
            export.set_arg(component, undef(B32))
    if all(isinstance(value, Undef) for value in export.args):
        export.erase()
