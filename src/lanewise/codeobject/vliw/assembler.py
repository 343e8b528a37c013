"""A VLIW listing as a program that keeps the rules. Every error names its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lanewise.codeobject.assembler import Assembler
from lanewise.codeobject.program import Kernel
from lanewise.codeobject.program import Program as GcnProgram
from lanewise.codeobject.source import LABEL, Source, Statement
from lanewise.codeobject.vliw.config import Config
from lanewise.codeobject.vliw.program import VliwProgram
from lanewise.codeobject.vliw.read import make_kernel
from lanewise.errors import InputError, Location
from lanewise.isa.instruction import Label
from lanewise.isa.targets import Target
from lanewise.isa.vliw.alu import SLOT_NAMES, TRANS, Packet
from lanewise.isa.vliw.control import AluClause, Export, ExportKind, FetchClause, Flow, Program
from lanewise.isa.vliw.encode import encode
from lanewise.isa.vliw.fetch import Fetch
from lanewise.isa.vliw.opcodes import alu_opcodes
from lanewise.isa.vliw.parse import parse_alu, parse_item
from lanewise.isa.vliw.ports import find_swizzles
from lanewise.isa.vliw.registers import access
from lanewise.isa.vliw.rules import check_rules, sources_by_slot
from lanewise.isa.vliw.traits import GPRS, Traits

_SLOT = re.compile(r"(\d+\s+)?([xyzwt])\s*:\s*(.*)", re.ASCII)
_LIMITS = {".gprs": GPRS, ".stack": 255}
_SHARED = (".type", ".size", ".p2align", ".file", ".loc")
_ENDS = ("END", "RETURN")


@dataclass(slots=True)
class _Shader:
    opening: Statement | None  # None for bare code.
    program: Program = field(default_factory=Program)
    declared: dict[str, int] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)


def parse_vliw(source: Source, name: str, target: Target) -> VliwProgram:
    """Code with no `.shader` before it is one shader with no name."""
    for opening, _ in source.descriptors:
        raise opening.error(f"{target} has no kernel descriptors: start a shader with .shader")
    assembler = _VliwAssembler(source, target)
    for statement in _joined(source.statements):
        try:
            assembler.take(statement)
        except InputError as error:
            raise statement.error(error.message) from None
    if not assembler.shaders:
        raise InputError("there is no code", Location(name))
    shaders = [(assembler.finish(shader), shader.program) for shader in assembler.shaders]
    return VliwProgram(target, shaders, assembler.shared.finish().data)


def _joined(statements: list[Statement]) -> Iterator[Statement]:
    """A slot's name has been read as a label."""
    slot = ""
    for statement, following in zip(statements, [*statements[1:], None], strict=False):
        is_slot = statement.head == LABEL and statement.rest in tuple(SLOT_NAMES)
        if is_slot and following and following.location == statement.location:
            slot = f"{statement.rest}: "
        else:
            yield statement._replace(head=slot + statement.head)
            slot = ""


