"""Steps for images. They have one level and no format, and every sampler is nearest and clamped."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from lanewise.ir import floats, ops
from lanewise.ir.integers import signed
from lanewise.ir.interpreter.arithmetic import each_lane
from lanewise.ir.interpreter.memory import atomic_result
from lanewise.ir.interpreter.state import Dispatch, Fault, Step
from lanewise.ir.nodes import Inst

Operands = dict[str, list[Any]]  # By role.


@dataclass(slots=True)
class Image:
    extents: tuple[int, ...]  # Width first; the layers count as a last extent.
    texels: list[list[int]]  # Four words each, row by row.

    def texel(self, position: Sequence[int]) -> list[int]:
        """Outside the image, a texel of zeros that belongs to nothing."""
        index = 0
        for at, extent in zip(reversed(position), reversed(self.extents), strict=True):
            if not 0 <= at < extent:
                return [0, 0, 0, 0]
            index = index * extent + at
        return self.texels[index]


def _addressed(image: Image, operands: Operands) -> list[int]:
    offsets = operands["offset"] + [0, 0, 0, 0]
    position = zip(operands["coord"] + operands["layer"], offsets, strict=False)
    return image.texel([signed(at, 32) + signed(offset, 32) for at, offset in position])


def _nearest(image: Image, operands: Operands, shifts: Sequence[float]) -> list[int]:
    if operands["compare"] or len(operands["coord"] + operands["layer"]) != len(image.extents):
        raise Fault("the IR interpreter samples neither cubes nor with a depth comparison")
    offsets = operands["offset"] + [0, 0, 0]
    position = [
        floats.to_float(bits, 32) * extent + shift + signed(offset, 32)
        for bits, extent, shift, offset in zip(
            operands["coord"], image.extents, shifts, offsets, strict=False
        )
    ]
    position += [floats.to_float(bits, 32) + 0.5 for bits in operands["layer"]]
    pairs = zip(position, image.extents, strict=True)
    return image.texel([math.floor(min(max(0, at), extent - 1)) for at, extent in pairs])


def _gather(inst: Inst, image: Image, operands: Operands) -> list[int]:
    corners = ((-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5))
    return [_nearest(image, operands, corner)[inst.attr.component] for corner in corners]


def _store(_: Inst, image: Image, operands: Operands) -> None:
    _addressed(image, operands)[: len(operands["data"])] = operands["data"]


def _atomic(inst: Inst, image: Image, operands: Operands) -> int:
    texel = _addressed(image, operands)
    old = texel[0]
    texel[0] = atomic_result(inst.attr.operation, inst.type.bits, old, operands["data"])
    return old


_ACTIONS: Final[dict[ops.Op, Callable[[Inst, Image, Operands], Any]]] = {
    ops.IMAGE_LOAD: lambda _, image, operands: list(_addressed(image, operands)),
    ops.IMAGE_SAMPLE: lambda _, image, operands: list(_nearest(image, operands, (0, 0, 0))),
    ops.IMAGE_GATHER: _gather,
    ops.IMAGE_STORE: _store,
    ops.IMAGE_ATOMIC: _atomic,
    ops.IMAGE_SIZE: lambda _, image, __: [*(*image.extents, 0, 0)[:3], 1],
    ops.IMAGE_SAMPLES: lambda *_: 1,
}


def _decode(inst: Inst, _: Dispatch) -> Step:
    def run(*values: Any) -> Any:
        operands: Operands = defaultdict(list)
        for role, value in zip(inst.attr.roles, values, strict=True):
            operands[role].append(value)
        if not isinstance(operands["image"][0], Image):
            raise Fault("no image is bound there")
        return _ACTIONS[inst.op](inst, operands["image"][0], operands)

    return each_lane(inst, run)


IMAGE_STEPS: Final = dict.fromkeys(_ACTIONS, _decode)
