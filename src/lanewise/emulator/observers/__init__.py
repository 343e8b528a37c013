"""The hooks through which optional tools watch a dispatch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from lanewise.emulator.memory import Array
    from lanewise.emulator.translate.transfer import Piece
    from lanewise.emulator.waves import Batch, Status


class Step(Protocol):
    """An instruction, or a VLIW packet."""

    name: str
    address: int

    @property
    def instruction(self) -> Any: ...

    @property
    def is_barrier(self) -> bool: ...

    @property
    def access(self) -> str:
        """Whether it "reads", "writes" or "updates" any memory that it touches."""


class Waves(Protocol):
    batch: Batch
    ids: Array
    active: Array
    status: Status

    def spread(self, value: Array) -> Array: ...

    def results(self, step: Any, row: int, lane: int) -> dict[str, int]:
        """The bits of each register that the step has just written, by its name."""


class Observer:
    """Override what you need. Raising `Fault` stops the run as a check does."""

    def starting(self, batch: Batch) -> None:
        """A batch of workgroups is about to run."""

    def accessing(self, step: Step, waves: Waves, piece: Piece) -> None:
        """A vector memory or LDS instruction is about to touch `piece`."""

    def executed(self, step: Step, waves: Waves) -> None:
        """An instruction has just run."""
