"""`compile`, `load` and `Shader`. Each stage is imported only when it is needed."""

from __future__ import annotations

import gc
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise.errors import BindingError, Error, InputError, InternalError, Location

if TYPE_CHECKING:
    from lanewise.backend.gcn.state import Compilation
    from lanewise.codeobject.loaded import CodeObject, LoadedKernel
    from lanewise.codeobject.program import Program
    from lanewise.emulator.dispatch import Counts, Options
    from lanewise.frontend import EntryPoint, OpenSource
    from lanewise.frontend.options import SourceOptions
    from lanewise.frontend.source import Source
    from lanewise.interface import Interface
    from lanewise.ir.nodes import Module
    from lanewise.passes.driver import Observer
    from lanewise.passes.options import CompileOptions
    from lanewise.report.statistics import Statistics
    from lanewise.report.stored import Row

    Watch = Callable[[Compilation], Observer]  # Sees the IR before the first pass.

ELF_MAGIC = b"\x7fELF"
_FEWEST_VGPRS = 8
_COLOR_FORMAT = (
    "(r|rg|rgba)(8(_snorm|ui|i)?|16(_snorm|ui|i|f)?|32(ui|i|f))"
    "|bgra8|srgb8_alpha8|rgb10_a2(ui)?|r11f_g11f_b10f"
)
PathLike = str | os.PathLike[str]


class Shader:
    """One compiled entry point. `compile` and `load` make these."""

    def __init__(
        self,
        file: str,
        binary: bytes,
        origin: Program | _Loaded,
        compile_ms: float = 0.0,
        source: Source | None = None,
    ) -> None:
        self._source = source
        self._file = file
        self._binary = binary
        self._origin = origin
        self._compile_ms = compile_ms

    def __repr__(self) -> str:
        return f"<Shader {interface_of(self).entry} of {self._file}>"

    @property
    def binary(self) -> bytes:
        """The ELF code object."""
        return self._binary

    @cached_property
    def isa(self) -> str:
        """The listing, which LLVM's assembler accepts."""
        from lanewise.codeobject.listing import format_program

        with our_fault(f"listing {self._file}"):
            if not isinstance(self._origin, _Loaded):
                return format_program(self._origin)
            from lanewise.codeobject.disassemble import disassemble

            return format_program(disassemble(self._origin.code).program)

    @cached_property
    def stats(self) -> Statistics:
        """Registers, sizes and occupancy: the fields of a row of `analyze --json`."""
        from lanewise.report.statistics import measure

        with our_fault(f"measuring {self._file}"):
            return measure(self._file, *self._loaded, self._compile_ms)

    def run(
        self,
        bindings: Mapping[Any, object],
        groups: int | Sequence[int] = 1,
        local: int | Sequence[int] | None = None,
        *,
        offset: int | Sequence[int] | None = None,
        checks: bool = True,
        step_budget: int | None = None,
        check_races: bool = False,
        profile: bool = False,
        trace: int | Sequence[int] | None = None,
    ) -> Counts:
        """Run `groups` workgroups on the emulator, and update the bound arrays in place.

        `local` is the workgroup size of an OpenCL kernel that declares none, and `offset` its
        global offset. Returns the counts of executed instructions, with a `.profile` if that was
        asked for. `trace` names a work-item, whose every step goes to standard output.
        """
        from lanewise.report.profile.instruments import Instruments
        from lanewise.runtime.grid import make_grid
        from lanewise.runtime.launch import launch
        from lanewise.runtime.streams import run_on_streams

        if interface_of(self).wiring is not None:
            problem = f"this is a {interface_of(self).stage} shader; draw with it, using render"
            raise InputError(problem, Location(self._file))
        options = emulator_options(checks, step_budget)

        def run_once(values: Mapping[Any, object], groups: int | Sequence[int]) -> Counts:
            grid = make_grid(interface_of(self), groups, local, offset)
            tools = Instruments(*self._loaded, grid, self._source, check_races, profile, trace)
            watched = replace(options, observers=tools.observers)
            return tools.finish(launch(*self._loaded, values, grid, watched))

        with our_fault(f"running {self._file}"):
            if any(binding.stream for binding in interface_of(self).bindings):
                return run_on_streams(interface_of(self), bindings, run_once)
            return run_once(bindings, groups)

    @cached_property
    def _loaded(self) -> _Loaded:
        if isinstance(self._origin, _Loaded):
            return self._origin
        from lanewise.codeobject.read import read_code_object

        code = read_code_object(self._binary, self._file)
        return _Loaded(code, code.kernels[0])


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
        defines=_mapping("defines", defines),
        include_dirs=[Path(folder) for folder in _sequence(include_dirs)],
        specialization=_mapping("specialization", specialization),
        opencl_flags=tuple(word for flag in _sequence(opencl_flags) for word in flag.split()),
        hlsl_compiler=hlsl_compiler,
    )
    return compile_source(path_or_text(source), settings)


