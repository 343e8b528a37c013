"""The three pass tables as one, and the time that their passes take."""

from __future__ import annotations

from collections.abc import Collection
from time import perf_counter
from typing import NamedTuple

from lanewise.backend.gcn.pipeline import MACHINE_PASSES, PREPARATION
from lanewise.backend.gcn.state import Compilation
from lanewise.errors import InputError
from lanewise.passes.driver import REQUIRED, Observer
from lanewise.passes.pipeline import PASSES

OPTIMISE, PREPARE, MACHINE = "optimise", "prepare", "machine"


class KnownPass(NamedTuple):
    stage: str
    lowest_level: int
    summary: str

    @property
    def required(self) -> bool:
        return self.lowest_level == REQUIRED


ALL_PASSES = {
    **{p.name: KnownPass(OPTIMISE, p.lowest_level, p.summary) for p in PASSES.values()},
    **{p.name: KnownPass(PREPARE, p.lowest_level, p.summary) for p in PREPARATION},
    **{p.name: KnownPass(MACHINE, p.lowest_level, p.summary) for p in MACHINE_PASSES},
}


def find_pass(name: str) -> KnownPass:
    if name not in ALL_PASSES:
        from difflib import get_close_matches

        guesses = "".join(f"did you mean '{p}'? " for p in get_close_matches(name, ALL_PASSES, 1))
        raise InputError(f"there is no pass '{name}'; {guesses}`compile --list-passes` lists them")
    return ALL_PASSES[name]


def optional_passes(names: Collection[str]) -> frozenset[str]:
    """The names, once it is sure that each can be switched off."""
    for name in names:
        if find_pass(name).required:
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
