"""Float identities. One without a flag holds for every input, NaN's payload aside."""

SIGNS = """
fneg(fneg(a)) => a
fabs({fneg|fabs}(a)) => fabs(a)
fabs((s := {fsat(a)|fmul(a, a)|exp2(a)|u2f(a)})) => s
fabs(a) => a if a.low > 0 and not a.nan
fneg(once(fmul(a, C))) => fmul(a, fneg(C))
fneg(once(fsub.nsz(a, b))) => fsub(b, a)
fmul(fneg(a), fneg(b)) => fmul(a, b)
fmul(fneg(a), C) => fmul(a, fneg(C))
fmul((x := fabs(a)), x) => fmul(a, a)
fadd(a, fneg(b)) => fsub(a, b)
fsub(a, fneg(b)) => fadd(a, b)
fdiv(fneg(a), fneg(b)) => fdiv(a, b)
fma(fneg(a), fneg(b), c) => fma(a, b, c)
cos_turns({fneg|fabs}(a)) => cos_turns(a)
"""

ARITHMETIC = """
fadd(a, -0.0) => a if a.flushed
fadd.nsz(a, 0.0) => a if a.flushed
fadd((n := {s2f|u2f}(a)), 0.0) => n
fsub(a, C) => fadd(a, fneg(C))
fsub(-0.0, a) => fneg(a) if a.flushed
fsub.nsz(0.0, a) => fneg(a) if a.flushed
fsub.nnan(a, a) => 0.0
fadd(a, a) => fmul(a, 2.0)
fmul(a, 1.0) => a if a.flushed
fmul(a, -1.0) => fneg(a) if a.flushed
fmul.nnan.nsz(a, {0.0|-0.0}) => 0.0
fmul.nsz(a, 0.0) => 0.0 if a.finite
fmul.nnan.nsz(a, once(select(c, {1.0, 0.0|0.0, 1.0}))) => select(c, {a, 0.0|0.0, a}) if a.flushed
fma(a, 1.0, c) => fadd(a, c)
fma(a, -1.0, c) => fsub(c, a)
fma(a, b, -0.0) => fmul(a, b)
fma.nsz(a, b, 0.0) => fmul(a, b)
fma.nnan.nsz(a, 0.0, c) => c if c.flushed
ldexp(a, 0) => a if a.flushed
ldexp(a, C) => fmul(a, 2.0 ** C.signed) if -14 <= C.signed <= 15
fsub.approx(a, floor(a)) => fract(a)
select(c, once({fadd|fmul|fmin|fmax}(a, b)), once({fadd|fmul|fmin|fmax}(a, d)))
    => {fadd|fmul|fmin|fmax}(a, select(c, b, d))
select(c, once(fsub(a, b)), once(fsub(a, d))) => fsub(a, select(c, b, d))
select(c, once({fsub|fdiv}(b, a)), once({fsub|fdiv}(d, a))) => {fsub|fdiv}(select(c, b, d), a)
select(c, once({sqrt|rcp|exp2|log2}(a)), once({sqrt|rcp|exp2|log2}(b)))
    => {sqrt|rcp|exp2|log2}(select(c, a, b))
"""

REASSOCIATION = """
fma.reassoc(A, B, c) => fadd(c, fmul(A, B)) if is_normal(A.real * B.real, c.width)
fmul.reassoc(fmul.reassoc(a, B), C) => fmul(a, fmul(B, C)) if is_normal(B.real * C.real, a.width)
fadd.reassoc.nsz(fadd.reassoc(a, B), C) => fadd(a, fadd(B, C))
fadd.reassoc.nsz(fsub.reassoc(A, b), C) => fsub(fadd(A, C), b)
fsub.reassoc.nsz(A, fadd.reassoc(b, C)) => fsub(fsub(A, C), b)
fsub.reassoc.nsz(A, fsub.reassoc(B, c)) => fadd(c, fsub(A, B))
fsub.reassoc.nsz(fadd.reassoc(a, b), b) => a
fadd.reassoc.nsz(fsub.reassoc(a, b), b) => a
fmul.reassoc.nsz(once(fadd.reassoc(a, B)), C) => fadd(fmul(a, C), fmul(B, C))
    if is_normal(B.real * C.real, a.width)
fmul.reassoc.nsz(once(fsub.reassoc(A, b)), C) => fsub(fmul(A, C), fmul(b, C))
    if is_normal(A.real * C.real, b.width)
{fadd|fsub}.reassoc.nsz(once(fmul.reassoc(a, B)), fmul.reassoc(a, C)) => fmul(a, {fadd|fsub}(B, C))
fmul.reassoc.contract.nsz.ninf(a, once(fsub.reassoc.contract(1.0, b))) => fsub(a, fmul(a, b))
fmul.reassoc.contract.nsz.ninf(a, once(fadd.reassoc.contract(b, {1.0|-1.0})))
    => {fadd|fsub}(fmul(a, b), a)
fadd.reassoc.nsz(once(fmul.reassoc(a, C)), a) => fmul(a, fadd(C, 1.0))
"""

