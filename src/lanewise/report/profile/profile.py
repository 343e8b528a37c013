"""The profile of a run, and its text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.emulator.counts import Counts
from lanewise.errors import Location


class LineProfile(NamedTuple):
    location: Location | None
    text: str  # The file, line and source; or addresses, for code without line information.
    instructions: int  # Executed, counted once for each wave.
    lane_utilisation: float | None  # Of its vector instructions, if it has any.
    transactions: int
    bank_conflicts: int
    time: float  # Its share of the waves' modelled time.


class Occupied(NamedTuple):
    """The model's result with that many waves on a SIMD."""

    waves: int
    cycles_per_wave: float
    busy: dict[str, float]  # The share of the time for which each unit works.


@dataclass(frozen=True, slots=True, repr=False)
class Profile:
    title: str
    lines: list[LineProfile]
    lane_utilisation: float | None
    actual: Occupied
    alone: Occupied
    full: Occupied | None  # If the SIMD could hold more waves than it does.
    method: str

    @property
    def cycles(self) -> float:
        return self.actual.cycles_per_wave

    @property
    def cycles_alone(self) -> float:
        return self.alone.cycles_per_wave

    @property
    def transactions(self) -> int:
        return sum(line.transactions for line in self.lines)

    @property
    def bank_conflicts(self) -> int:
        return sum(line.bank_conflicts for line in self.lines)

    def __repr__(self) -> str:
        return f"<Profile of {self.title}>"

    def __str__(self) -> str:
        return "\n".join([self.title, "", *self._line_table(), "", *self._cycle_table()]) + "\n"

    def _line_table(self) -> Iterator[str]:
        executed = sum(line.instructions for line in self.lines)
        total = (executed, self.lane_utilisation, self.transactions, self.bank_conflicts, 1.0)
        row = "{:>12}  {:>5}  {:>12}  {:>9}  {:>5}  {}".format
        yield row("executed", "lanes", "transactions", "conflicts", "time", "source")
        for line in [*self.lines, LineProfile(None, "total", *total)]:
            yield row(
                f"{line.instructions:,}",
                "" if line.lane_utilisation is None else f"{line.lane_utilisation:.0%}",
                f"{line.transactions:,}" if line.transactions else "",
                f"{line.bank_conflicts:,}" if line.bank_conflicts else "",
                f"{line.time:.0%}",
                line.text,
            )

    def _cycle_table(self) -> Iterator[str]:
        results = [(self.alone, "one wave alone")] if self.actual.waves > 1 else []
        results.append((self.actual, "this occupancy"))
        results += [(self.full, "if the SIMD were full")] if self.full else []
        units = "".join(f"{unit:>7}" for unit in self.actual.busy)
        yield "Modelled cycles, not measured; every access is taken to hit the nearest cache."
        yield f"{'waves/SIMD':>12}  {'cycles/wave':>11}{units}"
        for (waves, cycles, busy), meaning in results:
            shares = "".join(f"{share:>7.0%}" for share in busy.values())
            yield f"{waves:>12}  {cycles:>11,.0f}{shares}  {meaning}"
        yield self.method


@dataclass(slots=True, kw_only=True)
class ProfiledCounts(Counts):
    profile: Profile
