"""Binds the table of operations to operands: source modifiers, SDWA, packing and float modes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lanewise.emulator import vector
from lanewise.emulator.memory import Array
from lanewise.emulator.rounding import Rounding
from lanewise.emulator.semantics import OPERATIONS
from lanewise.emulator.semantics.floating import within_256_turns
from lanewise.emulator.semantics.integer import mixed_dot
from lanewise.emulator.semantics.table import Denormals, Function, Operation, Slot
from lanewise.emulator.translate import lanes
from lanewise.emulator.translate.step import Binder, Reader, Run, Step, Writer
from lanewise.emulator.vector import BOOL, F16, F32, I32, U16, U32, U64, UNSIGNED, Type
from lanewise.emulator.waves import Waves
from lanewise.isa.formats.vector import select_bit
from lanewise.isa.instruction import EXEC, SCC, VCC, VGPR0, Imm, Operand, Reg

Filter = Callable[[Array], Array]

_IMPLICIT = {"scc": Reg(SCC), "vcc": Reg(VCC), "exec": Reg(EXEC)}
_DWORD, _LOW_WORD, _HIGH_WORD = 6, 4, 5
_SELECTS = {0: (0, 8), 1: (8, 8), 2: (16, 8), 3: (24, 8), _LOW_WORD: (0, 16), _HIGH_WORD: (16, 16)}
_SIGN_EXTEND, _PRESERVE = 1, 2
_OUTPUT_SCALES = {1: 2.0, 2: 4.0, 3: 0.5}
_RESULT_BIT = 3  # In `op_sel`.


def bind(step: Step) -> Run:
    operation = _operation(step)
    denormals, instruction = operation.denormals, step.instruction
    uses, defs = zip(step.opcode.uses, instruction.uses, strict=True), iter(instruction.defs)
    sources = []
    for slot in operation.sources:
        if slot.place:
            sources.append(_implicit_source(step, denormals, slot))
        else:
            kind, operand = next(uses)
            sources.append(step.shared(_source, denormals, slot.dtype, select_bit(kind), operand))
    results = []
    for slot in operation.results:
        operand = _IMPLICIT[slot.place] if slot.place else next(defs)
        keeps_half = slot.dtype.itemsize == 2 and _keeps_other_half(step)
        results.append(step.shared(_result, denormals, slot, operand, keeps_half))
    for operand in defs:  # On GCN, v_cmpx has a destination as well as EXEC.
        results = [_both(results[0], step.write_mask(operand))]
    run = _applying(_function(step, operation), sources, results)
    return lanes.masked_by_dpp(step, run) if "dpp_ctrl" in step.modifiers else run


def _operation(step: Step) -> Operation:
    operation = OPERATIONS.get(step.name) or step.unsupported()
    if step.target.generation < 9:
        if step.name.startswith(("v_min", "v_max", "v_med3")):
            return operation._replace(denormals=Denormals.KEPT)
        if step.name.startswith(("v_sin", "v_cos")):
            return operation._replace(function=within_256_turns(operation.function))
    return operation


def _keeps_other_half(step: Step) -> bool:
    """Whether a 16-bit result leaves the rest of its register alone, or else clears it."""
    if step.register(step.instruction.defs[0]).first < VGPR0:
        return False
    if step.target.generation == 9:
        return "op_sel" in step.opcode.flags or step.name.startswith(
            ("v_mac", "v_madmk", "v_madak")
        )
    return step.target.generation > 9


def _both(first: Writer, second: Writer) -> Writer:
    def write(w: Waves, value: Array) -> None:
        first(w, value)
        second(w, value)

    return write


def _applying(function: Function, sources: Sequence[Reader], results: Sequence[Writer]) -> Run:
    """The common shapes are spelt out, because this is the emulator's inner loop."""
    match sources, results:
        case [a], [write]:
            return lambda w: write(w, function(a(w)))
        case [a, b], [write]:
            return lambda w: write(w, function(a(w), b(w)))
        case [a, b, c], [write]:
            return lambda w: write(w, function(a(w), b(w), c(w)))
        case _, [write]:
            return lambda w: write(w, function(*[read(w) for read in sources]))

    def run(w: Waves) -> None:
        values = function(*[read(w) for read in sources])
        for index, write in enumerate(results):
            write(w, values[index])

    return run


