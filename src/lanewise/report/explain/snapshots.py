"""The program as it stands after a pass, in whichever form it then has.

One `Camera` serves a whole compilation, so a value keeps its name from pass to pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING, NamedTuple

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn.mir_text import MachinePrinter
from lanewise.backend.gcn.state import Compilation as GcnCompilation
from lanewise.backend.gcn.state import Unit
from lanewise.errors import Location
from lanewise.ir.flags import FAST_MATH, FLAG_NAMES
from lanewise.ir.nodes import Function
from lanewise.ir.text.printer import Printer
from lanewise.isa.instruction import Instruction
from lanewise.isa.listing import format_instruction
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import Target

if TYPE_CHECKING:
    from lanewise.backend import Compilation

# Until this pass has run, values still live in memory, and every load would look divergent.
_UNIFORMITY_NEEDS = "invariant-loads"
_EVERY_FLOAT_FLAG = " ".join(name for flag, name in FLAG_NAMES.items() if flag & FAST_MATH)


class Form(StrEnum):
    IR = "IR"
    MACHINE_IR = "machine IR"
    CODE = "machine code"


class Kind(IntEnum):
    INSTRUCTION = 0
    LABEL = 1
    OTHER = 2


class Branch(StrEnum):
    NONE = ""
    UNKNOWN = "unknown"
    UNIFORM = "uniform"
    DIVERGENT = "divergent"


class Row(NamedTuple):
    kind: Kind
    text: str
    location: Location | None = None
    opcode: str = ""  # A machine instruction's name, as `isa.help` knows it.


class Node(NamedTuple):
    """A block. The nth node belongs to the nth label among the rows."""

    successors: list[int]
    branch: Branch


@dataclass(slots=True)
class Snapshot:
    form: Form
    rows: list[Row] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    divergent: list[int] = field(default_factory=list)  # The rows whose lanes may disagree.

    def extend(self, other: Snapshot) -> None:
        self.divergent += [len(self.rows) + row for row in other.divergent]
        self.rows += other.rows
        first = len(self.nodes)
        self.nodes += [Node([first + n for n in ways], branch) for ways, branch in other.nodes]


class Camera:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._printer = Printer(locations=False)
        self._machine_printer = MachinePrinter()
        self._knows_uniformity = False

    def saw(self, name: str) -> None:
        self._knows_uniformity |= name == _UNIFORMITY_NEEDS

    @property
    def sees_machine_code(self) -> bool:
        whole = self._compilation
        return bool(whole.units if isinstance(whole, GcnCompilation) else whole.body)

    def take(self) -> Snapshot:
        """The whole module while it is IR, and after that the function being worked on."""
        if self.sees_machine_code:
            if not isinstance(self._compilation, GcnCompilation):
                from lanewise.report.vliw.explain import machine_snapshot

                return machine_snapshot(self._compilation)
            unit = self._compilation.units[-1]
            return _code(unit) if unit.code else self._machine_ir(unit)
        module, snapshot = self._compilation.module, Snapshot(Form.IR)
        snapshot.rows += [
            Row(Kind.OTHER, self._printer.variable(variable), variable.location)
            for variable in module.variables
        ]
        for function in module.functions:
            snapshot.extend(self._ir(function))
        return snapshot

    def _ir(self, function: Function) -> Snapshot:
        printer, snapshot = self._printer, Snapshot(Form.IR)
        rows, uniformity = snapshot.rows, Uniformity(function) if self._knows_uniformity else None
        printer.enter(function)
        rows.append(Row(Kind.OTHER, printer.heading(function), function.location))
        rows += [
            Row(Kind.OTHER, f"  {printer.variable(v)}", v.location) for v in function.variables
        ]
        for block in printer.position:
            rows.append(Row(Kind.LABEL, f"{printer.labels(block)}:"))
            for inst in block:
                if uniformity and uniformity.is_divergent(inst):
                    snapshot.divergent.append(len(rows))
                text = printer.instruction(inst).replace(_EVERY_FLOAT_FLAG, "fast")
                rows.append(Row(Kind.INSTRUCTION, f"  {text}", inst.location))
            branch = Branch.UNKNOWN if len(block.succs) > 1 else Branch.NONE
            if branch and uniformity:
                parts = uniformity.is_divergent(block.terminator)
                branch = Branch.DIVERGENT if parts else Branch.UNIFORM
            snapshot.nodes.append(Node([printer.position[b] for b in block.succs], branch))
        return snapshot

    def _machine_ir(self, unit: Unit) -> Snapshot:
        snapshot = Snapshot(Form.MACHINE_IR, [Row(Kind.OTHER, f"function {unit.machine.name}")])
        numbers = {block: number for number, block in enumerate(unit.machine.blocks)}
        for block in numbers:
            snapshot.rows.append(Row(Kind.LABEL, f"{block.label}:"))
            snapshot.rows += [
                Row(Kind.INSTRUCTION, f"  {text}", inst.location, inst.name)
                if inst
                else Row(Kind.OTHER, f"  {text}")
                for inst, text in self._machine_printer.block(block)
            ]
            branch = branch_of([inst.name for inst in block.instructions[-1:]])
            snapshot.nodes.append(Node([numbers[b] for b in block.successors], branch))
        return snapshot


def branch_of(last_names: Sequence[str]) -> Branch:
    """How a block of machine code ends. A test of EXEC asks where the lanes have gone."""
    for name in last_names:
        if name.startswith("s_cbranch"):
            return Branch.DIVERGENT if "exec" in name else Branch.UNIFORM
    return Branch.NONE


def _code(unit: Unit) -> Snapshot:
    machine = unit.machine
    snapshot = Snapshot(Form.CODE, [Row(Kind.OTHER, f"function {machine.name}")])
    numbers = {block: number for number, block in enumerate(unit.code)}
    for block in numbers:
        snapshot.rows.append(Row(Kind.LABEL, f"{block.label}:"))
        for inst in block.instructions:
            text = _unfinished_text(inst, machine.target, machine.wave_size)
            snapshot.rows.append(Row(Kind.INSTRUCTION, f"  {text}", inst.location, inst.name))
        branch = branch_of([inst.name for inst in block.instructions[-2:]])
        snapshot.nodes.append(Node([numbers[b] for b in block.successors], branch))
    return snapshot


def _unfinished_text(inst: Instruction, target: Target, wave_size: int) -> str:
    """Before the `waits` pass, a wait may only be a wish, in another generation's spelling."""
    if "soft" in inst.modifiers or not (inst.pair or inst.name in opcode_table(target)):
        return " ".join([inst.name, *(f"{name}:{value}" for name, value in inst.modifiers.items())])
    return format_instruction(inst, target, wave_size)
