"""Integer arithmetic. Constants gather on the right, and subtracting one becomes adding."""

ADDITION = """
iadd(a, 0) => a
isub(a, 0) => a
isub(a, a) => 0
{iadd|isub}(a[1], b) => xor(a, b)
isub.nsw(a, C) => iadd.nsw(a, -C) if C != 1 << a.width - 1
isub(a, C) => iadd(a, -C)
iadd.nuw(iadd.nuw(a, B), C) => iadd.nuw(a, B + C)
iadd.nsw(iadd.nsw(a, B), C) => iadd.nsw(a, B + C)
    if -1 << a.width - 1 <= B.signed + C.signed < 1 << a.width - 1
iadd(iadd(a, B), C) => iadd(a, B + C)
iadd(isub(A, b), C) => isub(A + C, b)
isub(A, iadd(b, C)) => isub(A - C, b)
isub(A, isub(B, c)) => iadd(c, A - B)
iadd(once(or(a, B)), C) => iadd(a, B + C) if B & ~a.zeros == 0
iadd(not(a), C) => isub(C - 1, a)
isub(A, not(b)) => iadd(b, A + 1)
isub(-1, a) => not(a)
iadd.nsw(a, isub.nsw(0, b)) => isub.nsw(a, b)
iadd(a, isub(0, b)) => isub(a, b)
isub(a, isub(0, b)) => iadd(a, b)
isub(0, once(isub(a, b))) => isub(b, a)
iadd(isub(a, b), b) => a
isub(iadd(a, b), b) => a
isub(a, isub(a, b)) => b
isub(a, iadd(a, b)) => isub(0, b)
isub(isub(a, b), a) => isub(0, b)
isub(iadd(a, b), iadd(a, c)) => isub(b, c)
isub(isub(a, b), isub(a, c)) => isub(c, b)
iadd(isub(a, b), isub(b, c)) => isub(a, c)
iadd(a, a) => shl(a, 1) if a.width > 1
isub(a, and(a, C)) => and(a, ~C)
iadd(and(a, B), and(a, C)) => and(a, B | C) if B & C == 0
iadd(a, once(sext(c[1]))) => isub(a, zext(c))
isub(0, zext(c[1])) => sext(c)
{iadd|isub}(once(shl(a, c)), once(shl(b, c))) => shl({iadd|isub}(a, b), c) if a.width == 32
ptradd(p, 0) => p
"""

MULTIPLICATION = """
imul(a, 1) => a
imul(a, -1) => isub(0, a)
imul(a[1], b) => and(a, b)
imul.nsw.nuw(a, C) => shl.nsw.nuw(a, bit_length(C) - 1) if is_power(C.signed)
imul.nsw(a, C) => shl.nsw(a, bit_length(C) - 1) if is_power(C.signed)
imul.nuw(a, C) => shl.nuw(a, bit_length(C) - 1) if is_power(C)
imul(a, C) => shl(a, bit_length(C) - 1) if is_power(C)
imul.nsw(imul.nsw(a, B), C) => imul.nsw(a, B * C)
    if B.signed > 0 and C.signed > 0 and B * C < 1 << a.width - 1
imul(imul(a, B), C) => imul(a, B * C)
imul(once(shl(a, B)), C) => imul(a, C << B) if B < a.width and a.width <= 32
shl(once(imul(a, B)), C) => imul(a, B << C) if C < a.width and a.width <= 32
imul(isub(0, a), C) => imul(a, -C)
imul(a, once(shl(1, b))) => shl(a, b)
imul(a, zext(c[1])) => select(c, a, 0)
iadd(once(imul(a, B)), a) => imul(a, B + 1)
iadd(once(imul(a, B)), once(imul(a, C))) => imul(a, B + C)
{iadd|isub}(once(imul(a, b)), once(imul(a, c))) => imul(a, {iadd|isub}(b, c))
umulhi(a, C) => lshr(a, a.width + 1 - bit_length(C)) if is_power(C) and C > 1
"""

DIVISION = """
{udiv|sdiv}(a, 1) => a
sdiv(a, -1) => isub(0, a)
srem(a, C) => 0 if C.signed == 1 or C.signed == -1
udiv(a, C) => lshr(a, bit_length(C) - 1) if is_power(C)
urem(a, C) => and(a, C - 1) if is_power(C)
udiv(a, shl(1, b)) => lshr(a, b)
urem(a, (p := shl(1, b))) => and(a, iadd(p, -1))
urem(a, b) => a if a.umax < b.umin
{sdiv|srem}(a, b) => {udiv|urem}(a, b) if a.smin >= 0 and b.smin >= 0
udiv(udiv(a, B), C) => udiv(a, B * C) if 0 < B * C <= a.mask
udiv(imul.nuw(a, B), B) => a if B != 0
sdiv(imul.nsw(a, B), B) => a if B != 0
isub(a, once(imul(udiv(a, b), b))) => urem(a, b)
iadd(imul({udiv|sdiv}(a, b), b), {urem|srem}(a, b)) => a
sdiv(a, C) => ashr(a, bit_length(C) - 1) if is_power(C.signed) and C - 1 & ~a.zeros == 0
{ieq|ine}(once(srem(a, C)), 0) => {ieq|ine}(and(a, C - 1), 0) if is_power(C)
"""

EXTREMES = """
{umin|umax|smin|smax}(a, a) => a
{umin|umax}(a, b) => {a|b} if a.umax <= b.umin
{smin|smax}(a, b) => {a|b} if a.smax <= b.smin
{umin|umax|smin|smax}({umin|umax|smin|smax}(a, B), C)
    => {umin|umax|smin|smax}(a, {umin|umax|smin|smax}(B, C))
{umin|umax|smin|smax}((m := {umin|umax|smin|smax}(a, b)), a) => m
{umin|umax|smin|smax}({umax|umin|smax|smin}(a, b), a) => a
smax(a, isub(0, a)) => iabs(a)
iabs(a) => a if a.smin >= 0
iabs({iabs(a)|isub(0, a)}) => iabs(a)
{uadd_sat|usub_sat|sadd_sat|ssub_sat}(a, 0) => a
uadd_sat(a, b) => iadd.nuw(a, b) if a.umax + b.umax <= a.mask
usub_sat(a, b) => isub.nuw(a, b) if a.umin >= b.umax
isub(once(umax(a, b)), b) => usub_sat(a, b)
isub(a, once(umin(a, b))) => usub_sat(a, b)
"""
