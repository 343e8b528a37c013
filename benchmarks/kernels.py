"""Compare with LLVM at -O3. Both compilers get the same OpenCL C, with the same flags."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks.execution import run_both
from benchmarks.results import (
    Comparison,
    Result,
    cpu_milliseconds,
    failure,
    measured,
    reachable_functions,
    static_figures,
    time_limit,
)
from conformance import llvm_build
from conformance.darktable_kernels import Kernel
from lanewise.api.compiling import open_shaders
from lanewise.api.loading import load
from lanewise.api.settings import Settings
from lanewise.api.shader import Shader, interface_of
from lanewise.codeobject.read import read_code_object
from lanewise.errors import Error


def compare(
    path: Path, settings: Settings, wanted: str, fresh: bool, run: bool
) -> Iterator[Comparison]:
    """Raises RejectedError if clang does not accept the file."""
    code_object, peers = _llvm(path, settings, fresh)
    entries = list(filter(re.compile(wanted).search, peers))
    if not entries:
        return
    start = cpu_milliseconds()
    try:
        builders = open_shaders(path, settings)
    except Error as error:
        builders = dict.fromkeys(entries, _failing(error))
    share = (cpu_milliseconds() - start) / len(peers)
    for entry in entries:
        ours, shader = _ours(builders[entry], share)
        comparison = Comparison(f"{path.stem}:{entry}", ours, peers[entry])
        if run and shader:
            kernel = Kernel(path, interface_of(shader))
            run_both(comparison, kernel, shader, load(code_object, entry))
        yield comparison


def _failing(error: Error) -> Callable[[], Shader]:
    def build() -> Shader:
        raise error

    return build


def _ours(build: Callable[[], Shader], front_end_ms: float) -> tuple[Result, Shader | None]:
    try:
        with time_limit():
            start = cpu_milliseconds() - front_end_ms
            shader = build()
            return Result(static_figures(shader, cpu_milliseconds() - start), shader.isa), shader
    except Exception as error:
        return failure(error), None


def _llvm(path: Path, settings: Settings, fresh: bool) -> tuple[Path, dict[str, Result]]:
    source, compiler = settings.source, settings.compiler
    flags = [f"-I{folder}" for folder in source.include_dirs]
    flags += [f"-D{name}={value}" for name, value in source.macros]
    flags += source.opencl_flags
    if compiler.wave_size != compiler.target.default_wave:
        flags.append("-mwavefrontsize64")
    code_object = llvm_build.build(path, compiler.target.name, flags)

    def make(folder: Path) -> Path:
        start = cpu_milliseconds()
        llvm_build.build_in(folder, path, compiler.target.name, flags)
        milliseconds = cpu_milliseconds() - start
        rows = {name: asdict(row) for name, row in _measure(code_object, settings, milliseconds)}
        (folder / "rows.json").write_text(json.dumps(rows))
        return folder / "rows.json"

    rows = json.loads(measured("llvm-figures", [code_object.name], make, fresh))
    return code_object, {name: Result(**row) for name, row in rows.items()}


def _measure(path: Path, settings: Settings, milliseconds: float) -> Iterator[tuple[str, Result]]:
    """LLVM compiles a file at once, so its kernels share the time equally."""
    code = read_code_object(path.read_bytes(), path.name)
    if not code.kernels:
        return
    listings = _listings(path)
    for name, build in open_shaders(path, settings).items():
        functions = reachable_functions(code, name, settings.compiler.wave_size)
        listing = "\n".join(listings.get(symbol.name, "") for symbol in functions)
        yield name, Result(static_figures(build(), milliseconds / len(code.kernels)), listing)


def _listings(path: Path) -> dict[str, str]:
    command = ["llvm-objdump-22", "-d", "--symbolize-operands", "--no-leading-addr", str(path)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    text = re.sub(r"[ \t]*//.*|\ts_code_end.*\n", "", text)
    parts = re.split(r"^(?=<(?!L\d+>).+>:$)", text, flags=re.MULTILINE)[1:]
    return {part[1 : part.index(">")]: part for part in parts}
