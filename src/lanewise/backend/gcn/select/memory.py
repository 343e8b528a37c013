"""Selects loads, stores, atomics and fences, and the addresses of variables and descriptors."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn import mir
from lanewise.backend.gcn.arguments import SCALAR_LOADS
from lanewise.backend.gcn.convention import STACK_POINTER
from lanewise.backend.gcn.mir import MInst, Operand, Virtual
from lanewise.backend.gcn.select.addresses import (
    Place,
    add_constant,
    global_place,
    indexed_scalar_place,
    scalar_place,
    vector_place,
)
from lanewise.backend.gcn.select.atomics import atomic_mnemonic, atomic_operands
from lanewise.backend.gcn.select.emitter import DWORD, ONES, ZERO, Pieces, constant_of
from lanewise.backend.gcn.select.integers import dword_op
from lanewise.backend.gcn.select.modifiers import narrow_field
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector, dwords_of
from lanewise.interface import DESCRIPTOR_BYTES, IMAGE_DESCRIPTOR_BYTES, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Fence, Scope, Space, Variable
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Const, Inst
from lanewise.ir.types import BUFFER, SAMPLER
from lanewise.isa.instruction import NULL, PRIVATE_BASE, SHARED_BASE, Distance, Imm, Reg
from lanewise.isa.targets import Feature, Target

_ORDERED_WITH = {
    Space.GLOBAL: mir.DEVICE,
    Space.BUFFER: mir.DEVICE,
    Space.SHARED: mir.SHARED,
    Space.PRIVATE: mir.PRIVATE,
    Space.GENERIC: mir.ALL_MEMORY,
}
_APERTURES = {Space.SHARED: SHARED_BASE, Space.PRIVATE: PRIVATE_BASE}
_HARDWARE_SCOPES = {Scope.WORKGROUP: 1, Scope.DEVICE: 2}
DWORD_SUFFIXES = {1: "dword", 2: "dwordx2", 3: "dwordx3", 4: "dwordx4"}


def cache_policy(s: Selector, inst: Inst) -> dict[str, int]:
    """What an access needs to get past the caches that its scope does not share."""
    scope = Scope.DEVICE if inst.attr.volatile or inst.attr.operation else inst.attr.scope
    if scope < Scope.WORKGROUP or (scope is Scope.WORKGROUP and not s.frame.workgroup_processor):
        return {}
    if s.target.has(Feature.CACHE_SCOPES):
        return {"scope": _HARDWARE_SCOPES[scope]}
    if inst.op.writes:
        return {}  # The nearest cache writes through.
    deep = scope is Scope.DEVICE and s.target.has(Feature.SHADER_ARRAY_CACHE)
    return {"glc": 1, "dlc": 1} if deep else {"glc": 1}


def keep_in_order(access: MInst, inst: Inst, memory: int) -> None:
    ordered = inst.op.writes or inst.attr.volatile or inst.attr.scope is not Scope.LANE
    access.effect = inst.op.writes or inst.attr.volatile
    access.loads = 0 if inst.flags & INVARIANT else memory
    access.stores = memory if ordered else 0


def _access(s: Selector, name: str, place: Place, defs: list[Operand], *data: Operand) -> None:
    inst = s.source
    assert inst is not None
    modifiers = place.modifiers | ({} if place.family == "ds" else cache_policy(s, inst))
    emitted = s.emit(name, defs, place.operands(*data), **modifiers)
    keep_in_order(emitted, inst, _ORDERED_WITH.get(inst.attr.space, 0))


def _spans(target: Target, access: Access, dwords: int) -> list[tuple[int, int]]:
    """The first dword and the length of each instruction's share."""
    spans, start = [], 0
    while start < dwords:
        length = min(dwords - start, 4)
        align = min(access.align, 4 * start & -4 * start or access.align)
        if access.space is Space.PRIVATE and not target.has(Feature.SCRATCH_INSTS):
            length = 1  # A swizzled buffer interleaves the lanes dword by dword.
        elif length == 3 and not target.has(Feature.DWORDX3_ACCESS):
            length = 2
        # LDS wants its wide accesses aligned; the two-address forms cover the rest.
        if access.space in (Space.SHARED, Space.GENERIC) and align < 16:
            length = min(length, 4 if align == 8 and length == 4 else 2)
            length = 1 if access.space is Space.GENERIC and align < 4 * length else length
        spans.append((start, length))
        start += length
    return spans


