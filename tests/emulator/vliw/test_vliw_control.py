"""Control flow and memory, on both executors, against the same steps in Python."""

import numpy as np
import pytest

import lanewise
from conformance import llvm_r600
from tests.support import oracles
from tests.support.vliw import rows, run, shader_of

ITEMS = np.arange(160)
pytestmark = pytest.mark.parametrize("executor", ["numpy", "native"])


def test_a_loop_with_a_continue_a_break_and_an_else(executor):
    text = """
        LOOP_START_DX10 out; top:;
        ALU_BREAK; y: ADD_INT R2.y, R2.y, 1; x: PRED_SETGT_INT ____, 9, PV.y update_exec_mask;
        ALU_PUSH_BEFORE; x: AND_INT ____, R2.y, R2.x;
        x: PRED_SETE_INT ____, PV.x, 2 update_exec_mask;
        JUMP else;
            ALU_PUSH_BEFORE; x: PRED_SETGT_INT ____, R2.x, 127 update_exec_mask;
            JUMP kept pop_count:1; LOOP_BREAK end; POP pop_count:1; kept:;
            LOOP_CONTINUE end;
        else:; ELSE after pop_count:1;
            ALU_POP_AFTER; z: ADD_INT R2.z, R2.z, R2.y;
        after:; ALU; w: ADD_INT R2.w, R2.w, 1;
        end:; LOOP_END top; out:"""

    def expected(x):
        z = w = 0
        for y in range(1, 10):
            if y == 9 or (y & x == 2 and x > 127):
                return [x, y, z, w]
            if y & x != 2:
                z, w = z + y, w + 1
        return None

    assert run(text, rows(ITEMS), executor).T.tolist() == [expected(x) for x in ITEMS]


def test_the_mask_changes_only_when_the_clause_ends(executor):
    text = """ALU_PUSH_BEFORE; x: PRED_SETGT_INT ____, R2.x, 99 update_exec_mask update_predicate;
        y: MOV R2.y, 1 | z: MOV R2.z, 2 if_clear; ALU_ELSE_AFTER; w: MOV R2.w, 3;
        ALU_POP_AFTER; w: MOV R2.w, 4"""
    expected = [[x, 1, 0, 3] if x > 99 else [x, 1, 2, 4] for x in ITEMS]
    assert run(text, rows(ITEMS), executor).T.tolist() == expected


def test_each_lane_indexes_registers_its_own_way(executor):
    text = """ALU; x: MOV R4.x, 10; x: MOV R5.x, 20; x: MOV R6.x, 30; x: MOVA_INT ____, R2.x;
        x: ADD_INT R4[AR].x, R4[AR].x, 1; x: MOVA_INT ____, R2.y; z: MOV R2.z, R5[AR].x"""
    written, read = ITEMS % 3, ITEMS // 3 % 3
    result = run(text, rows(written, (read - 1).astype(np.uint32)), executor)
    assert (result[2] == 10 * read + 10 + (read == written)).all()


def test_lds_atomics_queues_and_barriers(executor):
    text = """ALU; x: LDS_WRITE_REL 0, 0, -1 offset:1; x: GROUP_BARRIER;
        x: LDS_ADD 0, R2.x; x: LDS_MIN_UINT 4, R2.x; x: GROUP_BARRIER;
        x: LDS_READ2_RET 0, 4; x: LDS_BYTE_READ_RET 0;
        y: ADD_INT R2.y, LDS_OQ_A_POP, 0; z: MOV R2.z, LDS_OQ_B_POP; w: MOV R2.w, LDS_OQ_A_POP"""
    total = int((ITEMS + 5).sum())
    low_byte = int(np.uint8(total % 256).view(np.int8)) % 2**32
    assert ([total, 5, low_byte] == run(text, rows(ITEMS + 5), executor)[1:].T).all()


def test_scratch_rows_belong_to_their_lane(executor):
    text = """ALU; x: AND_INT R4.x, R2.x, 1; MEM_SCRATCH 1, R0.xyz_; MEM_SCRATCH 2, R0.xyz_;
        MEM_SCRATCH 1, R2._y__, R4 array_size:1; WAIT_ACK;
        TEX; READ_SCRATCH R2.__xy, R0.x array_base:2"""
    result = run(text, rows(ITEMS, ITEMS + 1000), executor)
    assert (result[2] == ITEMS).all()
    assert (result[3] == (ITEMS + 1000) * (ITEMS % 2)).all()


def test_masked_stores_of_bytes_and_of_bits(executor):
    text = """ALU; x: MOV R4.x, R2.y | w: MOV R4.w, R2.z; MEM_RAT MSKOR, RAT0, R4.x__w, R3;
        WAIT_ACK; TEX; VFETCH R2.x__y, R3.y, b1 data_format:FMT_16_16 number_format:INT signed"""
    data = rows(0x8765FFFF, [0x1200, 0x0120], [0xFF00, 0x0FF0])
    assert run(text, data, executor)[[0, 3]].T.tolist() == [
        [0x12FF, 0xFFFF8765],
        [0xFFFFF12F, 0xFFFF8765],
    ]


def test_counts_are_by_wave(executor):
    text = """ALU_PUSH_BEFORE; x: PRED_SETGT_INT ____, R0.x, 149 update_exec_mask;
        JUMP on pop_count:1; ALU_POP_AFTER; x: MOV R2.x, 0; on:"""
    counts = shader_of(text).run({"data": rows(ITEMS)}, local=160, executor=executor)
    assert counts.by_unit == {"alu": 10, "control": 16, "fetch": 3, "write": 3}
    assert (1, 10) in counts.by_pc.values()


KERNEL = """
constant int primes[] = {2, 3, 5, 7};
kernel void k(global int *out, global const uchar *in, local int *tile, short2 add) {
    int i = get_local_id(0), steps = 0;
    for (uint n = in[get_global_id(0)]; n > 1; n = n & 1 ? 3 * n + 1 : n / 2) steps++;
    tile[i] = steps % primes[i & 3];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_size(0) - 1 - i] + add.y;
}"""


@pytest.mark.parametrize("target", ["cedar", "cayman"])
def test_code_that_llvm_built(executor, target, tmp_path):
    def steps(n):
        return 0 if n <= 1 else 1 + steps(3 * n + 1 if n & 1 else n // 2)

    oracles.program("clang-22")
    (source := tmp_path / "k.cl").write_text(KERNEL)
    out, given = np.zeros(200, np.int32), np.arange(200, dtype=np.uint8)
    values = [out, given, lanewise.LocalMemory(400), np.array([0, -9], np.int16)]
    shader = llvm_r600.load(source, target)["k"]
    shader.run(dict(enumerate(values)), groups=2, local=100, executor=executor)
    tiles = np.array([steps(n) for n in range(200)]) % np.tile([2, 3, 5, 7], 50)
    assert (out == tiles.reshape(2, 100)[:, ::-1].reshape(-1) - 9).all()
    with pytest.raises(lanewise.UnsupportedError, match="do not say what their arguments are"):
        lanewise.load(llvm_r600.build(llvm_r600.optimised_ir(source, target), target)).run(
            {}, local=1
        )
