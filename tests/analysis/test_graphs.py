"""The analyses of a CFG, against plain searches of random graphs."""

import random

import pytest

from lanewise.analysis.bit_sets import spread_liveness
from lanewise.analysis.dominators import dominator_tree
from lanewise.ir.edges import add_edge, remove_edge
from lanewise.ir.nodes import Function

BLOCKS = range(12)


def reached(start, successors, stops):
    seen, pending = set(), [start]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            pending += [] if stops(node) else successors(node)
    return seen


@pytest.mark.parametrize("seed", range(20))
def test_a_value_is_live_where_a_path_reads_it_before_any_write(seed):
    rng = random.Random(seed)
    succs = [rng.sample(BLOCKS, rng.randrange(3)) for _ in BLOCKS]
    preds = [[source for source in BLOCKS if block in succs[source]] for block in BLOCKS]
    read, written = ([rng.getrandbits(8) & rng.getrandbits(8) for _ in BLOCKS] for _ in range(2))
    live_in = read.copy()
    spread_liveness(preds, written, live_in, [0] * len(BLOCKS))
    for block in BLOCKS:
        for bit in (1 << number for number in range(8)):
            ahead = reached(block, succs.__getitem__, lambda b, bit=bit: written[b] & bit)
            assert bool(live_in[block] & bit) == any(read[b] & bit for b in ahead)


@pytest.mark.parametrize("seed", range(5))
def test_the_kept_dominator_tree_follows_every_change_of_an_edge(seed):
    rng, function = random.Random(seed), Function("f")
    entry, *others = (function.new_block() for _ in BLOCKS)
    for _ in range(60):
        source, target = rng.choice(function.blocks), rng.choice(others)
        (remove_edge if target in source.succs else add_edge)(source, target)
        tree = dominator_tree(function)
        assert dominator_tree(function) is tree
        assert set(tree.order) == reached(entry, lambda b: b.succs, lambda b: False)
        for above in tree.order:
            around = reached(entry, lambda b: b.succs, lambda b, above=above: b is above)
            below = {block for block in tree.order if tree.dominates(above, block)}
            assert below == set(tree.order) - around | {above}
