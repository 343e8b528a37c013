"""Steps for the ops that know of lanes. Reading a lane that is not running gives zero."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from itertools import accumulate, groupby
from typing import Final

from lanewise.ir import floats, ops
from lanewise.ir.attributes import System, SystemValue
from lanewise.ir.interpreter.state import Column, Dispatch, Frame, Lanes, Step, Wave
from lanewise.ir.nodes import Inst

Decoder = Callable[[Inst, Dispatch], Step]

_FLOAT_IDENTITIES: Final = {"fadd": 0.0, "fmul": 1.0, "fmin": math.inf, "fmax": -math.inf}


def _across_lanes(function: Callable[..., list[int]]) -> Decoder:
    """`function` takes the lanes and each argument's column, and gives each lane's result."""

    def decode(inst: Inst, _: Dispatch) -> Step:
        def step(frame: Frame, lanes: Lanes) -> None:
            found = function(lanes, *[frame[arg] for arg in inst.args])
            result = frame[inst]
            for lane, value in zip(lanes, found, strict=True):
                result[lane] = value

        return step

    return decode


def _shuffle(lanes: Lanes, values: Column, sources: Column) -> list[int]:
    running = {lane: values[lane] for lane in lanes}
    return [running.get(sources[lane], 0) for lane in lanes]


def _ballot(lanes: Lanes, bits: Column) -> list[int]:
    return [sum(bits[lane] << lane for lane in lanes)] * len(lanes)


def _bits_below_lane(lanes: Lanes, masks: Column) -> list[int]:
    return [(masks[lane] & (1 << lane) - 1).bit_count() for lane in lanes]


def _identity(operation: str, width: int) -> int:
    if operation in _FLOAT_IDENTITIES:
        return floats.to_bits(_FLOAT_IDENTITIES[operation], width)
    ones = (1 << width) - 1
    special = {"imul": 1, "and": ones, "umin": ones, "smin": ones >> 1, "smax": 1 << width - 1}
    return special.get(operation, 0)


def _fold(inst: Inst, dispatch: Dispatch) -> Step:
    """Floats are combined in lane order, which the hardware does not promise."""
    operation, cluster = inst.attr.operation, inst.attr.cluster or dispatch.wave_size
    width, flush = inst.type.bits, dispatch.module.flush_denormals

    def combine(a: int, b: int) -> int:
        return ops.evaluate(ops.OPS[operation], width, (width, width), (a, b), flush)

    def fold(lanes: Lanes, column: Column) -> list[int]:
        found = []
        for _, members in groupby(lanes, lambda lane: lane // cluster):
            values = [column[lane] for lane in members]
            if inst.op is ops.REDUCE:
                found += [reduce(combine, values)] * len(values)
            elif inst.op is ops.INCLUSIVE_SCAN:
                found += accumulate(values, combine)
            else:
                found += [_identity(operation, width), *accumulate(values[:-1], combine)]
        return found

    return _across_lanes(fold)(inst, dispatch)


def _system_column(value: SystemValue, dispatch: Dispatch, wave: Wave) -> Column:
    lanes = range(dispatch.wave_size)
    if value.kind is System.LANE_ID:
        return list(lanes)
    if value.kind is System.LOCAL_ID:
        size = dispatch.sizes[System.GROUP_SIZE]
        first, stride = wave.number * dispatch.wave_size, math.prod(size[: value.axis])
        return [(first + lane) // stride % size[value.axis] for lane in lanes]
    of_wave = {System.GROUP_ID: wave.group, System.WAVE_ID: [wave.number]}
    return [(dispatch.sizes | of_wave)[value.kind][value.axis]] * dispatch.wave_size


def _system(inst: Inst, dispatch: Dispatch) -> Step:
    def step(frame: Frame, _: Lanes) -> None:
        frame[inst] = _system_column(inst.attr, dispatch, frame.wave)

    return step


def _clock(inst: Inst, dispatch: Dispatch) -> Step:
    start = dispatch.steps_left
    return _across_lanes(lambda lanes: [start - dispatch.steps_left] * len(lanes))(inst, dispatch)


WAVE_STEPS: Final[dict[ops.Op, Decoder]] = {
    ops.SYSTEM: _system,
    ops.CLOCK: _clock,
    ops.ANCHOR: _across_lanes(lambda lanes: [1] * len(lanes)),
    ops.BALLOT: _across_lanes(_ballot),
    ops.BITS_BELOW_LANE: _across_lanes(_bits_below_lane),
    ops.READ_FIRST: _across_lanes(lambda lanes, values: [values[lanes[0]]] * len(lanes)),
    ops.READ_LANE: _across_lanes(_shuffle),
    ops.SHUFFLE: _across_lanes(_shuffle),
    **dict.fromkeys((ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN), _fold),
}
