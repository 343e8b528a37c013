"""What each arithmetic instruction computes, written once against `emulator.vector`."""

from lanewise.emulator.semantics import derived, scalar
from lanewise.emulator.semantics.table import OPERATIONS

__all__ = ["OPERATIONS", "derived", "scalar"]
