"""What a shader expects from its caller: its bindings, and where each lies in the arguments.

Front ends build an `Interface`, code objects store it, and the runtime fills it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

BUFFER_DESCRIPTOR_BYTES = 16
IMAGE_DESCRIPTOR_BYTES = 32
SAMPLER_DESCRIPTOR_BYTES = 16
POINTER_BYTES = 8
UNSIZED = -1

# A shader and its preamble kernel share a buffer of this name.
PREAMBLE_BINDING = "lanewise.preamble"
PREAMBLE_SUFFIX = "_preamble"


class Kind(StrEnum):
    """What the argument segment holds for a binding."""

    VALUE = "value"  # The data itself: a by-value argument, or the push constants.
    POINTER = "pointer"  # The 64-bit address of the data.
    LOCAL_POINTER = "local_pointer"  # A 32-bit address in LDS that the launch allocates.
    CONSTANT_BUFFER = "constant_buffer"
    STORAGE_BUFFER = "storage_buffer"
    TYPED_BUFFER = "typed_buffer"
    IMAGE = "image"
    SAMPLER = "sampler"
    SAMPLED_IMAGE = "sampled_image"  # An image descriptor, then a sampler descriptor.
    PRINTF = "printf"  # The 64-bit address of a buffer that the runtime supplies and prints.


DESCRIPTOR_BYTES = {
    Kind.CONSTANT_BUFFER: BUFFER_DESCRIPTOR_BYTES,
    Kind.STORAGE_BUFFER: BUFFER_DESCRIPTOR_BYTES,
    Kind.TYPED_BUFFER: BUFFER_DESCRIPTOR_BYTES,
    Kind.IMAGE: IMAGE_DESCRIPTOR_BYTES,
    Kind.SAMPLER: SAMPLER_DESCRIPTOR_BYTES,
    Kind.SAMPLED_IMAGE: IMAGE_DESCRIPTOR_BYTES + SAMPLER_DESCRIPTOR_BYTES,
}


class Dimension(StrEnum):
    BUFFER = "buffer"
    D1 = "1d"
    D2 = "2d"
    D3 = "3d"
    CUBE = "cube"


@dataclass(frozen=True, slots=True)
class ScalarLayout:
    dtype: str  # NumPy's name, or "bool32", or "address" for a 64-bit device address.


@dataclass(frozen=True, slots=True)
class ArrayLayout:
    """An array or a vector. A matrix is an array of vectors, indexed as the source indexes it."""

    element: Layout
    count: int  # UNSIZED if the bound data decides.
    stride: int


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    offset: int
    layout: Layout
    used: bool = True  # An unused member may be left out of `run`.
    initial: tuple[int, ...] = ()  # Its dwords if it is left out: a GLSL uniform's initialiser.


@dataclass(frozen=True, slots=True)
class StructLayout:
    members: tuple[Member, ...]
    size: int


Layout = ScalarLayout | ArrayLayout | StructLayout


@dataclass(frozen=True, slots=True)
class ImageShape:
    dimension: Dimension
    arrayed: bool = False
    multisampled: bool = False
    texel: str = ""  # What the shader reads: "float", "int" or "uint"; empty if undeclared.
    format: str = ""  # The declared format by its GLSL name, such as "rgba8"; empty if none.


@dataclass(frozen=True, slots=True)
class Sampler:
    """How an image is sampled."""

    filter: str = "linear"  # Or "nearest".
    address: str = "clamp"  # Or "repeat", "mirror", "border".
    mip_filter: str = "linear"  # Or "nearest", "none".
    normalized: bool = True
    compare: str = "less_equal"  # For depth tests. Or "less", "equal", "greater", "always"...
    border: str = "transparent_black"  # Or "opaque_black", "opaque_white".


class StreamRole(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    GATHER = "gather"
    SCATTER = "scatter"
    REDUCTION = "reduction"


@dataclass(frozen=True, slots=True)
class Stream:
    """What a Brook+ kernel does with a buffer."""

    role: StreamRole
    extents: tuple[int, ...] = ()  # Of a gather or scatter as declared, the slowest first.
    in_passes: bool = False  # The kernel folds `REDUCTION_RUN` elements at a time.


DOMAIN = "lanewise.domain"  # The elements that a Brook+ kernel runs over.
REDUCTION_RUN = 16


def shape_binding(stream: str) -> str:
    """The name of the value that holds a stream's extents."""
    return f"{stream}.shape"


