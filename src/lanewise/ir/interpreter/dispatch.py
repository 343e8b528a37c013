"""Binds the arguments, lays out memory, and runs each workgroup's waves from barrier to barrier."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from lanewise.errors import BindingError
from lanewise.interface import Binding, Kind
from lanewise.ir.attributes import Space, System
from lanewise.ir.interpreter.executor import Executor
from lanewise.ir.interpreter.state import Dispatch, Wave, align_up
from lanewise.ir.nodes import Function, Module
from lanewise.ir.ops import Evaluator, Op

STEP_BUDGET = 1_000_000  # Instructions, each counted once for its whole wave.


def interpret(
    module: Module,
    arguments: Mapping[str, Any],
    groups: Sequence[int] = (1, 1, 1),
    local: Sequence[int] | None = None,
    wave_size: int = 32,
    step_budget: int = STEP_BUDGET,
) -> int:
    """Run a dispatch, and return the steps that it took.

    An argument is a bytearray for a pointer or buffer, updated in place; bytes for a value; a size
    for a local pointer; an `Image` for an image or typed buffer; a list for a descriptor array.
    Samplers need none. Fresh memory and `undef` are zero.
    """
    size = local or module.interface.workgroup_size or (wave_size,)
    dispatch = _prepare(module, wave_size, step_budget, {})
    dispatch.sizes = {
        System.GROUP_SIZE: (*size, 1, 1)[:3],
        System.GROUP_COUNT: (*groups, 1, 1)[:3],
        System.GLOBAL_OFFSET: (0, 0, 0),
        System.WORK_DIMENSIONS: [len(groups)],
        System.WAVE_SIZE: [wave_size],
    }
    dispatch.arguments = bytearray(align_up(module.interface.argument_bytes, 16))
    for index, binding in enumerate(module.interface.bindings):
        if binding.name in arguments:
            _bind(dispatch, index, binding, arguments[binding.name])
        elif binding.used and binding.kind is not Kind.SAMPLER:
            raise BindingError(f"nothing is bound to '{binding.name}'")
    executor = Executor(dispatch)
    for group in product(*map(range, dispatch.sizes[System.GROUP_COUNT][::-1])):
        _run_group(executor, group[::-1], math.prod(size))
    return step_budget - dispatch.steps_left


def call(
    module: Module,
    function: Function,
    rows: Sequence[Sequence[int]],
    evaluators: Mapping[Op, Evaluator] | None = None,
) -> list[Any]:
    """What a function without bindings returns for each row of arguments.

    `evaluators` stand in for those of some ops, for instance to model the hardware's errors.
    """
    dispatch = _prepare(module, len(rows), STEP_BUDGET, evaluators or {})
    wave = _new_wave(dispatch, bytearray(dispatch.shared_bytes))
    results: list[Any] = [None] * len(rows)
    columns = [list(column) for column in zip(*rows, strict=True)]
    for _ in Executor(dispatch).run(function, wave, list(range(len(rows))), columns, results):
        pass
    return results


def _prepare(
    module: Module, wave_size: int, step_budget: int, evaluators: Mapping[Op, Evaluator]
) -> Dispatch:
    dispatch = Dispatch(module, wave_size, step_budget, evaluators)
    for variable in module.variables:
        if variable.space is Space.SHARED:
            address = _allocate_shared(dispatch, variable.size, variable.align)
        elif variable.space is Space.PRIVATE:
            address = align_up(dispatch.private_bytes, variable.align)
            dispatch.private_bytes = address + variable.size
        else:
            address = dispatch.add_region(bytearray(variable.contents or b""))
        dispatch.addresses[variable] = address
    return dispatch


def _allocate_shared(dispatch: Dispatch, size: int, align: int) -> int:
    address = align_up(dispatch.shared_bytes, align)
    dispatch.shared_bytes = address + size
    return address


def _bind(dispatch: Dispatch, index: int, binding: Binding, argument: Any) -> None:
    if binding.kind is Kind.VALUE:
        data = bytes(argument).ljust(binding.size, b"\0")
        if len(data) > binding.size:
            raise BindingError(f"'{binding.name}' holds only {binding.size} bytes")
    elif binding.kind is Kind.LOCAL_POINTER:
        data = _allocate_shared(dispatch, argument, 128).to_bytes(4, "little")
    elif binding.kind in (Kind.POINTER, Kind.PRINTF):
        data = dispatch.add_region(argument).to_bytes(8, "little")
    else:
        dispatch.resources[index] = [argument] if binding.count is None else argument
        return
    dispatch.arguments[binding.offset : binding.offset + len(data)] = data


def _new_wave(dispatch: Dispatch, shared: bytearray) -> Wave:
    return Wave(shared, [bytearray(dispatch.private_bytes) for _ in range(dispatch.wave_size)])


def _run_group(executor: Executor, group: Sequence[int], work_items: int) -> None:
    dispatch = executor.dispatch
    shared, size = bytearray(dispatch.shared_bytes), dispatch.wave_size
    running = []
    for number, first in enumerate(range(0, work_items, size)):
        wave = _new_wave(dispatch, shared)
        wave.group, wave.number = group, number
        lanes = list(range(min(size, work_items - first)))
        running.append(executor.run(dispatch.module.entry, wave, lanes, [], [None] * size))
    while running:
        running = [wave_run for wave_run in running if next(wave_run, "ended") is None]
