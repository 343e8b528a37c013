"""Turns image ops into texture fetches and RAT writes, with each operand in its channel.

Needs resolved handles. docs/vliw-abi.md has the layouts.
"""

from __future__ import annotations

from lanewise.backend.common.images import Roles, by_role, project_on_cube, round_layer
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Fetch, Rat, Texture
from lanewise.backend.vliw.prepare.dwords import padded
from lanewise.backend.vliw.prepare.handles import Bindings, bound_of
from lanewise.backend.vliw.prepare.memory import buffer_size, descriptor_word, rat_atomic
from lanewise.errors import UnsupportedError
from lanewise.interface import Dimension, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Derivative, ImageAccess, Scope
from lanewise.ir.flags import CONTRACT, INVARIANT
from lanewise.ir.nodes import Const, Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, VOID, vector_of
from lanewise.isa.vliw.traits import Encoding
from lanewise.passes.context import PassContext
from lanewise.passes.sroa import replace_members

_TEXEL = vector_of(B32, 4)
_OFFSETS = range(-8, 8)
_ONE_SIXTH = 0x2AAAAAAB
_UNNORMALIZED = 1 << 15  # In a sampler's first dword.
_LAYER = 2  # Its channel.


def lower_images(function: Function, context: PassContext) -> bool:
    accesses = [inst for inst in function.instructions() if isinstance(inst.attr, ImageAccess)]
    lowering = _Lowering(function, context)
    for inst in accesses:
        lowering.lower(inst)
    return bool(accesses)


