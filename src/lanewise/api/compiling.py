"""Makes shaders of sources."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lanewise.api.guards import collector_paused, our_fault
from lanewise.api.loading import is_code_object, load_kernels
from lanewise.api.settings import (
    PathLike,
    Settings,
    as_mapping,
    as_sequence,
    path_or_text,
)
from lanewise.api.shader import Shader
from lanewise.errors import InputError, Location

if TYPE_CHECKING:
    from lanewise.backend import Compilation
    from lanewise.frontend import EntryPoint, OpenSource
    from lanewise.ir.nodes import Module
    from lanewise.passes.driver import Observer

    Watch = Callable[[Compilation], Observer]  # Sees the IR before the first pass.


def compile(
    source: PathLike | bytes,
    target: str = "gfx1030",
    entry: str | None = None,
    stage: str | None = None,
    wave: int | None = None,
    opt: int = 2,
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[PathLike] = (),
    *,
    language: str | None = None,
    specialization: Mapping[Any, bool | int | float | str] | None = None,
    opencl_flags: Sequence[str] = (),
    hlsl_compiler: str = "slang",
    max_vgprs: int | None = None,
    min_waves: int | None = None,
    preamble: bool = False,
    color_formats: Sequence[str] = (),
    link: PathLike | bytes | None = None,
) -> Shader:
    """Compile one entry point of a file, or of its contents as a string or bytes."""
    settings = Settings.of(
        target,
        wave,
        opt,
        max_vgprs,
        min_waves,
        preamble,
        color_formats=color_formats,
        link=link,
        entry=entry,
        stage=stage,
        language=language,
        defines=as_mapping("defines", defines),
        include_dirs=[Path(folder) for folder in as_sequence(include_dirs)],
        specialization=as_mapping("specialization", specialization),
        opencl_flags=tuple(word for flag in as_sequence(opencl_flags) for word in flag.split()),
        hlsl_compiler=hlsl_compiler,
    )
    return compile_source(path_or_text(source), settings)


def compile_source(
    source: Path | str | bytes, settings: Settings, watch: Watch | None = None
) -> Shader:
    opened, seconds = open_timed(source, settings)
    return _build(opened, None, settings, seconds, watch)


def compile_pair(
    fragment: Path | str | bytes,
    vertex: Path | str | bytes,
    settings: Settings,
    vertex_entry: str | None = None,
) -> tuple[Shader, Shader]:
    """Both shaders, linked. The entry point in `settings` is the fragment shader's."""
    from lanewise.frontend.link import link

    first, first_seconds = open_timed(
        fragment, settings.for_stage("fragment", settings.source.entry)
    )
    second, second_seconds = open_timed(vertex, settings.for_stage("vertex", vertex_entry))
    with our_fault(f"linking {first.source.name}"), collector_paused():
        modules = first.translate(), second.translate()
        link(modules[1], modules[0])
    return (
        _build(first, None, settings, first_seconds, module=modules[0]),
        _build(second, None, settings, second_seconds, module=modules[1]),
    )


def open_shaders(path: Path, settings: Settings) -> dict[str, Callable[..., Shader]]:
    """For each entry point of a source or a code object, a function that gives its shader."""
    if is_code_object(path):
        shaders = load_kernels(path, settings.source.entry)
        return {name: partial(shaders.__getitem__, name) for name in shaders}
    opened, seconds = open_timed(path, settings)
    with our_fault(f"reading {path}"):
        entries = opened.entry_points()
    share = seconds / max(len(entries), 1)
    return {entry.name: partial(_build, opened, entry, settings, share) for entry in entries}


def open_timed(source: Path | str | bytes, settings: Settings) -> tuple[OpenSource, float]:
    from lanewise.frontend import open_source

    if isinstance(source, Path) and is_code_object(source):
        problem = "is a code object, not a source; load, run, analyze and disasm take it"
        raise InputError(problem, Location(str(source)))
    start = time.perf_counter()
    with (
        our_fault(f"reading {source if isinstance(source, Path) else 'the source'}"),
        collector_paused(),
    ):
        return open_source(source, settings.source), time.perf_counter() - start


def translate_linked(opened: OpenSource, entry: EntryPoint | None, settings: Settings) -> Module:
    module = opened.translate(entry)
    if settings.link is None:
        return module
    from lanewise.frontend.link import link

    stage = module.interface.stage
    if module.interface.wiring is None:
        raise InputError(f"a {stage} shader cannot be linked", opened.source.location)
    other_stage = "fragment" if stage == "vertex" else "vertex"
    other = open_timed(settings.link, settings.for_stage(other_stage, None))[0].translate()
    link(*((module, other) if stage == "vertex" else (other, module)))
    return module


def _build(
    opened: OpenSource,
    entry: EntryPoint | None,
    settings: Settings,
    seconds_so_far: float,
    watch: Watch | None = None,
    module: Module | None = None,
) -> Shader:
    from lanewise.backend import begin, run_passes
    from lanewise.codeobject.write import write_code_object

    start = time.perf_counter() - seconds_so_far
    with our_fault(f"compiling {opened.source.name}"), collector_paused():
        compilation = begin(module or translate_linked(opened, entry, settings), settings.compiler)
        program = run_passes(compilation, watch(compilation) if watch else None)
        binary = write_code_object(program)
    milliseconds = 1000 * (time.perf_counter() - start)
    return Shader(opened.source.name, binary, program, milliseconds, opened.source)
