"""The back end's passes on the IR, in order."""

from __future__ import annotations

from lanewise.backend.vliw.prepare.accesses import legalize_accesses
from lanewise.backend.vliw.prepare.acknowledgements import await_writes
from lanewise.backend.vliw.prepare.arrays import index_in_registers
from lanewise.backend.vliw.prepare.chains import shorten_chains
from lanewise.backend.vliw.prepare.derivatives import lower_derivatives
from lanewise.backend.vliw.prepare.handles import resolve_handles
from lanewise.backend.vliw.prepare.images import lower_images
from lanewise.backend.vliw.prepare.memory import lower_memory
from lanewise.backend.vliw.prepare.missing_ops import expand_missing_ops
from lanewise.backend.vliw.prepare.neighbours import share_centres
from lanewise.backend.vliw.prepare.private import place_variables
from lanewise.backend.vliw.prepare.refusals import refuse_impossible
from lanewise.backend.vliw.prepare.stages import lower_stage
from lanewise.backend.vliw.prepare.tidy import fuse_words, simplify_words
from lanewise.backend.vliw.prepare.words import split_into_words
from lanewise.passes.driver import REQUIRED, Pass, Step, Then

# fmt: off
PREPARATION: tuple[Pass, ...] = (
    Pass("refuse", refuse_impossible, REQUIRED,
         "Names what the chip cannot run, such as recursion and operations across a wave."),
    Pass("stage", lower_stage, REQUIRED,
         "Gives a vertex or pixel shader its interpolation, kills and exports."),
    Pass("slots", resolve_handles, REQUIRED,
         "Repeats an access for each buffer or image that it may pick as it runs."),
    Pass("legal-memory", legalize_accesses, REQUIRED,
         "Splits unaligned accesses, and turns atomics that the GPU lacks into loops."),
    Pass("indexed-arrays", index_in_registers, 1,
         "Keeps private arrays in registers, indexed through AR, instead of in scratch."),
    Pass("place-variables", place_variables, REQUIRED,
         "Lays out LDS and constant data, and puts the other private variables in scratch."),
    Pass("memory", lower_memory, REQUIRED,
         "Turns loads and stores into cached constants, vertex fetches, RAT writes and LDS ops."),
    Pass("images", lower_images, REQUIRED,
         "Puts each operand of a texture fetch in its channel, and projects cube directions."),
    Pass("derivatives", lower_derivatives, REQUIRED,
         "Takes derivatives four at a time, in the texture unit."),
    Pass("await-writes", await_writes, REQUIRED,
         "Waits for earlier writes before each fetch that may see them."),
    Pass("missing-ops", expand_missing_ops, REQUIRED,
         "Spells out the arithmetic that the chip has no instruction for."),
    Pass("words", split_into_words, REQUIRED,
         "Widens small integers to 32 bits, and splits 64-bit ones in two."),
    Pass("simplify-words", simplify_words, 1,
         "Applies the optimiser's rules to what is now spelled out."),
    Pass("neighbours", share_centres, 2,
         "Finds the addresses of a stencil from that of its centre."),
    Pass("fuse-words", fuse_words, 1,
         "Forms bit fields and funnel shifts again, where the chip has them."),
    Pass("chains", shorten_chains, 2,
         "Regroups a long chain of sums as a tree or a DOT4, where slots would else stay empty."),
)
# fmt: on

_MEMORY: tuple[Step, ...] = (
    "stage",
    Then(["slots"], ["dead-code"]),
    "legal-memory",
    "indexed-arrays",
    "place-variables",
    "memory",
    "images",
    "derivatives",
    "dead-code",
    "await-writes",
)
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
    Then(["neighbours"], ["value-numbering"]),
    "fuse-words",
    "value-numbering",
    "missing-ops",
    "dead-code",
    Then(["hoist"], ["value-numbering", "simplify-cfg"]),
    "chains",
)
# These may also name the optimiser's passes.
STEPS: tuple[Step, ...] = ("refuse", *_MEMORY, *_ARITHMETIC)