def _function(step: Step, operation: Operation) -> Function:
    if operation.clamped and step.modifiers.get("clamp"):
        return operation.clamped
    if operation.ieee and step.mode.ieee:
        return operation.ieee
    if operation.directed:
        rounding = step.mode.rounding(operation.results[0].dtype)
        if rounding is not Rounding.NEAREST:
            return partial(operation.directed, rounding)
    return operation.function


def _chain(filters: Sequence[Filter]) -> Filter:
    first, *rest = filters
    if not rest:
        return first
    then = _chain(rest)
    return lambda x: then(first(x))


def _filtered(read: Reader, filters: Sequence[Filter], operand: Operand = None) -> Reader:
    if isinstance(operand, Imm):
        value = read(None)  # type: ignore[arg-type]  # A constant needs no waves.
        for apply in filters:
            value = apply(value)
        value = value.reshape(())  # NumPy is quickest with no dimensions to broadcast.
        return lambda w: value
    if not filters:
        return read
    apply = _chain(filters)
    return lambda w: apply(read(w))


def _flag(step: Step, modifier: str, index: int, default: int = 0) -> bool:
    return bool(step.modifiers.get(modifier, default) >> index & 1)


def _typing(
    step: Step, denormals: Denormals, dtype: Type, absolute: bool = False, negate: bool = False
) -> list[Filter]:
    """From register bits to the value that the operation sees."""
    filters: list[Filter] = []
    sign = 1 << 8 * dtype.itemsize - 1
    if dtype.itemsize == 2:
        filters.append(lambda x: x.astype(U16))
    if absolute:
        filters.append(lambda x: x & (sign - 1))
    if negate:
        filters.append(lambda x: x ^ sign)
    if dtype.kind != "u":
        filters.append(lambda x: x.view(dtype))
    if dtype.kind == "f" and _flushes(denormals, step.mode.flushes_inputs(dtype)):
        filters.append(vector.flush)
    return filters


def _flushes(denormals: Denormals, by_mode: bool) -> bool:
    return by_mode if denormals is Denormals.BY_MODE else denormals is Denormals.FLUSHED


def _high_half(x: Array) -> Array:
    return x >> 16


def _source(step: Step, denormals: Denormals, dtype: Type, index: int, operand: Operand) -> Reader:
    if dtype == BOOL:
        return step.read_mask(operand)
    read = step.read(operand, dtype.itemsize)
    if not step.modifiers:
        return _filtered(read, _typing(step, denormals, dtype), operand)
    if index == 0:
        read = lanes.moved_by_dpp(step, read)
    filters: list[Filter] = []
    select = step.modifiers.get(f"src{index}_sel", _DWORD)
    if select != _DWORD:
        (start, size), kind = _SELECTS[select], I32 if _flag(step, "sext", index) else U32
        filters.append(lambda x: vector.field(x.view(kind), start, size).view(U32))
    if dtype.itemsize == 2 and _flag(step, "op_sel", index):
        filters.append(_high_half)
    filters += _typing(step, denormals, dtype, _flag(step, "abs", index), _flag(step, "neg", index))
    return _filtered(read, filters, operand)


def _implicit_source(step: Step, denormals: Denormals, slot: Slot) -> Reader:
    if slot.place == "lane":
        numbers = np.arange(step.lanes, dtype=U32)[None]
        return lambda w: numbers
    if slot.place == "vcc":
        return step.read_mask(Reg(VCC))
    if slot.place == "scc":
        return _filtered(step.read(Reg(SCC)), [lambda x: x.astype(BOOL)])
    operand = _IMPLICIT.get(slot.place) or step.instruction.defs[0]
    high = slot.dtype.itemsize == 2 and _flag(step, "op_sel", _RESULT_BIT)
    filters = [_high_half] * high + _typing(step, denormals, slot.dtype)
    return _filtered(step.read(operand, slot.dtype.itemsize), filters)


