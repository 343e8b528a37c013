"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)  # A bad path is wrong input, not wrong usage.

executor_option = click.option(
    "--executor",
    type=click.Choice(["auto", "native", "numpy"]),
    default="auto",
    show_default=True,
    help="native is fast and numpy checks more; auto goes by the size of the run.",
)
target_option = click.option(
    "-t",
    "--target",
    default="gfx1030",
    show_default=True,
    metavar="GPU",
    help="A name that `lanewise targets` lists.",
)

disable_option = click.option(
    "--disable-pass",
    "disabled",
    multiple=True,
    metavar="PASS[,PASS]",
    callback=lambda _, __, words: split_lists(words),
    help="Switch a pass off.",
)


def split_lists(words: tuple[str, ...]) -> list[str]:
    return [name.strip() for word in words for name in word.split(",")]


def parse_pairs(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, _equals, value = word.partition("=")
        if not name or not value:
            raise click.BadParameter(f"'{word}' is not of the form NAME=VALUE")
        if name in pairs:
            raise click.BadParameter(f"'{name}' is given twice")
        pairs[name] = value
    return pairs


def _parse_defines(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    parts = (word.partition("=") for word in words)
    return {name: value if equals else "1" for name, equals, value in parts}


def _parse_specialization(
    context: click.Context, parameter: click.Parameter, words: tuple[str, ...]
) -> dict[int | str, str]:
    pairs = parse_pairs(context, parameter, words)
    return {int(key) if key.isdecimal() else key: value for key, value in pairs.items()}


_SOURCE_OPTIONS = (
    click.option("-e", "--entry", metavar="NAME", help="The entry point, if there are several."),
    click.option("-s", "--stage", metavar="STAGE", help="The stage, if it cannot be inferred."),
    click.option(
        "-x", "--language", metavar="NAME", help="The language, if it cannot be inferred."
    ),
    click.option(
        "-D",
        "defines",
        multiple=True,
        metavar="NAME[=TEXT]",
        callback=_parse_defines,
        help="Define a macro.",
    ),
    click.option(
        "-I",
        "include_dirs",
        multiple=True,
        type=PATH,
        metavar="DIR",
        help="Look here for includes.",
    ),
    click.option(
        "-O",
        "opt",
        type=click.IntRange(0, 3),
        default=2,
        show_default=True,
        metavar="LEVEL",
        help="How hard to optimise.",
    ),
    click.option("--wave", type=int, metavar="32|64", help="Lanes in a wave."),
    click.option("--max-vgprs", type=int, metavar="N", help="Use no more VGPRs; spill if need be."),
    click.option(
        "--min-waves", type=int, metavar="N", help="Leave registers for N waves per SIMD."
    ),
    click.option(
        "--preamble", is_flag=True, help="Do dispatch-uniform work in a kernel of its own."
    ),
    click.option(
        "--color-format",
        "color_formats",
        multiple=True,
        metavar="FORMAT[,FORMAT]",
        callback=lambda _, __, words: split_lists(words),
        help="Of a pixel shader's render targets; the last serves the rest.  [default: rgba8]",
    ),
    click.option(
        "--link", type=PATH, metavar="FILE", help="The other half of a vertex and fragment pair."
    ),
    click.option(
        "--spec",
        "specialization",
        multiple=True,
        metavar="ID=VALUE",
        callback=_parse_specialization,
        help="Set a specialization constant, by id or name.",
    ),
    click.option(
        "--opencl-flag",
        "opencl_flags",
        multiple=True,
        metavar="FLAG",
        help="An OpenCL build option. Those that begin with -cl- can also stand alone.",
    ),
    click.option(
        "--hlsl-compiler",
        type=click.Choice(["slang", "dxc"]),
        default="slang",
        show_default=True,
        help="The front end for HLSL.",
    ),
)


def source_options(command: Command) -> Command:
    """Adds the options that `api.Settings.of` takes as keywords, but for the target."""
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command
