"""Runs one kernel over a grid of workgroups, on Evergreen or later."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.choice import Choice
from lanewise.emulator.counts import Counts
from lanewise.emulator.dispatch import Options, run_grid, validate
from lanewise.emulator.launch import Triple
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.executor import Executor, checked_code
from lanewise.emulator.vliw.machine import register
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Start, Waves, launch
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
    whole = Batch(
        memory=resources.memory,
        code_base=0,
        checks=options.checks,
        lanes=lanes,
        first_workgroup=0,
        workgroups=math.prod(groups),
        waves_per_workgroup=-(-math.prod(local) // lanes),
        lds_bytes=lds_bytes,
        scratch_bytes=kernel.scratch_bytes,
        workgroup_processor=False,
        observers=options.observers,
    )
    choice = Choice(options, code_object, loaded, math.prod(grid))
    start = partial(_start, groups, local)

    def waves(batch: Batch) -> Waves:
        return launch(batch, resources, start(batch))

    native = partial(executor.native, resources)
    with np.errstate(all="ignore"):
        return run_grid(whole, loaded, choice, executor, waves, native, start)


def _start(groups: Triple, local: Triple, batch: Batch) -> Start:
    workgroup = batch.first_workgroup + np.arange(batch.workgroups).reshape(-1, 1, 1)
    item = np.arange(batch.waves_per_workgroup * batch.lanes).reshape(1, -1, batch.lanes)
    inputs = {
        register(gpr, axis): (flat // math.prod(sizes[:axis]) % size).astype(U32)
        for gpr, (flat, sizes) in enumerate([(item, local), (workgroup, groups)])
        for axis, size in enumerate(sizes)
    }
    launched = item < math.prod(local)
    return Start(launched, launched, inputs)
