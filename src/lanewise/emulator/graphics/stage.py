"""What a batch of vertex or pixel waves is given by the fixed hardware, and what it sends back."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.vector import U32
from lanewise.emulator.waves import POISON

# Export targets. Colours start at 0.
DEPTH, NULL, POSITION, PRIMITIVE, PARAMETER = 8, 9, 12, 20, 32


class Export:
    """All that the batch has sent to one target."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.channels: dict[int, Array] = {}  # Shaped (waves, lanes).
        self.sent = np.zeros(shape, bool)

    def channel(self, number: int) -> Array:
        if number not in self.channels:
            self.channels[number] = np.full(self.sent.shape, POISON, U32)
        return self.channels[number]


@dataclass(slots=True)
class Stage:
    is_pixel: bool
    live: Array  # (waves, lanes): those that stand for a vertex, or for a covered pixel.
    targets: frozenset[int]  # Where the hardware is set up to receive exports.
    packed_targets: int = 0
    primitives: Array | None = None  # (waves, lanes): indices into `parameters`.
    parameters: Array | None = None  # (slots, 4, 3, primitives): the bits of P0, P10 and P20.
    ring: range = range(0)  # The addresses of the attribute ring.
    exports: dict[int, Export] = field(default_factory=dict)
    done: Array = field(init=False)  # For each wave, whether its last export has gone.
    survivors: Array = field(init=False)  # The live lanes that were on at that export.

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.exports.clear()
        self.done = np.zeros(len(self.live), bool)
        self.survivors = np.zeros_like(self.live)

    def export(self, target: int) -> Export:
        if target not in self.exports:
            self.exports[target] = Export(self.live.shape)
        return self.exports[target]

    def parameter(self, waves: Array, slot: int, channel: int, part: Array, m0: Array) -> Array:
        """The bits of P0, P10 or P20 for each lane's primitive."""
        if self.parameters is None or self.primitives is None or slot >= len(self.parameters):
            raise Fault(f"attr{slot} is not among the parameters that the shader is given")
        if np.count_nonzero(m0 != primitive_mask(waves)):
            raise lost_parameters()
        return self.parameters[slot, channel][part, self.primitives[waves]]

    def is_ring(self, addresses: Array) -> bool:
        return len(addresses) > 0 and int(addresses[0]) in self.ring


def lost_parameters(lane: int | None = None) -> Fault:
    return Fault("M0 does not hold the primitive mask, so the parameters cannot be found", lane)


def late_export(lane: int | None = None) -> Fault:
    return Fault("an export follows the one that was marked done", lane)


def primitive_mask(waves: Array) -> Array:
    """PRIM_MASK says where a wave's parameters are. Here it is a token that differs by wave."""
    return (0x5A000000 + 128 * waves[:, None]).astype(U32)
