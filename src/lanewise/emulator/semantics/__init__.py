"""What each arithmetic instruction computes, written once against `emulator.vector`."""

from lanewise.emulator.semantics import compare, convert, division, floating, integer, scalar
from lanewise.emulator.semantics.table import OPERATIONS

__all__ = ["OPERATIONS", "compare", "convert", "division", "floating", "integer", "scalar"]
