"""The numbered slots and launch registers that a shader's interface stands for.

The compiler and the runtime both work them out from the interface, so none is stored.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lanewise.interface import Binding, Interface, Kind, Wiring

ARGUMENT_BUFFER = 0  # A constant buffer.
GLOBAL_RAT = 0
# Fetch resources with a stride of one byte. LLVM also reads the arguments through resource 0.
GLOBAL_RESOURCE, CODE_RESOURCE, ARGUMENT_RESOURCE = 1, 2, 3
RETURN_RESOURCE = 160  # Plus a RAT's number: the dwords that its atomics return.

CONSTANT_BUFFERS, RESOURCES, SAMPLERS, RATS = 16, 160, 18, 12

POSITION_EXPORT, DEPTH_EXPORT = 60, 61
CONSTANT_DATA = "hidden_constant_data"

# Bits of `Wiring.pixel_inputs`. Each kind of barycentrics has three: sample, centre and centroid.
PERSPECTIVE, LINEAR, POSITION, FACE, SAMPLE_ID, COVERAGE = 0, 4, 8, 12, 13, 14

_FETCHED = (
    Kind.CONSTANT_BUFFER,
    Kind.STORAGE_BUFFER,
    Kind.TYPED_BUFFER,
    Kind.IMAGE,
    Kind.SAMPLED_IMAGE,
)


class Bound(NamedTuple):
    """One descriptor."""

    binding: int  # An index into `Interface.bindings`.
    element: int = 0  # Of an array of descriptors.


class Slots(NamedTuple):
    """A descriptor is missing where its binding is unused or unsized, or the slots ran out."""

    constant_buffers: dict[Bound, int]
    resources: dict[Bound, int]
    samplers: dict[Bound, int]
    rats: dict[Bound, int]


def assign_slots(interface: Interface) -> Slots:
    used = [(index, binding) for index, binding in enumerate(interface.bindings) if binding.used]

    def of_kind(*kinds: Kind) -> list[tuple[int, Binding]]:
        return [(index, binding) for index, binding in used if binding.kind in kinds]

    # RATs take the place of colour buffers.
    colors = [output.location for output in interface.outputs if interface.stage == "fragment"]
    first_rat = max([GLOBAL_RAT, *colors]) + 1
    return Slots(
        _number(of_kind(Kind.CONSTANT_BUFFER), ARGUMENT_BUFFER + 1, CONSTANT_BUFFERS),
        _number(of_kind(*_FETCHED), ARGUMENT_RESOURCE + 1, RESOURCES),
        _number(of_kind(Kind.SAMPLER, Kind.SAMPLED_IMAGE), 0, SAMPLERS),
        _number((pair for pair in of_kind(*_FETCHED) if pair[1].writable), first_rat, RATS),
    )


def _number(bindings: Iterable[tuple[int, Binding]], first: int, end: int) -> dict[Bound, int]:
    descriptors = (
        Bound(index, element)
        for index, binding in bindings
        for element in range(1 if binding.count is None else binding.count)
    )
    return dict(zip(descriptors, range(first, end), strict=False))


def pixel_input_homes(wiring: Wiring) -> dict[int, tuple[int, int]]:
    """The GPR and channel for each bit set in `pixel_inputs`. A barycentric j follows its i."""
    enabled = [bit for bit in range(COVERAGE + 1) if wiring.pixel_inputs >> bit & 1]
    pairs = [bit for bit in enabled if bit < POSITION]
    homes = {bit: (index // 2, index % 2 * 2) for index, bit in enumerate(pairs)}
    register = len(wiring.interpolation) + (len(pairs) + 1) // 2
    position = {POSITION + axis: axis for axis in range(4)}
    for channels in (position, {FACE: 0, COVERAGE: 2}, {SAMPLE_ID: 3}):
        here = {bit: (register, channel) for bit, channel in channels.items() if bit in enabled}
        homes |= here
        register += bool(here)
    return homes


def constant_data_symbol(interface: Interface) -> str:
    """The hidden argument `CONSTANT_DATA` holds this symbol's address in global memory."""
    return f"__constants_{interface.entry}"
