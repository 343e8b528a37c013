"""Selects image instructions, and the formatted buffer instructions that serve typed buffers."""

from __future__ import annotations

from lanewise.backend.common.images import Roles, by_role
from lanewise.backend.gcn import mir
from lanewise.backend.gcn.mir import Operand, Scattered, Virtual
from lanewise.backend.gcn.select.addresses import no_scalar_offset
from lanewise.backend.gcn.select.atomics import atomic_mnemonic, atomic_operands
from lanewise.backend.gcn.select.emitter import ZERO, Pieces, Source
from lanewise.backend.gcn.select.memory import cache_policy, keep_in_order
from lanewise.backend.gcn.select.selector import Handlers, Selector, dwords_of
from lanewise.errors import UnsupportedError
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess
from lanewise.ir.nodes import Const, Inst
from lanewise.isa.targets import Feature

_DIMS = {Dimension.D1: 0, Dimension.D2: 1, Dimension.D3: 2, Dimension.CUBE: 3}
_ARRAY_DIMS = {Dimension.D1: 4, Dimension.D2: 5, Dimension.CUBE: 3}
_MULTISAMPLED_DIM = 6
_ADDRESS_ORDER = (
    "offset",
    "bias",
    "compare",
    "ddx",
    "ddy",
    "coord",
    "layer",
    "sample",
    "lod",
    "min_lod",
)
_SAMPLES_FIELD = 4 << 16 | 16  # log2 of the sample count, in the descriptor's fourth dword.
_SAMPLES_FIELD_GFX12 = 5 << 16 | 15
_STRIDE_FIELD = 14 << 16 | 16  # In its second dword.
_INVERSE_OF_THREE = 0xAAAAAAAB  # Modulo 2^32.
_ONE_SIXTH = 0x2AAAAAAB


def _dim(access: ImageAccess) -> int:
    if access.multisampled:
        return _MULTISAMPLED_DIM + access.arrayed
    return (_ARRAY_DIMS if access.arrayed else _DIMS)[access.dimension]


def _drop_zero_lod(roles: Roles) -> bool:
    lod = roles.get("lod", [None])[0]
    is_zero = isinstance(lod, Const) and lod.bits == 0
    if is_zero:
        del roles["lod"]
    return is_zero


def _used_channels(inst: Inst) -> list[int]:
    return sorted({user.attr for user in inst.users}) or [0]


def _spread(result: Virtual, channels: list[int]) -> Pieces:
    """The hardware packs the channels that were asked for."""
    return tuple(result[channels.index(c)] if c in channels else ZERO for c in range(4))


def _emit(
    s: Selector, inst: Inst, name: str, roles: Roles, result: Virtual, *data: Operand, dmask: int
) -> None:
    access: ImageAccess = inst.attr
    [image] = roles["image"]
    parts: list[Source] = [value for role in _ADDRESS_ORDER for value in roles.get(role, ())]
    modifiers = {} if not inst.op.reads and not inst.op.writes else cache_policy(s, inst)
    uses: list[Operand]
    if access.dimension is Dimension.BUFFER:
        uses = [*data, s.vector(parts[0]), s.scalar(s.pieces(image)[:4]), no_scalar_offset(s)]
        modifiers["idxen"] = 1
    else:
        samplers = [s.scalar(sampler) for sampler in roles.get("sampler", ())]
        uses = [*data, _address(s, parts or [0], bool(samplers)), s.scalar(image), *samplers]
        modifiers["dmask"] = dmask
        if s.target.has(Feature.IMAGE_DIM):
            modifiers["dim"] = _dim(access)
        elif access.arrayed or access.dimension is Dimension.CUBE:
            modifiers["da"] = 1
        if not samplers and not s.target.has(Feature.SPLIT_IMAGE_FORMATS):
            modifiers["unorm"] = 1
    emitted = s.emit(name, [result] if result else [], uses, **modifiers)
    keep_in_order(emitted, inst, 0 if inst.op.pure else mir.DEVICE)


def _address(s: Selector, parts: list[Source], samples: bool) -> Virtual:
    sampler_takes_a_slot = samples and s.target.has(Feature.SPLIT_IMAGE_FORMATS)
    if 1 < len(parts) <= s.target.nsa_addresses - sampler_takes_a_slot:
        return Scattered(s.vector(part)[0] for part in parts)
    return s.vector(tuple(s.pieces(part)[0] for part in parts))


def _read(s: Selector, inst: Inst, name: str, roles: Roles) -> Pieces:
    channels = _used_channels(inst)
    result = s.temps(True, len(channels))
    _emit(s, inst, name, roles, result, dmask=sum(1 << channel for channel in channels))
    return _spread(result, channels)


