"""Logic, on booleans and on words, then shifts and bit fields. Masks go outside shifts."""

LOGIC = """
{and|or}(a, a) => a
xor(a, a) => 0
{or|xor}(a, 0) => a
and(a, -1) => a
and(a, 0) => 0
or(a, -1) => -1
xor(a, -1) => not(a)
not(not(a)) => a
and(a, not(a)) => 0
{or|xor}(a, not(a)) => -1
and(a, b) => a if a.width > 1 and a.zeros | b.ones == a.mask
or(a, b) => a if a.width > 1 and a.ones | b.zeros == a.mask
{and|or|xor}({and|or|xor}(a, B), C) => {and|or|xor}(a, {and|or|xor}(B, C))
{and|or}((m := {and|or}(a, b)), a) => m
{and|or}({or|and}(a, b), a) => a
{and|or}({or|and}(not(a), b), a) => {and|or}(a, b)
{and|or}({or|and}(a, b), (n := not(a))) => {and|or}(n, b)
{and|or}({and|or}(not(a), b), a) => {0|-1}
{and|or}({and|or}(a, b), not(a)) => {0|-1}
xor(xor(a, b), a) => b
xor(not(a), not(b)) => xor(a, b)
xor(not(a), C) => xor(a, ~C)
not(once(xor(a, C))) => xor(a, ~C)
{and|or}(once(not(a)), once(not(b))) => not({or|and}(a, b))
not(once({and|or}(not(a), b))) => {or|and}(a, not(b))
or(and(a, b), and(a, not(b))) => a
{or|xor}(once(and(a, b)), once(and(a, c))) => and(a, {or|xor}(b, c))
and(once(or(a, b)), once(or(a, c))) => or(a, and(b, c))
or(once(and(a, not(b))), once(and(not(a), b))) => xor(a, b)
and({or|xor|iadd}(a, b), C) => and(a, C) if (1 << bit_length(C)) - 1 & ~b.zeros == 0
and({or|xor}(a, b), C) => and(a, C) if C & ~b.zeros == 0
and(a, once(sext(c[1]))) => select(c, a, 0)
and(sext(c[1]), C) => select(c, C, 0)
bit_select(m, a, a) => a
bit_select({0|-1}, a, b) => {b|a}
bit_select(m, a, 0) => and(m, a)
bit_select(M, 0, b) => and(b, ~M)
bit_select(not(m), a, b) => bit_select(m, b, a)
bit_reverse(bit_reverse(a)) => a
popcount(bit_reverse(a)) => popcount(a)
"""

SHIFTS = """
{shl|lshr|ashr}(a, 0) => a
{shl|lshr|ashr}(a, C) => {shl|lshr|ashr}(a, C & a.width - 1) if C >= a.width
{shl|lshr|ashr}(a, and(b, C)) => {shl|lshr|ashr}(a, b) if a.width - 1 & ~C == 0
ashr(a, b) => lshr(a, b) if a.smin >= 0
shl.nsw(shl.nsw(a, B), C) => shl.nsw(a, B + C) if B + C < a.width
{shl|lshr|ashr}({shl|lshr|ashr}(a, B), C) => {shl|lshr|ashr}(a, B + C) if B + C < a.width
ashr(ashr(a, B), C) => ashr(a, a.width - 1) if B < a.width and C < a.width and B + C >= a.width
lshr(shl.nuw(a, B), B) => a
ashr(shl.nsw(a, B), B) => a
ashr(shl(a, B), B) => a
    if B < a.width and -1 << a.width - 1 <= a.smin << B and a.smax << B < 1 << a.width - 1
lshr(shl(a, B), B) => and(a, a.mask >> B) if B < a.width
lshr(shl(a, B), C) => shl(a, B - C) if C < B < a.width and a.umax << B <= a.mask
lshr(shl(a, B), C) => lshr(a, C - B) if B < C < a.width and a.umax << B <= a.mask
shl({lshr|ashr}(a, B), B) => and(a, -1 << B) if B < a.width
shl(lshr(a, B), C) => shl(a, C - B) if B < C < a.width and (1 << B) - 1 & ~a.zeros == 0
shl(lshr(a, B), C) => lshr(a, B - C) if C < B < a.width and (1 << B) - 1 & ~a.zeros == 0
lshr(once(and(a, M)), B) => and(lshr(a, B), M >> B) if B < a.width
shl(once(and(once(lshr(a, B)), M)), B) => and(a, M << B) if B < a.width
and(once(shl(once(lshr(a, B)), C)), M) => and({lshr|shl}(a, {B - C|C - B}), M)
    if {C < B|B < C} < a.width and M & (1 << C) - 1 == 0
and(once(lshr(a, iadd(b, C))), M) => and(lshr(lshr(a, b), C), M) if b.umax + C < a.width
shl(once(lshr(a, iadd(b, C))), D) => shl(lshr(lshr(a, b), C), D) if b.umax + C < a.width
shl(once(and(once(shl(a, B)), M)), C) => and(shl(a, B + C), M << C) if B + C < a.width
lshr(ashr(a, b), C) => lshr(a, C) if C == a.width - 1
and(ashr(a, B), M) => and(lshr(a, B), M) if B < a.width and M & ~(a.mask >> B) == 0
lshr({or|xor}(a, b), C) => lshr(a, C) if C < a.width and b.umax >> C == 0
lshr(iadd(a, b), C) => lshr(a, C)
    if C < a.width and b.umax + ((1 << C) - 1 & ~a.zeros) >> C == 0
shl({or|xor|iadd}(a, b), C) => shl(a, C) if C < a.width and a.mask >> C & ~b.zeros == 0
{and|or|xor}(once(shl(a, c)), once(shl(b, c))) => shl({and|or|xor}(a, b), c)
{and|or|xor}(once(lshr(a, c)), once(lshr(b, c))) => lshr({and|or|xor}(a, b), c)
{shl|lshr}(zext(c[1]), C) => select(c, {shl|lshr}(1, C), 0)
"""

# Constant fields are taken apart so that the rules above see into them. `late` puts them back.
FIELDS = """
ubfe(a, B, C) => and(lshr(a, B), (1 << (C & 31)) - 1)
sbfe(a, b, 0) => 0
sbfe(a, B, C) => ashr(a, B) if B < 32 and C < 32 and B + C >= 32
sbfe(a, 0, C) => a if 0 < C < 32 and -1 << C - 1 <= a.smin and a.smax < 1 << C - 1
sbfe({lshr|ashr}(a, B), 0, C) => sbfe(a, B, C) if B < 32 and C <= 32 - B
sbfe(and(a, M), 0, C) => sbfe(a, 0, C) if C < 32 and (1 << C) - 1 & ~M == 0
funnel_right(a, b, 0) => b
funnel_right(0, b, c) => lshr(b, c)
"""
