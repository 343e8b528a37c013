"""Runs functions a wave at a time, with the earliest reconvergence.

The blocks are put in an order where every cycle is contiguous and all other edges point forward.
The earliest block where lanes wait runs next, and lanes that take a back edge wait at the end of
their cycle. So a block runs once for all the lanes that reach it in one iteration.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from lanewise.errors import ExecutionError
from lanewise.ir import ops
from lanewise.ir.interpreter.arithmetic import decode_arithmetic, each_lane
from lanewise.ir.interpreter.images import IMAGE_STEPS
from lanewise.ir.interpreter.memory import MEMORY_STEPS
from lanewise.ir.interpreter.state import (
    Column,
    Dispatch,
    Fault,
    Frame,
    Lanes,
    Step,
    Wave,
    align_up,
)
from lanewise.ir.interpreter.waves import WAVE_STEPS
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.order import block_order

MAX_CALL_DEPTH: Final = 200

_DECODERS: Final = {**MEMORY_STEPS, **WAVE_STEPS, **IMAGE_STEPS}


def _components(blocks: list[Block]) -> Iterator[list[Block]]:
    """Kosaraju's strongly connected components. They keep the blocks' reverse postorder."""
    unclaimed = {block: index for index, block in enumerate(blocks)}
    for root in blocks:
        members, pending = [], [root]
        while pending:
            if (block := pending.pop()) in unclaimed:
                members.append(unclaimed.pop(block))
                pending += block.preds
        if members:
            yield [blocks[index] for index in sorted(members)]


class _Schedule:
    """The header of a cycle has two places in `order`: at its start, and after its end."""

    def __init__(self, function: Function) -> None:
        self.order: list[Block] = []
        self.start: dict[Block, int] = {}
        self.repeat: dict[Block, int] = {}
        self._add(block_order(function))

    def _add(self, blocks: list[Block]) -> None:
        for header, *rest in _components(blocks):
            self.start[header] = len(self.order)
            self.order.append(header)
            if rest or header in header.succs:
                self._add(rest)
                self.repeat[header] = len(self.order)
                self.order.append(header)

    def place(self, source: Block, target: Block) -> int:
        return (self.repeat if self.start[target] <= self.start[source] else self.start)[target]


class Executor:
    def __init__(self, dispatch: Dispatch) -> None:
        self.dispatch = dispatch
        self.schedules: dict[Function, _Schedule] = {}
        self.steps: dict[Block, list[tuple[Inst, Step]]] = {}

    def run(
        self,
        function: Function,
        wave: Wave,
        lanes: Lanes,
        parameters: Sequence[Column],
        results: Column,
    ) -> Iterator[None]:
        """Yields at each barrier."""
        if function not in self.schedules:
            self.schedules[function] = _Schedule(function)
        schedule = self.schedules[function]
        frame = Frame(wave, parameters, results)
        stack_top = len(wave.private[0])
        _push_variables(function, frame)
        wave.depth += 1
        waiting = {0: lanes}
        while waiting:
            place = min(waiting)
            block, lanes = schedule.order[place], sorted(waiting.pop(place))
            yield from self._run_block(function, block, frame, lanes)
            for target, taken in _successors(block, frame, lanes):
                if taken:
                    _assign_phis(block, target, frame, taken)
                    waiting.setdefault(schedule.place(block, target), []).extend(taken)
        wave.depth -= 1
        for stack in wave.private:
            del stack[stack_top:]

    def _run_block(
        self, function: Function, block: Block, frame: Frame, lanes: Lanes
    ) -> Iterator[None]:
        if block not in self.steps:
            work = (inst for inst in block if inst.op not in (ops.PHI, ops.JUMP, ops.BRANCH))
            self.steps[block] = [(inst, self._decode(inst)) for inst in work]
        inst = block.terminator
        self.dispatch.steps_left -= len(self.steps[block]) + 1
        try:
            if self.dispatch.steps_left < 0:
                raise Fault("the step budget ran out")
            if frame.wave.depth > MAX_CALL_DEPTH:
                raise Fault(f"calls are more than {MAX_CALL_DEPTH} deep")
            for inst, step in self.steps[block]:  # noqa: B007 (the handler names it)
                if (pauses := step(frame, lanes)) is not None:
                    yield from pauses
        except Fault as fault:
            message = f"{inst.op} in @{function.name}: {fault}"
            raise ExecutionError(message, inst.location) from None

    def _decode(self, inst: Inst) -> Step:
        op = inst.op
        if op.evaluator:
            return decode_arithmetic(inst, self.dispatch)
        if op is ops.EXTRACT:
            return each_lane(inst, lambda members: members[inst.attr])
        if op is ops.PARAMETER:
            return lambda frame, _: frame.update({inst: frame.parameters[inst.attr]})
        if op is ops.CALL:
            return lambda frame, lanes: self.run(
                inst.attr, frame.wave, lanes, [frame[arg] for arg in inst.args], frame[inst]
            )
        if op is ops.BARRIER:
            return lambda frame, lanes: iter([None])
        if op.ends_block:
            return lambda frame, lanes: _leave(inst, frame, lanes)
        return _DECODERS[op](inst, self.dispatch)


def _push_variables(function: Function, frame: Frame) -> None:
    top = len(frame.wave.private[0])
    for variable in function.variables:
        frame.addresses[variable] = align_up(top, variable.align)
        top = frame.addresses[variable] + variable.size
    for stack in frame.wave.private:
        stack += bytes(top - len(stack))


def _leave(inst: Inst, frame: Frame, lanes: Lanes) -> None:
    if inst.op is ops.UNREACHABLE:
        raise Fault(f"lane {lanes[0]} reached it")
    for lane in lanes:
        values = [frame[arg][lane] for arg in inst.args]
        frame.results[lane] = values[0] if len(values) == 1 else values


def _successors(block: Block, frame: Frame, lanes: Lanes) -> list[tuple[Block, Lanes]]:
    if len(block.succs) < 2:
        return [(target, lanes) for target in block.succs]
    condition = frame[block.terminator.args[0]]
    return [
        (block.succs[0], [lane for lane in lanes if condition[lane]]),
        (block.succs[1], [lane for lane in lanes if not condition[lane]]),
    ]


def _assign_phis(source: Block, target: Block, frame: Frame, lanes: Lanes) -> None:
    index = target.preds.index(source)
    moves = [(frame[phi], frame[phi.args[index]].copy()) for phi in target.phis]
    for column, values in moves:
        for lane in lanes:
            column[lane] = values[lane]
