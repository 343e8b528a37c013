"""Remarks. The text form reads their annotations, which mypyc would drop in `nodes`."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.errors import Location


@dataclass(frozen=True, slots=True)
class Remark:
    """A decision of the compiler that costs the user something, and what they could try."""

    kind: str
    location: Location | None
    message: str
    advice: str
