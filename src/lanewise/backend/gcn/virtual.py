"""Operands of several temps. They stand apart because mypyc cannot compile a tuple's subclass."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise.backend.gcn.mir import Temp


class Virtual(tuple["Temp", ...]):
    """Temps that must lie in consecutive registers."""

    __slots__ = ()


class Scattered(Virtual):
    """An image address, whose temps may lie anywhere."""

    __slots__ = ()
