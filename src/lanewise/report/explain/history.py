"""Every pass that changed the program, each stored as edits to the one before."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lanewise.report.explain.changes import Edit, edits_between
from lanewise.report.explain.passes import MACHINE, known_passes
from lanewise.report.explain.snapshots import Camera, Form, Kind, Node, Row, Snapshot

if TYPE_CHECKING:
    from lanewise.backend import Compilation

_INPUT = ("input", "The source as the front end hands it over, before any optimisation.")


@dataclass(slots=True)
class Step:
    name: str
    summary: str
    form: Form
    seconds: float
    instructions: int
    edits: list[Edit]
    nodes: list[Node] | None  # None if the CFG is as it was.
    divergent: list[int]
    idle: list[str]  # The passes since the step before that changed nothing.


@dataclass(slots=True)
class _MachinePass:
    snapshot: Snapshot
    seconds: float = 0.0


@dataclass(slots=True)
class History:
    rows: dict[Row, int] = field(default_factory=dict)  # Each distinct row, and its number.
    steps: list[Step] = field(default_factory=list)


class Recorder:
    """An observer. The back end takes one function at a time; a step shows them all together."""

    def __init__(self, compilation: Compilation) -> None:
        self._camera = Camera(compilation)
        self._passes = known_passes(bool(compilation.options.target.vliw))
        self._history = History()
        self._machine_passes: dict[str, _MachinePass] = {}
        self._listing: list[int] = []
        self._nodes: list[Node] = []
        self._idle: list[str] = []
        self._add(*_INPUT, 0.0, self._camera.take())

    def __call__(self, name: str, seconds: float, changed: bool) -> None:
        self._camera.saw(name)
        if self._passes[name].stage == MACHINE:
            snapshot = self._camera.take()
            so_far = self._machine_passes.get(name)
            if so_far:  # Callers come first, as in the listing.
                snapshot.extend(so_far.snapshot)
                seconds += so_far.seconds
            self._machine_passes[name] = _MachinePass(snapshot, seconds)
        elif changed:
            self._add(name, self._passes[name].summary, seconds, self._camera.take())
        else:
            self._idle.append(name)

    def finish(self) -> History:
        for name, done in self._machine_passes.items():
            self._add(name, self._passes[name].summary, done.seconds, done.snapshot)
        return self._history

    def _add(self, name: str, summary: str, seconds: float, snapshot: Snapshot) -> None:
        numbers = self._history.rows
        listing = [numbers.setdefault(_by_line(row), len(numbers)) for row in snapshot.rows]
        if listing == self._listing:
            self._idle.append(name)
            return
        step = Step(
            name,
            summary,
            snapshot.form,
            seconds,
            instructions=sum(row.kind is Kind.INSTRUCTION for row in snapshot.rows),
            edits=edits_between(self._listing, listing),
            nodes=None if snapshot.nodes == self._nodes else snapshot.nodes,
            divergent=snapshot.divergent,
            idle=list(dict.fromkeys(self._idle)),
        )
        self._history.steps.append(step)
        self._listing, self._nodes, self._idle = listing, snapshot.nodes, []


def _by_line(row: Row) -> Row:
    """The page shows no columns, so a change of column must not count as one."""
    place = row.location
    return row._replace(location=place._replace(column=0)) if place and place.column else row