class _Lowering:
    def __init__(self, function: Function, context: PassContext) -> None:
        assert context.options.target.vliw is not None
        self._b = context.builder(function)
        self._traits = context.options.target.vliw
        self._bindings = Bindings(context.module)

    def lower(self, inst: Inst) -> None:
        b, op, roles = self._b.at(inst), inst.op, by_role(inst)
        b.float_flags = CONTRACT
        if op.writes:
            self._write(inst, roles)
        elif op is ops.IMAGE_LOAD:
            replace_members(inst, self._load(inst, roles))
        elif op is ops.IMAGE_SIZE:
            replace_members(inst, self._size(inst.attr, roles))
        elif op is ops.IMAGE_SAMPLES:
            inst.replace_with(self._query("GET_NUMBER_OF_SAMPLES", roles, const(B32, 0))[3])
        else:
            replace_members(inst, self._sample(inst, roles))

    def _write(self, inst: Inst, roles: Roles) -> None:
        rat, index = self._bindings.rat(roles["image"][0]), _position(roles)
        if inst.op is ops.IMAGE_ATOMIC:
            rat_atomic(self._b, inst, rat, index, roles["data"], self._traits)
            return
        args = [*index, *padded(roles["data"])]
        self._b.insert(machine.RAT_WRITE, VOID, args, Rat(rat, "STORE_TYPED"))
        inst.erase()

    def _load(self, inst: Inst, roles: Roles) -> list[Value]:
        b, resource = self._b, self._bindings.resource(roles["image"][0])
        volatile = inst.attr.volatile or inst.attr.scope > Scope.LANE
        if inst.attr.dimension is Dimension.BUFFER:
            how = Fetch(resource, volatile=volatile)
            return b.members(b.insert(machine.FETCH, _TEXEL, roles["coord"], how, inst.flags))
        offsets = _fixed_offsets(roles)
        if offsets is None:
            pairs = zip(roles["coord"], roles["offset"], strict=True)
            roles["coord"] = [b(ops.IADD, *pair) for pair in pairs]
        position = _position(roles)
        [position[3]] = roles.get("sample") or roles.get("lod") or [const(B32, 0)]
        texture = Texture("LD", resource, offsets=offsets or (0, 0, 0), volatile=volatile)
        return self._fetch(machine.TEXTURE, position, texture, inst.flags)

    def _size(self, access: ImageAccess, roles: Roles) -> list[Value]:
        b, zero = self._b, const(B32, 0)
        if access.dimension is Dimension.BUFFER:
            return [buffer_size(b, roles["image"][0]), zero, zero, zero]
        size = self._query("GET_TEXTURE_RESINFO", roles, roles.get("lod", [zero])[0])
        if access.arrayed and access.dimension is Dimension.CUBE:
            size[_LAYER] = b(ops.UMULHI, size[_LAYER], _ONE_SIXTH)
        elif access.arrayed and access.dimension is Dimension.D1:
            size[1] = size[_LAYER]
        return size

    def _query(self, opcode: str, roles: Roles, level: Value) -> list[Value]:
        texture = Texture(opcode, self._bindings.resource(roles["image"][0]))
        return self._fetch(machine.TEXTURE_QUERY, [level] * 4, texture, 0)

    def _fetch(self, op: Op, args: list[Value], texture: Texture, flags: int) -> list[Value]:
        return self._b.members(self._b.insert(op, _TEXEL, args, texture, flags & INVARIANT))

    def _sample(self, inst: Inst, roles: Roles) -> list[Value]:
        self._prepare_coordinates(inst, roles)
        is_gather, is_cube = inst.op is ops.IMAGE_GATHER, inst.attr.dimension is Dimension.CUBE
        offsets = _fixed_offsets(roles)
        if offsets is None and not is_gather:
            problem = "this chip takes only constant texel offsets from -8 to 7, but in a gather"
            raise UnsupportedError(problem, inst.location)
        args = _position(roles)
        last = [*roles.get("compare", ()), *roles.get("lod", ()), *roles.get("bias", ())]
        args[4 - len(last) :] = last
        settings = {"ddx": "SET_GRADIENTS_H", "ddy": "SET_GRADIENTS_V"} if "ddx" in roles else {}
        if offsets is None:
            settings["offset"] = "SET_TEXTURE_OFFSETS"
        for role in settings:
            args += padded(roles[role])
        [sampler] = roles["sampler"]
        texture = Texture(
            _opcode(inst.op, roles, offsets is None),
            self._bindings.resource(roles["image"][0]),
            self._bindings.sampler(sampler),
            (1 << (2 if is_cube else len(roles["coord"]))) - 1,
            offsets or (0, 0, 0),
            inst.attr.component,
            tuple(settings.values()),
        )
        texel = self._in_the_samplers_units(inst, args, texture, sampler)
        if inst.op is ops.IMAGE_LOD:
            return [texel[at] for at in (1, 0, 2, 3)]
        if is_gather and self._traits.encoding is not Encoding.CAYMAN:
            return [texel[at] for at in (1, 2, 0, 3)]
        return texel

    def _in_the_samplers_units(
        self, inst: Inst, args: list[Value], texture: Texture, sampler: Value
    ) -> list[Value]:
        """The instruction says whether coordinates count texels, but OpenCL has the sampler say."""
        b, binding = self._b, self._bindings.interface.bindings[bound_of(sampler).binding]
        in_quad = inst.op.convergent and not texture.settings
        op = machine.TEXTURE_IN_QUAD if in_quad else machine.TEXTURE
        in_texels = texture._replace(normalized=0)
        if binding.kind is Kind.SAMPLER and binding.preset:
            texture = texture if binding.preset.normalized else in_texels
        if binding.preset or not inst.attr.either_units:
            return self._fetch(op, args, texture, inst.flags)
        is_normalized = b(ops.IEQ, b(ops.AND, descriptor_word(b, sampler, 0), _UNNORMALIZED), 0)
        both = (self._fetch(op, args, it, inst.flags) for it in (texture, in_texels))
        return [b(ops.SELECT, is_normalized, *pair) for pair in zip(*both, strict=True)]

    def _prepare_coordinates(self, inst: Inst, roles: Roles) -> None:
        """A depth test leaves no channel for a level beside a layer, so gradients stand in."""
        b, is_cube = self._b, inst.attr.dimension is Dimension.CUBE
        for role in ("lod", "bias"):
            level = roles.get(role, [None])[0]
            if isinstance(level, Const) and level.bits == 0:
                del roles[role]
        if inst.op is ops.IMAGE_GATHER:
            roles.pop("lod", None)
        is_crowded = "compare" in roles and (is_cube or "layer" in roles)
        if is_crowded and "bias" in roles:
            scale = b(ops.EXP2, roles.pop("bias")[0])
            for axis, role in enumerate(("ddx", "ddy")):
                steps = (b(ops.DERIVATIVE, it, attr=Derivative(axis)) for it in roles["coord"])
                roles[role] = [b(ops.FMUL, step, scale) for step in steps]
        round_layer(b, roles)
        if is_cube:
            t, s, major, face = b.members(b.insert(machine.CUBE, _TEXEL, roles["coord"]))
            project_on_cube(b, roles, [face, major, s, t])
        if is_crowded and "lod" in roles:
            width = self._query("GET_TEXTURE_RESINFO", roles, zero := const(B32, 0))[0]
            texel = b(ops.RCP, b(ops.U2F, width, type=B32))
            roles["ddx"] = [b(ops.FMUL, b(ops.EXP2, roles.pop("lod")[0]), texel), zero]
            roles["ddy"] = [zero, zero]


def _position(roles: Roles) -> list[Value]:
    position = padded(roles["coord"])
    if "layer" in roles:
        [position[_LAYER]] = roles["layer"]
    return position


def _fixed_offsets(roles: Roles) -> tuple[int, ...] | None:
    """None if the instruction cannot hold them."""
    given = roles.get("offset", [])
    fixed = [it.signed for it in given if isinstance(it, Const) and it.signed in _OFFSETS]
    return (*fixed, 0, 0, 0)[:3] if len(fixed) == len(given) else None


def _opcode(op: Op, roles: Roles, sets_offsets: bool) -> str:
    if op is ops.IMAGE_LOD:
        return "GET_LOD"
    compare = "_C" * ("compare" in roles)
    if op is ops.IMAGE_GATHER:
        return f"GATHER4{compare}{'_O' * sets_offsets}"
    levels = {"ddx": "_G", "lod": "_L", "bias": "_LB"}
    usual = "" if op is ops.IMAGE_SAMPLE_IMPLICIT else "_LZ"
    return f"SAMPLE{compare}{next((levels[role] for role in levels if role in roles), usual)}"
