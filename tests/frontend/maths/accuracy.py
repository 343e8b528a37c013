"""Measures the maths library in the IR interpreter, on hardware that is as wrong as it may be.

For the table in docs/maths.md: python -m tests.frontend.maths.accuracy SAMPLES [NAME...]
"""

import math
import random
import sys
from itertools import product

import numpy as np
from mpmath import mp

from lanewise.analysis.verify import verify_module
from lanewise.frontend.builtins.maths import FUNCTIONS
from lanewise.interface import Interface
from lanewise.ir import floats, ops
from lanewise.ir.builder import Builder
from lanewise.ir.floats import to_bits, to_float
from lanewise.ir.interpreter import call
from lanewise.ir.nodes import AluTraits, Function, Module, float_const
from lanewise.ir.types import B32, BY_WIDTH, VOID, tuple_of
from tests.frontend.maths.references import ROUNDED

HALF_LIMIT = 1
VLIW_UNITS = [AluTraits(has_fma, False, False) for has_fma in (True, False)]
INTEGERS = (0, 1, -1, 2, -2, 3, -3, 8, 2**31 - 1, -(2**31))
# The numbers that lie closest to a multiple of pi / 2.
HARD_ANGLES = {16: 177.5, 32: 16367173 * 2.0**72, 64: 6381956970095103 * 2.0**797}


def build(name, width, arguments, flags=0, flush=False, unit=None):
    """A module whose second function calls `name`. An argument is "x", "n" or a constant."""
    type = BY_WIDTH[width]
    variable = [type if kind == "x" else B32 for kind in arguments if isinstance(kind, str)]
    main, function = Function("main"), Function(name, variable)
    module = Module(Interface("main"), [main, function], flush_denormals=flush)
    module.alu = unit or module.alu
    Builder(module, main).insert(ops.RETURN, VOID)
    builder = Builder(module, function)
    builder.float_flags = flags
    values = [builder.insert(ops.PARAMETER, t, attr=i) for i, t in enumerate(variable)]
    values += [float_const(type, kind) for kind in arguments if not isinstance(kind, str)]
    result = FUNCTIONS[name](builder, *values)
    results = result if isinstance(result, tuple) else [result]
    builder.insert(ops.RETURN, VOID, results)
    function.result = tuple_of(*[value.type for value in results])
    verify_module(module)
    return module


def erring_hardware(rng):
    """Each approximation is a step off its rounded result, but for exact powers of two."""

    def is_power(x):
        return abs(math.frexp(x)[0]) == 0.5

    def erring(op):
        def evaluator(out, width, bits):
            result = op.evaluator(out, width, bits)
            value, argument = to_float(result, width), to_float(bits, width)
            is_exact = is_power(argument) and (is_power(value) or value.is_integer())
            if not 2.0**-125 < abs(value) < 2.0**127 or is_exact or argument == 0:
                return result
            return result + rng.choice((-1, 1)) * (1 << 29 if width == 64 else 1)

        return evaluator

    return {op: erring(op) for op in (ops.RCP, ops.RSQ, ops.SQRT_APPROX, ops.EXP2, ops.LOG2)}


def evaluate(module, width, rows, evaluators=None):
    """The bits that the module's function gives for rows of Python floats and integers."""
    bits = [
        [x & B32.mask if isinstance(x, int) else to_bits(x, width) for x in row] for row in rows
    ]
    batches = (bits[start : start + 256] for start in range(0, len(bits), 256))
    return [x for batch in batches for x in call(module, module.functions[1], batch, evaluators)]


def rounded(x, width):
    return to_float(to_bits(x, width), width)


def edge_rows(width, arguments):
    bits = (1, 1 << floats.MANTISSA_BITS[width], floats.infinity(width) - 1)
    sizes = [0.0, 1.0, math.inf, 0.5, 2.0, 3.0, *(to_float(x, width) for x in bits)]
    if len(arguments) == 1:
        sizes += [1.5, 2.5, 8.0, 100.5, rounded(math.pi / 2, width), HARD_ANGLES[width]]
        sizes += [HARD_ANGLES[width] * 2, to_float(to_bits(0.5, width) - 1, width)]
    reals = [math.nan, *sizes, *(-x for x in sizes)]
    return list(product(*[reals if kind == "x" else INTEGERS for kind in arguments]))


