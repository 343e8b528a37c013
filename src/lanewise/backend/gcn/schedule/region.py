"""The part of a block that may be reordered, as a graph of dependencies."""

from __future__ import annotations

from lanewise.backend.gcn.liveness import Liveness, Pressure
from lanewise.backend.gcn.mir import DEVICE, PRIVATE, SHARED, MBlock, MInst, Temp, bundles
from lanewise.isa.opcodes import Unit

_MEMORY_UNITS = (Unit.VMEM, Unit.FLAT, Unit.LDS, Unit.SMEM)


class Node:
    """Instructions that move as one."""

    __slots__ = ("effect", "instructions", "load_unit", "preds", "reads", "succs", "writes")

    def __init__(self, instructions: list[MInst]) -> None:
        self.instructions = instructions
        self.preds: dict[Node, None] = {}
        self.succs: list[Node] = []
        self.reads: dict[Temp, None] = {}  # From outside the node.
        self.writes: dict[Temp, None] = {}
        self.effect = False
        for inst in instructions:
            for temp in inst.reads:
                if temp not in self.writes:
                    self.reads[temp] = None
            for temp in inst.writes:
                self.writes[temp] = None
            self.effect |= inst.effect
        opcode = instructions[-1].opcode
        is_load = opcode and opcode.unit in _MEMORY_UNITS and instructions[-1].writes
        self.load_unit = opcode.unit if opcode and is_load else None


class Region:
    """`order` is the current schedule, and `live_out` what is live after it.

    A temp that only passes through the block is left out of that, and only counted.
    """

    def __init__(self, block: MBlock, liveness: Liveness) -> None:
        self.block = block
        runs = bundles(block.instructions)
        movable = [index for index, run in enumerate(runs) if not run[0].at_boundary] or [len(runs)]
        self._head = [inst for run in runs[: movable[0]] for inst in run]
        self._tail = [inst for run in runs[movable[-1] + 1 :] for inst in run]
        self.order = [Node(run) for run in runs[movable[0] : movable[-1] + 1]]
        live_out, mentioned = liveness.live_out[block], liveness.mentioned[block]
        self.live_out = set(liveness.temps.members(live_out & mentioned))
        for inst in reversed(self._tail):
            self.live_out.difference_update(inst.writes)
            self.live_out.update(inst.reads)
        passing = liveness.pressure(live_out & ~mentioned)
        vectors = sum(temp.vector for temp in self.live_out)
        self._at_end = passing.vector + vectors, passing.scalar + len(self.live_out) - vectors
        self._link_registers()
        self._link_memory()
        for node in self.order:
            for pred in node.preds:
                pred.succs.append(node)

    def commit(self) -> None:
        middle = [inst for node in self.order for inst in node.instructions]
        self.block.instructions = self._head + middle + self._tail

    def profile(self, order: list[Node]) -> tuple[list[int], list[int]]:
        """The VGPRs and the SGPRs that are taken before all nodes, and then just after each."""
        live = set(self.live_out)
        vector, scalar = self._at_end
        vectors, scalars = [], []
        for node in reversed(order):
            vectors.append(vector)
            scalars.append(scalar)
            for temp in node.writes:
                if temp in live:
                    live.remove(temp)
                    if temp.vector:
                        vector -= 1
                    else:
                        scalar -= 1
                else:
                    (vectors if temp.vector else scalars)[-1] += 1
            for temp in node.reads:
                if temp not in live:
                    live.add(temp)
                    if temp.vector:
                        vector += 1
                    else:
                        scalar += 1
        return [vector, *reversed(vectors)], [scalar, *reversed(scalars)]

    def peak(self, order: list[Node]) -> Pressure:
        vectors, scalars = self.profile(order)
        return Pressure(max(vectors), max(scalars))

    def _link_registers(self) -> None:
        writer: dict[Temp, Node] = {}
        readers: dict[Temp, list[Node]] = {}
        for node in self.order:
            for temp in node.reads:
                if temp in writer:
                    node.preds[writer[temp]] = None
                readers.setdefault(temp, []).append(node)
            for temp in node.writes:
                if temp in readers or temp in writer:
                    for earlier in (*readers.pop(temp, ()), writer.get(temp, node)):
                        if earlier is not node:
                            node.preds[earlier] = None
                writer[temp] = node

    def _link_memory(self) -> None:
        accesses = [
            (node, inst)
            for node in self.order
            for inst in node.instructions
            if inst.loads or inst.stores
        ]
        for memory in (DEVICE, SHARED, PRIVATE) if len(accesses) > 1 else ():
            last_store: Node | None = None
            loads: list[Node] = []
            for node, inst in accesses:
                if inst.stores & memory:
                    earlier, last_store, loads = [last_store, *loads], node, []
                elif inst.loads & memory:
                    earlier = [last_store]
                    loads.append(node)
                else:
                    continue
                node.preds.update({other: None for other in earlier if other and other is not node})
