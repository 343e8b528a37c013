from dataclasses import replace

import pytest

from lanewise.errors import InputError, InternalError
from lanewise.interface import PREAMBLE_BINDING
from lanewise.ir import ops
from lanewise.passes import pipeline
from lanewise.passes.context import PassContext
from lanewise.passes.hoist import hoist_invariants
from lanewise.passes.pipeline import PASSES, optimize, split_preamble
from tests.support.ir import assert_same_behaviour, check_pass, parse, run, seeded_arguments
from tests.support.pass_cases import FOLDER, compile_options, read_cases

HEAD = """
interface main workgroup_size=(8, 1, 1)
binding src storage_buffer
binding dst storage_buffer writable
function @main()
  variable $pair private 8
entry:
  %src: buffer = resource[0] 0
  %dst: buffer = resource[1] 0
  %lane = system[local_id]
  %byte = shl %lane, 2
  %out = ptradd %dst, %byte
"""
SQUARE = HEAD + "%x = imul %lane, %lane\nstore[buffer] %out, %x\nreturn"


def count(function, op):
    return sum(inst.op is op for inst in function.instructions())


def observed(**options):
    names = []
    optimize(parse(SQUARE), compile_options(**options), lambda name, *_: names.append(name))
    return names


def test_level_zero_runs_only_what_is_required():
    assert set(observed(opt=0)) == {name for name, entry in PASSES.items() if entry.required}


def test_every_pass_is_in_the_order():
    assert set(observed(opt=3)) == set(PASSES)


def test_a_pass_can_be_switched_off():
    assert set(observed()) - set(observed(disabled_passes=frozenset({"sink"}))) == {"sink"}


@pytest.mark.parametrize(("name", "why"), [("inline", "cannot be"), ("snik", "does not exist")])
def test_a_required_or_unknown_pass_cannot_be_switched_off(name, why):
    with pytest.raises(InputError, match=f"'{name}' {why}.*sink"):
        observed(disabled_passes=frozenset({name}))


def crash(function, context):
    raise KeyError("oops")


def corrupt(function, context):
    function.entry.terminator.erase()
    return True


@pytest.mark.parametrize(("fault", "message"), [(crash, "KeyError"), (corrupt, "invalid IR")])
def test_a_faulty_pass_is_named(monkeypatch, fault, message):
    monkeypatch.setitem(pipeline.PASSES, "sink", replace(PASSES["sink"], run=fault))
    with pytest.raises(InternalError, match=f"pass 'sink': {message}"):
        observed()


@pytest.mark.parametrize("name", ["unroll", "flatten", "reducible", "thread-jumps", "sroa"])
@pytest.mark.parametrize("opt", [0, 2])
def test_the_whole_pipeline_keeps_the_behaviour_of_the_cases(name, opt):
    for case in read_cases(FOLDER / f"{name}.txt"):
        check_pass(case.source, lambda module: optimize(module, compile_options(opt=opt)), seeds=1)


def fetch_loop(trips, fetches):
    body = "".join(
        f"%v{n}: b32x4 = load[buffer offset={16 * n}] %p\n"
        + "".join(f"%e{n}{k} = extract[{k}] %v{n}\n" for k in range(4))
        + f"%a{n} = bit_select %e{n}0, %e{n}1, %e{n}2\n"
        + f"%s{n + 1} = bit_select %a{n}, %e{n}3, %s{n}\n"
        for n in range(fetches)
    )
    return f"""{HEAD}jump loop
    loop:
      %i = phi entry: 0, loop: %next
      %s0 = phi entry: 1, loop: %s{fetches}
      %row = imul %i, 80
      %offset = iadd %row, %byte
      %p = ptradd %src, %offset
      {body}
      %next = iadd %i, 1
      %go = ult %next, {trips}
      branch %go, loop, done
    done:
      store[buffer] %out, %s{fetches}
      return"""


@pytest.mark.parametrize(
    ("trips", "fetches", "loads"),
    [(5, 1, 5), (5, 5, 5), (44, 1, 4)],
    ids=["light", "would crowd the registers", "in part"],
)
def test_unrolling_minds_the_loads(trips, fetches, loads):
    module = check_pass(fetch_loop(trips, fetches), lambda m: optimize(m, compile_options()))
    assert count(module.entry, ops.LOAD) == loads


