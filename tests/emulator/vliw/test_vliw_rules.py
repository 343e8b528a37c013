"""Each check fires on a faulty program, and stays quiet on its mended twin."""

import re

import numpy as np
import pytest

import lanewise
from lanewise.emulator.vliw.listing import Placed, Setup
from lanewise.emulator.vliw.rules import violations
from lanewise.errors import ExecutionError
from lanewise.isa.targets import find_target
from tests.support.vliw import DWORDS, SOURCE, program_of, rows, run, shader_of

DATA = rows(np.arange(128))
# R4 and R5 have values.
FILL = "ALU;" + "".join(
    " | ".join(f"{c}: MOV R{n}.{c}, R2.x" for c in "xyzw") + ";" for n in (4, 5)
)
IF = "ALU_PUSH_BEFORE; x: PRED_SETGT_INT ____, R0.x, 5 update_exec_mask"
LOOP = "LOOP_START_DX10 out{0}; top{0}:; {1}; LOOP_BREAK end{0}; end{0}:; LOOP_END top{0}; out{0}:"
RETURN_PLACE = """ALU; x: MBCNT_32LO_ACCUM_PREV_INT ____, -1 | y: MBCNT_32HI_INT ____, -1;
    y: MULADD_UINT24 R2.y, HW_WAVE_ID, 64, PV.x; MEM_RAT ADD_RTN, RAT0, R2, R3"""
SCRATCH = "MEM_SCRATCH 1, R2 acknowledge mark"
RELOAD = "TEX; READ_SCRATCH R2, R0.x array_base:1"

