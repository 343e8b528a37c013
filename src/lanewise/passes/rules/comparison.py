"""Integer comparisons and selects. A comparison with a constant is strict, or an equality."""

COMPARISONS = """
{ieq|ule|sle}(a, a) => true
{ine|ult|slt}(a, a) => false
ine(a[1], b) => xor(a, b)
ieq(a[1], b) => not(xor(a, b))
not(once({ieq|ine|ult|ule|slt|sle}(a, b))) => {ine|ieq|ule|ult|sle|slt}(b, a)
ule(a, C) => ult(a, C + 1) if C != a.mask
ule(C, a) => ult(C - 1, a) if C != 0
sle(a, C) => slt(a, C + 1) if C != a.mask >> 1
sle(C, a) => slt(C - 1, a) if C != 1 << a.width - 1
{slt|sle}(a, b) => {ult|ule}(a, b) if a.smin >= 0 and b.smin >= 0
ult(a, 1) => ieq(a, 0)
ult(0, a) => ine(a, 0)
{ieq|ine}(once(iadd(a, B)), C) => {ieq|ine}(a, C - B)
{ieq|ine}(once(xor(a, B)), C) => {ieq|ine}(a, C ^ B)
{ieq|ine}(once(isub(A, b)), C) => {ieq|ine}(b, A - C)
{ieq|ine}(once(not(a)), C) => {ieq|ine}(a, ~C)
{ieq|ine}(once(isub(a, b)), 0) => {ieq|ine}(a, b)
{ieq|ine}(once(xor(a, b)), 0) => {ieq|ine}(a, b)
{ieq|ine}(iadd(a, b), a) => {ieq|ine}(b, 0)
{ieq|ine}(iadd(a, b), iadd(a, c)) => {ieq|ine}(b, c)
{ieq|ine}(once(lshr(a, B)), 0) => {ult|ule}({a, 1 << B|1 << B, a}) if B < a.width
{ieq|ine}(once(and(once(lshr(a, B)), M)), 0) => {ieq|ine}(and(a, M << B), 0) if B < a.width
{ieq|ine}((m := and(a, C)), C) => {ine|ieq}(m, 0) if is_power(C)
{ieq|ine}(once(and(a, C)), 0) => {sle|slt}({0, a|a, 0}) if C == 1 << a.width - 1
ult(once(iadd.nuw(a, B)), C) => ult(a, C - B) if B <= C
ult(C, once(iadd.nuw(a, B))) => ult(C - B, a) if B <= C
ult(once(iadd(a, B)), C) => ult(a, C - B) if B <= C and a.umax + B <= a.mask
slt(once(iadd.nsw(a, B)), C) => slt(a, C - B)
    if -1 << a.width - 1 <= C.signed - B.signed < 1 << a.width - 1
slt(C, once(iadd.nsw(a, B))) => slt(C - B, a)
    if -1 << a.width - 1 <= C.signed - B.signed < 1 << a.width - 1
{slt|sle}(iadd.nsw(a, b), iadd.nsw(a, c)) => {slt|sle}(b, c)
{slt|sle}(a, iadd.nsw(a, b)) => {slt|sle}(0, b)
{slt|sle}(iadd.nsw(a, b), a) => {slt|sle}(b, 0)
slt(once(isub.nsw(a, b)), 0) => slt(a, b)
slt(0, once(isub.nsw(a, b))) => slt(b, a)
sle(a, once(iadd.nsw(b, -1))) => slt(a, b)
slt(once(iadd.nsw(a, -1)), b) => sle(a, b)
ult(once(lshr(a, B)), C) => ult(a, C << B) if B < a.width and C << B <= a.mask
ult(once(shl(a, B)), C) => ult(a, C + (1 << B) - 1 >> B) if B < a.width and a.umax << B <= a.mask
{ule|sle}({umin|smin}(a, b), a) => true
{ule|sle}(a, {umax|smax}(a, b)) => true
{ult|slt}(a, {umin|smin}(a, b)) => false
{ult|slt}({umax|smax}(a, b), a) => false
"""

