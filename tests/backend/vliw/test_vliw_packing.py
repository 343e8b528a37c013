"""Control flow, packets, clauses and registers of VLIW code. Results are checked against NumPy."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from lanewise.backend.vliw import mir
from lanewise.backend.vliw.schedule.pack import pack
from lanewise.codeobject.vliw.program import decode_kernel
from lanewise.errors import UnsupportedError
from lanewise.isa.targets import find_target
from lanewise.isa.vliw.alu import Kind
from lanewise.isa.vliw.control import AluClause, FetchClause, Flow

LANES = 64
WIDTHS = ("cypress", "cayman")


@functools.cache
def build(body, target="cypress", element="uint", extra="", **options):
    source = f"""#version 450
    layout(local_size_x = {LANES}) in;
    layout(binding = 0) readonly buffer In {{ {element} a[]; }};
    layout(binding = 1) writeonly buffer Out {{ {element} b[]; }};
    {extra}
    void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"""
    return lanewise.compile(source, target, language="glsl", stage="compute", **options)


def run(shader, data, **more):
    out = np.zeros(LANES, data.dtype)
    shader.run({"In": data, "Out": out, **more})
    return out


def items(shader, kind):
    return [it for it in decode_kernel(*shader._loaded).program.items if isinstance(it, kind)]


def packets(shader):
    return [packet.instructions for it in items(shader, AluClause) for packet in it.packets]


def words(count):
    return np.random.default_rng(count).integers(0, 1 << 32, count, np.uint32)


TWO_LOOPS = """
    uint sum = 0, x = a[i] % 16, y = 1;
    for (uint j = 0; j < x; j++) {
        if ((j + i) % 3 == 0) continue;
        for (uint k = 0; k < j; k++) {
            uint old = sum; sum = y; y = old + k;
            if (y > 40) { b[i] = 1000 + sum; return; }
            if (k == i % 5) break;
        }
    }
    b[i] = sum;"""


def two_loops(i, word):
    total, y = 0, 1
    for j in range(word % 16):
        for k in range(j if (j + i) % 3 else 0):
            total, y = y, total + k
            if y > 40:
                return 1000 + total
            if k == i % 5:
                break
    return total


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("target", [*WIDTHS, "cedar"])
def test_lanes_leave_nested_loops_by_break_continue_and_return(target, opt):
    data = words(LANES)
    expected = [two_loops(i, int(word)) for i, word in enumerate(data)]
    assert_array_equal(run(build(TWO_LOOPS, target, opt=opt), data), expected)


def nested_ifs(depth):
    return "".join(f"if (a[i] > {n}) {{ b[i] = {n + 1}; " for n in range(depth)) + "}" * depth


@pytest.mark.parametrize(("depth", "entries"), [(1, 1), (3, 1), (4, 2), (12, 4)])
def test_the_stack_holds_four_pushes_an_entry_and_one_for_the_hardware(depth, entries):
    shader, data = build(nested_ifs(depth), opt=0), np.arange(LANES, dtype=np.uint32)
    assert shader._loaded.kernel.kernel.stack_entries == entries
    assert_array_equal(run(shader, data), np.minimum(data, depth))


def test_a_chip_whose_push_before_fails_at_an_entrys_edge_pushes_apart():
    def pushes(target):
        shader = build(nested_ifs(12), target, opt=0)
        assert_array_equal(run(shader, np.full(LANES, 20, np.uint32)), 12)
        return sum(it.opcode == "PUSH" for it in items(shader, Flow))

    assert pushes("barts") > 0 == pushes("cypress")


@pytest.mark.parametrize(("target", "width"), [("cypress", 5), ("cayman", 4)])
def test_independent_chains_fill_every_slot(target, width):
    chains = "".join(f"float v{n} = a[i + {n}];" for n in range(width))
    chains += "".join(f"v{n} = fract(v{n} * v{n} + 0.5);" for _ in range(8) for n in range(width))
    total = " + ".join(f"v{n}" for n in range(width))
    full = [it for it in packets(build(f"{chains} b[i] = {total};", target, "float")) if it]
    assert sum(len(packet) == width for packet in full) >= 15


def test_a_chain_goes_through_pv_and_writes_no_register():
    chain = [it for packet in packets(build("b[i] = ((a[i] ^ 5) + 9) & 77;")) for it in packet]
    last = next(it for it in chain if it.opcode == "AND_INT")
    assert any(source.kind is Kind.PV for source in last.sources)
    assert not next(it for it in chain if it.opcode == "XOR_INT").write


@pytest.mark.parametrize(("target", "slots"), [("cypress", {1}), ("cayman", {3, 4})])
def test_a_transcendental_takes_t_or_is_repeated(target, slots):
    shader, data = build("b[i] = exp2(a[i]);", target, "float"), np.linspace(-9, 9, LANES, "f")
    assert sum(it.opcode == "EXP_IEEE" for packet in packets(shader) for it in packet) in slots
    assert_allclose(run(shader, data.astype("f")), np.exp2(data), 1e-5)


@pytest.mark.parametrize("target", WIDTHS)
def test_long_code_is_cut_into_clauses_that_fit(target):
    body = "uint x = a[i];"
    body += "".join(f"x = (x ^ {1000 + n}u) + a[i + {5 * n}];" for n in range(80))
    shader, data = build(body + "b[i] = x;", target), words(LANES + 400)
    expected = data[:LANES]
    for n in range(80):
        expected = (expected ^ np.uint32(1000 + n)) + data[5 * n : 5 * n + LANES]
    assert_array_equal(run(shader, data), expected)
    assert 4 < max(len(it.fetches) for it in items(shader, FetchClause)) <= 16


def test_constants_from_many_lines_are_locked_over_several_clauses():
    rows = range(0, 480, 40)
    body = "float x = a[i];" + "".join(
        f"x += k[{n}].x * k[{n + 1}].z + k[{n + 2}].y;" for n in rows
    )
    block = "layout(binding = 2) uniform K { vec4 k[512]; };"
    shader = build(body + "b[i] = x;", "cypress", "float", block)
    k = np.arange(2048, dtype="f").reshape(512, 4) % 7
    expected = 1 + sum(k[n, 0] * k[n + 1, 2] + k[n + 2, 1] for n in rows)
    assert_array_equal(run(shader, np.ones(LANES, "f"), K=k), expected)
    assert sum(len(it.locks) for it in items(shader, AluClause)) >= len(rows)


def sorted_twice(name):
    return f"""uint {name}[16];
        for (uint j = 0; j < 16; j++) {name}[j] = a[j + x % 2];
        for (uint j = 0; j < a[0] % 2 + 3; j++) {name}[(x + j) % 16] += {name}[(i + j) % 16];
        x = {name}[i % 16];"""


def test_arrays_are_indexed_through_ar_and_share_registers_once_dead():
    one = build(f"uint x = i; {sorted_twice('p')} b[i] = x;")
    several = "".join(map(sorted_twice, "pqrstu"))
    six, data = build(f"uint x = i; {several} b[i] = x;"), words(LANES)
    assert any(it.opcode == "MOVA_INT" for packet in packets(one) for it in packet)
    assert six.stats.scratch_bytes == 0
    assert six.stats.vgprs <= one.stats.vgprs + 4
    for i, found in enumerate(run(six, data)):
        x = i
        for _ in range(6):
            array = [int(word) for word in data[x % 2 :][:16]]
            for j in range(data[0] % 2 + 3):
                array[(x + j) % 16] = (array[(x + j) % 16] + array[(i + j) % 16]) % 2**32
            x = array[i % 16]
        assert found == x


MANY_LIVE = (
    "".join(f"uint v{n} = a[i + {n}];" for n in range(40))
    + "for (uint j = 0; j < a[0] % 2 + 2; j++) {"
    + "".join(f"v{n} += v{(n + 1) % 40} ^ j;" for n in range(40))
    + f"}} b[i] = {' ^ '.join(f'v{n}' for n in range(40))};"
)


@pytest.mark.parametrize("target", WIDTHS)
def test_what_does_not_fit_the_limit_is_spilled(target):
    shader, data = build(MANY_LIVE, target, max_vgprs=8), words(LANES + 40)
    assert shader.stats.vgprs <= 8 and shader.stats.spilled_vgprs > 0
    v = [data[n : n + LANES].copy() for n in range(40)]
    for j in range(data[0] % 2 + 2):
        for n in range(40):
            v[n] += v[(n + 1) % 40] ^ np.uint32(j)
    assert_array_equal(run(shader, data), np.bitwise_xor.reduce(v))


def test_fetches_are_gathered_only_as_far_as_full_occupancy_allows():
    body = "b[i] = " + " + ".join(f"a[i * {n + 1}] * {n + 2}.0" for n in range(32)) + ";"
    shader = build(body, "cypress", "vec4")
    assert shader.stats.vgprs <= 10  # 248 GPRs, for 24 waves.
    assert max(len(it.fetches) for it in items(shader, FetchClause)) >= 3


def test_nesting_beyond_the_limit_is_refused():
    with pytest.raises(UnsupportedError, match="nests"):
        build(nested_ifs(140), opt=0)


@pytest.mark.parametrize("channel", range(4))
def test_a_temporary_that_is_read_before_any_write_keeps_the_channel_it_was_read_in(channel):
    """Or the bank swizzles, which were chosen for that channel, would clash with another read."""
    inputs = [mir.Temp(home=(n, channel)) for n in range(3)]
    for temp in inputs:
        temp.register, temp.channel = temp.home
    unwritten = [mir.Temp() for _ in range(3)]
    parts = [mir.Part("MULADD", mir.Temp(), [*map(mir.Source, inputs)])]
    parts += [mir.Part("FRACT", temp, [mir.Source(temp)]) for temp in unwritten]
    straight = mir.Run([mir.Alu([part]) for part in parts])
    pack([straight], find_target("cayman").vliw, 100)
    for packet in straight.clauses[0].packets:
        read = {source.value for slot in packet for source in slot.part.sources}
        assert sum(temp.channel == channel for temp in read) <= 3  # One in each cycle.
