"""The constant part of an instruction, kept in `Inst.attr`. All of it is hashable."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from lanewise.errors import Location
from lanewise.interface import Dimension
from lanewise.ir.types import B32, B64, BUFFER, Type


class Space(StrEnum):
    GLOBAL = "global"
    CONSTANT = "constant"  # Global memory that nothing writes during the dispatch.
    BUFFER = "buffer"  # Global memory behind a descriptor: out of bounds, loads give zero.
    ARGUMENT = "argument"  # The argument segment; an address is an offset into it.
    SHARED = "shared"
    PRIVATE = "private"
    GENERIC = "generic"  # Global, shared or private, decided by the address.

    @property
    def pointer(self) -> Type:
        if self is Space.BUFFER:
            return BUFFER
        return B64 if self in (Space.GLOBAL, Space.CONSTANT, Space.GENERIC) else B32


class Scope(IntEnum):
    """The lanes that must see an access, or that a fence orders against."""

    LANE = 0
    WAVE = 1
    WORKGROUP = 2
    DEVICE = 3


@dataclass(eq=False, slots=True)
class Variable:
    """Storage in the private, shared or constant space."""

    name: str
    space: Space
    size: int
    align: int = 4
    contents: bytes | None = None  # Only constant variables have any; stores set up the others.
    location: Location | None = None


class Access(NamedTuple):
    """A load, store or atomic at `pointer + offset`, which is a multiple of `align`.

    An atomic's `operation` is add, sub, and, or, xor, smin, smax, umin, umax, exchange, fadd,
    fmin, fmax, or compare_exchange, which takes the expected value and then the new one.
    Atomics are relaxed; fences give the order.
    """

    space: Space
    align: int = 4
    offset: int = 0
    scope: Scope = Scope.LANE  # Wider for atomic loads and stores, and for coherent memory.
    volatile: bool = False
    operation: str = ""


class Fence(NamedTuple):
    scope: Scope
    shared: bool = True  # Orders shared memory.
    device: bool = True  # Orders buffers, images and global memory.
    acquire: bool = True
    release: bool = True


class ImageAccess(NamedTuple):
    """An image op. `roles` names each argument; a role repeats for each of its components.

    The roles: image (a buffer, for `Dimension.BUFFER`), sampler, coord, layer, sample, lod,
    bias, ddx, ddy, min_lod, compare, offset and data. All are b32, but for a 64-bit atomic's data.
    Sampling and gathering take float coordinates, layer and lod, with a direction for a cube;
    the other ops take integers, and see a cube as a 2D array whose layer is `6 * cube + face`.
    """

    dimension: Dimension
    roles: tuple[str, ...]
    arrayed: bool = False
    multisampled: bool = False
    component: int = 0  # The channel that a gather reads.
    scope: Scope = Scope.LANE
    volatile: bool = False
    operation: str = ""  # As in `Access`.
    either_units: bool = False  # OpenCL: only the bound sampler says if coordinates count texels.


class Resource(NamedTuple):
    """A descriptor of `Interface.bindings[binding]`; a sampled image has one of each type."""

    binding: int


class WaveFold(NamedTuple):
    """A reduction or scan with the named associative op, such as "iadd" or "fmax"."""

    operation: str
    cluster: int = 0  # Lanes that reduce together; 0 is the whole wave.


class System(StrEnum):
    """What a lane can ask about its place in the dispatch. Each is b32."""

    LOCAL_ID = "local_id"
    GROUP_ID = "group_id"
    GROUP_SIZE = "group_size"
    GROUP_COUNT = "group_count"
    GLOBAL_OFFSET = "global_offset"
    WORK_DIMENSIONS = "work_dimensions"
    LANE_ID = "lane_id"
    WAVE_ID = "wave_id"  # Within the workgroup.
    WAVE_SIZE = "wave_size"
    VERTEX_ID = "vertex_id"
    INSTANCE_ID = "instance_id"
    FRAG_COORD = "frag_coord"  # Floats: the pixel's centre, its depth, and w before the division.
    FRONT_FACING = "front_facing"  # A float, positive for a front face.
    SAMPLE_ID = "sample_id"
    SAMPLE_MASK = "sample_mask"


# The others have one.
SYSTEM_AXES = {
    **dict.fromkeys((System.LOCAL_ID, System.GROUP_ID, System.GROUP_SIZE), 3),
    **dict.fromkeys((System.GROUP_COUNT, System.GLOBAL_OFFSET), 3),
    System.FRAG_COORD: 4,
}


class SystemValue(NamedTuple):
    kind: System
    axis: int = 0


class Barycentric(NamedTuple):
    perspective: bool = True
    at: str = "center"  # Or "centroid" or "sample".


class Slot(NamedTuple):
    """One dword of a pixel shader's inputs."""

    location: int
    component: int


class Derivative(NamedTuple):
    axis: int
    fine: bool = False


class OutputKind(StrEnum):
    POSITION = "position"
    MISC = "misc"  # Point size, nothing, layer and viewport.
    CLIP = "clip"  # Four clip or cull distances; `location` is 0 or 1.
    PARAMETER = "parameter"
    COLOR = "color"
    DEPTH = "depth"  # Depth, stencil reference and sample mask.


class Output(NamedTuple):
    kind: OutputKind
    location: int = 0


class SpaceCast(NamedTuple):
    source: Space
    target: Space
