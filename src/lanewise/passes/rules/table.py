"""The rule sets."""

from lanewise.passes.rules import arithmetic, bitwise, comparison, floats, late, width
from lanewise.passes.rules.matcher import RuleSet

GENERAL = RuleSet(
    arithmetic.ADDITION,
    arithmetic.MULTIPLICATION,
    arithmetic.DIVISION,
    arithmetic.EXTREMES,
    bitwise.LOGIC,
    bitwise.SHIFTS,
    bitwise.FIELDS,
    width.BOOLEANS,
    comparison.COMPARISONS,
    comparison.COMBINATIONS,
    comparison.SELECTS,
    width.RESIZING,
    width.HALVES,
    width.NARROWING,
    floats.SIGNS,
    floats.ARITHMETIC,
    floats.REASSOCIATION,
    floats.DIVISION,
    floats.EXTREMES,
    floats.COMPARISONS,
    floats.CONVERSIONS,
)

LATE = RuleSet(late.FUSION, late.FIELDS)
