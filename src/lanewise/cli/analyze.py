"""`lanewise analyze`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from lanewise.api.settings import Settings
from lanewise.cli.files import check_output, write_output
from lanewise.cli.main import EXIT_BUG, EXIT_FAILURE
from lanewise.cli.options import PATH, source_options, target_option
from lanewise.cli.tables import print_messages
from lanewise.errors import InputError, Location

if TYPE_CHECKING:
    from lanewise.cli.batch.job import Job, Outcome

_DEFAULT_TIMEOUT = 600
_LONGEST_TIMEOUT = 1_000_000


@click.command("analyze")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="FILE|DIR...")
@target_option
@source_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, which `lanewise diff` takes.")
@click.option("--csv", "as_csv", is_flag=True, help="Print Radeon GPU Analyzer's columns.")
@click.option(
    "--details/--summary",
    default=None,
    help="A report on each shader, or one table. The default is details for up to three.",
)
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
@click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes; one a core by default."
)
@click.option(
    "--timeout",
    type=click.IntRange(1, _LONGEST_TIMEOUT),
    metavar="SECONDS",
    help=f"For each file of a batch; {_DEFAULT_TIMEOUT} by default.",
)
@click.option(
    "--watch", is_flag=True, help="Report again whenever a source or an include is saved."
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
def command(
    paths: tuple[Path, ...],
    target: str,
    as_json: bool,
    as_csv: bool,
    details: bool | None,
    output: Path | None,
    watch: bool,
    **options: Any,
) -> int:
    """Report what shaders cost and why: registers, occupancy, cycles and findings.

    Covers every entry point of every source and code object. A folder's lanewise.toml gives its
    defines and permutations. -t takes several targets, with commas between them. A shader that
    fails does not stop the others.
    """
    from lanewise.cli.batch.plan import is_tree, plan_jobs
    from lanewise.report import stored

    if as_json and as_csv:
        raise click.UsageError("choose one of --json and --csv")
    if watch and (as_json or as_csv or output or options["scheduler"]):
        raise click.UsageError("--watch goes with none of --json, --csv, -o and --scheduler")
    batch = {key: options.pop(key) for key in ("jobs", "timeout", "no_cache", "scheduler")}
    chips = (Settings.of(name.strip(), **options).compiler.target for name in target.split(","))
    targets = list(dict.fromkeys(chip.name for chip in chips))
    planned = {path: plan_jobs(path, targets, options) for path in paths}
    jobs = [job for its_jobs in planned.values() for job in its_jobs]
    if watch:
        if missing := [path for path in paths if not path.exists()]:
            raise InputError("cannot be watched: it does not exist", Location(str(missing[0])))
        _watch(
            lambda: [job for path in paths for job in plan_jobs(path, targets, options)],
            {path for path in paths if not is_tree(path)},
            details,
            batch,
        )
    for source in {*paths, *(job.path for job in jobs)}:
        check_output(output, source)
    is_batch = len(planned) > 1 or is_tree(paths[0]) or batch["timeout"] or batch["scheduler"]
    outcomes = _gather(planned, _run_batch(jobs, **batch) if is_batch else _run_here(jobs))

    rows = [row for outcome in outcomes for row in outcome.rows]
    print_messages(message for outcome in outcomes for message in outcome.messages)
    if as_json or as_csv:
        write_output(output, stored.format_json(rows) if as_json else stored.format_csv(rows))
    elif any("error" not in row for row in rows):
        from lanewise.cli.analyze_view import render

        to_terminal = sys.stdout.isatty() and str(output or "-") == "-"
        write_output(output, render(rows, details, to_terminal))
    if any(outcome.is_bug for outcome in outcomes):
        return EXIT_BUG
    return EXIT_FAILURE if any("error" in row for row in rows) else 0


def _run_here(jobs: Sequence[Job]) -> list[Outcome]:
    from lanewise.cli.batch.job import run_job

    return [run_job(job) for job in jobs]


def _run_batch(
    work: Sequence[Job],
    jobs: int | None,
    timeout: int | None,
    no_cache: bool,
    scheduler: str | None,
) -> list[Outcome]:
    from lanewise.cli.batch import pools
    from lanewise.cli.batch.cache import Cache, default_folder
    from lanewise.cli.batch.runner import run_jobs

    seconds = timeout or _DEFAULT_TIMEOUT
    if scheduler:
        pool = partial(pools.run_on_cluster, address=scheduler, timeout=seconds)
    else:
        pool = partial(pools.run_locally, processes=jobs or pools.usable_cores(), timeout=seconds)
    return run_jobs(work, pool, None if no_cache else Cache(default_folder()))


def _watch(
    plan: Callable[[], list[Job]], named: set[Path], details: bool | None, batch: dict[str, Any]
) -> NoReturn:
    """It leaves the cache alone, so that the first round warms the front ends."""
    from lanewise.cli.batch.pools import LocalPool, usable_cores
    from lanewise.cli.batch.runner import run_jobs
    from lanewise.cli.watch import Watch

    def run(jobs: Sequence[Job]) -> list[Outcome]:
        return [
            job.failure("there is no entry point") if job.path in named and not it.rows else it
            for job, it in zip(jobs, run_jobs(jobs, pool.run, None), strict=True)
        ]

    pool = LocalPool(batch["jobs"] or usable_cores(), batch["timeout"] or _DEFAULT_TIMEOUT)
    with closing(pool):
        Watch(plan, run, details).forever()


def _gather(planned: dict[Path, list[Job]], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """In a folder, a file with no entry point is taken for a header. A path must give a row."""
    from lanewise.cli.batch.job import Outcome
    from lanewise.cli.batch.plan import is_tree

    gathered, remaining = [], iter(outcomes)
    for path, jobs in planned.items():
        own = [next(remaining) for _ in jobs]
        if not any(outcome.rows for outcome in own):
            problem = "holds no shader" if is_tree(path) else "there is no entry point"
            own = [Outcome().fail({"file": str(path)}, InputError(problem, Location(str(path))))]
        gathered += own
    return gathered
