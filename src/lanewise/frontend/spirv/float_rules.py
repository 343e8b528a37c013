"""Which liberties each float instruction may take.

Vulkan allows nearly all of them, until an execution mode or a decoration takes some back.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import Decoration, Mode
from lanewise.frontend.spirv.types import Decorations
from lanewise.ir import flags
from lanewise.ir.flags import PRECISION
from lanewise.ir.nodes import Module

SPECIALS = flags.NO_NAN | flags.NO_INF | flags.NO_SIGNED_ZERO

_FAST_MATH_BITS = {
    0x1: flags.NO_NAN,
    0x2: flags.NO_INF,
    0x4: flags.NO_SIGNED_ZERO,
    0x10: flags.FAST_MATH,
    0x10000: flags.CONTRACT,
    0x20000: flags.REASSOCIATE,
}


def _vulkan_defaults() -> dict[int, int]:
    return {16: flags.FAST_MATH, 32: flags.FAST_MATH, 64: flags.FAST_MATH & ~PRECISION}


@dataclass(slots=True)
class FloatRules:
    by_width: dict[int, int] = field(default_factory=_vulkan_defaults)
    flush_denormals: bool = True
    halves_round_to_even: bool = False  # Even when packing, where the default is toward zero.

    def flags_for(self, bits: int, decorations: Decorations) -> int:
        allowed = self.by_width.get(bits, 0)
        if Decoration.FAST_MATH_MODE in decorations:
            allowed = allowed & PRECISION | _from_mask(decorations[Decoration.FAST_MATH_MODE][0])
        return allowed & PRECISION if Decoration.NO_CONTRACTION in decorations else allowed


def read_float_rules(declared: Declarations, modes: list[list[int]]) -> FloatRules:
    rules = FloatRules()
    widths = rules.by_width
    for mode in modes:
        match mode:
            case [Mode.DENORM_PRESERVE, 32]:
                rules.flush_denormals = False
                widths[32] &= ~(flags.APPROXIMATE | flags.RECIPROCAL)
            case [Mode.DENORM_FLUSH, 16 | 64 as bits]:
                raise UnsupportedError(f"DenormFlushToZero is not supported for {bits} bits")
            case [Mode.SPECIALS_PRESERVE, bits]:
                widths[bits] &= ~SPECIALS
            case [Mode.ROUND_TO_EVEN, 16]:
                rules.halves_round_to_even = True
            case [Mode.ROUND_TO_ZERO, bits]:
                raise UnsupportedError(f"RoundingModeRTZ is not supported for {bits} bits")
            case [Mode.FAST_MATH_DEFAULT, type, mask]:
                bits = declared.types[type].number.bits
                widths[bits] = widths[bits] & PRECISION | _from_mask(declared.integer(mask))
            case [Mode.CONTRACTION_OFF]:
                widths.update({bits: allowed & PRECISION for bits, allowed in widths.items()})
    return rules


def make_precise(module: Module) -> None:
    for function in module.functions:
        for inst in function.instructions():
            inst.flags &= PRECISION | ~flags.FAST_MATH


def _from_mask(mask: int) -> int:
    allowed = 0
    for bit, licence in _FAST_MATH_BITS.items():
        allowed |= licence if mask & bit else 0
    return allowed & ~PRECISION
