"""Gives each group of temporaries a GPR.

Needs packets, with every temporary's channel chosen. The four channels are separate files, tied
only by groups. A live range is a set of steps, held as an integer's bits; an array needs the same
range in a row of GPRs. Guarantees a register for each temporary that is read from one: a result
that only PV or PS carries gets none, where its instruction can leave the write out. What lives
within one ALU clause goes to the clause temporaries first, since they cost no wave.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.backend.vliw.liveness import Liveness
from lanewise.backend.vliw.mir import Clause, Node, Part, Temp
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES, GPRS

Ranges = dict[Temp, int]  # Bit n is set if it is live after step n.


def assign_registers(body: list[Node]) -> tuple[int, set[Part]]:
    """Gives the number of GPRs, and the parts that need not write."""
    ranges, unwritten, between_clauses = _live_ranges(Liveness(body))
    groups = list({temp.group[0]: temp.group for temp in ranges}.values())
    starts = {temp: (bits & -bits).bit_length() for temp, bits in ranges.items()}

    def start(group: list[Temp]) -> int:
        return min(starts[temp] for temp in group if temp in starts)

    def steps(group: list[Temp]) -> int:
        return sum(ranges.get(temp, 0).bit_count() for temp in group)

    groups.sort(key=start)
    local = [it for it in groups if not any(ranges.get(t, 0) & between_clauses for t in it)]
    local = [it for it in local if not it[0].is_array]
    rows = _first_fit(sorted(local, key=lambda group: -steps(group)), ranges)[1]
    rows = {temp: row for temp, row in rows.items() if row < CLAUSE_TEMPORARIES}
    for temp, row in rows.items():
        temp.register = GPRS - 1 - row
    groups = [group for group in groups if group[0] not in rows]
    orders = (
        groups,
        sorted(groups, key=lambda group: len(group) == 1),
        sorted(groups, key=lambda group: (len(group) == 1, -steps(group))),
    )
    count, registers = min((_first_fit(order, ranges) for order in orders), key=lambda it: it[0])
    for group in groups:
        for temp in group:
            temp.register = registers[group[0]]
    return count, unwritten


def _first_fit(groups: list[list[Temp]], ranges: Ranges) -> tuple[int, dict[Temp, int]]:
    taken: dict[int, int] = {}  # By 4 * register + channel.
    registers: dict[Temp, int] = {}
    homes = {group[0]: temp.home[0] for group in groups for temp in group if temp.home}
    for group in sorted(groups, key=lambda it: (it[0] not in homes, -it[0].length)):
        cells = [
            (4 * row + temp.channel, ranges[temp])
            for temp in group
            if temp in ranges
            for row in range(temp.length)
        ]
        base = 4 * homes.get(group[0], 0)
        while any(taken.get(base + cell, 0) & bits for cell, bits in cells):
            base += 4
        for cell, bits in cells:
            taken[base + cell] = taken.get(base + cell, 0) | bits
        registers[group[0]] = base // 4
    return max(taken, default=0) // 4 + 1, registers


def _live_ranges(liveness: Liveness) -> tuple[Ranges, set[Part], int]:
    """Also gives the steps after which no ALU clause goes on."""
    ranges: Ranges = {}
    unwritten: set[Part] = set()
    first = within = 0
    for run in liveness.runs:
        steps = [step for clause in run.clauses for step in _steps(clause)]
        end = first + 1
        for clause in run.clauses:
            if clause.packets:
                within |= (1 << len(clause.packets) - 1) - 1 << end
            end += len(clause.packets) + len(clause.transfers)
        until = dict.fromkeys(liveness.live_out[run], end)  # The step of each one's last read.
        array_starts: dict[Temp, int] = {}
        for at, (reads, writes) in zip(range(end - 1, first, -1), reversed(steps), strict=True):
            for temp, optional in writes:
                if temp.is_array:
                    until.setdefault(temp, at + 1)
                    array_starts[temp] = at
                elif optional and temp not in until:
                    unwritten.add(optional)
                else:
                    ranges[temp] = ranges.get(temp, 0) | (1 << until.pop(temp, at + 1)) - (1 << at)
            for temp in reads:
                until.setdefault(temp, at)
        entering = set(liveness.live_in[run])
        for temp, last in until.items():
            start = first if temp in entering else array_starts.get(temp, last - 1)
            ranges[temp] = ranges.get(temp, 0) | (1 << last) - (1 << start)
        first = end
    return ranges, unwritten, ~within


def _steps(clause: Clause) -> Iterator[tuple[list[Temp], list[tuple[Temp, Part | None]]]]:
    """What each step reads and writes. A write comes with its part, if it can be left out."""
    for transfer in clause.transfers:
        yield transfer.arguments, [(temp, None) for temp in transfer.results]
    for packet in clause.packets:
        reads = [
            source.value
            for slot in packet
            for source, forwarded in zip(slot.part.sources, slot.forwarded, strict=True)
            if forwarded is None and isinstance(source.value, Temp)
        ]
        parts = [slot.part for slot in packet]
        # The encoding with three sources has no room for a write mask.
        yield reads, [(p.result, p if len(p.sources) < 3 else None) for p in parts if p.result]
