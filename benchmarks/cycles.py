"""Compare the cycle model with llvm-mca on straight-line code.

    python -m benchmarks.cycles [-t TARGET,...] [--sample N]

The code is darktable as LLVM builds it for each target. "Arithmetic" is every run of at least 16
ALU instructions, and "blocks" is every basic block of at least 16 that has a load, less its
branch. Both tools time one wave, from its first instruction until its last result is there.
"""

from __future__ import annotations

import argparse
import random
import re
import statistics
import subprocess
from collections.abc import Iterator
from itertools import groupby

from conformance import llvm_build
from conformance.darktable_kernels import DEFINES, find_darktable
from lanewise.codeobject.read import read_code_object
from lanewise.isa.listing import format_instruction
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Target, find_target
from lanewise.report.machine.clock import WaveClock
from lanewise.report.machine.costs import is_gcn
from lanewise.report.machine.flow import FlowGraph, Step

_SHORTEST = 16
_ARITHMETIC = (Unit.SALU, Unit.VALU, Unit.TRANS)
_LOADS = (Unit.SMEM, Unit.VMEM, Unit.LDS)
_FILES = ("atrous", "bilateral", "colorspaces", "denoiseprofile", "extended", "nlmeans", "retouch")


def modelled(steps: list[Step], target: Target) -> int:
    clock = WaveClock(target)
    clock.run(steps)
    return clock.all_done


def by_llvm_mca(steps: list[Step], target: Target) -> int:
    """In shader clocks: on GCN, one of its cycles is a SIMD's turn of four."""
    lines = (format_instruction(step.instruction, target, target.default_wave) for step in steps)
    command = ["llvm-mca-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target.name}", "-iterations=1"]
    done = subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True)
    total = re.search(r"Total Cycles:\s+(\d+)", done.stdout)
    if total is None:
        raise SystemExit(f"llvm-mca failed: {done.stderr[-1000:]}")
    # Its total includes the cycle in which the last instruction retires.
    return (int(total[1]) - 1) * (4 if is_gcn(target) else 1)


def _regions(target: Target) -> Iterator[tuple[str, list[Step]]]:
    flags = [f"-D{name}={value}" for name, value in DEFINES.items()]
    for name in _FILES:
        path = llvm_build.build(find_darktable() / f"{name}.cl", target.name, flags)
        code = read_code_object(path.read_bytes(), name)
        for block in (b for it in code.kernels for b in FlowGraph.of_kernel(code, it).blocks):
            steps = [
                step
                for step in block.steps
                if step.cost.unit is not Unit.BRANCH and step.name != "s_delay_alu"
            ]
            if any(step.cost.unit in _LOADS and step.writes for step in steps):
                yield "blocks", steps
            for is_arithmetic, run in groupby(steps, lambda step: step.cost.unit in _ARITHMETIC):
                if is_arithmetic:
                    yield "arithmetic", list(run)


def _agreement(ours: list[int], theirs: list[int]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    within = [sum(abs(ratio - 1) <= most for ratio in ratios) / len(ratios) for most in (0.1, 0.25)]
    return (
        f"{len(ratios):7}  {statistics.median(ratios):12.2f}  {within[0]:10.0%}  {within[1]:10.0%}"
        f"  {statistics.correlation(ours, theirs):11.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-t", "--targets", default="gfx900,gfx1030,gfx1100")
    parser.add_argument("--sample", type=int, default=100, help="regions of each kind")
    options = parser.parse_args()
    print("target   code        regions  median ratio  within 10%  within 25%  correlation")
    for target in map(find_target, options.targets.split(",")):
        found = [(kind, steps) for kind, steps in _regions(target) if len(steps) >= _SHORTEST]
        for kind in ("arithmetic", "blocks"):
            regions = [steps for its_kind, steps in found if its_kind == kind]
            regions = random.Random(0).sample(regions, min(options.sample, len(regions)))
            theirs = [by_llvm_mca(steps, target) for steps in regions]
            agreement = _agreement([modelled(steps, target) for steps in regions], theirs)
            print(f"{target.name:8} {kind:11} {agreement}", flush=True)


if __name__ == "__main__":
    main()
