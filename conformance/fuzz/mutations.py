"""Changes that keep most of a file's structure, so that they get past its first checks."""

import random
import re

_TOKEN = re.compile(rb"[A-Za-z_][\w.]*|\d[\w.]*|\s+|.", re.DOTALL)
_EDGES = [0, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 63, 64, 65, 128, 255, 256, 1024, 65535, 65536]
_EDGES += [1 << 24, (1 << 31) - 1, 1 << 31, (1 << 32) - 1]
_NUMBERS = [b"%d" % number for number in (*_EDGES, -1, 1 << 32, 1 << 63, 1 << 64, 10**30)]
_NUMBERS += [b"0.5", b"1e999", b"-0.0", b"0x", b"09", b"9" * 5000, "²".encode(), "٣".encode()]
_NUMBERS += [b"null", b"[]", b'""', b'"\\ud800"', b'"\\x"']


def mutate_text(data: bytes, other: bytes, rng: random.Random) -> bytes:
    """Move a line, or change a token for one of its own kind from either file."""
    if rng.random() < 0.3:
        lines = data.split(b"\n")
        at = rng.randrange(len(lines))
        donor = rng.choice([lines, other.split(b"\n")])
        lines[at : at + rng.randrange(2)] = [rng.choice(donor)] * rng.randrange(2)
        return b"\n".join(lines)
    tokens = _TOKEN.findall(data) or [b"0"]
    donor = rng.choice([tokens, _TOKEN.findall(other) or tokens])
    words = [at for at, token in enumerate(tokens) if token[:1].isalnum()]
    if not words or rng.random() < 0.15:
        at, start = rng.randrange(len(tokens)), rng.randrange(len(donor))
        repeats = rng.choice([1] * 15 + [1500])  # Deep nesting and long chains.
        tokens[at : at + rng.randrange(4)] = donor[start : start + rng.randrange(4)] * repeats
        return b"".join(tokens)
    at = rng.choice(words)
    is_number = tokens[at][:1].isdigit()
    alike = [it for it in donor if it[:1].isalnum() and it[:1].isdigit() == is_number]
    if alike and rng.random() < (0.5 if is_number else 0.9):
        tokens[at] = rng.choice(alike)
    else:
        tokens[at] = re.match(rb"[A-Za-z_]*", tokens[at])[0] + rng.choice(_NUMBERS)
    return b"".join(tokens)


def mutate_binary(data: bytes, other: bytes, rng: random.Random) -> bytes:
    """Change a bit, a byte or a word in place, since these formats are full of offsets."""
    changed = bytearray(data.ljust(4, b"\0"))
    at = rng.randrange(len(changed))
    start = rng.randrange(len(changed) // 4) * 4
    word = int.from_bytes(changed[start : start + 4], "little")
    donor = rng.choice([data, data, other])
    source = rng.randrange(len(donor) // 4 + 1) * 4
    match rng.randrange(6):
        case 0 | 1:
            changed[at] ^= 1 << rng.randrange(8)
        case 2:
            changed[at] = rng.randrange(256)
        case 3:
            word += rng.randint(-8, 8)
        case 4:
            word = rng.choice(_EDGES)
        case 5:
            word = int.from_bytes(donor[source : source + 4], "little")
    if changed == data:
        changed[start : start + 4] = (word & 0xFFFFFFFF).to_bytes(4, "little")
    return bytes(changed)