DIVISION = """
fdiv(a, C) => fmul(a, fdiv(1.0, C)) if is_float_power(C.real) and is_normal(C.real, a.width)
fdiv.{recip|fewulp|approx}(a, C) => fmul(a, fdiv(1.0, C)) if is_normal(C.real, a.width)
fdiv.{recip|approx}(a, b) => fmul(a, rcp(b)) if a.width < 64
sqrt.approx(a) => sqrt_approx(a) if a.width < 64
rcp.approx({sqrt_approx|rsq}.approx(a)) => {rsq|sqrt_approx}(a)
rcp.reassoc(rcp.reassoc(a)) => a
fmul.reassoc.nnan.nsz((s := sqrt_approx(a)), s) => a
exp2.reassoc.nnan(log2(a)) => a
log2.reassoc(exp2(a)) => a
exp2.approx(fmul.approx(log2.approx(a), 2.0)) => fmul(a, a)
exp2.approx(fmul.approx(log2.approx(a), 0.5)) => sqrt_approx(a)
exp2.approx(fmul.approx(log2.approx(a), -0.5)) => rsq(a)
exp2.approx(fneg(log2.approx(a))) => rcp(a)
exp2.approx(fmul.approx(log2.approx(a), 3.0)) => fmul(fmul(a, a), a)
"""

EXTREMES = """
{fmin|fmax}(a, a) => a if a.flushed
fmin(a, C) => a if a.high < C.real and not a.nan and a.flushed
fmax(a, C) => a if a.low > C.real and not a.nan and a.flushed
fmin(a, C) => a if a.high <= C.real and C.real > 0 and not a.nan and a.flushed
fmax.nsz(a, 0.0) => a if a.low >= 0 and not a.nan and a.flushed
{fmin|fmax}(once({fmin|fmax}(a, B)), C) => {fmin|fmax}(a, {fmin|fmax}(B, C))
{fmin|fmax}((m := {fmin|fmax}(a, b)), a) => m
fmax(a, fneg(a)) => fabs(a) if a.flushed
fmin(fmax(a, 0.0), 1.0) => fsat(a)
fmax(fmin.nnan(a, 1.0), 0.0) => fsat(a)
fmax(fmin(a, 1.0), 0.0) => fsat(a) if not a.nan
fmax(a, 0.0) => fsat(a) if a.high <= 1
fmin.nsz(a, 1.0) => fsat(a) if a.low >= 0 and not a.nan
fsat((s := fsat(a))) => s
fsat(fmax(a, C)) => fsat(a) if C.real <= 0
fsat.nsz(a) => a if a.low >= 0 and a.high <= 1 and not a.nan and a.flushed
select({flt|fle}.nnan.nsz(a, b), a, b) => fmin(a, b) if a.flushed and b.flushed
select({flt|fle}.nnan.nsz(a, b), b, a) => fmax(a, b) if a.flushed and b.flushed
select({flt|fle}(a, C), a, C) => fmin(a, C) if is_normal(C.real, a.width) and a.flushed
select({flt|fle}(C, a), a, C) => fmax(a, C) if is_normal(C.real, a.width) and a.flushed
select(flt(0.0, a), a, 0.0) => fmax(a, 0.0) if a.flushed
select({flt|fle}(a, C), C, a) => fmax(a, C)
    if is_normal(C.real, a.width) and not a.nan and a.flushed
select({flt|fle}(C, a), C, a) => fmin(a, C)
    if is_normal(C.real, a.width) and not a.nan and a.flushed
select(flt(0.0, a), once(fmin(a, 1.0)), 0.0) => fsat(a)
select(fle.nsz(0.0, a), once(fmin(a, 1.0)), 0.0) => fsat(a)
select({flt|fle}(B, a), once(fmin(a, C)), B) => fmin(fmax(a, B), C)
    if is_normal(B.real, a.width) and B.real <= C.real
select(flt.nsz(a, 0.0), fneg(a), a) => fabs(a) if a.flushed
select({flt|fle}.nsz(0.0, a), a, fneg(a)) => fabs(a) if a.flushed
"""

