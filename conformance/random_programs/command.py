"""Compare -O0, -O2, the IR interpreter and PoCL on random programs."""

from __future__ import annotations

import argparse
import gc
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from conformance import executors
from conformance.random_programs import runs
from conformance.random_programs.compare import (
    TARGETS,
    Failure,
    Way,
    failures,
    program_for,
    ways_for,
)
from conformance.random_programs.shrink import shrink
from conformance.random_programs.tree import Program
from lanewise.errors import InputError
from lanewise.isa.targets import TARGETS as EVERY_TARGET
from lanewise.isa.targets import find_target

BATCH = 20


def target_names(text: str) -> list[str]:
    if text == "all":
        return [name for name, it in EVERY_TARGET.items() if not it.vliw or it.vliw.has_compute]
    try:
        return [find_target(name).name for name in text.split(",")]
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("conformance.random_programs", description=__doc__)
    add = parser.add_argument
    add("count", type=int, nargs="?", default=100)
    add("--seed", type=int, default=0, help="the first program's seed; the others follow it")
    add("-t", dest="targets", type=target_names, default=TARGETS, metavar="T,T", help="or all")
    add("--one-build", action="store_true", help="-O0 for every fourth seed, and else optimised")
    add("--size", type=int, default=1, help="multiply the number of statements")
    add("--pocl", type=int, default=0, metavar="N", help="run every Nth seed on PoCL too")
    add("--no-verify", dest="verify", action="store_false", help="skip the checks between passes")
    add("--ir-only", dest="back_end", action="store_false", help="interpret the optimised IR")
    add(
        "--shrink", type=float, default=30, metavar="SECONDS", help="of CPU, for each kind of fault"
    )
    add("--save", type=Path, metavar="FOLDER", help="write the failing programs there")
    add("--print", action="store_true", help="only print the programs")
    add("--jobs", type=int, default=1)
    executors.add_option(parser)
    options = parser.parse_args()
    if options.pocl and not runs.has_pocl():
        parser.error("--pocl needs PoCL and pyopencl")
    return options


def uses_pocl(program: Program, options: argparse.Namespace) -> bool:
    return bool(options.pocl) and program.is_portable and program.seed % options.pocl == 0


def run_batch(options: argparse.Namespace, seeds: range) -> tuple[list[tuple[int, Failure]], int]:
    """The failures by seed, and how many programs PoCL ran."""
    executors.choose(options)
    programs = [program_for(seed, options.size, options.targets) for seed in seeds]
    opened, found = runs.open_programs(programs), []
    for program in programs:
        ways = ways_for(program, options.targets, options.verify, options.back_end)
        if options.one_build:
            ways = [ways[program.seed % 4 != 0]]
        if uses_pocl(program, options):
            ways.append(Way(ways[0].options, runs.on_pocl))
        found += [(program.seed, failure) for failure in failures(program, opened, ways)]
    runs.stop_pocl()  # A worker that still had a child would wait for it for ever on exit.
    return found, sum(uses_pocl(program, options) for program in programs)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def shrunk_report(program: Program, failure: Failure, seconds: float) -> str:
    deadline, latest = cpu_seconds() + seconds, [failure]

    def still_fails() -> bool:
        try:
            opened = runs.open_programs([program])
        except InputError:
            return False
        same = [f for f in failures(program, opened, [failure.way]) if f.kind == failure.kind]
        latest.extend(same)
        return bool(same)

    shrink(program.tree, still_fails, lambda: cpu_seconds() > deadline)
    launch = (
        f"--groups {program.groups} --local {program.local}, n = {runs.inputs(program)['n'][0]}"
    )
    notes = [f"seed {program.seed}: {launch}", *str(latest[-1]).split("\n")]
    return "".join(f"// {note}\n" for note in notes) + runs.source_of([program])


def report(seed: int, failure: Failure, options: argparse.Namespace) -> None:
    text = shrunk_report(program_for(seed, options.size, options.targets), failure, options.shrink)
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        (options.save / f"p{seed}.cl").write_text(text)
    else:
        print(text, flush=True)


def main() -> int:
    options = parse_options()
    seeds = range(options.seed, options.seed + options.count)
    if options.print:
        print(
            runs.source_of([program_for(seed, options.size, options.targets) for seed in seeds]),
            end="",
        )
        return 0
    executors.choose(options)
    gc.set_threshold(50_000)  # The IR is all cycles, and frequent collections find little.
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    kinds: Counter[str] = Counter()
    failed, on_pocl, crashes = set(), 0, 0
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        each = map if options.jobs == 1 else pool.map
        for found, count in each(partial(run_batch, options), batches):
            on_pocl += count
            for seed, failure in found:
                print(f"seed {seed}: {failure}".replace("\n", ": ")[:300], flush=True)
                if failure.is_pocls_crash:
                    on_pocl, crashes = on_pocl - 1, crashes + 1
                    continue
                failed.add(seed)
                kinds[failure.kind] += 1
                if kinds[failure.kind] == 1 and options.shrink:
                    report(seed, failure, options)
    print(f"{len(seeds)} programs, {on_pocl} of them on PoCL too: {len(failed)} failed")
    return 1 if failed or crashes > on_pocl else 0  # A broken PoCL must not pass for agreement.
