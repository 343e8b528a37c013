"""What a program must keep to, beyond what its fields can hold. The assembler checks it."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.errors import InputError
from lanewise.isa.vliw.alu import SLOT_NAMES, TRANS, Alu, Kind, Packet, Source
from lanewise.isa.vliw.control import AluClause, FetchClause, Lock, Program
from lanewise.isa.vliw.fetch import GlobalShare, TextureFetch
from lanewise.isa.vliw.opcodes import AluOpcode, Unit, alu_opcodes
from lanewise.isa.vliw.ports import constants_fit, find_swizzles
from lanewise.isa.vliw.traits import Traits

_CLAUSES: dict[type, tuple[str, ...]] = {TextureFetch: ("TEX",), GlobalShare: ("GDS",)}
_TOGETHER = {Unit.REDUCTION: "xyzw", Unit.REPLICATED_4: "xyzw", Unit.REPLICATED: "xyz"}


def sources_by_slot(packet: Packet) -> list[tuple[Source, ...] | None]:
    slots: list[tuple[Source, ...] | None] = [None] * (TRANS + 1)
    for alu in packet.instructions:
        slots[alu.slot] = alu.sources
    return slots


def check_rules(program: Program, traits: Traits) -> None:
    """Raises InputError at the first instruction that breaks one. The program must encode."""
    opcodes = alu_opcodes(traits)
    for item in program.items:
        if isinstance(item, FetchClause):
            for fetch in item.fetches:
                homes = _CLAUSES.get(type(fetch), ("TEX", "VTX"))
                if not item.opcode.startswith(homes):
                    problem = f"{fetch.opcode}: it must be in a {' or a '.join(homes)} clause"
                    raise InputError(problem, fetch.location)
        elif isinstance(item, AluClause):
            before: list[int] = []
            for packet in item.packets:
                for alu in packet.instructions:
                    for problem in (
                        *_slot_problems(alu, opcodes[alu.opcode], packet),
                        *_source_problems(alu, item.locks, before),
                    ):
                        raise InputError(f"{alu.opcode}: {problem}", alu.location)
                if problem := _port_problem(packet, traits):
                    raise InputError(problem, packet.instructions[0].location)
                before = [alu.slot for alu in packet.instructions]


def _slot_problems(alu: Alu, opcode: AluOpcode, packet: Packet) -> Iterator[str]:
    if alu.slot == TRANS and opcode.unit not in (Unit.ANY, Unit.TRANS):
        yield "it cannot run in slot t"
    needed = _TOGETHER.get(opcode.unit, "")
    if opcode.unit is Unit.PAIR:
        needed = "xy" if alu.slot < 2 else "zw"
    filled = {SLOT_NAMES[it.slot] for it in packet.instructions if it.opcode == alu.opcode}
    if not filled.issuperset(needed):
        yield f"it must fill the slots {', '.join(needed)} together"
    for other in packet.instructions:
        if other.slot >= alu.slot:
            break
        exclusive = other.predicate + alu.predicate == 5  # One runs if set, the other if clear.
        if alu.write and other.write and _place(alu) == _place(other) and not exclusive:
            yield f"slot {SLOT_NAMES[other.slot]} writes the same channel of R{alu.register}"
        if _steers(alu) and _steers(other) and not needed:
            yield "a packet can update the predicate or the active lanes only once"


def _place(alu: Alu) -> tuple[int, int, bool]:
    return alu.register, alu.channel, alu.relative


def _steers(alu: Alu) -> bool:
    return alu.update_predicate or alu.update_exec_mask


def _source_problems(alu: Alu, locks: tuple[Lock, ...], before: list[int]) -> Iterator[str]:
    for position, source in enumerate(alu.sources, 1):
        if source.kind is Kind.KCACHE:
            lock, row = divmod(source.number, 32)
            if lock >= len(locks) or row >= 16 * locks[lock].mode:
                yield f"source {position} (KC{lock}[{row}]) is not locked by the clause"
        elif source.kind in (Kind.PV, Kind.PS):
            slot = TRANS if source.kind is Kind.PS else source.channel
            if slot not in before:
                what = f"slot {SLOT_NAMES[slot]} of the packet before, in the same clause"
                yield f"source {position} ({source.kind.name}) needs an instruction in {what}"


def _port_problem(packet: Packet, traits: Traits) -> str:
    slots = sources_by_slot(packet)
    chosen: list[int | None] = [None] * len(slots)
    for alu in packet.instructions:
        chosen[alu.slot] = alu.bank_swizzle
    if find_swizzles(traits, slots, chosen) is not None:
        return ""
    if not constants_fit(traits, slots):
        most = (
            "four constants" if traits.constant_ports == 4 else "two halves, xy or zw, of constants"
        )
        return f"a packet can read only {most}"
    if find_swizzles(traits, [None] * TRANS + slots[TRANS:]) is None:
        return "slot t can read only two constants, and its other sources must follow them"
    if find_swizzles(traits, slots) is None:
        return "the packet needs more read ports than there are: each channel gives three GPRs"
    return "the packet's bank swizzles conflict: leave them out, and they are chosen for you"
