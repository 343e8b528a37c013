"""Checks IR that was read from a user's file, where a front end's would be right by construction.

Beyond what `verify` checks: the interface, that each op suits the stage, and the ranges of
attributes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from lanewise.analysis.verify import verify_module
from lanewise.errors import Error, InputError, Location
from lanewise.interface import CLIP_LOCATION, Dimension
from lanewise.interface_faults import interface_faults
from lanewise.ir import ops
from lanewise.ir.attributes import (
    Access,
    Barycentric,
    Derivative,
    ImageAccess,
    Output,
    OutputKind,
    Slot,
    Space,
    SpaceCast,
    System,
    SystemValue,
)
from lanewise.ir.nodes import Inst, Module
from lanewise.ir.types import B32, vector_of

_PIXEL_OPS = (
    ops.BARYCENTRIC,
    ops.INTERPOLATE,
    ops.FLAT_INPUT,
    ops.IS_HELPER,
    ops.DEMOTE,
    ops.DISCARD,
)
_SYSTEM_STAGES = {
    **dict.fromkeys((System.VERTEX_ID, System.INSTANCE_ID), "vertex"),
    **dict.fromkeys((System.FRAG_COORD, System.FRONT_FACING), "fragment"),
    **dict.fromkeys((System.SAMPLE_ID, System.SAMPLE_MASK), "fragment"),
    **dict.fromkeys((System.LOCAL_ID, System.GROUP_ID, System.GROUP_SIZE), "compute"),
    **dict.fromkeys((System.GROUP_COUNT, System.GLOBAL_OFFSET, System.WORK_DIMENSIONS), "compute"),
}
# Each kind's stage, and its number of locations.
_OUTPUTS = {
    OutputKind.POSITION: ("vertex", 1),
    OutputKind.MISC: ("vertex", 1),
    OutputKind.CLIP: ("vertex", 2),
    OutputKind.PARAMETER: ("vertex", CLIP_LOCATION + 2),
    OutputKind.COLOR: ("fragment", 8),
    OutputKind.DEPTH: ("fragment", 1),
}
_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3, Dimension.CUBE: 2}
_FILTERED = "sampler coord layer compare offset min_lod"
_ROLES = {
    ops.IMAGE_LOAD: "coord layer sample lod",
    ops.IMAGE_STORE: "coord layer sample lod data",
    ops.IMAGE_ATOMIC: "coord layer sample data",
    ops.IMAGE_SAMPLE: f"{_FILTERED} lod ddx ddy",
    ops.IMAGE_SAMPLE_IMPLICIT: f"{_FILTERED} bias",
    ops.IMAGE_GATHER: f"{_FILTERED} lod",
    ops.IMAGE_LOD: "sampler coord layer",
    ops.IMAGE_SIZE: "lod",
    ops.IMAGE_SAMPLES: "",
}


def verify_input(
    module: Module, error: Callable[[str, Location | None], Error] = InputError
) -> None:
    interface = module.interface
    name = interface.entry
    if not name.isprintable() or name[:1] in ("", "."):
        raise error(f"{name!r} cannot be the name of an entry point", module.entry.location)
    for fault in interface_faults(interface):
        raise error(fault, None)
    verify_module(module, error)
    for function in module.functions:
        for inst in function.instructions():
            for fault in _faults(inst, interface.stage):
                raise error(f"invalid IR in @{function.name}: {inst.op} {fault}", inst.location)


def _faults(inst: Inst, stage: str) -> Iterator[str]:
    attr, needed = inst.attr, "fragment" if inst.op in _PIXEL_OPS else stage
    if isinstance(attr, Access):
        if not -(1 << 31) <= attr.offset < 1 << 32:
            yield "has an offset of more than 32 bits"
        if inst.op is ops.ATOMIC and min(inst.type.size, attr.align) < 4:
            yield "needs 32 or 64 bits, aligned to 4 bytes at least"
    elif isinstance(attr, SpaceCast):
        if Space.BUFFER in attr or Space.ARGUMENT in attr:
            yield "cannot cast a pointer into a buffer or the arguments"
    elif isinstance(attr, ImageAccess):
        yield from _image_faults(inst, attr)
    elif isinstance(attr, SystemValue):
        needed = _SYSTEM_STAGES.get(attr.kind, stage)
    elif isinstance(attr, Output):
        needed, locations = _OUTPUTS[attr.kind]
        if attr.location not in range(locations):
            yield f"has no location {attr.location}"
    elif isinstance(attr, Slot):
        if attr.location not in range(CLIP_LOCATION + 2) or attr.component not in range(4):
            yield "has no such location or component"
    elif isinstance(attr, Derivative):
        if attr.axis not in range(2) or inst.type is not B32:
            yield "takes a b32, along axis 0 or 1"
    elif isinstance(attr, Barycentric) and (
        attr.at not in ("center", "centroid", "sample") or inst.type is not vector_of(B32, 2)
    ):
        yield "gives b32x2, at center, centroid or sample"
    if needed != stage:
        yield f"belongs in a {needed} shader, and this is a {stage} shader"


def _image_faults(inst: Inst, access: ImageAccess) -> Iterator[str]:
    allowed, dimension = _ROLES[inst.op].split(), access.dimension
    is_filtered, is_cube = "sampler" in allowed, dimension is Dimension.CUBE
    if (
        (access.arrayed and dimension in (Dimension.BUFFER, Dimension.D3))
        or (access.multisampled and (dimension is not Dimension.D2 or is_filtered))
        or (is_filtered and dimension is Dimension.BUFFER)
        or access.component not in range(4)
    ):
        yield "cannot work on such an image"
    given, axes = Counter(access.roles), _AXES[dimension] + (is_cube and is_filtered)
    has_layer = access.arrayed or (is_cube and not is_filtered)
    counts = {
        "coord": [axes],
        "layer": [0, has_layer] if inst.op is ops.IMAGE_LOD else [has_layer],
        "sampler": [1],
        "sample": [access.multisampled],
        "offset": [0, axes],
        "ddx": [0] if "lod" in given else [0, axes],
        "ddy": [given["ddx"]],
        "data": [1, 2, 3, 4],
    }
    for role in dict.fromkeys([*allowed, *given]):
        fitting = counts.get(role, [0, 1]) if role in ("image", *allowed) else [0]
        if given[role] not in fitting:
            yield f"cannot have {given[role]} arguments as its {role}"
