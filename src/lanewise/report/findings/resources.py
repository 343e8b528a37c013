"""What holds occupancy down, and what did not fit in registers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lanewise.backend.gcn.mir import Temp
from lanewise.backend.gcn.state import Compilation
from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.nodes import Inst
from lanewise.report.findings.finding import (
    MOST_NOTES,
    Finding,
    Note,
    Subject,
)
from lanewise.report.findings.lanes import name_of
from lanewise.report.findings.watcher import Watcher
from lanewise.report.machine.headroom import occupancy_with, resources_of
from lanewise.report.sources import line_of
from lanewise.report.wording import counted, listed

_FEWER_VGPRS = (
    "use values soon after they are loaded, work cheap ones out again instead of keeping them,"
    " unroll less, or do less in each thread"
)
_MANY_SGPR_SPILLS = 16  # Each is only a move to or from a lane of a VGPR.
_FEWEST_IDLE_LANES = 0.2


def of_registers(subject: Subject, watcher: Watcher) -> Iterator[Finding]:
    assert isinstance(watcher.compilation, Compilation)
    allocations = [unit.allocation for unit in watcher.compilation.units]
    peak = watcher.peak
    vectors = [temp for allocation in allocations for temp in allocation.spilled_vgprs]
    scalars = [temp for allocation in allocations for temp in allocation.spilled_sgprs]
    options = watcher.compilation.options
    asked_for = ", or lift the limit that you set" * bool(options.max_vgprs or options.min_waves)
    advice = _FEWER_VGPRS + asked_for
    if watcher.compilation.linkage.graph.recursive:
        advice = "turn the recursion into a loop: a recursive call keeps no register"
    yield from spills(subject, peak.location, _values(vectors, "VGPR", "spilled"), advice)
    yield from scalar_spills(subject, None, _values(scalars, "SGPR", "spilled"))
    yield from pressure(subject, peak.location, len(peak.temps), _values(peak.temps, "VGPR"))


def of_arrays(watcher: Watcher) -> Iterator[Finding]:
    """The private variables that neither the optimiser nor the back end got into registers."""
    if watcher.compilation.options.opt < 2:  # Neither has tried very hard.
        return
    for function in watcher.compilation.module.functions:
        addresses = (inst for inst in function.instructions() if inst.op is ops.ADDRESS)
        for variable, address in {inst.attr: inst for inst in addresses}.items():
            if variable.space is Space.PRIVATE:
                name = f"'{variable.name}'" if variable.name else "a temporary"
                location = _first_load(address) or variable.location
                yield scratch_array(location, name, variable.size)


def _first_load(address: Inst) -> Location | None:
    """Where the variable is read, or else used at all. Few front ends say where it is declared."""
    uses = dict.fromkeys(address.users)
    pending = list(uses)
    for inst in pending:
        if inst.op in (ops.PTRADD, ops.PHI, ops.SELECT):
            pending += [user for user in inst.users if user not in uses]
            uses.update(dict.fromkeys(inst.users))
    ranked = sorted(uses, key=lambda inst: inst.op is not ops.LOAD)
    return next((inst.location for inst in ranked if inst.location), None)


def scratch_array(location: Location | None, name: str, size: int) -> Finding:
    return Finding(
        "scratch-array",
        location,
        f"{name} ({size:,} bytes a lane) is kept in scratch memory, because it is indexed at run"
        " time and does not suit registers, or its address is passed on",
        "index it only with constants or in loops that can be unrolled, make it smaller, or move"
        " it to shared memory",
        0.8,
    )


def spills(
    subject: Subject, peak: Location | None, notes: Sequence[Note] = (), advice: str = _FEWER_VGPRS
) -> Iterator[Finding]:
    if spilled := subject.stats.spilled_vgprs:
        amount = counted(spilled, "value" if subject.target.vliw else "VGPR")
        message = f"pressure peaks here, and sends {amount} to scratch memory"
        yield Finding("spill", peak, message, advice, 1, notes)


def scalar_spills(
    subject: Subject, location: Location | None, notes: Sequence[Note] = ()
) -> Iterator[Finding]:
    if (spilled := subject.stats.spilled_sgprs) >= _MANY_SGPR_SPILLS:
        yield Finding(
            "spill",
            location or next((note.location for note in notes), None),
            f"{spilled} SGPRs are spilled to lanes of a VGPR, and read back one at a time",
            "keep fewer uniform values and resources in use at once: read constants where they"
            " are needed, or split the kernel",
            min(spilled / subject.stats.instructions, 1),
            notes,
        )


def pressure(
    subject: Subject, peak: Location | None, live: int, notes: Sequence[Note]
) -> Iterator[Finding]:
    stats, gain = subject.stats, subject.next_wave
    if gain and stats.occupancy_limit == "vgprs" and not stats.spilled_vgprs:
        yield Finding(
            "register-pressure",
            peak,
            f"{live} {subject.register}s are live here, of the {stats.vgprs} that limit a SIMD to"
            f" {counted(stats.waves_per_simd, 'wave')}; {gain.shed['vgprs']} fewer would allow"
            f" {gain.waves}",
            _FEWER_VGPRS,
            subject.weight_of_waves(gain.waves),
            notes,
        )


def of_workgroup(subject: Subject, watcher: Watcher | None) -> Iterator[Finding]:
    stats, gain = subject.stats, subject.next_wave
    if gain and stats.occupancy_limit == "lds":
        variables = watcher.compilation.module.variables if watcher else []
        shared = sorted((v for v in variables if v.space is Space.SHARED), key=lambda v: -v.size)
        notes = [Note(v.location, f"'{v.name}' takes {v.size:,} bytes") for v in shared]
        yield Finding(
            "lds-occupancy",
            shared[0].location if shared else None,
            f"{stats.lds_bytes:,} bytes of LDS limit a SIMD to"
            f" {counted(stats.waves_per_simd, 'wave')}; {gain.shed['lds_bytes']:,} fewer would"
            f" allow {gain.waves}",
            "use smaller tiles or narrower types, reuse one array for another, or share the same"
            " memory among more threads",
            subject.weight_of_waves(gain.waves),
            notes[:MOST_NOTES],
        )
    if stats.stage == "compute" and subject.kernel.interface.workgroup_size:
        location = watcher.compilation.module.entry.location if watcher else None
        yield from _workgroup_size(subject, location)


def _workgroup_size(subject: Subject, location: Location | None) -> Iterator[Finding]:
    stats, lanes = subject.stats, subject.kernel.interface.workgroup_lanes
    size = stats.wave_size
    idle = -lanes % size
    # A group of one is a job for a single thread, by design.
    if lanes > 1 and (share := idle / (lanes + idle)) >= _FEWEST_IDLE_LANES:
        message = f"a workgroup of {lanes} threads leaves {idle} lanes of a wave{size} idle"
        yield Finding("workgroup-size", location, message, f"make it a multiple of {size}", share)
    elif stats.occupancy_limit == "workgroup":
        used = resources_of(subject.kernel, subject.target) | {"lds_bytes": 0}
        usual = occupancy_with(
            replace(subject.kernel, workgroup_processor=False), subject.target, used, 256
        ).waves
        # A VLIW SIMD holds only eight groups, which are often waves enough.
        is_faster = subject.cycles_at(usual) < subject.cycles_at(stats.waves_per_simd)
        if usual > stats.waves_per_simd and (is_faster or not subject.target.vliw):
            yield Finding(
                "workgroup-size",
                location,
                f"whole workgroups of {lanes} threads fill a SIMD with only"
                f" {counted(stats.waves_per_simd, 'wave')}",
                f"try 256 threads, which would allow {usual}",
                subject.weight_of_waves(usual),
            )


def _values(temps: Iterable[Temp], register: str, state: str = "live") -> list[Note]:
    """The lines whose values hold the most registers, with the names of their variables."""
    counts: Counter[Location | None] = Counter()
    names: dict[Location | None, Counter[str]] = {}
    for temp in temps:
        source = temp.source
        variable = source.attr if source and isinstance(source.attr, Variable) else None
        line = line_of(variable.location if variable else source.location if source else None)
        counts[line] += 1
        name = variable.name if variable else source and name_of(source)
        names.setdefault(line, Counter())[f"'{name}'" if name else "temporaries"] += 1
    del counts[None]
    return [
        Note(
            line,
            f"{counted(count, register)} {state} for"
            f" {listed(name for name, _ in names[line].most_common())}",
        )
        for line, count in counts.most_common(MOST_NOTES)
    ]
