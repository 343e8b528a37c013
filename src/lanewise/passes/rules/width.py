"""Extensions, truncations and halves. Work moves to 32 bits, from above and from below."""

RESIZING = """
zext(zext(a)) => zext(a)
sext({sext|zext}(a)) => {sext|zext}(a)
sext(a) => zext(a) if a.width > 1 and a.smin >= 0
trunc(trunc(a)) => trunc(a)
trunc({zext|sext}(a)) => a if r.width == a.width
trunc({zext|sext}(a)) => {zext|sext}(a) if r.width > a.width
trunc({zext|sext}(a)) => trunc(a) if r.width < a.width
trunc[1](a) => ine(and(a, 1), 0)
zext((t := trunc(a[r.width]))) => a if a.umax <= t.mask
zext((t := trunc(a[r.width]))) => and(a, t.mask) if r.width <= 32
sext((t := trunc(a[r.width]))) => a if -1 << t.width - 1 <= a.smin and a.smax < 1 << t.width - 1
sext[32]((t := trunc(a[32]))) => sbfe(a, 0, t.width)
zext[32]((t := trunc(a[16]))) => and(zext(a), t.mask)
sext[32](trunc[8](a[16])) => sbfe(zext(a), 0, 8)
{zext|sext}[32](high(a[32])) => {lshr|ashr}(a, 16)
{zext|sext}[32](high(a[16])) => {lshr|ashr}({zext|sext}(a), 8)
zext[32](once({and|or|xor}(a, C))) => {and|or|xor}(zext(a), C) if a.width > 1
zext[32](once({and|or|xor}(a, once((t := trunc(b[32]))))))
    => {and|or|xor}(zext(a), and(b, t.mask)) if a.width > 1
{zext|sext}[32](once({lshr|ashr}(a, C))) => {lshr|ashr}({zext|sext}(a), C) if C < a.width
zext[64]((t := trunc(a[32]))) => zext(and(a, t.mask))
trunc(once({iadd|isub|imul|and|or|xor}(zext(a[r.width]), zext(b[r.width]))))
    => {iadd|isub|imul|and|or|xor}(a, b)
trunc(once({iadd|isub|imul|and|or|xor}(sext(a[r.width]), sext(b[r.width]))))
    => {iadd|isub|imul|and|or|xor}(a, b)
trunc(and(a, M)) => trunc(a) if r.mask & ~M == 0
trunc(sbfe(a, 0, C)) => trunc(a) if r.width <= C < 32
"""

HALVES = """
trunc(pack(a, b)) => a if r.width == a.width
trunc(pack(a, b)) => trunc(a) if r.width < a.width
high(pack(a, b)) => b
pack(trunc(a), high(a)) => a
pack(a, 0) => zext(a)
pack(a[32], ashr(a, 31)) => sext(a)
high(sext(a[32])) => ashr(a, 31)
trunc({lshr|ashr}(a, C)) => high(a) if a.width == 2 * r.width and C == r.width and C > 8
high(shl(a, C)) => trunc(a) if C == r.width
{or|iadd}[64](zext(a[32]), pack(0, b)) => pack(a, b)
{or|iadd}[32](zext(a[16]), shl(zext(b[16]), 16)) => pack(a, b)
shl[64](a, C) => pack(0, shl(trunc[32](a), C - 32)) if 32 <= C < 64
{lshr|ashr}[64](a, C) => {zext|sext}({lshr|ashr}(high[32](a), C - 32)) if 32 <= C < 64
{and|or|xor}[64](a, C) => pack({and|or|xor}(trunc[32](a), C), {and|or|xor}(high[32](a), C >> 32))
    if C >> 32 == 0 or C >> 32 == 0xFFFFFFFF or C & 0xFFFFFFFF == 0 or ~C & 0xFFFFFFFF == 0
{and|or|xor}[64](once(pack(a, b)), c)
    => pack({and|or|xor}(a, trunc(c)), {and|or|xor}(b, high(c)))
high[32](once({and|or|xor}(a, b))) => {and|or|xor}(high(a), high(b))
high[32](once(select(c, a, b))) => select(c, high(a), high(b))
"""

