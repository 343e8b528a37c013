"""Compare Lanewise's code with ACO's for shaders, and with LLVM's for OpenCL kernels."""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import mesa, shaders
from benchmarks.results import Comparison
from benchmarks.summary import RATIOS, print_summary
from conformance.cache import RejectedError
from lanewise.api.settings import Settings
from lanewise.errors import Error
from lanewise.frontend.languages import language_of_path

PEERS = {"spirv": "ACO", "hlsl": "ACO", "slang": "ACO", "glsl": "ACO", "opencl": "LLVM"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, help="files, or folders to search")
    add("-t", "--target", default="gfx1030")
    add("--wave", type=int, choices=(32, 64))
    add("-O", dest="opt", type=int, default=2, help="Lanewise's optimisation level")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", dest="include_dirs", action="append", default=[], type=Path, metavar="FOLDER")
    add("--opencl-flags", default="", metavar="FLAGS", help="for both compilers")
    add("--disable", default="", metavar="PASS,PASS", help="passes of Lanewise to leave out")
    add("--filter", default="", metavar="FILE[:ENTRY]", help="regular expressions for the names")
    add("--sample", type=int, metavar="N", help="only N of the files, chosen by the seed")
    add("--seed", type=int, default=0)
    add("-j", "--jobs", type=int, default=1)
    add("--run", action="store_true", help="also run OpenCL kernels, and count what they execute")
    add("--fresh", action="store_true", help="measure the peer again, as a fair timing needs")
    add("--listings", type=Path, metavar="FOLDER", help="write both listings of each shader here")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--worst", type=int, default=10, metavar="N", help="how many of the worst to list")
    add("--by", choices=RATIOS, default="instructions", help="the figure that ranks them")
    return parser.parse_args()


def peer_of(path: Path) -> str | None:
    return PEERS.get(language_of_path(path) or "")


def find_files(options: argparse.Namespace) -> list[Path]:
    wanted = re.compile(options.filter.partition(":")[0])
    found = [file for path in options.paths for file in (sorted(path.rglob("*")) or [path])]
    files = [file for file in found if peer_of(file) and wanted.search(file.stem)]
    if options.sample and options.sample < len(files):
        return sorted(random.Random(options.seed).sample(files, options.sample))
    return files


def compare_file(options: argparse.Namespace, path: Path) -> list[Comparison] | str:
    """The comparisons, or why the front end that both compilers rely on refuses the file."""
    settings = Settings.of(
        options.target,
        options.wave,
        options.opt,
        defines={
            name: value or 1 for name, _, value in (d.partition("=") for d in options.defines)
        },
        include_dirs=[*options.include_dirs, path.parent],
        opencl_flags=tuple(options.opencl_flags.split()),
    )
    disabled = frozenset(filter(None, options.disable.split(",")))
    settings = replace(settings, compiler=replace(settings.compiler, disabled_passes=disabled))
    entries = options.filter.partition(":")[2]
    try:
        if peer_of(path) == "ACO":
            return list(shaders.compare(path, settings, entries, options.fresh))
        from benchmarks import kernels

        return list(kernels.compare(path, settings, entries, options.fresh, options.run))
    except (Error, RejectedError) as error:
        return str(error)


def write_listings(folder: Path, peer: str, rows: list[Comparison]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for row in rows:
        for name, result in (("lanewise", row.ours), (peer.lower(), row.peer)):
            path = folder / f"{row.name.replace(':', '.')}.{name}.s"
            path.write_text(result.listing or result.error)


def main() -> int:
    options = parse_arguments()
    files = find_files(options)
    if not files:
        raise SystemExit("no shader or kernel was found")
    if "ACO" in map(peer_of, files):
        mesa.radv_folder()
    task = partial(compare_file, options)
    with ProcessPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(task, files) if options.jobs > 1 else map(task, files))
    by_peer: dict[str, list[Comparison]] = {}
    refused = [outcome for outcome in outcomes if isinstance(outcome, str)]
    for file, outcome in zip(files, outcomes, strict=True):
        if not isinstance(outcome, str):
            by_peer.setdefault(str(peer_of(file)), []).extend(outcome)
    for peer, rows in by_peer.items():
        print_summary(peer, rows, options.worst, options.by)
        if options.listings:
            write_listings(options.listings, peer, rows)
    if refused:
        print(f"\nRefused by the front end: {len(refused)}", *refused, sep="\n  ")
    everything = [row for rows in by_peer.values() for row in rows]
    if options.json:
        figures = {r.name: {"lanewise": r.ours.figures, "peer": r.peer.figures} for r in everything}
        options.json.write_text(json.dumps(figures, indent=1))
    return int(any(row.ours.error for row in everything))


if __name__ == "__main__":
    sys.exit(main())
