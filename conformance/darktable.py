"""Run darktable's kernels on seeded random images, on our emulator and on PoCL, and compare."""

from __future__ import annotations

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

import lanewise
from conformance import harness, llvm_build
from conformance.darktable_kernels import (
    DEFINES,
    GROUPS,
    LOCAL,
    Array,
    Kernel,
    SetUp,
    find_darktable,
    kernels_of,
    settings,
)
from lanewise.api.compiling import open_shaders
from lanewise.interface import Kind

# The two differ in fusing, in division and in their maths libraries, each by a few ULP.
RELATIVE_TOLERANCE = 1e-3
ABSOLUTE_TOLERANCE = 1e-4

_FLAGS = [f"-D{name}={value}" for name, value in DEFINES.items()]


class Pocl:
    def __init__(self) -> None:
        platforms = [it for it in cl.get_platforms() if "Portable" in it.name]
        if not platforms:
            raise SystemExit("PoCL is not installed")
        self.context = cl.Context(platforms[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        self._programs: dict[Path, Any] = {}

    def run(self, kernel: Kernel, set_up: SetUp) -> None:
        """Update the set-up's outputs in place."""
        path = kernel.path
        if path not in self._programs:
            with warnings.catch_warnings(action="ignore"):
                program = cl.Program(self.context, path.read_text(errors="replace"))
                self._programs[path] = program.build([*_FLAGS, f"-I{path.parent}"])
        kinds = {binding.name: binding.kind for binding in kernel.interface.bindings}
        uploaded = {name: self._upload(it, kinds[name]) for name, it in set_up.values.items()}
        size = tuple(count * extent for count, extent in zip(GROUPS, LOCAL, strict=True))
        entry = cl.Kernel(self._programs[path], kernel.name)
        entry(self.queue, size, LOCAL, *uploaded.values())
        for name in set_up.outputs:
            array = set_up.array(name)
            is_image = isinstance(uploaded[name], cl.Image)
            window: Any = {"origin": (0, 0), "region": array.shape[1::-1]} if is_image else {}
            cl.enqueue_copy(self.queue, array, uploaded[name], **window)

    def _upload(self, value: Any, kind: Kind) -> Any:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        if isinstance(value, lanewise.LocalMemory):
            return cl.LocalMemory(value.bytes)
        if isinstance(value, lanewise.Image):
            types, data = cl.channel_type, value.data
            texel = types.FLOAT if data.dtype.kind == "f" else types.UNSIGNED_INT32
            form = cl.ImageFormat(cl.channel_order.RGBA, texel)
            return cl.create_image(self.context, flags, form, data.shape[1::-1], hostbuf=data)
        return cl.Buffer(self.context, flags, hostbuf=value) if kind is Kind.POINTER else value


def compare(kernel: Kernel, build: Callable[[], lanewise.Shader], pocl: Pocl, seed: int) -> None:
    before, ours, theirs = (kernel.set_up(seed) for _ in range(3))
    ours.run(build())  # First, since the emulator survives a stray address and PoCL does not.
    pocl.run(kernel, theirs)
    for name in ours.outputs:
        _check(name, ours.result(name), theirs.result(name))
    if all(before.array(name).tobytes() == theirs.array(name).tobytes() for name in ours.outputs):
        raise ValueError("these arguments make the kernel write nothing, so nothing was compared")


def _check(name: str, ours: Array, theirs: Array) -> None:
    same = ours == theirs
    if ours.dtype.kind == "f":
        same = np.isclose(ours, theirs, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
    wrong = np.flatnonzero(~same)
    if len(wrong):
        raise harness.WrongAnswerError(
            f"{name}[{wrong[0]}] is {ours[wrong[0]]!s}, but {theirs[wrong[0]]!s} on PoCL"
            f" ({len(wrong)} of {len(ours)} differ)"
        )


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="REGEX", help="run only the FILE:KERNEL names that match")
    add("--darktable", type=Path, help="its folder (default: $LANEWISE_DARKTABLE, or download it)")
    add("--compiler", choices=("lanewise", "llvm"), default="lanewise")
    add("--target", default="gfx1030")
    add("--wave", type=int, choices=(32, 64))
    add("-O", dest="opt", type=int, default=2)
    add("--seed", type=int, default=0)
    add("--at-least", type=int, metavar="N", help="succeed if N kernels match (default: all)")
    return parser.parse_args()


def _run_file(path: Path, options: argparse.Namespace, pocl: Pocl) -> Iterator[harness.Result]:
    def is_wanted(kernel: str) -> bool:
        return any(re.search(it, f"{path.name}:{kernel}") for it in options.filters or [""])

    if not any(map(is_wanted, re.findall(r"(\w+)\s*\(", path.read_text(errors="replace")))):
        return
    source = path if options.compiler != "llvm" else llvm_build.build(path, options.target, _FLAGS)
    builders = open_shaders(source, settings(options.target, options.wave, options.opt))
    for kernel in kernels_of(path):
        if is_wanted(kernel.name):
            action = partial(compare, kernel, builders[kernel.name], pocl, options.seed)
            yield harness.attempt(path.name, kernel.name, action)


def main() -> int:
    options, pocl, counts = _parse_arguments(), Pocl(), Counter[harness.Outcome]()
    for path in sorted(find_darktable(options.darktable).glob("*.cl")):
        for result in _run_file(path, options, pocl):
            counts[result.outcome] += 1
            if result.outcome is not harness.Outcome.PASS:
                print(f"{result.outcome}: {result.name}: {result.detail[:300]}", flush=True)
    print(f"{counts.total()} kernels: " + ", ".join(f"{n} {kind}" for kind, n in counts.items()))
    return int(counts[harness.Outcome.PASS] < max(options.at_least or counts.total(), 1))


if __name__ == "__main__":
    sys.exit(main())