@pytest.mark.parametrize(("max_vgprs", "hoisted"), [(None, range(30, 31)), (24, range(1, 13))])
def test_hoisting_stops_where_registers_run_out(max_vgprs, hoisted):
    body = "".join(
        f"%k{n} = umulhi %lane, {0x7654321 * (n + 1)}\n%s{n + 1} = umulhi %s{n}, %k{n}\n"
        for n in range(30)
    )
    text = f"""{HEAD}jump loop
    loop:
      %s0 = phi entry: 1, loop: %next
      {body}
      store[buffer] %out, %s30
      %next = iadd %s0, 1
      %go = ult %next, %lane
      branch %go, loop, done
    done:
      return"""
    options = compile_options(max_vgprs=max_vgprs)
    module = check_pass(text, lambda m: hoist_invariants(m.entry, PassContext(m, options)))
    assert sum(inst.op is ops.UMULHI for inst in module.entry.entry) in hoisted


@pytest.mark.parametrize(("index", "stays"), [("%word", True), ("%byte", False)])
def test_a_middling_array_is_left_for_indexed_registers_if_its_index_is_uniform(index, stays):
    stores = "".join(f"store[private offset={4 * n}] %array, %lane\n" for n in range(15))
    text = f"""{HEAD.replace("private 8", "private 64")}
      %array = address[$pair]
      {stores}
      store[private offset=60] %array, 7
      %word: b32 = load[buffer] %src
      %twice = shl {index}, 1
      %offset = and %twice, 60
      %p = ptradd %array, %offset
      %x: b32 = load[private] %p
      store[buffer] %out, %x
      return"""
    module = check_pass(text, lambda m: optimize(m, compile_options()))
    assert bool(module.entry.variables) == stays


def large_function_called(times, second="%lane"):
    calls = "".join(f"%r{n} = call[@mix] %pair, {second}, {n}\n" for n in range(times))
    steps = "".join(f"%t{n} = imul %x{n}, %b\n%x{n + 1} = xor %t{n}, {n}\n" for n in range(200))
    use = "iadd %second, %y" if second == "%lane" else "load[private] %second"
    return f"""{HEAD}
      %pair = address[$pair]
      store[private] %pair, %lane, 5
      {calls}
      %x: b32 = load[private] %pair
      %sum = iadd %x, %r0
      store[buffer] %out, %sum
      return
    function @mix(b32, b32, b32) -> b32
    entry:
      %object: b32 = parameter[0]
      %second: b32 = parameter[1]
      %x0: b32 = load[private] %object
      %y: b32 = load[private offset=4] %object
      %b: b32 = {use}
      {steps}
      store[private] %object, %x200
      return %t7"""


@pytest.mark.parametrize(
    ("times", "second", "calls"),
    [(9, "%lane", 9), (2, "%lane", 0), (9, "%pair", 0)],
    ids=["often", "seldom", "with pointers that alias"],
)
def test_a_large_function_is_kept_if_its_object_can_go_by_value(times, second, calls):
    text = large_function_called(times, second)
    module = check_pass(text, lambda m: optimize(m, compile_options(opt=1)), seeds=1)
    assert count(module.entry, ops.CALL) == calls
    assert not module.entry.variables
    assert [len(function.parameters) for function in module.functions[1:]] == [3] * bool(calls)


def test_the_preamble_takes_the_work_that_all_lanes_share():
    text = f"""{HEAD}
      %flag: b32 = load[buffer] %src
      %a: b32 = load[buffer offset=4] %src
      %set = ult %flag, 8
      %chosen = select %set, %a, 7
      %factor = udiv 0x7fffffff, %chosen
      %x = imul %factor, %lane
      store[buffer] %out, %x
      return"""
    options = compile_options()
    shader = parse(text)
    preamble = split_preamble(shader, options)
    for module in (shader, preamble):
        optimize(module, options)
    assert count(shader.entry, ops.SELECT) == count(shader.entry, ops.UMULHI) == 0
    assert [binding.used for binding in shader.interface.bindings] == [False, True, True]
    for seed in range(4):
        arguments = seeded_arguments(parse(text), seed)
        results = run(preamble, arguments | {PREAMBLE_BINDING: bytearray(4)})
        assert run(shader, results)["dst"] == run(parse(text), arguments)["dst"]


def test_there_is_no_preamble_without_shared_work():
    module = parse(SQUARE)
    assert split_preamble(module, compile_options()) is None
    assert_same_behaviour(parse(SQUARE), module)
