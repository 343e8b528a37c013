"""Settles which temps must be neighbours.

Afterwards each temp is in at most one family, and every wide operand is a slice of a family,
suitably aligned. An operand that conflicts with the families so far gets new temps, and copies.
"""

from __future__ import annotations

from lanewise.backend.gcn.mir import MFunction, MInst, Operand, Scattered, Temp, Virtual, copy


def alignment(temps: Virtual) -> int:
    return 1 if temps[0].vector else min(1 << (len(temps) - 1).bit_length(), 4)


def form_families(function: MFunction) -> list[Virtual]:
    families = _Families()
    for inst in function.instructions():
        for operand in inst.defs if len(inst.writes) > 1 else ():
            families.admit(operand)
    for block in function.blocks:
        settled = []
        for inst in block.instructions:
            if _has_wide_operand(inst):
                settled += families.settle(inst)
            else:
                settled.append(inst)
        block.instructions = settled
    return families.all


def _has_wide_operand(inst: MInst) -> bool:
    for operand in inst.uses + inst.defs:
        if isinstance(operand, Virtual) and len(operand) > 1:
            return True
    return False


class _Families:
    def __init__(self) -> None:
        self.all: list[Virtual] = []
        self._place: dict[Temp, tuple[Virtual, int]] = {}

    def admit(self, operand: Operand) -> bool:
        """Whether the operand can stay as it is. It founds a family if its temps are free to."""
        if not isinstance(operand, Virtual) or isinstance(operand, Scattered) or len(operand) < 2:
            return True
        if operand[0] in self._place:
            family, index = self._place[operand[0]]
            return family[index : index + len(operand)] == operand and not index % alignment(
                operand
            )
        if len(set(operand)) < len(operand) or any(temp in self._place for temp in operand):
            return False
        first = operand[0].fixed
        if any(t.fixed != (None if first is None else first + i) for i, t in enumerate(operand)):
            return False
        if (first or 0) % alignment(operand) or len({temp.whole_wave for temp in operand}) > 1:
            return False
        self.all.append(operand)
        self._place.update((temp, (operand, index)) for index, temp in enumerate(operand))
        return True

    def settle(self, inst: MInst) -> list[MInst]:
        stand_ins: dict[Operand, Operand] = {}
        before, after = [], []
        for operand in (*inst.uses, *inst.defs):
            if self.admit(operand) or operand in stand_ins:
                continue
            assert isinstance(operand, Virtual)
            stand_ins[operand] = twins = Virtual(temp.twin() for temp in operand)
            for twin in twins:
                twin.whole_wave = any(temp.whole_wave for temp in operand)
            self.admit(twins)
            for twin, temp in zip(twins, operand, strict=True):
                if temp in inst.reads:
                    before.append(copy(twin, temp, inst.source))
                if operand in inst.defs:
                    after.append(copy(temp, twin, inst.source))
        if not stand_ins:
            return [inst]
        defs, uses = ([stand_ins.get(o, o) for o in side] for side in (inst.defs, inst.uses))
        return [*before, inst.with_operands(defs, uses), *after]
