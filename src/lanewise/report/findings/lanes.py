"""How a divergent value varies from lane to lane, and the chain that makes it vary.

These are likelihoods for findings, not facts for the compiler: a phi is judged by the arguments
that come before it, and an index is taken to be aligned to its wave.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.uniformity import Uniformity
from lanewise.interface import Interface
from lanewise.ir import ops
from lanewise.ir.attributes import Space, System
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.report.findings.finding import MOST_NOTES, Note
from lanewise.report.sources import line_of

RUN_TIME = 1 << 62  # The stride of a lane's id times a number that is known only at run time.

_KEEP_STRIDE = (ops.ZEXT, ops.SEXT, ops.TRUNC, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.PHI)
_IN_SEQUENCE = (System.LOCAL_ID, System.LANE_ID)
_INPUTS = (ops.BARYCENTRIC, ops.INTERPOLATE, ops.FLAT_INPUT)  # Neighbouring pixels' are alike.
_NO_NAMES = ("", "param")  # The second is glslang's for the copy of any argument.
_ORDERINGS = (ops.ULT, ops.ULE, ops.SLT, ops.SLE)
_SUMS = (ops.IADD, ops.PTRADD, ops.OR)
_COUNTING = (*_KEEP_STRIDE, *_SUMS, ops.ISUB, ops.IMUL, ops.SHL, ops.LSHR, ops.ASHR, ops.SELECT)


class Lanes:
    def __init__(self, uniformity: Uniformity, interface: Interface, wave_size: int) -> None:
        self.uniformity = uniformity
        self._wave_size = wave_size
        self._width = interface.workgroup_size[0] if interface.workgroup_size else None
        # From one lane to the next along x. A value with no steady stride is absent.
        self.strides: dict[Value, int] = {}
        self.same_in_wave: set[Value] = set()  # Though the compiler cannot prove it.
        self.from_data: set[Value] = set()  # It depends on what each lane read or iterated.
        self.patterned: set[Value] = set()  # It picks lanes here and there, as `id & 1` does.
        self._seen: set[Value] = set()
        for block in uniformity.layout.order:
            for inst in block:
                if uniformity.is_divergent(inst):
                    self._classify(inst)
        self._spread_data()

    def chain(self, inst: Inst) -> list[Note]:
        """From `inst` back to where lanes first differ: a note for each line that tells."""
        *links, root = self._causes(inst)
        notes: dict[object, Note] = {}
        for link in links[1:]:
            line = line_of(link.location)
            is_news = line not in notes or link.op.reads  # A load says more than a name.
            if line and is_news and (message := _describe_link(link)):
                notes[line] = Note(link.location, message)
        kept = list(notes.values())
        kept[MOST_NOTES - 2 : -1] = []
        used_at = next((link.location for link in reversed(links) if link.location), None)
        return [*kept, Note(used_at or root.location, _describe_root(root))]

    def _causes(self, inst: Inst) -> list[Inst]:
        """As `Uniformity.cause`, but by way of the nearest read, or else of the id along x."""
        subject = inst.args[0]  # The condition, address or index.
        path = [inst]
        if isinstance(subject, Inst) and self.uniformity.is_divergent(subject):
            wants_read = subject in self.from_data
            path += self._way_back(subject, _is_read if wants_read else _is_id_along_x)
        while cause := self.uniformity.cause.get(path[-1]):
            path.append(cause)
        return path

    def _way_back(self, start: Inst, is_goal: Callable[[Inst], bool]) -> list[Inst]:
        """The shortest through divergent arguments, or just the start if there is none."""
        users: dict[Inst, Inst | None] = {start: None}
        queue = [start]
        for inst in queue:
            if is_goal(inst):
                path = [inst]
                while user := users[path[-1]]:
                    path.append(user)
                return path[::-1]
            for arg in inst.args:
                if isinstance(arg, Inst) and arg not in users and self.uniformity.is_divergent(arg):
                    users[arg] = inst
                    queue.append(arg)
        return [start]

    def _classify(self, inst: Inst) -> None:
        varying = [arg for arg in inst.args if self.uniformity.is_divergent(arg)]
        if inst.op is ops.PHI:
            varying = [arg for arg in varying if arg in self._seen]
        self._seen.add(inst)
        cause = self.uniformity.cause.get(inst)
        by_control = cause is not None and cause.op is ops.BRANCH
        if not by_control and (stride := self._stride(inst, varying)) is not None:
            self.strides[inst] = stride
        follows_arguments = bool(varying) and cause is not None and not by_control
        if self._is_wave_index(inst) or (
            follows_arguments and self.same_in_wave.issuperset(varying)
        ):
            self.same_in_wave.add(inst)
        if inst.op in (ops.AND, ops.XOR, ops.UBFE) and inst.type.bits > 1:
            self.patterned.add(inst)
        elif self._brings_data(inst):
            self.from_data.add(inst)
        is_bounds_check = inst.op in _ORDERINGS and not any(isinstance(a, Const) for a in inst.args)
        if not self.patterned.isdisjoint(varying) and not is_bounds_check:
            self.patterned.add(inst)

    def _brings_data(self, inst: Inst) -> bool:
        """A read or a call does, and so does a loop that iterates more than a count."""
        if inst.op is not ops.PHI:
            return _is_read(inst)
        loop = self.uniformity.layout.forest.innermost.get(inst.block)
        if loop is None or loop.header is not inst.block:
            return False
        steps = (arg for arg in inst.args if isinstance(arg, Inst) and arg.block in loop)
        return inst.type.bits > 1 and any(step.op not in _COUNTING for step in steps)

    def _spread_data(self) -> None:
        pending = list(self.from_data)
        while pending:
            value = pending.pop()
            assert isinstance(value, Inst)
            for user in value.users:
                if user not in self.from_data and self.uniformity.is_divergent(user):
                    self.from_data.add(user)
                    pending.append(user)

    def _is_wave_index(self, inst: Inst) -> bool:
        if inst.op is ops.SYSTEM:
            in_rows = self._width is not None and self._width % self._wave_size == 0
            return inst.attr.kind is System.LOCAL_ID and inst.attr.axis > 0 and in_rows
        if inst.op not in (ops.LSHR, ops.ASHR, ops.UBFE) or not isinstance(inst.args[1], Const):
            return False
        value, shift = inst.args[0], inst.args[1].bits
        whole_waves = self._width is None or self._width % self._wave_size == 0
        return whole_waves and self.strides.get(value) == 1 and 1 << shift % 64 >= self._wave_size

    def _stride(self, inst: Inst, varying: list[Value]) -> int | None:
        op = inst.op
        if op is ops.SYSTEM:
            return int(inst.attr.axis == 0) if inst.attr.kind in _IN_SEQUENCE else None
        if not varying or any(arg not in self.strides for arg in varying):
            return None
        strides = [self.strides.get(arg, 0) for arg in inst.args]
        if op.pure and not any(strides):
            return 0
        if op in _SUMS or op is ops.ISUB:
            total = strides[0] + (-1 if op is ops.ISUB else 1) * strides[1]
            return RUN_TIME if RUN_TIME in strides else total
        if op in _KEEP_STRIDE:
            return self.strides[varying[0]]
        if op not in (ops.IMUL, ops.SHL) or all(strides) or (op is ops.SHL and strides[1]):
            return None
        stride, factor = (strides[0], inst.args[1]) if strides[0] else (strides[1], inst.args[0])
        if not isinstance(factor, Const):
            return RUN_TIME if op is ops.IMUL else None
        scaled = stride * (factor.signed if op is ops.IMUL else 1 << factor.bits % 64)
        return RUN_TIME if stride == RUN_TIME else scaled


def _is_read(inst: Inst) -> bool:
    return (inst.op.reads or inst.op.varies) and inst.op not in _INPUTS


def _is_id_along_x(inst: Inst) -> bool:
    return inst.op is ops.SYSTEM and inst.attr.axis == 0


def name_of(inst: Inst) -> str:
    """The source variable that it holds, or else that one of its parts or phis does."""
    holders = (user for user in inst.users if user.op in (ops.EXTRACT, ops.PHI))
    return inst.name or next((holder.name for holder in holders if holder.name), "")


def _describe_link(inst: Inst) -> str:
    name = f"'{inst.name}'" if inst.name not in _NO_NAMES else ""
    if inst.op is ops.BRANCH:
        return "depends on which way each lane went at this branch"
    if inst.op.reads:
        return f"depends on {name or 'a value'}, which each lane reads from its own address"
    return f"depends on {name}" if name and inst.op is not ops.PHI else ""


def _describe_root(inst: Inst) -> str:
    if inst.op is ops.SYSTEM:
        is_thread_id = inst.attr.kind is System.LOCAL_ID
        what = f"thread id ({'xyz'[inst.attr.axis]})" if is_thread_id else inst.attr.kind
        what = "pixel's position" if inst.attr.kind is System.FRAG_COORD else what
        return f"comes from the {what.replace('_', ' ')}"
    if inst.op is ops.LOAD and inst.attr.space in (Space.PRIVATE, Space.GENERIC):
        return "comes from memory that may be each lane's own"
    sources = {
        **dict.fromkeys(_INPUTS, "an input of the pixel"),
        ops.PARAMETER: "an argument of a function that is not inlined",
        ops.CALL: "a call that is not inlined",
        ops.ATOMIC: "an atomic, which gives each lane its own result",
    }
    return f"comes from {sources.get(inst.op, 'an operation that gives each lane its own result')}"
