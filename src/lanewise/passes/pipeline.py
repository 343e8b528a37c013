"""The optimiser: what each pass is for, and the order in which they run."""

from __future__ import annotations

from lanewise.ir.nodes import Module
from lanewise.passes.address_spaces import infer_address_spaces
from lanewise.passes.addresses import fold_offsets
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.dead_stores import remove_dead_stores
from lanewise.passes.demanded_bits import trim_bits
from lanewise.passes.driver import REQUIRED, Driver, Observer, OnModule, Pass, Step, Then
from lanewise.passes.flatten import flatten
from lanewise.passes.forwarding import forward_loads
from lanewise.passes.gather_constants import gather_constants
from lanewise.passes.hoist import hoist_invariants
from lanewise.passes.inline import inline
from lanewise.passes.interface_usage import drop_unused
from lanewise.passes.invariance import explain_aliased_loads, mark_invariant
from lanewise.passes.irreducible import make_reducible
from lanewise.passes.jump_threading import thread_jumps
from lanewise.passes.lower_arithmetic import lower_arithmetic
from lanewise.passes.merge_arms import hoist_common, sink_common
from lanewise.passes.options import CompileOptions
from lanewise.passes.preamble import extract_preamble
from lanewise.passes.private_arrays import lower_private_arrays
from lanewise.passes.reassociate import reassociate
from lanewise.passes.rematerialize import rematerialize
from lanewise.passes.rotate import rotate_loops
from lanewise.passes.simplify import fuse_operations, simplify, simplify_lowered
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.passes.sink import sink
from lanewise.passes.sroa import sroa
from lanewise.passes.strength_reduction import reduce_strength
from lanewise.passes.structure import duplicate_shared_sides
from lanewise.passes.uniform_atomics import combine_uniform_atomics
from lanewise.passes.unroll import unroll_fully, unroll_partly
from lanewise.passes.value_numbering import number_values
from lanewise.passes.vectorize import vectorize

# fmt: off
_TABLE = (
    Pass("simplify-cfg", simplify_cfg, REQUIRED,
         "Removes constant branches and empty blocks, and joins blocks that run in a row."),
    Pass("sroa", sroa, REQUIRED,
         "Turns local variables, and the fields of local structs and arrays, into SSA values."),
    Pass("reducible", make_reducible, REQUIRED,
         "Gives a single entry to each loop that a goto can enter in the middle."),
    Pass("inline", OnModule(inline), REQUIRED,
         "Replaces calls with the code of the functions that they call."),
    Pass("address-spaces", infer_address_spaces, REQUIRED,
         "Works out whether each generic pointer is global, shared or private."),
    Pass("dead-code", remove_dead_code, REQUIRED,
         "Removes instructions whose results nothing needs."),
    Pass("invariant-loads", mark_invariant, REQUIRED,
         "Marks the loads from memory that nothing in the dispatch writes."),
    Pass("simplify", simplify, 1,
         "Folds constants, and rewrites arithmetic into cheaper forms by a table of rules."),
    Pass("value-numbering", number_values, 1,
         "Computes each value once, using what the branches above it have established."),
    Pass("hoist-common", hoist_common, 2,
         "Moves what both arms of a branch compute above the branch."),
    Pass("sink-common", sink_common, 2,
         "Moves what all arms of a branch end with below their join."),
    Pass("demanded-bits", trim_bits, 1,
         "Drops work on bits that nothing reads, and narrows 64-bit loops to 32 bits."),
    Pass("thread-jumps", thread_jumps, 1,
         "Skips a branch on the paths where its outcome is already known."),
    Pass("forward-loads", forward_loads, 1,
         "Reuses the value of an earlier load or store instead of loading again."),
    Pass("flatten", flatten, 1,
         "Replaces small branches with selects, and merges chained conditions."),
    Pass("unroll", unroll_fully, 2,
         "Replaces a loop of known count with a copy of its body for each iteration."),
    Pass("private-arrays", lower_private_arrays, 1,
         "Turns arrays that are indexed at run time into selects or constant data."),
    Pass("partial-unroll", unroll_partly, 2,
         "Repeats the body of a long loop of known count, so that it is tested less often."),
    Pass("rotate-loops", rotate_loops, 2,
         "Moves a loop's test to its end, which saves a jump in each iteration."),
    Pass("uniform-atomics", combine_uniform_atomics, 2,
         "Combines a wave's atomics on one address into a single atomic by one lane."),
    Pass("dead-stores", remove_dead_stores, 1,
         "Removes stores that nothing can read."),
    Pass("lower-arithmetic", lower_arithmetic, REQUIRED,
         "Expands the arithmetic that the GPU has no instruction for, such as division."),
    Pass("simplify-lowered", simplify_lowered, 1,
         "Applies the rules again, making only instructions that the GPU has."),
    Pass("fold-offsets", fold_offsets, 1,
         "Moves constants out of addresses into the offset fields of loads and stores."),
    Pass("reassociate", reassociate, 2,
         "Regroups sums and products, so that more of them is constant, shared or invariant."),
    Pass("gather-constants", gather_constants, 2,
         "Brings loads of neighbouring constants into one block, so that they can merge."),
    Pass("vectorize", vectorize, 1,
         "Merges loads and stores of neighbouring addresses into wide ones."),
    Pass("fuse", fuse_operations, 1,
         "Fuses several operations into one, such as a multiply and an add."),
    Pass("hoist", hoist_invariants, 2,
         "Moves what a loop does not change out of it, while there are registers to spare."),
    Pass("reduce-strength", reduce_strength, 2,
         "Steps an address through a loop by addition, instead of working it out each time."),
    Pass("structure", duplicate_shared_sides, 2,
         "Copies a tiny block that several divergent branches share, so that they nest."),
    Pass("sink", sink, 2,
         "Moves instructions down into the branches that use them."),
    Pass("rematerialize", rematerialize, 2,
         "Computes cheap values again at their uses, where keeping them would cost a wave."),
    Pass("aliased-loads", explain_aliased_loads, 1,
         "Points out the uniform loads that possible aliasing keeps from the scalar cache."),
    Pass("drop-unused", OnModule(drop_unused), REQUIRED,
         "Drops unused variables, and marks the bindings that need not be supplied."),
)
# fmt: on
PASSES = {entry.name: entry for entry in _TABLE}

