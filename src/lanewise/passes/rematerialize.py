"""Computes cheap values again where they are used, if keeping them would cost occupancy.

Value numbering shares a result however far apart its uses are. Where that crowds the registers,
a value that a few instructions can make from constants, uniform values and others that stay live
anyway is made again in each block that needs it. Nothing changes unless a wave is gained.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from lanewise.analysis.cost import cost
from lanewise.analysis.pressure import Pressure
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.clone import copy_of
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.isa.occupancy import occupancy, vgpr_limit
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import remove_dead_code

_MOST_COST = 3  # Instructions, for one value.
_HEADROOM = 4  # VGPRs that selection and allocation add to the estimate.
_ROUNDS = 6


class _Recipe(NamedTuple):
    steps: list[Inst]  # Each after those that it needs; the value itself is last.
    leaves: list[Inst]  # The divergent values that it reads.


def rematerialize(function: Function, context: PassContext) -> bool:
    changed = False
    for _ in range(_ROUNDS if len(function.blocks) > 1 else 0):
        if not _relieve_peak(function, context):
            break
        remove_dead_code(function, context)
        changed = True
    return changed


def _relieve_peak(function: Function, context: PassContext) -> bool:
    uniformity = Uniformity(function)
    options, width = context.options, context.dwords_per_vgpr
    pressure = Pressure(function, uniformity, bool(options.target.vliw))
    peak, crowded = max(
        ((pressure.peak(block), block) for block in function.blocks), key=lambda pair: pair[0]
    )
    waves = occupancy(options.target, options.wave_size, -(-(peak + _HEADROOM) // width)).waves
    excess = peak + _HEADROOM - width * context.vgprs_at_full_occupancy
    if excess <= 0:
        return False
    live = pressure.live_in(crowded)
    recipes = {
        inst: recipe
        for inst in function.instructions()
        if inst in live
        and all(user.block is not crowded for user in inst.users)
        and (recipe := _recipe(inst, live, pressure))
    }
    chosen, freed = _choose(recipes, live, pressure, excess)
    needed = peak + _HEADROOM - width * vgpr_limit(options.target, options.wave_size, waves + 1)
    if freed < max(min(needed, excess), 1):
        return False
    for inst in chosen:
        _repeat_at_uses(inst, recipes[inst])
    return True


def _recipe(value: Inst, live: set[Inst], pressure: Pressure) -> _Recipe | None:
    """Go back through what only serves this value, as far as it stays cheap."""
    steps, leaves, spent = [], [], 0
    pending = [value]
    while pending:
        inst = pending.pop()
        is_own = inst is value or (inst not in live and len(inst.users) == 1)
        if is_own and inst.op.evaluator and spent + cost(inst) <= _MOST_COST:
            spent += cost(inst)
            steps.append(inst)
            pending += [a for a in inst.args if isinstance(a, Inst) and pressure.weight(a)]
        else:
            leaves.append(inst)
    return _Recipe(list(dict.fromkeys(reversed(steps))), leaves) if steps else None


def _choose(
    recipes: dict[Inst, _Recipe], live: set[Inst], pressure: Pressure, excess: int
) -> tuple[list[Inst], int]:
    """The cheapest first. A leaf that is not live yet must serve several values to be worth it."""
    sharing = Counter(leaf for recipe in recipes.values() for leaf in set(recipe.leaves))
    chosen: dict[Inst, None] = {}
    kept: set[Inst] = set()
    freed = 0
    for inst in sorted(recipes, key=lambda inst: len(recipes[inst].steps) * len(inst.users)):
        leaves = set(recipes[inst].leaves)
        new = leaves - live - kept
        if inst in kept or not leaves.isdisjoint(chosen) or any(sharing[leaf] < 2 for leaf in new):
            continue
        chosen[inst] = None
        kept |= leaves
        freed += pressure.weight(inst) - sum(map(pressure.weight, new))
        if freed >= excess:
            break
    return list(chosen), freed


def _repeat_at_uses(value: Inst, recipe: _Recipe) -> None:
    users: dict[Block, list[Inst]] = {}
    for user in value.users:
        if user.block is not value.block and user.op is not ops.PHI:
            users.setdefault(user.block, []).append(user)
    for block, inside in users.items():
        first = next(inst for inst in block if inst in inside)
        copies: dict[Value, Value] = {}
        for step in recipe.steps:
            copies[step] = block.insert(copy_of(step, [copies.get(a, a) for a in step.args]), first)
        for user in inside:
            user.set_args([copies[value] if arg is value else arg for arg in user.args])