def load(code_object: PathLike | bytes, entry: str | None = None) -> Shader:
    """One kernel of a code object that Lanewise or LLVM built, given as a path or as bytes."""
    if not isinstance(code_object, str | os.PathLike | bytes | bytearray):
        raise InputError(f"load takes a path or bytes, not {type(code_object).__name__}")
    source = bytes(code_object) if isinstance(code_object, bytes | bytearray) else Path(code_object)
    shaders = _load_kernels(source, entry)
    if len(shaders) > 1:
        problem = f"there are several kernels; choose one of {', '.join(shaders)}"
        raise InputError(problem, Location(_name_of(source)))
    return next(iter(shaders.values()))


# What follows serves the commands, the conformance runners and the benchmarks. It is not public.


class _Loaded(NamedTuple):
    code: CodeObject
    kernel: LoadedKernel


@dataclass(frozen=True, slots=True)
class Settings:
    source: SourceOptions
    compiler: CompileOptions
    link: Path | str | bytes | None = None  # The other stage of a vertex and fragment pair.

    def for_stage(self, stage: str, entry: str | None) -> Settings:
        return Settings(replace(self.source, stage=stage, entry=entry), self.compiler)

    @staticmethod
    def of(
        target: str = "gfx1030",
        wave: int | None = None,
        opt: int = 2,
        max_vgprs: int | None = None,
        min_waves: int | None = None,
        preamble: bool = False,
        color_formats: Sequence[str] = (),
        link: PathLike | bytes | None = None,
        **source: Any,
    ) -> Settings:
        from lanewise.frontend.options import SourceOptions
        from lanewise.isa.targets import find_target
        from lanewise.passes.options import CompileOptions

        chip = find_target(str(target))
        wave = chip.default_wave if wave is None else wave
        if wave not in chip.wave_sizes:
            sizes = " or ".join(map(str, chip.wave_sizes))
            raise InputError(f"{chip.name} has waves of {sizes} lanes, not {wave!r}")
        if opt not in range(4):
            raise InputError(f"the optimisation level is 0, 1, 2 or 3, not {opt!r}")
        limits = (
            ("the VGPR limit", max_vgprs, _FEWEST_VGPRS, chip.addressable_vgprs),
            ("the number of waves per SIMD", min_waves, 1, chip.waves_per_simd),
        )
        for what, value, lowest, highest in limits:
            if value is not None and value not in range(lowest, highest + 1):
                raise InputError(f"on {chip.name} {what} is {lowest} to {highest}, not {value!r}")
        for name in source.get("defines", ()):
            if not isinstance(name, str) or not name.partition("(")[0].isidentifier():
                raise InputError(f"{name!r} cannot be the name of a macro")
        formats = tuple(map(_color_format, _sequence(color_formats)))
        compiler = CompileOptions(chip, wave, opt, max_vgprs, min_waves, preamble, formats)
        other = None if link is None else path_or_text(link)
        return Settings(SourceOptions(wave_size=wave, **source), compiler, other)


def compile_source(
    source: Path | str | bytes, settings: Settings, watch: Watch | None = None
) -> Shader:
    opened, seconds = _open(source, settings)
    return _build(opened, None, settings, seconds, watch)


def compile_pair(
    fragment: Path | str | bytes,
    vertex: Path | str | bytes,
    settings: Settings,
    vertex_entry: str | None = None,
) -> tuple[Shader, Shader]:
    """Both shaders, linked. The entry point in `settings` is the fragment shader's."""
    from lanewise.frontend.link import link

    first, first_seconds = _open(fragment, settings.for_stage("fragment", settings.source.entry))
    second, second_seconds = _open(vertex, settings.for_stage("vertex", vertex_entry))
    with our_fault(f"linking {first.source.name}"), _collector_paused():
        modules = first.translate(), second.translate()
        link(modules[1], modules[0])
    return (
        _build(first, None, settings, first_seconds, module=modules[0]),
        _build(second, None, settings, second_seconds, module=modules[1]),
    )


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
    from lanewise.backend import portable_options
    from lanewise.backend.gcn.state import Compilation
    from lanewise.passes.pipeline import optimize

    opened, _ = _open(source, settings)
    with our_fault(f"compiling {opened.source.name}"):
        module = _translate(opened, None, settings)
        observer = watch(Compilation(module, settings.compiler)) if watch else None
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

    assert not isinstance(shader._origin, _Loaded)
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


def open_shaders(path: Path, settings: Settings) -> dict[str, Callable[..., Shader]]:
    """For each entry point of a source or a code object, a function that gives its shader."""
    if is_code_object(path):
        shaders = _load_kernels(path, settings.source.entry)
        return {name: partial(shaders.__getitem__, name) for name in shaders}
    opened, seconds = _open(path, settings)
    with our_fault(f"reading {path}"):
        entries = opened.entry_points()
    share = seconds / max(len(entries), 1)
    return {entry.name: partial(_build, opened, entry, settings, share) for entry in entries}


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
        with our_fault(f"analyzing {path}"), _collector_paused():
            return assess(shader._file, *shader._loaded, milliseconds, *watchers)

    return {name: partial(row, build) for name, build in open_shaders(path, settings).items()}


