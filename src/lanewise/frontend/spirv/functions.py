"""Translates one function: its parameters, blocks, phis, branches and calls.

A block is translated when an edge first reaches it, so its dominators always come before it, and
the side of a constant branch that is not taken never exists.
"""

from __future__ import annotations

from heapq import heappop, heappush

from lanewise.errors import Error, UnsupportedError
from lanewise.frontend.builtins.integers import combine
from lanewise.frontend.spirv.binary import Instruction, invalid
from lanewise.frontend.spirv.context import (
    EXPRESSIONS,
    STATEMENTS,
    Context,
    Instance,
    Program,
    expression,
    statement,
)
from lanewise.frontend.spirv.enums import Storage
from lanewise.frontend.spirv.pointers import ZERO, Origin, Place, Pointer, flatten, pointer_from
from lanewise.frontend.spirv.types import Form, Type
from lanewise.ir import ops
from lanewise.ir.nodes import TRUE, Block, Const, Function, Inst, LoopHint, Value, const, undef
from lanewise.ir.signatures import results
from lanewise.ir.types import VOID, tuple_of

_INLINE, _DONT_INLINE = 0x1, 0x2
_UNROLL, _DONT_UNROLL, _PARTIAL_COUNT = 0x1, 0x2, 0x100
_KILLS = ("Kill", "TerminateInvocation")
_LOOP_CONTROLS_WITH_OPERAND = 0xF8  # Those that come before the partial count.


