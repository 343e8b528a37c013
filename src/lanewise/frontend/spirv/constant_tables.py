"""Finds the variables that only ever hold one constant array.

SPIR-V cannot index a constant by a variable, so compilers copy it into a variable first. Left
as it is, each lane would write the whole table to scratch memory.
"""

from __future__ import annotations

from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import Storage
from lanewise.frontend.spirv.types import Form

SMALLEST_TABLE = 5  # Scalars. For fewer, selects are cheaper than a load.

_CHAINS = ("AccessChain", "InBoundsAccessChain")
# Their operands are literals or plain values, or they only read.
_HARMLESS = frozenset(
    ("Load", "Line", "CompositeExtract", "CompositeInsert", "VectorShuffle", "Switch")
)


def find_constant_tables(declared: Declarations) -> dict[int, int]:
    """The id of the constant in each such variable, by the variable's id."""
    arrays = {
        id
        for id, values in declared.constants.items()
        if len(values) >= SMALLEST_TABLE and declared.type_of[id].form is Form.ARRAY
    }
    if not arrays:
        return {}
    roots = {id: id for id, found in declared.variables.items() if found.storage == Storage.PRIVATE}
    written: dict[int, set[int | None]] = {id: set() for id in roots}  # None is anything else.
    for id in roots:
        if (initializer := declared.variables[id].initializer) is not None:
            written[id].add(initializer)
    for body in declared.binary.functions.values():
        for block in body.blocks.values():
            for name, operands in block:
                if name not in _HARMLESS:
                    _note_uses(declared, name, operands, roots, written)
    only = {id: next(iter(values)) for id, values in written.items() if len(values) == 1}
    return {id: value for id, value in only.items() if value is not None and value in arrays}


def _note_uses(
    declared: Declarations,
    name: str,
    operands: list[int],
    roots: dict[int, int],
    written: dict[int, set[int | None]],
) -> None:
    if name == "Variable":
        roots[operands[1]] = operands[1]
        written[operands[1]] = set(operands[3:])
    elif name in _CHAINS:
        if operands[2] in roots:
            roots[operands[1]] = roots[operands[2]]
    elif name == "Store" and operands[0] in written:
        written[operands[0]].add(operands[1])
    elif name != "ExtInst":
        for id in roots.keys() & operands:
            written[roots[id]].add(None)
    elif not declared.instruction_sets[operands[2]].startswith("NonSemantic."):
        for id in roots.keys() & operands[4:]:
            written[roots[id]].add(None)
