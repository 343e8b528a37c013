"""Looks on while a module is compiled, and keeps what the findings need of each stage."""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from lanewise.backend.gcn.liveness import Liveness
from lanewise.backend.gcn.mir import MFunction, Temp
from lanewise.backend.gcn.state import Compilation as GcnCompilation
from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.report.findings import divergence, divisions
from lanewise.report.findings.finding import Finding, Note
from lanewise.report.findings.lanes import Lanes
from lanewise.report.findings.work import Work

if TYPE_CHECKING:
    from lanewise.backend import Compilation

# At each level, one of these is the last pass to run before divisions are expanded.
_BEFORE_LOWERING = ("address-spaces", "dead-stores", "uniform-atomics")
_LAST_PORTABLE = "drop-unused"
_LAST_BEFORE_ALLOCATION = ("skips", "schedule")  # At -O0, and otherwise.
_REMARK_WEIGHTS = {"waterfall": 0.4, "rolled-loop": 0.3}
_OTHER_REMARK_WEIGHT = 0.1


class Peak(NamedTuple):
    """Where a function needs the most VGPRs, before any is spilled."""

    location: Location | None
    temps: list[Temp]


class Watcher:
    """An observer for `backend.run_passes`. It changes nothing."""

    def __init__(self, compilation: Compilation) -> None:
        self.compilation = compilation
        self.seconds = 0.0  # Its own, which are no part of compiling.
        self._peaks: dict[MFunction, Peak] = {}
        self._divisions: list[Finding] = []
        self._divergence: list[Finding] = []
        self._chains: dict[Location | None, list[Note]] = {}  # Of accesses that may need a loop.

    def __call__(self, name: str, seconds: float, changed: bool) -> None:
        start, whole = perf_counter(), self.compilation
        if name in _BEFORE_LOWERING:
            if name == _BEFORE_LOWERING[min(whole.options.opt, 2)]:
                functions = whole.module.functions
                self._divisions = [found for f in functions for found in divisions.of_function(f)]
        elif name == _LAST_PORTABLE:
            self._read_final_ir()
        elif name in _LAST_BEFORE_ALLOCATION and isinstance(whole, GcnCompilation):
            machine = whole.units[-1].machine
            self._peaks[machine] = _find_peak(machine)
        self.seconds += perf_counter() - start

    @property
    def peak(self) -> Peak:
        return max(self._peaks.values(), key=lambda peak: len(peak.temps))

    def findings(self) -> Iterator[Finding]:
        """Once the compilation is over."""
        for remark in self.compilation.module.remarks:
            weight = _REMARK_WEIGHTS.get(remark.kind, _OTHER_REMARK_WEIGHT)
            notes = self._chains.get(remark.location, []) if remark.kind == "waterfall" else []
            yield Finding(
                remark.kind, remark.location, remark.message, remark.advice, weight, notes
            )
        yield from self._divisions
        has_scalar_loads = not self.compilation.options.target.vliw
        yield from (
            it for it in self._divergence if has_scalar_loads or it.kind != "divergent-load"
        )

    def _read_final_ir(self) -> None:
        module, options = self.compilation.module, self.compilation.options
        for function in module.functions:
            work = Work(function)
            lanes = Lanes(work.uniformity, module.interface, options.wave_size)
            self._divergence += divergence.of_control(work, lanes)
            self._divergence += divergence.of_accesses(work, lanes, module.interface)
            for inst in function.instructions():
                if inst.op is ops.RESOURCE and work.uniformity.is_divergent(inst):
                    chain = lanes.chain(inst)
                    self._chains.update((user.location, chain) for user in inst.users)


def _find_peak(function: MFunction) -> Peak:
    liveness = Liveness(function)
    peak = Peak(None, [])
    for block in function.blocks:
        live = dict.fromkeys(liveness.temps.members(liveness.live_out[block] & liveness.vectors))
        location = None
        for inst in reversed(block.instructions):
            location = inst.location or location
            if len(live) > len(peak.temps):
                peak = Peak(location, list(live))
            for temp in inst.writes:
                live.pop(temp, None)
            live.update((temp, None) for temp in inst.reads if temp.vector)
    return peak