@dataclass(slots=True)
class Binding:
    """One thing that the caller supplies.

    A descriptor lies in the argument segment itself. For an array of descriptors, the segment
    holds the address of a packed table of them.
    """

    name: str
    kind: Kind
    offset: int = 0
    size: int = 0
    count: int | None = None  # The length of a descriptor array, UNSIZED, or None for no array.
    layout: Layout | None = None  # Of the value, the buffer's contents, or the pointer's target.
    image: ImageShape | None = None
    preset: Sampler | None = None  # A sampler that the source spells out.
    aliases: tuple[str, ...] = ()  # Other names that `run` accepts, such as a block's instance.
    slot: tuple[int, int] | None = None  # Vulkan's (set, binding). Equal slots share their data.
    writable: bool = False
    restrict: bool = False  # The source promises that no other binding reaches this memory.
    stream: Stream | None = None
    attribute: int | None = None  # For a typed buffer that feeds a vertex input, its location.
    used: bool = True  # An unused binding may be left out of `run`.


@dataclass(frozen=True, slots=True)
class Varying:
    """A vertex shader's output, or a pixel shader's input or colour: up to four dwords."""

    name: str
    location: int
    component: int = 0
    dwords: int = 4
    texel: str = "float"  # Or "int" or "uint".
    placed: bool = True  # The source chose its location. Otherwise stages match it by name.


# What the rasteriser supplies to a pixel shader as if it were a varying, at these locations.
POINT_COORD_LOCATION, PRIMITIVE_LOCATION, CLIP_LOCATION = 64, 65, 66  # Clip distances take two.
ATTRIBUTE_RING_BINDING = "lanewise.attribute_ring"


def fits_half_floats(color_format: str) -> bool:
    """Whether half floats lose nothing that a render target of this format could hold."""
    return not ("32" in color_format or ("16" in color_format and "16f" not in color_format))


@dataclass(slots=True)
class Wiring:
    """How the fixed-function hardware must be set up around a vertex or pixel shader.

    The back end fills it in, but for `early_tests`, `per_sample` and `convention`.
    """

    parameters: list[int] = field(default_factory=list)  # The location in each parameter slot.
    positions: list[str] = field(default_factory=list)  # The `Output` in each position export.
    pixel_inputs: int = 0  # SPI_PS_INPUT_ENA: the VGPRs that the launch fills.
    # Before Evergreen, how each parameter reaches its GPR: "flat", "perspective" or "linear".
    interpolation: list[str] = field(default_factory=list)
    packed_colors: int = 0  # A bit for each render target that is exported as half floats.
    early_tests: bool = False
    per_sample: bool = False
    convention: str = "vulkan"  # Or "opengl" or "direct3d": whose coordinates the source assumes.


@dataclass(slots=True)
class Interface:
    entry: str
    stage: str = "compute"
    bindings: list[Binding] = field(default_factory=list)
    workgroup_size: tuple[int, int, int] | None = None  # None if the launch chooses.
    max_workgroup_size: int = 256  # The limit when the launch chooses.
    printf_formats: list[str] = field(default_factory=list)
    inputs: list[Varying] = field(default_factory=list)  # Of a pixel shader.
    outputs: list[Varying] = field(default_factory=list)
    wiring: Wiring | None = None  # Of a vertex or pixel shader.

    @property
    def argument_bytes(self) -> int:
        """The size of the explicit arguments; HSA's hidden arguments follow them."""
        return max((binding.offset + binding.size for binding in self.bindings), default=0)

    @property
    def workgroup_lanes(self) -> int:
        """The most work-items that a workgroup can have."""
        x, y, z = self.workgroup_size or (self.max_workgroup_size, 1, 1)
        return x * y * z

    def add(self, binding: Binding, align: int = 4) -> Binding:
        """Place `binding` after the others. Only a VALUE needs its own size and `align`."""
        if binding.count is not None or binding.kind in (Kind.POINTER, Kind.PRINTF):
            binding.size = align = POINTER_BYTES
        elif binding.kind is Kind.LOCAL_POINTER:
            binding.size = align = 4
        elif binding.kind is not Kind.VALUE:
            binding.size, align = DESCRIPTOR_BYTES[binding.kind], 16
        binding.offset = -(-self.argument_bytes // align) * align
        self.bindings.append(binding)
        return binding
