from itertools import accumulate

import pytest

from lanewise.errors import BindingError, ExecutionError
from lanewise.ir.interpreter import Image, interpret
from tests.support.ir import assert_same_behaviour, pack_words, parse, run, unpack_words


def kernel(body, declarations="", functions=""):
    """`body` has %id, and stores its %r."""
    return parse(f"""
        binding out pointer writable
        {declarations}
        function @main()
          %out: b64 = load[argument] 0
          %id = system[local_id]
          {body}
          %index: b64 = zext %id
          %offset = shl %index, 2
          %slot = ptradd %out, %offset
          store[global] %slot, %r
          return
        {functions}""")


def results(module, lanes=8, arguments=None, **dispatch):
    bound = {"out": bytearray(4 * lanes), **(arguments or {})}
    return unpack_words(run(module, bound, local=[lanes], **dispatch)["out"])


LOOP = """
      jump loop
    loop:
      %i = phi entry: 0, latch: %next
      %half = lshr %id, 1
      %done = ieq %i, %half
      branch %done, leave, latch
    leave:
      %mask = ballot true
      {leave}
    latch:
      %next = iadd %i, 1
      jump loop
    exit:
      %r: b32 = trunc %mask"""


def test_lanes_reconverge_after_a_loop():
    assert results(kernel(LOOP.format(leave="jump exit"))) == [0xFF] * 8


def test_an_anchor_keeps_a_block_in_its_loop():
    body = LOOP.format(leave="%anchor = anchor\nbranch %anchor, exit, latch")
    assert results(kernel(body)) == [3, 3, 12, 12, 48, 48, 192, 192]


def test_two_back_edges_meet_at_the_header():
    body = """
          jump loop
        loop:
          %i = phi entry: 0, loop: %next, other: %next
          %mask = ballot true
          %next = iadd %i, 1
          %mine = ieq %i, %id
          branch %mine, loop, other
        other:
          %more = ult %i, 8
          branch %more, loop, exit
        exit:
          %r: b32 = trunc %mask"""
    assert results(kernel(body)) == [0xFF] * 8


def test_an_irreducible_cycle_runs_and_phis_swap_at_once():
    body = """
          %low = ult %id, 2
          branch %low, a, b
        a:
          %x = phi entry: 1, b: %v
          %y = phi entry: 2, b: %u
          jump b
        b:
          %u = phi entry: 3, a: %y
          %v = phi entry: 4, a: %x
          %n = atomic[private operation=add] 0, 1
          %more = ult %n, %id
          branch %more, a, exit
        exit:
          %r = iadd %u, 0"""
    assert results(kernel(body), 4) == [2, 2, 3, 3]


def test_recursion_has_fresh_private_variables():
    functions = """
        function @factorial(b32) -> b32
          variable $n private 4
          %n = parameter[0]
          %p = address[$n]
          store[private] %p, %n
          %zero = ieq %n, 0
          branch %zero, base, step
        base:
          return 1
        step:
          %less = isub %n, 1
          %below = call[@factorial] %less
          %generic = space_cast[private generic] %p
          %again = load[generic] %generic
          %product = imul %again, %below
          return %product"""
    module = kernel("%r = call[@factorial] %id", functions=functions)
    assert results(module, 6) == [1, 1, 2, 6, 24, 120]


@pytest.mark.parametrize("wave_size", [32, 64])
def test_a_barrier_orders_waves(wave_size):
    body = """
        %base = address[$lds]
        %mine = shl %id, 2
        %p = ptradd %base, %mine
        store[shared] %p, %id
        barrier
        %theirs = isub 380, %mine
        %q = ptradd %base, %theirs
        %r = load[shared] %q"""
    module = kernel(body, "variable $lds shared 384")
    assert results(module, 96, wave_size=wave_size) == list(range(96))[::-1]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = reduce[iadd cluster=4] %id", [6] * 4 + [22] * 4),
        ("%r = inclusive_scan[iadd] %id", list(accumulate(range(8)))),
        ("%r = exclusive_scan[smax] %id", [1 << 31, *range(7)]),
        ("%other = xor %id, 1\n%r = shuffle %id, %other", [1, 0, 3, 2, 5, 4, 7, 6]),
        ("%r = bits_below_lane 0x55", [0, 1, 1, 2, 2, 3, 3, 4]),
    ],
)
def test_wave_ops(body, expected):
    assert results(kernel(body)) == expected


def test_buffers_are_bounded_by_component():
    body = """
        %b: buffer = resource[1] 0
        %at = shl %id, 2
        %p = ptradd %b, %at
        %pair: b32x2 = load[buffer] %p
        %r = extract[1] %pair"""
    module = kernel(body, "binding data storage_buffer")
    assert results(module, 4, {"data": pack_words([5, 6, 7])}) == [6, 7, 0, 0]


def test_images():
    body = """
        %image: image = resource[1] 0
        %texel: b32x4 = image_load[d2 (image, coord, coord)] %image, %id, 1
        %r = extract[2] %texel"""
    image = Image((2, 2), [[0, 0, blue, 0] for blue in (1, 2, 3, 4)])
    assert results(kernel(body, "binding in image"), 3, {"in": image}) == [3, 4, 0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = load[global offset=32] %out", "stray global address"),
        ("jump spin\nspin:\nbranch true, spin, exit\nexit:\n%r = not 0", "step budget"),
        ("call[@main]\n%r = not 0", "200 deep"),
    ],
)
def test_faults(body, message):
    with pytest.raises(ExecutionError, match=message):
        results(kernel(body), step_budget=5000)


def test_a_missing_binding_is_named():
    with pytest.raises(BindingError, match="'out'"):
        interpret(kernel("%r = not 0"), {})


def test_a_change_of_behaviour_is_noticed():
    assert_same_behaviour(kernel("%r = shl %id, 1"), kernel("%r = imul %id, 2"))
    with pytest.raises(AssertionError, match="changed"):
        assert_same_behaviour(kernel("%r = shl %id, 1"), kernel("%r = imul %id, 3"))
