"""`analyze --watch`: reports again on whatever a save changes.

It polls the contents of the files, which works on any file system and however an editor saves.
The worker processes last from one round to the next, and with them the warm front ends.
"""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import click

from lanewise.cli.analyze_view import render
from lanewise.cli.batch.inputs import find_inputs, search_path
from lanewise.cli.batch.job import Job, Outcome
from lanewise.cli.files import write_output
from lanewise.cli.tables import print_messages, printable
from lanewise.cli.watch_view import describe_changes
from lanewise.errors import InputError
from lanewise.frontend.languages import language_of_path
from lanewise.report.stored import Row
from lanewise.report.wording import counted

_POLL_SECONDS = 0.1
_SETTLE_SECONDS = 0.03  # An editor may empty a file or move it away before it writes it.
_REST_PER_SCAN = 9  # So that watching a large tree takes a tenth of a core at most.
_MOST_NAMES = 3
_HEADER = re.compile(r"\.(h\w*|in[cl]|fxh|ush|cginc|glsl\w+)", re.IGNORECASE)

Stamps = dict[Path, str]


class Scan(NamedTuple):
    """What the files hold at one moment. Jobs go by their `repr`, as settings have no hash."""

    jobs: dict[str, Job]
    stamps: dict[str, Stamps]
    problem: str = ""  # Why there are no jobs, such as a manifest that is half written.


class Watch:
    def __init__(
        self,
        plan: Callable[[], Sequence[Job]],
        run: Callable[[Sequence[Job]], list[Outcome]],
        details: bool | None,
    ) -> None:
        self._plan, self._run, self._details = plan, run, details
        self._reported = Scan({}, {})
        self._problem = ""
        self._rounds = 0
        # Each build's last rows that had figures, so that a typo does not lose the comparison.
        self._figures: dict[tuple[str, ...], Row] = {}

    def forever(self) -> NoReturn:
        while True:
            began = time.process_time()
            found = self.scan()
            rest = max(_POLL_SECONDS, _REST_PER_SCAN * (time.process_time() - began))
            if self._is_new(found):
                time.sleep(_SETTLE_SECONDS)
                if self.scan() == found:
                    self.report(found)
            else:
                time.sleep(rest)

    def scan(self) -> Scan:
        try:
            jobs = {repr(job): job for job in self._plan()}
        except InputError as error:
            return Scan({}, {}, f"{error.location or 'lanewise'}: error: {error.message}")
        return Scan(jobs, {key: _stamps(job) for key, job in jobs.items()})

    def report(self, found: Scan) -> None:
        """Build what differs from the last report. A save meanwhile shows in the next scan."""
        self._problem = found.problem
        if found.problem:
            print_messages([found.problem])
            return
        before, self._reported = self._reported, found
        stale = [
            job for key, job in found.jobs.items() if found.stamps[key] != before.stamps.get(key)
        ]
        if self._rounds:
            write_output(None, f"\n== {time.strftime('%X')} {_what_changed(before, found)}\n")
        began = time.perf_counter()
        self._show(self._run(stale))
        self._rounds += 1
        click.echo(
            f"lanewise: {counted(len(stale), 'build')} in {time.perf_counter() - began:.2f} s; "
            f"watching {counted(len(_files(found)), 'file')}. Ctrl-C stops.",
            err=True,
        )

    def _is_new(self, found: Scan) -> bool:
        if found.problem or self._problem:
            return found.problem != self._problem
        return found != self._reported or not self._rounds

    def _show(self, outcomes: Sequence[Outcome]) -> None:
        rows = [row for outcome in outcomes for row in outcome.rows]
        measured = [row for row in rows if "error" not in row]
        if measured:
            write_output(None, render(rows, self._details, sys.stdout.isatty()))
        pairs = [
            (self._figures[key], row) for row in measured if (key := _key(row)) in self._figures
        ]
        self._figures |= {_key(row): row for row in measured}
        write_output(None, describe_changes(pairs))
        print_messages(message for outcome in outcomes for message in outcome.messages)


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row.get(name, "") for name in ("file", "variant", "target", "entry"))


def _stamps(job: Job) -> Stamps:
    inputs = find_inputs(job)
    stamps = inputs.digests if inputs.complete else dict(_neighbours(job)) | inputs.digests
    return {Path(os.path.abspath(path)): stamp for path, stamp in stamps.items()}


def _neighbours(job: Job) -> Iterator[tuple[Path, str]]:
    """Where a macro names an include, it could be any source or header on the search path."""
    for folder in search_path(job):
        with suppress(OSError):
            for path in folder.iterdir():
                if _HEADER.fullmatch(path.suffix) or language_of_path(path):
                    with suppress(OSError):
                        status = path.stat()
                        yield path, f"{status.st_mtime_ns} {status.st_size}"


def _files(scan: Scan) -> Stamps:
    return {path: stamp for stamps in scan.stamps.values() for path, stamp in stamps.items()}


def _what_changed(before: Scan, after: Scan) -> str:
    old, new = _files(before), _files(after)
    changed = sorted(path for path in old | new if old.get(path) != new.get(path))
    names = [printable(os.path.relpath(path)) for path in changed[:_MOST_NAMES]]
    more = f" and {len(changed) - len(names):,} more" if len(changed) > len(names) else ""
    return f"{', '.join(names) or 'the manifest'}{more} changed"
