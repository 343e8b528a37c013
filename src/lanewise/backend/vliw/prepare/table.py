"""The back end's passes on the IR, in order."""

from __future__ import annotations

from lanewise.backend.vliw.prepare.missing_ops import expand_missing_ops
from lanewise.backend.vliw.prepare.refusals import refuse_impossible
from lanewise.backend.vliw.prepare.tidy import fuse_words, simplify_words
from lanewise.backend.vliw.prepare.words import split_into_words
from lanewise.passes.driver import REQUIRED, Pass, Step, Then

# fmt: off
PREPARATION: tuple[Pass, ...] = (
    Pass("refuse", refuse_impossible, REQUIRED,
         "Names what no VLIW chip can run: recursion, and operations across a wave."),
    Pass("missing-ops", expand_missing_ops, REQUIRED,
         "Spells out the arithmetic that the chip has no instruction for."),
    Pass("words", split_into_words, REQUIRED,
         "Widens small integers to 32 bits, and splits 64-bit ones in two."),
    Pass("simplify-words", simplify_words, 1,
         "Applies the optimiser's rules to what is now spelled out."),
    Pass("fuse-words", fuse_words, 1,
         "Forms bit fields and funnel shifts again, where the chip has them."),
)
# fmt: on

_ARITHMETIC: tuple[Step, ...] = (
    "dead-code",
    "missing-ops",
    "words",
    "dead-code",
    "missing-ops",
    "simplify-words",
    "value-numbering",
    Then(["demanded-bits"], ["simplify-words", "value-numbering"]),
    "simplify-words",
    "fuse-words",
    "value-numbering",
    "missing-ops",
    "dead-code",
)
# These may also name the optimiser's passes.
STEPS: tuple[Step, ...] = ("refuse", *_ARITHMETIC)
