"""Run both builds of an OpenCL kernel on made-up arguments, and count what they execute.

Static counts reward a compiler for not unrolling. These do not. A kernel counts only if LLVM's
build runs cleanly on the arguments and writes something, and then ours must give the same.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.results import Comparison, time_limit
from conformance.darktable_kernels import Kernel
from lanewise.api.shader import Shader
from lanewise.emulator.counts import Counts
from lanewise.errors import Error

TOLERANCE = 2e-3
MOST_OUTLIERS = 0.02  # A rounding difference can tip a comparison, and so change a result.

_VECTOR_UNITS = ("valu", "trans")
_MEMORY_UNITS = ("smem", "vmem", "flat", "lds")


def run_both(comparison: Comparison, kernel: Kernel, ours: Shader, peer: Shader) -> None:
    """Add the executed counts to `comparison`, or say why there are none."""
    untouched = kernel.set_up()
    before = [untouched.result(name) for name in untouched.outputs]
    try:
        peer_counts, expected = _run(kernel, peer)
    except Error as error:
        comparison.note = f"LLVM's build does not run on made-up arguments: {error.message}"
        return
    if all(map(np.array_equal, before, expected)):
        comparison.note = "it writes nothing on made-up arguments"
        return
    try:
        our_counts, results = _run(kernel, ours)
    except Error as error:
        comparison.ours.error = f"does not run: {error}"
        return
    if not all(map(_agree, before, results, expected)):
        comparison.ours.error = "its results differ from those of LLVM's build"
        return
    comparison.ours.figures |= _figures(our_counts)
    comparison.peer.figures |= _figures(peer_counts)


def _run(kernel: Kernel, shader: Shader) -> tuple[Counts, list[Any]]:
    set_up = kernel.set_up()
    with time_limit():
        return set_up.run(shader), [set_up.result(name) for name in set_up.outputs]


def _agree(before: Any, ours: Any, theirs: Any) -> bool:
    written = np.count_nonzero((ours != before) | (theirs != before))
    with np.errstate(all="ignore"):
        close = np.isclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
    return bool(np.count_nonzero(~close) <= MOST_OUTLIERS * written)


def _figures(counts: Counts) -> dict[str, float]:
    return {
        "executed": counts.instructions,
        "executed_vector": sum(counts.by_unit[unit] for unit in _VECTOR_UNITS),
        "executed_memory": sum(counts.by_unit[unit] for unit in _MEMORY_UNITS),
    }
