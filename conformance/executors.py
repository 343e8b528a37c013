"""Runs a test on the executor that `--executor` names, or on both to compare them bit for bit."""

from __future__ import annotations

import argparse
import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from lanewise.errors import ExecutionError
from lanewise.runtime.draw.frame import Frame

_chosen = "numpy"  # It checks the most.


class DisagreementError(Exception):
    pass


def add_option(parser: argparse.ArgumentParser) -> None:
    choices = ("numpy", "native", "both")
    parser.add_argument("--executor", choices=choices, default=_chosen, help="both: compare them")


def choose(options: argparse.Namespace) -> None:
    """For this process."""
    global _chosen
    _chosen = options.executor


def execute(action: Callable[[Any, str], Any], state: Any) -> Any:
    """`action(state, executor)` may change the arrays in `state`, and return counts or arrays."""
    if _chosen != "both":
        return action(state, _chosen)
    twin = copy.deepcopy(state)
    expected = action(state, "numpy")
    try:
        found = action(twin, "native")
    except ExecutionError as error:
        raise DisagreementError(f"only the native executor fails: {error}") from None
    for ours, theirs in zip(_arrays([twin, found]), _arrays([state, expected]), strict=True):
        if ours.tobytes() != theirs.tobytes():
            raise DisagreementError(_first_difference(ours, theirs))
    if getattr(found, "by_pc", None) != getattr(expected, "by_pc", None):
        raise DisagreementError("the executors count different instructions")
    return expected


def _arrays(state: Any) -> Iterator[np.ndarray]:
    if isinstance(state, np.ndarray):
        yield state
    elif isinstance(state, Frame):
        yield from _arrays([state.depth, *map(state.color, state.formats)])
    elif isinstance(state, Mapping | list | tuple):
        for part in state.values() if isinstance(state, Mapping) else state:
            yield from _arrays(part)
    elif dataclasses.is_dataclass(state) and hasattr(state, "data"):
        yield from _arrays(state.data)


def _first_difference(ours: np.ndarray, theirs: np.ndarray) -> str:
    unit = "u4" if ours.nbytes % 4 == 0 else "u1"
    a, b = (np.frombuffer(array.tobytes(), unit) for array in (ours, theirs))
    wrong = np.flatnonzero(a != b)
    return (
        f"the executors differ in {len(wrong)} of {len(a)} words:"
        f" word {wrong[0]} is {a[wrong[0]]:#x} natively and {b[wrong[0]]:#x} on NumPy"
    )
