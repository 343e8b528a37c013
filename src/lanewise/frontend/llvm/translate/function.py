"""Translates one function: its blocks, phis, branches and constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.model import BasicBlock, Instruction
from lanewise.frontend.llvm.translate import arithmetic, calls, memory, pointers
from lanewise.frontend.llvm.translate.names import name_parts, variable_name
from lanewise.frontend.llvm.translate.shapes import Shapes, limb_widths
from lanewise.frontend.opencl.memory import Place
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.floats import to_float
from lanewise.ir.nodes import Block, Function, Inst, LoopHint, Value, const, undef
from lanewise.ir.types import B32, VOID, Type

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.program import ProgramTranslator

Handler = Callable[["FunctionTranslator", Instruction], list[Value]]

_HANDLERS: dict[str, Handler] = {
    **arithmetic.HANDLERS,
    **pointers.HANDLERS,
    **memory.HANDLERS,
    "call": calls.translate_call,
}
_UNROLL_HINTS = {
    "llvm.loop.unroll.disable": 1,
    "llvm.loop.unroll.full": 0,
    "llvm.loop.unroll.enable": 0,
}


class FunctionTranslator:
    """The caller gives `values` the arguments' parts, and then calls `run`."""

    def __init__(self, kernel: ProgramTranslator, source: model.Function, target: Function) -> None:
        self.kernel = kernel
        self.shapes: Shapes = kernel.shapes
        self.b: Builder = Builder(kernel.module, target)
        self.b.location = target.location = source.body.location
        self.order, self.slots = kernel.plan(source)
        self.values: dict[model.Value, list[Value]] = {}
        self._blocks: dict[BasicBlock, Block] = {}
        self._done: set[BasicBlock] = set()
        self._origins: dict[Block, BasicBlock] = {}  # For each block that leaves one of LLVM's.
        self._phis: list[Instruction] = []
        self._variables = source.body.variables

    def run(self) -> None:
        self._blocks = {block: self.b.function.new_block(block.name) for block in self.order[1:]}
        for block in self.order:
            self._block(block)
        for phi in self._phis:
            self._complete_phi(phi)
        for value, name in self._variables.items():
            if getattr(value, "opcode", "") != "alloca":
                name_parts(self.values.get(value, []), name)

    def name_of(self, alloca: Instruction) -> str:
        return self._variables.get(alloca) or variable_name(alloca.name)

    def parts(self, value: model.Value) -> list[Value]:
        """The list may be shared: do not change it."""
        found = self.values.get(value)
        return self._constant(value) if found is None else found

    def part(self, value: model.Value) -> Value:
        (only,) = self.parts(value)
        return only

    def plain_parts(self, value: model.Value) -> list[Value]:
        parts = self.parts(value)
        if value.type.scalar.kind in (types.Kind.POINTER, types.Kind.TARGET):
            self.check_alike(parts, self.shapes.parts(value.type))
        return parts

    def check_alike(self, parts: list[Value], expected: Sequence[Type]) -> None:
        """Images, samplers and pointers to kernel arguments pass for other pointers in LLVM."""
        if any(part.type is not type for part, type in zip(parts, expected, strict=True)):
            raise UnsupportedError(
                "an image, a sampler or the address of a kernel argument cannot be kept in "
                "memory, cast, or mixed with other pointers"
            )

    def place(self, pointer: model.Value, align: int) -> Place:
        address, space = self.part(pointer), self.shapes.space(pointer.type)
        if address.type is not space.pointer:
            # A `byref` argument, or in DXIL a constant, is in another space than it says.
            space = Space.ARGUMENT if space is Space.CONSTANT else Space.CONSTANT
            self.check_alike([address], [space.pointer])
        return Place(address, Access(space, align))

    def new_variable(self, name: str, size: int, align: int) -> Value:
        variable = Variable(name, Space.PRIVATE, max(size, 1), align)
        variable.location = self.b.location
        self.b.function.variables.append(variable)
        return self.b.address(variable)

    def _constant(self, value: model.Value) -> list[Value]:
        if isinstance(value, model.Expression):
            if value.opcode not in _HANDLERS:
                raise UnsupportedError(f"a {value.opcode} is not supported")
            return _HANDLERS[value.opcode](self, value)
        if isinstance(value, model.GlobalVariable):
            return [self.kernel.variables.address(self.b, value)]
        if isinstance(value, model.Aggregate):
            return [part for element in value.elements for part in self.parts(element)]
        if isinstance(value, model.Function):
            raise UnsupportedError(f"the address of the function '{value.name}' is taken")
        if isinstance(value, (Instruction, model.Argument)):
            name = f"%{value.name}" if value.name else "a value"
            raise InputError(f"{name} is used where it is not defined")
        parts = self.shapes.parts(value.type)
        if isinstance(value, model.Number):
            return [const(type, value.bits >> 64 * index) for index, type in enumerate(parts)]
        if isinstance(value, model.Data):
            size = parts[0].size
            chunks = (value.contents[at * size : (at + 1) * size] for at in range(len(parts)))
            return [const(parts[0], int.from_bytes(chunk, "little")) for chunk in chunks]
        if isinstance(value, model.Zero):
            return [
                const(type, -self.shapes.is_widened(leaf.scalar))
                for _, leaf in self.shapes.leaves(value.type)
                for type in self.shapes.parts(leaf)
            ]
        width = value.type.scalar.bits
        if width and limb_widths(width)[-1] != parts[-1].bits:
            return [const(type, 0) for type in parts]  # The spare bits must be zero.
        return [undef(type) for type in parts]

    def _block(self, block: BasicBlock) -> None:
        b, values = self.b, self.values
        if block in self._blocks:
            b.at_end(self._blocks[block])
        self._done.add(block)
        *body, last = block.instructions
        try:
            for inst in body:
                b.location = inst.location or b.location
                b.float_flags = inst.flags & flags.FAST_MATH
                if inst.metadata and "fpmath" in inst.metadata:
                    b.float_flags |= _accuracy(inst.metadata["fpmath"])
                if inst.opcode == "phi":
                    values[inst] = self._phi(inst)
                else:
                    values[inst] = _HANDLERS[inst.opcode](self, inst)
            b.location = last.location or b.location
            self._terminator(block, last)
        except InputError as error:
            error.location = error.location or b.location
            raise
        except model.MALFORMED as error:
            if self.kernel.is_trusted:
                raise
            raise model.invalid(b.location) from error

    def _phi(self, inst: Instruction) -> list[Value]:
        known = next((self.values[it] for it in inst.operands if it in self.values), None)
        kinds = [part.type for part in known] if known else self.shapes.parts(inst.type)
        self._phis.append(inst)
        return [self.b.insert(ops.PHI, type) for type in kinds]

    def _complete_phi(self, inst: Instruction) -> None:
        phis = [phi for phi in self.values[inst] if isinstance(phi, Inst)]
        incoming = dict(zip(inst.detail, inst.operands, strict=True))
        for predecessor in phis[0].block.preds if phis else ():
            self.b.at(predecessor.terminator)
            parts = self.parts(incoming[self._origins[predecessor]])
            parts = [
                undef(phi.type) if part is undef(part.type) else part
                for phi, part in zip(phis, parts, strict=True)
            ]
            self.check_alike(parts, [phi.type for phi in phis])
            for phi, part in zip(phis, parts, strict=True):
                phi.add_arg(part)

    def _terminator(self, block: BasicBlock, inst: Instruction) -> None:
        b = self.b
        self._origins[b.block] = block
        if inst.opcode == "ret":
            b.insert(ops.RETURN, VOID, self.plain_parts(inst.operands[0]) if inst.operands else ())
        elif inst.opcode == "unreachable":
            b.insert(ops.UNREACHABLE, VOID)
        elif inst.opcode == "switch":
            self._switch(block, inst)
        elif inst.operands:
            b.branch(self.part(inst.operands[0]), *[self._blocks[it] for it in inst.detail])
        else:
            b.jump(self._blocks[inst.detail[0]])
        if inst.metadata and (hint := _loop_hint(inst.metadata.get("llvm.loop", []))):
            for header in block.successors:
                if header in self._done:
                    self._blocks[header].loop_hint = hint

    def _switch(self, block: BasicBlock, inst: Instruction) -> None:
        """A chain with one test for each target, which is also what divergent lanes need."""
        b, selector, default = self.b, self.part(inst.operands[0]), inst.detail[0]
        selector = b.resize(selector, B32) if selector.type.bits < 32 else selector
        cases: dict[BasicBlock, list[int]] = {}
        for case, target in zip(inst.operands[1:], inst.detail[1:], strict=True):
            assert isinstance(case, model.Number)
            if target is not default:
                cases.setdefault(target, []).append(case.bits)
        for target, numbers in cases.items():
            otherwise = b.function.new_block("case")
            b.branch(_is_one_of(b, selector, numbers), self._blocks[target], otherwise)
            self._origins[otherwise] = block
            b.at_end(otherwise)
        b.jump(self._blocks[default])


def _is_one_of(b: Builder, selector: Value, numbers: list[int]) -> Value:
    ranges: list[list[int]] = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    result = None
    for low, high in ranges:
        if low == high:
            test = b(ops.IEQ, selector, low)
        else:
            test = b(ops.ULE, b(ops.ISUB, selector, low), high - low)
        result = b(ops.OR, result, test) if result else test
    assert result is not None
    return result


def _accuracy(node: model.Node) -> int:
    return flags.FEW_ULP if to_float(node[0].bits, 32) >= 2.5 else 0


def _loop_hint(loop: model.Node) -> LoopHint | None:
    for option in loop:
        name = option[0] if isinstance(option, list) and option else None
        if name == "llvm.loop.unroll.count":
            return LoopHint(option[1].bits)
        if isinstance(name, str) and name in _UNROLL_HINTS:
            return LoopHint(_UNROLL_HINTS[name])
    return None
