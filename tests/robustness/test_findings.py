"""The smallest input for each kind of fault that fuzzing, or a sweep of the IR's ops, has found."""

import re
import struct

import numpy as np
import pytest

import lanewise
from conformance.fuzz.findings import attempt
from conformance.fuzz.readers import READERS
from lanewise.errors import InputError, InternalError

LONG = "9" * 5000
BUFFER = "binding data storage_buffer writable"
RESOURCE = "%data: buffer = resource[0] 0"
VAST_SLOT = f"{{format: 1, entry: k, bindings: [{{name: b, kind: sampler, slot: [0, {1 << 70}]}}]}}"
KERNEL = """
k: s_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 1
.amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
"""


def ir(body="", heading=""):
    return f"lanewise-ir 1\n{heading}\nfunction @main()\n{body}\nreturn"


def metadata(fields):
    document = f"amdhsa.kernels: [{{.symbol: k.kd, {fields}}}]"
    return f"{KERNEL}.amdgpu_metadata\n{document}\n.end_amdgpu_metadata"


def image(instruction):
    return ir(f"%i: image = resource[0] 0\n%t: b32x4 = {instruction}", "binding i image")


REFUSED = [
    ("ir", ir(f"%a = not {LONG}"), "too many digits"),
    ("ir", ir(heading="interface main workgroup_size=(4, 4, 0)"), "workgroup size is impossible"),
    ("ir", ir(heading="interface main stage=vertex"), "has a wiring"),
    ("ir", ir(heading="binding n value size=-4"), "'n' lies outside"),
    ("ir", ir(heading="binding n value layout=scalar(float7)"), "unknown scalar"),
    ("ir", ir("%a: b8 = atomic[shared operation=add] 0, 1"), "needs 32 or 64 bits"),
    ("ir", ir("%a: b64 = space_cast[argument generic] 0"), "cannot cast a pointer"),
    ("ir", ir("%a = system[lane_id axis=1]"), "axis"),
    ("ir", ir("%a = system[vertex_id]"), "belongs in a vertex shader"),
    ("ir", image("image_load[d2 (image, coord)] %i, 0"), "1 arguments as its coord"),
    ("llvm", 'define amdgpu_kernel void @""() {\nret void\n}', "cannot be the name"),
    ("llvm", "!llvm.module.flags = !{i0 2}", ":1: this metadata is malformed"),
    (
        "amdil",
        f"il_ps_2_0\n; lanewise-ir 1 binding uav0 x storage_buffer count={1 << 64}",
        "too large",
    ),
    ("assembly", metadata(f".lanewise_interface: {VAST_SLOT}"), "over 64 bits"),
    ("assembly", f"s_waitcnt vmcnt(0){'x' * 100_000}", "must be counts"),
    ("assembly", f".p2align {LONG}", "too many digits"),
    ("assembly", metadata(".max_flat_workgroup_size: 0"), "workgroup size is impossible"),
    ("assembly", KERNEL.replace(".end_", f".amdhsa_kernarg_size {1 << 31}\n.end_"), "arguments"),
]