def _finishing(step: Step, denormals: Denormals, dtype: Type) -> list[Filter]:
    """From an operation's result to its bits, in a dword or two."""
    wide = U64 if dtype.itemsize == 8 else U32
    if dtype.kind != "f":
        if dtype.itemsize == 2:
            return [lambda x: x.astype(U16, copy=False).astype(U32)]
        return [lambda x: x.astype(wide, copy=False)]
    filters: list[Filter] = []
    flushes = _flushes(denormals, step.mode.flushes_results(dtype))
    # The hardware ignores `omod` in IEEE mode, and where results may be denormal.
    if step.modifiers.get("omod") and step.mode.flushes_results(dtype) and not step.mode.ieee:
        scale = _OUTPUT_SCALES[step.modifiers["omod"]]
        filters.append(lambda x: vector.flush(x * scale) + 0)
    elif flushes:
        filters.append(vector.flush)
    if step.modifiers.get("clamp"):
        filters.append(_clamp_nan_to_zero if step.mode.clamps_nan_to_zero else _clamp)
    filters.append(vector.unsign_nans)
    if dtype.itemsize == 2:
        return [*filters, lambda x: x.view(U16).astype(U32)]
    return [*filters, lambda x: x.view(UNSIGNED[dtype.itemsize])]


def _clamp(x: Array) -> Array:
    return np.where(x <= 0, 0, np.minimum(x, 1))


def _clamp_nan_to_zero(x: Array) -> Array:
    return np.where(x > 0, np.minimum(x, 1), 0)


def _result(
    step: Step, denormals: Denormals, slot: Slot, operand: Operand, keeps_half: bool = False
) -> Writer:
    if slot.dtype == BOOL and slot.place != "scc":
        return step.write_mask(operand)
    write = step.write(operand, slot.dtype.itemsize)
    modifiers = step.modifiers
    if modifiers.keys() & {"dst_sel", "src0_sel", "src1_sel"}:
        select, unused = modifiers.get("dst_sel", _DWORD), modifiers.get("dst_unused", 0)
        write = _inserting(step, operand, write, select, unused)
    elif keeps_half:
        half = _HIGH_WORD if _flag(step, "op_sel", _RESULT_BIT) else _LOW_WORD
        write = _inserting(step, operand, write, half, _PRESERVE)
    finish = _chain(_finishing(step, denormals, slot.dtype))
    return lambda w, value: write(w, finish(value))


def _inserting(step: Step, operand: Operand, write: Writer, select: int, unused: int) -> Writer:
    """Writes the low bits of a value to a byte or a word of the destination."""
    if select == _DWORD:
        return write
    start, size = _SELECTS[select]
    mask = (1 << size) - 1 << start
    if unused == _PRESERVE:
        old = step.kept(step.register(operand).first)
        others = np.array(mask ^ 0xFFFFFFFF, U32)
        return lambda w, x: write(w, old(w) & others | x << start & mask)
    if unused == _SIGN_EXTEND:
        return lambda w, x: write(w, vector.field(x.view(I32), 0, size).view(U32) << start)
    return lambda w, x: write(w, x << start & mask)


def float_source(step: Step, index: int, operand: Operand) -> Reader:
    return _source(step, Denormals.BY_MODE, F32, index, operand)


def bind_fma(step: Step, sources: Sequence[Reader]) -> Run:
    """A single-precision FMA into the step's destination, for instructions built on one."""
    operation = OPERATIONS["v_fma_f32"]
    result = _result(step, operation.denormals, operation.results[0], step.instruction.defs[0])
    return _applying(_function(step, operation), sources, [result])


def _half_source(step: Step, denormals: Denormals, dtype: Type, index: int, high: bool) -> Reader:
    """What the low or the high half of a packed instruction takes from a source."""
    operand = step.instruction.uses[index]
    takes_high = _flag(step, "op_sel_hi", index, 7) if high else _flag(step, "op_sel", index)
    negate = _flag(step, "neg_hi" if high else "neg", index)
    filters = [_high_half] * takes_high + _typing(step, denormals, dtype, negate=negate)
    return _filtered(step.read(operand), filters, operand)