def _lds_pair(s: Selector, place: Place, dwords: int) -> Place:
    """The same address for a two-address instruction with elements of this many dwords."""
    address, offset = place.before[0], place.modifiers.get("offset", 0)
    first, rest = divmod(offset, 4 * dwords)
    if rest or first > 254:
        assert isinstance(address, Virtual)
        first = 0 if rest else first % 128
        address = s.vector(dword_op(s, ops.IADD, False, address, offset - 4 * dwords * first))
    return Place("ds", [address], [], {"offset0": first, "offset1": first + 1})


def _move_dwords(s: Selector, inst: Inst, temps: Virtual) -> None:
    access: Access = inst.attr
    is_load = inst.op is ops.LOAD
    for start, length in _spans(s.target, access, len(temps)):
        part = Virtual(temps[start : start + length])
        place = vector_place(s, access.space, inst.args[0], access.offset + 4 * start)
        data: list[Operand] = [] if is_load else [part]
        verb = "read" if is_load else "write"
        if place.family != "ds":
            name = f"{place.family}_{'load' if is_load else 'store'}_{DWORD_SUFFIXES[length]}"
        elif access.align >= 4 * length and f"ds_{verb}_b{32 * length}" in s.opcodes:
            name = f"ds_{verb}_b{32 * length}"
        else:
            half = length // 2
            name, place = f"ds_{verb}2_b{32 * half}", _lds_pair(s, place, half)
            data = [] if is_load else [Virtual(part[:half]), Virtual(part[half:])]
        _access(s, name, place, [part] if is_load else [], *data)


def _load(s: Selector, inst: Inst) -> Pieces:
    access: Access = inst.attr
    [pointer] = inst.args
    if access.space is Space.ARGUMENT and isinstance(pointer, Const):
        return argument_bytes(s, pointer.bits + access.offset, inst.type.size)
    if s.is_scalar(inst):
        return _scalar_load(s, inst)
    result = s.temps(True, dwords_of(inst.type))
    if inst.type.size >= 4:
        _move_dwords(s, inst, result)
        return result
    signed = any(user.op is ops.SEXT for user in inst.users)
    s.extended[inst] = ops.SEXT if signed else ops.ZEXT
    place = vector_place(s, access.space, pointer, access.offset)
    if place.family == "ds":
        name = f"ds_read_{'ui'[signed]}{inst.type.bits}"
    else:
        name = f"{place.family}_load_{'us'[signed]}{'byte' if inst.type.size == 1 else 'short'}"
    _access(s, name, place, [result])
    return result


