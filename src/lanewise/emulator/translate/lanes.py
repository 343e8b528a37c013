"""Moves between lanes, and between registers that M0 chooses."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from lanewise.emulator.memory import Array
from lanewise.emulator.translate.step import Binder, Reader, Run, Step, nothing
from lanewise.emulator.vector import U32, U64, UNSIGNED, reverse_bits
from lanewise.emulator.waves import Waves, first_lane, from_lanes, members, pack_mask, to_lanes
from lanewise.isa.instruction import M0, NULL, VGPR0, Reg

_NO_LANE = -1


@cache
def _dpp_sources(control: int, lanes: int) -> Array | None:
    """The lane that each lane reads, or _NO_LANE. None if there is no such control."""
    lane = np.arange(lanes)
    if control < 0x100:
        return lane & ~3 | control >> 2 * (lane & 3) & 3
    row, column, amount = lane & ~15, lane & 15, control & 15
    within_rows = {
        0x100: column + amount,
        0x110: column - amount,
        0x120: column - amount & 15,
        0x150: column * 0 + amount,
        0x160: column ^ amount,
    }
    if control - amount in within_rows:
        source = within_rows[control - amount]
        return np.where((source >= 0) & (source < 16), row + source, _NO_LANE)
    return {
        0x130: np.where(lane + 1 < lanes, lane + 1, _NO_LANE),
        0x134: (lane + 1) % lanes,
        0x138: lane - 1,
        0x13C: (lane - 1) % lanes,
        0x140: lane ^ 15,
        0x141: lane ^ 7,
        0x142: row - 1,
        0x143: np.where(lane >= 32, 31, _NO_LANE),
    }.get(control)


def _dpp_pattern(step: Step) -> Array | None:
    if "dpp8" in step.modifiers:
        lane = np.arange(step.lanes)
        return lane & ~7 | step.modifiers["dpp8"] >> 3 * (lane & 7) & 7
    if "dpp_ctrl" not in step.modifiers:
        return None
    sources = _dpp_sources(step.modifiers["dpp_ctrl"], step.lanes)
    return step.unsupported("this DPP control") if sources is None else sources


def _readable(w: Waves, sources: Array, fetch_inactive: bool) -> Array:
    exists = sources != _NO_LANE
    return exists if fetch_inactive else exists & w.active.take(sources, 1)


def moved_by_dpp(step: Step, read: Reader) -> Reader:
    """A lane that has nothing to read gets zero."""
    sources, fetch_inactive = _dpp_pattern(step), bool(step.modifiers.get("fi"))
    if sources is None:
        return read
    step.crosses_lanes()
    return lambda w: read(w).take(sources, 1) * _readable(w, sources, fetch_inactive)


def masked_by_dpp(step: Step, run: Run) -> Run:
    """Undoes the write in the lanes that the DPP fields switch off."""
    sources = _dpp_pattern(step) if "dpp_ctrl" in step.modifiers else None
    if sources is None:
        return run
    lane, modifiers = np.arange(step.lanes), step.modifiers
    rows, banks = modifiers.get("row_mask", 15), modifiers.get("bank_mask", 15)
    chosen = (rows >> (lane >> 4) & banks >> (lane >> 2 & 3) & 1).astype(bool)
    zero_fills, fetch_inactive = modifiers.get("bound_ctrl"), bool(modifiers.get("fi"))
    *masks, number = members(step.writes) or [NULL]
    if number < VGPR0:
        masks.append(number)
    else:
        step.kept(number)

    def run_masked(w: Waves) -> None:
        before = w.registers[number]
        run(w)
        enabled = chosen if zero_fills else chosen & _readable(w, sources, fetch_inactive)
        if number >= VGPR0:
            w.registers[number] = np.where(enabled, w.registers[number], before)
        for index, word in enumerate(masks):
            kept = pack_mask(w.spread(enabled)).view(UNSIGNED[step.lanes // 8]) >> 32 * index
            w.registers[word] = w.registers[word] & kept.astype(U32)

    return run_masked


def _read_first_lane(step: Step) -> Run:
    step.crosses_lanes()
    read, write = step.read(step.instruction.uses[0]), step.write(step.instruction.defs[0])
    return lambda w: write(w, from_lanes(w.spread(read(w)), first_lane(w.active)))


def _read_lane(step: Step) -> Run:
    step.crosses_lanes()
    read, lane = map(step.read, step.instruction.uses)
    write, last = step.write(step.instruction.defs[0]), step.lanes - 1
    return lambda w: write(w, from_lanes(read(w), lane(w) & last))


def _write_lane(step: Step) -> Run:
    step.crosses_lanes()
    read, lane = map(step.read, step.instruction.uses)
    number, numbers = step.register(step.instruction.defs[0]).first, np.arange(step.lanes)
    old, last = step.kept(number), step.lanes - 1
    step.writes |= 1 << number

    def run(w: Waves) -> None:
        w.registers[number] = np.where(numbers == lane(w) & last, read(w), old(w))

    return run


def _permute_rows(other_row: int, step: Step) -> Run:
    step.crosses_lanes()
    read, *selectors = map(step.read, step.instruction.uses)
    destination = step.register(step.instruction.defs[0])
    old, write = step.kept(destination.first), step.write(destination)
    fetch_inactive, zero_fills = (step.modifiers.get("op_sel", 0) >> bit & 1 for bit in (0, 1))
    lane = np.arange(step.lanes)
    rows, shifts = lane & ~15 ^ other_row, (4 * (lane & 15)).astype(U64)

    def run(w: Waves) -> None:
        columns = selectors[0](w)  # Each lane's own, or else four bits for each in two SGPRs.
        if len(selectors) == 2:
            columns = (selectors[1](w).astype(U64) << 32 | columns) >> shifts
        sources = rows + (columns & 15).astype(int)
        value = from_lanes(read(w), sources)
        if not fetch_inactive:
            value = np.where(from_lanes(w.active, sources), value, 0 if zero_fills else old(w))
        write(w, value)

    return run


def _swap_wave_halves(step: Step) -> Run:
    if step.lanes == 32:
        return nothing
    step.crosses_lanes()
    read, write = step.read(step.instruction.uses[0]), step.write(step.instruction.defs[0])
    others = np.arange(step.lanes) ^ 32
    return lambda w: write(w, read(w).take(others, 1))


def _swizzle_sources(pattern: int, lane: Array) -> Array:
    half, within, mask = lane & 32, lane & 31, pattern & 31
    if pattern >= 0xE000:  # The order of a fast Fourier transform.
        reversed_lane = reverse_bits(within.astype(U32)) >> 27
        return half | reversed_lane >> mask.bit_count() | within & mask
    if pattern >= 0xC000:
        turn = (pattern >> 5 & 31) * (-1 if pattern & 0x400 else 1)
        return half | within & mask | within + turn & ~mask & 31
    if pattern >= 0x8000:
        return lane & ~3 | pattern >> 2 * (lane & 3) & 3
    return half | (within & mask | pattern >> 5 & 31) ^ pattern >> 10 & 31


def _swizzle(step: Step) -> Run:
    step.crosses_lanes()
    sources = _swizzle_sources(step.modifiers.get("offset", 0), np.arange(step.lanes))
    read, write = step.read(step.instruction.uses[0]), step.write(step.instruction.defs[0])
    return lambda w: write(w, (read(w) * w.active).take(sources, 1))


def _addressed_lanes(step: Step) -> Reader:
    """The lane that each byte address names. GFX10 and GFX11 permute within 32 lanes."""
    step.crosses_lanes()
    reach = 32 if step.target.generation in (10, 11) else step.lanes
    offset = step.modifiers.get("offset", 0)
    address, first = step.read(step.instruction.uses[0]), np.arange(step.lanes) & -reach
    return lambda w: first + (address(w) + offset >> 2 & reach - 1)


def _pull(step: Step) -> Run:
    sources, read = _addressed_lanes(step), step.read(step.instruction.uses[1])
    write = step.write(step.instruction.defs[0])
    return lambda w: write(w, from_lanes(read(w) * w.active, sources(w)))


def _push(step: Step) -> Run:
    targets, read = _addressed_lanes(step), step.read(step.instruction.uses[1])
    write = step.write(step.instruction.defs[0])
    return lambda w: write(w, to_lanes(read(w), targets(w), w.active))


def _exchange(step: Step, a: Reg, b: Reg) -> Run:
    read_a, read_b, write_a, write_b = step.read(a), step.read(b), step.write(a), step.write(b)

    def run(w: Waves) -> None:
        old = read_a(w)
        write_a(w, read_b(w))
        write_b(w, old)

    return run


def _swap(step: Step) -> Run:
    return _exchange(
        step, *map(step.register, (step.instruction.defs[0], step.instruction.uses[0]))
    )


def _swap_halves(step: Step) -> Run:
    a, b = map(step.register, (step.instruction.defs[0], step.instruction.uses[0]))
    a_at, b_at = (16 * (step.modifiers.get("op_sel", 0) >> bit & 1) for bit in (3, 0))
    read_a, read_b, write_a, write_b = step.read(a), step.read(b), step.write(a), step.write(b)

    def run(w: Waves) -> None:
        difference = (read_a(w) >> a_at ^ read_b(w) >> b_at) & 0xFFFF
        write_a(w, read_a(w) ^ difference << a_at)
        write_b(w, read_b(w) ^ difference << b_at)

    return run


def _relative(step: Step) -> Run:
    index = step.select_on(Reg(M0))
    if index is None:
        return nothing
    if step.modifiers.keys() - {"e64"}:
        step.unsupported("modifiers on a relative move")
    form = step.name.split("_", 1)[1].rsplit("_", 1)[0]
    source_step, destination_step = {
        "movrels": (index, 0),
        "movreld": (0, index),
        "movrelsd": (index, index),
    }.get(form, (index & 0x3FF, index >> 16 & 0x3FF))

    def moved(register: Reg, distance: int) -> Reg:
        limit = VGPR0 + 256 if register.first >= VGPR0 else M0
        if distance and register.first + distance + register.size > limit:
            step.unsupported(f"a relative move beyond the last register (M0 is {index})")
        return Reg(register.first + distance, register.size)

    source = step.instruction.uses[0]
    source = moved(source, source_step) if isinstance(source, Reg) else source
    destination = moved(step.register(step.instruction.defs[0]), destination_step)
    if form == "swaprel":
        return _exchange(step, destination, step.register(source))
    size = 4 * destination.size
    read, write = step.read(source, size), step.write(destination, size)
    return lambda w: write(w, read(w))


_RELATIVE = """s_movrels_b32 s_movrels_b64 s_movreld_b32 s_movreld_b64 s_movrelsd_2_b32
    v_movrels_b32 v_movreld_b32 v_movrelsd_b32 v_movrelsd_2_b32 v_swaprel_b32"""

BINDERS: dict[str, Binder] = {
    "v_readfirstlane_b32": _read_first_lane,
    "v_readlane_b32": _read_lane,
    "v_writelane_b32": _write_lane,
    "v_permlane16_b32": partial(_permute_rows, 0),
    "v_permlanex16_b32": partial(_permute_rows, 16),
    "v_permlane16_var_b32": partial(_permute_rows, 0),
    "v_permlanex16_var_b32": partial(_permute_rows, 16),
    "v_permlane64_b32": _swap_wave_halves,
    "v_swap_b32": _swap,
    "v_swap_b16": _swap_halves,
    "ds_swizzle_b32": _swizzle,
    "ds_bpermute_b32": _pull,
    "ds_permute_b32": _push,
    **dict.fromkeys(_RELATIVE.split(), _relative),
}
