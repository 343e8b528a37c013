"""The registers that the hardware fills for a vertex or a pixel shader."""

from __future__ import annotations

from lanewise.backend.gcn.mir import Temp, Virtual, fresh
from lanewise.interface import Interface
from lanewise.ir.attributes import Barycentric, System, SystemValue
from lanewise.isa.instruction import VGPR0
from lanewise.isa.targets import Feature, Target

# Each one's bit in SPI_PS_INPUT_ENA. Those enabled are packed from v0 in this order.
_PIXEL_INPUTS: dict[Barycentric | SystemValue, int] = {
    **{Barycentric(True, at): bit for bit, at in enumerate(("sample", "center", "centroid"))},
    **{Barycentric(False, at): bit for bit, at in enumerate(("sample", "center", "centroid"), 4)},
    **{SystemValue(System.FRAG_COORD, axis): 8 + axis for axis in range(4)},
    SystemValue(System.FRONT_FACING): 12,
    SystemValue(System.SAMPLE_ID): 13,
    SystemValue(System.SAMPLE_MASK): 14,
}
_PERSPECTIVE, _ANY_BARYCENTRIC, _POSITION_W = 0x7, 0x77, 1 << 11
_FIRST_USER_SGPR_OF_PRIMITIVE_SHADER = 8


class StageInputs:
    def __init__(self, interface: Interface, target: Target) -> None:
        self.wiring = interface.wiring
        self.is_pixel = interface.stage == "fragment"
        self.is_primitive = interface.stage == "vertex" and target.has(Feature.PRIMITIVE_SHADERS)
        self.first_user_sgpr = _FIRST_USER_SGPR_OF_PRIMITIVE_SHADER * self.is_primitive
        self.primitive_mask = fresh(False)
        self.wave_info, self.ring_offset, self.primitive = fresh(False), fresh(False), fresh(True)
        self.vectors: dict[Barycentric | SystemValue, Virtual] = {}
        self.vgprs = 0  # That the launch writes, read or not.
        self._places: list[tuple[Virtual, int]] = []
        if self.is_pixel:
            self.vectors = {key: fresh(True, 1 + (bit < 8)) for key, bit in _PIXEL_INPUTS.items()}
        elif interface.stage == "vertex":
            ids = (0, 3)
            if self.is_primitive:
                ids = (3, 4) if target.has(Feature.COMPACT_VERTEX_INPUTS) else (5, 8)
                self._places = [(self.wave_info, 3), (self.ring_offset, 5), (self.primitive, VGPR0)]
            for kind, number in zip((System.VERTEX_ID, System.INSTANCE_ID), ids, strict=True):
                self.vectors[SystemValue(kind)] = temps = fresh(True)
                self._places.append((temps, VGPR0 + number))

    def place(self, read: set[Temp]) -> list[tuple[Virtual, int]]:
        """The first register of each input that is read, but for the primitive mask."""
        places = self._place_pixel_inputs(read) if self.is_pixel else self._places
        return [(temps, register) for temps, register in places if not read.isdisjoint(temps)]

    def _place_pixel_inputs(self, read: set[Temp]) -> list[tuple[Virtual, int]]:
        assert self.wiring is not None
        wanted = (key for key, temps in self.vectors.items() if not read.isdisjoint(temps))
        enabled = sum(1 << _PIXEL_INPUTS[key] for key in wanted)
        # The hardware needs some barycentrics, and perspective ones to supply w.
        if not enabled & (_PERSPECTIVE if enabled & _POSITION_W else _ANY_BARYCENTRIC):
            enabled |= 1 << _PIXEL_INPUTS[Barycentric()]
        self.wiring.pixel_inputs, self.vgprs = enabled, 0
        places = []
        for key, temps in self.vectors.items():
            if enabled >> _PIXEL_INPUTS[key] & 1:
                places.append((temps, VGPR0 + self.vgprs))
                self.vgprs += len(temps)
        return places
