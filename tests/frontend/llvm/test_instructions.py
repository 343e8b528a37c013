"""LLVM's odd corners, against Python's integers, and the messages for what is wrong or refused."""

import random

import numpy as np
import pytest

from lanewise.errors import InputError, UnsupportedError
from tests.support.opencl import run, translate


def kernel(body, declarations=""):
    return (
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %a.in,"
        f" ptr addrspace(1) %b.in) {{\n{body}\nret void\n}}\n{declarations}"
    )


def signed(value, width):
    return value - (value >> width - 1 << width)


def reverse(value, width, unit):
    digits = f"{value:0{width}b}"
    return int("".join(digits[at - unit : at] for at in range(width, 0, -unit)), 2)


# T stands for the type, and the result is %r.
ANY_WIDTH = {
    "%r = add T %a, %b": lambda a, b, n: a + b,
    "%r = sub T %a, %b": lambda a, b, n: a - b,
    "%r = mul T %a, %b": lambda a, b, n: a * b,
    "%r = xor T %a, -1": lambda a, b, n: ~a,
    "%r = shl T %a, 3": lambda a, b, n: a << 3,
    "%r = lshr T %a, 3": lambda a, b, n: a >> 3,
    "%r = ashr T %a, 3": lambda a, b, n: signed(a, n) >> 3,
    "%c = icmp sgt T %a, %b\n%r = sext i1 %c to T": lambda a, b, n: -(signed(a, n) > signed(b, n)),
    "%c = icmp ule T %a, %b\n%r = select i1 %c, T %a, T %b": lambda a, b, n: min(a, b),
    "%c = trunc T %a to i3\n%r = sext i3 %c to T": lambda a, b, n: signed(a & 7, 3),
}
NARROW = {
    "%r = call T @llvm.smax.T(T %a, T %b)": lambda a, b, n: max(signed(a, n), signed(b, n)),
    "%r = call T @llvm.bitreverse.T(T %a)": lambda a, b, n: reverse(a, n, 1),
    "%r = call T @llvm.bswap.T(T %a)": lambda a, b, n: reverse(a, n, 8),
}
WHOLE = {
    "%r = call T @llvm.fshl.T(T %a, T %b, T %b)": lambda a, b, n: (a << n | b) << b % n >> n,
    "%r = call T @llvm.fshr.T(T %a, T %b, T %a)": lambda a, b, n: (a << n | b) >> a % n,
    "%r = call T @llvm.ctlz.T(T %a, i1 false)": lambda a, b, n: n - a.bit_length(),
    **{
        f"%p = call {{T, i1}} @llvm.s{name}.with.overflow.T(T %a, T %b)\n"
        "%c = extractvalue {T, i1} %p, 1\n%r = zext i1 %c to T": lambda a, b, n, f=function: (
            not -(1 << n - 1) <= f(signed(a, n), signed(b, n)) < 1 << n - 1
        )
        for name, function in {"add": int.__add__, "sub": int.__sub__, "mul": int.__mul__}.items()
    },
}
CASES = [
    (code, function, width)
    for table, widths in (
        (ANY_WIDTH, (5, 24, 33, 65, 128)),
        (NARROW, (16, 48, 64)),
        (WHOLE, (8, 32, 64)),
    )
    for code, function in table.items()
    for width in widths
]


def evaluate(code, width, a, b):
    names = [word.partition("(")[0] for word in code.split() if word.startswith("@")]
    body = "%a = load T, ptr addrspace(1) %a.in\n%b = load T, ptr addrspace(1) %b.in\n"
    text = kernel(
        f"{body}{code}\nstore T %r, ptr addrspace(1) %out",
        "\n".join(f"declare void {name}()" for name in names),
    )
    module, size = translate(text.replace("T", f"i{width}")), (width + 7) // 8
    for pair in zip(a, b, strict=True):
        arrays = [np.array(list(value.to_bytes(size, "little")), np.uint8) for value in (0, *pair)]
        run(module, *arrays)
        yield int.from_bytes(arrays[0].tobytes(), "little")