COMPARISONS = """
{flt|flg}(a, a) => false
{feq|fle}(a, a) => fordered(a, a)
fordered.nnan(a, b) => true
fordered(a, b) => true if not a.nan and not b.nan
fordered(a, C) => fordered(a, a) if not C.nan
and(once(fordered(a, a)), once(fordered(b[a.width], b))) => fordered(a, b)
flt(a, b) => false if a.low >= b.high
fle(a, b) => false if a.low > b.high
flt(a, b) => true if a.high < b.low and not a.nan and not b.nan
fle(a, b) => true if a.high <= b.low and not a.nan and not b.nan
{flt|fle|feq|flg}(fneg(a), fneg(b)) => {flt|fle|feq|flg}(b, a)
{flt|fle|feq|flg}(fneg(a), C) => {flt|fle|feq|flg}(fneg(C), a)
{flt|fle}(C, fneg(a)) => {flt|fle}(a, fneg(C))
{feq|flg}(fabs(a), 0.0) => {feq|flg}(a, 0.0)
flt(0.0, fabs(a)) => flg(a, 0.0)
{flt|fle|feq|flg}.reassoc(once(fsub.reassoc(a, b)), 0.0) => {flt|fle|feq|flg}(a, b)
{flt|fle}.reassoc(0.0, once(fsub.reassoc(a, b))) => {flt|fle}(b, a)
{flt|fle|feq|flg}(s2f[32](a[32]), s2f(b[32])) => {slt|sle|ieq|ine}(a, b)
    if -1 << 24 <= min(a.smin, b.smin) and max(a.smax, b.smax) <= 1 << 24
{flt|fle|feq|flg}(u2f[32](a[32]), u2f(b[32])) => {ult|ule|ieq|ine}(a, b)
    if max(a.umax, b.umax) <= 1 << 24
{feq|flg}(once(s2f(a)), 0.0) => {ieq|ine}(a, 0)
{feq|flg}(once(u2f(a)), 0.0) => {ieq|ine}(a, 0)
flt(0.0, once({s2f|u2f}(a))) => {slt|ult}(0, a)
flt(once(s2f(a)), 0.0) => slt(a, 0)
or(once(flt(a, b)), once(feq(a, b))) => fle(a, b)
or(once(flt(a, b)), once(flt(b, a))) => flg(a, b)
or(once({flt|fle}(a, c)), once({flt|fle}(b, c))) => {flt|fle}(fmin(a, b), c)
or(once({flt|fle}(c, a)), once({flt|fle}(c, b))) => {flt|fle}(c, fmax(a, b))
{or|and}(once(fclass(a, B)), once(fclass(a, C))) => fclass(a, {or|and}(B, C))
not(once(fclass(a, C))) => fclass(a, C ^ 1023)
"""

CONVERSIONS = """
{floor|ceil|ftrunc|rint}(a) => a if a.integral and a.flushed
fconvert((w := fconvert(a[r.width]))) => a if w.width > a.width and a.flushed
fconvert((w := fconvert(a[16]))) => fconvert(a) if r.width > 16
fconvert[16](fconvert[64](a[32])) => fconvert(a)
fconvert[32](once({fadd|fsub|fmul|fdiv|fmin|fmax}(fconvert[64](a[32]), fconvert(b[32]))))
    => {fadd|fsub|fmul|fdiv|fmin|fmax}(a, b)
fconvert[32](once({fadd|fmul|fdiv|fmin|fmax}(fconvert[64](a[32]), C)))
    => {fadd|fmul|fdiv|fmin|fmax}(a, C.real) if is_exact(C.real, 32)
fconvert[32](once({fsub|fdiv}(C, fconvert[64](a[32])))) => {fsub|fdiv}(C.real, a)
    if is_exact(C.real, 32)
fconvert[32](once({sqrt|floor|ceil|ftrunc|rint}(fconvert[64](a[32]))))
    => {sqrt|floor|ceil|ftrunc|rint}(a)
{fneg|fabs}(once(fconvert[64](a[32]))) => fconvert({fneg|fabs}(a))
{flt|fle|feq|flg}(fconvert[64](a[32]), fconvert(b[32])) => {flt|fle|feq|flg}(a, b)
{flt|fle|feq|flg}(fconvert[64](a[32]), C) => {flt|fle|feq|flg}(a, C.real) if is_exact(C.real, 32)
{flt|fle}(C, fconvert[64](a[32])) => {flt|fle}(C.real, a) if is_exact(C.real, 32)
{f2s|f2u}(fconvert[64](a[32])) => {f2s|f2u}(a) if r.width <= 32
fconvert[32]({s2f|u2f}[64](a[32])) => {s2f|u2f}(a)
{f2s|f2u}(ftrunc(a)) => {f2s|f2u}(a)
f2u(floor(a)) => f2u(a)
f2s(floor(a)) => f2s(a) if a.low >= 0
f2s[32]({s2f|u2f}[32](a[32])) => a if {-1 << 24 <= a.smin and a.smax|a.umax} <= 1 << 24
f2u[32]({s2f|u2f}[32](a[32])) => a if a.umax <= 1 << 24
s2f.nsz(once(f2s[32](a[r.width]))) => ftrunc(a) if -32768 <= a.low and a.high <= 32768 and not a.nan
s2f(a) => u2f(a) if a.smin >= 0
u2f(a[64]) => u2f(trunc[32](a)) if a.umax >> 32 == 0
s2f(a[64]) => s2f(trunc[32](a)) if -1 << 31 <= a.smin and a.smax < 1 << 31
{u2f|s2f}(a) => {u2f|s2f}({zext|sext}[32](a)) if a.width < 32
{u2f|s2f}({zext|sext}(c[1])) => select(c, {1.0|-1.0}, 0.0)
"""
