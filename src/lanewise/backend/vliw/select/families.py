"""The handler of each op."""

from __future__ import annotations

from lanewise.backend.vliw.select import (
    conditions,
    floats,
    integers,
    memory,
    scratch,
    stages,
    textures,
)
from lanewise.backend.vliw.select.selector import Handlers

HANDLERS: Handlers = {
    **conditions.HANDLERS,
    **integers.HANDLERS,
    **floats.HANDLERS,
    **memory.HANDLERS,
    **scratch.HANDLERS,
    **stages.HANDLERS,
    **textures.HANDLERS,
}
