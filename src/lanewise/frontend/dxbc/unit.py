"""The reader of compiled Direct3D shaders. It hands those of shader model 6 to `dxil`."""

from __future__ import annotations

from lanewise.analysis.verify_input import verify_input
from lanewise.errors import InputError, Location, UnsupportedError
from lanewise.frontend.dxbc.container import Part, read_container
from lanewise.frontend.dxbc.declarations import Declarations
from lanewise.frontend.dxbc.decode import decode
from lanewise.frontend.dxbc.idioms import find_idioms
from lanewise.frontend.dxbc.instructions import instruction_of
from lanewise.frontend.dxbc.listing import format_bytecode, numbered
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.registers.program import Program
from lanewise.frontend.registers.translate import translate
from lanewise.frontend.source import EntryPoint, Source, Unit
from lanewise.interface import Interface, Wiring
from lanewise.ir.flags import PRECISION
from lanewise.ir.nodes import Module


def read(source: Source, options: SourceOptions) -> Unit:
    parts = read_container(source.data, source.name)
    if "DXIL" in parts:
        from lanewise.frontend.dxil import unit

        return unit.read(source, options)
    code = parts.get("SHEX") or parts.get("SHDR")
    if code is None:
        found = ", ".join(map(ascii, parts)) or "none"
        raise InputError(f"there is no shader code among its parts: {found}", source.location)
    return DxbcUnit(code, parts, options.entry or "main")


class DxbcUnit:
    """The blob does not record its entry point's name, so that is whatever the user asks for."""

    def __init__(self, code: Part, parts: dict[str, Part], entry: str) -> None:
        self._code, self._parts, self._entry = decode(code), parts, entry

    def entry_points(self) -> list[EntryPoint]:
        return [EntryPoint(self._entry, self._code.stage)]

    def listing(self) -> str:
        return format_bytecode(self._code)

    def translate(self, entry: EntryPoint) -> Module:
        try:
            program = self._program(entry)
            module = translate(program)
            verify_input(module)
        except InputError as error:
            raise self._with_offset(error) from None
        module.remarks += find_idioms(program)
        return module

    def _program(self, entry: EntryPoint) -> Program:
        code, interface = self._code, Interface(entry.name, entry.stage)
        if entry.stage != "compute":
            interface.wiring = Wiring(convention="direct3d")
        program = Program(interface, PRECISION)
        declarations, body = Declarations(program, code, self._parts), program.main
        for line, statement in numbered(code):
            location = Location(code.part.path, line)
            try:
                if statement.is_declaration:
                    declarations.read(statement)
                    continue
                inst = instruction_of(statement, location, code.has_ranges)
            except InputError as error:
                error.location = error.location or location
                raise
            if inst.name == "label" and inst.operands:
                body = program.functions[inst.operands[0].number] = []
            else:
                body.append(inst)
        if entry.stage == "compute" and interface.workgroup_size is None:
            raise code.part.damaged(0, "a compute shader has no dcl_thread_group")
        return program

    def _with_offset(self, error: InputError) -> InputError:
        """No compiler writes an invalid program, so the file has been damaged."""
        code, location = self._code, error.location
        if location and (isinstance(error, UnsupportedError) or not location.line):
            return error
        if isinstance(error, UnsupportedError):
            return UnsupportedError(error.message, Location(code.part.path))
        starts = {line: statement.start for line, statement in numbered(code)}
        return code.part.damaged(starts.get(location.line if location else 0, 0), error.message)
