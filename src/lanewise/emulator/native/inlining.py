"""Chooses the costly instructions that get a copy of their code. The rest share one."""

from __future__ import annotations

_MOST_INLINED = 48


def deepest(depths: dict[int, int]) -> set[int]:
    """Whole levels of loops, from the innermost outwards, for as long as they fit."""
    chosen: set[int] = set()
    for least in sorted(set(depths.values()), reverse=True):
        deeper = {address for address, depth in depths.items() if depth >= least}
        if len(deeper) > _MOST_INLINED:
            break
        chosen = deeper
    return chosen