@pytest.mark.parametrize(("code", "function", "width"), CASES)
def test_integers_of_any_width(code, function, width):
    rng = random.Random(width)
    a, b = ([rng.getrandbits(width) for _ in range(6)] + [0, 2**width - 1] for _ in "ab")
    expected = [function(*pair, width) % 2**width for pair in zip(a, b, strict=True)]
    assert list(evaluate(code, width, a, b)) == expected


def test_a_bit_cast_cuts_across_elements():
    code = """%v = bitcast i96 %a to <4 x i24>
        %w = shufflevector <4 x i24> %v, <4 x i24> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
        %r = bitcast <4 x i24> %w to i96"""
    value = 0x0123456789ABCDEF02468ACE
    assert list(evaluate(code, 96, [value], [0])) == [reverse(value, 96, 24)]


@pytest.mark.parametrize(
    ("operation", "expected"), [("nand", 0xFFFFFFFB), ("uinc_wrap", 0), ("udec_wrap", 5)]
)
def test_atomics_that_need_a_loop(operation, expected):
    module = translate(kernel(f"%old = atomicrmw {operation} ptr addrspace(1) %out, i32 5 seq_cst"))
    out = np.array([12], np.uint32)
    run(module, out, out.copy(), out.copy())
    assert out[0] == expected


@pytest.mark.parametrize("size", ["10", "%n"])
@pytest.mark.parametrize(("target", "source"), [("%out", "%p"), ("%p", "%out")])
def test_overlapping_moves(target, source, size):
    body = f"""%n = load i32, ptr addrspace(1) %a.in
        %p = getelementptr i8, ptr addrspace(1) %out, i32 3
        call void @llvm.memmove.p1.p1.i32(ptr addrspace(1) {target}, ptr addrspace(1) {source}, \
            i32 {size}, i1 false)"""
    out, length = np.arange(13, dtype=np.uint8), np.array([10], np.uint32)
    run(translate(kernel(body, "declare void @llvm.memmove.p1.p1.i32()")), out, length, length)
    moved = [*range(3, 13), 10, 11, 12] if target == "%out" else [0, 1, 2, *range(10)]
    assert out.tolist() == moved


def test_amdgcn_builtins():
    module = translate("""
        kernel void k(global uint4 *out) {
            uint lane = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0));
            out[__builtin_amdgcn_workitem_id_x()] = (uint4)(
                100 * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_grid_size_x(),
                __builtin_amdgcn_ds_swizzle(lane, 0x041f),
                __builtin_amdgcn_perm(0x44332211, 0x80008000 + lane, 0x0c080500),
                __builtin_amdgcn_uicmp(lane, 3, 36));
        }""")
    out = np.zeros((8, 4), np.uint32)
    run(module, out, local=(8,), groups=(2,))
    assert out.tolist() == [[816, lane ^ 1, 0x00FF2200 + lane, 7] for lane in range(8)]


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("%x = add i32 %nothing, 1", InputError, "%nothing is not defined"),
        ("%x = add i32 %out, 1", InputError, "%out is both ptr addrspace.1. and i32"),
        ("%x = plus i32 1, 1", InputError, "expected an instruction, but found 'plus'"),
        ("%x = add i32 1", InputError, "expected ',', but found the end of the line"),
        ("%x = add i32 %x, 1", InputError, "%x is used where it is not defined"),
        ("call addrspace(1) void %out()", UnsupportedError, "function pointer"),
        ("%x = fadd fp128 0xL0, 0xL0", UnsupportedError, "fp128"),
        ("%x = load i32, ptr addrspace(7) null", UnsupportedError, "address space 7"),
    ],
)
def test_errors_name_the_line(line, error, message):
    with pytest.raises(error, match=message) as raised:
        translate(kernel(line))
    assert raised.value.location.line == 2


def test_another_target_is_refused():
    with pytest.raises(UnsupportedError, match="is for x86_64-linux-gnu; build it for amdgcn"):
        translate('target triple = "x86_64-linux-gnu"\n' + kernel(""))
