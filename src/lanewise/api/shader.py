"""One compiled entry point: its listing, its statistics, and running it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise.api.guards import our_fault
from lanewise.api.settings import (
    emulator_options,
)
from lanewise.errors import InputError, Location

if TYPE_CHECKING:
    from lanewise.codeobject.loaded import CodeObject, LoadedKernel
    from lanewise.codeobject.program import Program
    from lanewise.codeobject.vliw.program import VliwProgram
    from lanewise.emulator.dispatch import Counts
    from lanewise.frontend.source import Source
    from lanewise.interface import Interface
    from lanewise.report.statistics import Statistics


class Loaded(NamedTuple):
    code: CodeObject
    kernel: LoadedKernel


class Shader:
    """One compiled entry point. `compile` and `load` make these."""

    def __init__(
        self,
        file: str,
        binary: bytes,
        origin: Program | VliwProgram | Loaded,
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
        """The listing, which `lanewise asm` accepts, and for GCN and RDNA LLVM's assembler too."""
        from lanewise.codeobject.listing import format_program
        from lanewise.codeobject.program import Program

        with our_fault(f"listing {self._file}"):
            if isinstance(self._origin, Program):
                return format_program(self._origin)
            from lanewise.codeobject.disassemble import disassemble
            from lanewise.codeobject.vliw.listing import format_vliw
            from lanewise.codeobject.vliw.program import program_of

            if not isinstance(self._origin, Loaded):
                return format_vliw(self._origin)
            code = self._origin.code
            if code.target.vliw:
                return format_vliw(program_of(code))
            return format_program(disassemble(code).program)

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
        executor: str = "auto",
        check_races: bool = False,
        profile: bool = False,
        trace: int | Sequence[int] | None = None,
    ) -> Counts:
        """Run `groups` workgroups on the emulator, and update the bound arrays in place.

        `local` is the workgroup size of an OpenCL kernel that declares none, and `offset` its
        global offset. Returns the counts of executed instructions, with a `.profile` if that was
        asked for. `trace` names a work-item, whose every step goes to standard output.
        `executor` forces "native" or "numpy".
        """
        from lanewise.report.profile.instruments import Instruments
        from lanewise.runtime.grid import make_grid
        from lanewise.runtime.launch import launch
        from lanewise.runtime.streams import run_on_streams

        if interface_of(self).stage != "compute":
            problem = f"this is a {interface_of(self).stage} shader; draw with it, using render"
            raise InputError(problem, Location(self._file))
        options = emulator_options(checks, step_budget, executor)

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
    def _loaded(self) -> Loaded:
        if isinstance(self._origin, Loaded):
            return self._origin
        from lanewise.codeobject.read import read_code_object

        code = read_code_object(self._binary, self._file)
        return Loaded(code, code.kernels[0])


def interface_of(shader: Shader) -> Interface:
    return shader._loaded.kernel.kernel.interface
