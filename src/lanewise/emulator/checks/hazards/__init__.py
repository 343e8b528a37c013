"""Finds sequences of instructions that a chip executes wrongly unless something separates them."""

from __future__ import annotations

from functools import cache

from lanewise.emulator.checks.hazards import gcn, rdna1, rdna3
from lanewise.emulator.checks.hazards.automaton import Hazard, State
from lanewise.emulator.memory import Fault
from lanewise.emulator.translate.step import Step
from lanewise.isa.targets import Target

__all__ = ["State", "advance", "at_launch"]

_CALLS = ("s_swappc_b64", "s_setpc_b64", "s_call_b64")


@cache
def _hazards_of(target: Target) -> tuple[Hazard, ...]:
    return tuple(
        hazard
        for hazard in (*gcn.HAZARDS, *rdna1.HAZARDS, *rdna3.HAZARDS)
        if target.has(hazard.feature) and target.generation >= hazard.since
    )


def at_launch(target: Target) -> tuple[State, ...]:
    return tuple(hazard.safe for hazard in _hazards_of(target))


def advance(states: tuple[State, ...], step: Step) -> tuple[State, ...]:
    """The states after `step`. Compilers look within a function, so a call resets them."""
    following = []
    for hazard, state in zip(_hazards_of(step.target), states, strict=True):
        new = hazard.advance(state, step)
        if new is None:
            raise Fault(f"hazard {hazard.name}: {hazard.cause}")
        following.append(new)
    return at_launch(step.target) if step.name in _CALLS else tuple(following)
