"""The wait counters: which events each instruction counts on, and how a wait is spelled."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from lanewise.isa.formats.scalar import counter_limits
from lanewise.isa.instruction import NULL, Imm, Instruction, Reg
from lanewise.isa.opcodes import Format, Opcode, Unit
from lanewise.isa.targets import Feature, Target

Counts = dict[str, int]  # How many events may stay outstanding on each counter.


class Event(NamedTuple):
    """A kind of operation in flight. Those of different kinds finish in any order."""

    name: str
    counter: str
    in_order: bool = True
    holds_sources: bool = False  # It has yet to read its data, rather than to write its result.


_SPLIT_LIMITS = {"loadcnt": 63, "samplecnt": 63, "storecnt": 63, "dscnt": 63, "kmcnt": 31}
_SPLIT_NAMES = {
    "vmcnt": ("loadcnt", "samplecnt"),
    "vscnt": ("storecnt",),
    "lgkmcnt": ("dscnt", "kmcnt"),
}
_FIRST_POSITION, _FIRST_PARAMETER = 12, 32
_WRITE_BACKS = ("global_wb", "global_wbinv")


@cache
def limits(target: Target) -> Counts:
    """The largest value of each counter."""
    if target.has(Feature.SPLIT_COUNTERS):
        return {**_SPLIT_LIMITS, "expcnt": 7}
    return counter_limits(target) | ({"vscnt": 63} if target.has(Feature.STORE_COUNTER) else {})


def samples(opcode: Opcode) -> bool:
    return opcode.format is Format.MIMG and opcode.uses[-1].role == "sampler"


def events_of(instruction: Instruction, opcode: Opcode, target: Target) -> list[Event]:
    unit = opcode.unit
    split = target.has(Feature.SPLIT_COUNTERS)
    if unit is Unit.SMEM or opcode.name.startswith("s_sendmsg"):
        return [Event("scalar", "kmcnt" if split else "lgkmcnt", in_order=False)]
    if unit is Unit.VMEM or unit is Unit.FLAT:
        return _memory_events(instruction, opcode, target)
    if opcode.format is Format.LDSDIR:
        return [Event("parameter", "expcnt")]
    if unit is Unit.LDS:
        if instruction.modifiers.get("gds") or "gds" in opcode.flags:
            return [Event("gds", "lgkmcnt"), Event("gds data", "expcnt", holds_sources=True)]
        return [Event("lds", "dscnt" if split else "lgkmcnt")]
    if unit is Unit.EXPORT:
        goal = instruction.modifiers.get("target", 0)
        kind = (goal >= _FIRST_POSITION) + (goal >= _FIRST_PARAMETER)
        return [Event(f"export {kind}", "expcnt", holds_sources=True)]
    return []


def _memory_events(instruction: Instruction, opcode: Opcode, target: Target) -> list[Event]:
    if not opcode.uses and opcode.name not in _WRITE_BACKS:
        return []
    if target.has(Feature.SPLIT_COUNTERS):
        load = "samplecnt" if samples(opcode) else "loadcnt"
        counter, lds = load if instruction.defs else "storecnt", "dscnt"
    else:
        is_store = not instruction.defs and target.has(Feature.STORE_COUNTER)
        counter, lds = "vscnt" if is_store else "vmcnt", "lgkmcnt"
    if opcode.unit is Unit.FLAT:
        return [Event("flat", counter, in_order=False), Event("flat", lds, in_order=False)]
    events = [Event("memory", counter)]
    if target.has(Feature.STORE_DATA_LOCKED) and "load" not in opcode.flags:
        events.append(Event("store data", "expcnt", holds_sources=True))
    return events


def read_wait(instruction: Instruction, target: Target) -> Counts | None:
    """What a wait instruction waits for. GFX10's names serve for the split counters too."""
    name = instruction.name
    if name == "s_waitcnt":
        counts = {key: count for key, count in instruction.modifiers.items() if key != "soft"}
    elif name.startswith("s_wait") and name.endswith("cnt"):
        *register, count = instruction.uses
        if register not in ([], [Reg(NULL)]) or not isinstance(count, Imm):
            return None
        *high, low = name.split("_")[2:]
        counts = {**dict.fromkeys(high, count.bits >> 8), low: count.bits & 0xFF}
    else:
        return None
    if target.has(Feature.SPLIT_COUNTERS):
        return {new: n for old, n in counts.items() for new in _SPLIT_NAMES.get(old, (old,))}
    if "vscnt" in counts and not target.has(Feature.STORE_COUNTER):
        return {"vmcnt": counts["vscnt"]}
    return counts


def spell_wait(counts: Counts, target: Target) -> list[Instruction]:
    """The fewest instructions that wait for these counts."""
    counts = dict(sorted(counts.items()))
    if not target.has(Feature.SPLIT_COUNTERS):
        stores = counts.pop("vscnt", None)
        waits = [Instruction("s_waitcnt", modifiers=counts)] if counts else []
        if stores is not None:
            waits.append(Instruction("s_waitcnt_vscnt", (), (Reg(NULL), Imm(stores))))
        return waits
    for partner in ("loadcnt", "storecnt"):
        if partner in counts and "dscnt" in counts:
            counts[f"{partner}_dscnt"] = counts.pop(partner) << 8 | counts.pop("dscnt")
    return [Instruction(f"s_wait_{name}", (), (Imm(count),)) for name, count in counts.items()]
