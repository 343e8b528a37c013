"""Walks the entry point as nested ifs and loops, and gives each instruction to its handler.

Needs one function, with a reducible CFG. Guarantees that a run stands before and after every if
and loop. Only arrays, the lanes' goal, and the temporaries that carry values into phis are
written more than once.
"""

from __future__ import annotations

from lanewise.analysis import nesting
from lanewise.backend.vliw.mir import (
    SCRATCH,
    Alu,
    If,
    Leave,
    Literal,
    Loop,
    Node,
    Part,
    Run,
    Temp,
    copy,
)
from lanewise.backend.vliw.select.conditions import predicate
from lanewise.backend.vliw.select.families import HANDLERS
from lanewise.backend.vliw.select.memory import wait_for_writes
from lanewise.backend.vliw.select.scratch import reads_back_fixed_rows
from lanewise.backend.vliw.select.selector import Selector, as_sources, dwords_of
from lanewise.backend.vliw.select.stages import begin
from lanewise.backend.vliw.state import Compilation
from lanewise.errors import InternalError
from lanewise.ir import ops
from lanewise.ir.edges import incoming_values
from lanewise.ir.nodes import Block, Inst, Undef


def select_instructions(whole: Compilation) -> None:
    selector = Selector(whole)
    begin(selector)
    walk = _Walk(selector)
    whole.body = walk.body(walk.nesting.body, ends_loop=False)


class _Walk:
    def __init__(self, selector: Selector) -> None:
        self.nesting = nesting.Nesting(selector.module.entry)
        self._selector = selector
        self._goal = Temp("goal")
        self._carriers: dict[Inst, list[Temp]] = {}
        # A test of the goal joins paths that the IR kept apart, and each must be seen to wait.
        self._may_owe_a_wait = reads_back_fixed_rows(selector.whole)

    def body(self, statements: list[nesting.Statement], ends_loop: bool) -> list[Node]:
        """`ends_loop` says that the innermost loop repeats after these statements."""
        s = self._selector
        nodes: list[Node] = []
        run = self._open(nodes)
        pending = statements[::-1]
        while pending:
            it = pending.pop()
            if isinstance(it, Block):
                self._block(it)
            elif isinstance(it, nesting.Edge | nesting.SetGoal):
                self._move(it)
            elif isinstance(it, nesting.Exit):
                if not (it.continues and ends_loop):
                    nodes.append(Leave(it.continues))
            elif isinstance(it, nesting.Repeat):
                nodes.append(Loop(self.body(it.body, ends_loop=True)))
                run = self._open(nodes)
            else:
                holds, then, otherwise = self._sides(it)
                if _exit_rank(then):
                    pending, otherwise = pending + otherwise[::-1], []
                elif not _has_code(otherwise):
                    # The other side writes again whatever it needs of this.
                    for move in otherwise:
                        self._move(move)
                    otherwise = []
                if isinstance(it.test, int) and self._may_owe_a_wait:
                    s.emit(wait_for_writes(SCRATCH))
                s.emit(Alu([self._test(it.test, holds)]))
                run.has_test = True
                last = ends_loop and not pending
                nodes.append(If(self.body(then, last), self.body(otherwise, last)))
                run = self._open(nodes)
        return nodes

    def _open(self, nodes: list[Node]) -> Run:
        nodes.append(run := Run())
        self._selector.operations = run.operations
        return run

    def _sides(
        self, branch: nesting.Branch
    ) -> tuple[bool, list[nesting.Statement], list[nesting.Statement]]:
        """A side that leaves the loop comes first, so that the other can follow the if."""
        then, otherwise = branch.then, branch.otherwise
        if (_exit_rank(otherwise), _has_code(otherwise)) > (_exit_rank(then), _has_code(then)):
            return False, otherwise, then
        return True, then, otherwise

    def _test(self, test: Block | int, holds: bool) -> Part:
        if isinstance(test, int):
            opcode = "PRED_SETE_INT" if holds else "PRED_SETNE_INT"
            return Part(opcode, None, as_sources([self._goal, test]))
        self._selector.location = test.terminator.location
        return predicate(self._selector, test.terminator.args[0], holds)

    def _carriers_of(self, phi: Inst) -> list[Temp]:
        if phi not in self._carriers:
            self._carriers[phi] = [Temp(phi.name) for _ in range(dwords_of(phi.type))]
        return self._carriers[phi]

    def _move(self, move: nesting.Statement) -> None:
        if isinstance(move, nesting.Edge):
            self._edge(move.source, move.target)
        elif isinstance(move, nesting.SetGoal) and move.goal in self.nesting.tested:
            self._selector.emit(copy(self._goal, Literal(move.goal), None))

    def _edge(self, source: Block, target: Block) -> None:
        s = self._selector
        s.location = source.terminator.location
        for phi, value in zip(target.phis, incoming_values(source, target), strict=True):
            if not isinstance(value, Undef):
                for carrier, piece in zip(self._carriers_of(phi), s.pieces(value), strict=True):
                    s.emit(copy(carrier, piece, None))

    def _block(self, block: Block) -> None:
        s = self._selector
        for inst in block:
            s.location = inst.location
            if inst.op is ops.PHI:
                pieces = tuple(s.alu("MOV", carrier) for carrier in self._carriers_of(inst))
                s.values[inst] = pieces
            elif inst.op in HANDLERS:
                s.values[inst] = HANDLERS[inst.op](s, inst) or ()
            elif not inst.op.ends_block:
                raise InternalError(f"no instruction for `{inst.op}`", inst.location)
            for piece in s.values.get(inst, ()) if inst.name else ():
                if isinstance(piece, Temp):
                    piece.name = piece.name or inst.name


def _exit_rank(statements: list[nesting.Statement]) -> int:
    """2 for a break at the end, and 1 for a continue."""
    last = statements[-1] if statements else None
    return 2 - last.continues if isinstance(last, nesting.Exit) else 0


def _has_code(statements: list[nesting.Statement]) -> bool:
    return not all(isinstance(it, nesting.Edge | nesting.SetGoal) for it in statements)
