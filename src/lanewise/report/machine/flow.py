"""The control flow that a wave follows through decoded code: blocks, loops and calls."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lanewise.analysis.dominators import DominatorTree
from lanewise.analysis.loops import LoopForest
from lanewise.backend.gcn.footprint import step_of
from lanewise.codeobject.loaded import CodeObject, LoadedKernel, Symbol
from lanewise.errors import Location
from lanewise.isa.decode import decode
from lanewise.isa.instruction import Imm, Instruction, Reg
from lanewise.isa.opcodes import Kind, Opcode
from lanewise.isa.targets import Target
from lanewise.report.machine.costs import Cost, cost_of

CALLS = ("s_swappc_b64", "s_call_b64")
_NO_FALL_THROUGH = ("s_branch", "s_setpc_b64", "s_endpgm")
_ADDRESS_MASK = (1 << 32) - 1


@dataclass(eq=False, slots=True)
class Step:
    """An instruction in its place. A set of registers has a bit for each register's number."""

    address: int
    size: int
    instruction: Instruction
    opcode: Opcode
    reads: int
    writes: int
    cost: Cost
    goal: int | None = None  # Where it jumps or what it calls, if that is known.

    @property
    def name(self) -> str:
        return self.instruction.name

    @property
    def location(self) -> Location | None:
        return self.instruction.location


@dataclass(eq=False, slots=True, repr=False)
class Block:
    steps: list[Step]
    succs: list[Block] = field(default_factory=list)  # The fall-through comes first.
    preds: list[Block] = field(default_factory=list)
    loop: Loop | None = None  # The innermost.

    @property
    def address(self) -> int:
        return self.steps[0].address

    @property
    def terminator(self) -> Step:
        return self.steps[-1]

    @property
    def depth(self) -> int:
        return self.loop.depth if self.loop else 0


@dataclass(eq=False, slots=True, repr=False)
class Loop:
    header: Block
    blocks: dict[Block, None]  # Those of inner loops too.
    latches: list[Block]
    exit_edges: list[tuple[Block, Block]]
    parent: Loop | None
    depth: int


class FlowGraph:
    """One kernel or function. `steps` and `blocks` are by address; outer `loops` come first."""

    def __init__(self, code: CodeObject, symbol: Symbol, wave_size: int) -> None:
        self.code = code
        self.name = symbol.name
        self.wave_size = wave_size
        self.steps = _decode_all(code, symbol, wave_size)
        _find_goals(self.steps)
        self.blocks = _split(self.steps)
        self.order: list[Block] = []  # Those that can be reached, in reverse postorder.
        self.loops: list[Loop] = []
        if self.blocks:
            self._find_loops()

    @staticmethod
    def of_kernel(code: CodeObject, loaded: LoadedKernel) -> FlowGraph:
        symbol = Symbol(loaded.kernel.symbol, loaded.entry, loaded.code_bytes, is_code=True)
        return FlowGraph(code, symbol, loaded.kernel.wave_size)

    @property
    def target(self) -> Target:
        return self.code.target

    def callee(self, call: Step) -> FlowGraph | None:
        for symbol in self.code.symbols:
            if symbol.address == call.goal and symbol.is_code and symbol.size:
                return FlowGraph(self.code, symbol, self.wave_size)
        return None

    def _find_loops(self) -> None:
        # These blocks have all that the IR's loop finder reads. So mypyc must not compile it.
        dominators: DominatorTree[Any] = DominatorTree(
            self.blocks[0], lambda block: block.succs, lambda block: block.preds
        )
        self.order = dominators.order
        found: Any
        for found in reversed(LoopForest(dominators).loops):
            header = found.header
            loop = Loop(
                header, found.blocks, found.latches, found.exit_edges, header.loop, found.depth
            )
            self.loops.append(loop)
            for block in loop.blocks:
                block.loop = loop


def signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


def _decode_all(code: CodeObject, symbol: Symbol, wave_size: int) -> list[Step]:
    steps, address, target = [], symbol.address, code.target
    while address < symbol.address + symbol.size:
        instruction, size = decode(code.image, address, target, wave_size)
        instruction.location = code.location(address)
        _, opcode, _, _, reads, writes = step_of(instruction, target, wave_size)
        cost = cost_of(instruction, target, wave_size)
        steps.append(Step(address, size, instruction, opcode, reads, writes, cost))
        address += size
    return steps


def _find_goals(steps: list[Step]) -> None:
    """Calls and far jumps go through an address that is formed from `s_getpc_b64`."""
    addresses: dict[int, int] = {}  # The low half, by SGPR.
    for step in steps:
        defs, uses = step.instruction.defs, step.instruction.uses
        source = addresses.get(uses[0].first) if uses and isinstance(uses[0], Reg) else None
        last, formed = uses[-1] if uses else None, None
        if isinstance(last, Imm) and step.opcode.uses and step.opcode.uses[-1].kind is Kind.LABEL:
            step.goal = step.address + 4 + 4 * signed(last.bits, 16)
        elif step.name in ("s_setpc_b64", "s_swappc_b64"):
            step.goal = source
        elif step.name == "s_getpc_b64":
            formed = step.address + 4
        elif step.name in ("s_mov_b32", "s_mov_b64"):
            formed = source
        elif step.name in ("s_add_u32", "s_add_nc_u64") and source and isinstance(last, Imm):
            formed = source + last.bits & _ADDRESS_MASK
        if addresses:
            addresses = {sgpr: at for sgpr, at in addresses.items() if not step.writes >> sgpr & 1}
        if formed is not None and isinstance(defs[0], Reg):
            addresses[defs[0].first] = formed


def _jump(step: Step) -> int | None:
    return None if step.name in CALLS else step.goal


def _split(steps: list[Step]) -> list[Block]:
    goals = {_jump(step) for step in steps}
    blocks: dict[int | None, Block] = {}
    current: list[Step] = []
    for step in steps:
        if not current or step.address in goals:
            current = []
            blocks[step.address] = Block(current)
        current.append(step)
        if _jump(step) is not None or step.name in _NO_FALL_THROUGH:
            current = []
    for block in blocks.values():
        last = block.terminator
        after = None if last.name in _NO_FALL_THROUGH else last.address + last.size
        for address in dict.fromkeys((after, _jump(last))):
            if successor := blocks.get(address):
                block.succs.append(successor)
                successor.preds.append(block)
    return list(blocks.values())
