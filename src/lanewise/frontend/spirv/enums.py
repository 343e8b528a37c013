"""The values of SPIR-V's operands that the reader gives a meaning to."""

from __future__ import annotations

from enum import IntEnum

from lanewise.frontend.spirv.opcodes import numbered


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    UNIFORM = 2
    OUTPUT = 3
    WORKGROUP = 4
    PRIVATE = 6
    FUNCTION = 7
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12
    PHYSICAL = 5349


class Decoration(IntEnum):
    SPEC_ID = 1
    BLOCK = 2
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    NO_PERSPECTIVE = 13
    FLAT = 14
    CENTROID = 16
    SAMPLE = 17
    RESTRICT = 19
    VOLATILE = 21
    COHERENT = 23
    NON_WRITABLE = 24
    LOCATION = 30
    COMPONENT = 31
    INDEX = 32
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35
    ROUNDING_MODE = 39
    FAST_MATH_MODE = 40
    NO_CONTRACTION = 42
    NO_SIGNED_WRAP = 4469
    NO_UNSIGNED_WRAP = 4470
    PER_VERTEX = 5285


class Mode(IntEnum):
    PIXEL_CENTER_INTEGER = 6
    EARLY_TESTS = 9
    LOCAL_SIZE = 17
    CONTRACTION_OFF = 31
    LOCAL_SIZE_ID = 38
    DENORM_PRESERVE = 4459
    DENORM_FLUSH = 4460
    SPECIALS_PRESERVE = 4461
    ROUND_TO_EVEN = 4462
    ROUND_TO_ZERO = 4463
    DERIVATIVE_QUADS = 5289
    DERIVATIVE_LINEAR = 5290
    FAST_MATH_DEFAULT = 6028


class Generator(IntEnum):
    GLSLANG = 8
    SHADERC = 13
    DXC = 14
    SLANG = 40


STAGES = {
    0: "vertex",
    1: "tessellation control",
    2: "tessellation evaluation",
    3: "geometry",
    4: "fragment",
    5: "compute",
    6: "OpenCL SPIR-V",
    5267: "task",
    5268: "mesh",
    5313: "ray generation",
    5314: "intersection",
    5315: "any hit",
    5316: "closest hit",
    5317: "miss",
    5318: "callable",
    5364: "task",
    5365: "mesh",
}

# Other capabilities are judged by the instructions and types that come with them.
REFUSED_CAPABILITIES = numbered("""
4 Addresses - Kernel 41 SparseResidency 4212 Float8EXT 4472 RayQueryKHR UntypedPointersKHR
5116 BFloat16TypeKHR 5297 GroupNonUniformPartitionedNV 5357 CooperativeMatrixNV
5394 CooperativeVectorNV 6022 CooperativeMatrixKHR
""")

BUILT_INS = numbered("""
24 NumWorkgroups WorkgroupSize WorkgroupId LocalInvocationId GlobalInvocationId LocalInvocationIndex
36 SubgroupSize - NumSubgroups - SubgroupId SubgroupLocalInvocationId
4416 SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask 4438 DeviceIndex
""")

STAGE_BUILT_INS = numbered("""
0 Position PointSize - ClipDistance CullDistance VertexId InstanceId PrimitiveId - Layer
ViewportIndex 15 FragCoord PointCoord FrontFacing SampleId SamplePosition SampleMask - FragDepth
HelperInvocation 42 VertexIndex InstanceIndex 4424 BaseVertex BaseInstance DrawIndex
4432 PrimitiveShadingRate 4440 ViewIndex 4444 ShadingRate 5014 FragStencilRef 5286 BaryCoord
""")

IMAGE_FORMATS = numbered("""
1 rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2 rg16 rg8
r16 r8 rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i rg32i rg16i
rg8i r16i r8i rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui r64ui r64i
""")
