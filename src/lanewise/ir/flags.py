"""What the source language allows or promises for one instruction.

Flags are plain bits, since `enum.Flag` is too slow for the optimiser's inner loops. Each is a
licence, so two instructions that merge keep the flags they share.
"""

from typing import Final

NO_NAN: Final = 1 << 0
NO_INF: Final = 1 << 1
NO_SIGNED_ZERO: Final = 1 << 2
CONTRACT: Final = 1 << 3  # A multiply and an add that both have it may fuse.
REASSOCIATE: Final = 1 << 4
RECIPROCAL: Final = 1 << 5  # x / y may be x * (1 / y).
FEW_ULP: Final = 1 << 6  # fdiv and sqrt may be 2.5 ULP off, but must cover the whole range.
APPROXIMATE: Final = 1 << 7  # The bare hardware approximation will do.
NO_UNSIGNED_WRAP: Final = 1 << 8
NO_SIGNED_WRAP: Final = 1 << 9
INVARIANT: Final = 1 << 10  # On a load: nothing writes this memory during the dispatch.

FAST_MATH: Final = (
    NO_NAN | NO_INF | NO_SIGNED_ZERO | CONTRACT | REASSOCIATE | RECIPROCAL | FEW_ULP | APPROXIMATE
)
# These are about the precision of one operation, which `precise` does not change.
PRECISION: Final = RECIPROCAL | FEW_ULP | APPROXIMATE

FLAG_NAMES: Final = {
    NO_NAN: "nnan",
    NO_INF: "ninf",
    NO_SIGNED_ZERO: "nsz",
    CONTRACT: "contract",
    REASSOCIATE: "reassoc",
    RECIPROCAL: "recip",
    FEW_ULP: "fewulp",
    APPROXIMATE: "approx",
    NO_UNSIGNED_WRAP: "nuw",
    NO_SIGNED_WRAP: "nsw",
    INVARIANT: "invariant",
}