class FunctionReader:
    def __init__(self, program: Program, instance: Instance) -> None:
        self.context = Context(program, program.instances[instance])
        self.b = self.context.b
        self.body = program.declared.binary.functions[instance[0]]
        self.origins = instance[1]
        self.order = {label: position for position, label in enumerate(self.body.blocks)}
        self.blocks: dict[int, Block] = {}
        self.phis: dict[int, list[tuple[list[Inst], dict[int, int]]]] = {}
        self.ready: list[tuple[int, int]] = []
        self.label = 0
        self.loops: list[tuple[Block, int]] = []  # Headers with their merge labels, outer first.
        self.control = {
            "Branch": self._branch,
            "BranchConditional": self._conditional_branch,
            "Switch": self._switch,
            "LoopMerge": self._loop_merge,
        }

    def read(self) -> None:
        """Translate all but the jump that closes the prologue."""
        if not self.body.blocks:
            raise UnsupportedError(f"function '{self.b.function.name}' is declared but not defined")
        self._receive_parameters()
        self._block(next(iter(self.body.blocks)))
        while self.ready:
            _, self.label = heappop(self.ready)
            self.b.at_end(self.blocks[self.label])
            try:
                self._read_block(self.body.blocks[self.label])
            except Error as error:
                error.location = error.location or self.b.location
                raise

    def close_prologue(self) -> None:
        self.context.prologue.jump(next(iter(self.blocks.values())))

    def _receive_parameters(self) -> None:
        context, b = self.context, self.b
        parameters = enumerate(b.function.parameters)
        received = iter([b.insert(ops.PARAMETER, part, attr=index) for index, part in parameters])
        for (type_id, id), origin in zip(self.body.parameters, self.origins, strict=True):
            type = context.type_of[id] = context.declared.types[type_id]
            if origin is None:
                context.values[id] = [next(received) for _ in range(type.scalars)]
            elif origin.place is Place.SEPARATE:
                context.pointers[id] = Pointer(origin, type.element, ZERO)
            else:
                context.pointers[id] = pointer_from(next(received), type, origin)

    def _read_block(self, instructions: list[Instruction]) -> None:
        context, b = self.context, self.b
        for name, operands in instructions:
            if name in EXPRESSIONS:
                self._evaluate(name, operands)
            elif name in STATEMENTS:
                STATEMENTS[name](context, operands)
            elif name in self.control:
                self.control[name](operands)
            else:
                raise UnsupportedError(f"the SPIR-V instruction Op{name} is not supported")
            if b.block.last is not None and b.block.last.op.ends_block:
                return
        raise invalid(f"block %{self.label} has no terminator")

    def _evaluate(self, name: str, operands: list[int]) -> None:
        context, declared = self.context, self.context.declared
        type, id = declared.types[operands[0]], operands[1]
        context.result, context.type_of[id] = id, type
        width = self._float_width(name, type, operands)
        self.b.float_flags = context.program.floats.flags_for(width, declared.decorations_of(id))
        result = EXPRESSIONS[name](context, type, operands[2:])
        if not isinstance(result, list):
            context.pointers[id] = result
            return
        if len(result) != type.scalars:
            raise invalid(f"the result of Op{name} %{id} does not fit its type")
        context.values[id] = result
        if id in declared.names:
            _name(result, declared.names[id])

    def _float_width(self, name: str, type: Type, operands: list[int]) -> int:
        """The width whose float rules apply: the result's, or else the first operand's."""
        if type.scalar.form is not Form.FLOAT:
            first = operands[4:5] if name == "ExtInst" else operands[2:3]
            type = self.context.type_of.get(first[0], type) if first else type
        return type.number.bits if type.scalar.form is Form.FLOAT else 32

    def _block(self, label: int) -> Block:
        if label not in self.blocks:
            block = self.blocks[label] = self.b.function.new_block()
            heappush(self.ready, (self.order[label], label))
            self.phis[label] = []
            for name, operands in self.body.blocks[label]:
                if name == "Phi":
                    type = self.context.declared.types[operands[0]]
                    phis = [block.insert(Inst(ops.PHI, leaf)) for leaf in type.leaves]
                    self.context.values[operands[1]] = list(phis)
                    sources = dict(zip(operands[3::2], operands[2::2], strict=True))
                    self.phis[label].append((phis, sources))
        return self.blocks[label]

    def _edge_to(self, label: int) -> Block:
        """The block at `label`, whose phis now expect one more edge from the current one."""
        target = self._block(label)
        for phis, sources in self.phis[label]:
            for phi, value in zip(phis, self.context.get(sources[self.label]), strict=True):
                phi.add_arg(value)
        return target

    def _branch(self, operands: list[int]) -> None:
        self.b.jump(self._edge_to(operands[0]))

    def _conditional_branch(self, operands: list[int]) -> None:
        condition, if_true, if_false = self.context.scalar(operands[0]), operands[1], operands[2]
        if isinstance(condition, Const) or if_true == if_false:
            taken = isinstance(condition, Const) and condition.bits
            self.b.jump(self._edge_to(if_true if taken else if_false))
        elif self._only_kills(if_true):
            self.b(ops.DISCARD, condition)
            self.b.jump(self._edge_to(if_false))
        else:
            self.b.branch(condition, self._edge_to(if_true), self._edge_to(if_false))

    def _only_kills(self, label: int) -> bool:
        """Inside a loop the branch must stay, as it may be the only way out."""
        block = self.body.blocks[label]
        if block[-1][0] not in _KILLS or any(name != "Line" for name, _ in block[:-1]):
            return False
        _require_pixels(self.context)
        return all(self.order[merge] <= self.order[self.label] for _, merge in self.loops)

    def _switch(self, operands: list[int]) -> None:
        b, selector, default = self.b, self.context.scalar(operands[0]), operands[1]
        words = 2 if selector.type.bits == 64 else 1
        cases: dict[int, list[Value]] = {}
        for at in range(2, len(operands), words + 1):
            value = sum(word << 32 * i for i, word in enumerate(operands[at : at + words]))
            cases.setdefault(operands[at + words], []).append(const(selector.type, value))
        cases.pop(default, None)
        if isinstance(selector, Const):
            default = next((label for label, found in cases.items() if selector in found), default)
            cases = {}
        for label, values in cases.items():
            otherwise = b.function.new_block("switch")
            matches = combine(b, ops.OR, [b(ops.IEQ, selector, value) for value in values])
            b.branch(matches, self._edge_to(label), otherwise)
            b.at_end(otherwise)
        b.jump(self._edge_to(default))

    def _loop_merge(self, operands: list[int]) -> None:
        merge, _, control, *numbers = operands
        header = self.blocks[self.label]
        header.name = "loop"
        self.loops.append((header, merge))
        if control & _DONT_UNROLL:
            header.loop_hint = LoopHint(1)
        elif control & _PARTIAL_COUNT:
            header.loop_hint = LoopHint(
                numbers[(control & _LOOP_CONTROLS_WITH_OPERAND).bit_count()]
            )
        elif control & _UNROLL:
            header.loop_hint = LoopHint(0)


