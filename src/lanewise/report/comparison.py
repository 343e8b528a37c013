"""What changed between two reports, counted as Mesa's shader-db counts it."""

from __future__ import annotations

import math
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.report.stored import Row


class Threshold(NamedTuple):
    """How much worse one shader may get."""

    amount: float = 0
    is_percent: bool = False

    def allowance(self, old: float) -> float:
        return self.amount * old / 100 if self.is_percent and self.amount else self.amount


OFF = Threshold(math.inf)


class Metric(NamedTuple):
    title: str
    more_is_better: bool = False
    is_timed: bool = False  # It varies from run to run.


METRICS = {
    "instructions": Metric("instructions"),
    "alu_packets": Metric("ALU packets"),
    "code_bytes": Metric("code bytes"),
    "vgprs": Metric("VGPRs"),
    "sgprs": Metric("SGPRs"),
    "spilled_vgprs": Metric("spilled VGPRs"),
    "spilled_sgprs": Metric("spilled SGPRs"),
    "scratch_bytes": Metric("scratch bytes"),
    "lds_bytes": Metric("LDS bytes"),
    "stack_entries": Metric("stack entries"),
    "waves_per_simd": Metric("waves per SIMD", more_is_better=True),
    "cycles": Metric("cycles"),
    "compile_ms": Metric("compile ms", is_timed=True),
}
_TIMING_NOISE = 0.25, 10  # A time has changed if it moved by this share and this many ms.


class Key(NamedTuple):
    file: str
    variant: str
    target: str
    entry: str
    repeat: int = 0  # Tells apart rows that are otherwise the same.

    def __str__(self) -> str:
        name = f"{self.file}:{self.entry}" if self.entry else self.file
        details = ", ".join(filter(None, [self.variant, self.target]))
        return f"{name} ({details})" if details else name


class Change(NamedTuple):
    shader: Key
    metric: str
    old: float
    new: float

    @property
    def loss(self) -> float:
        """Positive if it got worse."""
        return (self.old - self.new) * (1 if METRICS[self.metric].more_is_better else -1)

    @property
    def relative_loss(self) -> float:
        return self.loss / self.old if self.old else math.copysign(math.inf, self.loss)


@dataclass(slots=True)
class Totals:
    """Of the shaders that have the figure in both reports."""

    old: float = 0
    new: float = 0
    shaders: int = 0
    helped: list[Change] = field(default_factory=list)
    hurt: list[Change] = field(default_factory=list)


@dataclass(slots=True)
class Comparison:
    shared: int = 0
    totals: dict[str, Totals] = field(default_factory=dict)
    regressions: list[Change] = field(default_factory=list)  # Over their threshold, worst first.
    added: list[Key] = field(default_factory=list)
    lost: list[Key] = field(default_factory=list)
    fixed: list[Key] = field(default_factory=list)
    newly_failing: dict[Key, str] = field(default_factory=dict)  # With the error.

    @property
    def nothing_compared(self) -> bool:
        """The old shaders are all gone, so the reports are most likely of different things."""
        return bool(self.lost) and not self.shared and not self.newly_failing

    @property
    def has_regressed(self) -> bool:
        return bool(self.regressions or self.newly_failing or self.nothing_compared)


def compare(
    old_rows: Sequence[Row], new_rows: Sequence[Row], thresholds: Mapping[str, Threshold]
) -> Comparison:
    """By default any worsening is a regression, except that of compile time."""
    old, new = _keyed(old_rows, new_rows), _keyed(new_rows, old_rows)
    result = Comparison()
    for key, row in new.items():
        before = _counterpart(key, old)
        if "error" in row:
            if before is None or "error" not in before:
                result.newly_failing[key] = row["error"]
        elif before is None:
            result.added.append(key)
        elif "error" in before:
            result.fixed.append(key)
        else:
            result.shared += 1
            _add_figures(result, key, before, row, thresholds)
    result.lost = [
        key for key, row in old.items() if "error" not in row and _counterpart(key, new) is None
    ]
    result.totals = {name: result.totals[name] for name in METRICS if name in result.totals}
    result.regressions.sort(key=lambda change: (-change.relative_loss, -change.loss))
    return result


def _add_figures(
    result: Comparison, key: Key, old: Row, new: Row, thresholds: Mapping[str, Threshold]
) -> None:
    for name, metric in METRICS.items():
        if name not in old or name not in new:
            continue
        change = Change(key, name, old[name], new[name])
        totals = result.totals.setdefault(name, Totals())
        totals.old += change.old
        totals.new += change.new
        totals.shaders += 1
        threshold = thresholds.get(name, OFF if metric.is_timed else Threshold())
        regressed = change.loss > threshold.allowance(change.old)
        if regressed:
            result.regressions.append(change)
        share, milliseconds = _TIMING_NOISE
        noise = max(share * change.old, milliseconds) if metric.is_timed else 0
        if regressed or abs(change.loss) > noise:
            (totals.hurt if change.loss > 0 else totals.helped).append(change)


def _counterpart(key: Key, others: Mapping[Key, Row]) -> Row | None:
    """A file that fails as a whole has one row for all its entry points, and maybe no target."""
    whole = key._replace(entry="", repeat=0)
    candidates = (key, whole, whole._replace(target=""))
    return next((others[candidate] for candidate in candidates if candidate in others), None)


def _keyed(rows: Sequence[Row], others: Sequence[Row]) -> dict[Key, Row]:
    """If the reports share no file, as with two checkouts, each loses its own top folder."""
    files, other_files = ([_file(row) for row in report] for report in (rows, others))
    if files and other_files and set(files).isdisjoint(other_files):
        files = _below_top(files, other_files)
    keyed, seen = {}, Counter[Key]()
    for file, row in zip(files, rows, strict=True):
        key = Key(file, row.get("variant", ""), row.get("target", ""), row.get("entry", ""))
        keyed[key._replace(repeat=seen[key])] = row
        seen[key] += 1
    return keyed


def _file(row: Row) -> str:
    return posixpath.normpath(str(row["file"]).replace("\\", "/"))


def _below_top(files: list[str], others: list[str]) -> list[str]:
    """Less their common folder, but for the end of it that the others' common folder shares."""
    top, other_top = _top(files), _top(others)
    while top and other_top and top[-1] == other_top[-1]:
        top.pop()
        other_top.pop()
    return ["/".join(file.split("/")[len(top) :]) for file in files]


def _top(files: list[str]) -> list[str]:
    return list(posixpath.commonprefix([file.split("/")[:-1] for file in files]))
