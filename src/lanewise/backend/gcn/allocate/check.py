"""Proves that every use of a temp finds that temp's value in its register.

This is regalloc2's symbolic checker. The state says which temps' current values each register
holds; a join keeps what all its predecessors agree on. It shares nothing with the allocator's
liveness, and runs when verification is on.
"""

from __future__ import annotations

from lanewise.backend.gcn.mir import COPY, UNDEFINED, MBlock, MFunction, MInst, Temp
from lanewise.errors import InternalError

State = dict[int, frozenset[Temp]]


def check_allocation(function: MFunction) -> None:
    wave_preds = function.wave_preds()
    for vector in (False, True):
        exits: dict[MBlock, State] = {}
        changed = True
        while changed:
            changed = False
            for block in function.blocks:
                preds = block.lane_preds if vector else wave_preds[block]
                known = [exits[pred] for pred in preds if pred in exits]
                if not known and block is not function.blocks[0]:
                    continue
                state = _meet(known)
                for inst in block.instructions:
                    _step(state, inst, vector, function.pinned)
                if exits.get(block) != state:
                    exits[block], changed = state, True


def _meet(states: list[State]) -> State:
    first, *rest = states or [{}]
    return {
        register: held.intersection(*(other.get(register, ()) for other in rest))
        for register, held in first.items()
    }


def _step(state: State, inst: MInst, vector: bool, pinned: list[Temp]) -> None:
    for temp in inst.reads:
        if (
            temp.vector == vector
            and temp not in pinned
            and temp not in state.get(temp.register, ())
        ):
            message = f"register allocation lost an operand of {inst.name}"
            raise InternalError(message, inst.location)
    for temp in inst.writes:
        if temp.vector != vector:
            continue
        if any(temp.register == holder.register and temp is not holder for holder in pinned):
            raise InternalError(f"{inst.name} overwrites spilled SGPRs", inst.location)
        for register, held in state.items():
            if inst.name == COPY and inst.reads[0] in held:
                state[register] = held | {temp}
            elif temp in held:
                state[register] = held - {temp}
        if inst.name == COPY:
            state[temp.register] = state[inst.reads[0].register]
        elif inst.name == UNDEFINED:
            state[temp.register] = state.get(temp.register, frozenset()) | {temp}
        else:
            state[temp.register] = frozenset({temp})
