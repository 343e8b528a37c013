"""Loads, stores and atomics in translated code. No host address is used before it is checked.

Each function gives a load's dwords, an atomic's old value, or nothing. Lanes outside `mask` get
zero. `data` is a store's dwords, or an atomic's two operands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lanewise.emulator import atomics
from lanewise.emulator.memory import Fault
from lanewise.emulator.native.builder import Function
from lanewise.emulator.native.layout import REGION
from lanewise.emulator.vector import BOOL, I64, U32, U64, UNSIGNED, Type, Vector, join, select

if TYPE_CHECKING:
    from lanewise.emulator.native.team import Visit

_REACH = 1 << 31  # Of an offset in a gather.


class Transfer(NamedTuple):
    operation: str  # "load", "store", or one of `atomics.OPERATIONS`.
    size: int  # 1, 2, or a multiple of 4.

    @property
    def writes(self) -> bool:
        return self.operation != "load"

    @property
    def is_atomic(self) -> bool:
        return self.operation not in ("load", "store")

    @property
    def item(self) -> Type:
        return UNSIGNED[self.size if self.is_atomic else min(self.size, 4)]

    @property
    def items(self) -> int:
        return self.size // self.item.itemsize

    def zeros(self) -> list[Vector]:
        dtype = self.item if self.is_atomic else U32
        return [] if self.operation == "store" else [np.zeros((), dtype)] * self.items


def lane_numbers(f: Function) -> Vector:
    return np.arange(f.lanes, dtype=U32)


# The GPU's address space.


def region_near(f: Function, address: Vector, transfer: Transfer) -> tuple[Vector, Vector, Vector]:
    """Where the region near `address` starts for the GPU and the host, and its offsets' limit."""
    slot = np.minimum(address >> (f.field("slot_bits") & 63), f.field("last_slot"))
    record = f.field("regions") + slot * REGION.itemsize
    start, host, size, writable_size = (f.load(record + 8 * at, U64) for at in range(4))
    width = transfer.size
    if transfer.writes:
        return start, host, np.maximum(writable_size, width - 1) - (width - 1)
    alignment = 1 << (width - 1).bit_length()  # As in `Region.holds`.
    padded = (size + (alignment - 1)) // alignment * alignment
    return start, host, np.minimum(size, np.maximum(padded, width - 1) - (width - 1))


def with_host_address(
    f: Function, transfer: Transfer, address: Vector, lane: Vector, use: Callable[[Vector], None]
) -> None:
    """Calls `use` with where one access lies on the host, or fails."""

    def stray(visit: Visit, address: Any, lane: Any) -> None:
        try:
            next(visit.job.batch.memory.split(address.reshape(1), transfer.size, transfer.writes))
        except Fault as fault:
            raise Fault(fault.message, lane.item()) from None

    def fails() -> list[Vector]:
        return f.call_back(stray, [address, lane])

    def passes() -> list[Vector]:
        use(host + (address - start))
        return []

    start, host, limit = region_near(f, address, transfer)
    f.choose(address - start >= limit, fails, passes, rarely=True)


def at_offsets(
    f: Function, transfer: Transfer, base: Vector, offsets: Vector, mask: Vector, *data: Vector
) -> list[Vector]:
    """At one 64-bit address for the wave, plus an unsigned dword for each lane."""
    start, host, limit = region_near(f, base, transfer)
    distance = (base - start).view(I64)
    before = np.clip(-distance, 0, _REACH)  # The least offset that is inside.
    first = (distance + before).view(U64)
    room = select(first < limit, np.minimum(limit - first, _REACH), 0).astype(U32)
    within = offsets - before.astype(U32)
    return _in_one_region(
        f, transfer, host + first, within, within < room, lambda: base + offsets, mask, data
    )


def at_addresses(
    f: Function, transfer: Transfer, low: Vector, high: Vector, add: Vector, *rest: Vector
) -> list[Vector]:
    """At a 64-bit address for each lane, in two dwords, plus one for the wave."""
    mask, *data = rest
    lane = f.intrinsic("cttz", f.pack(mask), "i1 false")
    near = join(f.element(high, lane), f.element(low, lane)) + add
    start, host, limit = region_near(f, near, transfer)
    origin = start - add
    within, borrows = low - origin.astype(U32), low < origin.astype(U32)
    inside = high - borrows == (origin >> 32).astype(U32)
    inside &= within < np.minimum(limit, _REACH).astype(U32)
    return _in_one_region(
        f, transfer, host, within, inside, lambda: join(high, low) + add, mask, data
    )


def _in_one_region(
    f: Function,
    transfer: Transfer,
    host: Vector,
    offsets: Vector,
    inside: Vector,
    addresses: Callable[[], Vector],
    mask: Vector,
    data: Sequence[Vector],
) -> list[Vector]:
    return f.choose(
        f.any(mask & ~inside),
        lambda: f.call(anywhere, transfer, addresses(), mask, *data, inline=False),
        lambda: on_host(f, transfer, host, offsets, mask, *data, shared=True),
        rarely=True,
    )


def anywhere(
    f: Function, transfer: Transfer, addresses: Vector, mask: Vector, *data: Vector
) -> list[Vector]:
    """A lane at a time, for those that lie in several regions or in none."""
    each = f.spilled(addresses)

    def locate(lane: Vector, use: Callable[[Vector], None]) -> None:
        with_host_address(f, transfer, f.load(each + lane * 8, U64), lane, use)

    return _lane_by_lane(f, transfer, locate, mask, data, shared=True)


# The host's memory.


