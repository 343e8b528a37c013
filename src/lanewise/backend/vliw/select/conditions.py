"""Booleans: comparisons, selects, and the tests of branches."""

from __future__ import annotations

from lanewise.backend.vliw.mir import Part
from lanewise.backend.vliw.select.selector import Handlers, Selector, as_sources
from lanewise.ir.nodes import Value


def predicate(s: Selector, condition: Value, holds: bool) -> Part:
    """A PRED_SET that keeps the lanes in which the condition is `holds`."""
    opcode = "PRED_SETNE_INT" if holds else "PRED_SETE_INT"
    return Part(opcode, None, as_sources([s.atom(condition), 0]))


HANDLERS: Handlers = {}
