"""Writes a reducible CFG with `if`, `whileloop`, `break` and `continue`.

A block with one way in stands inside that branch. Any other follows its dominator, or the loop
that holds its dominator. IL can leave only one loop at a time, so where lanes bound for several
blocks pass the same place, a register says where each is going and the block tests it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.frontend.amdil.writer.text import Text, cannot, dwords
from lanewise.ir import ops
from lanewise.ir.edges import incoming_values
from lanewise.ir.nodes import Block, Function, Inst, Undef

MAX_NESTING = 128

Goals = dict[Block | None, None]  # Where the lanes that pass a place are going. None is the end.


class Structure:
    def __init__(self, text: Text, function: Function, write: Callable[[Inst], None]) -> None:
        self._text, self._entry, self._write = text, function.entry, write
        self._goal = text.temporary()
        tree = dominator_tree(function)
        self._numbers: dict[Block | None, int] = {
            it: at for at, it in enumerate([None, *tree.order])
        }
        self._loops = LoopForest(tree).innermost
        self._exits: dict[Block, Goals] = {}  # By the loop's header.
        self._nested: dict[Block, Block] = {}  # With the block in whose branch each stands.
        self._after_block: dict[Block, list[Block]] = {}
        self._after_loop: dict[Block, list[Block]] = {}
        for block in tree.order[1:]:
            self._place(block, tree.parent[block])

    def _place(self, block: Block, dominator: Block) -> None:
        headed = self._loop_headed_by(block)
        level = headed.parent if headed else self._loops.get(block)
        loop = self._loops.get(dominator)
        if loop is not level:
            while loop and loop.parent is not level:
                loop = loop.parent
            assert loop is not None
            self._after_loop.setdefault(loop.header, []).append(block)
        elif len(headed.entries if headed else block.preds) == 1 and len(dominator.succs) == 2:
            self._nested[block] = dominator
        else:
            self._after_block.setdefault(dominator, []).append(block)

    def _loop_headed_by(self, block: Block) -> Loop | None:
        loop = self._loops.get(block)
        return loop if loop and loop.header is block else None

    def write(self) -> None:
        self._sequence([self._entry], {self._entry: None})

    @contextmanager
    def _inside(self, opening: str, closing: str) -> Iterator[None]:
        text = self._text
        if text.depth == MAX_NESTING:
            raise cannot(f"control flow that nests more than {MAX_NESTING} deep")
        text.emit(*filter(None, [opening]))
        text.depth += 1
        yield
        text.depth -= 1
        text.emit(closing)

    def _is_bound_for(self, block: Block, goals: Goals) -> str:
        text = self._text
        text.wanted.update((self, goal) for goal in goals)
        test = text.temporary()
        text.emit(f"ieq {test:d}, {self._goal}, {text.literal(self._numbers[block])}")
        return f"{test}"

    def _sequence(self, blocks: list[Block], goals: Goals) -> Goals:
        """Write `blocks` in turn, each with those that follow it."""
        pending = blocks[::-1]
        while pending:
            block = pending.pop()
            if len(goals) > 1:
                with self._inside(f"if_logicalnz {self._is_bound_for(block, goals)}", "endif"):
                    reached = self._sequence([block], {block: None})
                goals = {goal: None for goal in goals if goal is not block} | reached
            elif loop := self._loop_headed_by(block):
                goals = self._loop(loop)
                pending += reversed(self._after_loop.get(block, []))
            else:
                goals = self._block(block)
                pending += reversed(self._after_block.get(block, []))
        return goals

    def _loop(self, loop: Loop) -> Goals:
        header = loop.header
        exits = self._exits[header] = {}
        with self._inside("whileloop", "endloop"):
            goals = self._sequence(self._after_block.get(header, []), self._block(header))
            leaving = {goal: None for goal in goals if goal is not header}
            if leaving and header in goals:
                self._text.emit(f"break_logicalz {self._is_bound_for(header, goals)}")
            elif leaving:
                self._text.emit("break")
        return exits | leaving

    def _block(self, block: Block) -> Goals:
        for inst in block:
            if inst.op is not ops.PHI and not inst.op.ends_block:
                self._write(inst)
        if len(block.succs) < 2:
            return self._edge(block, block.succs[0] if block.succs else None)
        with self._inside(f"if_logicalnz {self._text.cell(block.terminator.args[0])}", "else"):
            goals = self._edge(block, block.succs[0])
        with self._inside("", "endif"):
            return goals | self._edge(block, block.succs[1])

    def _edge(self, source: Block, target: Block | None) -> Goals:
        text, loop = self._text, self._loops.get(source)
        if target is not None:
            self._copy_phis(source, target)
            if loop and target is loop.header:
                text.emit("continue")
                return {}
            if self._nested.get(target) is source:
                return self._sequence([target], {target: None})
        number = text.literal(self._numbers[target])
        text.emit(f"mov {self._goal:d}, {number}", only_if=(self, target))
        if loop and target not in loop.blocks:
            text.emit("break")
            self._exits[loop.header][target] = None
            return {}
        return {target: None}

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