@pytest.mark.parametrize(("reader", "text", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_it_is_refused_with_its_cause(reader, text, cause):
    with pytest.raises(InputError, match=cause):
        READERS[reader].read(text.encode())()


def test_the_fuzzer_tells_faults_from_refusals():
    def outcome(error):
        def work():
            raise error

        return attempt(work)[1]

    assert outcome(InputError("wrong")) is None
    assert outcome(InternalError("ours")).kind.startswith("InternalError")
    assert outcome(KeyError(1)).kind.startswith("KeyError")


def test_a_kernel_that_is_longer_than_the_code_is_damage():
    binary = lanewise.compile(ir()).binary
    size = lanewise.load(binary)._loaded.kernel
    symbol = struct.pack("<QQ", size.entry, size.code_bytes)
    with pytest.raises(InputError, match="ends outside the code"):
        lanewise.load(binary.replace(symbol, struct.pack("<QQ", size.entry, 1 << 40)))


@pytest.mark.parametrize("target", ["gfx1030", "cypress"])
def test_an_argument_is_read_from_any_byte(target):
    heading = f"{BUFFER}\nbinding bytes value size=16"
    body = f"{RESOURCE}\n%a: b64 = load[argument align=1] 19\nstore[buffer] %data, %a"
    data, given = np.zeros(8, np.uint8), np.arange(16, dtype=np.uint8)
    lanewise.compile(ir(body, heading), target, opt=0).run({"data": data, "bytes": given}, local=1)
    assert data.tolist() == list(range(3, 11))


def test_an_offset_into_the_arguments_wraps():
    body = f"{RESOURCE}\n%a: b64 = load[argument] 4294967295\nstore[buffer] %data, %a"
    assert re.search(r"s_mov_b32 s\d+, -4\n", lanewise.compile(ir(body, BUFFER)).isa)


def test_a_descriptor_of_the_wrong_size_does_not_crash_a_run():
    listing = lanewise.compile(ir(f"{RESOURCE}\nstore[buffer] %data, 1", BUFFER), "cypress").isa
    assert "size: 16" in listing
    _, finding = attempt(READERS["assembly"].read(listing.replace("size: 16", "size: 5").encode()))
    assert finding is None


@pytest.mark.parametrize(
    ("declaration", "atomic", "expected"),
    [
        ("dcl_raw_uav_id(1)", "uav_add_id(1) l0, r0", "buffer_atomic_add"),
        (
            "dcl_uav_id(1)_type(2d)_fmtx(uint)",
            "uav_read_cmp_xchg_id(1) r1.x, r0, l0, r0",
            "cmpswap",
        ),
    ],
)
def test_atomics_at_an_odd_address_and_on_an_old_chips_images(declaration, atomic, expected):
    start = "il_cs_2_0\ndcl_num_thread_per_group 1\ndcl_literal l0, 1, 4, 0, 1"
    source = f"{start}\n{declaration}\n{atomic}\nend".encode()
    READERS["amdil"].read(source)
    assert expected in lanewise.compile(source, "gfx700", language="amdil").isa


def test_a_gather_that_gfx11_dropped_is_refused():
    heading = f"{BUFFER}\nbinding i image image=imageshape(d1)\nbinding s sampler"
    body = f"""{RESOURCE}
        %i: image = resource[1] 0
        %s: sampler = resource[2] 0
        %t: b32x4 = image_gather[d1 (image, sampler, coord, offset, lod)] %i, %s, 0, 1, 0x3f800000
        %red = extract[0] %t
        store[buffer] %data, %red"""
    assert "image_gather4_l_o" in lanewise.compile(ir(body, heading), "gfx1030").isa
    with pytest.raises(InputError, match="both an offset and a level"):
        lanewise.compile(ir(body, heading), "gfx1100")


def test_the_hardware_has_no_cosine_of_doubles():
    body = "%a: b64 = load[buffer] %data\n%b = cos_turns %a\nstore[buffer] %data, %b"
    with pytest.raises(InputError, match="no `cos_turns` of doubles"):
        lanewise.compile(ir(f"{RESOURCE}\n{body}", BUFFER))


@pytest.mark.parametrize(
    ("operation", "expected"), [("smin", -5), ("smax", 3), ("umin", 3), ("umax", -5)]
)
def test_a_wide_atomic_in_private_memory(operation, expected):
    body = f"""{RESOURCE}
        %a: b64 = load[buffer] %data
        %b: b64 = load[buffer offset=8] %data
        %array = address[$array]
        %zero = system[local_id]
        %p = ptradd %array, %zero
        store[private] %p, %a
        %old: b64 = atomic[private operation={operation}] %p, %b
        %new: b64 = load[private] %p
        store[buffer] %data, %new, %old"""
    data = np.array([3, -5], np.int64)
    shader = lanewise.compile(ir(body, f"{BUFFER}\nvariable $array private 16"), opt=0)
    shader.run({"data": data}, local=1)
    assert data.tolist() == [expected, 3]


def test_a_vliw_chip_refuses_the_number_of_a_wave():
    body = f"{RESOURCE}\n%wave = system[wave_id]\nstore[buffer] %data, %wave"
    with pytest.raises(InputError, match="no wave operations, such as `wave_id`"):
        lanewise.compile(ir(body, BUFFER), "cypress")


def test_a_vast_array_of_resources_is_refused_on_a_chip_with_slots():
    heading = f"{BUFFER} count=4000000000"
    body = "%n = system[local_id]\n%data: buffer = resource[0] %n\nstore[buffer] %data, 1"
    with pytest.raises(InputError, match="4,000,000,000 elements"):
        lanewise.compile(ir(body, heading), "cypress")


def test_a_false_claim_of_alignment_compiles_where_offsets_count_dwords():
    heading = f"{BUFFER}\nbinding table constant_buffer"
    load = "%table: buffer = resource[1] 0\n%a: b32 = load[buffer offset=90 align=4] %table"
    shader = lanewise.compile(ir(f"{RESOURCE}\n{load}\nstore[buffer] %data, %a", heading), "gfx600")
    assert "s_buffer_load_dword" in shader.isa
