"""The hardware's rules for the packets of an ALU clause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lanewise.emulator.vliw import lds
from lanewise.emulator.vliw.listing import Placed, Setup, ViolationError
from lanewise.emulator.vliw.machine import ADDRESS
from lanewise.emulator.vliw.operands import HEADS, LINE_REGISTERS, LOCK_REGISTERS, POPS
from lanewise.emulator.vliw.packets import address_latch, popped_queues, together
from lanewise.emulator.vliw.ports import port_problems
from lanewise.isa.vliw.alu import (
    SLOT_NAMES,
    TRANS,
    Alu,
    IndexMode,
    Kind,
    Packet,
    Predicate,
    Source,
    Special,
)
from lanewise.isa.vliw.control import AluClause, LockMode
from lanewise.isa.vliw.opcodes import Unit, alu_opcodes
from lanewise.isa.vliw.traits import Traits

_SLOTS = {
    Unit.ANY: ("x", "y", "z", "w", "t"),
    Unit.VECTOR: ("x", "y", "z", "w"),
    Unit.TRANS: ("t",),
    Unit.PAIR: ("xy", "zw"),
    Unit.REDUCTION: ("xyzw",),
    Unit.REPLICATED: ("xyz", "xyzw"),
    Unit.REPLICATED_4: ("xyzw",),
}
_LOCKED_LINES = {LockMode.NONE: 0, LockMode.ONE_LINE: 1}
_ONLY_IN_X = ("DOT4", "DOT4_IEEE", "MAX4")  # Their result reaches no other channel of PV.
_INTERPOLATION_SWIZZLE = 5


def gpr_problem(gpr: int, setup: Setup, temporary: bool = False) -> Iterator[str]:
    if gpr >= setup.gprs and not (temporary and gpr in setup.temporaries):
        yield f"R{gpr} is beyond the {setup.gprs} GPRs that the shader allocates"


def clause_violations(placed: Placed, clause: AluClause, setup: Setup) -> Iterator[ViolationError]:
    walk = _Walk(clause, setup)
    for address, packet in placed.packets:
        for problem in walk.problems(packet):
            yield ViolationError(problem, address)
        walk.advance(packet)
    if any(walk.queued):
        problem = f"LDS queue: {sum(walk.queued)} values are left in it when the clause ends"
        yield ViolationError(problem, placed.address)


def _slot_problems(packet: Packet, traits: Traits) -> Iterator[str]:
    for group in together(packet, traits):
        first = group[0]
        unit = alu_opcodes(traits)[first.opcode].unit
        slots = "".join(SLOT_NAMES[alu.slot] for alu in group)
        if slots not in _SLOTS[unit]:
            yield f"slots: {first.opcode} needs {' or '.join(_SLOTS[unit])}, and has {slots}"
        repeats = unit in (Unit.REPLICATED, Unit.REPLICATED_4)
        if repeats and any(alu.sources != first.sources for alu in group):
            yield f"slots: {first.opcode} must have the same sources in each"
        forced = first.opcode in ("INTERP_XY", "INTERP_ZW", "INTERP_X", "INTERP_Z")
        if forced and any(alu.bank_swizzle != _INTERPOLATION_SWIZZLE for alu in group):
            yield f"read ports: {first.opcode} needs the bank swizzle VEC_210"
    leaders = [group[0].opcode for group in together(packet, traits)]
    for kind in ("PRED_SET", "LDS_"):
        if sum(name.startswith(kind) for name in leaders) > 1:
            yield f"slots: a packet has room for one {kind.rstrip('_')} instruction"
    written = Counter(
        (alu.register, alu.channel, alu.relative, predicate)
        for alu in packet.instructions
        if alu.write and alu.opcode != "NOP"
        for predicate in (Predicate.ZERO, Predicate.ONE)
        if alu.predicate in (predicate, Predicate.OFF)
    )
    for (gpr, channel, _, _), count in written.items():
        if count > 1:
            yield f"slots: two write R{gpr}.{SLOT_NAMES[channel]}"


class _Walk:
    """What the packets so far have left for the next."""

    def __init__(self, clause: AluClause, setup: Setup) -> None:
        self._clause, self._setup = clause, setup
        self._previous: dict[int, Alu] = {}  # By slot.
        self._addresses: set[int] = set()
        self._has_predicate = False
        self.queued = [0, 0]

    def problems(self, packet: Packet) -> Iterator[str]:
        traits = self._setup.traits
        yield from _slot_problems(packet, traits)
        yield from port_problems(packet, traits)
        loads = {address_latch(a, traits) for a in packet.instructions if "MOVA" in a.opcode}
        if sum(bool(popped_queues(alu)) for alu in packet.instructions) > 1:
            yield "LDS queue: two instructions of one packet pop it"
        for alu in packet.instructions:
            yield from self._instruction_problems(alu, loads)

    def advance(self, packet: Packet) -> None:
        self._previous = {alu.slot: alu for alu in packet.instructions}
        for alu in packet.instructions:
            self._has_predicate |= alu.update_predicate
            if "MOVA" in alu.opcode:
                self._addresses.add(address_latch(alu, self._setup.traits))
            for queue in range(lds.returned(alu.opcode)):
                self.queued[queue] += 1
            for queue in popped_queues(alu):
                self.queued[queue] -= 1

    def _instruction_problems(self, alu: Alu, loads: set[int]) -> Iterator[str]:
        if alu.write and alu.opcode != "NOP" and "MOVA" not in alu.opcode:
            yield from gpr_problem(alu.register, self._setup, temporary=True)
        if alu.predicate is not Predicate.OFF and not self._has_predicate:
            yield f"predicate: {alu.opcode} uses it before its clause has set it"
        is_relative = alu.relative or any(source.relative for source in alu.sources)
        if (is_relative and alu.index_mode <= IndexMode.AR_W) or "SET_CF_IDX" in alu.opcode:
            if ADDRESS + alu.index_mode in loads:
                yield f"address register: {alu.opcode} uses it in the packet that loads it"
            elif ADDRESS + alu.index_mode not in self._addresses:
                yield f"address register: {alu.opcode} uses it before its clause has loaded it"
        for source in alu.sources:
            yield from self._source_problems(source, alu)

    def _source_problems(self, source: Source, alu: Alu) -> Iterator[str]:
        if source.kind is Kind.GPR:
            if not source.relative:
                yield from gpr_problem(source.number, self._setup, temporary=True)
            if self._setup.traits.relative_write_hazard:
                yield from self._hazards(source)
        elif source.kind in (Kind.PV, Kind.PS):
            yield from self._forwarding_problems(source, alu)
        elif source.kind is Kind.KCACHE:
            which, offset = divmod(source.number, LOCK_REGISTERS)
            locks = self._clause.locks
            lines = _LOCKED_LINES.get(locks[which].mode, 2) if which < len(locks) else 0
            if offset >= lines * LINE_REGISTERS:
                yield f"constant cache: KC{which}[{offset}] is outside what the clause has locked"
        elif source.kind is Kind.SPECIAL:
            queue = (HEADS | POPS).get(Special(source.number))
            if queue is not None and self.queued[queue] <= 0:
                yield f"LDS queue: {alu.opcode} reads it when it is empty"

    def _hazards(self, source: Source) -> Iterator[str]:
        for before in self._previous.values():
            reaches = source.relative or before.register <= source.number < self._setup.gprs
            if before.write and before.relative and before.channel == source.channel and reaches:
                yield f"hazard RelativeWrite: R{source.number} is read in the next packet"

    def _forwarding_problems(self, source: Source, alu: Alu) -> Iterator[str]:
        slot = TRANS if source.kind is Kind.PS else source.channel
        name = "PS" if slot == TRANS else f"PV.{SLOT_NAMES[slot]}"
        before = self._previous.get(slot)
        if before is None or before.opcode == "NOP" or before.opcode.startswith("LDS_"):
            yield f"forwarding: {name} is read, but the packet before has no result there"
        elif before.opcode in _ONLY_IN_X and slot:
            yield f"forwarding: {name} is read, but {before.opcode} leaves its result in PV.x"
        elif before.predicate not in (Predicate.OFF, alu.predicate):
            yield f"forwarding: {name} is read under another predicate than it was computed"
