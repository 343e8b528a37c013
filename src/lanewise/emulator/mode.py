"""The MODE hardware register, which sets a wave's floating-point rules."""

from __future__ import annotations

from lanewise.emulator.rounding import Rounding
from lanewise.emulator.vector import F32, Type
from lanewise.isa.targets import Feature, Target

ROUNDING_FIELD = (0, 4)  # The first bit, and how many.
DENORMAL_FIELD = (4, 4)
_DX10_CLAMP = 1 << 8
_IEEE = 1 << 9
GPR_INDEXING_FIELD = (27, 1)


class Mode(int):
    __slots__ = ()

    @staticmethod
    def at_launch(resource_word: int, target: Target) -> Mode:
        """From COMPUTE_PGM_RSRC1 in the kernel descriptor."""
        float_mode = resource_word >> 12 & 0xFF
        clamp, ieee = resource_word >> 21 & 1, resource_word >> 23 & 1
        if not target.has(Feature.IEEE_MODE):
            clamp, ieee = 1, 0
        return Mode(float_mode | clamp * _DX10_CLAMP | ieee * _IEEE)

    def with_field(self, first: int, size: int, value: int) -> Mode:
        mask = ((1 << size) - 1) << first
        return Mode(self & ~mask | value << first & mask)

    def rounding(self, dtype: Type) -> Rounding:
        return Rounding(self >> (0 if dtype == F32 else 2) & 3)

    def flushes_inputs(self, dtype: Type) -> bool:
        return not self >> (4 if dtype == F32 else 6) & 1

    def flushes_results(self, dtype: Type) -> bool:
        return not self >> (5 if dtype == F32 else 7) & 1

    @property
    def clamps_nan_to_zero(self) -> bool:
        return bool(self & _DX10_CLAMP)

    @property
    def ieee(self) -> bool:
        return bool(self & _IEEE)

    @property
    def indexes_vgprs(self) -> bool:
        return bool(self >> GPR_INDEXING_FIELD[0] & 1)
