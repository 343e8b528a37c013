"""Who calls whom."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Inst, Module
from lanewise.ir.order import reverse_postorder


def calls_in(function: Function) -> list[Inst]:
    return [inst for inst in function.listed() if inst.op is ops.CALL]


class CallGraph:
    """Covers what the entry point reaches. `bottom_up` has callees ahead of their callers."""

    def __init__(self, module: Module) -> None:
        self.calls: dict[Function, list[Inst]] = {}
        self.bottom_up = reverse_postorder(module.entry, self._callees)[::-1]
        self.sites: dict[Function, list[Inst]] = {function: [] for function in self.bottom_up}
        for calls in self.calls.values():
            for call in calls:
                self.sites[call.attr].append(call)
        self.recursive = self._find_recursive()

    def _callees(self, function: Function) -> list[Function]:
        if function not in self.calls:
            self.calls[function] = calls_in(function)
        return [call.attr for call in self.calls[function]]

    def _find_recursive(self) -> set[Function]:
        """Every cycle holds a call that runs against the order; only those need a search."""
        position = {function: index for index, function in enumerate(self.bottom_up)}
        found: set[Function] = set()
        for caller in self.bottom_up:
            for callee in self._callees(caller):
                if position[callee] >= position[caller]:
                    below = reverse_postorder(callee, self._callees)
                    found.update(f for f in below if caller in reverse_postorder(f, self._callees))
        return found
