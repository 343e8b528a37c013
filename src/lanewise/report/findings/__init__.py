"""Findings: what costs a shader something, where in its source, and what to try."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from lanewise.report.findings import resources
from lanewise.report.findings.finding import Finding, Subject
from lanewise.report.findings.watcher import Watcher

__all__ = ["Finding", "Subject", "Watcher", "find_all"]

MOST_FINDINGS = 8
_MOST_OF_A_KIND = 2


def find_all(
    subject: Subject, of_code: Iterable[Finding], watcher: Watcher | None
) -> list[Finding]:
    """The weightiest first. With no watcher there is only the machine code to go by."""
    found = [*resources.of_workgroup(subject, watcher), *of_code]
    if watcher:
        found += watcher.findings()
    chosen: dict[tuple[object, ...], Finding] = {}
    counts: Counter[str] = Counter()
    for finding in sorted(found, key=lambda finding: -finding.weight):
        # Unrolling and inlining make many copies of one line.
        key = finding.kind, finding.location[:2] if finding.location else finding.message
        if key not in chosen and counts[finding.kind] < _MOST_OF_A_KIND:
            chosen[key] = finding
            counts[finding.kind] += 1
    return list(chosen.values())[:MOST_FINDINGS]
