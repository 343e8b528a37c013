"""`render`. As in `api`, each stage is imported only when it is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lanewise.api.compiling import compile_pair, compile_source
from lanewise.api.guards import our_fault
from lanewise.api.settings import PathLike, Settings, emulator_options, path_or_text
from lanewise.api.shader import Shader, interface_of
from lanewise.errors import InputError, Location

if TYPE_CHECKING:
    from lanewise.runtime.draw.request import Loaded

Stage = Shader | PathLike | bytes


def render(
    fragment: Stage,
    vertex: Stage | None = None,
    size: Sequence[int] = (256, 256),
    bindings: Mapping[str, object] | None = None,
    *,
    output: int | str | Sequence[int | str] = 0,
    time: float = 0.0,
    vertices: int | None = None,
    indices: Any = None,
    instances: int = 1,
    topology: str = "triangles",
    cull: str = "none",
    depth_test: str = "less_equal",
    clear: Sequence[float] = (0, 0, 0, 0),
    color_formats: Sequence[str] = (),
    convention: str | None = None,
    target: str = "gfx1030",
    checks: bool = True,
    step_budget: int | None = None,
    executor: str = "auto",
) -> Any:
    """Draw on the emulator, and return an array whose first row is the top of the picture.

    Each stage is a source or a compiled `Shader`. With no `vertex` the whole frame is shaded.
    `output` is a render target's number, "depth" or "instructions"; a list of them gives a list.
    """
    from lanewise.runtime.draw.request import Request

    settings = Settings.of(target, color_formats=color_formats)
    options = emulator_options(checks, step_budget, executor)
    request = Request(
        size=size,
        outputs=list(output) if isinstance(output, list | tuple) else [output],
        time=time,
        vertices=vertices,
        indices=indices,
        instances=instances,
        topology=topology,
        cull=cull,
        depth_test=depth_test,
        clear=clear,
        color_formats=settings.compiler.color_formats,
        convention=convention,
    )
    pixel_shader, vertex_shader = compile_stages(fragment, vertex, settings)
    with our_fault(f"drawing with {pixel_shader._file}"):
        loaded: Loaded | None = vertex_shader._loaded if vertex_shader else None
        arrays = request.fulfil(pixel_shader._loaded, loaded, bindings or {}, options)
    return arrays if isinstance(output, list | tuple) else arrays[0]


def compile_stages(
    fragment: Stage, vertex: Stage | None, settings: Settings, vertex_entry: str | None = None
) -> tuple[Shader, Shader | None]:
    """Two sources are linked. Shaders that are already compiled stay as they are."""
    _check_stage(fragment, "fragment")
    _check_stage(vertex, "vertex")
    if vertex is not None and not isinstance(vertex, Shader) and not isinstance(fragment, Shader):
        sources = path_or_text(fragment), path_or_text(vertex)
        return compile_pair(*sources, settings, vertex_entry)
    pixel_shader = _shader(fragment, settings.for_stage("fragment", settings.source.entry))
    if vertex is None:
        return pixel_shader, None
    vertex_shader = _shader(vertex, settings.for_stage("vertex", vertex_entry))
    return pixel_shader, vertex_shader


def _shader(given: Stage, settings: Settings) -> Shader:
    if isinstance(given, Shader):
        return given
    return compile_source(path_or_text(given), settings)


def _check_stage(given: Stage | None, wanted: str) -> None:
    from lanewise.frontend.languages import stage_of_path

    if isinstance(given, Shader):
        name, stage = given._file, interface_of(given).stage
        if stage == wanted and interface_of(given).wiring is None:
            problem = (
                "the code object does not say what its inputs and outputs are, so it cannot draw"
            )
            raise InputError(problem, Location(name))
    elif given is not None and isinstance(path := path_or_text(given), Path):
        name, stage = str(path), stage_of_path(path) or wanted
    else:
        return
    if stage != wanted:
        raise InputError(f"is a {stage} shader, where a {wanted} shader belongs", Location(name))
