"""Structured control flow becomes blocks. A call is replaced by the function's body."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from lanewise.errors import InputError
from lanewise.frontend.registers.arithmetic import COMPARISONS
from lanewise.frontend.registers.machine import Machine, is_set
from lanewise.frontend.registers.program import Instruction
from lanewise.ir import ops
from lanewise.ir.nodes import TRUE, Block, Const, Value


def condition_of(m: Machine, inst: Instruction) -> Value:
    if inst.condition is None:
        return TRUE
    relation, operands = inst.condition
    if relation in COMPARISONS:
        return COMPARISONS[relation](m.b, *[m.first(it, floats=True) for it in operands])
    holds = is_set(m.b, m.first(operands[0]))
    return holds if relation == "nz" else m.b(ops.NOT, holds)


@dataclass(slots=True)
class _Construct:
    opener: Instruction
    end: Block
    other: Block | None = None  # An `else` not yet begun, a loop's header, or a `default`.
    selection: tuple[Block, Value] | None = None  # Where a switch chooses, and by what.
    cases: dict[int, Block] = field(default_factory=dict)


class Flow:
    """The control flow of one function's body."""

    def __init__(self, m: Machine) -> None:
        self._m, self._b = m, m.b
        self._open: list[_Construct] = []
        self._exit: Block | None = None

    def finish(self) -> None:
        if self._open:
            opener = self._open[-1].opener
            raise InputError(f"this {opener.name} is never closed", opener.location)
        if self._exit:
            self.enter(self._exit)

    def enter(self, block: Block) -> None:
        self._b.jump(block)
        self._b.at_end(block)

    def skip_unless(self, inst: Instruction) -> Block:
        """Go on only where the condition holds. The other lanes go to the block returned."""
        taken, other = self._block("then"), self._block("else")
        self._b.branch(condition_of(self._m, inst), taken, other)
        self._b.at_end(taken)
        return other

    def _block(self, name: str) -> Block:
        return self._b.function.new_block(name)

    def _leave(self, inst: Instruction, target: Block) -> None:
        rest = self._block("rest")
        if inst.condition:
            self._b.branch(condition_of(self._m, inst), target, rest)
        else:
            self._b.jump(target)
        self._b.at_end(rest)

    def _current(self, inst: Instruction, kind: str) -> _Construct:
        if not self._open:
            raise InputError(f"this {inst.name} has no {kind}")
        opener = self._open[-1].opener
        if opener.name != kind:
            line = opener.location.line
            raise InputError(f"this {inst.name} is inside the {opener.name} of line {line}")
        return self._open[-1]

    def _enclosing(self, inst: Instruction, *kinds: str) -> _Construct:
        for construct in reversed(self._open):
            if construct.opener.name in kinds:
                return construct
        raise InputError(f"this {inst.name} is in no {' or '.join(kinds)}")

    def _if(self, inst: Instruction) -> None:
        self._open.append(_Construct(inst, self._block("endif"), self.skip_unless(inst)))

    def _else(self, inst: Instruction) -> None:
        construct = self._current(inst, "if")
        if construct.other is None:
            raise InputError("this is the second else of one if")
        self._b.jump(construct.end)
        self._b.at_end(construct.other)
        construct.other = None

    def _endif(self, inst: Instruction) -> None:
        if self._current(inst, "if").other:
            self._else(inst)
        self.enter(self._open.pop().end)

    def _loop(self, inst: Instruction) -> None:
        self.enter(header := self._block("loop"))
        self._open.append(_Construct(inst, self._block("endloop"), header))

    def _endloop(self, inst: Instruction) -> None:
        header = self._current(inst, "loop").other
        assert header is not None
        self._b.jump(header)
        self._b.at_end(self._open.pop().end)

    def _break(self, inst: Instruction) -> None:
        self._leave(inst, self._enclosing(inst, "loop", "switch").end)

    def _continue(self, inst: Instruction) -> None:
        header = self._enclosing(inst, "loop").other
        assert header is not None
        self._leave(inst, header)

    def _return(self, inst: Instruction) -> None:
        self._exit = self._exit or self._block("return")
        self._leave(inst, self._exit)

    def _switch(self, inst: Instruction) -> None:
        selection = self._b.block, self._m.first(inst.operands[0])
        self._open.append(_Construct(inst, self._block("endswitch"), selection=selection))
        self._b.at_end(self._block("rest"))

    def _case(self, inst: Instruction) -> None:
        cases, label = self._current(inst, "switch").cases, self._m.first(inst.operands[0])
        if not isinstance(label, Const) or label.bits in cases:
            raise InputError("a case needs a constant that no other case has")
        cases[label.bits] = self._begin_case()

    def _default(self, inst: Instruction) -> None:
        construct = self._current(inst, "switch")
        if construct.other:
            raise InputError("this is the second default of one switch")
        construct.other = self._begin_case()

    def _begin_case(self) -> Block:
        self.enter(block := self._block("case"))
        return block

    def _endswitch(self, inst: Instruction) -> None:
        b, construct = self._b, self._current(inst, "switch")
        assert construct.selection is not None
        b.jump(construct.end)
        test, selector = construct.selection
        b.location = construct.opener.location
        for label, block in construct.cases.items():
            following = self._block("switch")
            b.at_end(test).branch(b(ops.IEQ, selector, label), block, following)
            test = following
        b.at_end(test).jump(construct.other or construct.end)
        b.at_end(self._open.pop().end)


# Each with the number of its operands.
STATEMENTS: dict[str, tuple[int, Callable[[Flow, Instruction], None]]] = {
    "if": (0, Flow._if),
    "else": (0, Flow._else),
    "endif": (0, Flow._endif),
    "loop": (0, Flow._loop),
    "endloop": (0, Flow._endloop),
    "break": (0, Flow._break),
    "continue": (0, Flow._continue),
    "ret": (0, Flow._return),
    "switch": (1, Flow._switch),
    "case": (1, Flow._case),
    "default": (0, Flow._default),
    "endswitch": (0, Flow._endswitch),
}
