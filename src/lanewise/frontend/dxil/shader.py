"""Translates a DXIL entry point, with LLVM's instructions left to the LLVM translator."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import waves as wave_functions
from lanewise.frontend.dxil import arithmetic, buffers, handles, stages, textures, waves
from lanewise.frontend.dxil.metadata import Entry, Resource
from lanewise.frontend.dxil.operation import Handler, Operation
from lanewise.frontend.dxil.signatures import StageIO
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.translate.function import FunctionTranslator
from lanewise.frontend.llvm.translate.program import ProgramTranslator
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.interface import Interface, Layout, Wiring
from lanewise.ir import flags, ops
from lanewise.ir.attributes import Derivative
from lanewise.ir.builder import Builder
from lanewise.ir.flags import PRECISION
from lanewise.ir.nodes import Module, Value
from lanewise.ir.types import VOID

_OPERATIONS: dict[int, Handler] = {
    opcode: handler
    for family in (arithmetic, buffers, handles, stages, textures, waves)
    for opcode, handler in family.OPERATIONS.items()
}
_QUAD_OPCODES = frozenset({60, 61, 64, 81, 83, 84, 85, 86, 122, 123, 222, 255})
_ANCHOR = "dx.break"


def instructions(module: model.Module) -> Iterator[tuple[model.BasicBlock, model.Instruction]]:
    for function in module.functions:
        for block in function.body.blocks if function.read_body else ():
            yield from ((block, inst) for inst in list(block.instructions))


def apply_rules(module: model.Module) -> None:
    """Rewrite what Direct3D means differently from LLVM."""
    for block, inst in instructions(module):
        if inst.opcode in ("atomicrmw", "cmpxchg"):
            inst.detail = inst.detail._replace(ordering="monotonic", scope="workgroup")
        elif inst.opcode == "br" and inst.operands and _is_break_condition(inst.operands[0]):
            callee = model.Function(types.pointer(0), _ANCHOR, types.VOID, False, {}, [])
            inst.operands = [anchor := model.Instruction("call", types.I1, [callee])]
            block.instructions.insert(-1, anchor)
        elif inst.opcode == "fcmp":
            inst.flags = 0
        elif inst.opcode == "call" or inst.type.kind is types.Kind.FLOAT:
            is_precise = inst.metadata is not None and "dx.precise" in inst.metadata
            if inst.opcode == "call" and not is_precise:
                inst.flags = flags.FAST_MATH
            inst.flags = inst.flags & ~PRECISION if inst.type.bits == 64 else inst.flags | PRECISION


def _is_break_condition(value: model.Value) -> bool:
    """DXC keeps a wave op inside its loop with a branch on a constant that it pretends to load."""
    for opcode in ("icmp", "load", "getelementptr"):
        if not isinstance(value, model.Instruction) or value.opcode != opcode:
            return False
        value = value.operands[0]
    return isinstance(value, model.GlobalVariable) and value.name == "dx.break.cond"


class ShaderTranslator(ProgramTranslator):
    def __init__(
        self,
        source: model.Module,
        entry: Entry,
        stage: str,
        layout_of: Callable[[Resource], Layout | None],
    ) -> None:
        interface = Interface(entry.name, stage)
        if stage == "compute":
            interface.workgroup_size = entry.workgroup_size
        else:
            interface.wiring = Wiring(early_tests=entry.early_tests, convention="direct3d")
        super().__init__(interface, Shapes(source, is_dxil=True), {}, is_trusted=False)
        self.entry, self.stage = entry, stage
        self.module.flush_denormals = (
            entry.function.attributes.get("fp32-denorm-mode") != "preserve"
        )
        self.handles = handles.Handles(interface, entry.resources, layout_of)
        self.extracted: dict[model.Value, list[int]] = {}  # The members that each call is used for.
        uses_quads = False
        for _, inst in instructions(source):
            uses_quads |= handles.opcode_of(inst) in _QUAD_OPCODES
            if inst.opcode == "extractvalue":
                self.extracted.setdefault(inst.operands[0], []).append(inst.detail[0])
        for _, inst in instructions(source):
            for operand in inst.operands if inst.opcode != "extractvalue" else ():
                self.extracted.pop(operand, None)
        x, y, _ = entry.workgroup_size
        self.has_square_quads = uses_quads and x % 2 == y % 2 == 0
        self._prologue = FunctionTranslator(self, entry.function, self.module.entry)
        self.io: StageIO = StageIO(
            self._prologue.b, [*entry.inputs.values()], [*entry.outputs.values()]
        )

    def translate(self) -> Module:
        b, main = self._prologue.b, self.callee(self.entry.function, [])
        main.inline = True
        self.translate_callees()
        self.variables.finish(self._prologue)
        b.call(main)
        self.io.finish(b)
        b.insert(ops.RETURN, VOID)
        return self.module

    def builtin(self, t: FunctionTranslator, symbol: str, call: model.Instruction) -> list[Value]:
        if symbol == _ANCHOR:
            return [t.b(ops.ANCHOR)]
        opcode = handles.opcode_of(call)
        if opcode is None:
            raise UnsupportedError(f"the function '{symbol}' is not defined")
        if opcode not in _OPERATIONS:
            name = symbol.split(".")[2]
            raise UnsupportedError(f"the DXIL operation {name} ({opcode}) is not supported")
        return _OPERATIONS[opcode](Operation(self, t, t.b, call))

    def derivative(self, b: Builder, value: Value, axis: int, fine: bool) -> Value:
        if self.stage == "fragment":
            return b(ops.DERIVATIVE, value, attr=Derivative(axis, fine))
        return wave_functions.derivative(b, value, axis, fine)
