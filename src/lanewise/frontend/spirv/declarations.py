"""What a module declares outside its functions, and the reading of its names and decorations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.errors import Location, UnsupportedError
from lanewise.frontend.source import EntryPoint
from lanewise.frontend.spirv.binary import Binary, string
from lanewise.frontend.spirv.enums import REFUSED_CAPABILITIES, STAGES
from lanewise.frontend.spirv.types import Decorations, Type
from lanewise.ir.nodes import Const, Value

UNDECORATED: Decorations = {}


class GlobalVariable(NamedTuple):
    type: Type  # What it holds.
    storage: int
    initializer: int | None


@dataclass(slots=True)
class Declarations:
    """Tables by id. A member's key is the id of its struct and its position."""

    binary: Binary
    entries: dict[EntryPoint, int] = field(default_factory=dict)
    listed: dict[EntryPoint, list[int]] = field(default_factory=dict)  # Its variables.
    modes: dict[int, list[list[int]]] = field(default_factory=dict)
    capabilities: list[int] = field(default_factory=list)
    instruction_sets: dict[int, str] = field(default_factory=dict)
    strings: dict[int, list[int]] = field(default_factory=dict)
    names: dict[int | tuple[int, int], str] = field(default_factory=dict)
    decorations: dict[int | tuple[int, int], dict[int, list[int]]] = field(default_factory=dict)
    types: dict[int, Type] = field(default_factory=dict)
    constants: dict[int, list[Value]] = field(default_factory=dict)
    type_of: dict[int, Type] = field(default_factory=dict)
    variables: dict[int, GlobalVariable] = field(default_factory=dict)
    _files: dict[int, str] = field(default_factory=dict)

    def decorations_of(self, key: int | tuple[int, int]) -> Decorations:
        return self.decorations.get(key, UNDECORATED)

    def integer(self, id: int) -> int:
        value = self.constants[id][0]
        if not isinstance(value, Const):
            raise ValueError("not a constant")
        return value.bits

    def location(self, file: int, line: int, column: int) -> Location:
        if file not in self._files:
            self._files[file] = string(self.strings[file])
        return Location(self._files[file], line, column)

    def check_capabilities(self) -> None:
        for capability in self.capabilities:
            if capability in REFUSED_CAPABILITIES:
                name = REFUSED_CAPABILITIES[capability]
                raise UnsupportedError(f"the SPIR-V capability {name} is not supported")


def read_annotations(binary: Binary) -> Declarations:
    found = Declarations(binary)
    decorations = found.decorations
    for name, operands in binary.preamble:
        match name, operands:
            case "Decorate" | "DecorateId", [target, decoration, *values]:
                decorations.setdefault(target, {})[decoration] = values
            case "MemberDecorate", [target, member, decoration, *values]:
                decorations.setdefault((target, member), {})[decoration] = values
            case "Name", [target, *text]:
                found.names[target] = string(text)
            case "MemberName", [target, member, *text]:
                found.names[target, member] = string(text)
            case "String", [id, *text]:
                found.strings[id] = text
            case "Capability", [capability]:
                found.capabilities.append(capability)
            case "ExtInstImport", [id, *text]:
                found.instruction_sets[id] = string(text)
            case "EntryPoint", [model, function, *text]:
                stage = STAGES.get(model, f"execution model {model}")
                entry = EntryPoint(string(text), stage)
                found.entries[entry] = function
                found.listed[entry] = text[len(entry.name.encode()) // 4 + 1 :]
            case "ExecutionMode" | "ExecutionModeId", [function, *mode]:
                found.modes.setdefault(function, []).append(mode)
            case "GroupDecorate", [group, *targets]:
                for target in targets:
                    decorations.setdefault(target, {}).update(found.decorations_of(group))
            case "GroupMemberDecorate", [group, *pairs]:
                for key in zip(pairs[::2], pairs[1::2], strict=True):
                    decorations.setdefault(key, {}).update(found.decorations_of(group))
    return found
