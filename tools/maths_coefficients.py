"""Derives the maths library's polynomials and constants, and writes its coefficients.py.

Each polynomial is the shortest minimax fit (by Remez exchange) that meets its error budget.
"""

import textwrap
from collections.abc import Callable
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from mpmath import mp, mpf

OUTPUT = Path(__file__).parents[1] / "src/lanewise/frontend/builtins/maths/coefficients.py"
PRECISION = {32: 24, 64: 53}
GRID_POINTS = 400
INVERSE_PI_BITS = 1248

mp.prec = 240


class Fit(NamedTuple):
    name: str
    meaning: str
    low: float
    high: float
    target: Callable
    weight: Callable  # Turns the polynomial's error into the function's relative error.
    budget: float  # In units of 2 ** -precision.
    widths: tuple = (32, 64)


def odd_series(name, function, limit, budget, widths=(32, 64)):
    def target(z):
        return (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    def weight(z):
        return z / (1 + z * target(z))

    meaning = f"{name.lower().removesuffix('_short')}(x) = x + x^3 P(x^2), to {limit:.4g}"
    return Fit(name, meaning, 0, limit**2, target, weight, budget, widths)


def scaled_erfc(t):
    x = 3 * (1 + t) / (1 - t)
    return (x + 3) * mp.exp(x * x) * mp.erfc(x)


def stirling_tail(z):
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def log_tail(z):
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def erf_ratio(z):
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z)


FITS = [
    odd_series("SIN", mp.sin, 1.59, 0.2),
    odd_series("TAN", mp.tan, 0.81, 0.5),
    odd_series("ASIN", mp.asin, 0.57, 0.4),
    odd_series("ATAN", mp.atan, 1, 0.4),
    odd_series("ATAN_SHORT", mp.atan, 1, 700, (32,)),
    odd_series("SINH", mp.sinh, 1, 0.6),
    odd_series("TANH", mp.tanh, 0.625, 0.6),
    Fit(
        "ACOS_SHORT",
        "acos(x) = sqrt(1 - x) (pi/2 + x P(x)), from 0 to 1",
        0,
        1,
        lambda x: (mp.acos(x) / mp.sqrt(1 - x) - mp.pi / 2) / x,
        lambda x: x * mp.sqrt(1 - x) / min(mp.asin(x), mp.acos(x)),
        2000,
        (32,),
    ),
    Fit(
        "EXP2",
        "2^x = 1 + x P(x), to 1/2",
        -0.501,
        0.501,
        lambda x: (2**x - 1) / x,
        lambda x: 0.5 / 2**x,
        0.3,
    ),
    Fit(
        "EXPM1",
        "e^x - 1 = x + x^2 P(x), to ln(2)/2",
        -0.347,
        0.347,
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: 0.4,
        0.45,
    ),
    Fit("LOG", "2 atanh(s) = 2 s + s^3 P(s^2), to 1/5", 0, 0.0401, log_tail, lambda z: z / 2, 0.1),
    Fit(
        "LOG2_TAIL",
        "2 atanh(s) / ln(2) = 2 s / ln(2) + s^3 P(s^2), to 3 - sqrt(8)",
        0,
        0.02945,
        lambda z: log_tail(z) / mp.ln2,
        lambda z: z / 2.88,
        0.02,
        (32,),
    ),
    Fit(
        "LOG_FAR_TAIL",
        "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), to 1/5",
        0,
        0.0401,
        lambda z: (log_tail(z) - mpf(2) / 3) / z,
        lambda z: z * z / 2,
        0.002,
        (64,),
    ),
    Fit("ERF", "erf(x) = x P(x^2), to 1", 0, 1, erf_ratio, lambda z: 1 / erf_ratio(z), 3),
    Fit(
        "ERFC",
        "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3), from 0 to 28",
        -1,
        0.81,
        scaled_erfc,
        lambda t: 1 / scaled_erfc(t),
        2,
    ),
    Fit(
        "INVERSE_GAMMA",
        "1 / gamma(1 + x) = 1 + x P(x), to 1/2",
        -0.5,
        0.5,
        lambda x: (mp.rgamma(1 + x) - 1) / x,
        lambda x: 0.5 * mp.gamma(1 + x),
        2,
    ),
    Fit(
        "STIRLING",
        "lgamma(x) = (x - 1/2) ln(x) - x + ln(2 pi) / 2 + P(1 / x^2) / x, from 12",
        0,
        1 / 144,
        stirling_tail,
        lambda z: 1 / 200,
        0.5,
    ),
]

