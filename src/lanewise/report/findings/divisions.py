"""Divisions that take many instructions. They must be found before they are expanded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.analysis.cost import cost
from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.flags import APPROXIMATE, FEW_ULP, RECIPROCAL
from lanewise.ir.nodes import Const, Function, Inst
from lanewise.ir.types import B32, B64
from lanewise.passes.lowering.legal import DIVISIONS
from lanewise.report.findings.finding import (
    MOST_NOTES,
    WORTH_A_FINDING,
    Finding,
    Note,
)
from lanewise.report.findings.work import Work
from lanewise.report.sources import line_of

_FEWEST_INSTRUCTIONS = 20  # On the longest path, for all of one sort together.


class Sort(NamedTuple):
    what: str
    advice: str


INTEGER = Sort(
    "an integer division by a number that is known only at run time",
    "make the divisor a constant (a define or a specialization constant), use a shift or a mask"
    " if it is a power of two, or keep a running remainder",
)
LONG = Sort("a 64-bit integer division", "divide 32-bit integers: size_t and long have 64 bits")
EXACT = Sort(
    "a correctly rounded division",
    "multiply by a reciprocal that is worked out once, or drop 'precise' or"
    " -cl-fp32-correctly-rounded-divide-sqrt",
)
_FULL_RANGE = Sort(
    "a division that must cover the whole float range",
    "use native_divide or -cl-fast-relaxed-math (2 instructions) if the divisor is never huge or"
    " denormal, or multiply by a reciprocal",
)


def of_function(function: Function) -> Iterator[Finding]:
    divisions = [(inst, sort) for inst in function.instructions() if (sort := _sort(inst))]
    if not divisions:
        return
    work = Work(function)
    shares: dict[Sort, dict[Location | None, float]] = {}
    for inst, sort in divisions:
        lines, line = shares.setdefault(sort, {}), line_of(inst.location)
        lines[line] = lines.get(line, 0) + work.share(inst)
    for sort, lines in shares.items():
        share = sum(lines.values())
        if share >= 2 * WORTH_A_FINDING and share * work.total >= _FEWEST_INSTRUCTIONS:
            each = max(cost(inst) for inst, its_sort in divisions if its_sort is sort)
            yield finding(sort, f"takes up to about {each} instructions", lines)


def finding(sort: Sort, price: str, shares: dict[Location | None, float]) -> Finding:
    """One finding for all the divisions of a sort, at the line where they weigh most."""
    first, *others = sorted(shares, key=lambda line: -shares[line])
    notes = [Note(line, "another is here") for line in others[: MOST_NOTES - 2] if line]
    weight = sum(shares.values())
    return Finding("costly-division", first, f"{sort.what} {price}", sort.advice, weight, notes)


def _sort(inst: Inst) -> Sort | None:
    if inst.location is None or (inst.op not in DIVISIONS and inst.op is not ops.FDIV):
        return None
    if isinstance(inst.args[1], Const) and inst.op is not ops.FDIV:
        return None
    if inst.op in DIVISIONS:
        return LONG if inst.type is B64 else INTEGER
    if inst.type is not B32 or inst.flags & (APPROXIMATE | RECIPROCAL):
        return None
    return _FULL_RANGE if inst.flags & FEW_ULP else EXACT
