"""Each IL instruction as an instruction of the register machine.

A form names that instruction, and then its operands in these words:

    0 1 2     IL's operands; 0 is the destination, and without one they count from 1
    1w 1xy    a source, with those places repeated across it
    -         no destination
    uav lds srv i s    what the instruction's controls name; `uav0` has the mask of operand 0

`{}` in the name stands for the value of the instruction's one control.
"""

from __future__ import annotations


def _same(operands: str, names: str) -> dict[str, str]:
    """`names` has `il=ours`, or one name for both."""
    pairs = (name.partition("=") for name in names.split())
    return {il: f"{ours or il} {operands}" for il, _, ours in pairs}


_ARITHMETIC = {
    **_same("0 1", "mov abs sgn frc rnd flr=round_ni trc=round_z round_z round_nearest=round_ne"),
    **_same("0 1", "round_neginf=round_ni round_plusinf=round_pi dsx=deriv_rtx dsy=deriv_rty"),
    **_same("0 1", "dsx_fine=deriv_rtx_fine dsy_fine=deriv_rty_fine"),
    **_same("0 1", "sqrt_vec=sqrt exp_vec=exp sin_vec=sin cos_vec=cos"),
    **_same("0 1", "rcp_vec=rcp_{} rsq_vec=rsq_{} log_vec=log_{}"),
    **_same("0 1w", "sqrt exp exn sin cos tan asin acos atan rcp=rcp_{} rsq=rsq_{}"),
    **_same("0 1w", "log=log_{} ln=ln_{}"),
    **_same("0 1w 2w", "pow"),
    **_same("0 1 2", "add sub mod min max crs eq ne lt ge div=div_{} set=set_{} ldexp"),
    **_same("0 1 2", "mul=mul_legacy dp2=dp2_legacy dp3=dp3_legacy dp4=dp4_legacy"),
    **_same("0 1 2", "mul_ieee=mul dp2_ieee=dp2 dp3_ieee=dp3 dp4_ieee=dp4"),
    **_same("0 1 2", "min_ieee=min max_ieee=max"),
    **_same("0 1 2 3", "mad=mad_legacy mad_ieee=mad fma lrp clamp cmov_logical=movc cmp=cmp_{}"),
    "cmov": "cmov 0 1 2",
    **_same("0 1", "ftoi ftou itof utof f2f16=f32tof16 f162f=f16tof32 inegate=ineg inot=not"),
    **_same("0 1", "icbits=countbits ubit_reverse=bfrev ffb_lo=firstbit_lo ffb_hi=firstbit_hi"),
    **_same("0 1", "ffb_shi=firstbit_shi"),
    **_same("0 1 2", "iadd imin imax umin umax ieq ine ilt ige ult uge ishl ishr ushr"),
    **_same("0 1 2", "and iand=and ior=or ixor=xor icarry iborrow imul24 umul24 bfm"),
    **_same("- 0 1 2", "imul umul umod=udiv"),
    **_same("0 - 1 2", "imul_high=imul umul_high=umul udiv"),
    **_same("0 1 2 3", "imad umad imad24 umad24 ibit_extract=ibfe ubit_extract=ubfe"),
    **_same("0 1 2 3", "bitalign bytealign bfi=bit_select"),
    "ubit_insert": "bfi 0 1 2 3 4",
}
_DOUBLES = {
    **_same("0 1xy", "dmov drcp dsqrt drsq dfrac d2f=dtof dtoi dtou"),
    **_same("0 1x", "f2d=ftod itod utod"),
    **_same("0 1xy 2xy", "dadd dmul ddiv dmin dmax deq dne dlt dge"),
    "dmad": "dfma 0 1xy 2xy 3xy",
    "dldexp": "dldexp 0 1xy 2x",
}
_TEXTURES = {
    "sample": "sample 0 1 i s",
    **_same("0 1 i s 2", "sample_l sample_b sample_c sample_c_lz"),
    "sample_g": "sample_d 0 1 i s 2 3",
    "fetch4": "gather4 0 1 i s",
    "load": "ld 0 1 i",
    "resinfo": "resinfo 0 1 i",
    "bufinfo": "bufinfo 0 i",
}
_MEMORY = {
    "uav_load": "ld_uav_typed 0 1 uav",
    "uav_store": "store_uav_typed uav 1 2",
    "uav_raw_load": "ld_raw 0 1 uav",
    "uav_raw_store": "store_raw uav0 1 2",
    "uav_struct_load": "ld_structured 0 1 1y uav",
    "uav_struct_store": "store_structured uav0 1 1y 2",
    "uav_arena_load": "load_{} 0 1 uav",
    "uav_arena_store": "store_{} uav 1 2",
    "srv_raw_load": "ld_raw 0 1 srv",
    "srv_struct_load": "ld_structured 0 1 1y srv",
    **_same("0 1 lds", "lds_load=load_dword lds_load_byte=load_byte lds_load_short=load_short"),
    **_same("0 1 lds", "lds_load_ubyte=load_ubyte lds_load_ushort=load_ushort"),
    **_same("lds 1 2", "lds_store=store_dword lds_store_byte=store_byte"),
    **_same("lds 1 2", "lds_store_short=store_short"),
    "lds_load_vec": "load_vector 0 1 2 lds",
    "lds_store_vec": "store_vector lds0 1 2 3",
    "lds_read_vec": "load_from_thread 0 1 thread_lds",
    "lds_write_vec": "store_own thread_lds0 1",
}
ATOMICS = {
    **{name: name for name in ("sub", "and", "or", "xor", "umin", "umax")},
    "add": "iadd",
    "min": "imin",
    "max": "imax",
}
for _memory in ("uav", "lds"):
    for _il, _ours in ATOMICS.items():
        _MEMORY[f"{_memory}_{_il}"] = f"atomic_{_ours} {_memory} 1 2"
        _MEMORY[f"{_memory}_read_{_il}"] = f"imm_atomic_{_ours} 0 {_memory} 1 2"
    _MEMORY[f"{_memory}_read_xchg"] = f"imm_atomic_exch 0 {_memory} 1 2"
    # The expected value comes last for a UAV, but before the new one for LDS.
    _values = "3 2" if _memory == "uav" else "2 3"
    _MEMORY[f"{_memory}_cmp"] = f"atomic_cmp_store {_memory} 1 {_values}"
    _MEMORY[f"{_memory}_read_cmp_xchg"] = f"imm_atomic_cmp_exch 0 {_memory} 1 {_values}"

_FLOW = {
    **_same("", "nop else endif whileloop=loop endloop break continue ret ret_dyn=ret"),
    **_same("", "default endswitch"),
    "switch": "switch 1",
}

FORMS = {
    name: form.split()
    for table in (_ARITHMETIC, _DOUBLES, _TEXTURES, _MEMORY, _FLOW)
    for name, form in table.items()
}
