"""`lanewise compile`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from lanewise.api.compiling import compile_source
from lanewise.api.outputs import amd_il, annotated_isa, optimized_ir
from lanewise.api.settings import Settings
from lanewise.cli.files import check_output, write_output
from lanewise.cli.options import PATH, disable_option, source_options, split_lists, target_option
from lanewise.cli.tables import format_table

if TYPE_CHECKING:
    from lanewise.report.explain.passes import Stopwatch


def _list_passes(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    from lanewise.report.explain.passes import OPTIMISE, known_passes

    rows = [
        (
            name,
            f"vliw-{entry.stage}" if for_vliw else entry.stage,
            "always" if entry.required else f"-O{entry.lowest_level}",
            entry.summary,
        )
        for for_vliw in (False, True)
        for name, entry in known_passes(for_vliw).items()
        if not (for_vliw and entry.stage == OPTIMISE)
    ]
    write_output(None, format_table(("pass", "stage", "from", "what it does"), rows))
    context.exit()


@click.command("compile")
@click.argument("file", type=PATH)
@target_option
@source_options
@click.option(
    "--emit",
    type=click.Choice(["isa", "object", "ir", "amdil"]),
    default="isa",
    show_default=True,
    help="A listing, an ELF code object, the optimised IR, or that as AMD IL.",
)
@click.option("-o", "--output", type=PATH, help="Write here, not to standard output.")
@click.option("--source", is_flag=True, help="Put the source lines among the instructions.")
@click.option("--encodings", is_flag=True, help="Show each instruction's offset and words.")
@click.option("--live", is_flag=True, help="Show how many registers are live.")
@click.option(
    "--dump-after",
    multiple=True,
    metavar="PASS[,PASS]",
    callback=lambda _, __, words: split_lists(words),
    help="In place of the listing, print the program after a pass, as its `input`, or after `all`.",
)
@disable_option
@click.option("--time-passes", is_flag=True, help="Print each pass's time to standard error.")
@click.option("--verify", is_flag=True, help="Check the IR after each pass, and the registers.")
@click.option(
    "--list-passes",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_passes,
    help="List the passes, and exit.",
)
def command(
    file: Path,
    emit: str,
    output: Path | None,
    source: bool,
    encodings: bool,
    live: bool,
    dump_after: list[str],
    disabled: list[str],
    time_passes: bool,
    verify: bool,
    **options: Any,
) -> None:
    """Compile a shader or kernel to machine code."""
    annotated = source or encodings or live
    if annotated and (emit != "isa" or dump_after):
        raise click.UsageError("--source, --encodings and --live go only with a listing")
    if dump_after and (emit != "isa" or time_passes):
        raise click.UsageError("--dump-after goes with neither --emit nor --time-passes")
    settings = Settings.of(**options)
    compiler = replace(
        settings.compiler, disabled_passes=_optional(disabled, settings), verify=verify
    )
    settings = replace(settings, compiler=compiler)
    check_output(output, file)
    if dump_after:
        _dump(file, settings, dump_after, output)
        return
    stopwatch = _stopwatch() if time_passes else None
    watch = stopwatch.start if stopwatch else None
    if emit in ("ir", "amdil"):
        result: str | bytes = (optimized_ir if emit == "ir" else amd_il)(file, settings, watch)
        finished = perf_counter()
    else:
        shader = compile_source(file, settings, watch)
        finished = perf_counter()
        if annotated:
            result = annotated_isa(shader, source, encodings, live)
        else:
            result = shader.binary if emit == "object" else shader.isa
    write_output(output, result)
    if stopwatch:
        click.echo(_format_times(stopwatch, finished), err=True, nl=False)


def _optional(names: list[str], settings: Settings) -> frozenset[str]:
    if not names:  # The table of all passes imports every back end.
        return frozenset()
    from lanewise.report.explain.passes import optional_passes

    return optional_passes(names, settings.compiler.target)


def _stopwatch() -> Stopwatch:
    from lanewise.report.explain.passes import Stopwatch

    return Stopwatch()


def _dump(file: Path, settings: Settings, passes: list[str], output: Path | None) -> None:
    """Standard output gets each dump at once, so that it survives a failure in a later pass."""
    from lanewise.report.explain.dumps import Dumper

    dumps: list[str] = []
    dumper = Dumper(
        passes, settings.compiler.target, dumps.append if output else partial(write_output, None)
    )
    compile_source(file, settings, dumper.start)
    for name in dumper.missed():
        click.echo(f"{file}: warning: the pass '{name}' did not run", err=True)
    if output:
        write_output(output, "".join(dumps))


def _format_times(stopwatch: Stopwatch, finished: float) -> str:
    rows = [
        (name, runs, f"{1000 * seconds:9.1f}", f"{share:6.1%}")
        for name, runs, seconds, share in stopwatch.rows(finished)
    ]
    return format_table(("pass", "runs", f"{'ms':>9}", " share"), rows)