def on_host(
    f: Function,
    transfer: Transfer,
    base: Vector,
    offsets: Vector,
    mask: Vector,
    *data: Vector,
    shared: bool = False,
) -> list[Vector]:
    """The caller has checked the offsets. Other threads may be using `shared` memory."""
    offsets, mask = f.value(offsets, U32, wide=True), f.value(mask, BOOL, wide=True)

    def one_by_one() -> list[Vector]:
        each = f.spilled(offsets)
        return _lane_by_lane(
            f, transfer, lambda n, use: use(base + f.load(each + n * 4, U32)), mask, data, shared
        )

    if transfer.is_atomic:
        return one_by_one()
    first = f.element(offsets, 0)

    def all_step_by(size: int) -> Vector:
        return ~f.any(~mask | (offsets != first + lane_numbers(f) * size))

    def scatter() -> list[Vector]:
        for at, dword in enumerate(data):
            f.scatter(base + 4 * at, offsets, dword, mask)
        return []

    def broadcast() -> list[Vector]:
        loads = (f.load(base + first + 4 * at, transfer.item) for at in range(transfer.items))
        return [item.astype(U32) for item in loads]

    if transfer.writes:
        return f.choose(
            all_step_by(transfer.size),
            lambda: _store_run(f, transfer, base + first, data),
            one_by_one if transfer.size < 4 else scatter,
        )
    return f.choose(
        all_step_by(transfer.size),
        lambda: _load_run(f, transfer, base + first),
        lambda: f.choose(
            all_step_by(0), broadcast, lambda: gather(f, transfer, base, offsets, mask)
        ),
    )


def gather(
    f: Function, transfer: Transfer, base: Vector, offsets: Vector, mask: Vector
) -> list[Vector]:
    if transfer.size < 4:  # Every allocation has a few bytes to spare.
        return [f.gather(base, offsets, U32, mask) & (1 << 8 * transfer.size) - 1]
    return [f.gather(base + 4 * at, offsets, U32, mask) for at in range(transfer.items)]


def _order(indices: Any) -> str:
    return f"<{len(indices)} x i32> <{', '.join(f'i32 {index}' for index in indices)}>"


def _load_run(f: Function, transfer: Transfer, address: Vector) -> list[Vector]:
    """Each lane's bytes follow those of the lane before."""
    if transfer.items == 1:
        return [f.load(address, transfer.item, wide=True).astype(U32)]
    run = f"<{f.lanes * transfer.items} x i32>"
    whole = f.raw(f"load {run}, {f.pointer(address)}, align 1")
    orders = (_order(lane_numbers(f) * transfer.items + at) for at in range(transfer.items))
    return [f.emit(U32, True, f"shufflevector {run} {whole}, {run} poison, {o}") for o in orders]


def _store_run(
    f: Function, transfer: Transfer, address: Vector, data: Sequence[Vector]
) -> list[Vector]:
    if transfer.items == 1:
        f.store(address, f.value(data[0], transfer.item, wide=True))
        return []
    rows = [f.value(dword, U32, wide=True) for dword in (*data, *data)[:4]]
    both, pair = _order(range(2 * f.lanes)), f"<{2 * f.lanes} x i32>"
    low, high = (f.raw(f"shufflevector {a}, {b}, {both}") for a, b in (rows[:2], rows[2:]))
    order = (lane_numbers(f)[:, None] + np.arange(len(data)) * f.lanes).reshape(-1)
    whole = f.raw(f"shufflevector {pair} {low}, {pair} {high}, {_order(order)}")
    f.do(f"store <{len(order)} x i32> {whole}, {f.pointer(address)}, align 1")
    return []


def _lane_by_lane(
    f: Function,
    transfer: Transfer,
    locate: Callable[[Vector, Callable[[Vector], None]], None],
    mask: Vector,
    data: Sequence[Vector],
    shared: bool,
) -> list[Vector]:
    item, dtype = transfer.item, transfer.item if transfer.is_atomic else U32
    sources, results = [f.spilled(x) for x in data], [f.spilled(x) for x in transfer.zeros()]
    with f.each_lane(mask) as lane:
        place = lane * dtype.itemsize

        def use(host: Vector) -> None:
            values = [f.load(source + place, item) for source in sources]
            if transfer.is_atomic:
                f.store(results[0] + place, _update(f, transfer, host, values, shared))
                return
            for at, value in enumerate(values):
                f.store(host + 4 * at, value)
            for at, result in enumerate(results):
                f.store(result + place, f.load(host + 4 * at, item))

        locate(lane, use)
    return [f.load(result, dtype, wide=True) for result in results]


def _update(
    f: Function, transfer: Transfer, host: Vector, operands: Sequence[Vector], shared: bool
) -> Vector:
    old, done = f.variable(f.load(host, transfer.item)), f.variable(False, BOOL)

    def new() -> Vector:
        return f.value(atomics.updated(transfer.operation, old.get(), *operands), transfer.item)

    # Some hosts trap on a misaligned atomic, and no GPU promises one.
    with f.when(host & transfer.size - 1 != 0 if shared else True, rarely=shared):
        f.store(host, new())
        done.set(True)
    with f.loop(lambda: ~done.get()):
        pair = f.raw(f"cmpxchg {f.pointer(host)}, {old.get()}, {new()} seq_cst seq_cst")
        both = f"{{{f.type_name(transfer.item, False)}, i1}} {pair}"
        old.set(f.emit(transfer.item, False, f"extractvalue {both}, 0"))
        done.set(f.emit(BOOL, False, f"extractvalue {both}, 1"))
    return old.get()