def _bind_packed(half_name: str, step: Step) -> Run:
    operation, destination = OPERATIONS[half_name], step.instruction.defs[0]
    function, dtype = _function(step, operation), operation.results[0].dtype
    denormals = operation.denormals
    finish = _chain(_finishing(step, denormals, dtype))

    def half(high: bool) -> Reader:
        sources = [
            _filtered(step.read(destination), [_high_half] * high + _typing(step, denormals, dtype))
            if slot.place
            else _half_source(step, denormals, slot.dtype, index, high)
            for index, slot in enumerate(operation.sources)
        ]
        return lambda w: finish(function(*[read(w) for read in sources]))

    low, high, write = half(False), half(True), step.write(destination)
    return lambda w: write(w, high(w) << 16 | low(w))


def _bind_dot_of_halves(step: Step) -> Run:
    operation = OPERATIONS[step.name]
    denormals = operation.denormals

    def pair(index: int) -> Reader:
        low, high = (_half_source(step, denormals, U16, index, high) for high in (False, True))
        dtype = operation.sources[index].dtype
        return lambda w: vector.join(high(w), low(w)).view(dtype)

    addend = _source(step, denormals, operation.sources[2].dtype, 2, step.instruction.uses[2])
    result = _result(step, denormals, operation.results[0], step.instruction.defs[0])
    return _applying(_function(step, operation), [pair(0), pair(1), addend], [result])


def _bind_mixed_dot(size: int, step: Step) -> Run:
    """Here `neg` marks a source as signed."""
    signs = _flag(step, "neg", 0), _flag(step, "neg", 1)
    function = mixed_dot(size, *signs, _flag(step, "clamp", 0))
    sources = [step.read(operand) for operand in step.instruction.uses]
    return _applying(function, sources, [step.write(step.instruction.defs[0])])


def _mixed_source(step: Step, denormals: Denormals, index: int, operand: Operand) -> Reader:
    """A float, or either half of a register widened to one."""
    signs = _flag(step, "abs", index), _flag(step, "neg", index)
    if _flag(step, "op_sel_hi", index):
        filters: list[Filter] = [_high_half] * _flag(step, "op_sel", index)
        filters += [*_typing(step, denormals, F16, *signs), lambda x: x.astype(F32)]
    else:
        filters = _typing(step, denormals, F32, *signs)
    return _filtered(step.read(operand), filters, operand)


def _bind_mixed(single_name: str, half: int | None, step: Step) -> Run:
    operation = OPERATIONS[single_name]
    denormals = operation.denormals
    sources = [_mixed_source(step, denormals, *use) for use in enumerate(step.instruction.uses)]
    write = step.write(step.instruction.defs[0])
    if half is None:
        filters = _finishing(step, denormals, F32)
    else:
        conversion = OPERATIONS["v_cvt_f16_f32"]
        filters = [_function(step, conversion), *_finishing(step, Denormals.BY_MODE, F16)]
        write = _inserting(step, step.instruction.defs[0], write, half, _PRESERVE)
    finish = _chain(filters)
    return _applying(_function(step, operation), sources, [lambda w, x: write(w, finish(x))])


_PACKED = """v_mad_i16 v_mad_u16 v_mul_lo_u16 v_add_nc_i16 v_add_nc_u16 v_sub_nc_i16 v_sub_nc_u16
    v_lshlrev_b16 v_lshrrev_b16 v_ashrrev_i16 v_max_i16 v_max_u16 v_min_i16 v_min_u16
    v_fma_f16 v_fmac_f16 v_add_f16 v_mul_f16 v_min_f16 v_max_f16 v_minimum_f16 v_maximum_f16"""

BINDERS: dict[str, Binder] = {
    **{
        name.replace("v_", "v_pk_", 1).replace("_nc", ""): partial(_bind_packed, name)
        for name in _PACKED.split()
    },
    **{
        f"v_{kind}_{form}": partial(_bind_mixed, f"v_{kind}_f32", half)
        for kind in ("fma", "mad")
        for form, half in (("mix_f32", None), ("mixlo_f16", _LOW_WORD), ("mixhi_f16", _HIGH_WORD))
    },
    **dict.fromkeys(("v_dot2_f32_f16", "v_dot2_i32_i16", "v_dot2_u32_u16"), _bind_dot_of_halves),
    "v_dot4_i32_iu8": partial(_bind_mixed_dot, 8),
    "v_dot8_i32_iu4": partial(_bind_mixed_dot, 4),
}
