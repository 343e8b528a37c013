"""The numbers that bitcode gives to blocks, records, opcodes and attributes."""

from __future__ import annotations

from enum import IntEnum

from lanewise.ir import flags


class BlockId(IntEnum):
    MODULE = 8
    ATTRIBUTE_LISTS = 9
    ATTRIBUTE_GROUPS = 10
    CONSTANTS = 11
    FUNCTION = 12
    VALUE_NAMES = 14
    METADATA = 15
    ATTACHMENTS = 16
    TYPES = 17
    METADATA_KINDS = 22
    STRINGS = 23
    SYNC_SCOPES = 26


class ModuleCode(IntEnum):
    VERSION = 1
    TRIPLE = 2
    DATA_LAYOUT = 3
    VARIABLE = 7
    FUNCTION = 8
    ALIAS = 14


class TypeCode(IntEnum):
    COUNT = 1
    VOID = 2
    FLOAT = 3
    DOUBLE = 4
    LABEL = 5
    INTEGER = 7
    POINTER = 8
    HALF = 10
    ARRAY = 11
    VECTOR = 12
    FP128 = 14
    METADATA = 16
    STRUCT = 18
    STRUCT_NAME = 19
    NAMED_STRUCT = 20
    FUNCTION = 21
    BFLOAT = 23
    OPAQUE_POINTER = 25
    TARGET = 26


class ConstantCode(IntEnum):
    SET_TYPE = 1
    NULL = 2
    UNDEF = 3
    INTEGER = 4
    WIDE_INTEGER = 5
    FLOAT = 6
    AGGREGATE = 7
    STRING = 8
    C_STRING = 9
    BINARY = 10
    CAST = 11
    PLAIN_GEP = 12
    SELECT = 13
    COMPARE = 17
    IN_BOUNDS_GEP = 20
    DATA = 22
    POISON = 26
    ASSEMBLY = 30
    GEP = 32


class MetadataCode(IntEnum):
    STRING = 1
    VALUE = 2
    NODE = 3
    NAME = 4
    DISTINCT_NODE = 5
    KIND = 6
    NAMED_NODE = 10
    FILE = 16
    SUBPROGRAM = 21
    LEXICAL_BLOCK = 22
    LEXICAL_BLOCK_FILE = 23
    LOCAL_VARIABLE = 28
    STRINGS = 35
    GLOBAL_ATTACHMENT = 36
    INDEX_OFFSET = 38
    INDEX = 39


class FunctionCode(IntEnum):
    DECLARE_BLOCKS = 1
    BINARY = 2
    CAST = 3
    EXTRACT_ELEMENT = 6
    INSERT_ELEMENT = 7
    SHUFFLE = 8
    RETURN = 10
    BRANCH = 11
    SWITCH = 12
    UNREACHABLE = 15
    PHI = 16
    ALLOCA = 19
    LOAD = 20
    EXTRACT_VALUE = 26
    INSERT_VALUE = 27
    COMPARE = 28
    SELECT = 29
    SAME_LOCATION = 33
    CALL = 34
    LOCATION = 35
    FENCE = 36
    OLD_ATOMIC_RMW = 38
    ATOMIC_LOAD = 41
    GEP = 43
    STORE = 44
    ATOMIC_STORE = 45
    COMPARE_EXCHANGE = 46
    UNARY = 56
    FREEZE = 58
    ATOMIC_RMW = 59
    DEBUG_VALUE = 61
    DEBUG_DECLARE = 62
    DEBUG_SIMPLE_VALUE = 64


def _names(text: str) -> list[str]:
    return text.split()


NOT_INSTRUCTIONS = frozenset({55, *range(60, 70)})  # Operand bundles and debug records.
UNSUPPORTED_INSTRUCTIONS = {13: "invoke", 23: "va_arg", 31: "indirectbr", 57: "callbr"}
KERNEL_CONVENTIONS = {76: "spir_kernel", 91: "amdgpu_kernel"}
ATTRIBUTES = {
    1: "align",
    2: "alwaysinline",
    3: "byval",
    9: "noalias",
    14: "noinline",
    21: "readonly",
    37: "optnone",
    69: "byref",
}
CASTS = _names(
    "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast "
    "addrspacecast ptrtoaddr"
)
INTEGER_OPCODES = _names("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
FLOAT_OPCODES = {0: "fadd", 1: "fsub", 2: "fmul", 4: "fdiv", 6: "frem"}
WRAPPING_OPCODES = frozenset({"add", "sub", "mul", "shl"})
ORDERINGS = ["", *_names("unordered monotonic acquire release acq_rel seq_cst")]
ATOMIC_OPERATIONS = _names(
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
    "usub_cond usub_sat fmaximum fminimum"
)
# Our flags for each bit, from the lowest.
WRAP_FLAGS = (flags.NO_UNSIGNED_WRAP, flags.NO_SIGNED_WRAP)
FLOAT_FLAGS = (
    flags.FAST_MATH,
    flags.NO_NAN,
    flags.NO_INF,
    flags.NO_SIGNED_ZERO,
    flags.RECIPROCAL,
    flags.CONTRACT,
    flags.APPROXIMATE | flags.FEW_ULP,
    flags.REASSOCIATE,
)


def decode_flags(bits: int, meanings: tuple[int, ...]) -> int:
    found = 0
    for position, meaning in enumerate(meanings if bits else ()):
        found |= meaning * (bits >> position & 1)
    return found


def signed(field: int) -> int:
    """The sign is in the lowest bit, and minus zero stands for the least 64-bit number."""
    return -(field >> 1 or 1 << 63) if field & 1 else field >> 1


def alignment(field: int) -> int:
    if field > 33:
        raise ValueError("an alignment is too large")
    return 1 << field >> 1