_FOLD: tuple[Step, ...] = ("simplify", "dead-code", "simplify-cfg", "value-numbering")
_CLEAN: tuple[Step, ...] = (
    *_FOLD,
    Then(["sroa", "forward-loads", "thread-jumps"], _FOLD, rounds=3),
    "simplify",
    "dead-code",
    "simplify-cfg",
)

# A pass is skipped for a function that has not changed since it last ran there.
_SHAPE: tuple[Step, ...] = (
    # Make the program one that the back end can take.
    "simplify-cfg",
    "sroa",
    "reducible",
    "inline",
    "sroa",
    Then(["address-spaces"], ["dead-code", "sroa"], rounds=8),
    "dead-code",
    "invariant-loads",
    # Improve its structure.
    *_CLEAN,
    Then(["hoist-common", "sink-common", "demanded-bits", "flatten"], _CLEAN),
    Then(["unroll"], [*_CLEAN, Then(["flatten"], _CLEAN)], rounds=3),
    Then(["private-arrays"], _CLEAN, rounds=2),
    Then(["partial-unroll", "rotate-loops", "dead-stores", "invariant-loads", "flatten"], _CLEAN),
)
_FIT_TO_MACHINE: tuple[Step, ...] = (
    "uniform-atomics",
    "lower-arithmetic",
    "demanded-bits",
    "simplify-lowered",
    "fold-offsets",
    "value-numbering",
    "dead-code",
    Then(["reassociate"], ["value-numbering"]),
    "hoist-common",
    Then(["gather-constants"], ["value-numbering"]),
    Then(["vectorize"], ["fold-offsets"]),
    "simplify-lowered",
    "fuse",
    "value-numbering",
    "dead-code",
    Then(["hoist"], ["value-numbering"]),
    Then(["reduce-strength"], ["lower-arithmetic", "simplify-lowered", "fuse", "dead-code"]),
    "structure",
    "sink",
    "rematerialize",
    "simplify-cfg",
    "aliased-loads",
    "drop-unused",
)


def optimize(module: Module, options: CompileOptions, observer: Observer | None = None) -> None:
    module.flush_denormals |= options.target.vliw is not None  # These chips have no other mode.
    driver = Driver(PASSES, PassContext(module, options), observer)
    driver.verify()
    driver.run((*_SHAPE, *_FIT_TO_MACHINE))


def split_preamble(module: Module, options: CompileOptions) -> Module | None:
    """Move the work that a whole dispatch shares into a one-lane kernel, if there is enough.

    Both modules are then compiled as any other, and share the buffer `PREAMBLE_BINDING`.
    """
    Driver(PASSES, PassContext(module, options)).run(_SHAPE)
    return extract_preamble(module)