def _name(values: list[Value], name: str) -> None:
    for value in values:
        if isinstance(value, Inst) and not value.name:
            value.name = name


def instantiate(program: Program, instance: Instance, arguments: list[Value]) -> Function:
    """The function for `instance`. A new one is queued for translation."""
    if instance not in program.instances:
        declared, id = program.declared, instance[0]
        body = declared.binary.functions[id]
        # glslang appends the parameter types: blur(vf2;f1;
        name = declared.names.get(id, "").partition("(")[0] or f"function{id}"
        if any(other.name == name for other in program.module.functions):
            name = f"{name}.{len(program.instances)}"
        result = tuple_of(*declared.types[body.result_type].leaves)
        function = Function(name, [value.type for value in arguments], result)
        if body.control & (_INLINE | _DONT_INLINE):
            function.inline = bool(body.control & _INLINE)
        function.location = declared.location(*body.line[1]) if body.line else None
        program.instances[instance] = function
        program.module.functions.append(function)
        program.pending.append(instance)
    return program.instances[instance]


@expression("FunctionCall")
def _call(context: Context, type: Type, operands: list[int]) -> list[Value]:
    arguments: list[Value] = []
    origins: list[Origin | None] = []
    for id in operands[1:]:
        passed = context.type_of[id]
        if passed.form is not Form.POINTER or passed.storage == Storage.PHYSICAL:
            arguments += context.get(id)
            origins.append(None)
            continue
        pointer = context.pointer(id)
        origin = pointer.origin
        if origin.place is Place.SEPARATE:
            origin = origin._replace(cells=origin.cells[pointer.offset :])
        elif origin.place is Place.TEXEL:
            raise UnsupportedError("a pointer to a texel cannot be passed to a function")
        else:
            arguments.append(flatten(context.b, pointer))
        origins.append(origin)
    callee = instantiate(context.program, (operands[0], tuple(origins)), arguments)
    return context.b.call(callee, *arguments)


@expression("Phi")
def _phi(context: Context, type: Type, operands: list[int]) -> list[Value]:
    phis = context.values[context.result]  # They were made with their block.
    for phi in phis:
        assert isinstance(phi, Inst)
        phi.location = context.b.location
    return phis


@statement("Return", "ReturnValue")
def _return(context: Context, operands: list[int]) -> None:
    context.b.insert(ops.RETURN, VOID, context.get(operands[0]) if operands else [])


def _require_pixels(context: Context) -> None:
    if context.b.module.interface.stage != "fragment":
        raise invalid("only a pixel shader can discard")


@statement(*_KILLS)
def _kill(context: Context, operands: list[int]) -> None:
    _require_pixels(context)
    b = context.b
    b(ops.DISCARD, TRUE)
    b.insert(ops.RETURN, VOID, [undef(part) for part in results(b.function.result)])


@statement("DemoteToHelperInvocation")
def _demote(context: Context, operands: list[int]) -> None:
    _require_pixels(context)
    context.b(ops.DEMOTE, TRUE)


@expression("IsHelperInvocationEXT")
def _is_helper(context: Context, type: Type, operands: list[int]) -> list[Value]:
    _require_pixels(context)
    return [context.b(ops.IS_HELPER)]


@statement("Unreachable")
def _unreachable(context: Context, operands: list[int]) -> None:
    context.b.insert(ops.UNREACHABLE, VOID)


@statement("Line")
def _line(context: Context, operands: list[int]) -> None:
    context.b.location = context.declared.location(*operands)


@statement("NoLine", "Nop", "SelectionMerge", "LifetimeStart", "LifetimeStop", "AssumeTrueKHR")
def _without_effect(context: Context, operands: list[int]) -> None:
    pass
