"""Seeded random programs aimed at what the memory and loop passes find hard."""

import random

import pytest

from lanewise.errors import ExecutionError
from lanewise.passes.pipeline import optimize
from tests.support.ir import check_pass, pack_words, parse, run
from tests.support.pass_cases import compile_options

HEAD = """
interface main workgroup_size=(4, 1, 1)
binding n value size=4
binding dst storage_buffer writable
binding data pointer writable
variable $tile shared 256
function @main()
  variable $own private 32 align=8
entry:
  %n: b32 = load[argument] 0
  %dst: buffer = resource[1] 0
  %data: b64 = load[argument align=8] 32
  %lane = system[local_id]
  %row = shl %lane, 6
  %wide_row: b64 = zext %row
  %tile = address[$tile]
  %private = address[$own]
  %shared = ptradd %tile, %row
  %buffer = ptradd %dst, %row
  %global = ptradd %data, %wide_row
  store[private] %private, 1, 2, 3, %lane
  store[private offset=16] %private, %n, 6, 7, 8
  store[shared] %shared, 1, 2, 3, %lane
  store[shared offset=16] %shared, %n, 6, 7, 8
"""


def optimized(module):
    optimize(module, compile_options())


def random_access(rng, k, spaces):
    """Reads or writes the lane's own 32 bytes, and turns %sK into %sK+1."""
    space, size = rng.choice(spaces), rng.choice([1, 2, 4, 4, 4, 8])
    count, pointer, lines = rng.choice([1, 1, 2]), f"%{space}", []
    room = 32 - size * count
    if rng.random() < 0.2 and room >= 8:
        lines += [f"%i{k} = and %s{k}, 8", f"%w{k}: b64 = zext %i{k}"]
        lines += [f"%p{k} = ptradd {pointer}, %{'w' if space == 'global' else 'i'}{k}"]
        pointer, room = f"%p{k}", room - 8
    access = f"[{space} align={size} offset={rng.randrange(0, room + 1, size)}] {pointer}"
    type, widen, narrow = f"b{8 * size}", "zext", "trunc"
    if size == 8:
        widen, narrow = "high", "sext"
    if rng.random() < 0.5:
        lines += [f"%v{k}: {type} = {narrow} %s{k}" if size != 4 else f"%v{k} = not %s{k}"]
        lines += [f"store{access}{f', %v{k}' * count}", f"%s{k + 1} = imul %s{k}, 77"]
        return lines
    if count == 1:
        lines += [f"%v{k}: {type} = load{access}"]
    else:
        lines += [f"%t{k}: {type}x2 = load{access}", f"%v{k} = extract[{rng.randrange(2)}] %t{k}"]
    lines += [f"%x{k}: b32 = {widen} %v{k}" if size != 4 else f"%x{k} = not %v{k}"]
    return [*lines, f"%s{k + 1} = iadd %s{k}, %x{k}"]


def random_memory_program(rng):
    """Blocks of accesses, joined by gotos that a budget of steps brings to an end."""
    spaces = rng.sample(["private", "shared", "buffer", "global"], rng.choice([1, 1, 2]))
    state = "[private] %state"
    lines = ["%state = address[$state]", f"store{state}, %lane, 0", "jump b0"]
    blocks, k = rng.choice([1, 3, 6]), 0
    for block in range(blocks):
        lines += [f"b{block}:", f"%s{k}: b32 = load{state}"]
        for _ in range(rng.randrange(14 // blocks + 2)):
            lines += random_access(rng, k, spaces)
            k += 1
        lines += [f"%used{k}: b32 = load[private offset=4] %state", f"%now{k} = iadd %used{k}, 1"]
        lines += [f"store{state}, %s{k}, %now{k}", f"%left{k} = ult %now{k}, 9"]
        lines += [f"%bit{k} = and {rng.choice([f'%s{k}', '%n'])}, {1 << rng.randrange(4)}"]
        lines += [f"%set{k} = ine %bit{k}, 0", f"%go{k}: b1 = and %set{k}, %left{k}"]
        target = rng.choice([other for other in range(blocks + 1) if other != block + 1])
        lines += [f"branch %go{k}, b{target}, b{block + 1}"]
        k += 1
    lines += [f"b{blocks}:", f"%result: b32 = load{state}"]
    lines += ["store[buffer offset=32] %buffer, %result", "return"]
    return HEAD.replace("entry:", "variable $state private 8\nentry:") + "\n".join(lines)


def random_counted_loop(rng):
    """Starts and bounds near the points where a comparison wraps, with every kind of test."""
    near = rng.choice([0, 0, 1 << 31])
    base = rng.choice(["0", "%n", "%lane"])
    start, bound = ((near + rng.randrange(-12, 12)) & 0xFFFFFFFF for _ in range(2))
    if rng.random() < 0.2:
        bound = (start + rng.randrange(200, 260)) & 0xFFFFFFFF
    test = ", ".join(rng.sample([rng.choice(["%i", "%next"]), "%bound"], 2))
    at_top = rng.random() < 0.5
    ways = ", ".join(rng.sample(["body" if at_top else "loop", "done"], 2))
    return f"""{HEAD}
      %start = iadd {base}, {start}
      %bound = iadd {rng.choice([base, base, "0"])}, {bound}
      jump loop
    loop:
      %i = phi entry: %start, body: %next
      %sum = phi entry: 1, body: %more
      %next = iadd %i, {rng.choice([1, 1, 2, 3, -1, -2])}
      %go = {rng.choice(["ult", "ule", "slt", "sle", "ine", "ieq"])} {test}
      {f"branch %go, {ways}" if at_top else "jump body"}
    body:
      %scaled = imul %i, %row
      %more = xor %sum, %scaled
      store[buffer offset=4] %buffer, %i
      {"jump loop" if at_top else f"branch %go, {ways}"}
    done:
      store[buffer] %buffer, %sum
      return"""


def check_memory_program(seed):
    check_pass(random_memory_program(random.Random(seed)), optimized, seeds=1)


def check_counted_loop(seed):
    rng = random.Random(seed)
    while True:
        text, arguments = random_counted_loop(rng), {"n": bytes(pack_words([rng.randrange(16)]))}
        try:
            run(parse(text), arguments, step_budget=3000)
        except ExecutionError:
            continue  # It goes all the way round the integers.
        check_pass(text, optimized, arguments=arguments, seeds=1)
        return


@pytest.mark.parametrize("seed", range(30))
def test_memory_passes_keep_every_byte(seed):
    check_memory_program(seed)


@pytest.mark.parametrize("seed", range(20))
def test_loop_passes_keep_the_count(seed):
    check_counted_loop(seed)
