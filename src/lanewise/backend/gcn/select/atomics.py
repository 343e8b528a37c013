"""The instruction for each atomic, and the order of its data."""

from __future__ import annotations

from lanewise.backend.gcn.mir import Operand, Virtual
from lanewise.backend.gcn.select.selector import Selector, dwords_of
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.types import B64
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import Feature, Target

_FAMILIES = {Space.GLOBAL: "global", Space.BUFFER: "buffer", Space.GENERIC: "flat"}
_VERBS = {"exchange": "swap", "compare_exchange": "cmpswap", "fadd": "add_f32"}
_NEW_COMPARE_STORE = "ds_cmpstore_b32"  # It takes the new value first; ds_cmpst takes it last.
# LDS spells each with a verb and a type letter.
_LDS_VERBS = {
    "add": ("add", "u"),
    "sub": ("sub", "u"),
    "and": ("and", "b"),
    "or": ("or", "b"),
    "xor": ("xor", "b"),
    "smin": ("min", "i"),
    "smax": ("max", "i"),
    "umin": ("min", "u"),
    "umax": ("max", "u"),
    "fadd": ("add", "f"),
    "fmin": ("min", "f"),
    "fmax": ("max", "f"),
    "exchange": ("wrxchg", "b"),
    "compare_exchange": ("cmpst", "b"),
}


def atomic_mnemonic(atomic: Inst, target: Target) -> str | None:
    """None if the target has no such instruction."""
    operation = atomic.attr.operation
    if atomic.op is ops.IMAGE_ATOMIC:
        family = "buffer" if atomic.attr.dimension is Dimension.BUFFER else "image"
    elif atomic.attr.space is Space.GLOBAL and not target.has(Feature.GLOBAL_INSTS):
        family = "buffer" if target.has(Feature.BUFFER_ADDR64) else "flat"
    else:
        family = _FAMILIES.get(atomic.attr.space, "ds")
    opcodes = opcode_table(target)
    if family == "ds":
        verb, letter = _LDS_VERBS[operation]
        verb = "cmpstore" if verb == "cmpst" and _NEW_COMPARE_STORE in opcodes else verb
        name = f"ds_{verb}{'_rtn' * _returns(atomic, family)}_{letter}{atomic.type.bits}"
    else:
        wide = atomic.type is B64 and family != "image"
        name = f"{family}_atomic_{_VERBS.get(operation, operation)}{'_x2' * wide}"
    return name if name in opcodes else None


def atomic_operands(
    s: Selector, atomic: Inst, family: str, values: list[Value]
) -> tuple[Virtual, list[Operand]]:
    """Where the old value goes, which is nowhere if it is unused, and the data operands."""
    returns = _returns(atomic, family)
    result = s.temps(True, dwords_of(atomic.type) * returns)
    if family == "ds":
        ordered = values[::-1] if _NEW_COMPARE_STORE in s.opcodes else values
        return result, [s.vector(value) for value in ordered]
    data = tuple(piece for value in reversed(values) for piece in s.pieces(value))
    if returns and family in ("buffer", "image"):
        result = s.copy_of(data, vector=True)
        return result, [result]
    return result, [s.vector(data)]


def _returns(atomic: Inst, family: str) -> bool:
    return bool(atomic.users) or (family == "ds" and atomic.attr.operation == "exchange")
