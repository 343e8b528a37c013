"""The observers that the keywords of `Shader.run` ask for. Each is imported only if it is."""

from __future__ import annotations

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.counts import Counts
from lanewise.emulator.observers import Observer
from lanewise.errors import UnsupportedError
from lanewise.frontend.source import Source
from lanewise.report.sources import Sources
from lanewise.runtime.grid import Extent, Grid


class Instruments:
    def __init__(
        self,
        code: CodeObject,
        loaded: LoadedKernel,
        grid: Grid,
        source: Source | None,
        check_races: bool,
        profile: bool,
        trace: Extent | None,
    ) -> None:
        self.observers: list[Observer] = []
        self._profiler = None
        sources = Sources(source)
        if trace is not None:
            from lanewise.report.profile.trace import trace_lane

            self.observers.append(trace_lane(code, loaded, grid, trace, sources))
        if check_races:
            from lanewise.emulator.observers.races import RaceDetector

            self.observers.append(RaceDetector(code.location))
        if profile and code.target.vliw:
            raise UnsupportedError(
                f"the profiler has no timing model of {code.target.name}; analyze gives its cycles"
            )
        if profile:
            from lanewise.report.profile.profiler import Profiler

            self._profiler = Profiler(code, loaded, grid, sources)
            self.observers += self._profiler.observers

    def finish(self, counts: Counts) -> Counts:
        return self._profiler.finish(counts) if self._profiler else counts
