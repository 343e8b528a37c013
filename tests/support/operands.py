"""Rows of arguments for an op of the IR: the edges of each type, and seeded values between."""

import itertools
import random

from lanewise.ir import floats, ops

_APPROXIMATIONS = ("rcp", "rsq", "sqrt_approx", "exp2", "log2", "sin_turns", "cos_turns")
EXACT_OPS = [
    op for op in ops.OPS.values() if op.evaluator and op.name not in (*_APPROXIMATIONS, "ptradd")
]
_EXPONENTS = [0, 1, -1, -2, 23, 127, -126, 128, -150, 254, -255, 300, -300, 2**31 - 1, -(2**31)]


def integer_values(width, rng, count):
    edges = [0, 1, -1, 31, 32, 1 << width - 1, (1 << width - 1) - 1, 1 << width // 2]
    spread = [rng.getrandbits(rng.randint(1, width)) * rng.choice([1, -1]) for _ in range(count)]
    return [n % 2**width for n in edges + spread]


def float_values(width, rng, count):
    normal, infinity = 1 << floats.MANTISSA_BITS[width], floats.infinity(width)
    edges = [0, 1, normal, infinity - 1, infinity, infinity | normal >> 1]
    reals = [1.0, 0.5, 2.5, 65520.0, 1 + 2.0**-11, 2.0**-25, 2.0**31, 2.0**32, 2.0**63, 2.0**64]
    edges += [floats.to_bits(real, width) for real in reals]
    edges += [bits | 1 << width - 1 for bits in edges]
    moderate = [rng.uniform(-1, 1) * 2 ** rng.uniform(-20, 40) for _ in range(count)]
    spread = [rng.getrandbits(width) for _ in range(count)]
    return edges + [floats.to_bits(real, width) for real in moderate] + spread


def argument_rows(op, widths, most, seed=0):
    rng = random.Random(seed)
    count = max(4, int(most ** (1 / len(widths)) / 3))
    columns = [
        (float_values if letter in "Ff" else integer_values)(width, rng, count)
        for letter, width in zip(op.arguments, widths, strict=True)
    ]
    if op is ops.LDEXP:
        columns[1] = [n % 2**32 for n in _EXPONENTS]
    rows = list(itertools.product(*columns))
    return rng.sample(rows, min(most, len(rows)))


def forms_of(op, integer_widths=(8, 16, 32, 64), float_widths=(16, 32, 64)):
    """Each choice of the arguments' widths and the result's."""
    fixed = {"p": [1], "h": [16], "w": [32], "i": integer_widths, "f": float_widths}
    shared = float_widths if "F" in op.arguments else integer_widths
    found = {
        widths
        for width in shared
        for widths in itertools.product(
            *[fixed.get(letter, [width]) for letter in op.arguments + op.result]
        )
    }
    allowed = {
        ops.ZEXT: lambda a, r: r > a,
        ops.SEXT: lambda a, r: r > a,
        ops.TRUNC: lambda a, r: r < a,
        ops.HIGH: lambda a, r: 2 * r == a,
        ops.PACK: lambda a, r: r == 2 * a,
        ops.FCONVERT: lambda a, r: r != a,
        ops.F2H_RTZ: lambda a, r: r != a,
    }.get(op, lambda a, r: True)
    return [(list(row[:-1]), row[-1]) for row in sorted(found) if allowed(row[0], row[-1])]


def same_result(op, width, found, expected):
    """Any NaN stands for any other."""
    if op.result in "Ffh":
        found, expected = (
            floats.to_bits(floats.to_float(x, width), width) for x in (found, expected)
        )
    return found == expected
