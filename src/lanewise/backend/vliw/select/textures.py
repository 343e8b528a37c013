"""Selects texture fetches, and the ALU's help with cube maps."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Texture
from lanewise.backend.vliw.mir import Alu, Part, Placed, Transfer, Vector
from lanewise.backend.vliw.select.memory import device_effects
from lanewise.backend.vliw.select.registers import fresh, scattering, swizzled
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, as_sources
from lanewise.ir.nodes import Inst
from lanewise.isa.vliw.fetch import MASKED, ZERO, TextureFetch


def _texture(s: Selector, inst: Inst) -> Pieces:
    how: Texture = inst.attr
    sources = [swizzled(s, inst.args[at : at + 4], ZERO) for at in range(0, len(inst.args), 4)]
    results = fresh(4)

    def build(inputs: Sequence[Placed], outputs: Sequence[Placed]) -> list[TextureFetch]:
        last, *settings = (
            TextureFetch(
                opcode,
                swizzle=(MASKED,) * 4,
                source=placed.register,
                source_swizzle=swizzle(placed),
                resource=how.resource,
                sampler=how.sampler,
                normalized=how.normalized,
            )
            for opcode, placed, (_, swizzle) in zip(
                (how.opcode, *how.settings), inputs, sources, strict=True
            )
        )
        last.register, last.swizzle = outputs[0].register, scattering(outputs[0])
        last.offsets, last.modifier = tuple(2 * offset for offset in how.offsets), how.modifier
        return [*settings, last]

    inputs, outputs = [vector for vector, _ in sources], [Vector(list(results))]
    reads, writes = device_effects(inst)
    s.emit(Transfer(how.opcode, "texture", inputs, outputs, build, reads, writes, len(inputs)))
    return results


def _cube(s: Selector, inst: Inst) -> Pieces:
    x, y, z = (s.in_register(s.atom(arg)) for arg in inst.args)
    results = fresh(4)
    parts = [
        Part("CUBE", results[slot], as_sources(sources), slot=slot)
        for slot, sources in enumerate(((z, y), (z, x), (x, z), (y, z)))
    ]
    s.emit(Alu(parts))
    return results


HANDLERS: Handlers = {
    machine.TEXTURE: _texture,
    machine.TEXTURE_IN_QUAD: _texture,
    machine.TEXTURE_QUERY: _texture,
    machine.CUBE: _cube,
}
