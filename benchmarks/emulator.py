"""Time the native executor against PoCL on the same OpenCL C, and against the NumPy executor.

Each time runs from NumPy arrays to NumPy arrays, so both sides' copies count. It is the best of a
few runs, after a first one that compiles. The ratio to PoCL's kernel alone is given too.
"""

from __future__ import annotations

import argparse
import math
import os
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings

SOURCE = Path(__file__).with_suffix(".cl")
DIVERGENT = ("mandelbrot", "collatz", "sparse_multiply", "raymarch")
_MILLION = 1 << 20
_LEAST_ALIKE = 0.99  # Of the results. The two fuse differently, and some kernels are chaotic.


class Case(NamedTuple):
    size: tuple[int, ...]
    arguments: list[Any]  # The first is the result.

    @property
    def local(self) -> tuple[int, ...]:
        return (256,) if len(self.size) == 1 else (16, 16)


def cases() -> dict[str, Callable[[], Case]]:
    rng = np.random.default_rng(0)

    def floats(count: int) -> Any:
        return rng.random(count, np.float32)

    def words(count: int) -> Any:
        return rng.integers(0, 1 << 32, count, np.uint32)

    def row(count: int, dtype: str, *inputs: Any, results: int = 0) -> Case:
        return Case((count,), [np.zeros(results or count, dtype), *inputs])

    def square(side: int, dtype: str, inputs: int) -> Case:
        matrices = [floats(side * side) for _ in range(inputs)]
        return Case((side, side), [np.zeros(side * side, dtype), *matrices, np.int32(side)])

    def sparse(rows: int) -> Case:
        starts = np.cumsum([0, *rng.geometric(1 / 16, rows)]).astype(np.int32)
        columns = rng.integers(0, rows, starts[-1], np.int32)
        return row(rows, "f4", starts, columns, floats(starts[-1]), floats(rows))

    n = _MILLION
    return {
        "saxpy": lambda: row(4 * n, "f4", floats(4 * n), floats(4 * n)),
        "matmul": lambda: square(512, "f4", 2),
        "nbody": lambda: row(4096, "f4", floats(4 * 4096), np.int32(4096), results=4 * 4096),
        "mandelbrot": lambda: square(1024, "i4", 0),
        "blur": lambda: square(2048, "f4", 1),
        "scan": lambda: row(2 * n, "u4", words(2 * n)),
        "reduce": lambda: row(4 * n, "f4", floats(4 * n), results=4 * n // 256),
        "histogram": lambda: row(n // 2, "u4", words(2 * n), results=256),
        "transpose": lambda: square(2048, "f4", 1),
        "hash": lambda: row(n, "u4", words(n)),
        "black_scholes": lambda: row(n, "f4", floats(n), floats(n)),
        "collatz": lambda: row(n // 4, "u4"),
        "sparse_multiply": lambda: sparse(n // 8),
        "raymarch": lambda: square(512, "f4", 0),
    }


class Pocl:
    def __init__(self, clock: Callable[[], float]) -> None:
        import pyopencl as cl

        platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
        self._cl, self._clock = cl, clock
        self._context = cl.Context(platform.get_devices()[:1])
        self._queue = cl.CommandQueue(self._context)
        with warnings.catch_warnings(action="ignore"):
            program = cl.Program(self._context, SOURCE.read_text()).build()
        self._kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        self.kernel_seconds: dict[str, float] = {}

    def run(self, name: str, case: Case) -> Any:
        cl, result = self._cl, np.zeros_like(case.arguments[0])
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        values = [
            cl.Buffer(self._context, flags, hostbuf=value) if value.ndim else value
            for value in (result, *case.arguments[1:])
        ]
        start = self._clock()
        self._kernels[name](self._queue, case.size, case.local, *values).wait()
        elapsed = self._clock() - start
        self.kernel_seconds[name] = min(elapsed, self.kernel_seconds.get(name, math.inf))
        cl.enqueue_copy(self._queue, result, values[0])
        return result


def emulate(shader: Any, case: Case, executor: str) -> Any:
    result = np.zeros_like(case.arguments[0])
    groups = [whole // part for whole, part in zip(case.size, case.local, strict=True)]
    shader.run(
        dict(enumerate([result, *case.arguments[1:]])), groups, case.local, executor=executor
    )
    return result


def timed(clock: Callable[[], float], action: Callable[..., Any], *given: Any) -> tuple[float, Any]:
    start = clock()
    result = action(*given)
    return clock() - start, result


def measure(name: str, case: Case, shader: Any, pocl: Pocl, options: Any) -> dict[str, float]:
    clock = options.clock
    first, ours = timed(clock, emulate, shader, case, "native")
    theirs = pocl.run(name, case)
    exact = ours.dtype.kind != "f"
    alike = ours == theirs if exact else np.isclose(ours, theirs, rtol=1e-3, atol=1e-3)
    if alike.mean() < _LEAST_ALIKE:
        raise SystemExit(f"{name}: only {alike.mean():.1%} of the results are PoCL's")
    native = min(timed(clock, emulate, shader, case, "native")[0] for _ in range(options.runs))
    peer = min(timed(clock, pocl.run, name, case)[0] for _ in range(options.runs))
    figures = {
        "first ms": 1000 * first,
        "native ms": 1000 * native,
        "PoCL ms": 1000 * peer,
        "/ PoCL": native / peer,
        "/ its kernel": native / pocl.kernel_seconds[name],
    }
    if options.numpy and name in DIVERGENT:
        slow, stepped = timed(clock, emulate, shader, case, "numpy")
        if stepped.tobytes() != ours.tobytes():
            raise SystemExit(f"{name}: the executors differ")
        figures["NumPy / native"] = slow / native
    return figures


def add_clock_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="count the CPU time of all threads, for a busy machine",
    )
    parser.add_argument("--cached", action="store_true", help="use the translations on disk")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", metavar="REGEX")
    parser.add_argument("--target", default="gfx1030")
    parser.add_argument("--wave", type=int, choices=(32, 64))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--numpy", action="store_true", help="run the divergent kernels on it too")
    add_clock_options(parser)
    options = parser.parse_args()
    builders = open_shaders(SOURCE, Settings.of(options.target, options.wave))
    pocl, rows = Pocl(options.clock), []
    with tempfile.TemporaryDirectory() as empty:
        if not options.cached:
            os.environ["XDG_CACHE_HOME"] = empty
        for name, make in cases().items():
            if re.search(options.filter, name):
                rows.append(measure(name, make(), builders[name](), pocl, options))
                print(
                    f"{name:16}", *(f"{key} {x:7.2f} " for key, x in rows[-1].items()), flush=True
                )
    for key in ("/ PoCL", "/ its kernel", "NumPy / native"):
        if ratios := [row[key] for row in rows if key in row]:
            print(
                f"geometric mean of {len(ratios)}, {key}: {statistics.geometric_mean(ratios):.2f}"
            )


if __name__ == "__main__":
    main()
