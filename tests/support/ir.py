"""Parse IR, run it in the interpreter, and check that a transformation keeps its behaviour."""

import copy
import random
import struct

from lanewise.analysis.verify import verify_module
from lanewise.interface import Dimension, Kind
from lanewise.ir.interpreter import Image, interpret
from lanewise.ir.text import HEADER, format_module, parse_module

BUFFER_WORDS = 1024
_AXES = {Dimension.BUFFER: 1, Dimension.D1: 1, Dimension.D2: 2, Dimension.D3: 3, Dimension.CUBE: 3}


def parse(text):
    """A verified module. The header may be left out."""
    module = parse_module(text if HEADER in text else f"{HEADER}\n{text}", "test.lwir")
    verify_module(module)
    return module


def pack_words(words):
    return bytearray(b"".join((word & 0xFFFFFFFF).to_bytes(4, "little") for word in words))


def unpack_words(data):
    return [word for (word,) in struct.iter_unpack("<I", data)]


def seeded_arguments(module, seed=0):
    """Data for every binding. Values are below 16, so that they can be trip counts or indices."""
    rng = random.Random(seed)

    def word():
        real = struct.unpack("<I", struct.pack("<f", rng.uniform(-8, 8)))[0]
        return rng.choice([rng.randrange(16), rng.randrange(16), real, rng.getrandbits(32)])

    def one(binding):
        if binding.kind is Kind.VALUE:
            return bytes(pack_words(rng.randrange(16) for _ in range(binding.size)))[: binding.size]
        if binding.kind is Kind.LOCAL_POINTER:
            return 4 * BUFFER_WORDS
        if binding.kind in (Kind.IMAGE, Kind.SAMPLED_IMAGE, Kind.TYPED_BUFFER):
            axes = 1 if binding.kind is Kind.TYPED_BUFFER else 2
            if binding.image:
                axes = min(_AXES[binding.image.dimension] + binding.image.arrayed, 3)
            return Image((8,) * axes, [[word() for _ in range(4)] for _ in range(8**axes)])
        return pack_words(word() for _ in range(BUFFER_WORDS))

    return {
        b.name: one(b) if b.count is None else [one(b) for _ in range(max(b.count, 4))]
        for b in module.interface.bindings
    }


def run(module, arguments=None, seed=0, **dispatch):
    """Every argument's contents afterwards. Those not given are seeded; the given are copied."""
    bound = seeded_arguments(module, seed) | copy.deepcopy(arguments or {})
    interpret(module, bound, **dispatch)
    return bound


def assert_same_behaviour(before, after, arguments=None, seeds=2, **dispatch):
    for seed in range(seeds):
        bound = seeded_arguments(before, seed) | (arguments or {})
        expected, found = run(before, bound, **dispatch), run(after, bound, **dispatch)
        changed = [name for name in bound if expected[name] != found[name]]
        assert not changed, f"{changed} changed with seed {seed}:\n{format_module(after)}"


def check_pass(text, transform, **options):
    """The module after `transform(module)`, which must be valid and behave as before."""
    module = parse(text)
    transform(module)
    verify_module(module)
    assert_same_behaviour(parse(text), module, **options)
    return module
