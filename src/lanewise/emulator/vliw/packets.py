"""Translates an ALU packet. Its slots all read their sources before any writes its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.emulator.vector import F32, F64, Vector, bitcast, flush, select, type_of
from lanewise.emulator.vliw import lds
from lanewise.emulator.vliw.joint import JOINT, halves
from lanewise.emulator.vliw.machine import (
    ADDRESS,
    CF_INDEX,
    NEXT_ACTIVE,
    PREDICATE,
    PREVIOUS,
    VALID,
    Machine,
    Run,
    unsupported,
    word,
)
from lanewise.emulator.vliw.operands import (
    POPS,
    Clause,
    chosen_lanes,
    enabled_lanes,
    reader,
    writer,
)
from lanewise.emulator.vliw.semantics import OPERATIONS, READ_AS, as_dword, modified, of_radians
from lanewise.isa.vliw.alu import TRANS, Alu, Kind, Packet, Predicate
from lanewise.isa.vliw.opcodes import Unit, alu_opcodes
from lanewise.isa.vliw.traits import Encoding, Traits

# By slot. A condition is at its slot plus `_CONDITION`.
_Results = dict[int, Vector]
_Stage = Callable[[Machine, _Results], None]

_CONDITION = 8
_ZERO = word(0)
_SLOTS_NEEDED = {Unit.PAIR: 2, Unit.REDUCTION: 4}
_NO_RESULT = ("NOP", "GROUP_BARRIER", "SET_CF_IDX0", "SET_CF_IDX1")
_FIRST_CF_INDEX = 2  # As the destination of Cayman's MOVA_INT.


def together(packet: Packet, traits: Traits) -> list[list[Alu]]:
    """Its instructions, grouped by the operation that they share."""
    opcodes = alu_opcodes(traits)
    groups: dict[tuple[str, int], list[Alu]] = {}
    for alu in packet.instructions:
        unit = opcodes[alu.opcode].unit
        is_alone = unit in (Unit.ANY, Unit.VECTOR, Unit.TRANS) or alu.slot == TRANS
        place = alu.slot if is_alone else alu.slot // 2 if unit is Unit.PAIR else 0
        groups.setdefault((alu.opcode, place), []).append(alu)
    return list(groups.values())


def address_latch(alu: Alu, traits: Traits) -> int:
    """What a MOVA loads."""
    if traits.encoding is Encoding.CAYMAN and alu.register >= _FIRST_CF_INDEX:
        return CF_INDEX + (alu.register > _FIRST_CF_INDEX)
    return ADDRESS + (alu.slot % TRANS if traits.encoding < Encoding.EVERGREEN else 0)


def popped_queues(alu: Alu) -> set[int]:
    specials = {source.number for source in alu.sources if source.kind is Kind.SPECIAL}
    return {queue for special, queue in POPS.items() if special in specials}


def bind_packet(packet: Packet, following: Packet | None, clause: Clause) -> Run:
    traits = clause.setup.traits
    # A chained instruction takes the result of the slot above.
    groups = sorted(together(packet, traits), key=lambda group: -group[0].slot)
    stages = [_compute(group, clause) for group in groups if _has_result(group[0])]
    stages += [_lds(alu, clause) for alu in packet.instructions if alu.opcode.startswith("LDS_")]
    computed = [alu for alu in packet.instructions if _has_result(alu)]
    stages += [_write(alu, clause) for alu in computed if alu.write and "MOVA" not in alu.opcode]
    leaders = sorted((group[0] for group in groups), key=lambda alu: alu.update_predicate)
    stages += [stage for alu in leaders for stage in _effects(alu, traits)]
    for queue in {queue for alu in packet.instructions for queue in popped_queues(alu)}:
        clause.popped[queue] += 1
    forwarded = _forwarded(following) & {alu.slot for alu in computed}

    def run(w: Machine) -> None:
        results: _Results = {}
        for stage in stages:
            stage(w, results)
        for slot in forwarded:
            w.put(PREVIOUS + slot, results[slot])

    return run


def _has_result(alu: Alu) -> bool:
    return not (alu.opcode in _NO_RESULT or alu.opcode.startswith("LDS_"))


def _forwarded(packet: Packet | None) -> set[int]:
    sources = (source for alu in (packet.instructions if packet else ()) for source in alu.sources)
    return {
        TRANS if s.kind is Kind.PS else s.channel for s in sources if s.kind in (Kind.PV, Kind.PS)
    }


def _compute(group: Sequence[Alu], clause: Clause) -> _Stage:
    name = group[0].opcode
    if len(group) < _SLOTS_NEEDED.get(alu_opcodes(clause.setup.traits)[name].unit, 1):
        unsupported(f"{name} with a slot missing")
    if name in JOINT:
        return _joint(group, clause)
    if name.startswith("INTERP_"):
        return _interpolation(group, clause)
    if name not in OPERATIONS:
        unsupported(name)
    return _single(group, clause)


def _dword(value: Vector, alu: Alu) -> Vector:
    """A float, with the output modifiers."""
    if alu.omod or alu.clamp:
        value = modified(flush(value), alu.omod, alu.clamp)
    return as_dword("f", value)


def _single(group: Sequence[Alu], clause: Clause) -> _Stage:
    """One slot's instruction, or one that Cayman repeats over several."""
    alu, traits = group[0], clause.setup.traits
    operation, slot = OPERATIONS[alu.opcode], alu.slot
    if traits.sine_takes_radians and alu.opcode in ("SIN", "COS"):
        operation = of_radians(operation)
    sources = [
        (READ_AS[letter], reader(source, alu, clause))
        for letter, source in zip(operation.sources, alu.sources, strict=True)
    ]
    is_float, function = operation.result == "f", operation.function
    # MOV and CNDE move any bits, unless there is a modifier to apply.
    modifies = any(one.omod or one.clamp for one in group)
    becomes_float = modifies and not is_float and alu_opcodes(traits)[alu.opcode].float_result

    def compute(w: Machine, results: _Results) -> None:
        values = [typed(read(w)) for typed, read in sources]
        for letter in operation.unnamed:
            values.append(
                w.lane if letter == "l" else READ_AS[letter](results.get(slot + 1, _ZERO))
            )
        value = function(*values)
        if operation.tests:
            value, results[_CONDITION + slot] = value
        if becomes_float:
            value = bitcast(value, F32)
        for one in group:
            results[one.slot] = (
                _dword(value, one) if is_float or becomes_float else as_dword("u", value)
            )

    return compute


