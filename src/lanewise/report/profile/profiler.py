"""Watches a run, and sums up what it saw by source line."""

from __future__ import annotations

import math

from lanewise.codeobject.descriptor import total_sgprs
from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.counts import Counts
from lanewise.emulator.observers.streams import Streams
from lanewise.emulator.observers.traffic import Traffic
from lanewise.errors import BindingError, Location
from lanewise.isa.decode import decode
from lanewise.isa.occupancy import occupancy
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Feature
from lanewise.report.profile.issue import Operation, Replay, replay
from lanewise.report.profile.profile import LineProfile, Occupied, Profile, ProfiledCounts
from lanewise.report.sources import Sources, line_of
from lanewise.runtime.grid import Grid

_LONGEST_STREAM = 20_000
# The sample is replayed several times over, so that the waves fall out of step as real ones do.
_MOST_ROUNDS, _REPLAY_BUDGET = 8, 100_000
_VECTOR_UNITS = (Unit.VALU, Unit.TRANS, Unit.VMEM, Unit.LDS)
_SHOWN_UNITS = (Unit.VALU, Unit.TRANS, Unit.SALU, Unit.VMEM, Unit.LDS)


class Profiler:
    """Run with `observers`, and then give the counts to `finish`."""

    def __init__(
        self, code: CodeObject, loaded: LoadedKernel, grid: Grid, sources: Sources
    ) -> None:
        self._code, self._kernel, self._sources = code, loaded.kernel, sources
        self._groups, self._group_lanes = math.prod(grid.groups), math.prod(grid.local)
        if not self._groups:
            raise BindingError("a run with no workgroup has nothing to profile")
        self._group_waves = -(-self._group_lanes // self._kernel.wave_size)
        self._sample = self._choose_waves()
        self._traffic = Traffic()
        self._streams = Streams((wave for group in self._sample for wave in group), _LONGEST_STREAM)
        self.observers = [self._traffic, self._streams]

    def finish(self, counts: Counts) -> ProfiledCounts:
        target, kernel = self._code.target, self._kernel
        operations = {pc: self._operation(pc, waves) for pc, (waves, _) in counts.by_pc.items()}
        streams = {n: [operations[pc] for pc in pcs] for n, pcs in self._streams.addresses.items()}
        groups = [[streams[wave] for wave in group] for group in self._sample]
        length = sum(len(stream) for group in groups for stream in group)
        rounds = min(max(_REPLAY_BUDGET // length, 1), _MOST_ROUNDS)
        waves = self._occupancy()
        actual = replay(groups * rounds, waves)
        alone = replay([[stream] for group in groups for stream in group], 1)
        has_room = waves < target.waves_per_simd
        full = replay(groups * rounds, target.waves_per_simd) if has_room else None

        method = f"Replayed {len(streams):,} of the {self._groups * self._group_waves:,} waves"
        if len(streams) < actual.resident:
            method += ", repeated to fill the SIMD"
        if self._streams.cut_short:
            method += f", and only the first {_LONGEST_STREAM:,} instructions of each"
        time = {pc: actual.time[operation] for pc, operation in operations.items()}
        tally = _Tally(counts, operations, self._traffic, time, kernel.wave_size)
        profile = Profile(
            title=f"{kernel.interface.entry} on {target.name}, wave{kernel.wave_size}",
            lines=[tally.line(*part) for part in self._parts(counts)],
            lane_utilisation=tally.utilisation(list(operations)),
            actual=_occupied(actual),
            alone=_occupied(alone),
            full=_occupied(full) if full and full.resident > actual.resident else None,
            method=method + ".",
        )
        return ProfiledCounts(counts.by_unit, counts.by_pc, profile=profile)

    def _choose_waves(self) -> list[list[int]]:
        """Enough to fill a SIMD: its share of each of some workgroups, from all over the grid."""
        target, size = self._code.target, self._group_waves
        is_pair = self._kernel.workgroup_processor and target.has(Feature.WORKGROUP_PROCESSOR)
        simds = target.simds_per_cu * (2 if is_pair else 1)
        share = -(-size // simds)
        count = -(-target.waves_per_simd // share)
        # Golden-ratio steps, since even ones could all land in one column of a 2D grid.
        spots = [(0.5 + n * (math.sqrt(5) - 1) / 2) % 1 for n in range(count)]
        return [
            [int(spot * self._groups) * size + (n + k * simds) % size for k in range(share)]
            for n, spot in enumerate(spots)
        ]

    def _occupancy(self) -> int:
        """With the workgroup size and the LDS of this launch."""
        target, kernel = self._code.target, self._kernel
        return occupancy(
            target,
            kernel.wave_size,
            kernel.vgprs,
            total_sgprs(kernel, target),
            self._streams.lds_bytes,
            self._group_lanes,
            kernel.workgroup_processor,
        ).waves

    def _operation(self, pc: int, executions: int) -> Operation:
        target, wave_size, traffic = self._code.target, self._kernel.wave_size, self._traffic
        instruction, _ = decode(self._code.image, pc, target, wave_size)
        means = (traffic.transactions[pc] / executions, traffic.bank_conflicts[pc] / executions)
        return Operation(instruction, target, wave_size, *means)

    def _parts(self, counts: Counts) -> list[tuple[Location | None, str, list[int]]]:
        """The addresses of each source line, or else of each stretch that always ran together."""
        by_line: dict[Location | None, list[int]] = {}
        for pc in sorted(counts.by_pc):
            by_line.setdefault(line_of(self._code.location(pc)), []).append(pc)
        unplaced = by_line.pop(None, [])
        parts: list[tuple[Location | None, str, list[int]]] = [
            (line, self._sources.quote(line), by_line[line])
            for line in sorted(filter(None, by_line))
        ]
        if parts:
            return parts + ([(None, "(no source line)", unplaced)] if unplaced else [])
        stretches: list[list[int]] = []
        for pc in unplaced:
            if not stretches or counts.by_pc[pc] != counts.by_pc[stretches[-1][-1]]:
                stretches.append([])
            stretches[-1].append(pc)
        return [(None, f"{pcs[0]:#x} to {pcs[-1]:#x}", pcs) for pcs in stretches]


class _Tally:
    """Everything that is known by address."""

    def __init__(
        self,
        counts: Counts,
        operations: dict[int, Operation],
        traffic: Traffic,
        time: dict[int, int],
        wave_size: int,
    ) -> None:
        self._executed, self._operations, self._traffic = counts.by_pc, operations, traffic
        self._time, self._total_time = time, sum(time.values())
        self._wave_size = wave_size

    def line(self, location: Location | None, text: str, pcs: list[int]) -> LineProfile:
        return LineProfile(
            location,
            text,
            instructions=sum(self._executed[pc].waves for pc in pcs),
            lane_utilisation=self.utilisation(pcs),
            transactions=sum(self._traffic.transactions[pc] for pc in pcs),
            bank_conflicts=sum(self._traffic.bank_conflicts[pc] for pc in pcs),
            time=sum(self._time[pc] for pc in pcs) / self._total_time,
        )

    def utilisation(self, pcs: list[int]) -> float | None:
        vector = [self._executed[pc] for pc in pcs if self._operations[pc].unit in _VECTOR_UNITS]
        offered = self._wave_size * sum(waves for waves, _ in vector)
        return sum(lanes for _, lanes in vector) / offered if offered else None


def _occupied(result: Replay) -> Occupied:
    busy = {unit.value: result.busy[unit] / result.cycles for unit in _SHOWN_UNITS}
    return Occupied(result.resident, result.cycles_per_wave, busy)