# Two tests that become one.
COMBINATIONS = """
and({ult|slt|ieq}(a, b), {ule|sle|ine}(b, a)) => false
or({ult|slt|ieq}(a, b), {ule|sle|ine}(b, a)) => true
or({ult|slt}(a, b), ieq(a, b)) => {ule|sle}(a, b)
and({ule|sle}(a, b), ine(a, b)) => {ult|slt}(a, b)
or({ult|slt}(a, b), {ult|slt}(b, a)) => ine(a, b)
and(slt(-1, a), slt(a, b)) => ult(a, b) if b.smin >= 0
or(slt(a, 0), sle(b, a)) => ule(b, a) if b.smin >= 0
and(once({ult|slt}(B, a)), once({ult|slt}(a, C))) => ult(iadd(a, ~B), C - B - 1)
    if {B < C|B.signed < C.signed}
or(once({ult|slt}(a, B)), once({ult|slt}(C, a))) => ult(C - B, iadd(a, -B))
    if {B <= C|B.signed <= C.signed}
and({ult|slt}(a, B), {ult|slt}(a, C)) => {ult|slt}(a, {umin|smin}(B, C))
and({ult|slt}(B, a), {ult|slt}(C, a)) => {ult|slt}({umax|smax}(B, C), a)
or({ult|slt}(a, B), {ult|slt}(a, C)) => {ult|slt}(a, {umax|smax}(B, C))
or({ult|slt}(B, a), {ult|slt}(C, a)) => {ult|slt}({umin|smin}(B, C), a)
and(ieq(a, B), ieq(a, C)) => false if B != C
and((e := ieq(a, B)), ine(a, C)) => e if B != C
or(once(ieq(a, B)), once(ieq(a, C))) => ule(iadd(a, -B), 1) if C == B + 1
{or|and}(once({ieq|ine}(a, B)), once({ieq|ine}(a, C))) => {ieq|ine}(or(a, B ^ C), B ^ C ^ B & C)
    if is_power(B ^ C)
and(once(ine(a, B)), once(ine(a, C))) => ult(1, iadd(a, -B)) if C == B + 1
{and|or}(once({ieq|ine}(a[32], 0)), once({ieq|ine}(b[32], 0))) => {ieq|ine}(or(a, b), 0)
{or|and}(once(slt(a[32], 0)), once(slt(b[32], 0))) => slt({or|and}(a, b), 0)
and(once(slt(-1, a[32])), once(slt(-1, b[32]))) => slt(-1, or(a, b))
and(once({ult|slt}(a[32], c)), once({ult|slt}(b, c))) => {ult|slt}({umax|smax}(a, b), c)
or(once({ult|slt}(a[32], c)), once({ult|slt}(b, c))) => {ult|slt}({umin|smin}(a, b), c)
and(once({ule|sle}(c[32], a)), once({ule|sle}(c, b))) => {ule|sle}(c, {umin|smin}(a, b))
or(once({ule|sle}(c[32], a)), once({ule|sle}(c, b))) => {ule|sle}(c, {umax|smax}(a, b))
"""

SELECTS = """
select(true, a, b) => a
select(false, a, b) => b
select(c, a, a) => a
select(not(c), a, b) => select(c, b, a)
select(c, {true|c}, b[1]) => or(c, b)
select(c, a[1], {false|c}) => and(c, a)
select(c, (n := not(c)), b) => and(n, b)
select(c, a, (n := not(c))) => or(n, a)
select(c, not(b[1]), b) => xor(c, b)
select(c, false, b) => and(not(c), b)
select(c, a, true) => or(not(c), a)
select(c, select(c, a, b), d) => select(c, a, d)
select(c, a, select(c, b, d)) => select(c, a, d)
select(c, once(select(d, a, b)), b) => select(and(c, d), a, b)
select(c, a, once(select(d, a, b))) => select(or(c, d), a, b)
select(ieq(a, b), a, b) => b
select(ine(a, b), a, b) => a
select({ult|ule|slt|sle}(a, b), a, b) => {umin|umin|smin|smin}(a, b)
select({ult|ule|slt|sle}(a, b), b, a) => {umax|umax|smax|smax}(a, b)
select({ult|slt}(a, B), a, C) => {umin|smin}(a, C) if {B == C + 1|B.signed == C.signed + 1}
select({ult|slt}(a, B), C, a) => {umax|smax}(a, C) if {B == C + 1|B.signed == C.signed + 1}
select({ult|slt}(B, a), a, C) => {umax|smax}(a, C) if {C == B + 1|C.signed == B.signed + 1}
select({ult|slt}(B, a), C, a) => {umin|smin}(a, C) if {C == B + 1|C.signed == B.signed + 1}
select(sle(n, a), (m := iadd.nsw(n, -1)), a) => smin(a, m)
select(slt(a, n), a, (m := iadd.nsw(n, -1))) => smin(a, m)
select(sle(iadd.nsw(n, B), a), (m := iadd.nsw(n, C)), a) => smin(a, m) if B.signed == C.signed + 1
select(slt(a, B), B, once(smin(a, C))) => smin(smax(a, B), C) if B.signed <= C.signed
select(slt(C, a), C, once(smax(a, B))) => smin(smax(a, B), C) if B.signed <= C.signed
select(slt(B, a), once(smin(a, C)), B) => smin(smax(a, B), C) if B.signed <= C.signed
select(slt(a, C), isub(0, a), a) => iabs(a) if 0 <= C.signed <= 1
select(slt(C, a), a, isub(0, a)) => iabs(a) if -1 <= C.signed <= 0
select(ult(a, b), 0, once(isub(a, b))) => usub_sat(a, b) if a.width == 32
select({ult|ule}(b, a), once(isub(a, b)), 0) => usub_sat(a, b) if a.width == 32
select(ieq(a, 0), -1, (z := {clz|ctz}(a))) => z
select(ine(a, 0), (z := {clz|ctz}(a)), -1) => z
{or|xor|iadd}(select(c, a, 0), select(c, 0, b)) => select(c, a, b)
or(select(c, a, 0), select(not(c), b, 0)) => select(c, a, b)
select(c, 1, 0) => zext(c) if r.width > 1
select(c, -1, 0) => sext(c) if r.width > 1
select(c, once(iadd(a, 1)), a) => iadd(a, zext(c)) if a.width > 1
select(c, once({iadd|imul|and|or|xor}(a, b)), once({iadd|imul|and|or|xor}(a, d)))
    => {iadd|imul|and|or|xor}(a, select(c, b, d))
select(c, once({zext|sext}(a)), once({zext|sext}(b[a.width]))) => {zext|sext}(select(c, a, b))
select(c, once(ptradd(p, a)), once(ptradd(p, b))) => ptradd(p, select(c, a, b))
sext(once(slt(a[32], 0))) => ashr(a, 31) if r.width == 32
zext(once(slt(a[32], 0))) => lshr(a, 31) if r.width == 32
"""
