"""Gets an outcome for every job, from the cache or by running it, and shows the progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

import click

from lanewise.cli.batch.cache import Cache
from lanewise.cli.batch.job import Job, Outcome
from lanewise.cli.batch.pools import Outcomes

Pool = Callable[[Mapping[int, Job]], Outcomes]


def run_jobs(jobs: Sequence[Job], pool: Pool, cache: Cache | None) -> list[Outcome]:
    """Each outcome is cached as it comes, so a run that is cut off resumes where it was."""
    keys = [cache and cache.key(job) for job in jobs]
    hits = ((number, cache.get(key)) for number, key in enumerate(keys) if cache and key)
    outcomes = {number: outcome for number, outcome in hits if outcome}
    missing = {number: job for number, job in enumerate(jobs) if number not in outcomes}
    if missing:
        with _progress(len(jobs), len(outcomes)) as advance, closing(pool(missing)) as results:
            for number, outcome in results:
                outcomes[number], key = outcome, keys[number]
                # A file that was saved meanwhile may not be the one that was compiled.
                if cache and key and outcome.is_repeatable and cache.key(jobs[number]) == key:
                    cache.put(key, outcome)
                advance()
    if cache:
        cache.prune()
        if cache.problem:
            click.echo(f"{cache.folder}: warning: nothing is cached: {cache.problem}", err=True)
    if reused := len(jobs) - len(missing):
        click.echo(f"lanewise: {reused:,} of {len(jobs):,} builds came from the cache", err=True)
    return [outcomes[number] for number in range(len(jobs))]


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = "analyzing", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda: bar.advance(task)
