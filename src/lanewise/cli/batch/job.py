"""One file with one set of options, and the rows that come of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lanewise.api.guards import our_fault
from lanewise.api.loading import is_code_object
from lanewise.api.outputs import assess_shaders
from lanewise.api.settings import Settings
from lanewise.cli.main import describe_bug
from lanewise.errors import Error, InputError, InternalError, Location
from lanewise.report.stored import Row


@dataclass(frozen=True, slots=True)
class Job:
    path: Path
    settings: Settings
    variant: str = ""  # What tells it from other builds of the file.

    def identity(self) -> Row:
        row = {"file": str(self.path)}
        if not is_code_object(self.path):
            row["target"] = self.settings.compiler.target.name
        return row | ({"variant": self.variant} if self.variant else {})

    def failure(self, problem: str) -> Outcome:
        """For when it gave no answer of its own."""
        return Outcome().fail(self.identity(), Error(problem, Location(str(self.path))))


@dataclass(slots=True)
class Outcome:
    """It holds only what JSON can."""

    rows: list[Row] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)  # For standard error.
    is_bug: bool = False
    is_repeatable: bool = True  # False after a crash or a missing tool, which no cache may keep.

    def fail(self, identity: Row, error: Error) -> Outcome:
        self.rows.append({**identity, "error": str(error)})
        self.is_repeatable &= isinstance(error, InputError)
        variant = f" [{identity['variant']}]" if "variant" in identity else ""
        if isinstance(error, InternalError):
            self.is_bug = True
            self.messages.append(describe_bug(error, identity["file"] + variant))
        else:
            place = error.location or identity["file"]
            self.messages.append(f"{place}: error: {error.message}{variant}")
        return self

    @staticmethod
    def from_json(fields: Any) -> Outcome | None:
        """None if they are not an outcome's."""
        try:
            outcome = Outcome(**fields)
            return outcome if all("file" in row for row in outcome.rows) else None
        except TypeError:
            return None


def run_job(job: Job) -> Outcome:
    """In this process."""
    outcome, identity = Outcome(), job.identity()
    try:
        with our_fault(f"reading {job.path}"):
            shaders = assess_shaders(job.path, job.settings)
    except Error as error:
        return outcome.fail(identity, error)
    for entry, assess in shaders.items():
        try:
            outcome.rows.append(assess() | ({"variant": job.variant} if job.variant else {}))
        except Error as error:
            outcome.fail({**identity, "entry": entry}, error)
    return outcome
