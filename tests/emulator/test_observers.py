"""The traffic counter, the trace and the race detector."""

import numpy as np
import pytest

from lanewise.emulator.dispatch import Options
from lanewise.emulator.observers.races import RaceDetector
from lanewise.emulator.observers.trace import Trace
from lanewise.emulator.observers.traffic import Traffic
from lanewise.errors import ExecutionError
from tests.support.machine import launch

PROLOGUE = "s_load_dwordx2 s[12:13], s[4:5], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt 0;"


def observe(observer, text, **kernel):
    options = Options(observers=[observer])
    launch(PROLOGUE + text, np.zeros(4096, np.uint32), lds=8192, options=options, **kernel)
    return observer


@pytest.mark.parametrize(
    ("stride", "lines", "conflicts"), [(0, 1, 0), (4, 1, 0), (8, 2, 1), (128, 32, 31), (132, 32, 0)]
)
def test_traffic_follows_the_stride(stride, lines, conflicts):
    text = f"v_mul_u32_u24 v1, {stride}, v0; global_load_dword v2, v1, s[12:13]; ds_read_b32 v3, v1"
    traffic = observe(Traffic(), text, groups=3)
    assert traffic.transactions.total() == 3 * lines
    assert traffic.bank_conflicts.total() == 3 * conflicts


def test_a_trace_follows_one_lane():
    events = []
    text = "v_add_nc_u32 v2, s8, v1; s_mov_b32 exec_lo, 1; v_mov_b32 v2, 0"
    observe(Trace(2, 35, events.append), text, groups=4, local=64)
    assert [(event.active, event.results) for event in events[3:6]] == [
        (True, {"v2": 142}),
        (True, {"exec_lo": 1}),
        (False, {}),
    ]


EXCHANGE = "ds_write_b32 v1, v0; s_waitcnt 0; {}; v_xor_b32 v2, 128, v1; ds_read_b32 v2, v2; {}"


@pytest.mark.parametrize(
    ("text", "groups", "message"),
    [
        (EXCHANGE.format("", ""), 1, "reads a byte of LDS that wave 1 .* writes"),
        (EXCHANGE.format("s_barrier", "ds_write_b32 v1, v1"), 1, "writes a byte of LDS .* reads"),
        ("global_store_dword v1, v0, s[12:13]", 2, "writes a byte of 'buffer0' .* workgroup 1"),
    ],
)
def test_races_are_found(text, groups, message):
    with pytest.raises(ExecutionError, match=f"data race: {message}"):
        observe(RaceDetector(), text, groups=groups, local=64)


def test_barriers_and_atomics_are_not_races():
    text = EXCHANGE.format("s_barrier", "global_atomic_add v1, v0, s[12:13]")
    data = np.zeros(64, np.uint32)
    options = Options(observers=[RaceDetector()])
    launch(PROLOGUE + text, data, groups=300, local=64, lds=256, options=options)
    assert data.tolist() == [300 * item for item in range(64)]
