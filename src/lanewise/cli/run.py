"""`lanewise run`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lanewise.api.compiling import compile_source
from lanewise.api.loading import is_code_object, load
from lanewise.api.settings import Settings
from lanewise.api.shader import interface_of
from lanewise.cli.files import check_output, write_files, write_output
from lanewise.cli.options import (
    PATH,
    Command,
    executor_option,
    parse_pairs,
    source_options,
    target_option,
)


def _parse_extent(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    words = [word.strip() for word in text.replace("x", ",").split(",")]
    if len(words) > 3 or not all(word.isdecimal() for word in words):
        raise click.BadParameter(f"'{text}' is not one to three whole numbers, such as 16,16")
    return [int(word) for word in words]


def _extent_option(name: str, help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(name, metavar="X,Y,Z", callback=_parse_extent, help=help, **more)


@click.command("run")
@click.argument("file", type=PATH)
@_extent_option("--groups", "How many workgroups to run.", default="1", show_default=True)
@_extent_option("--local", "The workgroup size, for an OpenCL kernel that declares none.")
@_extent_option("--offset", "OpenCL's global offset.")
@click.option(
    "--bind", multiple=True, metavar="NAME=VALUE|FILE", callback=parse_pairs, help="Give an input."
)
@click.option(
    "--save",
    multiple=True,
    metavar="NAME=FILE",
    callback=parse_pairs,
    help="Write a bound array to a .npy, .png or raw file after the run.",
)
@click.option("--no-checks", is_flag=True, help="Do not check waits, hazards and registers.")
@click.option("--check-races", is_flag=True, help="Stop at a data race in LDS or global memory.")
@click.option("--profile", is_flag=True, help="Print counts by source line, and modelled cycles.")
@_extent_option("--trace", "Print every step of the work-item with this global id.")
@click.option(
    "--step-budget", type=click.IntRange(1), metavar="N", help="Stop a run that takes more steps."
)
@executor_option
@target_option
@source_options
def command(
    file: Path,
    groups: list[int],
    local: list[int] | None,
    offset: list[int] | None,
    bind: dict[str, str],
    save: dict[str, str],
    no_checks: bool,
    check_races: bool,
    profile: bool,
    trace: list[int] | None,
    step_budget: int | None,
    executor: str,
    **options: Any,
) -> None:
    """Run a source or a code object on the emulator.

    \b
    What --bind takes:
      n=1024  scale=0.5  size=640,480  on=true   numbers, or any JSON
      src=in.npy  image=in.png  data=in.bin      a file
      'dst=float32[256,4]'                       an array of zeros
      tile=local:4096                            OpenCL local memory
      s=sampler:nearest,repeat                   a sampler
      'textures[0]=a.png'                        part of a descriptor array
    """
    from lanewise.cli.bindings import check_savable, encode_array, gather_lists, parse_binding
    from lanewise.report.profile.profile import ProfiledCounts

    settings = Settings.of(**options)
    for path in save.values():
        check_output(Path(path), file)
    shader = (
        load(file, options["entry"]) if is_code_object(file) else compile_source(file, settings)
    )
    interface = interface_of(shader)
    values = {name: parse_binding(interface, name, text) for name, text in bind.items()}
    saved = {
        Path(path): check_savable(interface, name, values, Path(path))
        for name, path in save.items()
    }
    counts = shader.run(
        gather_lists(values),
        groups,
        local,
        offset=offset,
        checks=not no_checks,
        step_budget=step_budget,
        executor=executor,
        check_races=check_races,
        profile=profile,
        trace=trace,
    )
    write_files({path: encode_array(array, path) for path, array in saved.items()})
    if isinstance(counts, ProfiledCounts):
        write_output(None, str(counts.profile))
    click.echo(f"{interface.entry}: executed {counts.instructions:,} instructions", err=True)
