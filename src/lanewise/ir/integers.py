"""Integer arithmetic on bit patterns, for the ops that take more than one Python operator."""


def signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


def quotient(a: int, b: int) -> int:
    """Rounds toward zero. Division by zero is unspecified in the IR; here it gives all ones."""
    if b == 0:
        return -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a: int, b: int) -> int:
    return a - quotient(a, b) * b


def clamp_signed(value: int, width: int) -> int:
    return max(-1 << width - 1, min((1 << width - 1) - 1, value))


def leading_zeros(bits: int, width: int) -> int:
    return width - bits.bit_length() if bits else -1


def trailing_zeros(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def reverse(bits: int, width: int) -> int:
    return int(f"{bits:0{width}b}"[::-1], 2)


def unsigned_field(bits: int, offset: int, count: int) -> int:
    return bits >> offset % 32 & (1 << count % 32) - 1


def signed_field(bits: int, offset: int, count: int) -> int:
    field = unsigned_field(signed(bits, 32), offset, count)
    return signed(field, count % 32) if count % 32 else 0


def byte_dot(a: int, b: int, is_signed: bool) -> int:
    field = signed_field if is_signed else unsigned_field
    return sum(field(a, at, 8) * field(b, at, 8) for at in range(0, 32, 8))
