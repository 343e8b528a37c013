"""Joins two LDS reads, or two writes, that share an address register into one instruction.

The two-address forms take any two offsets within 256 elements, or 256 strides of 64. Pairs that
lie further out share one new base, if that saves more than it costs.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from lanewise.backend.gcn.mir import SHARED, MBlock, MFunction, MInst, Operand, Virtual, fresh
from lanewise.isa.instruction import VCC, Imm
from lanewise.isa.targets import Feature

_ELEMENT_BYTES = {"ds_read_b32": 4, "ds_read_b64": 8, "ds_write_b32": 4, "ds_write_b64": 8}
_REACH = 256


class _Pair(NamedTuple):
    low: MInst
    high: MInst
    stride: int
    base: int


def pair_lds_accesses(function: MFunction) -> None:
    for block in function.blocks:
        pairs = [pair for run in _runs(block) for pair in _pair_up(run)]
        if pairs:
            _rewrite(function, block, pairs)


def _offset(access: MInst) -> int:
    return access.modifiers.get("offset", 0)


def _is_synchronising(access: MInst) -> bool:
    assert access.source is not None
    return bool(access.source.attr.volatile or access.source.attr.scope)


def _runs(block: MBlock) -> list[list[MInst]]:
    """Like accesses through one register, with no access between them that they might not pass."""
    runs: list[list[MInst]] = []
    unfinished: dict[tuple[str, Operand], list[MInst]] = {}
    for inst in block.instructions:
        if not (inst.loads | inst.stores) & SHARED:
            continue
        plain = inst.name in _ELEMENT_BYTES and not _is_synchronising(inst)
        key = inst.name, inst.uses[0] if plain else None
        if inst.stores:
            unfinished = {key: unfinished[key]} if key in unfinished else {}
        else:
            unfinished = {other: run for other, run in unfinished.items() if run[0].writes}
        if plain:
            if key not in unfinished or _offset(inst) in map(_offset, unfinished[key]):
                runs.append([])
                unfinished[key] = runs[-1]
            unfinished[key].append(inst)
    return runs


def _pair_up(run: list[MInst]) -> list[_Pair]:
    size, pairs = _ELEMENT_BYTES[run[0].name], []
    waiting = sorted((access for access in run if _offset(access) % size == 0), key=_offset)
    base = 0
    while len(waiting) > 1:
        low, high = waiting[:2]
        first, second = _offset(low), _offset(high)
        if first % (64 * size) == second % (64 * size) == 0 and second < _REACH * 64 * size:
            pairs.append(_Pair(low, high, size if second < _REACH * size else 64 * size, 0))
        elif second - first < _REACH * size:
            base = base if second - base < _REACH * size else first
            pairs.append(_Pair(low, high, size, base))
        else:
            del waiting[0]
            continue
        del waiting[:2]
    sharing = Counter(pair.base for pair in pairs)
    return [pair for pair in pairs if pair.base == 0 or sharing[pair.base] > 1]


def _rewrite(function: MFunction, block: MBlock, pairs: list[_Pair]) -> None:
    """A pair of reads takes the place of its first, and a pair of writes that of its last."""
    pair_of = {access: pair for pair in pairs for access in (pair.low, pair.high)}
    seen: set[_Pair] = set()
    bases: dict[tuple[Operand, int], Operand] = {}
    code = []
    for inst in block.instructions:
        pair = pair_of.get(inst)
        if pair is None:
            code.append(inst)
            continue
        if (pair in seen) == bool(inst.stores):
            address = inst.uses[0]
            if pair.base and (address, pair.base) not in bases:
                moved = bases[address, pair.base] = fresh(True, 1, inst.source)
                code += _add(function, moved, address, pair.base, inst)
            code.append(_joined(function, pair, bases.get((address, pair.base), address)))
        seen.add(pair)
    block.instructions = code


def _add(
    function: MFunction, total: Virtual, base: Operand, offset: int, user: MInst
) -> list[MInst]:
    if function.target.has(Feature.ADD_NO_CARRY):
        return [function.make("v_add_nc_u32", [total], [Imm(offset), base], user.source)]
    carry = fresh(False, 2)
    carry[0].fixed, carry[1].fixed = VCC, VCC + 1
    return [function.make("v_add_co_u32", [total, carry], [Imm(offset), base], user.source)]


def _joined(function: MFunction, pair: _Pair, address: Operand) -> MInst:
    low, high = pair.low, pair.high
    wide_stride = pair.stride > _ELEMENT_BYTES[low.name]
    joined = function.make(
        low.name.replace("_b", "2st64_b" if wide_stride else "2_b"),
        [Virtual(low.writes + high.writes)] if low.writes else [],
        [address, *low.uses[1:], *high.uses[1:]],
        low.source,
        offset0=(_offset(low) - pair.base) // pair.stride,
        offset1=(_offset(high) - pair.base) // pair.stride,
    )
    joined.effect, joined.loads, joined.stores = low.effect, low.loads, low.stores
    return joined
