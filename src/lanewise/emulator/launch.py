"""What HSA sets up before a wave starts: the dispatch packet, scratch and the first registers."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lanewise.codeobject.program import Input
from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.memory import Array
from lanewise.emulator.mode import Mode
from lanewise.emulator.texture.descriptors import Bounds, BufferDescriptor
from lanewise.emulator.vector import U32
from lanewise.emulator.waves import (
    PRIVATE_APERTURE,
    SCRATCH_ADDRESS,
    SHARED_APERTURE,
    Batch,
    Waves,
    pack_mask,
)
from lanewise.isa.instruction import EXEC, FLAT_SCRATCH, TTMP0, VCC, VGPR0
from lanewise.isa.targets import Feature, Target

Triple = tuple[int, int, int]

_USER_INPUTS = list(Input)[:7]  # In the order of their bits in the code properties.
_SYSTEM_INPUT_BITS = {  # In COMPUTE_PGM_RSRC2.
    Input.GROUP_ID_X: 7,
    Input.GROUP_ID_Y: 8,
    Input.GROUP_ID_Z: 9,
    Input.GROUP_INFO: 10,
    Input.SCRATCH_WAVE_OFFSET: 0,
}
_GROUP_IDS = (Input.GROUP_ID_X, Input.GROUP_ID_Y, Input.GROUP_ID_Z)
_DYNAMIC_STACK_BYTES = 16384
_KERNEL_DISPATCH = 2


class Allocation(NamedTuple):
    vgprs: int
    sgprs: int


@dataclass(frozen=True, slots=True)
class KernelDescriptor:
    """Read from the bytes, as the hardware does, and not from the metadata."""

    lds_bytes: int
    fixed_scratch_bytes: int
    entry_offset: int
    resources1: int
    resources2: int
    properties: int

    @staticmethod
    def unpack(image: bytes, address: int) -> KernelDescriptor:
        return KernelDescriptor(*struct.unpack_from("<II8xq24xIIH", image, address))

    def lanes(self, target: Target) -> int:
        return 32 if 32 in target.wave_sizes and self.properties >> 10 & 1 else 64

    def allocation(self, target: Target) -> Allocation:
        vgprs = ((self.resources1 & 63) + 1) * (256 // self.lanes(target))
        if target.sgpr_file is None:
            return Allocation(vgprs, VCC)
        sgprs = ((self.resources1 >> 6 & 15) + 1) * 8
        return Allocation(vgprs, min(-(-sgprs // target.sgpr_granule) * target.sgpr_granule, VCC))

    @property
    def scratch_bytes(self) -> int:
        if not self.resources2 & 1:
            return 0
        size = self.fixed_scratch_bytes + _DYNAMIC_STACK_BYTES * (self.properties >> 11 & 1)
        return -(-size // 4) * 4

    @property
    def workgroup_processor(self) -> bool:
        return bool(self.resources1 >> 29 & 1)


@dataclass(frozen=True, slots=True)
class Launch:
    descriptor: KernelDescriptor
    target: Target
    entry: int
    groups: Triple
    local: Triple
    grid: Triple
    pointers: dict[Input, int]

    @property
    def mode(self) -> Mode:
        return Mode.at_launch(self.descriptor.resources1, self.target)

    def waves(self, batch: Batch) -> Waves:
        """All of the batch's waves, at the kernel's first instruction."""
        timing = Timing.at_launch(self.target)
        waves = Waves(batch, np.arange(batch.waves), self.entry, self.mode, timing)
        for number, value in self.registers(batch).items():
            shape = (batch.workgroups, batch.waves_per_workgroup, value.shape[2])
            waves.set(number, np.broadcast_to(value, shape).reshape(batch.waves, -1))
        waves.exec_changed()
        occupied = waves.active[:, 0]
        return waves if occupied.all() else waves.part(occupied.nonzero()[0])

    def registers(self, batch: Batch) -> dict[int, Array]:
        """Dwords by workgroup, wave and lane. An axis along which they are equal has length 1."""
        workgroup = np.arange(batch.workgroups)[:, None, None]
        wave = np.arange(batch.waves_per_workgroup)[:, None]
        group_id = _coordinates(batch.first_workgroup + workgroup, self.groups)
        # The last group along an axis is smaller if the grid ends within it.
        shape = [
            np.minimum(size, total - index * size) if total % size else size
            for size, total, index in zip(self.local, self.grid, group_id, strict=True)
        ]
        item = wave * batch.lanes + np.arange(batch.lanes)
        exists = item < shape[0] * shape[1] * shape[2]
        mask = pack_mask(exists.reshape(-1, batch.lanes)).reshape(*exists.shape[:-1], -1)
        values = {EXEC: mask[..., :1], EXEC + 1: mask[..., 1:] if batch.lanes == 64 else 0}
        dimensions = (self.descriptor.resources2 >> 11 & 3) + 1
        local_ids = _coordinates(item, shape)[:dimensions]
        if self.target.has(Feature.PACKED_LOCAL_IDS):
            local_ids = [sum(local_id << 10 * axis for axis, local_id in enumerate(local_ids))]
        values.update(enumerate(local_ids, VGPR0))
        values.update(self._sgprs(batch, group_id, workgroup, wave))
        return {number: np.array(value, ndmin=3).astype(U32) for number, value in values.items()}

    def _sgprs(
        self, batch: Batch, group_id: Sequence[Array], workgroup: Array, wave: Array
    ) -> dict[int, Array]:
        descriptor, target, waves = self.descriptor, self.target, batch.waves_per_workgroup
        user_count = descriptor.resources2 >> 1 & 31
        values = dict(enumerate(user_words(descriptor, target, batch, self.pointers)[:user_count]))
        wave_bytes = batch.lanes * batch.scratch_bytes
        system = {
            **dict(zip(_GROUP_IDS, group_id, strict=True)),
            Input.GROUP_INFO: (wave == 0) << 31 | wave << 20 | wave << 6 | waves,
            Input.SCRATCH_WAVE_OFFSET: (workgroup * waves + wave) * wave_bytes if wave_bytes else 0,
        }
        if target.has(Feature.ARCHITECTED_SCRATCH):
            values |= flat_scratch_words(system.pop(Input.SCRATCH_WAVE_OFFSET))
        if target.has(Feature.ARCHITECTED_GROUP_IDS):
            x, y, z = (system.pop(kind) for kind in _GROUP_IDS)
            values.update(enumerate((z << 16 | y, wave << 25, x), TTMP0 + 7))
        enabled = (kind for kind in system if descriptor.resources2 >> _SYSTEM_INPUT_BITS[kind] & 1)
        return values | {number: system[kind] for number, kind in enumerate(enabled, user_count)}


def user_words(
    descriptor: KernelDescriptor, target: Target, batch: Batch, pointers: dict[Input, int]
) -> list[int]:
    """What the user SGPRs hold."""
    has_flat_pointer = target.has(Feature.SCRATCH_INSTS)  # Else it is an offset and a size.
    values = pointers | {
        Input.SCRATCH_DESCRIPTOR: _scratch_descriptor(batch.lanes, target.generation),
        Input.DISPATCH_ID: 0,
        Input.FLAT_SCRATCH_INIT: SCRATCH_ADDRESS if has_flat_pointer else batch.scratch_bytes << 32,
        Input.SCRATCH_SIZE: batch.scratch_bytes,
    }
    return [
        values[kind] >> 32 * index & 0xFFFFFFFF
        for bit, kind in enumerate(_USER_INPUTS)
        if descriptor.properties >> bit & 1
        for index in range(kind.dwords)
    ]


def flat_scratch_words(offsets: Array) -> dict[int, Array]:
    address = SCRATCH_ADDRESS + offsets
    return {FLAT_SCRATCH: address & 0xFFFFFFFF, FLAT_SCRATCH + 1: address >> 32}


def _coordinates(index: Array, shape: Sequence[int] | Sequence[Array]) -> list[Array]:
    rest, x = np.divmod(index, shape[0])
    z, y = np.divmod(rest, shape[1])
    return [x, y, z]


def _scratch_descriptor(lanes: int, generation: int) -> int:
    descriptor = BufferDescriptor(
        base=SCRATCH_ADDRESS,
        swizzle_enable=1,
        records=0xFFFFFFFF,
        index_stride=int(math.log2(lanes // 8)),
        add_tid=1,
        oob_select=Bounds.NONE,
    )
    return int.from_bytes(descriptor.pack(generation), "little")


def dispatch_packet(
    local: Triple, grid: Triple, scratch_bytes: int, lds_bytes: int, kernel: int, arguments: int
) -> bytes:
    dimensions = max((axis + 1 for axis, size in enumerate(grid) if size > 1), default=1)
    sizes = (*local, *grid, scratch_bytes, lds_bytes)
    return struct.pack("<HH3H2x5IQQ16x", _KERNEL_DISPATCH, dimensions, *sizes, kernel, arguments)


def queue() -> bytes:
    """Kernels read only the apertures from it."""
    return struct.pack("<64xII184x", SHARED_APERTURE >> 32, PRIVATE_APERTURE >> 32)
