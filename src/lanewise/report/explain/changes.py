"""The difference between two listings, by patience diff.

Lines that occur once on each side, and in the same order, are kept; the gaps between them are
treated alike. Nearly every line of SSA is unique, so this is close to linear, and a moved
instruction never drags its neighbours along.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_Pair = tuple[int, int]  # A position in the old listing, and one in the new.


class Edit(NamedTuple):
    keep: int  # Lines of the old listing to copy,
    drop: int  # then to pass over,
    add: list[int]  # and the lines that take their place.


def edits_between(old: Sequence[int], new: Sequence[int]) -> list[Edit]:
    """What follows the last edit is kept."""
    edits, kept, next_old, next_new = [], 0, 0, 0
    for at_old, at_new in [*sorted(_matches(old, new)), (len(old), len(new))]:
        if (at_old, at_new) != (next_old, next_new):
            edits.append(Edit(kept, at_old - next_old, list(new[next_new:at_new])))
            kept = 0
        kept, next_old, next_new = kept + 1, at_old + 1, at_new + 1
    return edits


def _matches(old: Sequence[int], new: Sequence[int]) -> list[_Pair]:
    matches = []
    gaps = [(0, len(old), 0, len(new))]
    while gaps:
        a, a_end, b, b_end = gaps.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            matches.append((a, b))
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
            matches.append((a_end, b_end))
        if a == a_end or b == b_end:
            continue
        here, there = _unique(old, a, a_end), _unique(new, b, b_end)
        anchors = _longest_rising([(at, there[line]) for line, at in here.items() if line in there])
        matches += anchors
        for at_old, at_new in [*anchors, (a_end, b_end)] if anchors else []:
            gaps.append((a, at_old, b, at_new))
            a, b = at_old + 1, at_new + 1
    return matches


def _unique(lines: Sequence[int], start: int, end: int) -> dict[int, int]:
    counts = Counter(lines[start:end])
    return {lines[at]: at for at in range(start, end) if counts[lines[at]] == 1}


def _longest_rising(pairs: list[_Pair]) -> list[_Pair]:
    """The most pairs whose new positions rise, as their old ones do already."""
    ends: list[_Pair] = []  # The best last pair of a run of each length.
    before: dict[_Pair, _Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = []
    link = ends[-1] if ends else None
    while link:
        run.append(link)
        link = before[link]
    return run[::-1]