def _joint(group: Sequence[Alu], clause: Clause) -> _Stage:
    function, first = JOINT[group[0].opcode], group[0]
    readers = [[reader(source, alu, clause) for source in alu.sources] for alu in group]

    def compute(w: Machine, results: _Results) -> None:
        outcome = function([[read(w) for read in sources] for sources in readers])
        parts = [
            part
            for value in outcome.values
            for part in (
                halves(modified(value, first.omod, first.clamp))
                if type_of(value) == F64
                else [value]
            )
        ]
        for index, alu in enumerate(group):
            # The slot t has room for one half of a double, and its channel says which.
            part = parts[(alu.channel if alu.slot == TRANS else index) % len(parts)]
            results[alu.slot] = _dword(part, alu) if type_of(part) == F32 else part
        results[_CONDITION + first.slot] = outcome.condition

    return compute


def _interpolation(group: Sequence[Alu], clause: Clause) -> _Stage:
    """Each pair of slots takes j and then i, and gives one channel. Other slots give zero."""
    name = group[0].opcode.removeprefix("INTERP_")
    parameter = group[0].sources[-1]
    if parameter.kind is not Kind.PARAMETER:
        unsupported("interpolation of what is not a parameter")
    if name.startswith("LOAD_"):
        which, slot = ("P0", "P10", "P20").index(name.removeprefix("LOAD_")), group[0].slot
        return lambda w, results: results.update(
            {slot: w.parameter(parameter.number, parameter.channel, which)}
        )
    weights = [reader(alu.sources[0], alu, clause) for alu in group]
    channels = ["XYZW".index(letter) for letter in name]
    multiply_add, as_float = OPERATIONS["MULADD_IEEE"].function, READ_AS["f"]

    def compute(w: Machine, results: _Results) -> None:
        for alu in group:
            results[alu.slot] = _ZERO
            if alu.slot in channels:
                pair = 2 * channels.index(alu.slot)
                j, i = (as_float(read(w)) for read in weights[pair : pair + 2])
                p0, p10, p20 = (
                    as_float(w.parameter(parameter.number, alu.slot, n)) for n in range(3)
                )
                results[alu.slot] = _dword(
                    multiply_add(j, p20, flush(multiply_add(i, p10, p0))), alu
                )

    return compute


def _lds(alu: Alu, clause: Clause) -> _Stage:
    readers = [reader(source, alu, clause) for source in alu.sources]
    access = lds.bind(alu, clause)
    return lambda w, results: access(w, [read(w) for read in readers])


def _write(alu: Alu, clause: Clause) -> _Stage:
    write, slot = writer(alu, clause.setup), alu.slot
    return lambda w, results: write(w, results[slot])


def _effects(alu: Alu, traits: Traits) -> Sequence[_Stage]:
    """What it changes besides a GPR. The predicate is last, since the others depend on it."""
    name, condition = alu.opcode, _CONDITION + alu.slot

    def load_address(w: Machine, results: _Results) -> None:
        latch = address_latch(alu, traits)
        if latch >= CF_INDEX:
            _set_cf_index(w, latch, results[alu.slot])
        else:
            w.put(latch, results[alu.slot])

    def kill(w: Machine, results: _Results) -> None:
        enabled = enabled_lanes(w, alu)
        killed = w.defined(results[condition], enabled & w.get(VALID), "a kill")
        w.put(VALID, w.get(VALID) & ~(killed & enabled))

    def branch(w: Machine, results: _Results) -> None:
        enabled = enabled_lanes(w, alu)
        passed = w.defined(results[condition], enabled, "a branch")
        w.put(NEXT_ACTIVE, select(enabled, passed, w.get(NEXT_ACTIVE)))

    def predicate(w: Machine, results: _Results) -> None:
        value = results[condition]
        if alu.predicate is not Predicate.OFF:
            value = select(chosen_lanes(w, alu), value, w.get(PREDICATE))
        w.put(PREDICATE, value)

    if name.startswith("MOVA"):
        return [load_address]
    if name.startswith("SET_CF_IDX"):
        return [lambda w, _: _set_cf_index(w, CF_INDEX + int(name[-1]), w.get(ADDRESS))]
    if name.startswith("PRED_SET"):
        return [branch] * alu.update_exec_mask + [predicate] * alu.update_predicate
    return [kill] * name.startswith("KILL")


def _set_cf_index(w: Machine, latch: int, value: Vector) -> None:
    """The whole wave takes it from its first active lane."""
    value = w.defined(value, w.active, "a slot's index")
    w.put(latch, w.of_first_active(value))
