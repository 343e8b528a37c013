"""Every op, declared once with its signature, its properties and its evaluator.

A signature gives a letter for each argument, then the result:

    T  any type      I  an integer      F  a float      (within an op, all of one type)
    i  an integer    f  a float         x  anything     (each of its own type)
    p  b1            w  b32             q  b64          h  a 16-bit float
    *  any further arguments            -  no result

The bitwise ops and `select` serve b1 too. An evaluator takes the result's width, the first
argument's width and the arguments' bits. Its result is cut to width by `evaluate`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Final

from lanewise.ir import floats, integers
from lanewise.ir.floats import to_bits, to_float
from lanewise.ir.integers import signed

Evaluator = Callable[..., int]

COMMUTATIVE: Final = 1 << 0  # In its first two arguments.
READS: Final = 1 << 1
WRITES: Final = 1 << 2  # Or has another effect: it is never removed, repeated or reordered.
CONVERGENT: Final = 1 << 3  # It depends on which lanes run it together; no pass may change that.
ENDS_BLOCK: Final = 1 << 4
KEEPS_DENORMALS: Final = 1 << 5  # A float op that only moves bits.
PINNED: Final = 1 << 6  # It belongs at the top of its block.
VARIES: Final = 1 << 7  # It can differ between lanes even where its arguments do not.


class Op:
    __slots__ = (
        "arguments",
        "commutative",
        "convergent",
        "ends_block",
        "evaluator",
        "keeps_denormals",
        "name",
        "pure",
        "reads",
        "result",
        "varies",
        "writes",
    )

    def __init__(self, name: str, signature: str, evaluator: Evaluator | None, traits: int) -> None:
        self.name = name
        self.arguments, self.result = signature.split(">")
        self.evaluator = evaluator
        self.commutative = bool(traits & COMMUTATIVE)
        self.reads = bool(traits & READS)
        self.writes = bool(traits & WRITES)
        self.convergent = bool(traits & CONVERGENT)
        self.ends_block = bool(traits & ENDS_BLOCK)
        self.keeps_denormals = bool(traits & KEEPS_DENORMALS)
        self.varies = bool(traits & VARIES)
        # A pure op depends on its arguments alone and cannot fault, so it can run anywhere.
        self.pure = not traits & (READS | WRITES | CONVERGENT | ENDS_BLOCK | PINNED)

    def __repr__(self) -> str:
        return self.name


OPS: Final[dict[str, Op]] = {}


def evaluate(
    op: Op, width: int, argument_widths: Sequence[int], arguments: Sequence[int], flush: bool
) -> int:
    """The bits that `op` gives. With `flush`, 32-bit denormals count as zero, in and out."""
    assert op.evaluator is not None
    flush = flush and not op.keeps_denormals
    if flush:
        arguments = [
            floats.flush(bits, 32) if size == 32 and letter in "Ff" else bits
            for letter, size, bits in zip(op.arguments, argument_widths, arguments, strict=True)
        ]
    result = op.evaluator(width, argument_widths[0], *arguments) & (1 << width) - 1
    return floats.flush(result, 32) if flush and width == 32 and op.result in "Ff" else result


def _op(name: str, signature: str, evaluator: Evaluator | None = None, traits: int = 0) -> Op:
    OPS[name] = op = Op(name, signature, evaluator, traits)
    return op


def _unsigned(function: Callable[..., int]) -> Evaluator:
    return lambda _, __, *args: int(function(*args))


def _signed(function: Callable[..., int]) -> Evaluator:
    return lambda _, n, *args: int(function(*[signed(bits, n) for bits in args]))


def _float(function: Callable[..., float]) -> Evaluator:
    return lambda out, n, *args: to_bits(function(*[to_float(bits, n) for bits in args]), out)


def _float_test(function: Callable[..., int]) -> Evaluator:
    return lambda _, n, *args: int(function(*[to_float(bits, n) for bits in args]))


def _rounding(function: Callable[[float], int]) -> Evaluator:
    return _float(lambda a: math.copysign(function(a), a) if math.isfinite(a) else a)


def _approximation(function: Callable[[float], float]) -> Evaluator:
    """The 32-bit transcendental unit knows no denormals, whatever the float mode."""

    def evaluator(_: int, n: int, a: int) -> int:
        result = to_bits(function(to_float(floats.flush(a, n) if n == 32 else a, n)), n)
        return floats.flush(result, n) if n == 32 else result

    return evaluator


def _saturating(function: Callable[[int, int], int]) -> Evaluator:
    return lambda _, n, a, b: integers.clamp_signed(function(signed(a, n), signed(b, n)), n)


def _fma(_: int, n: int, a: int, b: int, c: int) -> int:
    return to_bits(floats.fused_multiply_add(to_float(a, n), to_float(b, n), to_float(c, n), n), n)


def _ldexp(_: int, n: int, a: int, exponent: int) -> int:
    return to_bits(floats.scale_by(to_float(a, n), signed(exponent, 32)), n)


def _float_to_signed(out: int, n: int, a: int) -> int:
    return floats.saturating_integer(to_float(a, n), -1 << out - 1, (1 << out - 1) - 1)


def _float_to_unsigned(out: int, n: int, a: int) -> int:
    return floats.saturating_integer(to_float(a, n), 0, (1 << out) - 1)


def _unsigned_to_float(out: int, _: int, a: int) -> int:
    return to_bits(floats.round_ratio(a, 1, out), out)


# Integers. Shifts take their count modulo the width. The bit scans give -1 for zero.
IADD = _op("iadd", "II>I", _unsigned(operator.add), COMMUTATIVE)
ISUB = _op("isub", "II>I", _unsigned(operator.sub))
IMUL = _op("imul", "II>I", _unsigned(operator.mul), COMMUTATIVE)
UMULHI = _op("umulhi", "II>I", lambda _, n, a, b: a * b >> n, COMMUTATIVE)
SMULHI = _op("smulhi", "II>I", lambda _, n, a, b: signed(a, n) * signed(b, n) >> n, COMMUTATIVE)
UDIV = _op("udiv", "II>I", _unsigned(integers.quotient))
SDIV = _op("sdiv", "II>I", _signed(integers.quotient))
UREM = _op("urem", "II>I", _unsigned(integers.remainder))
SREM = _op("srem", "II>I", _signed(integers.remainder))
UMIN = _op("umin", "II>I", _unsigned(min), COMMUTATIVE)
UMAX = _op("umax", "II>I", _unsigned(max), COMMUTATIVE)
SMIN = _op("smin", "II>I", _signed(min), COMMUTATIVE)
SMAX = _op("smax", "II>I", _signed(max), COMMUTATIVE)
IABS = _op("iabs", "I>I", _signed(abs))
UADD_SAT = _op("uadd_sat", "II>I", lambda _, n, a, b: min(a + b, (1 << n) - 1), COMMUTATIVE)
USUB_SAT = _op("usub_sat", "II>I", lambda _, n, a, b: max(a - b, 0))
SADD_SAT = _op("sadd_sat", "II>I", _saturating(operator.add), COMMUTATIVE)
SSUB_SAT = _op("ssub_sat", "II>I", _saturating(operator.sub))
UDOT4 = _op("udot4", "www>w", lambda _, n, a, b, c: integers.byte_dot(a, b, False) + c, COMMUTATIVE)
SDOT4 = _op("sdot4", "www>w", lambda _, n, a, b, c: integers.byte_dot(a, b, True) + c, COMMUTATIVE)
AND = _op("and", "II>I", _unsigned(operator.and_), COMMUTATIVE)
OR = _op("or", "II>I", _unsigned(operator.or_), COMMUTATIVE)
XOR = _op("xor", "II>I", _unsigned(operator.xor), COMMUTATIVE)
NOT = _op("not", "I>I", _unsigned(operator.invert))
SHL = _op("shl", "Iw>I", lambda _, n, a, by: a << by % n)
LSHR = _op("lshr", "Iw>I", lambda _, n, a, by: a >> by % n)
ASHR = _op("ashr", "Iw>I", lambda _, n, a, by: signed(a, n) >> by % n)
FUNNEL_RIGHT = _op("funnel_right", "www>w", lambda _, n, hi, lo, by: (hi << 32 | lo) >> by % 32)
UBFE = _op("ubfe", "www>w", _unsigned(integers.unsigned_field))
SBFE = _op("sbfe", "www>w", _unsigned(integers.signed_field))
BIT_SELECT = _op("bit_select", "III>I", lambda _, n, mask, a, b: mask & a | ~mask & b)
BIT_REVERSE = _op("bit_reverse", "I>I", lambda _, n, a: integers.reverse(a, n))
POPCOUNT = _op("popcount", "I>w", _unsigned(int.bit_count))
CLZ = _op("clz", "I>w", lambda _, n, a: integers.leading_zeros(a, n))
CTZ = _op("ctz", "I>w", _unsigned(integers.trailing_zeros))
IEQ = _op("ieq", "II>p", _unsigned(operator.eq), COMMUTATIVE)
INE = _op("ine", "II>p", _unsigned(operator.ne), COMMUTATIVE)
ULT = _op("ult", "II>p", _unsigned(operator.lt))
ULE = _op("ule", "II>p", _unsigned(operator.le))
SLT = _op("slt", "II>p", _signed(operator.lt))
SLE = _op("sle", "II>p", _signed(operator.le))

# Changes of width. The extensions also take b1. `pack` joins a low and a high half, `trunc`
# gives the low part back and `high` the upper half.
ZEXT = _op("zext", "i>i", _unsigned(int))
SEXT = _op("sext", "i>i", _signed(int))
TRUNC = _op("trunc", "i>i", _unsigned(int))
HIGH = _op("high", "i>i", lambda out, _, a: a >> out)
PACK = _op("pack", "II>i", lambda _, n, low, high: high << n | low)
SELECT = _op("select", "pTT>T", lambda _, n, condition, a, b: a if condition else b)

# Floats, correctly rounded unless a flag allows less.
FADD = _op("fadd", "FF>F", _float(operator.add), COMMUTATIVE)
FSUB = _op("fsub", "FF>F", _float(operator.sub))
FMUL = _op("fmul", "FF>F", _float(operator.mul), COMMUTATIVE)
FMA = _op("fma", "FFF>F", _fma, COMMUTATIVE)
FDIV = _op("fdiv", "FF>F", _float(floats.divide))
SQRT = _op("sqrt", "F>F", _float(floats.square_root))
FNEG = _op("fneg", "F>F", lambda _, n, a: a ^ 1 << n - 1, KEEPS_DENORMALS)
FABS = _op("fabs", "F>F", lambda _, n, a: a & ~(1 << n - 1), KEEPS_DENORMALS)
FMIN = _op("fmin", "FF>F", _float(floats.minimum), COMMUTATIVE)
FMAX = _op("fmax", "FF>F", _float(floats.maximum), COMMUTATIVE)
FSAT = _op("fsat", "F>F", _float(lambda a: floats.minimum(floats.maximum(a, 0.0), 1.0)))
FLOOR = _op("floor", "F>F", _rounding(math.floor))
CEIL = _op("ceil", "F>F", _rounding(math.ceil))
FTRUNC = _op("ftrunc", "F>F", _rounding(math.trunc))
RINT = _op("rint", "F>F", _rounding(round))
FRACT = _op("fract", "F>F", lambda _, n, a: to_bits(floats.fraction(to_float(a, n), n), n))
LDEXP = _op("ldexp", "Fw>F", _ldexp)
FREXP_MANTISSA = _op("frexp_mantissa", "F>F", _float(lambda a: math.frexp(a)[0]))
FREXP_EXPONENT = _op("frexp_exponent", "F>w", _float_test(lambda a: math.frexp(a)[1]))
FEQ = _op("feq", "FF>p", _float_test(operator.eq), COMMUTATIVE)
FLT = _op("flt", "FF>p", _float_test(operator.lt))
FLE = _op("fle", "FF>p", _float_test(operator.le))
FLG = _op("flg", "FF>p", _float_test(lambda a, b: a < b or a > b), COMMUTATIVE)
FORDERED = _op("fordered", "FF>p", _float_test(lambda a, b: a <= b or a > b), COMMUTATIVE)
FCLASS = _op("fclass", "Fw>p", lambda _, n, a, m: m >> floats.class_bit(a, n), KEEPS_DENORMALS)

# The hardware's approximations, within 1 ULP. Only the first three take 64 bits, and are then
# good to about single precision.
RCP = _op("rcp", "F>F", _approximation(lambda a: floats.divide(1, a)))
RSQ = _op("rsq", "F>F", _approximation(lambda a: floats.divide(1, floats.square_root(a))))
SQRT_APPROX = _op("sqrt_approx", "F>F", _approximation(floats.square_root))
EXP2 = _op("exp2", "F>F", _approximation(floats.exp2))
LOG2 = _op("log2", "F>F", _approximation(floats.log2))
SIN_TURNS = _op("sin_turns", "F>F", _float(floats.sin_turns))
COS_TURNS = _op("cos_turns", "F>F", _float(floats.cos_turns))

# Conversions. To an integer they round toward zero and saturate, and NaN gives 0.
FCONVERT = _op("fconvert", "f>f", _float(float))
F2H_RTZ = _op("f2h_rtz", "f>h", lambda out, n, a: floats.narrow_toward_zero(to_float(a, n), out))
F2S = _op("f2s", "f>i", _float_to_signed)
F2U = _op("f2u", "f>i", _float_to_unsigned)
S2F = _op("s2f", "i>f", lambda out, n, a: _unsigned_to_float(out, n, signed(a, n)))
U2F = _op("u2f", "i>f", _unsigned_to_float)

# Addresses. `ptradd` stays within the object that its first argument points into; its offset is
# b64 for a 64-bit pointer, and else b32. A tuple load or a store of several values is packed.
ADDRESS = _op("address", ">x")  # attr: Variable
RESOURCE = _op("resource", "w>x")  # attr: Resource. The argument indexes a descriptor array.
PTRADD = _op("ptradd", "Ti>T", _unsigned(operator.add))
SPACE_CAST = _op("space_cast", "x>x")  # attr: SpaceCast, to or from generic; null is not special.
IN_SPACE = _op("in_space", "q>p")  # attr: the Space that a generic pointer may point into.
BUFFER_SIZE = _op("buffer_size", "x>w")  # In bytes, from offset 0.
LOAD = _op("load", "x>x", None, READS)  # attr: Access
STORE = _op("store", "x*>-", None, WRITES)  # attr: Access
ATOMIC = _op("atomic", "x*>x", None, READS | WRITES | VARIES)  # attr: Access. Gives the old value.
FENCE = _op("fence", ">-", None, READS | WRITES)  # attr: Fence
BARRIER = _op("barrier", ">-", None, WRITES | CONVERGENT)  # Orders no memory; fences do.

# Images; attr: ImageAccess. Loads, samples and gathers give b32x4, and with `compare` a sample
# has its result first. `image_size` gives b32x4: the extents, then the layers (or cubes) if
# arrayed, and the number of mip levels last.
IMAGE_LOAD = _op("image_load", "*>x", None, READS)
IMAGE_SAMPLE = _op("image_sample", "*>x", None, READS)
IMAGE_GATHER = _op("image_gather", "*>x", None, READS)
# These two take the level of detail from the quad's coordinates. `image_lod` gives it clamped and
# then unclamped, as b32x4.
IMAGE_SAMPLE_IMPLICIT = _op("image_sample_implicit", "*>x", None, READS | CONVERGENT | VARIES)
IMAGE_LOD = _op("image_lod", "*>x", None, CONVERGENT | VARIES)
IMAGE_STORE = _op("image_store", "*>-", None, WRITES)
IMAGE_ATOMIC = _op("image_atomic", "*>x", None, READS | WRITES | VARIES)
IMAGE_SIZE = _op("image_size", "*>x")
IMAGE_SAMPLES = _op("image_samples", "*>w")

# The lane and its wave. `read_lane` needs one index for the whole wave; `shuffle` does not.
SYSTEM = _op("system", ">w")  # attr: SystemValue
CLOCK = _op("clock", ">q", None, WRITES)
BITS_BELOW_LANE = _op("bits_below_lane", "q>w", None, VARIES)  # Set bits under its own.
BALLOT = _op("ballot", "p>q", None, CONVERGENT)
READ_FIRST = _op("read_first", "T>T", None, CONVERGENT)
READ_LANE = _op("read_lane", "Tw>T", None, CONVERGENT)
SHUFFLE = _op("shuffle", "Tw>T", None, CONVERGENT)
REDUCE = _op("reduce", "T>T", None, CONVERGENT)  # attr: WaveFold, as for both scans.
INCLUSIVE_SCAN = _op("inclusive_scan", "T>T", None, CONVERGENT | VARIES)
EXCLUSIVE_SCAN = _op("exclusive_scan", "T>T", None, CONVERGENT | VARIES)

# Vertex and pixel shaders. Each `output` stands once, before the entry point's only return, with
# four dwords of which the unwritten ones are undefined. A lane that `demote` or `discard` takes
# writes nothing more. After `demote` it stays as its quad's helper; after `discard` it may stop.
BARYCENTRIC = _op("barycentric", ">x", None, VARIES)  # attr: Barycentric. Gives b32x2.
INTERPOLATE = _op("interpolate", "ww>w", None, VARIES)  # attr: Slot
FLAT_INPUT = _op("flat_input", ">w", None, VARIES)  # attr: Slot
DERIVATIVE = _op("derivative", "F>F", None, CONVERGENT | VARIES)  # attr: Derivative. Of b32.
IS_HELPER = _op("is_helper", ">p", None, WRITES | VARIES)
DEMOTE = _op("demote", "p>-", None, WRITES)
DISCARD = _op("discard", "p>-", None, WRITES)
OUTPUT = _op("output", "wwww>-", None, WRITES)  # attr: Output

# Control. `anchor` is true, but only the back end may know it: a block that ends in
# `branch anchor, exit, header` stays inside its loop, and so do its convergent ops.
ANCHOR = _op("anchor", ">p", None, CONVERGENT)
PARAMETER = _op("parameter", ">x", None, PINNED | VARIES)  # attr: its position.
PHI = _op("phi", "*>x", None, PINNED)  # An argument for each of `Block.preds`, in order.
EXTRACT = _op("extract", "x>x")  # attr: the position in the tuple.
CALL = _op("call", "*>x", None, READS | WRITES | CONVERGENT | VARIES)  # attr: Function
JUMP = _op("jump", ">-", None, ENDS_BLOCK)
BRANCH = _op("branch", "p>-", None, ENDS_BLOCK)  # To `succs[0]` if true; the two must differ.
RETURN = _op("return", "*>-", None, ENDS_BLOCK)
UNREACHABLE = _op("unreachable", ">-", None, ENDS_BLOCK)
