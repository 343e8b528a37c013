"""Writes the control-flow program, with its clauses on physical registers.

An if pushes the active mask before the clause that ends in its test, and pops it at its end. Each
side is jumped over when no lane takes it. Guarantees a stack depth that covers every path.
"""

from __future__ import annotations

from typing import Any

from lanewise.backend.vliw.mir import (
    Clause,
    Constant,
    If,
    Literal,
    Loop,
    Node,
    Part,
    Placed,
    Run,
    Slot,
    Source,
    Temp,
    Transfer,
    Vector,
    runs_of,
)
from lanewise.backend.vliw.schedule.draft import previous_result
from lanewise.backend.vliw.schedule.locks import LINE_REGISTERS, line_of
from lanewise.isa.instruction import Label
from lanewise.isa.vliw import alu as machine
from lanewise.isa.vliw.alu import TRANS, Kind, Packet
from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    FetchClause,
    Flow,
    Lock,
    LockMode,
    Program,
)
from lanewise.isa.vliw.traits import Encoding, Traits

# Stack elements that the hardware takes for itself, once anything is pushed.
_RESERVED = {Encoding.R600: 2, Encoding.R700: 2, Encoding.EVERGREEN: 1, Encoding.CAYMAN: 3}
_ELEMENTS_IN_A_COUNTED_ENTRY = 4  # On every chip, whatever an entry really holds.


