"""Time a whole `lanewise compile` of a small SPIR-V shader against a bare Python start."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.results import cpu_milliseconds
from lanewise.frontend import open_source

SHADER = Path(__file__).parents[1] / "examples" / "saxpy.hlsl"
_SCRIPT = "from lanewise.cli.main import main; main()"  # What the installed command does.


def milliseconds(command: list[str]) -> tuple[float, float]:
    """Of CPU, and by the clock."""
    # An installation has its bytecode, so a checkout must be allowed to write it.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    cpu, clock = cpu_milliseconds(), perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return cpu_milliseconds() - cpu, 1000 * (perf_counter() - clock)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("shader", nargs="?", type=Path, default=SHADER, help="SPIR-V, or a source")
    parser.add_argument("-t", "--target", default="gfx1030")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--python", default=sys.executable, help="of the installation to time")
    options = parser.parse_args()
    opened = open_source(options.shader)
    with TemporaryDirectory() as folder:
        spirv, output = Path(folder, "shader.spv"), Path(folder, "shader.hsaco")
        spirv.write_bytes(opened.unit.spirv_for(opened.entry_points()[0]).code)
        compile = ["-P", "-c", _SCRIPT, "compile", str(spirv), "-t", options.target]
        ways = {
            "python -c pass": ["-c", "pass"],
            "python -S -c pass": ["-S", "-c", "pass"],  # Without the dependencies' .pth files.
            "to a code object": [*compile, "--emit", "object", "-o", str(output)],
            "to a listing": compile,
        }
        # They take turns, so that all see the same machine. The first round warms the caches.
        rounds = [
            [milliseconds([options.python, *way]) for way in ways.values()]
            for _ in range(options.runs + 1)
        ][1:]
    medians = [
        [statistics.median(times) for times in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    ]
    print(f"{'':18} {'CPU ms':>8} {'clock ms':>9} {'over bare':>10} {'over -S':>8}")
    for name, (cpu, clock) in zip(ways, medians, strict=True):
        bare, no_site = (cpu / medians[base][0] for base in (0, 1))
        print(f"{name:18} {cpu:8.1f} {clock:9.1f} {bare:10.1f} {no_site:8.1f}")


if __name__ == "__main__":
    main()