CONSTANTS = {
    "PI": (mp.pi, 3),
    "INVERSE_PI": (1 / mp.pi, 2),
    "LN_2": (mp.ln2, 2),
    "LOG2_E": (1 / mp.ln2, 2),
    "LOG2_10": (mp.log(10, 2), 2),
    "LOG10_2": (mp.log10(2), 2),
    "LOG10_E": (1 / mp.ln10, 2),
    "TWO_THIRDS": (mpf(2) / 3, 2),
}


def rounded(value, width, rounding="n"):
    return mp.fadd(value, 0, prec=PRECISION[width], rounding=rounding)


def remez(samples, powers):
    """The best coefficients for these powers on (x, target, weight) samples, and their error."""
    size = len(powers) + 1
    reference = [round((i + 0.5) * (len(samples) - 1) / (size - 0.5)) for i in range(size)]
    while True:
        rows = [
            [samples[at][0] ** power for power in powers] + [(-1) ** i / samples[at][2]]
            for i, at in enumerate(reference)
        ]
        *coefficients, level = mp.lu_solve(rows, [samples[at][1] for at in reference])
        errors = [
            (mp.polyval(coefficients[::-1], x) * x ** powers[0] - target) * weight
            for x, target, weight in samples
        ]
        worst = max(map(abs, errors))
        if worst < 1.02 * abs(level):
            return coefficients, worst
        runs = groupby(enumerate(errors), lambda point: point[1] > 0)
        reference = [max(run, key=lambda point: abs(point[1]))[0] for _, run in runs]
        while len(reference) > size:
            reference.pop(0 if abs(errors[reference[0]]) < abs(errors[reference[-1]]) else -1)


def polynomial(fit, width):
    middle, radius = (mpf(fit.low) + fit.high) / 2, (mpf(fit.high) - fit.low) / 2
    grid = [middle - radius * mp.cospi(mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    samples = [(x, fit.target(x), mpf(fit.weight(x))) for x in grid]
    for length in count(1):
        coefficients, error = remez(samples, range(length))
        if error * 2 ** PRECISION[width] <= fit.budget:
            break
    # Later terms make up for the rounding of the first two. Remez needs x >= 0 for that.
    for power in range(min(2, length - 1) if fit.low == 0 else 0):
        fixed = coefficients[power] = rounded(coefficients[power], width)
        samples = [(x, target - fixed * x**power, weight) for x, target, weight in samples]
        coefficients[power + 1 :], _ = remez(samples, range(power + 1, length))
    return [rounded(coefficient, width) for coefficient in coefficients]


def split(value, parts, width):
    """Every part is positive, so that multiplying by them keeps infinities and signed zeros."""
    found = []
    for index in range(parts):
        found.append(rounded(value - sum(found), width, "d" if index < parts - 1 else "n"))
    return found


def table(name, rows):
    lines = [f"{name}: Final[Table] = {{"]
    for width, values in rows.items():
        numbers = ", ".join(f"{float(value):.{9 if width == 32 else 17}g}" for value in values)
        text = f"{width}: ({numbers}{',' * (len(values) == 1)}),"
        lines += textwrap.wrap(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 9)
    return [*lines, "}"]


def main():
    lines = [
        '"""Written by tools/maths_coefficients.py. Do not edit."""',
        "",
        "from typing import Final",
        "",
        "Table = dict[int, tuple[float, ...]]  # By the width of the float.",
        "",
        "# fmt: off",
        "# Constants as sums of positive parts, the largest first.",
    ]
    for name, (value, parts) in CONSTANTS.items():
        lines += table(name, {width: split(+value, parts, width) for width in PRECISION})
    with mp.workprec(2 * INVERSE_PI_BITS):
        digits = f"{int(mp.ldexp(1 / mp.pi, INVERSE_PI_BITS)):x}"
    lines += ["", "# 1 / pi in fixed point.", f"INVERSE_PI_BITS: Final = {INVERSE_PI_BITS}"]
    lines += ["INVERSE_PI_FIXED: Final = int("]
    lines += [f'    "{row}"' for row in textwrap.wrap(digits, 78)]
    lines += ["    , 16)", "", "# Polynomials, from the constant term up."]
    for fit in FITS:
        lines += ["", f"# {fit.meaning}"]
        lines += table(fit.name, {width: polynomial(fit, width) for width in fit.widths})
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
