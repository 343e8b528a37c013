"""`diff`'s report, as plain text and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanewise.cli.tables import printable
from lanewise.report.comparison import METRICS, Change, Comparison, Totals
from lanewise.report.wording import counted

_LONGEST_ERROR = 200


class _Section(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1  # The columns of text, which come before those of numbers.
    quoted: int = 0  # The first columns, whose text is the user's.
    left_out: int = 0


def format_text(comparison: Comparison, most: int) -> str:
    parts = []
    for section in _sections(comparison, most):
        cells = [[printable(cell) for cell in row] for row in (section.headings, *section.rows)]
        cells = cells[section.words == len(section.headings) :]  # A plain list needs no headings.
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [f"{section.title}:"]
        for row in cells:
            padded = (
                cell.ljust(width) if index < section.words else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            lines.append(f"  {'  '.join(padded)}".rstrip())
        lines += [f"  and {section.left_out:,} more"] * bool(section.left_out)
        parts.append("\n".join(lines))
    return "\n\n".join([*parts, _verdict(comparison)]) + "\n"


def format_markdown(comparison: Comparison, most: int) -> str:
    parts = [f"**{_verdict(comparison)}**"]
    for section in _sections(comparison, most):
        rule = [":--" if n < section.words else "--:" for n in range(len(section.headings))]
        rows = [
            [_code(cell) if n < section.quoted else cell for n, cell in enumerate(row)]
            for row in section.rows
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (section.headings, rule, *rows))
        parts += [f"### {section.title}", table]
        parts += [f"And {section.left_out:,} more."] * bool(section.left_out)
    return "\n\n".join(parts) + "\n"


def _code(text: str) -> str:
    """With entities for all punctuation, no name can become markup, a link or a mention."""
    escaped = re.sub(r"[^\w ./,=()-]|_", lambda found: f"&#{ord(found[0])};", printable(text))
    return f"<code>{escaped}</code>"


def _sections(comparison: Comparison, most: int) -> Iterator[_Section]:
    totals = comparison.totals
    if totals:
        yield _Section(
            f"Totals over {counted(comparison.shared, 'shader')} in both reports",
            ("", "old", "new", "change", "in affected", "helped", "hurt"),
            [_total_cells(name, total) for name, total in totals.items()],
        )
    regressions = set(comparison.regressions)
    exact = [total for name, total in totals.items() if not METRICS[name].is_timed]
    tolerated = [change for total in exact for change in total.hurt if change not in regressions]
    helped = [change for total in exact for change in total.helped]
    changes = {
        "Worst regressions": comparison.regressions,
        "Hurt, within the thresholds": sorted(tolerated, key=lambda it: -it.relative_loss),
        "Most helped": sorted(helped, key=lambda change: change.relative_loss),
    }
    failing = [
        (str(key), error.strip().partition("\n")[0][:_LONGEST_ERROR])
        for key, error in comparison.newly_failing.items()
    ]
    yield from _cut(_Section("Newly failing", ("shader", "error"), failing, 2, 2), most)
    for title, listed in changes.items():
        headings = ("shader", "figure", "old", "new", "change")
        yield from _cut(_Section(title, headings, [*map(_change_cells, listed)], 2, 1), most)
    keys = {"Lost": comparison.lost, "Added": comparison.added, "Fixed": comparison.fixed}
    for title, shaders in keys.items():
        yield from _cut(_Section(title, ("shader",), [(str(it),) for it in shaders], 1, 1), most)


def _cut(section: _Section, most: int) -> Iterator[_Section]:
    if rows := section.rows:
        yield section._replace(rows=rows[:most], left_out=max(len(rows) - most, 0))


def _total_cells(name: str, total: Totals) -> list[str]:
    affected = total.helped + total.hurt
    old, new = sum(it.old for it in affected), sum(it.new for it in affected)
    return [
        METRICS[name].title,
        *(f"{total.old:,.0f}", f"{total.new:,.0f}", format_percent(total.old, total.new)),
        format_percent(old, new) if affected else "-",
        *(f"{len(total.helped):,}", f"{len(total.hurt):,}"),
    ]


def _change_cells(change: Change) -> list[str]:
    numbers = (f"{change.old:,.0f}", f"{change.new:,.0f}", format_percent(change.old, change.new))
    return [str(change.shader), METRICS[change.metric].title, *numbers]


def format_percent(old: float, new: float) -> str:
    if old == new:
        return "0.00%"
    return f"{(new - old) / old:+.2%}" if old else "from 0"


def _verdict(comparison: Comparison) -> str:
    if comparison.nothing_compared:
        return "The reports have no shader in common, so nothing was compared."
    regressed = len({change.shader for change in comparison.regressions})
    problems = [f"{counted(regressed, 'shader')} regressed"] * bool(regressed)
    if failing := len(comparison.newly_failing):
        problems.append(f"{counted(failing, 'shader')} newly failed")
    return f"{', and '.join(problems) or 'No regressions'}."
