"""The channels of GPRs that are live at each instruction of finished code."""

from __future__ import annotations

from lanewise.isa.vliw.alu import Alu, Kind
from lanewise.isa.vliw.control import AluClause, Control
from lanewise.isa.vliw.registers import Access, access
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES, GPRS, Encoding
from lanewise.report.vliw.structure import Structure, contents

_EVERY_X = int("1" * (GPRS - CLAUSE_TEMPORARIES), 16)
_Step = tuple[list[int], Access]  # The ids of instructions that issue together.


def gprs_of(channels: int) -> int:
    """How many registers have a channel in the mask, beside the clause temporaries."""
    pairs = channels | channels >> 2
    return ((pairs | pairs >> 1) & _EVERY_X).bit_count()


def live_channels(structure: Structure, encoding: Encoding) -> dict[int, int]:
    """The mask before each instruction, by its `id`. An indexed read keeps an array alive.

    The code does not say where an array ends, so it is taken for the registers from its first to
    the last that is written before one that is not.
    """
    controls = structure.controls
    written = 0
    for item in controls:
        for instruction in contents(item):
            written |= access(instruction, encoding).writes
    steps = [_steps(item, encoding, written) for item in controls]
    live: dict[int, int] = {}
    entering, changed = [0] * len(controls), True
    while changed:
        changed = False
        for number in reversed(range(len(controls))):
            mask = 0
            for successor in structure.successors[number]:
                mask |= entering[successor]
            for members, (reads, writes) in reversed(steps[number]):
                mask = mask & ~writes | reads
                live.update(dict.fromkeys(members, mask))
            changed |= mask != entering[number]
            entering[number] = live[id(controls[number])] = mask
    return live


def _steps(item: Control, encoding: Encoding, written: int) -> list[_Step]:
    if not isinstance(item, AluClause):
        return [([id(part)], access(part, encoding)) for part in contents(item)]
    steps = []
    for packet in item.packets:
        reads = writes = 0
        for alu in packet.instructions:
            own = access(alu, encoding)
            reads |= own.reads | _arrays(alu, written)
            writes |= 0 if alu.relative or alu.predicate else own.writes
        steps.append(([id(alu) for alu in packet.instructions], Access(reads, writes)))
    return steps


def _arrays(alu: Alu, written: int) -> int:
    mask = 0
    for source in alu.sources:
        if source.kind is Kind.GPR and source.relative:
            bit = 1 << 4 * source.number + source.channel
            while bit & written:
                mask, bit = mask | bit, bit << 4
    return mask