# The message, and then a program in which <faulty~mended> marks the difference.
CASES = [
    (
        "R2.x and R4.x are both read in cycle 0",
        "ALU; x: MOV R6.x, R2.x | y: MOV R6.y, R4.x <~VEC_120>",
    ),
    (
        "R5.y and R4.y are both read in cycle 2",
        "ALU; x: MULADD R6.x, R2.x, R2.x, R5.y | t: RECIP_IEEE R6.y, R4.y <~SCL_122>",
    ),
    (
        "constant and a register in cycle 1",
        "ALU; x: NOP | t: MULADD R6.x, 2.0, R2.x, 3.0 <~SCL_122>",
    ),
    (
        "constant and a register in cycle 0",
        "ALU; x: MOV ____, 0; x: NOP | t: MULADD R6.x, 2.0, R2.x, PV.x <~SCL_122>",
    ),
    ("t can read 2 constants", "ALU; x: NOP | t: MULADD R6.x, <1.0~R2.x>, 2.0, 3.0"),
    (
        "reads 3 halves of constant registers",
        "ALU KC0:CB0[0-15]; x: MULADD R6.x, KC0[0].x, KC0[1].x, KC0[1].<z~y>",
    ),
    ("KC0[16] is outside", "ALU KC0:CB0[0-<15~31>]; x: MOV R6.x, KC0[16].x"),
    ("KC1[0] is outside", "ALU KC0:CB0[0-15] <~KC1:CB0[0-15]>; x: MOV R6.x, KC1[0].x"),
    (
        "DOT4 needs xyzw, and has xyz",
        "ALU; x: DOT4 R6.x, 0, 0 | y: DOT4 ____, 0, 0 | z: DOT4 ____, 0, 0 <~| w: DOT4 ____, 0, 0>",
    ),
    ("ADD_64 needs xy or zw", "ALU; y: ADD_64 R6.y, 0, 0 <~| x: ADD_64 R6.x, 0, 0>"),
    ("two write R6.x", "ALU; x: MOV R6.x, 0 | t: RECIP_IEEE R<6~7>.x, 1.0"),
    ("one PRED_SET", "ALU; x: PRED_SETE ____, 0, 0 <|~;> y: PRED_SETE ____, 0, 0"),
    ("one LDS", "ALU; x: LDS_WRITE 0, 0 <|~;> y: LDS_WRITE 4, 0"),
    ("PV.y is read, but the packet before", "ALU; x: MOV ____, 0; x: MOV R6.x, PV.<y~x>"),
    ("PS is read, but the packet before", "ALU; t: SIN R6.x, 0; <ALU;~> x: MOV R6.x, PS"),
    (
        "leaves its result in PV.x",
        "ALU;" + " | ".join(f"{c}: DOT4 ____, 0, 0" for c in "xyzw") + "; x: MOV R6.x, PV.<y~x>",
    ),
    (
        "under another predicate",
        """ALU; x: PRED_SETE ____, 0, 0 update_predicate; x: MOV ____, 0 if_set;
        x: MOV R6.x, PV.x <~if_set>""",
    ),
    (
        "predicate: MOV uses it before",
        "ALU; x: PRED_SETE ____, 0, 0 update_predicate; <ALU;~> x: MOV R6.x, 0 if_set",
    ),
    ("before its clause has loaded it", "ALU; x: MOVA_INT ____, 1; <ALU;~> y: MOV R6.y, R4[AR].x"),
    ("in the packet that loads it", "ALU; x: MOVA_INT ____, 1 <|~;> y: MOV R6.y, R4[AR].x"),
    ("left in it when the clause ends", "ALU; x: LDS_READ_RET 0; x: MOV R6.x, LDS_OQ_A<~_POP>"),
    ("reads it when it is empty", "ALU; x: LDS_READ_RET 0 <|~;> y: MOV R6.y, LDS_OQ_A_POP"),
    (
        "two instructions of one packet pop",
        """ALU; x: LDS_READ_RET 0; x: LDS_READ_RET 0;
        x: MOV R6.x, LDS_OQ_A_POP <|~;> y: MOV R6.y, LDS_OQ_A_POP""",
    ),
    ("R12 is beyond the 12 GPRs", "ALU; x: MOV R<12~127>.x, 0"),
    ("R12 is beyond the 12 GPRs", "ALU; x: MOV R6.x, R<12~11>.x"),
    ("R127 is beyond the 12 GPRs", f"TEX; VFETCH R<127~11>, R3.y, b1 {DWORDS}"),
    ("R12 is beyond the 12 GPRs", "MEM_SCRATCH 0, R<12~11>"),
    (
        "R6 comes from a fetch of the same clause",
        f"TEX; VFETCH R6, R3.y, b1 {DWORDS}; <~TEX;> VFETCH R7, R6.y, b3 {DWORDS}",
    ),
    (
        "no SET_GRADIENTS_V comes before",
        "TEX; SET_GRADIENTS_H R0, R2, t9, s0;"
        "<~SET_GRADIENTS_V R0, R2, t9, s0;> SAMPLE_G R6, R2, t9, s0",
    ),
    (
        "needs 5 entries, but the shader has 4",
        "PUSH;" * 15 + "<PUSH; POP pop_count:1;~>" + "POP pop_count:5;" * 3,
    ),
    ("another path brings", f"{IF}; JUMP on <~pop_count:1>; POP pop_count:1; on:"),
    ("it pops 2, but the stack is [push]", f"{IF}; POP pop_count:<2~1>"),
    ("an ELSE needs a push", "<~PUSH;> ELSE on; on:; <~POP pop_count:1>"),
    (
        "it ends a loop, but the stack is [loop, push]",
        "LOOP_START_DX10 out; top:; LOOP_BREAK end; end:; LOOP_END top; out:;"
        "<LOOP_START_DX10 on; again:; PUSH; LOOP_END again; on:~>",
    ),
    ("must name its loop's LOOP_END", LOOP.format(1, "LOOP_BREAK <out1~end1>")),
    ("missing wait", f"{RETURN_PLACE}; <~WAIT_ACK;> TEX; VFETCH R2.x___, R2.y, b160"),
    ("missing wait", f"{SCRATCH}; <~WAIT_ACK;> {RELOAD}"),
    ("missing wait", f"{IF}; {SCRATCH}; <~ELSE on; on:;> {RELOAD}; POP pop_count:1"),
    (
        "missing wait",
        f"{SCRATCH}; {IF}; JUMP other; WAIT_ACK; other:; ELSE on pop_count:1; <~WAIT_ACK;>"
        f"POP pop_count:1; on:; {RELOAD}",
    ),
    (
        "missing wait",
        f"{SCRATCH}; LOOP_START_DX10 out; top:; <~WAIT_ACK;> LOOP_BREAK end; end:;"
        f"LOOP_END top; out:; {RELOAD}",
    ),
    (
        "missing wait",
        f"LOOP_START_DX10 out; top:; {SCRATCH}; {IF}; JUMP on pop_count:1; <~WAIT_ACK;>"
        "LOOP_BREAK end; POP pop_count:1; on:; WAIT_ACK; LOOP_BREAK end; end:;"
        f"LOOP_END top; out:; {RELOAD}",
    ),
    # The rest depend on the data.
    ("not the lane's own", f"{RETURN_PLACE}; WAIT_ACK; TEX; VFETCH R2.x___, R2.<z~y>, b160"),
    (
        "stray pointer: reads 16 bytes at byte 2048 of 'data'",
        f"TEX; VFETCH R6, R3.y, b1 {DWORDS} offset:<16~0>",
    ),
    ("stray pointer: writes", "MEM_RAT STORE_RAW, RAT0, R2, R<0~3>"),
    ("misaligned fetch", f"TEX; VFETCH R6.x___, R3.y, b1 {DWORDS} offset:<2~4>"),
    ("misaligned LDS access", "ALU; x: LDS_WRITE <2~4>, 0"),
    ("stray LDS access: 4 bytes at offset 1024", "ALU; x: LDS_WRITE <1024~1020>, 0"),
    ("stray scratch access: 4 bytes at offset 64", "MEM_SCRATCH <4~3>, R2"),
    (
        "element 2 of an array of 2",
        "ALU; x: AND_INT R6.x, R0.x, <3~1>; MEM_SCRATCH 0, R2, R6 array_size:1",
    ),
    ("stray index: writes GPR 12", "ALU; x: MOVA_INT ____, <8~7>; x: MOV R4[AR].x, 0"),
    ("undefined value: what is stored", "ALU; x: AND_INT R2.x, R9.x, <1~0>"),
    ("undefined value: what is stored", "ALU; x: MOV R127.x, 0; <ALU;~> x: MOV R2.x, R127.x"),
    ("undefined value: what is stored", "ALU; x: MOVA_INT ____, <40~1>; x: MOV R2.x, R4[AR].x"),
    (
        "undefined value: what is stored",
        f"{IF}; ALU; x: MOV R9.x, 1; <~ELSE on; on:; ALU; x: MOV R9.x, 2;> POP pop_count:1;"
        "ALU; x: MOV R2.x, R9.x",
    ),
    ("undefined value: an address", f"TEX; VFETCH R6, R<9~3>.y, b1 {DWORDS}"),
    ("undefined value: a branch", f"{IF.replace('R0', 'R<9~0>')}; POP pop_count:1"),
    ("an endless loop", "LOOP_START_DX10 out; top:; <~LOOP_BREAK end;> end:; LOOP_END top; out:"),
    (
        "barrier cannot complete",
        """ALU_PUSH_BEFORE; x: PRED_SETGT_INT ____, R0.x, <63~200> update_exec_mask; JUMP else;
        ALU; x: GROUP_BARRIER; else:; ELSE on pop_count:1; ALU_POP_AFTER; x: GROUP_BARRIER; on:""",
    ),
    ("does not implement SET_MODE", "ALU; x: <SET_MODE~ADD> R6.x, 0, 0"),
]
ON_OTHER_CHIPS = [
    ("cayman", "SIN needs xyz or xyzw", "ALU; x: SIN R6.x, 0 | y: SIN ____, 0 <~| z: SIN ____, 0>"),
    (
        "cayman",
        "the same sources in each",
        "ALU; x: SIN R6.x, 0 | y: SIN ____, 0 | z: SIN ____, <1.0~0>",
    ),
    (
        "cayman",
        "inside two loops",
        LOOP.format(1, LOOP.format(2, "<ALU_PUSH_BEFORE~PUSH; ALU>; x: NOP; POP pop_count:1")),
    ),
    (
        "barts",
        "at the edge of a stack entry",
        "PUSH; PUSH; PUSH; <ALU_PUSH_BEFORE~PUSH; ALU>; x: NOP; POP pop_count:4",
    ),
]


