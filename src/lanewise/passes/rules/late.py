"""Rules that make the hardware's compound ops. They hide structure, so they come last."""

FUSION = """
fadd.contract((m := once(fmul.contract(a, b))), c) => fma(a, b, c) if m.fuses
fsub.contract(c, (m := once(fmul.contract(a, b)))) => fma(fneg(a), b, c) if m.fuses
fsub.contract((m := once(fmul.contract(a, b))), c) => fma(a, b, fneg(c)) if m.fuses
fadd.contract((m := fmul.contract(a, b)), c) => fma(a, b, c) if m.fuses
fsub.contract(c, (m := fmul.contract(a, b))) => fma(fneg(a), b, c) if m.fuses
fsub.contract((m := fmul.contract(a, b)), c) => fma(a, b, fneg(c)) if m.fuses
fsub.contract(fneg((m := once(fmul.contract(a, b)))), c) => fma(fneg(a), b, fneg(c))
fneg(once(fmul(a, b))) => fmul(fneg(a), b)
fneg(once(fma.nsz(a, b, c))) => fma(fneg(a), b, fneg(c))
fneg(fneg(a)) => a
fma(fneg(a), C, c) => fma(a, fneg(C), c)
"""

FIELDS = """
and[32](once(lshr(a, b)), M) => ubfe(a, b, bit_length(M)) if is_power(M + 1) and M < a.mask
and[32](once(lshr(a, B)), M) => ubfe(a, B, bit_length(M))
    if B < 32 and bit_length(M) < 32 and is_power((M | a.zeros >> B & (1 << bit_length(M)) - 1) + 1)
and[32](once(lshr(a, b)), once(iadd(shl(1, c), -1))) => ubfe(a, b, c)
and[32](a, once(iadd(once(shl(1, c)), -1))) => ubfe(a, 0, c)
{lshr|ashr}[32](once(shl(a, B)), C) => {ubfe|sbfe}(a, C - B, 32 - C) if 0 < B <= C < 32
{or|xor|iadd}[32](once(and(a, m)), once(and(b, not(m)))) => bit_select(m, a, b)
{or|xor|iadd}[32](once(and(a, M)), once(and(b, N))) => bit_select(M, a, b) if M ^ N == a.mask
xor[32](once(and(once(xor(a, b)), m)), b) => bit_select(m, a, b)
select[32](once({ine|ieq}(once(and(a[32], M)), 0)), b, c)
    => bit_select(sbfe(a, bit_length(M) - 1, 1), {b, c|c, b}) if is_power(M) and a.divergent
{or|xor|iadd}[32](once(shl(a, B)), once(lshr(b, C))) => funnel_right(a, b, C)
    if B + C == 32 and 0 < C < 32
or[32](once(shl(a, once(isub(N, c)))), once(lshr(a, c))) => funnel_right(a, a, c) if N & 31 == 0
or[32](once(shl(a, c)), once(lshr(a, (n := isub(N, c))))) => funnel_right(a, a, n) if N & 31 == 0
"""
