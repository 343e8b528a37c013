"""Routes a vertex shader's parameters to the attributes of a pixel shader."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from lanewise.emulator.graphics.vertices import Vertices
from lanewise.errors import BindingError
from lanewise.interface import (
    CLIP_LOCATION,
    POINT_COORD_LOCATION,
    PRIMITIVE_LOCATION,
    Interface,
    Varying,
    Wiring,
)
from lanewise.runtime.draw.state import Convention
from lanewise.runtime.layouts import Array

Dword = tuple[int, int]  # A location and a component.


def check_supplied(vertex: Interface, fragment: Interface) -> None:
    """For shaders that were compiled apart, and so have not been through the linker."""
    written = {dword for dwords in _by_name(vertex.outputs).values() for dword in dwords}
    sources = _sources(vertex, fragment)
    for varying in _read(fragment):
        first = (varying.location, varying.component)
        if sources.get(first, first) not in written:
            raise BindingError(
                f"the fragment shader reads '{varying.name}' from location {varying.location},"
                " which is not an output of the vertex shader"
            )


def route(vertex: Interface, fragment: Interface, shaded: Vertices) -> Array:
    """The pixel shader's attributes at each vertex, shaped (slots, 4, vertices)."""
    given, wanted = wiring_of(vertex), wiring_of(fragment).parameters
    by_location = dict(zip(given.parameters, shaded.parameters, strict=True))
    positions = dict(zip(given.positions, shaded.positions, strict=True))
    for half in range(2):
        if f"clip{half}" in positions:
            by_location[CLIP_LOCATION + half] = positions[f"clip{half}"]
    if "misc" in positions:  # The layer and the viewport follow the primitive's id.
        by_location[PRIMITIVE_LOCATION] = np.roll(positions["misc"], -1, 0)
    sources = _sources(vertex, fragment)
    attributes = np.zeros((len(wanted), 4, shaded.positions.shape[2]), np.uint32)
    for slot, component in np.ndindex(len(wanted), 4):
        location, source = sources.get((wanted[slot], component), (wanted[slot], component))
        if location in by_location:
            attributes[slot, component] = by_location[location][source]
    return attributes


def parameter_table(
    fragment: Interface, attributes: Array, vertices: Array, ids: Array, convention: Convention
) -> Array:
    """P0, P10 and P20 of each primitive, as `shade_pixels` takes them."""
    table = attributes[:, :, vertices.T].copy()
    for slot, location in enumerate(wiring_of(fragment).parameters):
        if location == PRIMITIVE_LOCATION:
            table[slot, 0] = ids
        elif location == POINT_COORD_LOCATION:
            downwards = [1, 1, 0] if convention.y_is_up else [0, 0, 1]
            table[slot, :2] = np.array([[0, 1, 0], downwards], np.float32).view(np.uint32)[
                ..., None
            ]
    floats = table.view(np.float32)
    floats[:, :, 1:] -= floats[:, :, :1]
    return table


def wiring_of(interface: Interface) -> Wiring:
    assert interface.wiring is not None
    return interface.wiring


def _read(fragment: Interface) -> list[Varying]:
    read = wiring_of(fragment).parameters
    return [v for v in fragment.inputs if v.location in read and v.location < POINT_COORD_LOCATION]


def _sources(vertex: Interface, fragment: Interface) -> dict[Dword, Dword]:
    """OpenGL's varyings need no locations, so there they match by name. The rest stay in place."""
    if wiring_of(fragment).convention != "opengl":
        return {}
    outputs = _by_name(vertex.outputs)
    return {
        read: written
        for name, dwords in _by_name(fragment.inputs).items()
        if name in outputs
        for read, written in zip(dwords, outputs[name], strict=False)
    }


def _by_name(varyings: Iterable[Varying]) -> dict[str, list[Dword]]:
    dwords: dict[str, list[Dword]] = {}
    for v in varyings:
        dwords.setdefault(v.name, []).extend((v.location, v.component + n) for n in range(v.dwords))
    return dwords