def twins(text):
    return (re.sub(r"<([^~]*)~([^>]*)>", rf"\{side}", text) for side in (1, 2))


@pytest.mark.parametrize(
    ("target", "message", "text"), [("cypress", *case) for case in CASES] + ON_OTHER_CHIPS
)
def test_a_check_fires_on_the_fault_alone(target, message, text):
    faulty, mended = twins(FILL + text)
    run(mended, DATA, target=target)
    with pytest.raises(ExecutionError, match=re.escape(message)):
        run(faulty, DATA, target=target)


@pytest.mark.parametrize(
    ("target", "message", "text"),
    [
        (
            "r600",
            "reads 5 channels",
            "x: ADD R0.x, C0.x, C1.x | y: MULADD R0.y, C2.x, C3.x, C<4~3>.x",
        ),
        (
            "r600",
            "it has 9 fetches",
            "x: NOP; TEX;" + "LD R1, R0, t4, s0;" * 8 + "<~TEX;> LD R1, R0, t4, s0",
        ),
        (
            "rv770",
            "hazard RelativeWrite",
            "x: MOVA_INT ____, 1; x: MOV R0[AR].x, 0; <~x: NOP;> x: MOV R0.x, R1.x",
        ),
        (
            "cypress",
            "needs the bank swizzle VEC_210",
            "x: INTERP_X R0.x, R0.y, Param0.x VEC_210 |"
            " y: INTERP_X ____, R0.x, Param0.y <~VEC_210>",
        ),
    ],
)
def test_rules_that_no_kernel_can_be_made_to_break(target, message, text):
    def problems(text):
        traits = find_target(target).vliw
        items = program_of(f"ALU; {text}; NOP end_of_program", traits).items
        bodies = [
            [list(enumerate(getattr(item, kind, []))) for kind in ("packets", "fetches")]
            for item in items
        ]
        listing = [Placed(item, 0, None, *body) for item, body in zip(items, bodies, strict=True)]
        shapes = dict.fromkeys(range(len(items)), "")
        return [error.message for error in violations(listing, shapes, Setup(traits, 4, 0))]

    faulty, mended = twins(text)
    assert not problems(mended)
    assert message in problems(faulty)[0]


