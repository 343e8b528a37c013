"""What a save changed, for `analyze --watch`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from lanewise.cli.diff_view import format_percent
from lanewise.cli.tables import printable
from lanewise.errors import Location
from lanewise.report.comparison import METRICS, Change, Key
from lanewise.report.stored import Row


def describe_changes(pairs: Sequence[tuple[Row, Row]]) -> str:
    """For each shader's row before and after: the figures that moved, and the findings."""
    lines = []
    for old, new in pairs:
        key = Key(new["file"], new.get("variant", ""), new["target"], new["entry"])
        if changes := [*_figures(key, old, new), *_findings(old, new)]:
            lines += [f"Changes in {key}:", *(f"  {change}" for change in changes)]
    if pairs and not lines:
        lines = ["No figure or finding changed."]
    return "".join(f"{printable(line)}\n" for line in ["", *lines]) if lines else ""


def _figures(key: Key, old: Row, new: Row) -> Iterator[str]:
    for name, metric in METRICS.items():
        if not metric.is_timed and name in old and name in new and old[name] != new[name]:
            verdict = "worse" if Change(key, name, old[name], new[name]).loss > 0 else "better"
            moved = f"{old[name]:,.0f} -> {new[name]:,.0f}"
            percent = format_percent(old[name], new[name])
            yield f"{metric.title:<15} {moved:<18} {percent:>9}  {verdict}"


def _findings(old: Row, new: Row) -> Iterator[str]:
    """They are matched by kind and file, since an edit moves their lines."""
    for word, these, others in (("gone", old, new), ("new", new, old)):
        unmatched = Counter((it["kind"], it.get("file")) for it in others["findings"])
        # Those whose wording stayed are matched first, so that the right one is left over.
        wordings = {it["message"] for it in others["findings"]}
        for finding in sorted(these["findings"], key=lambda it: it["message"] not in wordings):
            key = finding["kind"], finding.get("file")
            unmatched[key] -= 1
            if unmatched[key] < 0:
                place = Location(finding.get("file") or these["file"], finding.get("line") or 0)
                yield f"{word:<15} {finding['kind']} at {place}"
