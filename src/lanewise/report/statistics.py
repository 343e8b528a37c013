"""The static figures of a kernel, read from its code object, whoever built that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.isa.decode import decode
from lanewise.report.machine.headroom import occupancy_with, resources_of


@dataclass(frozen=True, slots=True)
class Statistics:
    """The plain figures in a row of `analyze --json`. docs/analysis.md describes each field."""

    file: str
    entry: str
    stage: str
    target: str
    wave_size: int
    instructions: int
    code_bytes: int
    vgprs: int
    sgprs: int
    spilled_vgprs: int
    spilled_sgprs: int
    scratch_bytes: int
    lds_bytes: int
    waves_per_simd: int
    occupancy_limit: str
    compile_ms: float


def measure(file: str, code: CodeObject, loaded: LoadedKernel, compile_ms: float) -> Statistics:
    if code.target.vliw:
        from lanewise.codeobject.vliw.program import decode_kernel
        from lanewise.report.vliw.statistics import measure_vliw

        return measure_vliw(file, code, loaded, compile_ms, decode_kernel(code, loaded).program)
    figures = common_figures(file, code, loaded, compile_ms)
    return Statistics(**figures, instructions=_count_instructions(code, loaded))


def common_figures(
    file: str, code: CodeObject, loaded: LoadedKernel, compile_ms: float
) -> dict[str, Any]:
    """Those that need no look at the instructions."""
    kernel, target = loaded.kernel, code.target
    used = resources_of(kernel, target)
    waves, limit = occupancy_with(kernel, target, used)
    return {
        "file": file,
        "entry": kernel.interface.entry,
        "stage": kernel.interface.stage,
        "target": target.name,
        "wave_size": kernel.wave_size,
        "code_bytes": loaded.code_bytes,
        "vgprs": kernel.vgprs,
        "sgprs": used.get("sgprs", 0),
        "spilled_vgprs": kernel.spilled_vgprs,
        "spilled_sgprs": kernel.spilled_sgprs,
        "scratch_bytes": kernel.scratch_bytes,
        "lds_bytes": kernel.lds_bytes,
        "waves_per_simd": waves,
        "occupancy_limit": limit,
        "compile_ms": round(compile_ms, 1),
    }


def _count_instructions(code: CodeObject, loaded: LoadedKernel) -> int:
    """Those of the kernel's own symbol, which spans neither padding nor data."""
    count, address = 0, loaded.entry
    while address < loaded.entry + loaded.code_bytes:
        address += decode(code.image, address, code.target, loaded.kernel.wave_size)[1]
        count += 1
    return count
