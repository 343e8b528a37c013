"""Run both builds of an OpenCL kernel on made-up arguments, and count what they execute.

Static counts reward a compiler for not unrolling. These do not. A kernel counts only if LLVM's
build runs cleanly on the arguments and writes something, and then ours must give the same.
"""

from __future__ import annotations

import copy
import re
from typing import Any

import numpy as np

from benchmarks.results import Comparison
from lanewise import LocalMemory, Sampler
from lanewise.api import Shader, interface_of
from lanewise.emulator.counts import Counts
from lanewise.errors import Error
from lanewise.interface import ArrayLayout, Binding, Dimension, Kind, Layout, ScalarLayout
from lanewise.runtime.names import is_argument

SIDE = 16  # Of the images, and of the square of work-items.
ELEMENTS = 1 << 18  # In a buffer: enough for a look-up table with a 16-bit index.
STEP_BUDGET = 50_000
TOLERANCE = 2e-3
MOST_OUTLIERS = 0.02  # A rounding difference can tip a comparison, and so change a result.

_EXTENT = re.compile(r"width|height|wd$|ht$|^[wh]$|_[wh]$|stride", re.IGNORECASE)
_ORIGIN = re.compile(r"offs|^r?_?[xy]$|_[xy]$", re.IGNORECASE)
_VECTOR_UNITS = ("valu", "trans")
_MEMORY_UNITS = ("smem", "vmem", "flat", "lds")


def run_both(comparison: Comparison, ours: Shader, peer: Shader) -> None:
    """Add the executed counts to `comparison`, or say why there are none."""
    interface, random = interface_of(ours), np.random.default_rng(0)
    try:
        inputs = [
            _made_up(binding, random) for binding in interface.bindings if is_argument(binding)
        ]
        peer_counts, expected = _run(peer, inputs)
    except Error as error:
        comparison.note = f"LLVM's build does not run on made-up arguments: {error.message}"
        return
    if all(np.array_equal(*pair) for pair in zip(_arrays(inputs), expected, strict=True)):
        comparison.note = "it writes nothing on made-up arguments"
        return
    try:
        our_counts, results = _run(ours, inputs)
    except Error as error:
        comparison.ours.error = f"does not run: {error}"
        return
    if not all(map(_agree, _arrays(inputs), results, expected)):
        comparison.ours.error = "its results differ from those of LLVM's build"
        return
    comparison.ours.figures |= _figures(our_counts)
    comparison.peer.figures |= _figures(peer_counts)


def _run(shader: Shader, inputs: list[Any]) -> tuple[Counts, list[Any]]:
    values = copy.deepcopy(inputs)
    fixed = interface_of(shader).workgroup_size
    groups, local = (1, None) if fixed else ((2, 2), (SIDE // 2, SIDE // 2))
    counts = shader.run(dict(enumerate(values)), groups, local, step_budget=STEP_BUDGET)
    return counts, _arrays(values)


def _arrays(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, np.ndarray)]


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


def _made_up(binding: Binding, random: np.random.Generator) -> Any:
    if binding.kind is Kind.LOCAL_POINTER:
        return LocalMemory(8192)
    if binding.kind is Kind.SAMPLER:
        return Sampler(filter="nearest", normalized=False)
    if binding.image:
        axes = {Dimension.D2: 2, Dimension.D3: 3}.get(binding.image.dimension, 1)
        return random.uniform(0.1, 0.9, (SIDE,) * axes + (4,)).astype(np.float32)
    if binding.kind is Kind.POINTER:
        layout = binding.layout
        while isinstance(layout, ArrayLayout):
            layout = layout.element
        dtype = np.dtype(layout.dtype if isinstance(layout, ScalarLayout) else "float32")
        return random.uniform(0.1, 0.9 if dtype.kind == "f" else 3, ELEMENTS).astype(dtype)
    return _value(binding.name, binding.layout, random)


def _value(name: str, layout: Layout | None, random: np.random.Generator) -> Any:
    if isinstance(layout, ArrayLayout):
        return [_value(name, layout.element, random) for _ in range(layout.count)]
    if not isinstance(layout, ScalarLayout):
        members = layout.members if layout else ()
        return {member.name: _value(member.name, member.layout, random) for member in members}
    if layout.dtype.startswith("float"):
        return float(random.uniform(0.3, 0.9))
    return SIDE if _EXTENT.search(name) else 0 if _ORIGIN.search(name) else 1
