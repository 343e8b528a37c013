"""Which temporaries are live where a run starts and ends.

Every write is masked, so this is the liveness along one lane's path. A temporary is live only
after something may have written it, which gives an array its true range: a write to one element
does not end the range, but it can start it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanewise.backend.vliw.mir import If, Leave, Loop, Node, Run, Temp


class _Jumps(NamedTuple):
    breaks: list[Run]
    continues: list[Run]


class Liveness:
    def __init__(self, body: list[Node]) -> None:
        self.runs: list[Run] = []  # In the order of the program.
        self.depth: dict[Run, int] = {}  # In loops.
        self._preds: dict[Run, list[Run]] = {}
        self._link(body, [], _Jumps([], []), 0)
        self._temps: list[Temp] = []
        self._numbers: dict[Temp, int] = {}
        self.live_in: dict[Run, list[Temp]] = {}
        self.live_out: dict[Run, list[Temp]] = {}
        self._solve()

    def _link(self, body: list[Node], ends: list[Run], jumps: _Jumps, depth: int) -> list[Run]:
        """`ends` are the runs that lead here. Gives those that lead on."""
        for node in body:
            if isinstance(node, Run):
                self.runs.append(node)
                self.depth[node], self._preds[node] = depth, list(ends)
                ends = [node]
            elif isinstance(node, If):
                taken = self._link(node.then, ends, jumps, depth)
                ends = taken + self._link(node.otherwise, ends, jumps, depth)
            elif isinstance(node, Loop):
                inner, first = _Jumps([], []), len(self.runs)
                latches = self._link(node.body, ends, inner, depth + 1)
                self._preds[self.runs[first]] += latches + inner.continues
                ends = inner.breaks
            elif isinstance(node, Leave):
                (jumps.continues if node.continues else jumps.breaks).extend(ends)
                ends = []
        return ends

    def _bits(self, temps: Iterable[Temp]) -> int:
        numbers, bits = self._numbers, 0
        for temp in temps:
            if temp in numbers:
                bits |= 1 << numbers[temp]
        return bits

    def _members(self, bits: int) -> Iterator[Temp]:
        while bits:
            number = bits.bit_length() - 1
            bits ^= 1 << number
            yield self._temps[number]

    def _solve(self) -> None:
        written: dict[Run, dict[Temp, None]] = {}
        exposed: dict[Run, dict[Temp, None]] = {}
        for run in self.runs:
            writes, reads = written.setdefault(run, {}), exposed.setdefault(run, {})
            for operation in run.operations:
                for temp in operation.arguments:
                    if temp.is_array or temp not in writes:
                        reads[temp] = None
                for temp in operation.results:
                    writes[temp] = None
        self._temps = list({temp: None for run in self.runs for temp in exposed[run]})
        self._numbers = {temp: number for number, temp in enumerate(self._temps)}
        arrays = self._bits(temp for temp in self._temps if temp.is_array)
        defines = {run: self._bits(written[run]) for run in self.runs}
        live_in = {run: self._bits(exposed[run]) for run in self.runs}
        live_out = dict.fromkeys(self.runs, 0)
        defined = dict.fromkeys(self.runs, self._bits(it for it in self._temps if it.home))
        changed = True
        while changed:
            changed = False
            for run in reversed(self.runs):
                live = live_in[run] = live_in[run] | live_out[run] & (~defines[run] | arrays)
                for pred in self._preds[run]:
                    if live & ~live_out[pred]:
                        live_out[pred] |= live
                        changed = True
            for run in self.runs:
                for pred in self._preds[run]:
                    if new := (defined[pred] | defines[pred]) & ~defined[run]:
                        defined[run] |= new
                        changed = True
        for run in self.runs:
            self.live_in[run] = list(self._members(live_in[run] & defined[run]))
            self.live_out[run] = list(self._members(live_out[run] & (defined[run] | defines[run])))
