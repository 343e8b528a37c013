"""Prints what one work-item does, instruction by instruction, as it happens."""

from __future__ import annotations

import sys

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.observers.trace import Event, Trace
from lanewise.errors import BindingError, Location
from lanewise.isa.instruction import Imm
from lanewise.isa.listing import format_instruction
from lanewise.isa.opcodes import Kind, Opcode, Unit, opcode_table
from lanewise.isa.vliw.alu import SLOT_NAMES, Packet
from lanewise.isa.vliw.listing import format_item, format_packet
from lanewise.isa.vliw.opcodes import alu_opcodes
from lanewise.isa.vliw.traits import Traits
from lanewise.report.machine.flow import signed
from lanewise.report.sources import Sources, line_of
from lanewise.runtime.grid import Extent, Grid, triple

_SCALAR_UNITS = (Unit.SALU, Unit.SMEM, Unit.BRANCH, Unit.CONTROL)
_INSTRUCTION_WIDTH = 52
_LARGEST_DECIMAL = 1 << 20


def trace_lane(
    code: CodeObject, loaded: LoadedKernel, grid: Grid, item: Extent, sources: Sources
) -> Trace:
    """`item` is the work-item's place in the whole grid, without OpenCL's offset."""
    place = triple("trace", item)
    size = tuple(groups * local for groups, local in zip(grid.groups, grid.local, strict=True))
    if any(index >= limit for index, limit in zip(place, size, strict=True)):
        raise BindingError(f"cannot trace the work-item {place}: the grid's size is {size}")
    group, local = (axes[::-1] for axes in np.divmod(place, grid.local))
    return Trace(
        int(np.ravel_multi_index(tuple(group), grid.groups[::-1])),
        int(np.ravel_multi_index(tuple(local), grid.local[::-1])),
        _Printer(code, loaded.kernel.wave_size, sources),
    )


class _Printer:
    def __init__(self, code: CodeObject, wave_size: int, sources: Sources) -> None:
        self._code, self._wave_size, self._sources = code, wave_size, sources
        self._line: Location | None = None

    def __call__(self, event: Event) -> None:
        line = line_of(self._code.location(event.address))
        if line and line != self._line:
            self._line = line
            sys.stdout.write(f"{self._sources.quote(line)}\n")
        if traits := self._code.target.vliw:
            rows = _vliw_rows(event, traits)
        else:
            opcode = opcode_table(self._code.target)[event.instruction.name]
            rows = [(self._text(event, opcode), self._results(event, opcode))]
        for index, (text, results) in enumerate(rows):
            address = " " * 6 if index else f"{event.address:#06x}"
            row = f"  {address}  {text:{_INSTRUCTION_WIDTH}}  {results}"
            sys.stdout.write(f"{row.rstrip()}\n")

    def _text(self, event: Event, opcode: Opcode) -> str:
        """A branch shows its goal as an address."""
        uses = event.instruction.uses
        if [use.kind for use in opcode.uses] == [Kind.LABEL] and isinstance(uses[0], Imm):
            return f"{opcode.spelling} {event.address + 4 + 4 * signed(uses[0].bits, 16):#06x}"
        return format_instruction(event.instruction, self._code.target, self._wave_size)

    def _results(self, event: Event, opcode: Opcode) -> str:
        result = opcode.defs[0] if opcode.defs else None
        float_bits = result.bits if result and result.is_float and not result.packed else 0
        words = [f"{name}={_value(name, bits, float_bits)}" for name, bits in event.results.items()]
        vgprs = [bits for name, bits in event.results.items() if _is_vgpr(name)]
        if float_bits == 64 and len(vgprs) == 2:
            words.append(f"({np.array(vgprs, np.uint32).view(np.float64)[0]})")
        if not event.active and opcode.unit not in _SCALAR_UNITS:
            words.append("(lane off)")
        return " ".join(words)


def _vliw_rows(event: Event, traits: Traits) -> list[tuple[str, str]]:
    """A row for each slot of a packet."""
    item, off = event.instruction, "" if event.active else "(lane off)"
    if not isinstance(item, Packet):
        results = (f"{name}={_value(name, bits, 0)}" for name, bits in event.results.items())
        return [(format_item(item), " ".join(results) or off)]
    opcodes, rows = alu_opcodes(traits), []
    for alu, text in zip(item.instructions, format_packet(item, opcodes), strict=True):
        name, shown = f"R{alu.register}.{SLOT_NAMES[alu.channel]}", off
        if alu.write and not alu.relative and name in event.results:
            moves = alu.opcode.startswith(("MOV", "CND")) or "64" in alu.opcode
            float_bits = 32 if opcodes[alu.opcode].float_result and not moves else 0
            shown = f"{name}={_value(name, event.results[name], float_bits)}"
        rows.append((f"{SLOT_NAMES[alu.slot]}: {text}", shown))
    return rows


def _is_vgpr(name: str) -> bool:
    return name[0] == "R" or (name[0] == "v" and name[1:].isdigit())


def _value(name: str, bits: int, float_bits: int) -> str:
    if float_bits in (16, 32) and _is_vgpr(name):
        return str(np.array([bits], np.uint32).view(f"f{float_bits // 8}")[0])
    is_mask = name.startswith(("exec", "vcc"))
    number = signed(bits, 32)
    return f"{bits:#010x}" if is_mask or abs(number) > _LARGEST_DECIMAL else str(number)