class Emitter:
    def __init__(self, traits: Traits, unwritten: set[Part]) -> None:
        self._traits, self._unwritten = traits, unwritten
        self._items: list[Control | Label] = []
        self._labels = 0
        self._loop_ends: list[str] = []
        self._pushes = 0
        self.stack_entries = 0

    def program(self, body: list[Node]) -> Program:
        self._body(body)
        for export in {it.kind: it for it in self._items if isinstance(it, Export)}.values():
            export.done = True
        last = self._items[-1] if self._items else None
        if not self._traits.has_end_bit:
            self._items.append(Flow("END"))
        elif last is None or isinstance(last, AluClause | Flow | Label):
            self._items.append(Flow("NOP", end_of_program=True))
        else:
            last.end_of_program = True
        return Program(self._items)

    def _label(self) -> str:
        self._labels += 1
        return f".L{self._labels}"

    def _body(self, body: list[Node]) -> None:
        for node in body:
            if isinstance(node, Run):
                for clause in node.clauses:
                    self._clause(clause)
            elif isinstance(node, If):
                self._if(node)
            elif isinstance(node, Loop):
                self._loop(node)
            else:
                opcode = "LOOP_CONTINUE" if node.continues else "LOOP_BREAK"
                self._items.append(Flow(opcode, self._loop_ends[-1]))

    def _if(self, node: If) -> None:
        items, end = self._items, self._label()
        self._pushes += 1
        self._push()
        if _is_empty(node.otherwise):
            items.append(Flow("JUMP", end, pop_count=1))
            self._body(node.then)
        else:
            items.append(Flow("JUMP", middle := self._label()))
            self._body(node.then)
            items += [Label(middle), Flow("ELSE", end, pop_count=1)]
            self._body(node.otherwise)
        if isinstance(last := items[-1], AluClause) and last.opcode == "ALU" and not _kills(last):
            last.opcode = "ALU_POP_AFTER"
        else:
            items.append(Flow("POP", end, pop_count=1))
        items.append(Label(end))
        self._pushes -= 1

    def _push(self) -> None:
        test, traits = self._items[-1], self._traits
        assert isinstance(test, AluClause)
        elements, size = self._note_depth(), traits.stack_entry_size
        at_edge = traits.push_before_bug and elements % size < 2
        if at_edge or (traits.encoding is Encoding.CAYMAN and len(self._loop_ends) > 1):
            self._items[-1:] = [Flow("PUSH", label := self._label()), Label(label), test]
        else:
            test.opcode = "ALU_PUSH_BEFORE"

    def _loop(self, node: Loop) -> None:
        start, end, after = self._label(), self._label(), self._label()
        self._items += [Flow("LOOP_START_DX10", after), Label(start)]
        self._loop_ends.append(end)
        self._note_depth()
        self._body(node.body)
        self._loop_ends.pop()
        self._items += [Label(end), Flow("LOOP_END", start), Label(after)]

    def _note_depth(self) -> int:
        traits = self._traits
        elements = len(self._loop_ends) * traits.stack_entry_size + self._pushes
        if self._pushes or traits.encoding is Encoding.CAYMAN:
            elements += _RESERVED[traits.encoding]
        entries = -(-elements // _ELEMENTS_IN_A_COUNTED_ENTRY)
        self.stack_entries = max(self.stack_entries, entries)
        return elements

    def _clause(self, clause: Clause) -> None:
        if clause.packets:
            packets = [Packet([self._alu(it, clause) for it in each]) for each in clause.packets]
            locks = tuple(Lock(buffer, line, LockMode.TWO_LINES) for buffer, line in clause.locks)
            self._items.append(AluClause("ALU", packets, locks))
            return
        built = [instruction for it in clause.transfers for instruction in _build(it)]
        kind = clause.transfers[0].clause
        if kind == "control":
            self._items += built
        else:
            self._items.append(FetchClause(_fetch_opcode(kind, self._traits), built))

    def _alu(self, slot: Slot, clause: Clause) -> machine.Alu:
        part, indexed = slot.part, slot.operation.index is not None
        sources = tuple(
            _source(source, forwarded, indexed, clause)._replace(neg=source.neg, abs=source.abs)
            for source, forwarded in zip(part.sources, slot.forwarded, strict=True)
        )
        result, is_test = part.result, part.opcode.startswith("PRED_SET")
        writes = result is not None and part not in self._unwritten
        instruction = machine.Alu(
            part.opcode,
            slot.number,
            sources,
            register=result.register + part.element if result and writes else 0,
            channel=result.channel if result else slot.number % TRANS,
            write=writes,
            relative=bool(result and result.is_array and indexed),
            clamp=part.clamp,
            omod=part.omod,
            bank_swizzle=slot.bank_swizzle,
            update_predicate=is_test,
            update_exec_mask=is_test,
            location=slot.operation.location,
        )
        for name, value in part.fields.items():
            setattr(instruction, name, value)
        return instruction


def _source(source: Source, forwarded: int | None, indexed: bool, clause: Clause) -> machine.Source:
    value = source.value
    if forwarded is not None:
        return previous_result(forwarded)
    if isinstance(value, Temp):
        register = value.register + source.element
        return machine.Source(
            Kind.GPR, register, value.channel, relative=indexed and value.is_array
        )
    if isinstance(value, Literal):
        return machine.constant(value.bits)
    if isinstance(value, Constant):
        buffer, line = line_of(value)
        first = line if (buffer, line) in clause.locks else line - 1
        start = 2 * LINE_REGISTERS * clause.locks.index((buffer, first))
        register = start + value.dword // 4 - first * LINE_REGISTERS
        return machine.Source(Kind.KCACHE, register, value.dword % 4)
    return value.operand


def _build(transfer: Transfer) -> list[Any]:
    built = transfer.build([*map(_placed, transfer.inputs)], [*map(_placed, transfer.outputs)])
    for instruction in built:
        instruction.location = transfer.location
    return built


def _placed(vector: Vector) -> Placed:
    register = next((temp.register for temp in vector.temps if temp), 0)
    return Placed(register, tuple(temp.channel if temp else None for temp in vector.temps))


def _fetch_opcode(kind: str, traits: Traits) -> str:
    if kind == "vertex" and traits.has_vertex_cache:
        return "VTX"
    return "VTX_TC" if kind == "vertex" and traits.encoding < Encoding.EVERGREEN else "TEX"


def _is_empty(body: list[Node]) -> bool:
    return all(isinstance(node, Run) for node in body) and not any(
        run.clauses for run in runs_of(body)
    )


def _kills(clause: AluClause) -> bool:
    return any(it.opcode.startswith("KILL") for it in clause.packets[-1].instructions)
