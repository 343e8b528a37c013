"""Finds a result that is read or overwritten before a wait has covered it.

The emulator completes every access at once, so it keeps a list of those that the hardware might
not have completed. Vector memory and LDS each return in order, so a wait for n covers all but their
last n. Scalar loads return in any order, so only a wait for zero covers them.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from lanewise.emulator.checks.undefined import register_name
from lanewise.emulator.memory import Fault
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.waves import members
from lanewise.isa.opcodes import Format, Unit
from lanewise.isa.targets import Feature, Target

_MEMORY_UNITS = (Unit.SMEM, Unit.LDS, Unit.VMEM, Unit.FLAT)
_BY_POINTER = (Format.FLAT, Format.GLOBAL, Format.SCRATCH)
_ALL_COUNTERS = "vmcnt lgkmcnt expcnt vscnt loadcnt samplecnt dscnt kmcnt"


class Queue(NamedTuple):
    name: str
    counter: str
    depth: int = 0  # The hardware stalls rather than let more be outstanding. 0 if out of order.
    holds_sources: bool = False


class _Queues(NamedTuple):
    load: Queue
    sample: Queue
    lds: Queue
    scalar: Queue
    flat: tuple[Queue, ...]


_STORE_DATA = Queue("store data", "expcnt", 7, holds_sources=True)
_PARAMETER_LOADS = Queue("parameter", "expcnt", 7)
# By their first target. Exports are in order only within one of these kinds.
_EXPORTS = {
    first: Queue(f"{kind} export", "expcnt", 7, holds_sources=True)
    for first, kind in ((32, "parameter"), (12, "position"), (0, "pixel"))
}


class Access(NamedTuple):
    queue: Queue
    step: Step
    registers: int
    later: int  # How many of the same queue have been issued since.


Pending = tuple[Access, ...]


@cache
def _queues_of(target: Target) -> _Queues:
    if target.has(Feature.SPLIT_COUNTERS):
        load, lds = Queue("load", "loadcnt", 63), Queue("lds", "dscnt", 63)
        sample, scalar = Queue("sample", "samplecnt", 63), Queue("scalar", "kmcnt")
        return _Queues(load, sample, lds, scalar, (load, lds))
    load = Queue("load", "vmcnt", 63 if target.generation >= 9 else 15)
    lds = Queue("lds", "lgkmcnt", 63 if target.generation >= 10 else 15)
    flat: tuple[Queue, ...] = (load, lds)
    if not target.has(Feature.GLOBAL_INSTS):
        flat = (load,)  # Here it is also the global access, for which compilers wait no further.
    elif target.generation == 9:
        flat = (Queue("flat", "vmcnt"), Queue("flat", "lgkmcnt"))
    return _Queues(load, load, lds, Queue("scalar", "lgkmcnt"), flat)


def _queues(step: Step) -> tuple[Queue, ...]:
    unit = step.opcode.unit
    if unit is Unit.EXPORT:
        return (next(q for at, q in _EXPORTS.items() if step.modifiers.get("target", 0) >= at),)
    if unit not in _MEMORY_UNITS:
        return ()
    if step.opcode.format is Format.LDSDIR:
        return (_PARAMETER_LOADS,)
    queues = _queues_of(step.target)
    if unit is Unit.SMEM:
        return (queues.scalar,)
    if unit is Unit.LDS:
        return (queues.lds,)
    single = queues.sample if _samples(step) else queues.load
    used = queues.flat if step.opcode.format is Format.FLAT else (single,)
    if step.target.has(Feature.STORE_COUNTER) and not step.writes and step.name != "global_inv":
        return used[1:]
    if step.target.has(Feature.STORE_DATA_LOCKED) and stored_registers(step):
        return (*used, _STORE_DATA)
    return used


def stored_registers(step: Step) -> int:
    """The data of a vector memory store, an atomic or an export."""
    if step.opcode.unit is Unit.EXPORT:
        return step.reads
    if not step.opcode.flags & {"store", "atomic"}:
        return 0
    return span(*step.register(step.instruction.uses[step.opcode.format in _BY_POINTER]))


def limits(step: Step) -> dict[str, int]:
    """The counters that the step waits for, and how many each may leave outstanding."""
    if not step.name.startswith("s_wait"):
        return {}
    if step.name == "s_waitcnt":
        return step.modifiers
    if step.name == "s_wait_idle":
        return dict.fromkeys(_ALL_COUNTERS.split(), 0)
    if not step.name.endswith("cnt"):
        return {}
    count, counters = step.immediate(step.instruction.uses[-1]), step.name.split("_")[2:]
    if len(counters) == 2:
        return {counters[0]: count >> 8 & 63, counters[1]: count & 63}
    return {counters[0]: count}


def advance(pending: Pending, step: Step) -> Pending:
    """What is outstanding after `step`."""
    queues = _queues(step)
    if step.opcode.format is Format.VINTERP:  # It has a wait built in.
        built_in = {"expcnt": step.modifiers.get("wait_exp", 0)}
        pending = tuple(access for access in pending if not _is_covered(access, built_in))
    for access in pending:
        if access.registers & step.touched:
            _check(access, step, queues)
    if pending and (allowed := limits(step)):
        return tuple(access for access in pending if not _is_covered(access, allowed))
    for queue in queues:
        pending = tuple(
            _aged(access) if access.queue is queue else access
            for access in pending
            if access.queue is not queue or (access.step is not step and _stays(access))
        )
        registers = stored_registers(step) if queue.holds_sources else step.writes
        if registers or queue.name == "lds":
            pending += (Access(queue, step, registers, 0),)
    return pending


def join(a: Pending, b: Pending) -> Pending:
    """Outstanding on either of two paths."""
    oldest_first = sorted(a + b, key=lambda access: (-access.later, access.step.address))
    return tuple({(access.queue, access.step): access for access in oldest_first}.values())


def stores_to_lds(pending: Pending) -> bool:
    return any(a.queue.name == "lds" and "store" in a.step.opcode.flags for a in pending)


def _aged(access: Access) -> Access:
    return access._replace(later=access.later + 1) if access.queue.depth else access


def _stays(access: Access) -> bool:
    return access.later + 1 != access.queue.depth


def _is_covered(access: Access, allowed: dict[str, int]) -> bool:
    limit = allowed.get(access.queue.counter)
    return limit is not None and limit <= access.later


def _samples(step: Step) -> bool:
    return step.name.startswith(("image_sample", "image_gather", "image_get_lod"))


def _follows(access: Access, step: Step, queues: tuple[Queue, ...]) -> bool:
    """Whether the step's result is sure to arrive after that of `access`."""
    if queues[:1] != (access.queue,) or not access.queue.depth:
        return False
    if access.queue.name in ("lds", "parameter"):
        return True
    if step.target.has(Feature.LOADS_WRITE_OUT_OF_ORDER) or any(q.name == "lds" for q in queues):
        return False
    return _samples(step) == _samples(access.step)


def _check(access: Access, step: Step, queues: tuple[Queue, ...]) -> None:
    is_source = access.queue.holds_sources
    clash, verb = 0 if is_source else access.registers & step.reads, "read"
    if not clash and not _follows(access, step, queues):
        clash, verb = access.registers & step.writes, "overwritten"
    if clash:
        raise Fault(
            f"missing wait: {register_name(members(clash)[0])} is {verb} before "
            f"{access.step.name} at {access.step.address:#x} has "
            f"{'read' if is_source else 'written'} it; "
            f"that needs {access.queue.counter}({access.later})"
        )
