"""Waves that step together on NumPy: their place in the program, and their view of memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from lanewise.emulator import atomics
from lanewise.emulator.graphics.stage import PARAMETER, POSITION, late_export
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.translate.spaces import flat_indices, stray_lds, stray_scratch
from lanewise.emulator.translate.transfer import Piece
from lanewise.emulator.vector import I64, U32, Type
from lanewise.emulator.vliw.machine import VALID, Space, Step, Table, Texturing, register_name
from lanewise.emulator.vliw.registers import Registers
from lanewise.emulator.vliw.resources import SLOTS, Resources
from lanewise.emulator.waves import Batch, Status
from lanewise.errors import ExecutionError


class Waves(Registers):
    step: Step  # The one that is running.

    def __init__(self, batch: Batch, resources: Resources, ids: Array, launched: Array) -> None:
        super().__init__(launched, batch.checks)
        self.batch = batch
        self.resources = resources
        self.ids = ids
        self.pc = 0
        self.status = Status.RUNNING
        self.steps = 0
        self.barrier = 0  # The address of the last one that it has reached.

    @property
    def lane(self) -> Array:
        return np.arange(self.shape[1], dtype=U32)[None]

    @property
    def wave(self) -> Array:
        return self.ids.astype(U32)[:, None]

    @property
    def place(self) -> tuple[int, None]:
        return self.pc, None

    def split(self, keys: Array) -> list[tuple[int, Waves]]:
        distinct = np.unique(keys).tolist()
        if len(distinct) == 1:
            return [(distinct[0], self)]
        parts = []
        for key in distinct:
            rows = np.flatnonzero(keys == key)
            part = self._like(self.ids[rows], self._launched[rows])
            part._take_rows(self, rows)
            parts.append((key, part))
        return parts

    def merged_with(self, others: list[Waves]) -> Waves:
        parts = [self, *others]
        ids = np.concatenate([part.ids for part in parts])
        whole = self._like(ids, np.concatenate([part._launched for part in parts]))
        whole.steps = max(part.steps for part in parts)
        whole._join(parts)
        return whole

    def _like(self, ids: Array, launched: Array) -> Waves:
        other = Waves(self.batch, self.resources, ids, launched)
        other.pc, other.steps, other.barrier = self.pc, self.steps, self.barrier
        return other

    def results(self, step: Step, row: int, lane: int) -> dict[str, int]:
        written = step.registers_written() if self.active[row, lane] else []
        return {register_name(n): self.value_in(n, row, lane) for n in written}

    def of_first_active(self, value: Array) -> Array:
        return np.take_along_axis(self.spread(value), self.active.argmax(1)[:, None], 1)

    def in_quad(self, value: Array, sources: tuple[int, ...]) -> Array:
        lanes = np.arange(self.shape[1])
        return self.spread(value).take(lanes & ~3 | np.array(sources)[lanes & 3], -1)

    def constant(self, buffer: int, dword: int) -> Array:
        return self.resources.constant(buffer, dword)

    def descriptor(self, table: Table, slot: int, index: Array, count: int) -> list[Array]:
        added = 0 if index is None else self.defined(index, self.active, "a slot's index")
        slots = np.minimum(np.full((1, 1), slot, I64) + added, SLOTS - 1)
        return [self.resources.words[table, slots, n] for n in range(count)]

    def _flat(self, value: Array, lanes: Array | slice) -> Array:
        """Of the real run. LDS and scratch keep no doubts."""
        return self.spread(value[0] if np.ndim(value) == 3 else value).reshape(-1)[lanes]

    @contextmanager
    def _accessing(
        self, space: Space, address: Array, size: int, enabled: Array
    ) -> Iterator[Piece]:
        batch, ids = self.batch, self.ids[:, None]
        storage: atomics.Space = batch.memory
        address = address.astype(I64)
        if space is not Space.GLOBAL:
            in_lds = space is Space.LDS
            limit = batch.lds_bytes if in_lds else batch.scratch_bytes
            # Compilers widen aligned loads, so a load from LDS has only to start inside.
            needed = 1 if in_lds and self.step.access == "reads" else size
            outside = enabled & (address + needed > limit)
            if outside.any():
                lane, stray = int(outside.argmax()), stray_lds if in_lds else stray_scratch
                raise stray(lane, size, int(self.spread(address).flat[lane]), limit)
            if in_lds:
                storage, base = batch.lds, ids // batch.waves_per_workgroup * batch.lds_stride
            else:
                storage, base = batch.scratch, (ids * batch.lanes + self.lane) * limit
            address = address + base
        lanes = flat_indices(enabled)
        piece = Piece(storage, lanes, self._flat(address, lanes), 0, size)
        try:
            for observer in batch.observers:
                observer.accessing(self.step, self, piece)
            yield piece
        except Fault as fault:
            raise Fault(fault.message, piece.lane(fault.element or 0)) from None

    def _in_lanes(self, values: Array, lanes: Array | slice) -> Array:
        whole = np.zeros(self.active.size, values.dtype)
        whole[lanes] = values
        return whole.reshape(self.shape)

    def load(
        self, space: Space, address: Array, dtype: Type, count: int, enabled: Array
    ) -> list[Array]:
        with self._accessing(space, address, count * dtype.itemsize, enabled) as piece:
            rows = piece.space.gather(piece.addresses, np.dtype((dtype, (count,))))
        return [self._in_lanes(column, piece.lanes) for column in rows.T]

    def store(self, space: Space, address: Array, values: list[Array], enabled: Array) -> None:
        if not enabled.any():
            return
        self.batch.stores += 1
        with self._accessing(space, address, len(values) * values[0].itemsize, enabled) as piece:
            rows = np.stack([self._flat(value, piece.lanes) for value in values], 1)
            piece.space.scatter(piece.addresses, rows)

    def update(
        self, space: Space, address: Array, operation: str, data: list[Array], enabled: Array
    ) -> Array:
        self.batch.stores += 1
        with self._accessing(space, address, 4, enabled) as piece:
            operands = (self._flat(value, piece.lanes) for value in data)
            found = atomics.apply(piece.space, piece.addresses, operation, *operands)
        return self._in_lanes(found, piece.lanes)

    def by_descriptor(
        self, words: list[Array], operands: list[Array], lanes: Array, execute: Texturing
    ) -> list[Array]:
        """A read with an undefined operand is made in each of the imagined runs too."""
        self.batch.stores += self.step.access != "reads"
        rows = np.concatenate([np.broadcast_to(word, (self.shape[0], 1)) for word in words], 1)
        operands = [self.spread(value) for value in operands]
        differs = any(v.ndim == 3 and ((v != v[0]) & lanes).any() for v in operands)
        results = np.zeros((4, 3 if differs else 1, self.active.size), U32)
        waiting = lanes.any(1)
        while waiting.any():
            chosen = rows[waiting.argmax()]
            alike = (rows == chosen).all(1)
            places = np.flatnonzero(lanes & alike[:, None])
            for world in range(results.shape[1]):
                given = [self._flat(v[world] if v.ndim == 3 else v, places) for v in operands]
                try:
                    answers = execute(self.batch.memory.window, chosen.tolist(), given)
                except ExecutionError as error:
                    raise Fault(error.message, int(places[0])) from error
                for result, answer in zip(results, answers, strict=False):
                    result[world, places] = answer
            waiting &= ~alike
        return list(results.reshape((4, 3, *self.shape) if differs else (4, *self.shape)))

    def parameter(self, slot: int, channel: int, which: int) -> Array:
        stage = self.batch.stage
        if stage is None or stage.parameters is None or slot >= len(stage.parameters):
            raise missing_parameter(slot)
        assert stage.primitives is not None
        return stage.parameters[slot, channel, which][stage.primitives[self.ids]]

    def export(self, target: int, channels: dict[int, Array], done: bool) -> None:
        stage = self.batch.stage
        if stage is None or (channels and target not in stage.targets):
            raise unwanted_export()
        if target < PARAMETER and stage.done[self.ids].any():
            raise late_export()
        export, active = stage.export(target), self.active
        live = active & self.get(VALID)
        export.sent[self.ids] |= active
        for at, value in channels.items():
            # Varyings, point sizes and clip distances may go unread.
            real = self.defined(value, live, "an export", -(target <= POSITION))
            channel = export.channel(at)
            channel[self.ids] = np.where(active, real, channel[self.ids])
        if done:
            stage.done[self.ids] = True
            stage.survivors[self.ids] = live


class Start(NamedTuple):
    """Each array has axes for workgroups, their waves and their lanes, of length 1 if all agree."""

    active: Array
    valid: Array
    inputs: dict[int, Array]  # By register.


def launch(batch: Batch, resources: Resources, start: Start) -> Waves:
    def by_wave(value: Array) -> Array:
        shape = (batch.workgroups, batch.waves_per_workgroup, value.shape[-1])
        return np.broadcast_to(value, shape).reshape(batch.waves, -1)

    waves = Waves(batch, resources, np.arange(batch.waves), by_wave(start.active))
    waves.put(VALID, by_wave(start.valid))
    for number, value in start.inputs.items():
        waves.write(number, by_wave(value))
    return waves


def missing_parameter(slot: int) -> Fault:
    return Fault(f"parameter {slot} is not among those that the shader is given")


def unwanted_export() -> Fault:
    return Fault("nothing is set up to receive this export")
