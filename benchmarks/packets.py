"""Compare VLIW code with LLVM's at -O3, on OpenCL C: ALU packets and GPRs.

LLVM builds each kernel alone, so one that it cannot build does not cost the file's others. Both
compilers' objects are decoded and counted in the same way.
"""

from __future__ import annotations

import argparse
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from conformance import llvm_build, llvm_r600
from conformance.cache import RejectedError, cached
from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings
from lanewise.codeobject.read import read_code_object
from lanewise.codeobject.vliw.program import decode_kernel
from lanewise.errors import Error
from lanewise.isa.vliw.control import AluClause, FetchClause


class Figures(NamedTuple):
    packets: int
    gprs: int
    instructions: int
    clauses: int


class Row(NamedTuple):
    name: str
    ours: Figures | str  # Or why there are none.
    peer: Figures | str


def count(binary: bytes) -> Figures:
    code = read_code_object(binary, "kernel.o")
    items = decode_kernel(code, code.kernels[0]).program.items
    packets = [packet for it in items if isinstance(it, AluClause) for packet in it.packets]
    return Figures(
        max(len(packets), 1),
        code.kernels[0].kernel.vgprs,
        max(sum(len(packet.instructions) for packet in packets), 1),
        max(sum(isinstance(it, AluClause | FetchClause) for it in items), 1),
    )


def by_llvm(ir: Path, kernel: str, target: str) -> Figures | str:
    def make(folder: Path) -> Path:
        keep, alone = f"-internalize-public-api-list={kernel}", folder / "kernel.bc"
        llvm_build.run("opt-22", "-passes=internalize,globaldce", keep, ir, "-o", alone)
        return alone

    try:
        alone = cached("llvm-r600", [ir.name, kernel], ".bc", make)
        return count(llvm_r600.build(alone, target).read_bytes())
    except (RejectedError, Error) as error:
        return str(error)


def compare_file(options: argparse.Namespace, path: Path) -> list[Row]:
    defines = {name: value or 1 for name, _, value in (d.partition("=") for d in options.defines)}
    settings = Settings.of(options.target, None, 2, defines=defines, include_dirs=[path.parent])
    flags = [f"-I{path.parent}", *(f"-D{name}={value}" for name, value in defines.items())]
    try:
        ir = llvm_r600.optimised_ir(path, options.target, flags)
    except RejectedError as error:
        return [Row(path.stem, "", str(error))]
    kernels = filter(re.compile(options.filter).search, llvm_build.kernel_names(ir.read_text()))
    peers = {kernel: by_llvm(ir, kernel, options.target) for kernel in kernels}
    rows, builders = [], {}
    for kernel, peer in peers.items():
        ours: Figures | str = ""
        if options.all or isinstance(peer, Figures):
            try:
                builders = builders or open_shaders(path, settings)
                ours = count(builders[kernel]().binary)
            except Error as error:
                ours = error.message
        rows.append(Row(f"{path.stem}:{kernel}", ours, peer))
    return rows


def report(rows: list[Row], worst: int) -> None:
    both = [(n, a, b) for n, a, b in rows if isinstance(a, Figures) and isinstance(b, Figures)]
    built = sum(isinstance(row.peer, Figures) for row in rows)
    print(f"LLVM builds {built} of {len(rows)} kernels, and Lanewise {len(both)} of those")
    for at, figure in enumerate(Figures._fields if both else ()):
        ratio = geometric_mean(ours[at] / peer[at] for _, ours, peer in both)
        totals = [sum(row[side][at] for row in both) for side in (1, 2)]
        print(f"  {figure:12} {ratio:.2f} of LLVM's    {totals[0]:,} against {totals[1]:,} in all")
    for at, figure in enumerate(Figures._fields[:2] if both and worst else ()):
        print(f"Worst by {figure}")
        for name, ours, peer in sorted(both, key=lambda it: it[2][at] / it[1][at])[:worst]:
            print(f"  {name}: {ours[at]} against {peer[at]}")
    for row in rows:
        if row.ours and isinstance(row.ours, str):
            print(f"Lanewise fails on {row.name}: {row.ours}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.packets", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, help="OpenCL C files, or folders of them")
    add("-t", "--target", default="cypress")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    add("--filter", default="", metavar="REGEX", help="for the kernels' names")
    add("--all", action="store_true", help="also compile the kernels that LLVM cannot")
    add("--worst", type=int, default=5, metavar="N", help="how many of the worst to list")
    add("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    files = [file for path in options.paths for file in sorted(path.glob("*.cl")) or [path]]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = [row for found in pool.map(partial(compare_file, options), files) for row in found]
    report(rows, options.worst)
    return int(any(row.ours and isinstance(row.ours, str) for row in rows))


if __name__ == "__main__":
    sys.exit(main())
