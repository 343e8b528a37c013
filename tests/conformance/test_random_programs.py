import pytest

from conformance.random_programs import runs
from conformance.random_programs.compare import Way, failures, ways_for
from conformance.random_programs.generator import generate
from conformance.random_programs.shrink import shrink
from lanewise.ir import ops
from lanewise.passes import pipeline
from lanewise.passes.driver import Pass
from tests.support import oracles

PROGRAMS = [generate(seed) for seed in range(24)]


@pytest.fixture(scope="module")
def opened():
    oracles.program("clang-22")
    return runs.open_programs(PROGRAMS)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_compiled_code_agrees_with_the_interpreter(program, opened):
    way = ways_for(program)[program.seed % 4 != 0]
    assert [str(failure) for failure in failures(program, opened, [way])] == []


def test_pocl_agrees_with_the_interpreter(opened):
    if not runs.has_pocl():
        oracles.missing("PoCL")
    program = next(program for program in PROGRAMS if program.is_portable)
    way = Way(ways_for(program)[0].options, runs.on_pocl)
    assert [str(failure) for failure in failures(program, opened, [way])] == []


def test_a_wrong_pass_is_named(opened, monkeypatch):
    def drop_stores(function, _):
        stores = [inst for inst in function.instructions() if inst.op is ops.STORE]
        for store in stores:
            store.erase()
        return bool(stores)

    name = next(name for name, entry in pipeline.PASSES.items() if "dead" in name)
    monkeypatch.setitem(pipeline.PASSES, name, Pass(name, drop_stores, 0, ""))
    failure, *_ = failures(PROGRAMS[0], opened, ways_for(PROGRAMS[0], back_end=False))
    assert f"the pass '{name}': wrong answer" in failure.message


def test_shrinking_keeps_only_what_the_failure_needs():
    tree = next(program.tree for program in PROGRAMS if "switch" in str(program.tree))
    before = len(str(tree))
    shrink(tree, lambda: "switch" in str(tree), lambda: False)
    assert str(tree).count("switch") == 1 and "mine[8]" not in str(tree)
    assert len(str(tree)) < before / 2


def test_a_seed_decides_its_program():
    assert str(generate(5).tree) == str(PROGRAMS[5].tree) != str(PROGRAMS[6].tree)
