"""The hooks through which optional tools watch a dispatch."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise.emulator.translate.step import Step
    from lanewise.emulator.translate.transfer import Piece
    from lanewise.emulator.waves import Batch, Waves


class Observer:
    """Override what you need. Raising `Fault` stops the run as a check does."""

    def starting(self, batch: Batch) -> None:
        """A batch of workgroups is about to run."""

    def accessing(self, step: Step, waves: Waves, piece: Piece) -> None:
        """A vector memory or LDS instruction is about to touch `piece`."""

    def executed(self, step: Step, waves: Waves) -> None:
        """An instruction has just run."""
