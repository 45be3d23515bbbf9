#include "emulator/engine/decode/math_functions.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/array.h"

static double sine_of_half_turns(double turns) {
    double reduced = remainder(turns, 2);
    if (fabs(reduced) > 0.5) reduced = copysign(1, reduced) - reduced;
    return reduced == 0 ? copysign(0, turns) : (double)sinl(M_PIl * reduced);
}

static double cosine_of_half_turns(double turns) {
    return (double)sinl(M_PIl * (0.5L - fabs(remainder(turns, 2))));
}

// Newton's method, on the logarithm, which is nearly a parabola even far out in the tail.
static double inverse_erfc(double value) {
    if (!(value > 0 && value < 2)) return value == 0 ? INFINITY : value == 2 ? -INFINITY : NAN;
    if (value > 1) return -inverse_erfc(2 - value);
    long double root = sqrtl(-logl(value));
    for (int round = 0; round < 9; round++) {
        long double tail = erfcl(root);
        long double excess =
            value > 0.5 ? log1pl((1 - value - erfl(root)) / value) : logl(tail / value);
        root += excess * tail * expl(root * root) / M_2_SQRTPIl;
    }
    return (double)root;
}

static double inverse_erf(double value) {
    if (!(fabs(value) < 0.5)) return copysign(1, value) * inverse_erfc(1 - fabs(value));
    long double root = value;
    for (int round = 0; round < 6; round++)
        root -= (erfl(root) - value) * expl(root * root) / M_2_SQRTPIl;
    return copysign((double)root, value);
}

static double scaled_erfc(double value) {
    if (!(value > 100)) return (double)(expl((long double)value * value) * erfcl(value));
    double step = 0.5 / value / value;
    return M_2_SQRTPI / 2 / value * (1 - step * (1 - 3 * step * (1 - 5 * step * (1 - 7 * step))));
}

// The modified Bessel function of order 0 or 1, by its series, all of whose terms have one sign.
static double bessel_i(int order, double value) {
    if (!(fabs(value) < 750)) return value * (order ? INFINITY : copysign(INFINITY, value));
    long double term = order ? value / 2.0L : 1, sum = term;
    for (int k = 1; fabsl(term) > fabsl(sum) * DBL_EPSILON / 64; k++) {
        term *= (long double)value * value / 4 / k / (k + order);
        sum += term;
    }
    return (double)sum;
}

static double length(const double *sides, int count) {
    long double sum = 0;
    for (int index = 0; index < count; index++) {
        if (isinf(sides[index])) return INFINITY;
        sum += (long double)sides[index] * sides[index];
    }
    return (double)sqrtl(sum);
}

static int as_exponent(double value) {
    return value > 1e5 ? 100000 : value > -1e5 ? (int)value : -100000;
}

static double exponent_of(double value) {
    int exponent;
    frexp(value, &exponent);
    return isfinite(value) ? exponent : 0;
}

static double quotient_of(double dividend, double divisor) {
    int quotient = 0;
    remquo(dividend, divisor, &quotient);
    return quotient;
}

// clang-format off
#define FUNCTIONS(ROW, SAME)                                                                       \
    SAME(acos) SAME(acosh) SAME(asin) SAME(asinh) SAME(atan) SAME(atanh) SAME(cbrt) SAME(cos)      \
    SAME(cosh) SAME(erf) SAME(erfc) SAME(exp) SAME(exp10) SAME(exp2) SAME(expm1) SAME(j0) SAME(j1) \
    SAME(log) SAME(log10) SAME(log1p) SAME(log2) SAME(logb) SAME(sin) SAME(sinh) SAME(tan)         \
    SAME(tanh) SAME(tgamma) SAME(y0) SAME(y1)                                                      \
    ROW(atan2, atan2(x[0], x[1]))                                                                  \
    ROW(cospi, cosine_of_half_turns(x[0]))                                                         \
    ROW(costurns, cosine_of_half_turns(2 * x[0]))                                                  \
    ROW(erfcinv, inverse_erfc(x[0]))                                                               \
    ROW(erfcx, scaled_erfc(x[0]))                                                                  \
    ROW(erfinv, inverse_erf(x[0]))                                                                 \
    ROW(fdim, fdim(x[0], x[1]))                                                                    \
    ROW(fmod, fmod(x[0], x[1]))                                                                    \
    ROW(frexp, frexp(x[0], &(int){0}))                                                             \
    ROW(frexp_exponent, exponent_of(x[0]))                                                         \
    ROW(hypot, hypot(x[0], x[1]))                                                                  \
    ROW(i0, bessel_i(0, x[0]))                                                                     \
    ROW(i1, bessel_i(1, x[0]))                                                                     \
    ROW(ilogb, isnan(x[0]) ? INT32_MAX : ilogb(x[0]))                                              \
    ROW(ldexp, ldexp(x[0], as_exponent(x[1])))                                                     \
    ROW(len3, length(x, 3))                                                                        \
    ROW(len4, length(x, 4))                                                                        \
    ROW(lgamma, lgamma_r(x[0], &(int){0}))                                                         \
    ROW(modf, modf(x[0], &(double){0}))                                                            \
    ROW(modf_whole, trunc(x[0]))                                                                   \
    ROW(ncdf, (double)(erfcl(-x[0] * M_SQRT1_2l) / 2))                                             \
    ROW(ncdfinv, -M_SQRT2 * inverse_erfc(2 * x[0]))                                                \
    ROW(nextafter, nextafter(x[0], x[1]))                                                          \
    ROW(nextafterf, nextafterf((float)x[0], (float)x[1]))                                          \
    ROW(pow, pow(x[0], x[1]))                                                                      \
    ROW(pown, pow(x[0], x[1]))                                                                     \
    ROW(rcbrt, (double)(1 / cbrtl(x[0])))                                                          \
    ROW(remainder, remainder(x[0], x[1]))                                                          \
    ROW(remquo, remainder(x[0], x[1]))                                                             \
    ROW(remquo_quotient, quotient_of(x[0], x[1]))                                                  \
    ROW(rhypot, 1 / hypot(x[0], x[1]))                                                             \
    ROW(rlen3, 1 / length(x, 3))                                                                   \
    ROW(rlen4, 1 / length(x, 4))                                                                   \
    ROW(scalb, ldexp(x[0], as_exponent(x[1])))                                                     \
    ROW(scalbn, ldexp(x[0], as_exponent(x[1])))                                                    \
    ROW(sinpi, sine_of_half_turns(x[0]))                                                           \
    ROW(sinturns, sine_of_half_turns(2 * x[0]))                                                    \
    ROW(tanpi, sine_of_half_turns(x[0]) / cosine_of_half_turns(x[0]))
// clang-format on

#define DEFINE(name, expression)                                                                   \
    static double math_##name(const double x[4]) {                                                 \
        return expression;                                                                         \
    }
#define DEFINE_SAME(name) DEFINE(name, name(x[0]))
FUNCTIONS(DEFINE, DEFINE_SAME)

math_function *find_math_function(const char *name) {
#define LIST(name, expression) {#name, math_##name},
#define LIST_SAME(name) LIST(name, )
    static const struct {
        const char *name;
        math_function *function;
    } functions[] = {FUNCTIONS(LIST, LIST_SAME)};
    for (size_t index = 0; index < COUNT_OF(functions); index++)
        if (strcmp(functions[index].name, name) == 0) return functions[index].function;
    return NULL;
}
