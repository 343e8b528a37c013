"""Finds a result that is read or overwritten before a wait has covered it.

The emulator completes every access at once, so it keeps a list of those that the hardware might
not have completed. Vector memory and LDS each return in order, so a wait for n covers all but their
last n. Scalar loads return in any order, so only a wait for zero covers them.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.emulator.checks.undefined import register_name
from lanewise.emulator.memory import Fault
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import members
from lanewise.isa.opcodes import Format, Unit
from lanewise.isa.targets import Feature

_COUNTER_LIMIT = 63  # The hardware stalls rather than let more be outstanding.


class Queue(NamedTuple):
    counter: str
    name: str
    in_order: bool = True


_VECTOR = Queue("vmcnt", "vector memory")
_LDS = Queue("lgkmcnt", "LDS")
_SCALAR = Queue("lgkmcnt", "scalar memory", in_order=False)


class Access(NamedTuple):
    queue: Queue
    step: Step
    later: int  # How many of the same queue have been issued since.


Pending = tuple[Access, ...]


def _queues(step: Step) -> tuple[Queue, ...]:
    unit, form = step.opcode.unit, step.opcode.format
    if unit is Unit.SMEM:
        return (_SCALAR,)
    if unit is Unit.LDS:
        return (_LDS,)
    if unit is not Unit.VMEM and unit is not Unit.FLAT:
        return ()
    counted = step.writes or not step.target.has(Feature.STORE_COUNTER)
    return (_VECTOR,) * bool(counted) + (_LDS,) * (form is Format.FLAT)


def limits(step: Step) -> dict[str, int]:
    """The counters that the step waits for, and how many each may leave outstanding."""
    if step.name == "s_waitcnt":
        return step.modifiers
    if step.name == "s_wait_idle":
        return dict.fromkeys(("vmcnt", "lgkmcnt", "expcnt", "vscnt"), 0)
    if step.name.startswith("s_waitcnt_") and step.name.endswith("cnt"):
        return {step.name.removeprefix("s_waitcnt_"): step.immediate(step.instruction.uses[1])}
    return {}


def advance(pending: Pending, step: Step) -> Pending:
    """What is outstanding after `step`."""
    queues = _queues(step)
    for access in pending:
        if access.step.writes & step.touched:
            _check(access, step, queues)
    if pending and (allowed := limits(step)):
        return tuple(access for access in pending if not _is_covered(access, allowed))
    for queue in queues:
        pending = tuple(
            Access(queue, access.step, access.later + 1) if access.queue is queue else access
            for access in pending
            if access.queue is not queue or (access.step is not step and _stays(access))
        )
        if step.writes or queue is _LDS:
            pending += (Access(queue, step, 0),)
    return pending


def join(a: Pending, b: Pending) -> Pending:
    """Outstanding on either of two paths."""
    oldest_first = sorted(a + b, key=lambda access: (-access.later, access.step.address))
    return tuple({(access.queue, access.step): access for access in oldest_first}.values())


def stores_to_lds(pending: Pending) -> bool:
    return any(a.queue is _LDS and "store" in a.step.opcode.flags for a in pending)


def _stays(access: Access) -> bool:
    return not access.queue.in_order or access.later + 1 < _COUNTER_LIMIT


def _is_covered(access: Access, allowed: dict[str, int]) -> bool:
    limit = allowed.get(access.queue.counter)
    return limit is not None and limit <= (access.later if access.queue.in_order else 0)


def _samples(step: Step) -> bool:
    return step.name.startswith(("image_sample", "image_gather", "image_get_lod"))


def _check(access: Access, step: Step, queues: tuple[Queue, ...]) -> None:
    clash, verb = access.step.writes & step.reads, "read"
    # Results that take the same path arrive in order, so one may overwrite another.
    follows = access.queue.in_order and queues == (access.queue,)
    if not clash and not (follows and _samples(step) == _samples(access.step)):
        clash, verb = access.step.writes & step.writes, "overwritten"
    if clash:
        needed = access.later if access.queue.in_order else 0
        raise Fault(
            f"missing wait: {register_name(members(clash)[0])} is {verb} before "
            f"{access.step.name} at {access.step.address:#x} has written it; "
            f"that needs {access.queue.counter}({needed})"
        )
