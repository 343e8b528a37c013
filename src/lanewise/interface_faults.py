"""Checks an `Interface` that comes from a file, so that its users can take it on trust."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanewise.interface import UNSIZED, ArrayLayout, Binding, Interface, Layout, ScalarLayout

MAX_ARGUMENT_BYTES = 1 << 24

_SCALAR = re.compile(r"u?int(0|8|16|32|64)|float(16|32|64)|bool32|address")
_WORD, _LONG = range(1 << 32), range(1 << 63)


def interface_faults(interface: Interface) -> Iterator[str]:
    if interface.stage not in ("compute", "vertex", "fragment"):
        yield f"the stage is compute, vertex or fragment, not '{interface.stage}'"
    if (interface.wiring is None) != (interface.stage == "compute"):
        yield "a vertex or pixel shader has a wiring, and a compute shader has none"
    extents = (*(interface.workgroup_size or ()), interface.max_workgroup_size)
    if min(extents) < 1 or interface.workgroup_lanes not in _WORD or max(extents) not in _WORD:
        yield "the workgroup size is impossible"
    for varying in (*interface.inputs, *interface.outputs):
        if varying.location not in _WORD or varying.component not in range(4):
            yield f"'{varying.name}' has an impossible location"
    for binding in interface.bindings:
        yield from (f"the binding '{binding.name}' {fault}" for fault in binding_faults(binding))


def binding_faults(binding: Binding) -> Iterator[str]:
    if binding.offset < 0 or not 0 <= binding.size <= MAX_ARGUMENT_BYTES - binding.offset:
        yield f"lies outside the {MAX_ARGUMENT_BYTES >> 20} MiB that arguments can take"
    if binding.count not in (None, UNSIZED) and binding.count not in _WORD:
        yield "has an impossible count"
    if binding.layout and not _is_sound(binding.layout):
        yield "has an unknown scalar, or a negative size or offset, in its layout"


def _is_sound(layout: Layout) -> bool:
    if isinstance(layout, ScalarLayout):
        return bool(_SCALAR.fullmatch(layout.dtype))
    if isinstance(layout, ArrayLayout):
        is_counted = layout.count == UNSIZED or layout.count in _LONG
        return is_counted and layout.stride in _LONG and _is_sound(layout.element)
    return layout.size in _LONG and all(
        member.offset in _LONG and _is_sound(member.layout) for member in layout.members
    )
