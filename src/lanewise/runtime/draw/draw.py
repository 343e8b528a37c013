"""One draw call: vertices, primitives, quads, pixels, and the frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.dispatch import Options
from lanewise.emulator.graphics.pixels import Pixels, shade_pixels
from lanewise.emulator.graphics.program import Program
from lanewise.emulator.graphics.stage import DEPTH
from lanewise.emulator.graphics.vertices import shade_vertices
from lanewise.emulator.observers.effort import Effort
from lanewise.emulator.progress import progress
from lanewise.emulator.vliw.graphics import VliwShading
from lanewise.errors import BindingError
from lanewise.interface import Interface
from lanewise.runtime.draw import inputs, primitives, varyings
from lanewise.runtime.draw.frame import Frame
from lanewise.runtime.draw.raster import Rasteriser
from lanewise.runtime.draw.state import DEPTH_TESTS, Pipeline
from lanewise.runtime.launch import memory_for, stage_arguments
from lanewise.runtime.layouts import Array
from lanewise.runtime.slots import bind_slots
from lanewise.runtime.transfers import Transfers

Loaded = tuple[CodeObject, LoadedKernel]
Runner = Program | VliwShading
_MOST_VERTICES = 1 << 24


@dataclass(frozen=True, slots=True)
class Geometry:
    vertices: int | None = None  # By default as many as the attributes have, or else three.
    indices: Array | None = None
    instances: int = 1


class _Mesh(NamedTuple):
    """Primitives whose vertices have been shaded."""

    positions: Array  # (primitives, 3, 4), with y in the window's direction.
    distances: Array  # (primitives, 3, those that clip)
    point_sizes: Array
    parameters: Array
    corners: int = 3


def draw(
    frame: Frame,
    vertex: Loaded | None,
    fragment: Loaded,
    shares: Sequence[Mapping[str, object]],
    geometry: Geometry,
    pipeline: Pipeline,
    options: Options,
) -> None:
    """`shares` has the fragment shader's values, then the vertex shader's.

    The bound arrays change only if the whole draw succeeds.
    """
    transfers, pixel_interface = (
        Transfers(memory_for(fragment[0].target)),
        fragment[1].kernel.interface,
    )
    effort = None if frame.instructions is None else Effort()
    watched = replace(options, observers=[*options.observers, effort]) if effort else options
    pixel_program = _load(fragment, shares[0], transfers, watched, frame.size[0] * frame.size[1])
    with np.errstate(all="ignore"), progress("drawing") as advance:
        if vertex:
            available = inputs.vertex_count(vertex[1].kernel.interface, shares[1])
            indices = _indices(geometry, available)
            program = _load(
                vertex, shares[1], transfers, options, len(indices) * geometry.instances
            )
            mesh = _shade_mesh(program, pixel_interface, indices, geometry.instances, pipeline)
        else:
            mesh = _whole_frame(pixel_interface, pipeline)
        rasteriser = _rasterise(mesh, pipeline, frame.size)
        for pixels in rasteriser:
            advance(rasteriser.share_done)
            _shade(frame, pixel_program, pixels, mesh.parameters, pipeline, effort)
    transfers.write_back()


def _load(
    loaded: Loaded, values: Mapping[str, object], transfers: Transfers, options: Options, items: int
) -> Runner:
    code, kernel = loaded
    interface = inputs.without_ring(kernel.kernel.interface)
    segment, memory = stage_arguments(code, kernel, interface, values, transfers), transfers.memory
    if code.target.vliw:
        return VliwShading(code, kernel, bind_slots(code, kernel, segment, memory), options, items)
    arguments = memory.allocate(f"the {interface.stage} arguments", segment, writable=False)
    return Program(code, kernel, memory, arguments, options, items)


def _indices(geometry: Geometry, available: int | None) -> Array:
    indices = geometry.indices
    if indices is None:
        count = next(n for n in (geometry.vertices, available, 3) if n is not None)
    else:
        indices = indices[: geometry.vertices]
        count = len(indices)
    if count * geometry.instances > _MOST_VERTICES:
        raise BindingError(f"one draw can have {_MOST_VERTICES:,} vertices in all its instances")
    indices = np.arange(count) if indices is None else indices
    if available is not None and count and indices.max() >= available:
        raise BindingError(f"vertex {indices.max()} is drawn, but the attributes have {available}")
    return indices


def _shade_mesh(
    program: Runner, fragment: Interface, indices: Array, instances: int, pipeline: Pipeline
) -> _Mesh:
    topology, convention = primitives.TOPOLOGIES[pipeline.topology], pipeline.convention
    ids, numbers = np.unique(indices, return_inverse=True)
    shade = (
        program.shade_vertices
        if isinstance(program, VliwShading)
        else partial(shade_vertices, program)
    )
    shaded = shade(np.tile(ids, instances), np.repeat(np.arange(instances), len(ids)))
    of_instance = numbers[primitives.assemble(topology, len(indices), convention.last_provokes)]
    vertices = (of_instance + len(ids) * np.arange(instances)[:, None, None]).reshape(-1, 3)

    exports = dict(zip(program.wiring.positions, shaded.positions.view(np.float32), strict=True))
    distances = [
        exports[f"clip{plane // 4}"][plane % 4]
        for plane in range(8)
        if pipeline.clip_distances >> plane & 1 and f"clip{plane // 4}" in exports
    ]
    attributes = varyings.route(program.interface, fragment, shaded)
    primitive_ids = np.tile(np.arange(len(of_instance)), instances)
    return _Mesh(
        exports["position"].T[vertices] * np.array([1.0, convention.clip_y, 1, 1]),
        np.array(distances).reshape(len(distances), len(ids) * instances).T[vertices],
        exports["misc"][0, vertices[:, 0]] if "misc" in exports else np.ones(len(vertices)),
        varyings.parameter_table(fragment, attributes, vertices, primitive_ids, convention),
        topology.corners,
    )


def _whole_frame(fragment: Interface, pipeline: Pipeline) -> _Mesh:
    """One front-facing triangle. Every varying is (u, v, 0, 1), where u and v run from 0 to 1."""
    convention = pipeline.convention
    corners = np.array([[0, 0, 0, 1], [2, 0, 0, 1], [0, 2, 0, 1]], np.float32)
    vertices = np.array([[0, 1, 2] if convention.front > 0 else [0, 2, 1]])
    slots = len(varyings.wiring_of(fragment).parameters)
    attributes = np.tile(corners.T, (slots, 1, 1)).view(np.uint32)
    table = varyings.parameter_table(fragment, attributes, vertices, np.zeros(1, int), convention)
    positions = corners * np.array([2.0, 2, 1, 1]) - (1, 1, 0, 0)
    return _Mesh(positions[vertices], np.zeros((1, 3, 0)), np.ones(1), table)


def _rasterise(mesh: _Mesh, pipeline: Pipeline, size: tuple[int, int]) -> Rasteriser:
    if mesh.corners == 3:
        pieces = primitives.triangle_pieces(mesh.positions)
    elif mesh.corners == 2:
        pieces = primitives.line_pieces(mesh.positions, size)
    else:
        pieces = primitives.point_pieces(mesh.positions, mesh.point_sizes, size)
    vertex_w, has_faces = mesh.positions[:, :, 3], mesh.corners == 3
    return Rasteriser(primitives.clip(pieces), vertex_w, mesh.distances, has_faces, pipeline, size)


def _shade(
    frame: Frame,
    program: Runner,
    pixels: Pixels,
    parameters: Array,
    pipeline: Pipeline,
    effort: Effort | None,
) -> None:
    test, wiring = DEPTH_TESTS[pipeline.depth_test], program.wiring
    if wiring.early_tests:
        lanes = pixels.covered.nonzero()[0]
        depths = pixels.position[2, lanes]
        pixels.covered[lanes] = frame.test_depth(_places(frame, pixels)[lanes], depths, test)
        pixels = pixels.without_empty_quads()
        if not len(pixels.covered):
            return
    shade = (
        program.shade_pixels if isinstance(program, VliwShading) else partial(shade_pixels, program)
    )
    shaded = shade(pixels, parameters, partial(_pixel_name, pixels))
    places, covered = _places(frame, pixels), pixels.covered
    if effort and frame.instructions is not None:
        np.add.at(frame.instructions, places[covered], effort.take()[: len(covered)][covered])

    depth_export = shaded.exports.get(DEPTH, {})
    sample_mask = depth_export.get(2, 1) & 1
    lanes = (shaded.survivors & (sample_mask != 0)).nonzero()[0]
    if not wiring.early_tests:
        depths = depth_export[0].view(np.float32) if 0 in depth_export else pixels.position[2]
        depths = np.clip(np.nan_to_num(depths[lanes]), 0, 1)
        lanes = lanes[frame.test_depth(places[lanes], depths, test)]
    for target in frame.formats:
        if target in shaded.exports:
            channels = {at: channel[lanes] for at, channel in shaded.exports[target].items()}
            frame.write(target, places[lanes], channels, bool(wiring.packed_colors >> target & 1))


def _places(frame: Frame, pixels: Pixels) -> Array:
    x, y = pixels.position[:2].astype(np.int64)
    places: Array = y * frame.size[0] + x
    return places


def _pixel_name(pixels: Pixels, lane: int) -> str:
    if lane >= len(pixels.covered):
        return "a lane with no pixel"
    x, y = pixels.position[:2, lane].astype(int)
    return f"{'pixel' if pixels.covered[lane] else 'helper'} ({x}, {y})"
