"""The static figures of a kernel, read from its code object, whoever built that."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.codeobject.descriptor import total_sgprs
from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.isa.decode import decode
from lanewise.isa.occupancy import occupancy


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
    kernel, target = loaded.kernel, code.target
    sgprs = total_sgprs(kernel, target)
    waves, limit = occupancy(
        target,
        kernel.wave_size,
        kernel.vgprs,
        sgprs,
        kernel.lds_bytes,
        kernel.interface.workgroup_lanes,
        kernel.workgroup_processor,
    )
    return Statistics(
        file=file,
        entry=kernel.interface.entry,
        stage=kernel.interface.stage,
        target=target.name,
        wave_size=kernel.wave_size,
        instructions=_count_instructions(code, loaded),
        code_bytes=loaded.code_bytes,
        vgprs=kernel.vgprs,
        sgprs=sgprs,
        spilled_vgprs=kernel.spilled_vgprs,
        spilled_sgprs=kernel.spilled_sgprs,
        scratch_bytes=kernel.scratch_bytes,
        lds_bytes=kernel.lds_bytes,
        waves_per_simd=waves,
        occupancy_limit=limit,
        compile_ms=round(compile_ms, 1),
    )


def _count_instructions(code: CodeObject, loaded: LoadedKernel) -> int:
    """Those of the kernel's own symbol, which spans neither padding nor data."""
    count, address = 0, loaded.entry
    while address < loaded.entry + loaded.code_bytes:
        address += decode(code.image, address, code.target, loaded.kernel.wave_size)[1]
        count += 1
    return count
