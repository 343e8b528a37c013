"""Subgroup operations in both wave sizes, against NumPy."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.shaders import LANES, evaluate

pytestmark = pytest.mark.usefixtures("warm_glslang")

values = np.random.default_rng(3).integers(1, 1000, LANES, np.int32)

# A lane takes the `break` in round v % 3, together with only those that take it then.
FUNCTIONS = """
uint company() { return subgroupBallotBitCount(subgroupBallot(true)); }
uint leaving(int v, bool called) {
    uint result = 0;
    for (int round = 0;; round++) {
        if (v % 3 == round) {
            result = called ? company() : subgroupAdd(1u);
            break;
        }
    }
    return result;
}
int among_odd(int v) { if (v % 2 == 1) return subgroupInclusiveAdd(v); return 0; }
"""


def cases(wave):
    v = values.reshape(-1, wave)
    lane, odd = np.arange(wave) + 0 * v, v % 2 == 1

    def whole(reduction, of=v):
        return reduction(of, axis=1, keepdims=True)

    def at(lanes):
        return np.take_along_axis(v, lanes % wave, axis=1)

    def clusters(reduction, size, of=v):
        return reduction(of.reshape(-1, size), axis=1).repeat(size).reshape(v.shape)

    leaving = (v[:, :, None] % 3 == v[:, None, :] % 3).sum(axis=2)
    return {
        "gl_SubgroupSize * 100 + gl_NumSubgroups": wave * 100 + LANES // wave,
        "gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID": np.arange(LANES).reshape(
            v.shape
        ),
        "subgroupElect()": lane == 0,
        "subgroupAll(v > 20)": whole(np.all, v > 20),
        "subgroupAny(v < 20)": whole(np.any, v < 20),
        "subgroupAllEqual(i / 32)": wave == 32,
        "subgroupAllEqual(vec2(1, v))": False,
        "subgroupBroadcast(v, 5)": v[:, 5:6],
        "subgroupBroadcastFirst(int64_t(v) << 32) >> 32": v[:, :1],
        "subgroupBallot(v % 2 == 1).x >> 1": (odd[:, 1:32] << np.arange(31)).sum(1, keepdims=True),
        "subgroupInverseBallot(uvec4(5, 1, 0, 0))": np.isin(lane, (0, 2, 32)),
        "subgroupBallotBitExtract(uvec4(5, 1, 0, 0), v % 4)": np.isin(v % 4, (0, 2)),
        "subgroupBallotBitCount(uvec4(~0u))": wave,
        "subgroupBallotInclusiveBitCount(subgroupBallot(v % 2 == 1))": odd.cumsum(axis=1),
        "subgroupBallotExclusiveBitCount(subgroupBallot(v % 2 == 1))": odd.cumsum(axis=1) - odd,
        "subgroupBallotFindLSB(gl_SubgroupGeMask)": lane,
        "subgroupBallotFindMSB(gl_SubgroupLeMask)": lane,
        "subgroupBallotFindMSB(gl_SubgroupEqMask)": lane,
        "subgroupBallotBitCount(gl_SubgroupLtMask)": lane,
        "bitCount(gl_SubgroupGtMask.x) + bitCount(gl_SubgroupGtMask.y)": wave - 1 - lane,
        "subgroupShuffle(v, v % gl_SubgroupSize)": at(v),
        "subgroupShuffle(v > 500, 3)": v[:, 3:4] > 500,
        "subgroupShuffleXor(int16_t(v), 17)": at(lane ^ 17),
        "subgroupShuffleUp(v, 2) * int(gl_SubgroupInvocationID >= 2)": at(lane - 2) * (lane >= 2),
        "subgroupShuffleDown(v, 9) * int(i % 32 < 23)": at(lane + 9) * (lane % 32 < 23),
        "subgroupQuadBroadcast(v, 2)": at(lane & ~3 | 2),
        "subgroupQuadSwapHorizontal(v)": at(lane ^ 1),
        "subgroupQuadSwapVertical(v)": at(lane ^ 2),
        "subgroupQuadSwapDiagonal(v)": at(lane ^ 3),
        "subgroupAdd(v)": whole(np.sum),
        "subgroupAdd(double(v))": whole(np.sum),
        "subgroupMul(v | 1)": whole(np.prod, v | 1).astype(np.int32),
        "subgroupMin(float(v))": whole(np.min),
        "subgroupMax(uint16_t(v))": whole(np.max),
        "subgroupXor(v)": whole(np.bitwise_xor.reduce),
        "subgroupInclusiveMin(-v)": np.minimum.accumulate(-v, axis=1),
        "subgroupExclusiveAdd(float(v))": v.cumsum(axis=1) - v,
        "subgroupClusteredAdd(v, 8)": clusters(np.sum, 8),
        "subgroupClusteredOr(v > 900, 4)": clusters(np.any, 4, v > 900),
        "subgroupInclusiveAnd(v > 50)": np.logical_and.accumulate(v > 50, axis=1),
        "subgroupExclusiveXor(v % 2 == 1)": (odd.cumsum(axis=1) - odd) % 2,
        "among_odd(v)": (v * odd).cumsum(axis=1) * odd,
        "leaving(v, false)": leaving,
        "leaving(v, true)": leaving,
    }


@cache
def results(wave):
    return evaluate(cases(wave), {"v": values}, np.int32, FUNCTIONS, wave=wave)


@pytest.mark.parametrize("wave", [32, 64])
@pytest.mark.parametrize("text", cases(32))
def test_subgroup_operation(text, wave):
    found = results(wave)[text].reshape(-1, wave)
    assert_array_equal(found, np.broadcast_to(cases(wave)[text], found.shape))
