"""Compile many shaders in one process, twice, to show that nothing is carried between them.

The second process has another hash seed and another order, and may be another installation.
Every code object, listing and refusal must be the same, and memory must level off.
"""

from __future__ import annotations

import argparse
import gc
import hashlib
import json
import os
import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from lanewise.errors import Error, InternalError
from lanewise.frontend.languages import language_of_path
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import GCN_TARGETS, TARGETS

ROOT = Path(__file__).parents[1]
SAMPLES = 10
# Of the live blocks, over the second half. Bounded tables, such as the rules, are still filling.
MOST_GROWTH = 0.03


class Build(NamedTuple):
    path: str
    target: str
    wave: int
    opt: int
    max_vgprs: int | None


class Run(NamedTuple):
    results: dict[Build, str]
    blocks: list[int]  # Live memory blocks but the opcode tables', after each tenth of the builds.
    peak_megabytes: list[int]
    seconds: float


def plan(files: Sequence[Path], count: int, targets: Sequence[str], seed: int = 0) -> list[Build]:
    """The files in turn, each time with other options."""
    rng, builds = random.Random(seed), []
    shuffled = rng.sample(files, len(files))
    for number in range(count):
        chip = TARGETS[rng.choice(targets)]
        options = rng.choice(chip.wave_sizes), rng.choice((0, 1, 2, 2, 2, 3))
        limit = rng.choice((None, None, None, 24))
        builds.append(Build(str(shuffled[number % len(files)]), chip.name, *options, limit))
    return list(dict.fromkeys(builds))


def result_of(build: Build) -> str:
    """A digest of the first entry point's code object and listing, or else the error."""
    try:
        settings = Settings.of(build.target, build.wave, build.opt, build.max_vgprs)
        for make in open_shaders(Path(build.path), settings).values():
            shader = make()
            return hashlib.sha256(shader.binary + shader.isa.encode(errors="replace")).hexdigest()
    except Error as error:
        return f"{type(error).__name__}: {error}"
    return "InputError: no entry point"


def _live_blocks() -> int:
    gc.collect()
    return sys.getallocatedblocks()


def _fill_opcode_tables(builds: Sequence[Build]) -> int:
    """Returns the blocks that they take. Filled on demand, they would look like a slow leak."""
    before = _live_blocks()
    for name in GCN_TARGETS.keys() & {build.target for build in builds}:
        list(opcode_table(TARGETS[name]))
    return _live_blocks() - before


def run_here(builds: Sequence[Build]) -> Run:
    tables = _fill_opcode_tables(builds)
    # The answers go to a file, so that they are not taken for growth.
    blocks, peaks, began = [], [], time.process_time()
    with TemporaryDirectory() as folder, open(Path(folder, "results"), "w+") as log:
        for tenth in range(SAMPLES):
            start, stop = (len(builds) * n // SAMPLES for n in (tenth, tenth + 1))
            for build in builds[start:stop]:
                print(json.dumps(result_of(build)), file=log, flush=True)
            blocks.append(_live_blocks() - tables)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
        log.seek(0)
        results = dict(zip(builds, map(json.loads, log), strict=True))
    return Run(results, blocks, peaks, time.process_time() - began)


def run_apart(builds: Sequence[Build], hash_seed: int, python: str = sys.executable) -> Run:
    done = subprocess.run(
        [python, "-m", "conformance.repeatability", "--child"],
        input=json.dumps(builds).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
        cwd=ROOT,
        check=True,
    )
    results, *figures = json.loads(done.stdout)
    return Run(dict(zip(builds, results, strict=True)), *figures)


def growth(run: Run) -> float:
    return run.blocks[-1] / run.blocks[SAMPLES // 2 - 1] - 1


def faults(first: Run, second: Run) -> Iterator[str]:
    for build, result in first.results.items():
        if result != second.results[build]:
            yield f"{build} differs:\n  {result}\n  {second.results[build]}"
        elif result.startswith((InternalError.__name__, "PassError")):
            yield f"{build} fails: {result}"


def _sources(options: argparse.Namespace, folder: Path) -> list[Path]:
    from conformance.random_programs.generator import generate
    from conformance.random_programs.runs import source_of

    for seed in range(options.random):
        (folder / f"random{seed}.cl").write_text(source_of([generate(seed)]))
    tops = [path.absolute() for path in (*options.paths, folder)]
    found = (file for top in tops for file in (sorted(top.rglob("*")) or [top]))
    return [file for file in found if language_of_path(file) and file.is_file()]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, default=[ROOT / "examples"], help="files or folders")
    add("--count", type=int, default=1000, help="how many builds")
    add("--random", type=int, default=100, metavar="N", help="add N random OpenCL programs")
    add("-t", "--targets", default=",".join(TARGETS), metavar="GPU,GPU")
    add("--python", default=sys.executable, help="the interpreter of the second process")
    add("--no-memory", action="store_true", help="for runs too short for memory to level off")
    add("--child", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = _parse_arguments()
    if options.child:
        run = run_here([Build(*build) for build in json.load(sys.stdin)])
        json.dump([list(run.results.values()), *run[1:]], sys.stdout)
        return 0
    with TemporaryDirectory() as folder:
        files = _sources(options, Path(folder))
        if not files:
            raise SystemExit("no shader or kernel was found")
        builds = plan(files, options.count, options.targets.split(","))
        shuffled = random.Random(1).sample(builds, len(builds))
        runs = run_apart(builds, 1), run_apart(shuffled, 2, options.python)
    problems = list(faults(*runs))
    refused = sum(":" in result for result in runs[0].results.values())
    print(f"{len(builds)} builds of {len({b.path for b in builds})} files, {refused} refused")
    for name, run in zip(("first", "second"), runs, strict=True):
        print(f"The {name} process: {run.seconds:.1f} s, {growth(run):+.1%} in its second half")
        print("  live blocks:", *run.blocks, "\n  peak MB:", *run.peak_megabytes)
        if growth(run) > MOST_GROWTH and not options.no_memory:
            problems.append(f"The {name} process grew")
    print(*problems or ["No difference"], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
