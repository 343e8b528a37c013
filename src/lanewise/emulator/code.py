"""A code object's instructions, decoded and translated as execution first reaches them."""

from __future__ import annotations

from functools import lru_cache

from lanewise.codeobject.loaded import CodeObject
from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.memory import Fault
from lanewise.emulator.mode import Mode
from lanewise.emulator.translate import translate
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.waves import Waves
from lanewise.errors import Error
from lanewise.isa.decode import decode
from lanewise.isa.instruction import EXEC
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import Target

_EXEC = span(EXEC, 2)
_NO_LIMIT = 1 << 64


class Block:
    """Steps that run in a row under one EXEC mask and one mode."""

    __slots__ = ("end", "steps", "timings", "touched", "writes_exec")

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.end = steps[-1].address + steps[-1].size
        self.writes_exec = bool(steps[-1].writes & _EXEC)
        self.timings: dict[Timing, Timing] = {}
        self.touched = 0
        for step in steps:
            self.touched |= step.touched


class UndecodableError(Fault):
    """There is no instruction at an address that waves have reached."""


class Code:
    def __init__(self, image: bytes, text: tuple[range, ...], target: Target, lanes: int) -> None:
        self._image = image
        self._text = text
        self._target = target
        self._lanes = lanes
        self._opcodes = opcode_table(target)
        self._steps: dict[tuple[int, Mode, int | None], Step] = {}
        self._blocks: dict[tuple[int, Mode, int, int | None], Block] = {}

    def block(self, pc: int, mode: Mode, limit: int | None, selected: int | None = None) -> Block:
        """The block at `pc`, cut short if it would run past `limit`, where other waves wait."""
        key = (pc, mode, _NO_LIMIT, selected)
        block = self._blocks.get(key) or self._build(*key)
        if limit is not None and pc < limit < block.end:
            key = (pc, mode, limit, selected)
            block = self._blocks.get(key) or self._build(*key)
        return block

    def _build(self, pc: int, mode: Mode, limit: int, selected: int | None) -> Block:
        steps = [self._step(pc, mode, selected)]
        while not (steps[-1].ends_block or steps[-1].writes & _EXEC):
            following = steps[-1].address + steps[-1].size
            if following >= limit:
                break
            try:
                step = self._step(following, mode, None)
            except UndecodableError:
                break
            if step.selector is not None:
                break
            steps.append(step)
        block = self._blocks[pc, mode, limit, selected] = Block(steps)
        return block

    def _step(self, pc: int, mode: Mode, selected: int | None) -> Step:
        step = self._steps.get((pc, mode, selected))
        if step is None:
            step = self._steps[pc, mode, selected] = self._translate(pc, mode, selected)
        return step

    def _translate(self, pc: int, mode: Mode, selected: int | None) -> Step:
        if pc % 4 or not any(pc in segment for segment in self._text):
            raise UndecodableError("execution has left the code")
        try:
            instruction, size = decode(self._image, pc, self._target, self._lanes)
        except Error as error:
            raise UndecodableError(error.message) from error
        opcode = self._opcodes[instruction.name]
        step = Step(instruction, opcode, pc, size, self._target, self._lanes, mode, selected)
        try:
            return translate(step)
        except Error as error:
            return _failing(step, error.message)


def _failing(step: Step, message: str) -> Step:
    """What cannot be translated fails only once it is reached."""

    def run(w: Waves) -> None:
        raise Fault(message)

    step.run, step.failure, step.ends_block, step.touched = run, message, True, 0
    return step


_shared_code = lru_cache(maxsize=8)(Code)


def code_of(code_object: CodeObject, lanes: int) -> Code:
    """Translations do not depend on where the image is loaded, so dispatches share them."""
    text = (range(at, at + size) for at, size, _, executable in code_object.segments if executable)
    return _shared_code(code_object.image, tuple(text), code_object.target, lanes)
