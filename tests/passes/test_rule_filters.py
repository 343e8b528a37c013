"""The quick looks that spare a rule its compilation never turn its own pattern away."""

import pytest

from lanewise.ir import ops
from lanewise.ir.nodes import Inst, const
from lanewise.passes.rules.matcher import Rule, _may_have_shape
from lanewise.passes.rules.table import GENERAL, LATE
from tests.support.rules import instantiate, typings


def leaf(type, is_constant):
    return const(type, 1) if is_constant else Inst(ops.PARAMETER, type)


@pytest.mark.parametrize("rules", [GENERAL, LATE], ids=["general", "late"])
def test_each_rule_is_offered_its_own_pattern_either_way_round(rules):
    for text in (text for texts in rules.by_root.values() for text in texts):
        rule = Rule(text)
        root = instantiate(rule, next(typings(rule)), leaf)
        for _ in range(1 + root.op.commutative):
            assert text in [candidate.text for candidate in rules.candidates(root)]
            assert _may_have_shape(root, rule.pattern), text
            root.args[:2] = root.args[1::-1]
