"""Check what `analyze` says of LLVM's code objects against what LLVM says of them itself.

    python -m conformance.llvm_figures [REGEX] [-t TARGET]

LLVM's figures are the comments in llc's listing. Occupancy is not in the code object, so it is
worked out apart. As a second opinion on the VGPRs, the decoded code must name the highest one.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance import llvm_build
from conformance.cache import cached
from conformance.darktable_kernels import DEFINES, find_darktable
from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.read import read_code_object
from lanewise.isa.instruction import VGPR0
from lanewise.report.assessment import assess
from lanewise.report.machine.flow import CALLS, FlowGraph
from lanewise.report.machine.liveness import live_registers

Figures = dict[str, dict[str, int]]
_COMMENTS = {
    "vgprs": "NumVgprs",
    "sgprs": "TotalNumSgprs",
    "scratch_bytes": "ScratchSize",
    "lds_bytes": "LDSByteSize",
    "waves_per_simd": "Occupancy",
}
_LOCAL_IDS = 3


def build(
    folder: Path, source: Path, target: str, flags: Sequence[str] = ()
) -> tuple[Path, Figures]:
    """The code object, and for each kernel the figures that llc could state as numbers."""
    code_object = llvm_build.build_in(folder, source, target, flags)
    command = ["llc-22", "-O3", f"-mcpu={target}", str(folder / "kernel.bc"), "-o", "-"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    kernels = re.findall(r"\.amdhsa_kernel (\S+).*?; Kernel info:\n((?:;[^\n]*\n)+)", listing, re.S)
    return code_object, {
        name: {
            field: int(found[1])
            for field, comment in _COMMENTS.items()
            if (found := re.search(rf"^; {comment}: (\d+)\b", comments, re.MULTILINE))
        }
        for name, comments in kernels
    }


def differences(code: CodeObject, loaded: LoadedKernel, expected: dict[str, int]) -> Iterator[str]:
    row = assess(code.name, code, loaded)
    for field in _COMMENTS:
        if row[field] != expected.get(field):
            yield f"{field} is {row[field]}, and LLVM says {expected.get(field, 'nothing')}"
    graph = FlowGraph.of_kernel(code, loaded)
    named = max((step.reads | step.writes).bit_length() - VGPR0 for step in graph.steps)
    is_exact = row["vgprs"] > _LOCAL_IDS and not any(step.name in CALLS for step in graph.steps)
    # Before GFX10 an image instruction does not say how many VGPRs its address has.
    if named > row["vgprs"] or (is_exact and code.target.generation >= 10 and named < row["vgprs"]):
        yield f"the code names {named} VGPRs of {row['vgprs']}"
    if (live := max(it.vgprs for it in live_registers(graph).values())) > row["vgprs"]:
        yield f"{live} VGPRs of {row['vgprs']} are live"


def _cached_figures(source: Path, code_object: Path, target: str, flags: list[str]) -> Figures:
    def make(folder: Path) -> Path:
        (folder / "figures.json").write_text(json.dumps(build(folder, source, target, flags)[1]))
        return folder / "figures.json"

    return json.loads(cached("llvm-comments", [code_object.name], ".json", make).read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="?", default="", help="a regex for darktable's files")
    parser.add_argument("-t", "--target", default="gfx1030")
    options = parser.parse_args()
    flags = [f"-D{name}={value}" for name, value in DEFINES.items()]
    kernels = wrong = 0
    for source in sorted(find_darktable().glob("*.cl")):
        if not re.search(options.files, source.name):
            continue
        path = llvm_build.build(source, options.target, flags)
        figures = _cached_figures(source, path, options.target, flags)
        code = read_code_object(path.read_bytes(), source.name)
        for loaded in code.kernels:
            problems = list(differences(code, loaded, figures.get(loaded.kernel.symbol, {})))
            kernels, wrong = kernels + 1, wrong + bool(problems)
            for problem in problems:
                print(f"{source.name}:{loaded.kernel.symbol}: {problem}", flush=True)
    print(f"{options.target}: {kernels - wrong} of {kernels} kernels agree with LLVM")
    return int(wrong > 0 or not kernels)


if __name__ == "__main__":
    raise SystemExit(main())
