"""Images and typed buffers: a written one is a UAV, and any other a resource."""

from __future__ import annotations

from lanewise.frontend.amdil.writer.memory import Writer, register_of, write_atomic
from lanewise.frontend.amdil.writer.text import Cell, Text, cannot
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import Scope
from lanewise.ir.nodes import Const, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32

# By the roles beyond the position, in the order of IL's operands.
_SAMPLES = {
    (): "sample",
    ("lod",): "sample_l",
    ("bias",): "sample_b",
    ("compare",): "sample_c",
    ("ddx", "ddy"): "sample_g",
}


class _Request:
    def __init__(self, text: Text, inst: Inst) -> None:
        self.text = text
        self.roles: dict[str, list[Value]] = {}
        for role, value in zip(inst.attr.roles, inst.args, strict=True):
            self.roles.setdefault(role, []).append(value)
        self.file, self.number = register_of(text, self.roles.pop("image")[0])
        is_plain = inst.op in (ops.IMAGE_LOAD, ops.IMAGE_STORE)
        if is_plain and (inst.attr.volatile or inst.attr.scope is Scope.DEVICE):
            raise cannot("a coherent or volatile access")
        if "sampler" not in self.roles and inst.attr.dimension is Dimension.CUBE:
            raise cannot(f"{inst.op.name} of a cube map")

    def take(self, *roles: str, count: int = 0) -> Cell:
        """These roles' values in one register, with zeros to make up `count`."""
        cells = [self.text.cell(it) for role in roles for it in self.roles.pop(role, [])]
        return self.text.gather(cells + [self.text.literal(0)] * (count - len(cells)))

    def finish(self, line: str) -> None:
        if self.roles:
            raise cannot(f"{line.partition('(')[0]} with {' and '.join(self.roles)}")
        self.text.emit(line)


def _load(text: Text, inst: Inst) -> None:
    request, result = _Request(text, inst), text.cell(inst)
    if request.file == "uav":
        request.finish(
            f"uav_load_id({request.number}) {result:d}, {request.take('coord', 'layer')}"
        )
        return
    address = request.take("coord", "layer", count=4)
    if "lod" in request.roles:
        text.emit(f"mov {address.part(3):d}, {request.take('lod')}")
    request.finish(f"load_resource({request.number}) {result:d}, {address}")


def _store(text: Text, inst: Inst) -> None:
    request = _Request(text, inst)
    address, data = request.take("coord", "layer"), request.take("data", count=4)
    request.finish(f"uav_store_id({request.number}) {address}, {data}")


def _atomic(text: Text, inst: Inst) -> None:
    request = _Request(text, inst)
    address = request.take("coord", "layer")
    write_atomic(text, inst, request.file, request.number, address, request.roles["data"])


def _sample(text: Text, inst: Inst) -> None:
    request = _Request(text, inst)
    roles = request.roles
    file, sampler = register_of(text, roles.pop("sampler")[0])
    controls = f"_resource({request.number})_sampler({sampler})"
    if request.file != "i" or (file == "i" and sampler != request.number):
        raise cannot("the sampling of an image that is written, or with another's sampler")
    if offset := roles.pop("offset", None):
        known = [it.signed for it in offset if isinstance(it, Const) and -8 <= it.signed < 8]
        if len(known) < len(offset):
            raise cannot("a texel offset that is not a small constant")
        controls += f"_aoffimmi({','.join(map(str, [*known, 0, 0][:3]))})"
    address = request.take("coord", "layer")
    name = _SAMPLES.get(extras := tuple(sorted(roles)))
    if extras == ("compare", "lod") and roles.pop("lod") == [const(B32, 0)]:
        name, extras = "sample_c_lz", ("compare",)
    if inst.op is ops.IMAGE_GATHER:
        name = None if extras or inst.attr.component else "fetch4"
    if name is None:
        raise cannot(f"{inst.op.name} with {' and '.join(extras) or 'another channel than red'}")
    operands = [f"{text.cell(inst):d}", f"{address}", *[f"{request.take(it)}" for it in extras]]
    request.finish(f"{name}{controls} {', '.join(operands)}")


def _size(text: Text, inst: Inst) -> None:
    request, result = _Request(text, inst), text.cell(inst)
    if request.file != "i":
        raise cannot("the size of an image that is written")
    if inst.attr.dimension is Dimension.BUFFER:
        request.finish(f"bufinfo_resource({request.number}) {result:d}")
    else:
        level = request.take("lod", count=1)
        request.finish(f"resinfo_resource({request.number})_uint {result:d}, {level}")


WRITERS: dict[Op, Writer] = {
    ops.IMAGE_LOAD: _load,
    ops.IMAGE_STORE: _store,
    ops.IMAGE_ATOMIC: _atomic,
    ops.IMAGE_SIZE: _size,
    **dict.fromkeys((ops.IMAGE_SAMPLE, ops.IMAGE_SAMPLE_IMPLICIT, ops.IMAGE_GATHER), _sample),
}
