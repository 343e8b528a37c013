"""The finished code of a kernel and its callees, read from the code object, whoever built that."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.isa.instruction import Label
from lanewise.isa.listing import format_instruction
from lanewise.isa.opcodes import Kind as OperandKind
from lanewise.report.explain.snapshots import Form, Kind, Node, Row, Snapshot, branch_of
from lanewise.report.machine.flow import CALLS, FlowGraph, Step
from lanewise.report.machine.liveness import live_registers


class Detail(NamedTuple):
    vgprs: int
    sgprs: int  # On a VLIW chip, the live channels.
    facts: str


class FinalCode(NamedTuple):
    snapshot: Snapshot
    details: dict[int, Detail]  # By row, for the instructions.


def functions_of(code: CodeObject, loaded: LoadedKernel) -> list[FlowGraph]:
    """The kernel, and then all that it calls."""
    graphs, seen = [FlowGraph.of_kernel(code, loaded)], {loaded.entry, None}
    for graph in graphs:
        for step in graph.steps:
            if step.name in CALLS and step.goal not in seen:
                seen.add(step.goal)
                graphs += filter(None, [graph.callee(step)])
    return graphs


def final_code(code: CodeObject, loaded: LoadedKernel) -> FinalCode:
    snapshot, details = Snapshot(Form.CODE), {}
    rows = snapshot.rows
    for graph in functions_of(code, loaded):
        live = live_registers(graph)
        labels = {
            block.address: f".L{abs(block.address - loaded.entry):x}" for block in graph.blocks
        }
        labels[next(iter(labels), 0)] = graph.name
        numbers = {block: n for n, block in enumerate(graph.blocks, len(snapshot.nodes))}
        for block in graph.blocks:
            rows.append(Row(Kind.LABEL, f"{labels[block.address]}:"))
            for step in block.steps:
                details[len(rows)] = Detail(live[step].vgprs, live[step].sgprs, _facts(step, code))
                text = _text(step, graph, labels)
                rows.append(Row(Kind.INSTRUCTION, f"  {text}", step.location, step.name))
            successors = [numbers[successor] for successor in block.succs]
            snapshot.nodes.append(Node(successors, branch_of([block.steps[-1].name])))
    return FinalCode(snapshot, details)


def _text(step: Step, graph: FlowGraph, labels: dict[int, str]) -> str:
    instruction = step.instruction
    if step.goal in labels and step.opcode.uses[-1].kind is OperandKind.LABEL:
        instruction = replace(instruction, uses=(*instruction.uses[:-1], Label(labels[step.goal])))
    return format_instruction(instruction, graph.target, graph.wave_size)


def _facts(step: Step, code: CodeObject) -> str:
    words = range(step.address, step.address + step.size, 4)
    encoding = " ".join(code.image[at : at + 4][::-1].hex() for at in words)
    unit, issue, _, latency = step.cost
    cost = f"{unit.name}, modelled: issue {issue}, latency {latency}  ·  " if latency else ""
    return f"{cost}{step.address:#x}: {encoding}"
