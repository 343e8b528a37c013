"""What a dispatch, a wave and a call hold while they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from lanewise.ir.attributes import System, Variable
from lanewise.ir.nodes import Module, Value
from lanewise.ir.ops import Evaluator, Op

# The upper half of a 64-bit address numbers a region.
SHARED_REGION: Final = 1
PRIVATE_REGION: Final = 2
FIRST_GLOBAL_REGION: Final = 16
FIRST_ADDRESS: Final = 16  # In shared and private memory, so that no variable lies at null.

Lanes = list[int]
Column = list[Any]  # A value for each lane: bits, a tuple of them, or a handle.


class Fault(Exception):
    """The program did something undefined. The executor adds where."""


@dataclass(slots=True)
class Dispatch:
    module: Module
    wave_size: int
    steps_left: int
    evaluators: Mapping[Op, Evaluator]  # Stand-ins for the ops' own.
    sizes: dict[System, Sequence[int]] = field(default_factory=dict)
    arguments: bytearray = field(default_factory=bytearray)
    regions: dict[int, bytearray] = field(default_factory=dict)
    resources: dict[int, Sequence[Any]] = field(default_factory=dict)
    addresses: dict[Variable, int] = field(default_factory=dict)
    shared_bytes: int = FIRST_ADDRESS
    private_bytes: int = FIRST_ADDRESS

    def add_region(self, data: bytearray) -> int:
        number = FIRST_GLOBAL_REGION + len(self.regions)
        self.regions[number] = data
        return number << 32


@dataclass(slots=True)
class Wave:
    shared: bytearray
    private: list[bytearray]  # Each lane's stack.
    group: Sequence[int] = (0, 0, 0)
    number: int = 0
    depth: int = 0


class Frame(dict[Value, Column]):
    """The values of one call. A column appears when it is first touched."""

    __slots__ = ("addresses", "parameters", "results", "wave")

    def __init__(self, wave: Wave, parameters: Sequence[Column], results: Column) -> None:
        self.wave = wave
        self.parameters = parameters
        self.results = results
        self.addresses: dict[Variable, int] = {}

    def __missing__(self, value: Value) -> Column:
        column = self[value] = [getattr(value, "bits", 0)] * len(self.wave.private)
        return column


# Runs one instruction. A call or barrier returns an iterator that yields at each barrier.
Step = Callable[[Frame, Lanes], Iterator[None] | None]


def align_up(address: int, align: int) -> int:
    return -(-address // align) * align