def _load(s: Selector, inst: Inst) -> Pieces:
    roles = by_role(inst)
    if inst.attr.dimension is not Dimension.BUFFER:
        _drop_zero_lod(roles)
        return _read(s, inst, "image_load_mip" if "lod" in roles else "image_load", roles)
    result = s.temps(True, _used_channels(inst)[-1] + 1)
    _emit(s, inst, f"buffer_load_format_{'xyzw'[: len(result)]}", roles, result, dmask=0)
    return result


def _sample(s: Selector, inst: Inst) -> Pieces:
    roles = by_role(inst)
    _drop_zero_lod(roles)
    if inst.op is ops.IMAGE_SAMPLE_IMPLICIT:
        level = "_b" * ("bias" in roles)
    else:
        level = "_d" if "ddx" in roles else "_l" if "lod" in roles else "_lz"
    if level.startswith("_l"):
        roles.pop("min_lod", None)
    suffix = "_c" * ("compare" in roles) + level + "_cl" * ("min_lod" in roles)
    suffix += "_o" * ("offset" in roles)
    if inst.op is not ops.IMAGE_GATHER:
        return _read(s, inst, f"image_sample{suffix}", roles)
    if f"image_gather4{suffix}" not in s.opcodes:
        problem = f"{s.target} cannot gather with both an offset and a level of detail"
        raise UnsupportedError(problem, inst.location)
    result = s.temps(True, 4)
    _emit(s, inst, f"image_gather4{suffix}", roles, result, dmask=1 << inst.attr.component)
    return result


def _store(s: Selector, inst: Inst) -> None:
    roles = by_role(inst)
    _drop_zero_lod(roles)
    channels = [s.pieces(value)[0] for value in roles["data"]]
    # Before GFX12, an image's channels that are left out are written as zero.
    fills = inst.attr.dimension is not Dimension.BUFFER and not s.target.has(
        Feature.SPLIT_IMAGE_FORMATS
    )
    while fills and len(channels) > 1 and channels[-1] == ZERO:
        channels.pop()
    data = s.vector(tuple(channels))
    name = "image_store_mip" if "lod" in roles else "image_store"
    if inst.attr.dimension is Dimension.BUFFER:
        name = f"buffer_store_format_{'xyzw'[: len(data)]}"
    _emit(s, inst, name, roles, Virtual(), data, dmask=(1 << len(data)) - 1)


def _atomic(s: Selector, inst: Inst) -> Pieces:
    roles, name = by_role(inst), atomic_mnemonic(inst, s.target)
    assert name is not None
    result, data = atomic_operands(s, inst, "image", roles["data"])
    dwords = dwords_of(inst.type)
    _emit(s, inst, name, roles, result, *data, dmask=(1 << dwords * len(roles["data"])) - 1)
    return result[:dwords]


def _size(s: Selector, inst: Inst) -> Pieces:
    access: ImageAccess = inst.attr
    if access.dimension is Dimension.BUFFER:
        return *_typed_buffer_size(s, s.pieces(inst.args[0])), ZERO, ZERO, ZERO
    width, height, depth, levels = _read(s, inst, "image_get_resinfo", by_role(inst))
    if access.dimension is Dimension.CUBE and access.arrayed:
        [depth] = s.valu("v_mul_hi_u32", depth, _ONE_SIXTH)
    return width, height, depth, levels


def _typed_buffer_size(s: Selector, descriptor: Pieces) -> Pieces:
    if not s.target.has(Feature.TYPED_BUFFER_SIZE_IN_BYTES):
        return descriptor[2:3]
    # A stride is a power of two, or 12.
    stride = s.salu("s_bfe_u32", descriptor[1], _STRIDE_FIELD)
    units = s.salu("s_lshr_b32", descriptor[2], s.salu("s_ff1_i32_b32", stride))
    thirds = s.salu("s_mul_i32", units, _INVERSE_OF_THREE)
    with s.glued():
        s.salu("s_cmp_eq_u32", stride, 12)
        return s.salu("s_cselect_b32", thirds, units)


def _samples(s: Selector, inst: Inst) -> Pieces:
    field = _SAMPLES_FIELD_GFX12 if s.target.has(Feature.SPLIT_IMAGE_FORMATS) else _SAMPLES_FIELD
    return s.salu("s_lshl_b32", 1, s.salu("s_bfe_u32", s.pieces(inst.args[0])[3], field))


HANDLERS: Handlers = {
    ops.IMAGE_LOAD: _load,
    ops.IMAGE_SAMPLE: _sample,
    ops.IMAGE_SAMPLE_IMPLICIT: _sample,
    ops.IMAGE_GATHER: _sample,
    ops.IMAGE_LOD: lambda s, inst: _read(s, inst, "image_get_lod", by_role(inst)),
    ops.IMAGE_STORE: _store,
    ops.IMAGE_ATOMIC: _atomic,
    ops.IMAGE_SIZE: _size,
    ops.IMAGE_SAMPLES: _samples,
}
