"""Runs one kernel over a grid of workgroups, on Evergreen or later."""

from __future__ import annotations

import math

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.counts import Counts
from lanewise.emulator.dispatch import BATCH_BYTES, BATCH_LANES, Options, validate
from lanewise.emulator.launch import Triple
from lanewise.emulator.memory import Array
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.executor import Executor, checked_code
from lanewise.emulator.vliw.machine import register
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Waves, launch
from lanewise.emulator.waves import Batch
from lanewise.errors import UnsupportedError


def dispatch(
    code_object: CodeObject,
    loaded: LoadedKernel,
    resources: Resources,
    groups: Triple,
    local: Triple,
    dynamic_lds_bytes: int = 0,
    options: Options | None = None,
) -> Counts:
    options, target, kernel = options or Options(), code_object.target, loaded.kernel
    assert target.vliw
    if not target.vliw.has_compute:
        raise UnsupportedError(f"{target.name} cannot run compute kernels")
    lds_bytes, lanes = kernel.lds_bytes + dynamic_lds_bytes, target.vliw.wave_size
    grid = (groups[0] * local[0], groups[1] * local[1], groups[2] * local[2])
    validate(code_object, local, grid, lds_bytes)

    def name(batch: Batch, wave: int, lane: int) -> str:
        workgroup, wave = divmod(wave, batch.waves_per_workgroup)
        z, y, x = np.unravel_index(batch.first_workgroup + workgroup, groups[::-1])
        return f"workgroup ({x}, {y}, {z}), wave {wave}, lane {lane}"

    code = checked_code(code_object, loaded, resources, options.checks)
    executor = Executor(code_object, code, options.step_budget, name)
    waves = -(-math.prod(local) // lanes)
    private_bytes = lds_bytes + waves * lanes * kernel.scratch_bytes
    batch_size = max(min(BATCH_LANES // (waves * lanes), BATCH_BYTES // (private_bytes + 1)), 1)
    with np.errstate(all="ignore"):
        for first in range(0, math.prod(groups), batch_size):
            batch = Batch(
                memory=resources.memory,
                code_base=0,
                checks=options.checks,
                lanes=lanes,
                first_workgroup=first,
                workgroups=min(batch_size, math.prod(groups) - first),
                waves_per_workgroup=waves,
                lds_bytes=lds_bytes,
                scratch_bytes=kernel.scratch_bytes,
                workgroup_processor=False,
                observers=options.observers,
            )
            executor.run(_start(batch, resources, groups, local))
    return executor.counts()


def _start(batch: Batch, resources: Resources, groups: Triple, local: Triple) -> Waves:
    workgroup, wave = np.divmod(np.arange(batch.waves)[:, None], batch.waves_per_workgroup)
    item = wave * batch.lanes + np.arange(batch.lanes)
    inputs: dict[int, Array] = {}
    for gpr, (flat, sizes) in enumerate(
        [(item, local), (batch.first_workgroup + workgroup, groups)]
    ):
        for axis, size in enumerate(sizes):
            inputs[register(gpr, axis)] = (flat // math.prod(sizes[:axis]) % size).astype(U32)
    launched = item < math.prod(local)
    return launch(batch, resources, launched, launched, inputs)
