"""The optimiser's and a back end's pass tables as one, and the time that their passes take."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from importlib import import_module
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from lanewise.errors import InputError
from lanewise.passes.driver import REQUIRED, Observer
from lanewise.passes.pipeline import PASSES

if TYPE_CHECKING:
    from lanewise.backend import Compilation
    from lanewise.isa.targets import Target

OPTIMISE, PREPARE, MACHINE = "optimise", "prepare", "machine"


class KnownPass(NamedTuple):
    stage: str
    lowest_level: int
    summary: str

    @property
    def required(self) -> bool:
        return self.lowest_level == REQUIRED


@cache
def known_passes(for_vliw: bool) -> dict[str, KnownPass]:
    back_end = import_module(f"lanewise.backend.{'vliw' if for_vliw else 'gcn'}.pipeline")
    stages = {
        OPTIMISE: PASSES.values(),
        PREPARE: back_end.PREPARATION,
        MACHINE: back_end.MACHINE_PASSES,
    }
    return {
        entry.name: KnownPass(stage, entry.lowest_level, entry.summary)
        for stage, table in stages.items()
        for entry in table
    }


def find_pass(name: str, target: Target) -> KnownPass:
    passes = known_passes(bool(target.vliw))
    if name not in passes:
        if name in known_passes(not target.vliw):
            raise InputError(f"the pass '{name}' is not in the back end for {target}")
        from difflib import get_close_matches

        guesses = "".join(f"did you mean '{p}'? " for p in get_close_matches(name, passes, 1))
        raise InputError(f"there is no pass '{name}'; {guesses}`compile --list-passes` lists them")
    return passes[name]


def optional_passes(names: Collection[str], target: Target) -> frozenset[str]:
    """The names, once it is sure that each can be switched off."""
    for name in names:
        if find_pass(name, target).required:
            raise InputError(f"the pass '{name}' is required, and cannot be switched off")
    return frozenset(names)


class Timing(NamedTuple):
    name: str
    runs: int
    seconds: float
    share: float


class Stopwatch:
    """Make it just before the front end runs, and let `start` watch the compilation."""

    def __init__(self) -> None:
        self._began = perf_counter()
        self._times: dict[str, list[float]] = {}

    def start(self, _: Compilation) -> Observer:
        self._times["(front end)"] = [perf_counter() - self._began]
        return lambda name, seconds, changed: self._times.setdefault(name, []).append(seconds)

    def rows(self, finished: float) -> list[Timing]:
        """The slowest first, and then the total."""
        total = finished - self._began
        rest = total - sum(map(sum, self._times.values()))
        parts = {**self._times, "(encoding and the rest)": [rest]}
        rows = [
            Timing(name, len(runs), sum(runs), sum(runs) / total) for name, runs in parts.items()
        ]
        return [*sorted(rows, key=lambda row: -row.seconds), Timing("total", 1, total, 1.0)]