def random_real(rng, width):
    top = floats.EXPONENT_BIAS[width]
    near = rng.choice((1, 1, 2, 0.5, math.pi / 2 * rng.randrange(1, 2 ** rng.randrange(1, 34))))
    choices = (
        to_float(rng.randrange(floats.infinity(width)), width),
        rng.uniform(0, 1),
        rng.uniform(0, 4),
        rng.uniform(0, top * rng.choice((0.1, 0.3, 0.8, 1.2))),
        2 ** rng.uniform(-12, 34),
        near + rng.choice((-1, 1)) * 2 ** -rng.uniform(1, floats.MANTISSA_BITS[width]),
    )
    return rounded(rng.choice(choices) * rng.choice((1, 1, -1)), width)


def random_row(rng, name, width, arguments):
    x = random_real(rng, width)
    if len(arguments) == 1:
        return (x,)
    y = random_real(rng, width) * rng.choice((1, x))
    if name.startswith("pow") and abs(x) not in (0, 1, math.inf):
        spanning = rng.uniform(-1.1, 1) * floats.EXPONENT_BIAS[width] / math.log2(abs(x))
        y = rng.choice((y, spanning, spanning, rng.uniform(-7.5, 7.5)))
    if arguments == "xn":
        return x, int(max(-(2**31), min(y, 2**31 - 1))) if math.isfinite(y) else 0
    return x, rounded(y, width)


def ulp_error(found, reference, row, width):
    with np.errstate(all="ignore"):
        expected = float(reference.ieee(*row))
    if math.isnan(expected) or math.isnan(found):
        return 0 if math.isnan(expected) and math.isnan(found) else math.inf
    if math.copysign(1, found) != math.copysign(1, expected) and not reference.floor:
        return math.inf
    is_edge = not all(math.isfinite(x) and x for x in row)
    if is_edge and (expected in (0, 1, -1, 2, 0.5) or math.isinf(expected)):
        return 0 if found == expected else math.inf
    with mp.workprec(120):
        is_plain = not is_edge and math.isfinite(expected) and expected
        exact = reference.exact(*map(mp.mpf, row)) if is_plain else mp.mpf(expected)
        top = floats.EXPONENT_BIAS[width]
        overflow = mp.ldexp(1, top + 1)
        exact, result = (max(-overflow, min(x, overflow)) for x in (exact, mp.mpf(found)))
        size = max(abs(exact), reference.floor, mp.ldexp(1, 1 - top))
        exponent = min(mp.frexp(size)[1] - 1, top)
        return float(mp.ldexp(abs(result - exact), floats.MANTISSA_BITS[width] - exponent))


def _is_normal_or_zero(x):
    return not 0 < abs(x) < 2.0**-125


def worst_error(name, width, samples, edges=True, unit=None):
    """The largest error in ULP, and the arguments that gave it."""
    rng, reference = random.Random(f"{name} {width}"), ROUNDED[name]
    rows = edge_rows(width, reference.arguments) if edges else []
    rows += [random_row(rng, name, width, reference.arguments) for _ in range(samples)]
    if unit:  # It flushes denormals, and OpenCL then allows more than one answer.
        with np.errstate(all="ignore"):
            rows = [r for r in rows if all(map(_is_normal_or_zero, [*r, reference.ieee(*r)]))]
    module = build(name, width, reference.arguments, flush=bool(unit), unit=unit)
    results = evaluate(module, width, rows, erring_hardware(rng))
    errors = [
        ulp_error(to_float(bits, width), reference, row, width)
        for bits, row in zip(results, rows, strict=True)
    ]
    return max(zip(errors, rows, strict=True), key=lambda pair: pair[0])


if __name__ == "__main__":
    print("| Function | Limit | float | double | VLIW | VLIW, no FMA |\n" + "|---" * 6 + "|")
    for name in sys.argv[2:] or ROUNDED:
        worst = [worst_error(name, width, int(sys.argv[1])) for width in (32, 64)]
        worst += [worst_error(name, 32, int(sys.argv[1]), unit=unit) for unit in VLIW_UNITS]
        limit = ROUNDED[name].limit
        cells = [f"{error:.1f}" + (f" at {row}" if error > limit else "") for error, row in worst]
        print(f"| `{name}` | {limit} | {' | '.join(cells)} |", flush=True)