def argument_bytes(s: Selector, offset: int, size: int) -> Pieces:
    skipped = offset % 4
    dwords = s.arguments.at(offset - skipped, -(-(skipped + size) // 4))
    if not skipped:
        return dwords
    result: Pieces = ()
    for at in range(-(-size // 4)):
        part = s.salu("s_lshr_b32", dwords[at], 8 * skipped)
        for following in dwords[at + 1 : at + 2]:
            part = s.salu("s_or_b32", part, s.salu("s_lshl_b32", following, 32 - 8 * skipped))
        result += part
    return result


def _scalar_load(s: Selector, inst: Inst) -> Pieces:
    access: Access = inst.attr
    wanted = dwords_of(inst.type)
    result: Pieces = ()
    while (left := wanted - len(result)) > 0:
        length = min(1 << (left - 1).bit_length(), 16)
        # A descriptor makes reading too far harmless, and so does staying in an aligned block.
        aligned = not result and access.align >= 4 * length
        if length > left and access.space is not Space.BUFFER and not aligned:
            length //= 2
        place = scalar_place(s, access.space, inst.args[0], access.offset + 4 * len(result))
        part = s.temps(False, length)
        name = place.family + SCALAR_LOADS[length].removeprefix("s")
        s.emit(name, [part], place.operands(), **place.modifiers)
        result += part
    return result[:wanted]


def _store(s: Selector, inst: Inst) -> None:
    pointer, *values = inst.args
    if values[0].type.size >= 4:
        _move_dwords(s, inst, s.vector(tuple(p for value in values for p in s.pieces(value))))
        return
    [value] = values
    place = vector_place(s, inst.attr.space, pointer, inst.attr.offset)
    if place.family == "ds":
        name = f"ds_write_b{value.type.bits}"
    else:
        name = f"{place.family}_store_{'byte' if value.type.size == 1 else 'short'}"
    field = narrow_field(value)
    if field.offset == 16 and f"{name}_d16_hi" in s.opcodes:
        name, value = f"{name}_d16_hi", field.source
    _access(s, name, place, [], s.vector(value))


def _atomic(s: Selector, inst: Inst) -> Pieces:
    access: Access = inst.attr
    name = atomic_mnemonic(inst, s.target)
    assert name is not None
    place = vector_place(s, access.space, inst.args[0], access.offset)
    result, data = atomic_operands(s, inst, place.family, inst.args[1:])
    _access(s, name, place, [result] if result else [], *data)
    return result[: dwords_of(inst.type)]


def _fence(s: Selector, inst: Inst) -> None:
    fence: Fence = inst.attr
    memory = mir.SHARED * fence.shared | mir.DEVICE * fence.device
    steps = [s.pseudo(mir.ORDER)]
    alone = fence.scope is Scope.WORKGROUP and s.frame.single_wave
    if fence.scope >= Scope.WORKGROUP and not alone:
        counters = {"lgkmcnt": 0} if fence.shared else {}
        if fence.device:
            counters["vmcnt"] = 0
            stores = MInst(
                "s_waitcnt_vscnt", s.opcodes["s_waitcnt"], [], [Reg(NULL), ZERO], {"soft": 1}, inst
            )
            steps.append(s.append(stores))
        steps.append(s.emit("s_waitcnt", [], [], soft=1, **counters))
        if fence.device and fence.acquire:
            steps += _invalidate_caches(s, fence.scope)
    for step in steps:
        step.effect, step.loads, step.stores = True, memory, memory


def _invalidate_caches(s: Selector, scope: Scope) -> list[MInst]:
    if scope is Scope.WORKGROUP and not s.frame.workgroup_processor:
        return []
    if s.target.has(Feature.CACHE_SCOPES):
        return [s.emit("global_inv", [], [], scope=_HARDWARE_SCOPES[scope])]
    if "buffer_gl0_inv" not in s.opcodes:
        return [s.emit("buffer_wbinvl1")]
    return [
        s.emit(f"buffer_gl{level}_inv") for level in ((1, 0) if scope is Scope.DEVICE else (0,))
    ]


def _barrier(s: Selector, inst: Inst) -> None:
    if s.frame.single_wave:
        steps = [s.pseudo(mir.ORDER)]
    elif s.target.has(Feature.SPLIT_BARRIERS):
        steps = [
            s.emit("s_barrier_signal", [], [ONES]),
            s.emit("s_barrier_wait", [], [Imm(0xFFFF)]),
        ]
    else:
        steps = [s.emit("s_barrier")]
    for step in steps:
        step.effect = True
        step.loads = step.stores = mir.SHARED | mir.DEVICE


def _address(s: Selector, inst: Inst) -> Pieces:
    variable: Variable = inst.attr
    if variable in s.frame.on_stack:
        return s.salu("s_add_u32", STACK_POINTER, s.frame.offsets[variable])
    if variable.space is not Space.CONSTANT:
        return (Imm(s.frame.offsets[variable]),)
    return s.remember(variable, lambda: symbol_address(s, s.frame.data[variable].symbol))


def symbol_address(s: Selector, symbol: str, may_precede: bool = False) -> Pieces:
    address = s.temps(False, 2)
    with s.glued():
        here = s.salu("s_getpc_b64")
        distance = Distance(symbol, f"{s.block.label}_pc{len(s.block.instructions)}")
        upper = distance._replace(high=True) if may_precede else ZERO
        s.emit("s_add_u32", [Virtual(address[:1])], [Virtual(here[:1]), distance])
        s.emit("s_addc_u32", [Virtual(address[1:])], [Virtual(here[1:]), upper])
    return address


def _resource(s: Selector, inst: Inst) -> Pieces:
    binding = s.module.interface.bindings[inst.attr.binding]
    second = binding.kind is Kind.SAMPLED_IMAGE and inst.type is SAMPLER
    within = IMAGE_DESCRIPTOR_BYTES * second
    dwords, offset = (4, (ZERO,)) if inst.type is BUFFER else (dwords_of(inst.type), ())
    if binding.count is None:
        return s.arguments.at(binding.offset + within, dwords) + offset
    table, index = s.arguments.at(binding.offset, 2), s.pieces(inst.args[0])
    stride = DESCRIPTOR_BYTES[binding.kind]
    descriptor = s.temps(not s.is_scalar(inst), dwords)
    if not s.is_scalar(inst):
        address = s.valu("v_mul_u32_u24", index, stride)
        for start in range(0, dwords, 4):
            part = Virtual(descriptor[start : start + 4])
            place = global_place(s, table, address, within + 4 * start)
            s.emit(f"{place.family}_load_dwordx4", [part], place.operands(), **place.modifiers)
    else:
        known = constant_of(index)
        scaled = s.salu("s_mul_i32", index, stride) if known is None else s.pieces(known * stride)
        place = indexed_scalar_place(s, "s", table, add_constant(s, scaled, within), 0)
        s.emit(SCALAR_LOADS[dwords], [descriptor], place.operands(), **place.modifiers)
    return descriptor + offset


def _aperture(s: Selector, space: Space) -> Pieces:
    if s.target.has(Feature.APERTURE_REGISTERS):
        return s.salu("s_mov_b64", Reg(_APERTURES[space], 2))[1:]
    if not s.target.has(Feature.FLAT_INSTS):
        return (Imm(DWORD - _APERTURES[space]),)  # Any tag that no global address has.
    return s.arguments.at(s.arguments.hidden_argument(space).offset, 1)


def _space_cast(s: Selector, inst: Inst) -> Pieces:
    pointer = s.pieces(inst.args[0])
    if inst.attr.source in _APERTURES:
        return pointer + _aperture(s, inst.attr.source)
    return pointer[: dwords_of(inst.type)]


def _in_space(s: Selector, inst: Inst) -> Mask:
    high = s.pieces(inst.args[0])[1]
    if inst.attr in _APERTURES:
        return Mask(s.valu("v_cmp_eq_u32", high, _aperture(s, inst.attr)))
    shared, private = (s.valu("v_cmp_eq_u32", high, _aperture(s, space)) for space in _APERTURES)
    return ~Mask(s.salu(s.mask_op("s_or"), shared, private))


HANDLERS: Handlers = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.FENCE: _fence,
    ops.BARRIER: _barrier,
    ops.ADDRESS: _address,
    ops.RESOURCE: _resource,
    ops.SPACE_CAST: _space_cast,
    ops.IN_SPACE: _in_space,
    ops.BUFFER_SIZE: lambda s, inst: s.pieces(inst.args[0])[2:3],
    machine.BUFFER_OFFSET: lambda s, inst: s.pieces(inst.args[0])[4:],
}
