"""Measure how long Lanewise takes to compile. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.results import cpu_milliseconds
from benchmarks.shapes import SHAPES
from conformance import llvm_build
from conformance.corpus import unpacked_package
from conformance.darktable_kernels import DEFINES, find_darktable

# What hashcat's host would pass, for a generic device with loops unrolled.
_HASHCAT_DEFINES = {
    "KERNEL_STATIC": 1,
    "XM2S(x)": "#x",
    "M2S(x)": "XM2S(x)",
    "_unroll": 1,
    "VECT_SIZE": 1,
    "VENDOR_ID": 1 << 31,
    "DEVICE_TYPE": 4,
    "LOCAL_MEM_TYPE": 1,
    "CUDA_ARCH": 0,
    "KERN_TYPE": 0,
    "ATTACK_EXEC": 11,
    "ATTACK_KERN": 0,
    "ATTACK_MODE": 0,
    "DGST_ELEM": 4,
    "HAS_ADD": 0,
    "HAS_VPERM": 0,
    **{f"DGST_R{index}": index for index in range(4)},
}
_HASHCAT_KERNEL = "m13722-pure:m13722_comp"


class Run(NamedTuple):
    answer: Any
    seconds: float  # Of CPU, with clang's.
    megabytes: float  # The largest resident size.


def run_python(options: argparse.Namespace, *arguments: str) -> Run:
    # An installation has its bytecode, so a checkout must be allowed to write it.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [options.python, "-P", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"this failed: {' '.join(command)}")
    return Run(json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_worker(options: argparse.Namespace, task: str, *files: Path, **settings: Any) -> Run:
    request = {"task": task, "files": [*map(str, files)], "target": options.target}
    script = Path(__file__).with_name("compile_worker.py")
    return run_python(options, str(script), json.dumps(request | {"opt": options.opt} | settings))


def darktable_files(options: argparse.Namespace) -> list[Path]:
    files = sorted(find_darktable().glob("*.cl"))
    chosen = [file for file in files if re.search(options.filter, file.stem)]
    if not chosen:
        raise SystemExit("no file was found")
    run_worker(options, "build", files[0], defines=DEFINES)  # Warms the caches.
    return chosen


def _seconds_of(work: Callable[[], object]) -> float:
    start = cpu_milliseconds()
    work()
    return (cpu_milliseconds() - start) / 1000


def darktable(options: argparse.Namespace, folder: Path) -> None:
    """Whole processes, from source to code objects, against clang -O3."""
    flags, target = [f"-D{name}={value}" for name, value in DEFINES.items()], options.target
    analyze = ("-m", "lanewise", "analyze", "--json", "-t", target, *flags)
    ways: dict[str, Callable[[Path], object]] = {
        "clang -O3": lambda file: llvm_build.build_at_once(file, target, flags, folder / "out"),
        "LLVM, no twins": lambda file: llvm_build.build_in(folder, file, target, flags),
        "Lanewise -O2": partial(run_worker, options, "build", defines=DEFINES, opt=2),
        "Lanewise -O0": partial(run_worker, options, "build", defines=DEFINES, opt=0),
        "analyze": lambda file: run_python(options, *analyze, str(file)),
    }
    totals = dict.fromkeys(ways, 0.0)
    files = darktable_files(options)
    print(f"{'CPU seconds':22}", *(f"{name:>15}" for name in ways))
    for file in files:
        row = {name: _seconds_of(partial(way, file)) for name, way in ways.items()}
        totals = {name: totals[name] + row[name] for name in ways}
        print(f"{file.stem:22}", *(f"{seconds:15.2f}" for seconds in row.values()), flush=True)
    print(f"{f'{len(files)} files':22}", *(f"{seconds:15.2f}" for seconds in totals.values()))
    for base in list(ways)[:3]:
        ratios = (seconds / totals[base] for seconds in totals.values())
        print(f"{'over ' + base:22}", *(f"{ratio:15.2f}" for ratio in ratios))


def passes(options: argparse.Namespace, _: Path) -> None:
    """Each pass's share of the time for darktable's kernels, in one process."""
    files = darktable_files(options)
    totals = Counter(run_worker(options, "passes", *files, defines=DEFINES).answer)
    for name, seconds in totals.most_common():
        print(f"{name:26}{seconds:8.2f} s{seconds / totals.total():8.1%}")


def growth(options: argparse.Namespace, folder: Path) -> None:
    """How time, or memory, grows when a kernel has ten times as much of one thing."""
    task, unit, scale = ("memory", "MB", 1e-6) if options.memory else ("time", "s", 1)
    for name, shape in SHAPES.items():
        if re.search(options.filter, name):
            files = folder / "small.cl", folder / "large.cl"
            for file, size in zip(files, (shape.size, 10 * shape.size), strict=True):
                file.write_text(shape.source(size))
            small, large = (scale * cost for cost in run_worker(options, task, *files).answer)
            costs = f"{small:8.2f} {unit}{large:8.2f} {unit}{large / small:6.1f} times"
            print(f"{name:16}{shape.grows:14}{shape.size:5}{costs}", flush=True)


def hashcat(options: argparse.Namespace, _: Path) -> None:
    """One very large kernel, as a whole process. The filter is FILE:ENTRY."""
    top = Path(os.environ.get("LANEWISE_HASHCAT") or unpacked_package("hashcat-data"))
    kernels = top / "usr/share/hashcat/OpenCL"
    stem, _colon, entries = (options.filter or _HASHCAT_KERNEL).partition(":")
    defines = _HASHCAT_DEFINES | {"INCLUDE_PATH": str(kernels)}
    run = run_worker(options, "count", kernels / f"{stem}.cl", entries=entries, defines=defines)
    print(f"{sum(run.answer):,} instructions, {run.seconds:.1f} s, {run.megabytes:,.0f} MB")


MEASURES = {measure.__name__: measure for measure in (darktable, passes, growth, hashcat)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compile_time", description=__doc__)
    add = parser.add_argument
    add(
        "measure", choices=MEASURES, help=" ".join(f"{k}: {m.__doc__}" for k, m in MEASURES.items())
    )
    add("--python", default=sys.executable, help="that of the installation to measure")
    add("--filter", default="", help="a regular expression for the files or shapes")
    add("-t", "--target", default="gfx1030")
    add("-O", dest="opt", type=int, default=2)
    add("--memory", action="store_true", help="the growth of memory, not of time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        MEASURES[options.measure](options, Path(folder))


if __name__ == "__main__":
    main()