# Ids and sizes are 64 bits wide in OpenCL, but seldom need to be.
NARROWING = """
trunc[32](once({iadd|isub|imul|and|or|xor}(a, b)))
    => {iadd|isub|imul|and|or|xor}(trunc(a), trunc(b))
trunc[32](once(not(a))) => not(trunc(a))
trunc[32](once(shl(a, b))) => shl(trunc(a), b) if b.umax < 32
trunc[32](once(select(c, a, b))) => select(c, trunc(a), trunc(b))
trunc[32](once({lshr|ashr}(a, C))) => funnel_right(high(a), trunc(a), C)
    if C < 32 and a.umax >> 32 > 0
{iadd|isub|imul|and|or|xor}[64](a, b) => zext({iadd|isub|imul|and|or|xor}(trunc[32](a), trunc(b)))
    if r.umax >> 32 == 0
{iadd|isub|imul}[64](a, b) => sext({iadd|isub|imul}(trunc[32](a), trunc(b)))
    if -1 << 31 <= r.smin and r.smax < 1 << 31
shl[64](a, b) => zext(shl(trunc[32](a), b)) if b.umax < 32 and r.umax >> 32 == 0
shl[64](a, b) => sext(shl(trunc[32](a), b))
    if b.umax < 32 and -1 << 31 <= r.smin and r.smax < 1 << 31
lshr[64](a, b) => zext(lshr(trunc[32](a), b)) if b.umax < 32 and a.umax >> 32 == 0
ashr[64](sext(a[32]), b) => sext(ashr(a, b)) if b.umax < 32
select[64](c, a, b) => zext(select(c, trunc[32](a), trunc(b))) if r.umax >> 32 == 0
{umin|umax|urem}[64](a, b) => zext({umin|umax|urem}(trunc[32](a), trunc(b)))
    if max(a.umax, b.umax) >> 32 == 0
udiv[64](a, b) => zext(udiv(trunc[32](a), trunc(b))) if max(a.umax, b.umax) >> 32 == 0 < b.umin
{smin|smax}[64](a, b) => sext({smin|smax}(trunc[32](a), trunc(b)))
    if -1 << 31 <= min(a.smin, b.smin) and max(a.smax, b.smax) < 1 << 31
{ieq|ine|ult|ule}(a[64], b) => {ieq|ine|ult|ule}(trunc[32](a), trunc(b))
    if max(a.umax, b.umax) >> 32 == 0
{ieq|ine|ult|ule|slt|sle}(a[64], b) => {ieq|ine|ult|ule|slt|sle}(trunc[32](a), trunc(b))
    if -1 << 31 <= min(a.smin, b.smin) and max(a.smax, b.smax) < 1 << 31
slt(a[64], 0) => slt(high[32](a), 0)
{popcount|ctz}(a[64]) => {popcount|ctz}(trunc[32](a)) if a.umax >> 32 == 0
clz(a[64]) => iadd(clz(trunc[32](a)), 32) if a.umax >> 32 == 0 and a.umin > 0
high[32](once(imul({zext|sext}(a[32]), {zext|sext}(b[32])))) => {umulhi|smulhi}(a, b)
"""

# Booleans that a language keeps in integers.
BOOLEANS = """
ine({zext|sext}(c[1]), 0) => c
ieq({zext|sext}(c[1]), 0) => not(c)
ieq({zext|sext}(c[1]), {1|-1}) => c
ine({zext|sext}(c[1]), {1|-1}) => not(c)
slt(sext(c[1]), 0) => c
slt(-1, sext(c[1])) => not(c)
{and|or|xor}(zext(a[1]), zext(b[1])) => zext({and|or|xor}(a, b))
{and|or|xor}(sext(a[1]), sext(b[1])) => sext({and|or|xor}(a, b))
{ieq|ine}(zext(a[1]), zext(b[1])) => {ieq|ine}(a, b)
xor(zext(c[1]), 1) => zext(not(c))
not(sext(c[1])) => sext(not(c))
zext(ine(a[r.width], 0)) => a if a.umax <= 1
lshr(sext(c[1]), C) => zext(c) if C == r.width - 1
ashr((s := sext(c[1])), b) => s
"""
