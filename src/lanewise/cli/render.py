"""`lanewise render`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lanewise.api.loading import is_code_object, load
from lanewise.api.settings import Settings
from lanewise.api.shader import Shader, interface_of
from lanewise.cli.files import check_output, write_files
from lanewise.cli.options import PATH, executor_option, parse_pairs, source_options, target_option
from lanewise.drawing import compile_stages, render
from lanewise.errors import InputError, Location

if TYPE_CHECKING:
    from lanewise.runtime.layouts import Array

# From no instructions to the most, and brighter all the way.
_HEAT = ((0, 0, 4), (66, 10, 104), (147, 38, 103), (221, 81, 58), (252, 165, 10), (252, 255, 164))


def _parse_size(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})[x,](\d{1,9})", text)
    if not match:
        raise click.BadParameter(f"'{text}' is not a width and a height, such as 640x360")
    return int(match[1]), int(match[2])


def _parse_numbers(_: click.Context, __: click.Parameter, text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"'{text}' is not a list of numbers, such as 0,0,0,1") from None


@click.command("render", context_settings={"show_default": True})
@click.argument("fragment", type=PATH)
@click.option("--vertex", type=PATH, help="The vertex shader. With none, the frame is filled.")
@click.option("--vertex-entry", metavar="NAME", help="Its entry point, if it has several.")
@click.option("--size", default="256x256", metavar="WxH", callback=_parse_size, help="In pixels.")
@click.option(
    "-o",
    "--output",
    "colors",
    type=PATH,
    multiple=True,
    help="A .png or .npy file for the first render target; again for the next.",
)
@click.option("--depth", type=PATH, help="A .png or .npy file for the depth buffer.")
@click.option("--heat-map", type=PATH, help="A .png or .npy file for each pixel's instructions.")
@click.option(
    "--bind",
    multiple=True,
    metavar="NAME=VALUE|FILE",
    callback=parse_pairs,
    help="Give an input or a vertex attribute, as for `run`.",
)
@click.option("--time", type=float, default=0.0, help="Shadertoy's iTime.")
@click.option("--vertices", type=click.IntRange(0), metavar="N", help="How many to draw.")
@click.option("--indices", metavar="LIST|FILE", help="Vertex numbers, or a .npy file of them.")
@click.option("--instances", type=click.IntRange(0), default=1, metavar="N", help="How many.")
@click.option(
    "--topology",
    default="triangles",
    metavar="NAME",
    help="Or triangle_strip, triangle_fan, lines, line_strip, points.",
)
@click.option("--cull", default="none", metavar="FACE", help="Or back, front.")
@click.option("--depth-test", default="less_equal", metavar="TEST", help="Or less, always...")
@click.option(
    "--clear", default="0,0,0,0", metavar="R,G,B,A", callback=_parse_numbers, help="The background."
)
@click.option(
    "--convention", metavar="API", help="opengl, vulkan or direct3d, if not the source's."
)
@click.option("--alpha", is_flag=True, help="Keep the alpha channel in PNG files.")
@click.option("--no-checks", is_flag=True, help="Do not check waits, hazards and registers.")
@click.option(
    "--step-budget", type=click.IntRange(1), metavar="N", help="Stop a wave that takes more steps."
)
@executor_option
@target_option
@source_options
def command(
    fragment: Path,
    vertex: Path | None,
    vertex_entry: str | None,
    colors: tuple[Path, ...],
    depth: Path | None,
    heat_map: Path | None,
    bind: dict[str, str],
    indices: str | None,
    alpha: bool,
    no_checks: bool,
    **options: Any,
) -> None:
    """Draw with a fragment shader, and perhaps a vertex shader, on the emulator."""
    from lanewise.cli.bindings import parse_array

    wanted: dict[int | str, Path | None] = {"depth": depth, "instructions": heat_map}
    files = {key: path for key, path in (dict(enumerate(colors)) | wanted).items() if path}
    if not files:
        raise click.UsageError("name a file to write, with -o, --depth or --heat-map")
    if options["stage"] or options["link"]:
        raise click.UsageError("--stage and --link do not go with render; see --vertex")
    _check_files(list(files.values()), [fragment, *filter(None, [vertex])])
    names = "size time vertices instances topology cull depth_test clear convention step_budget"
    state = {name: options.pop(name) for name in (*names.split(), "executor")}
    settings = Settings.of(**options)
    shaders = compile_stages(
        _stage(fragment, options["entry"]),
        _stage(vertex, vertex_entry) if vertex else None,
        settings,
        vertex_entry,
    )
    arrays = render(
        *shaders,
        bindings=_values([shader for shader in shaders if shader], bind, state["convention"]),
        output=list(files),
        indices=None if indices is None else parse_array(indices),
        color_formats=settings.compiler.color_formats,
        checks=not no_checks,
        **state,
    )
    drawn = dict(zip(files, arrays, strict=True))
    write_files({path: _encode(key, drawn[key], path, alpha) for key, path in files.items()})
    if heat_map:
        counts = drawn["instructions"]
        summary = f"{counts.min():,} to {counts.max():,}, {counts.mean():,.0f} on average"
        click.echo(f"instructions for a pixel: {summary}", err=True)


def _stage(path: Path, entry: str | None) -> Path | Shader:
    return load(path, entry) if is_code_object(path) else path


def _check_files(paths: list[Path], sources: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in (".png", ".npy"):
            raise InputError("must be a .png or a .npy file", Location(str(path)))
        if [other.absolute() for other in paths].count(path.absolute()) > 1:
            raise InputError("is named for two outputs", Location(str(path)))
        for source in sources:
            check_output(path, source)


def _values(
    shaders: list[Shader], bind: dict[str, str], convention: str | None
) -> dict[str, object]:
    """OpenGL's textures start at the bottom, so there a PNG file is turned over."""
    from lanewise.cli.bindings import gather_lists, parse_binding
    from lanewise.runtime.draw.inputs import convention_of, stage_with

    interfaces = [interface_of(shader) for shader in shaders]
    turns_over = (convention or convention_of(interfaces)) == "opengl"
    values: dict[str, Any] = {}
    for name, text in bind.items():
        values[name] = parse_binding(stage_with(interfaces, name), name, text)
        if turns_over and text.lower().endswith(".png"):
            values[name] = values[name][::-1]
    return gather_lists(values, [binding.name for each in interfaces for binding in each.bindings])


def _encode(output: int | str, array: Array, path: Path, alpha: bool) -> bytes:
    import numpy as np

    from lanewise.cli.bindings import encode_array

    if path.suffix.lower() != ".png" or output == "depth":
        return encode_array(array, path)
    if output == "instructions":
        heat, stops = array / max(array.max(), 1), np.linspace(0, 1, len(_HEAT))
        ramps = [np.interp(heat, stops, channel) for channel in zip(*_HEAT, strict=True)]
        return encode_array(np.stack(ramps, -1) / 255, path)
    if array.dtype.kind != "f" and array.dtype.name not in ("uint8", "uint16"):
        problem = f"cannot hold a target of {array.dtype}; write a .npy file"
        raise InputError(problem, Location(str(path)))
    if array.shape[2] == 2:  # In a PNG file, two channels would be grey and alpha.
        array = np.pad(array, ((0, 0), (0, 0), (0, 1)))
    return encode_array(array if alpha else array[:, :, :3], path)
