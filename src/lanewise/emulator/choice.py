"""Chooses between the NumPy executor, which checks more, and the native one, which is faster.

A large run is native from the start. Any other starts on NumPy, and if it has not ended by the time
that translating it would have taken, it starts again natively, as do later runs of the same size.
Work is counted, never timed.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.memory import Memory
from lanewise.errors import BindingError

if TYPE_CHECKING:
    from lanewise.emulator.dispatch import Options

EXECUTORS = ("auto", "native", "numpy")
LARGE_RUN = 1 << 17  # Work-items, vertices or pixels.
# Work is the lanes that NumPy steps, plus this many for each step.
STEP_OVERHEAD = 3000
_TRANSLATING = 100_000_000
_TRANSLATING_A_BYTE = 50_000


class OutgrownError(Exception):
    """The NumPy executor has used up its allowance."""


class UnsuitedError(Exception):
    """The code would call back so often that NumPy is faster. Nothing has run yet."""


class Slow(Protocol):
    allowance: float


class _History:
    outgrown = False


@lru_cache(maxsize=16)
def _history_of(image: bytes, entry: int, items: int) -> _History:
    return _History()


class Choice:
    def __init__(
        self, options: Options, code: CodeObject, kernel: LoadedKernel, items: int
    ) -> None:
        executor, observers = options.executor, options.observers
        self._history = _history_of(code.image, kernel.entry, items)
        if executor == "native" and observers:
            raise BindingError(
                "profiles, traces, race checks and heat maps need the numpy executor"
            )
        self.is_free = executor == "auto" and not observers
        is_large = items >= LARGE_RUN or self._history.outgrown
        self.is_native = executor == "native" or (self.is_free and is_large)
        self._allowance = _TRANSLATING + _TRANSLATING_A_BYTE * kernel.code_bytes

    def run(
        self, memory: Memory, slow: Slow, on_numpy: Callable[[], None], natively: Callable[[], None]
    ) -> None:
        """Either function may be called after the other has given up, so each must start afresh."""
        if self.is_free and not self.is_native:
            saved = [(r, r.bytes.copy()) for r in set(memory.regions.values()) if r.writable]
            slow.allowance = min(slow.allowance, self._allowance)
            try:
                return on_numpy()
            except OutgrownError:
                self.is_native = self._history.outgrown = True
                for region, contents in saved:
                    region.bytes[:] = contents
        if self.is_native:
            memory.watch_stores = False
            memory.forget_stores()
            try:
                return natively()
            except UnsuitedError:
                self.is_native = self.is_free = False
        slow.allowance = math.inf
        return on_numpy()
