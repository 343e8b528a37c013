"""Writes a reducible CFG with `if`, `whileloop`, `break` and `continue`."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.nesting import Branch, Edge, Exit, Nesting, Repeat, SetGoal, Statement
from lanewise.frontend.amdil.writer.text import Text, dwords
from lanewise.ir import ops
from lanewise.ir.edges import incoming_values
from lanewise.ir.nodes import Block, Function, Inst, Undef


class Structure:
    def __init__(self, text: Text, function: Function, write: Callable[[Inst], None]) -> None:
        self._text, self._write = text, write
        self._nesting = Nesting(function)
        self._goal = text.temporary()

    def write(self) -> None:
        self._statements(self._nesting.body)

    def _statements(self, statements: list[Statement]) -> None:
        text = self._text
        for it in statements:
            if isinstance(it, Edge):
                self._copy_phis(it.source, it.target)
            elif isinstance(it, SetGoal):
                if it.goal in self._nesting.tested:
                    text.emit(f"mov {self._goal:d}, {text.literal(it.goal)}")
            elif isinstance(it, Exit):
                text.emit("continue" if it.continues else "break")
            elif isinstance(it, Repeat):
                self._inside("whileloop", it.body)
                text.emit("endloop")
            elif isinstance(it, Branch):
                self._inside(f"if_logicalnz {self._condition(it.test)}", it.then)
                self._inside("else", it.otherwise)
                text.emit("endif")
            else:
                for inst in it:
                    if inst.op is not ops.PHI and not inst.op.ends_block:
                        self._write(inst)

    def _inside(self, opening: str, statements: list[Statement]) -> None:
        self._text.emit(opening)
        self._text.depth += 1
        self._statements(statements)
        self._text.depth -= 1

    def _condition(self, test: Block | int) -> str:
        text = self._text
        if isinstance(test, Block):
            return f"{text.cell(test.terminator.args[0])}"
        is_bound = text.temporary()
        text.emit(f"ieq {is_bound:d}, {self._goal}, {text.literal(test)}")
        return f"{is_bound}"

    def _copy_phis(self, source: Block, target: Block) -> None:
        """All at once: a phi that another reads is saved first."""
        text, phis, copies = self._text, target.phis, []
        for phi, value in zip(phis, incoming_values(source, target), strict=True):
            if value is phi or isinstance(value, Undef):
                continue
            cell = text.cell(value)
            if isinstance(value, Inst) and value.op is ops.PHI and value.block is target:
                saved = text.temporary(dwords(value.type))
                text.emit(f"mov {saved:d}, {cell}")
                cell = saved
            copies.append(f"mov {text.cell(phi):d}, {cell}")
        text.emit(*copies)