@pytest.mark.parametrize("executor", ["numpy", "native"])
def test_an_error_names_the_line_and_the_lane(executor):
    with pytest.raises(ExecutionError) as caught:
        run("ALU; x: MUL_UINT24 ____, R0.x, 12; x: LDS_WRITE PV.x, 0", DATA, executor)
    assert caught.value.location[:2] == (SOURCE, 8)
    assert re.search(r"offset 1032.*LDS_WRITE at 0x\w+; .* wave 1, lane 22\)", caught.value.message)


@pytest.mark.parametrize("executor", ["numpy", "native"])
def test_the_step_budget_stops_a_loop_that_keeps_changing(executor):
    text = "LOOP_START_DX10 out; top:; ALU; x: ADD_INT R2.x, R2.x, 1; LOOP_END top; out:"
    with pytest.raises(ExecutionError, match="step budget is exhausted"):
        run(text, DATA, executor, {"step_budget": 500})


def test_rules_are_not_checked_when_checks_are_off():
    text = "ALU; y: MOV R2.y, R2.x | z: MOV R2.z, R0.x"
    assert (run(text, DATA, options={"checks": False})[2] == np.arange(128)).all()


def test_waves_race_unless_a_barrier_parts_them():
    text = """ALU; x: LSHL_INT R4.x, R0.x, 2; x: LDS_WRITE R4.x, R2.x; <~x: GROUP_BARRIER;>
        x: XOR_INT ____, R4.x, 256; x: LDS_READ_RET PV.x; x: MOV R2.x, LDS_OQ_A_POP"""
    faulty, mended = twins(text)
    assert (run(mended, DATA, options={"check_races": True})[0] == np.arange(128) ^ 64).all()
    with pytest.raises(ExecutionError, match="data race: reads a byte of LDS"):
        run(faulty, DATA, options={"check_races": True})


def test_a_trace_shows_each_slot_with_its_result(capsys):
    run("ALU; x: ADD_INT R2.x, R2.x, 7 | y: ADD R2.y, 1.0, 0.5", DATA, options={"trace": 70})
    assert re.search(r"x: ADD_INT .* R2.x=77\n +y: ADD .* R2.y=1.5\n", capsys.readouterr().out)


def test_the_profiler_is_refused_by_name():
    with pytest.raises(lanewise.UnsupportedError, match="no timing model of cypress"):
        shader_of("NOP").run({"data": DATA.copy()}, local=1, profile=True)
