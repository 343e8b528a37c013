"""The simplifications that are not rules, because they hold for whole families of ops."""

from __future__ import annotations

from lanewise.analysis.known_bits import KnownBits
from lanewise.ir import ops
from lanewise.ir.builder import fold
from lanewise.ir.nodes import (
    CONSTANT,
    UNDEFINED,
    Const,
    Inst,
    Value,
    const,
    undef,
)

MAX_WEB = 6

_SPREADS_UNDEFINED = (ops.NOT, ops.FNEG, ops.TRUNC, ops.HIGH, ops.EXTRACT)
_SAME_IN_EVERY_LANE = (ops.READ_FIRST, ops.READ_LANE, ops.REDUCE, ops.BALLOT)


def fold_undefined(inst: Inst) -> Value | None:
    """An undefined argument may have any value: a select takes its other one, and the rest zero."""
    op, args = inst.op, inst.args
    if op is ops.SELECT:
        return args[2] if args[1].op is UNDEFINED else args[1]
    if op in _SPREADS_UNDEFINED:
        return undef(inst.type)
    if op.evaluator is not None and op is not ops.PTRADD:
        inst.set_args([const(arg.type, 0) if arg.op is UNDEFINED else arg for arg in args])
    return None


def fold_phi(phi: Inst, known: KnownBits) -> Value | None:
    """The one value that a phi can have, looking through the phis that only pass it round."""
    only = None
    web = [phi]
    for member in web:
        for arg in member.args:
            if arg is only or arg in web:
                continue
            if isinstance(arg, Inst) and arg.op is ops.PHI and len(web) < MAX_WEB:
                web.append(arg)
            elif only is None and arg.op is not ops.PHI:
                only = arg
            else:
                return _direct_value(phi, known)
    return only or undef(phi.type)


def _direct_value(phi: Inst, known: KnownBits) -> Value | None:
    values = {arg: None for arg in phi.args if arg is not phi}
    if len(values) == 2 and undef(phi.type) in values:
        (value,) = (arg for arg in values if arg.op is not UNDEFINED)
        return value if _available(value, phi, known) else None
    return next(iter(values)) if len(values) == 1 else None


def _available(value: Value, phi: Inst, known: KnownBits) -> bool:
    if not isinstance(value, Inst):
        return True
    tree = known.dominators
    reachable = value.block in tree.position and phi.block in tree.position
    return reachable and value.block is not phi.block and tree.dominates(value.block, phi.block)


def fold_choice(inst: Inst, flush: bool) -> tuple[Inst, list[Const]] | None:
    """If all that varies is a select or a phi of constants: it, and the result for each one."""
    choice = None
    for arg in inst.args:
        if arg.op is not CONSTANT:
            if (arg.op is not ops.SELECT and arg.op is not ops.PHI) or choice not in (None, arg):
                return None
            choice = arg
    if not isinstance(choice, Inst) or (len(choice.users) > 1 and inst.type.bits > 1):
        return None
    if inst.type.bits > (choice.type.bits if choice.op is ops.PHI else max(choice.type.bits, 32)):
        return None
    results = []
    for option in choice.args[choice.op is ops.SELECT :]:
        result = fold(inst.op, inst.type, [option if a is choice else a for a in inst.args], flush)
        if result is None:
            return None
        results.append(result)
    return choice, results


def fold_wave(inst: Inst) -> Value | None:
    """A lane read of what all lanes agree on. Within one block, the same lanes run both."""
    source = inst.args[0]
    if not isinstance(source, Inst):
        return source
    agreed = source.op in _SAME_IN_EVERY_LANE and not (source.attr and source.attr.cluster)
    return source if agreed and source.block is inst.block else None
