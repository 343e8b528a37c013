"""The shapes that hazards come in. Each keeps a history, and says what must be waited for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from lanewise.backend.gcn.footprint import EXEC_BITS, SCALARS, VCC_BITS, VGPRS, Step, registers
from lanewise.isa.immediates import dependency_counts
from lanewise.isa.instruction import M0, NULL, VCC, Imm, Instruction, Reg
from lanewise.isa.opcodes import Format, Kind, Unit
from lanewise.isa.targets import Target

# Sets of registers or flags. Where paths meet, histories are joined element by element.
History = tuple[int, ...]

# A number of wait states, counts for s_waitcnt_depctr, or an instruction to put first.
Cure = int | dict[str, int] | Instruction

Select = Callable[[Step], int]

ANYTHING = (1 << 512) - 1
_ORDINARY_SGPRS = SCALARS & ~EXEC_BITS & ~(1 << M0)
_EVEN = SCALARS // 3


class Hazard(Protocol):
    @property
    def after_call(self) -> History:
        """What to assume of code that we cannot see."""

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        """What must come before `step`, or with `anything`, before any instruction at all."""

    def advance(self, history: History, step: Step, target: Target) -> History: ...


def immediate(instruction: Instruction) -> int:
    operand = instruction.uses[-1]
    assert isinstance(operand, Imm)
    return operand.bits


def drains(step: Step, counter: str, target: Target) -> bool:
    if step.name != "s_waitcnt_depctr":
        return False
    return dependency_counts(immediate(step.instruction), target).get(counter) == 0


def _trimmed(history: History) -> History:
    return history if any(history) else ()


@dataclass(frozen=True, slots=True)
class WaitStates:
    """`count` wait states must part a source from a victim that shares a register with it."""

    count: int
    source: Select
    victim: Select
    after_call: History = ()

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        touched = ANYTHING if anything else self.victim(step)
        return next((self.count - age for age, held in enumerate(history) if held & touched), None)

    def advance(self, history: History, step: Step, target: Target) -> History:
        started = self.source(step)
        if not history:
            return (started,) if started else ()
        idle = (0,) * immediate(step.instruction) if step.name == "s_nop" else ()
        return _trimmed((started, *idle, *history)[: self.count])


@dataclass(frozen=True, slots=True)
class UntilEnded:
    """A source endangers its registers, however far away, until an instruction `ends` that."""

    source: Select
    victim: Select
    ends: Callable[[Step, Target], object]
    remedy: Callable[[Step], Cure]
    after_call: History = ()

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        return self.remedy(step) if anything or history[0] & self.victim(step) else None

    def advance(self, history: History, step: Step, target: Target) -> History:
        held = history[0] if history and not self.ends(step, target) else 0
        held |= self.source(step)
        return (held,) if held else ()


class LdsBranchMemory:
    """LDS and vector memory accesses with a branch between them can pass each other.

    The history is the kinds that may have been the last access, and those with a branch since.
    """

    _LDS, _MEMORY = 1, 2
    _KINDS = ((Unit.LDS, _LDS), (Unit.VMEM, _MEMORY), (Unit.FLAT, _LDS | _MEMORY))
    after_call: History = ()

    def _kind(self, step: Step) -> int:
        unit = step.opcode.unit
        return 0 if step.is_valu else next((kind for of, kind in self._KINDS if of is unit), 0)

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        kind = self._kind(step)
        other = bool(kind & self._LDS) * self._MEMORY | bool(kind & self._MEMORY) * self._LDS
        if anything or history[1] & other:
            return Instruction("s_waitcnt_vscnt", (), (Reg(NULL), Imm(0)))
        return None

    def advance(self, history: History, step: Step, target: Target) -> History:
        if kind := self._kind(step):
            return (kind, 0)
        if history and step.opcode.unit is Unit.BRANCH:
            return (history[0], history[0])
        waits = step.name == "s_waitcnt_vscnt" and step.instruction.uses == (Reg(NULL), Imm(0))
        return () if waits else history


def _drains_vector_results(step: Step, target: Target) -> bool:
    implicitly = step.opcode.unit in (Unit.VMEM, Unit.FLAT, Unit.LDS, Unit.EXPORT)
    return (implicitly and step.opcode.format is not Format.LDSDIR) or drains(
        step, "va_vdst", target
    )


class TranscendentalUse:
    """A transcendental's result is unsafe for five VALU instructions, or one more transcendental.

    The history is by age in VALU instructions: first those with no transcendental since, then
    those with one.
    """

    _AGES = 6
    after_call: History = ()

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        unsafe = anything or (step.is_valu and any(held & step.reads for held in history))
        return {"va_vdst": 0} if unsafe else None

    def advance(self, history: History, step: Step, target: Target) -> History:
        is_transcendental = step.opcode.unit is Unit.TRANS
        if not history and not is_transcendental:
            return ()
        if not step.is_valu:
            return () if _drains_vector_results(step, target) else history
        ages = self._AGES
        history = history or (0,) * (2 * ages)
        latest, earlier = (0, *history[: ages - 1]), (0, *history[ages:-1])
        if is_transcendental:
            latest, earlier = (step.writes & VGPRS, *[0] * (ages - 1)), latest
        return _trimmed(latest + earlier)


class PartialForwarding:
    """In wave64, the VALU must not read two fresh VGPRs from either side of an EXEC write.

    The history is by age in VALU instructions, in three parts: the latest results, those from
    shortly before an EXEC write, and those from shortly after one.
    """

    _LATEST, _BEFORE, _AFTER = 3, 8, 5
    after_call: History = ()

    def _parts(self, history: History) -> tuple[History, History, History]:
        history = history or (0,) * (self._LATEST + self._BEFORE + self._AFTER)
        return (
            history[: self._LATEST],
            history[self._LATEST : -self._AFTER],
            history[-self._AFTER :],
        )

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        _, before, after = self._parts(history)
        if anything:
            return {"va_vdst": 0}
        both = all(any(held & step.reads for held in part) for part in (before, after))
        return {"va_vdst": 0} if step.is_valu and both else None

    def advance(self, history: History, step: Step, target: Target) -> History:
        latest, before, after = self._parts(history)
        if step.is_valu:
            written = step.writes & VGPRS
            after = (written if any(before[: self._LATEST]) else 0, *after[:-1])
            latest = (written, *latest[:-1])
            before = (0, *(held & ~written for held in before[:-1]))
        elif _drains_vector_results(step, target):
            return ()
        elif step.writes & EXEC_BITS:
            before = (
                *(a | b for a, b in zip(before, latest, strict=False)),
                *before[self._LATEST :],
            )
        return _trimmed(latest + before + after)


def _scalar_write_waits(by_salu: int, by_valu: int) -> dict[str, int]:
    needs = {"sa_sdst": by_salu, "va_vcc": by_valu & VCC_BITS, "va_sdst": by_valu & ~VCC_BITS}
    return {counter: 0 for counter, needed in needs.items() if needed}


def _after_scalar_waits(history: History, step: Step, target: Target) -> History:
    """For a history of watched SGPRs, and of those since written by the SALU and by the VALU."""
    watched, by_salu, by_valu = history
    if drains(step, "sa_sdst", target):
        by_salu = 0
    if drains(step, "va_vcc", target):
        by_valu &= ~VCC_BITS
    if drains(step, "va_sdst", target):
        by_valu &= VCC_BITS
    return _trimmed((watched, by_salu, by_valu))


class MaskWrite:
    """In wave64, a write to an SGPR that the VALU has read as a lane mask must be waited for."""

    after_call: History = (_ORDINARY_SGPRS, 0, 0)

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        return _scalar_write_waits(*history[1:]) or None

    def advance(self, history: History, step: Step, target: Target) -> History:
        if step.name == "s_waitcnt_depctr":
            return history and _after_scalar_waits(history, step, target)
        watched, by_salu, by_valu = history or (0, 0, 0)
        written = step.writes & watched
        if step.is_valu:
            pairs = zip(step.instruction.uses, step.opcode.uses, strict=False)
            masks = registers(use for use, type in pairs if type.kind is Kind.MASK)
            masks |= VCC_BITS if VCC in step.opcode.reads else 0
            # The VALU's own write does not end its earlier read, so the register stays watched.
            return _trimmed((watched | masks & _ORDINARY_SGPRS, by_salu, by_valu | written))
        if step.opcode.unit is Unit.SMEM:
            return history
        return _trimmed((watched & ~written, by_salu | written, by_valu))


class ScalarForwarding:
    """Once the VALU has read a pair of SGPRs, each write to it needs a wait before it is read."""

    after_call: History = (_ORDINARY_SGPRS, 0, 0)

    def cure(self, history: History, step: Step, anything: bool) -> Cure | None:
        _, by_salu, by_valu = history
        if anything:
            return _scalar_write_waits(by_salu, by_valu) or None
        if step.is_valu:
            return _scalar_write_waits(by_salu & step.reads, by_valu & step.reads) or None
        is_salu = step.opcode.unit in (Unit.SALU, Unit.BRANCH)
        return {"sa_sdst": 0} if is_salu and by_salu & step.reads else None

    def advance(self, history: History, step: Step, target: Target) -> History:
        if step.name == "s_waitcnt_depctr":
            return history and _after_scalar_waits(history, step, target)
        watched, by_salu, by_valu = history or (0, 0, 0)
        opcode = step.opcode
        if step.is_valu:
            read = step.reads & _ORDINARY_SGPRS
            watched |= ((read | read >> 1) & _EVEN) * 3
            by_valu |= step.writes & watched
        elif opcode.unit is Unit.SMEM or opcode.format in (Format.MUBUF, Format.MTBUF, Format.MIMG):
            by_salu = by_valu = 0
        elif opcode.unit in (Unit.SALU, Unit.BRANCH):
            # The SALU waits for the VALU's results by itself.
            by_valu &= ~VCC_BITS if step.reads & VCC_BITS else ANYTHING
            by_valu &= VCC_BITS if step.reads & watched & ~VCC_BITS else ANYTHING
            by_salu |= step.writes & watched
        return _trimmed((watched, by_salu, by_valu))
