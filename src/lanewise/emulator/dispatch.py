"""Runs one kernel over a grid of workgroups."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.program import Input
from lanewise.emulator.choice import Choice, Slow
from lanewise.emulator.code import code_of
from lanewise.emulator.counts import Counts
from lanewise.emulator.executor import Executor
from lanewise.emulator.launch import KernelDescriptor, Launch, Triple, dispatch_packet, queue
from lanewise.emulator.memory import Fault, Memory
from lanewise.emulator.observers import Observer
from lanewise.emulator.progress import Advance, progress
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import Batch, Waves
from lanewise.errors import BindingError, ExecutionError
from lanewise.isa.opcodes import Unit

__all__ = ["Counts", "Options", "dispatch"]

BATCH_LANES = 16384  # Enough to hide Python's overhead, and few enough to stay in the cache.
BATCH_BYTES = 64 << 20  # Of LDS and scratch.
_NATIVE_BATCH = 1 << 18  # Workgroups.
_NATIVE_BATCH_SCRATCH = 1 << 31  # A wave's offset has 32 bits.
_MAX_WORKGROUP_LANES = 1024
PAGE = 4096
SCALAR_UNITS = (Unit.SALU, Unit.SMEM, Unit.BRANCH, Unit.CONTROL)


@dataclass(frozen=True, slots=True)
class Options:
    checks: bool = True  # Stray pointers and the step budget stop a run even without them.
    step_budget: int = 5_000_000  # Instructions for any one wave.
    observers: Sequence[Observer] = ()
    executor: str = "auto"  # One of `choice.EXECUTORS`.


class Stepping(Slow, Protocol):
    def run(self, waves: Any) -> None: ...

    def counts(self) -> Counts: ...


class Native(Protocol):
    def run(
        self, batch: Batch, start: Any, together: int, advance: Advance, total: int, /
    ) -> None: ...

    def counts(self) -> Counts: ...


def dispatch(
    code_object: CodeObject,
    kernel: LoadedKernel,
    memory: Memory,
    argument_address: int,
    groups: Triple,
    local: Triple,
    dynamic_lds_bytes: int = 0,
    options: Options | None = None,
    grid: Triple | None = None,
) -> Counts:
    """`grid` counts work-items, and is needed only where the last workgroups are partial."""
    options, target = options or Options(), code_object.target
    descriptor = KernelDescriptor.unpack(code_object.image, kernel.descriptor)
    lds_bytes = descriptor.lds_bytes + dynamic_lds_bytes
    grid = grid or (groups[0] * local[0], groups[1] * local[1], groups[2] * local[2])
    validate(code_object, local, grid, lds_bytes)
    lanes = descriptor.lanes(target)
    code = code_of(code_object, lanes)
    explain = partial(_explain, code_object, groups)
    allocation = descriptor.allocation(target)
    executor = Executor(code, allocation, options.step_budget, explain)

    with ExitStack() as stack, np.errstate(all="ignore"):

        def allocate(name: str, contents: bytes | int, writable: bool = False) -> int:
            address = memory.allocate(name, contents, writable, PAGE)
            stack.callback(memory.free, address)
            return address

        has_variables = any(segment.writable for segment in code_object.segments)
        base = allocate("the code object", len(code_object.image) + PAGE, has_variables)
        memory.write(base, bytes(code_object.load(base)))
        packet = dispatch_packet(
            local,
            grid,
            descriptor.scratch_bytes,
            lds_bytes,
            base + kernel.descriptor,
            argument_address,
        )
        pointers = {
            Input.DISPATCH_POINTER: allocate("the dispatch packet", packet),
            Input.QUEUE_POINTER: allocate("the queue", queue()),
            Input.ARGUMENT_POINTER: argument_address,
        }
        entry = kernel.descriptor + descriptor.entry_offset
        launch = Launch(descriptor, target, entry, groups, local, grid, pointers)
        memory.watch_stores = options.checks
        stack.callback(memory.forget_stores)

        def native() -> Native:
            from lanewise.emulator.native.gcn.executor import NativeExecutor

            return NativeExecutor(code_object, allocation, entry, launch.mode, options, explain)

        whole = Batch(
            memory=memory,
            code_base=base,
            checks=options.checks,
            lanes=lanes,
            first_workgroup=0,
            workgroups=math.prod(groups),
            waves_per_workgroup=-(-math.prod(local) // lanes),
            lds_bytes=lds_bytes,
            scratch_bytes=descriptor.scratch_bytes,
            workgroup_processor=descriptor.workgroup_processor,
            observers=options.observers,
        )
        choice = Choice(options, code_object, kernel, math.prod(grid))
        return run_grid(whole, kernel, choice, executor, launch.waves, native, launch.registers)


def run_grid(
    whole: Batch,
    kernel: LoadedKernel,
    choice: Choice,
    slow: Stepping,
    waves_of: Callable[[Batch], Any],
    make_native: Callable[[], Native],
    start_of: Callable[[Batch], Any],
) -> Counts:
    """Runs `whole` in batches. Each executor comes with what makes a batch's first state."""
    total, lanes = whole.workgroups, whole.waves_per_workgroup * whole.lanes
    scratch_bytes, counts = lanes * whole.scratch_bytes, []
    size = max(min(BATCH_LANES // lanes, BATCH_BYTES // (whole.lds_bytes + scratch_bytes + 1)), 1)

    def batches(size: int) -> Iterator[Batch]:
        for first in range(0, total, size):
            advance(first / total)
            count = min(size, total - first)
            yield replace(whole, first_workgroup=first, workgroups=count, scratch_doubts=[])

    def on_numpy() -> None:
        for batch in batches(size):
            for observer in whole.observers:
                observer.starting(batch)
            slow.run(waves_of(batch))
        counts.append(slow.counts())

    def natively() -> None:
        native, fitting = make_native(), _NATIVE_BATCH_SCRATCH // (scratch_bytes + 1)
        for batch in batches(max(min(_NATIVE_BATCH, fitting), 1)):
            native.run(batch, start_of(batch), size, advance, total)
        counts.append(native.counts())

    with progress(f"running {kernel.kernel.interface.entry}") as advance:
        choice.run(whole.memory, slow, on_numpy, natively)
    return counts[0]


def validate(code_object: CodeObject, local: Triple, grid: Triple, lds_bytes: int) -> None:
    target = code_object.target
    if min(local) < 1 or math.prod(local) > _MAX_WORKGROUP_LANES:
        raise BindingError(f"a workgroup has 1 to {_MAX_WORKGROUP_LANES} work-items, not {local}")
    if not all(0 <= size < 1 << 32 for size in grid):
        raise BindingError(f"a grid of {grid} work-items does not fit in a dispatch packet")
    if lds_bytes > target.lds_bytes:
        raise BindingError(
            f"a workgroup needs {lds_bytes} bytes of LDS, and {target.name} has {target.lds_bytes}"
        )


def _explain(
    code_object: CodeObject, groups: Triple, fault: Fault, waves: Waves, step: Step | None
) -> ExecutionError:
    batch = waves.batch
    element = int(waves.active.argmax()) if fault.element is None else fault.element
    row, lane = divmod(element, batch.lanes)
    workgroup, wave = divmod(int(waves.ids[row]), batch.waves_per_workgroup)
    z, y, x = np.unravel_index(batch.first_workgroup + workgroup, groups[::-1])
    who = f"workgroup ({x}, {y}, {z}), wave {wave}"
    if step is None:
        where = f"at {waves.pc:#x}"
    else:
        where = f"{step.name} at {step.address:#x}"
        if step.opcode.unit not in SCALAR_UNITS or lane:
            who += f", lane {lane}"
    location = code_object.location(waves.pc if step is None else step.address)
    return ExecutionError(f"{fault.message} ({where}; {who})", location)
