"""The optimiser's rules, once only words are left, held to making what the chip has."""

from __future__ import annotations

from lanewise.backend.vliw.prepare.missing_ops import MissingOps
from lanewise.backend.vliw.prepare.words import is_on_words
from lanewise.ir.nodes import Function, Inst
from lanewise.passes.context import PassContext
from lanewise.passes.rules import late
from lanewise.passes.rules.matcher import RuleSet
from lanewise.passes.rules.table import GENERAL
from lanewise.passes.simplify import Simplifier

# A select compares with zero for nothing, which beats the way that suits GCN.
_SIGN = """
s2f[32](once(smin(once(smax(fadd(a, 0.0), -1)), 1)))
    => select(flt(a, 0.0), -1.0, select[32](fle(a, 0.0), 0.0, 1.0))
"""
_LATE = RuleSet(_SIGN, late.FUSION, late.FIELDS)


def simplify_words(function: Function, context: PassContext) -> bool:
    return _rewrite(function, context, GENERAL)


def fuse_words(function: Function, context: PassContext) -> bool:
    return _rewrite(function, context, _LATE)


def _rewrite(function: Function, context: PassContext, rules: RuleSet) -> bool:
    missing = MissingOps(context.options.target)

    def is_native(inst: Inst) -> bool:
        return is_on_words(inst) and missing.may_stay(inst)

    return Simplifier(function, context, rules, is_native).run()
