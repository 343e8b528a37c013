"""Masks, and moves between lanes, on traced vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.emulator import waves
from lanewise.emulator.native.values import Value, function_of, implements
from lanewise.emulator.vector import BOOL, U32, Vector

implements(waves.pack_mask)(lambda lanes: lanes.f.pack(lanes))


@implements(waves.unpack_mask)
def _unpack(bits: Value) -> Any:
    return bits.f.emit(BOOL, True, f"bitcast {bits} to {bits.f.type_name(BOOL, True)}")


@implements(waves.whole_quads)
def _whole_quads(lanes: Value) -> Any:
    bits = lanes.f.pack(lanes)
    firsts = (bits | bits >> 1 | bits >> 2 | bits >> 3) & ((1 << lanes.f.lanes) - 1) // 15
    return _unpack(firsts * 15)


@implements(waves.first_lane)
def _first_lane(lanes: Value) -> Any:
    f = lanes.f
    return f.intrinsic("cttz", f.pack(lanes), "i1 false").astype(U32) & f.lanes - 1


@implements(np.take)
def _shuffle(x: Value, lanes: Any) -> Any:
    if not x.wide:
        return x
    order = x.f.value(np.asarray(lanes) % x.f.lanes, U32, True)
    return x.f.emit(x.dtype, True, f"shufflevector {x}, {x.type} poison, {order}")


@implements(waves.from_lanes)
def _from_lanes(values: Vector, sources: Vector) -> Any:
    f = function_of(values, sources)
    values = f.value(values)
    if not isinstance(sources, Value) and sources.size > 1:
        return _shuffle(values, sources)
    sources = f.value(sources, U32)
    if not sources.wide or not values.wide:
        return f.element(values, sources)
    words = values.astype(U32) if values.dtype == BOOL else values
    offsets = (sources & f.lanes - 1) * words.itemsize
    return f.gather(f.spilled(words), offsets, words.dtype).astype(values.dtype)


@implements(waves.to_lanes)
def _to_lanes(values: Vector, targets: Vector, chosen: Vector) -> Any:
    f = function_of(values, targets, chosen)
    received = f.spilled(np.zeros((), U32))
    f.scatter(received, (f.value(targets, U32) & f.lanes - 1) * 4, values, chosen)
    return f.load(received, U32, wide=True)