class _VliwAssembler:
    def __init__(self, source: Source, target: Target) -> None:
        assert target.vliw
        self.source, self.target, self.traits = source, target, target.vliw
        self.shared = Assembler(GcnProgram(target, [], []), source)  # For data and positions.
        self.shaders: list[_Shader] = []
        self.positions: dict[int, Location | None] = {}  # From `.loc`, by an instruction's `id`.
        self.chosen_swizzles: set[int] = set()

    def take(self, statement: Statement) -> None:
        head, shared = statement.head, self.shared
        if head in (".target", ".text"):
            return
        if head == ".shader":
            if any(s.opening and s.opening.symbol() == statement.symbol() for s in self.shaders):
                raise InputError(f"'{statement.symbol()}' is already defined")
            self.shaders.append(_Shader(statement))
            shared.in_data = False
        elif (
            head in _SHARED
            or shared.in_data
            or (head == LABEL and statement.rest in shared.objects)
        ):
            if head == LABEL and statement.rest not in shared.objects:
                raise InputError("a label among data needs the .type @object")
            shared.take(statement)
        else:
            self.shaders = self.shaders or [_Shader(None)]
            self._code(statement, self.shaders[-1])

    def _code(self, statement: Statement, shader: _Shader) -> None:
        head, items = statement.head, shader.program.items
        if head in _LIMITS:
            [shader.declared[head]] = statement.integers(1, 1)
            if not 0 <= shader.declared[head] <= _LIMITS[head]:
                raise InputError(f"{head}: operand 1 must be from 0 to {_LIMITS[head]}")
        elif head == ".fetches_first":
            shader.program.fetches_first = True
        elif head.startswith("."):
            raise InputError(f"the directive {head} is not supported here")
        elif head == LABEL:
            if statement.rest in shader.labels:
                raise InputError(f"'{statement.rest}' is already defined")
            shader.labels.add(statement.rest)
            items.append(Label(statement.rest))
        else:
            item = self._instruction(f"{head} {statement.rest}", shader.program)
            item.location = statement.location
            self.positions[id(item)] = self.shared.position

    def _instruction(self, text: str, program: Program) -> Any:
        clause = program.items[-1] if program.items else None
        opcodes = alu_opcodes(self.traits)
        if found := _SLOT.fullmatch(text):
            alu, has_swizzle = parse_alu(found[3], SLOT_NAMES.index(found[2]), opcodes)
            if not isinstance(clause, AluClause):
                raise InputError(f"{alu.opcode}: it must be in an ALU clause")
            if found[1] or not clause.packets:
                clause.packets.append(Packet([]))
            clause.packets[-1].instructions.append(alu)
            clause.packets[-1].instructions.sort(key=lambda it: it.slot)
            if has_swizzle:
                self.chosen_swizzles.add(id(alu))
            return alu
        name = text.split()[0]
        if name in opcodes and name != "NOP":
            raise InputError(f"{name}: it needs a slot before it, such as x:")
        item = parse_item(text, self.traits.encoding)
        if not isinstance(item, Fetch):
            program.items.append(item)
        elif isinstance(clause, FetchClause):
            clause.fetches.append(item)
        else:
            raise InputError(f"{name}: it must be in a TEX or a VTX clause")
        return item

    def finish(self, shader: _Shader) -> Kernel:
        program, opening = shader.program, shader.opening
        for clause in program.items:
            for packet in clause.packets if isinstance(clause, AluClause) else ():
                self._choose_swizzles(packet)
        placed = [item for _, item in encode(program, self.traits).placed]
        check_rules(program, self.traits)
        if opening and not any(_ends(item, self.traits) for item in program.items):
            ending = "end_of_program" if self.traits.has_end_bit else "END"
            raise opening.error(f"the shader never ends: it needs an {ending}")
        gprs = shader.declared.get(".gprs", GPRS)
        needed = 1
        for item in placed:
            needed = max(needed, access(item, self.traits.encoding).gprs)
            if needed > max(gprs, 1):
                raise InputError(f"it uses R{needed - 1}, but .gprs is {gprs}", item.location)
            if self.shared.has_positions:
                item.location = self.positions[id(item)]
        kinds = {item.kind for item in placed if isinstance(item, Export)}
        stage = "fragment" if ExportKind.PIXEL in kinds else "vertex" if kinds else "compute"
        config = Config(
            stage, shader.declared.get(".gprs", needed), shader.declared.get(".stack", 0)
        )
        return self._kernel(opening.symbol() if opening else "", config)

    def _choose_swizzles(self, packet: Packet) -> None:
        """One that the text leaves out is the first, unless that conflicts."""
        slots = sources_by_slot(packet)
        written: list[int | None] = [None] * (TRANS + 1)
        for alu in packet.instructions:
            written[alu.slot] = alu.bank_swizzle if id(alu) in self.chosen_swizzles else None
        if find_swizzles(self.traits, slots, [it or 0 for it in written]) is None:
            found = find_swizzles(self.traits, slots, written)
            for alu in packet.instructions:
                if found and alu.sources:
                    alu.bank_swizzle = found[alu.slot]

    def _kernel(self, name: str, config: Config) -> Kernel:
        try:
            records = self.source.metadata.get("kernels", [])
            record = next((record for record in records if record["name"] == name), None)
            return make_kernel(name, self.target, config, record)
        except (InputError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = error if isinstance(error, InputError | ValueError) else "a part is missing"
            raise InputError(
                f"the metadata is wrong: {cause}", self.source.metadata_location
            ) from None


def _ends(item: object, traits: Traits) -> bool:
    has_bit = traits.has_end_bit and getattr(item, "end_of_program", False)
    return has_bit or (isinstance(item, Flow) and item.opcode in _ENDS)
