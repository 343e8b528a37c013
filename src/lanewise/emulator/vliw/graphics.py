"""Runs vertex and pixel shaders on a VLIW chip."""

from __future__ import annotations

from functools import partial

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.vliw import slots
from lanewise.emulator.dispatch import Options
from lanewise.emulator.graphics.pixels import Pixels, Shaded
from lanewise.emulator.graphics.shading import Name, Shading
from lanewise.emulator.graphics.stage import DEPTH, PARAMETER, POSITION, Stage
from lanewise.emulator.graphics.vertices import Vertices, collect_exports, vertex_name
from lanewise.emulator.memory import Array
from lanewise.emulator.vector import F32, U32, bits
from lanewise.emulator.vliw.executor import Executor, checked_code
from lanewise.emulator.vliw.machine import register
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Start, launch
from lanewise.emulator.waves import Batch
from lanewise.interface import Wiring


class VliwShading(Shading):
    def __init__(
        self,
        code: CodeObject,
        loaded: LoadedKernel,
        resources: Resources,
        options: Options,
        items: int,
    ) -> None:
        kernel = loaded.kernel
        lanes, scratch_bytes = code.target.default_wave, kernel.scratch_bytes
        super().__init__(code, loaded, resources.memory, options, items, lanes, scratch_bytes)
        self._resources = resources
        translated = checked_code(code, loaded, resources, options.checks)
        self._executor = Executor(code, translated, options.step_budget, self._who)

    def shade_vertices(self, vertex_ids: Array, instance_ids: Array) -> Vertices:
        shaded = Vertices.blank(self.wiring, len(vertex_ids))
        exported = dict(enumerate(shaded.positions, POSITION))
        exported.update(enumerate(shaded.parameters, PARAMETER))
        self._name = partial(vertex_name, vertex_ids, instance_ids)
        for lanes in self.batches(len(vertex_ids)):
            live = self.by_wave(np.ones(lanes.stop - lanes.start, bool))
            inputs = {register(0, 0): vertex_ids[lanes], register(0, 3): instance_ids[lanes]}
            batch = self._run(Stage(False, live, frozenset(exported)), lanes, live, inputs)
            collect_exports(self, batch, lanes, exported)
        return shaded

    def shade_pixels(self, pixels: Pixels, parameters: Array, name: Name) -> Shaded:
        shaded, self._name = Shaded(np.zeros(len(pixels.covered), bool), {}), name
        inputs = _pixel_inputs(self.wiring, pixels, parameters)
        for lanes in self.batches(len(pixels.covered)):
            covered = self.by_wave(pixels.covered[lanes])
            primitives = self.by_wave(pixels.primitive[lanes])
            stage = Stage(True, covered, frozenset(range(DEPTH + 1)), 0, primitives, parameters)
            quads = self.by_wave(np.ones(lanes.stop - lanes.start, bool))
            batch = self._run(stage, lanes, quads, {n: value[lanes] for n, value in inputs.items()})
            shaded.collect(self, batch, lanes)
        return shaded

    def _run(self, stage: Stage, lanes: slice, active: Array, inputs: dict[int, Array]) -> Batch:
        batch = self._batch(stage, lanes.start)
        registers = {n: self.by_wave(value.astype(U32))[:, None] for n, value in inputs.items()}
        start = Start(active[:, None], stage.live[:, None], registers)

        def on_numpy() -> None:
            stage.reset()
            for observer in batch.observers:
                observer.starting(batch)
            self._executor.run(launch(batch, self._resources, start))

        def natively() -> None:
            stage.reset()
            self._executor.native(self._resources).run(batch, start, batch.workgroups)

        with np.errstate(all="ignore"):
            self._choice.run(self.memory, self._executor, on_numpy, natively)
        self._require_done(batch, stage)
        return batch

    def _who(self, batch: Batch, wave: int, lane: int) -> str:
        return self._name((batch.first_workgroup + wave) * self.lanes + lane)


def _pixel_inputs(wiring: Wiring, pixels: Pixels, parameters: Array) -> dict[int, Array]:
    """By register. The one sample is at the centre, as is the centroid."""
    inputs: dict[int, Array] = {}
    for gpr, mode in enumerate(wiring.interpolation):
        i, j = (pixels.linear if mode.startswith("linear") else pixels.perspective).astype(F32)
        for channel, table in enumerate(parameters[gpr]):
            p0, p10, p20 = table.view(F32)[:, pixels.primitive]
            inputs[register(gpr, channel)] = bits(p0 if mode == "flat" else p0 + i * p10 + j * p20)
    floats = {
        **{slots.PERSPECTIVE + point: pixels.perspective for point in range(3)},
        **{slots.LINEAR + point: pixels.linear for point in range(3)},
        **{slots.POSITION + axis: [value] for axis, value in enumerate(pixels.position)},
        slots.FACE: [np.where(pixels.front_facing, 1.0, -1.0)],
    }
    for bit, home in slots.pixel_input_homes(wiring).items():
        values = [pixels.covered & (bit == slots.COVERAGE)]
        if bit in floats:
            values = [bits(value.astype(F32)) for value in floats[bit]]
        inputs.update(enumerate(values, register(*home)))
    return inputs
