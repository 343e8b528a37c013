"""The reader of AMD IL: a version line, then the main program, then its functions."""

from __future__ import annotations

import re

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.amdil.annotations import read_annotations
from lanewise.frontend.amdil.declarations import Declarations
from lanewise.frontend.amdil.instructions import Instructions
from lanewise.frontend.amdil.operations import OPERATIONS
from lanewise.frontend.amdil.syntax import Statement, statements
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.registers.program import Instruction, Program
from lanewise.frontend.registers.translate import translate
from lanewise.frontend.source import EntryPoint, Source
from lanewise.interface import Interface, Wiring
from lanewise.ir.flags import PRECISION
from lanewise.ir.nodes import Module

_VERSION = re.compile(r"il_([a-z]s)(_[0-9]+){1,2}")
_STAGES = {"ps": "fragment", "cs": "compute"}
_OTHER_STAGES = {"vs": "vertex", "gs": "geometry", "hs": "hull", "ds": "domain"}


def read(source: Source, options: SourceOptions) -> IlUnit:
    return IlUnit(source, options.entry or "main")


class IlUnit:
    """IL does not name its entry point, so that is whatever the user asks for."""

    def __init__(self, source: Source, entry: str) -> None:
        self._source, self._entry = source, entry
        self._statements = list(statements(source.text, source.name))
        version = _VERSION.fullmatch(self._statements[0].name) if self._statements else None
        location = self._statements[0].location if self._statements else source.location
        if version and version[1] in _OTHER_STAGES:
            problem = f"{_OTHER_STAGES[version[1]]} shaders in IL are not supported"
            raise UnsupportedError(f"{problem}; pixel and compute shaders are", location)
        if not version or version[1] not in _STAGES:
            raise InputError("IL begins with il_ps_2_0 or il_cs_2_0", location)
        self._stage = _STAGES[version[1]]

    def entry_points(self) -> list[EntryPoint]:
        return [EntryPoint(self._entry, self._stage)]

    def translate(self, entry: EntryPoint) -> Module:
        version, *rest = self._statements
        try:
            return translate(self._program(entry, rest), OPERATIONS)
        except InputError as error:
            error.location = error.location or version.location
            raise

    def _program(self, entry: EntryPoint, lines: list[Statement]) -> Program:
        interface = Interface(entry.name, entry.stage)
        if entry.stage == "fragment":
            interface.wiring = Wiring(convention="direct3d")
        program = Program(interface, PRECISION)
        declarations = Declarations(program, read_annotations(self._source.text, self._source.name))
        for statement in lines:
            if statement.name.startswith("dcl_"):
                declarations.read(statement)
        if entry.stage == "compute" and interface.workgroup_size is None:
            raise InputError("a compute shader needs dcl_num_thread_per_group")
        declarations.finish()
        code = [statement for statement in lines if not statement.name.startswith("dcl_")]
        _read_code(program, Instructions(program, declarations), code)
        return program


def _read_code(program: Program, instructions: Instructions, code: list[Statement]) -> None:
    body: list[Instruction] | None = program.main
    for position, statement in enumerate(code):
        if statement.name == "func":
            (label,) = statement.expect(1)
            if label.number() in program.functions:
                raise label.error(f"function {label.number()} is defined twice")
            body = program.functions[label.number()] = []
        elif statement.name in ("endmain", "endfunc"):
            body = None
        elif statement.name == "end":
            for extra in code[position + 1 :]:
                raise InputError("this comes after end", extra.location)
        elif body is None:
            raise InputError("this is outside any function", statement.location)
        else:
            body.append(instructions.read(statement))