def is_code_object(path: Path) -> bool:
    if path.suffix.lower() in (".hsaco", ".co"):
        return True
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return False
        with path.open("rb") as file:
            return file.read(len(ELF_MAGIC)) == ELF_MAGIC
    except (OSError, ValueError):
        return False


def emulator_options(checks: bool, step_budget: int | None) -> Options:
    from lanewise.emulator.dispatch import Options

    options = Options(checks=checks)
    if step_budget is not None:
        if not isinstance(step_budget, int) or step_budget < 1:
            raise BindingError(f"step_budget takes a positive integer, not {step_budget!r}")
        options = replace(options, step_budget=step_budget)
    return options


def interface_of(shader: Shader) -> Interface:
    return shader._loaded.kernel.kernel.interface


@contextmanager
def our_fault(activity: str) -> Iterator[None]:
    """Report any exception that is not one of Lanewise's own as the bug that it is."""
    try:
        yield
    except (Error, BrokenPipeError):
        raise
    except MemoryError:
        raise Error(f"out of memory while {activity}") from None
    except Exception as error:
        raise InternalError(f"{type(error).__name__} while {activity}: {error}") from error


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The IR is one large cyclic graph, which the collector would walk again and again in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _open(source: Path | str | bytes, settings: Settings) -> tuple[OpenSource, float]:
    from lanewise.frontend import open_source

    if isinstance(source, Path) and is_code_object(source):
        problem = "is a code object, not a source; load, run, analyze and disasm take it"
        raise InputError(problem, Location(str(source)))
    start = time.perf_counter()
    with (
        our_fault(f"reading {source if isinstance(source, Path) else 'the source'}"),
        _collector_paused(),
    ):
        return open_source(source, settings.source), time.perf_counter() - start


def _translate(opened: OpenSource, entry: EntryPoint | None, settings: Settings) -> Module:
    module = opened.translate(entry)
    if settings.link is None:
        return module
    from lanewise.frontend.link import link

    stage = module.interface.stage
    if module.interface.wiring is None:
        raise InputError(f"a {stage} shader cannot be linked", opened.source.location)
    other_stage = "fragment" if stage == "vertex" else "vertex"
    other = _open(settings.link, settings.for_stage(other_stage, None))[0].translate()
    link(*((module, other) if stage == "vertex" else (other, module)))
    return module


def _color_format(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(_COLOR_FORMAT, name):
        raise InputError(f"there is no colour format {name!r}; try rgba8, rgba16f or rgba32f")
    return name


def _build(
    opened: OpenSource,
    entry: EntryPoint | None,
    settings: Settings,
    seconds_so_far: float,
    watch: Watch | None = None,
    module: Module | None = None,
) -> Shader:
    from lanewise.backend import run_passes
    from lanewise.backend.gcn.state import Compilation
    from lanewise.codeobject.write import write_code_object

    start = time.perf_counter() - seconds_so_far
    with our_fault(f"compiling {opened.source.name}"), _collector_paused():
        compilation = Compilation(module or _translate(opened, entry, settings), settings.compiler)
        program = run_passes(compilation, watch(compilation) if watch else None)
        binary = write_code_object(program)
    milliseconds = 1000 * (time.perf_counter() - start)
    return Shader(opened.source.name, binary, program, milliseconds, opened.source)


def _load_kernels(source: Path | bytes, entry: str | None) -> dict[str, Shader]:
    from lanewise.codeobject.read import read_code_object
    from lanewise.frontend.source import read_file
    from lanewise.runtime.preamble import shaders_of

    name = _name_of(source)
    binary = read_file(source) if isinstance(source, Path) else source
    with our_fault(f"reading {name}"):
        code = read_code_object(binary, name)
    kernels = {loaded.kernel.interface.entry: loaded for loaded in shaders_of(code)}
    if not kernels:
        raise InputError("there is no kernel", Location(name))
    if entry is not None and entry not in kernels:
        problem = f"there is no kernel '{entry}'; it has {', '.join(kernels)}"
        raise InputError(problem, Location(name))
    chosen = kernels if entry is None else [entry]
    return {key: Shader(name, binary, _Loaded(code, kernels[key])) for key in chosen}


def _name_of(source: Path | bytes) -> str:
    return str(source) if isinstance(source, Path) else "<code object>"


def path_or_text(source: object) -> Path | str | bytes:
    if isinstance(source, bytes | bytearray):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"compile takes a path or source text, not {type(source).__name__}")
    if isinstance(source, str) and not os.path.isfile(source):
        looks_like_text = not source.strip() or any(mark in source for mark in "\n{;")
        return source if looks_like_text else Path(source)
    return Path(source)


def _mapping(name: str, given: Mapping[Any, Any] | None) -> Mapping[Any, Any]:
    if given and not isinstance(given, Mapping):
        raise InputError(f"{name} takes a dict, not {type(given).__name__}")
    return given or {}


def _sequence(given: Any) -> Sequence[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())
