"""The parts of a row of `analyze --json` that are the same on every chip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from lanewise.errors import Location
from lanewise.report.findings import Finding, Subject
from lanewise.report.stored import Row

_HOT_LINES = 3
_FEWEST_HOT_SHARE = 0.1


def heading(subject: Subject) -> Row:
    stats, interface, gain = subject.stats, subject.kernel.interface, subject.next_wave
    is_compute = stats.stage == "compute"
    return {
        **asdict(stats),
        "workgroup_size": list(interface.workgroup_size) if interface.workgroup_size else None,
        "workgroup_lanes": interface.workgroup_lanes if is_compute else stats.wave_size,
        "max_waves_per_simd": subject.target.waves_per_simd,
        "next_wave": {"waves": gain.waves, "shed": gain.shed} if gain else None,
    }


def hot_lines(cycles: Counter[Location | None]) -> list[dict[str, Any]]:
    """The lines with the largest shares of the cycles of all units together."""
    total = cycles.total()
    placed = Counter({line: amount for line, amount in cycles.items() if line and amount})
    return [
        {**place(line), "share": round(amount / total, 2)}
        for line, amount in placed.most_common(_HOT_LINES)
        if amount >= _FEWEST_HOT_SHARE * total
    ]


def findings(found: Iterable[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "kind": finding.kind,
            **place(finding.location),
            "message": finding.message,
            "advice": finding.advice,
            "notes": [{**place(note.location), "message": note.message} for note in finding.notes],
        }
        for finding in found
    ]


def place(location: Location | None) -> dict[str, Any]:
    return location._asdict() if location else {"file": None, "line": 0, "column": 0}
