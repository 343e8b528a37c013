"""Finds an LDS store that is still outstanding at a barrier, and that another wave then reads."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.checks import waits
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.waves import Waves


def arrive(w: Waves) -> None:
    """LDS is in order, so if any store is outstanding then each wave's last one is."""
    batch = w.batch
    if batch.unfinished_lds_stores is not None:
        batch.unfinished_lds_stores[np.isin(batch.unfinished_lds_stores, w.ids)] = -1
    if waits.stores_to_lds(w.timing.pending):
        if batch.unfinished_lds_stores is None:
            batch.unfinished_lds_stores = np.full(len(batch.lds.bytes) // 4, -1)
        addresses = batch.last_lds_stores[w.ids]
        stored = addresses >= 0
        batch.unfinished_lds_stores[addresses[stored] // 4] = w.spread(w.ids[:, None])[stored]


def check_lds_read(w: Waves, chosen: Array, addresses: Array) -> None:
    assert w.batch.unfinished_lds_stores is not None
    writers = w.batch.unfinished_lds_stores.take(addresses // 4, mode="clip")
    early = chosen & (writers >= 0) & (writers != w.ids[:, None])
    if early.any():
        raise Fault(
            "missing wait: reads LDS that another wave stored with no wait before the barrier",
            int(early.argmax()),
        )
