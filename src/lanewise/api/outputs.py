"""What the commands write besides code objects: IR, AMD IL, listings, pages and report rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lanewise.api.compiling import (
    compile_source,
    open_shaders,
    open_timed,
    translate_linked,
)
from lanewise.api.guards import collector_paused, our_fault
from lanewise.api.loading import is_code_object, load
from lanewise.api.settings import (
    Settings,
)
from lanewise.api.shader import Loaded, Shader
from lanewise.errors import InputError

if TYPE_CHECKING:
    from lanewise.api.compiling import Watch
    from lanewise.backend import Compilation
    from lanewise.ir.nodes import Module
    from lanewise.passes.driver import Observer
    from lanewise.report.stored import Row


def optimized_ir(source: Path | str | bytes, settings: Settings, watch: Watch | None = None) -> str:
    from lanewise.ir.text import format_module

    return _optimized(format_module, source, settings, watch)


def amd_il(source: Path | str | bytes, settings: Settings, watch: Watch | None = None) -> str:
    from lanewise.frontend.amdil.writer import write_il

    # Combining a wave's atomics takes wave operations, which IL lacks.
    disabled = settings.compiler.disabled_passes | {"uniform-atomics"}
    settings = replace(settings, compiler=replace(settings.compiler, disabled_passes=disabled))
    return _optimized(write_il, source, settings, watch)


def _optimized(
    write: Callable[[Module], str],
    source: Path | str | bytes,
    settings: Settings,
    watch: Watch | None,
) -> str:
    from lanewise.backend import begin, portable_options
    from lanewise.passes.pipeline import optimize

    opened, _ = open_timed(source, settings)
    with our_fault(f"compiling {opened.source.name}"):
        module = translate_linked(opened, None, settings)
        observer = watch(begin(module, settings.compiler)) if watch else None
        optimize(module, portable_options(settings.compiler), observer)
        try:
            return write(module)
        except InputError as error:
            error.location = error.location or opened.source.location
            raise


def annotated_isa(shader: Shader, source: bool, encodings: bool, live: bool) -> str:
    """The listing of a shader that was compiled, with comments."""
    from lanewise.report.explain.annotate import annotated_listing
    from lanewise.report.sources import Sources

    assert not isinstance(shader._origin, Loaded)
    sources = Sources(shader._source) if source else None
    return annotated_listing(shader._origin, shader._loaded.code, sources, encodings, live)


def explain(path: Path, settings: Settings) -> str:
    """The HTML page for a source or a code object."""
    from lanewise.report.explain.page import Explanation

    explanation = Explanation()
    if is_code_object(path):
        shader = load(path, settings.source.entry)
    else:
        shader = compile_source(path, settings, explanation.start)
    return explanation.page(shader._file, *shader._loaded, shader._source)


def assess_shaders(path: Path, settings: Settings) -> dict[str, Callable[[], Row]]:
    """As `open_shaders`, but each function gives a row of `analyze --json`."""
    from lanewise.report.assessment import assess
    from lanewise.report.findings import Watcher

    is_source = not is_code_object(path)

    def row(build: Callable[..., Shader]) -> Row:
        watchers: list[Watcher] = []

        def watch(compilation: Compilation) -> Observer:
            watchers.append(Watcher(compilation))
            return watchers[0]

        shader = build(watch) if is_source else build()
        milliseconds = shader._compile_ms - sum(1000 * watcher.seconds for watcher in watchers)
        with our_fault(f"analyzing {path}"), collector_paused():
            return assess(shader._file, *shader._loaded, milliseconds, *watchers)

    return {name: partial(row, build) for name, build in open_shaders(path, settings).items()}
