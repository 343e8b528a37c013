import random

from lanewise.report.explain.changes import Edit, edits_between


def apply(old, edits):
    new, at = [], 0
    for keep, drop, add in edits:
        new += old[at : at + keep] + add
        at += keep + drop
    return new + old[at:]


def test_edits_turn_any_listing_into_any_other():
    rng = random.Random(5)
    for _ in range(500):
        old, new = (rng.choices(range(rng.randint(1, 30)), k=rng.randrange(25)) for _ in range(2))
        assert apply(old, edits_between(old, new)) == new


def test_a_moved_line_leaves_the_others_alone():
    old = list(range(1000))
    new = [*old[:10], 900, *old[10:900], *old[901:]]
    assert edits_between(old, new) == [Edit(10, 0, [900]), Edit(890, 1, [])]


def test_repeated_lines_between_unique_ones_are_kept():
    assert edits_between([7, 1, 0, 0, 2, 8], [9, 1, 0, 0, 2]) == [Edit(0, 1, [9]), Edit(4, 1, [])]
