// The math library, the intrinsics, and half precision.
#include <fenv.h>

#include "common.h"

#ifdef __HIP__
#include <hip/hip_fp16.h>
#else
#include <cuda_fp16.h>
#endif

template <class Function, class Model>
void check_near(Function function, Model model, double tolerance, int line) {
    std::vector<double> found = on_device<double>(function);
    for (unsigned t = 0; t < THREADS; t++) {
        double expected = (double)model(t);
        if (fabs(found[t] - expected) <= tolerance * fmax(fabs(expected), 0.05)) continue;
        printf("thread %u has %.17g for %.17g, ", t, found[t], expected);
        return check_equal(false, true, "being near", line);
    }
}

// `x` is a float between the bounds, as the type. The host computes in long double.
#define NEAR(type, tolerance, low, high, on_the_device, on_the_host)                               \
    check_near(                                                                                    \
        [] __device__(unsigned t) -> double {                                                      \
            type x = (float)between(low, high, t);                                                 \
            return on_the_device;                                                                  \
        },                                                                                         \
        [](unsigned t) {                                                                           \
            long double x = (float)between(low, high, t);                                          \
            return on_the_host;                                                                    \
        },                                                                                         \
        tolerance, __LINE__)
#define FUNCTION(name, low, high, ...)                                                             \
    NEAR(float, 2e-6, low, high, name##f(__VA_ARGS__), name##l(__VA_ARGS__));                      \
    NEAR(double, 4e-15, low, high, name(__VA_ARGS__), name##l(__VA_ARGS__))

template <class T> __device__ T sine_less_cosine(T x) {
    T sine, cosine;
    sizeof(T) == 4 ? sincosf(x, (float *)&sine, (float *)&cosine)
                   : sincos(x, (double *)&sine, (double *)&cosine);
    return sine + 3 * (cosine + 2);
}

static __device__ double split_and_join(double x) {
    int exponent;
    double whole, fraction = modf(x, &whole), mantissa = frexp(whole, &exponent);
    return ldexp(mantissa, exponent) + fraction;
}

// In units of the last place. CUDA allows exp2f two, and a GPU does miss subnormal powers of two.
#ifdef __KERNHONE_EMULATOR__
#define EXP2_ERROR 0
#else
#define EXP2_ERROR 2
#endif

CASE(math_library) {
    FUNCTION(sin, -1e9, 1e9, x);
    FUNCTION(tan, -1.5, 1.5, x);
    FUNCTION(atan2, -9, 9, x, decltype(x)(-2));
    FUNCTION(exp, -30, 30, x);
    FUNCTION(log, 1e-3, 1e5, x);
    FUNCTION(pow, 0.1, 9, x, -x);
    FUNCTION(cbrt, -99, 99, x);
    FUNCTION(tanh, -4, 4, x);
    FUNCTION(erfc, -3, 5, x);
    FUNCTION(lgamma, 3, 50, x);
    FUNCTION(fmod, -99, 99, x, decltype(x)(7));
    FUNCTION(round, -9, 9, x);
    FUNCTION(log10, 0.5, 2, x);
    FUNCTION(exp2, -20, 120, x);
    GIVES_WITHIN(EXP2_ERROR, bits_as<int>(exp2f(t - 149.0f)), bits_as<int>(ldexpf(1, t - 149)));
    GIVES(bits_as<int>(log2f(ldexpf(1, t - 149))), bits_as<int>(t - 149.0f));
    GIVES(isnan(logf(-1.0f - t)), true);
    GIVES(isnan(nanf("") + t) && isnan(nan("") + t), true);
    GIVES(bits_as<int>(logf(t / 300)), bits_as<int>(-INFINITY));
    GIVES(bits_as<int>(expf(89 + t)), bits_as<int>(INFINITY));
    GIVES(bits_as<int>(expf(-105.0f - t * t)), 0);
    NEAR(double, 4e-15, 1, 99, rsqrt(x), 1 / sqrtl(x));
    NEAR(double, 4e-15, -9, 9, sinpi(x), sinl(M_PIl * x));
    NEAR(double, 4e-15, -5, 5, normcdf(x), erfcl(-x * M_SQRT1_2l) / 2);
    NEAR(double, 4e-15, -2, 200, erfcx(x / 4), expl(x * x / 16) * erfcl(x / 4));
    NEAR(double, 1e-14, -1.5, 1.5, erfinv(erf(x)), x);
    NEAR(double, 1e-14, 0, 25, erfcinv(erfc(x)), x);
    NEAR(double, 0, -1e4, 1e4, split_and_join(x), x);
    NEAR(float, 2e-6, -9, 9, sine_less_cosine(x), sinl(x) + 3 * (cosl(x) + 2));
    NEAR(float, 2e-5, 0.5, 3, __expf(x) + __logf(x) + __sinf(x), expl(x) + logl(x) + sinl(x));
}

static inline BOTH uint32_t word(unsigned t, unsigned stream = 0) {
    return (uint32_t)noise(t, stream) >> (stream ? 0 : t % 32);
}

CASE(integer_intrinsics) {
    GIVES(__popc(word(t)) + 100 * __clz(word(t) | 1) +
              10000 * __ffsll((long long)noise(t) << t % 64),
          __builtin_popcount(word(t)) + 100 * __builtin_clz(word(t) | 1) +
              10000 * __builtin_ffsll(noise(t) << t % 64));
    GIVES(__brev(t), ((t * 0x0202020202 & 0x010884422010) % 1023) << 24);
    GIVES(__mulhi(word(t, 1), word(t, 2)), (int64_t)(int)word(t, 1) * (int)word(t, 2) >> 32);
    GIVES(__umul64hi(noise(t), noise(t, 1)), (unsigned __int128)noise(t) * noise(t, 1) >> 64);
    GIVES(__mul24((int)t - 100, 70000), ((int)t - 100) * 70000);
    GIVES(__usad(t, 100, 5), abs((int)t - 100) + 5);
    GIVES(__byte_perm(word(t, 1), t, 0x4012), t << 24 | __builtin_bswap32(word(t, 1)) >> 8);
    GIVES(__float2int_rn(t * 0.5f) + 1000 * __double2int_rd(-0.25 * t),
          lrint(t * 0.5) + 1000 * (int)floor(-0.25 * t));
}

// A half's value, straight from the definition.
static double value_of_half(unsigned bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    return (bits >> 15 ? -1 : 1) * ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
}

// The nearest half to a number that is not negative, found by search; of two, the even one.
static unsigned nearest_half(double value) {
    unsigned low = 0;
    for (unsigned step = 1 << 14; step; step /= 2)
        if (low + step < 0x7c00 && value_of_half(low + step) <= value) low += step;
    double middle = (value_of_half(low) + value_of_half(low + 1)) / 2;
    return low + (value > middle || (value == middle && low & 1));
}

static inline BOTH unsigned short half_bits(unsigned t, unsigned stream) {
    return noise(t, stream) % 0x6000;
}

#define HALF(stream) bits_as<__half>(half_bits(t, stream))
#define EXACT(stream) value_of_half(half_bits(t, stream))

CASE(half_precision) {
    GIVES(__half2float(HALF(0)) * 0x1p24, EXACT(0) * 0x1p24);
    GIVES(bits_as<uint16_t>(__float2half(ldexpf(word(t, 1), t % 48 - 60))),
          nearest_half(ldexpf(word(t, 1), t % 48 - 60)));
    GIVES(bits_as<uint16_t>(__hadd(HALF(0), HALF(1))), nearest_half(EXACT(0) + EXACT(1)));
    GIVES(bits_as<uint16_t>(__hfma(HALF(0), HALF(1), HALF(2))),
          nearest_half(EXACT(0) * EXACT(1) + EXACT(2)));
    GIVES(bits_as<uint32_t>(
              __hmul2(__halves2half2(HALF(0), HALF(1)), __halves2half2(HALF(2), HALF(3)))),
          nearest_half(EXACT(0) * EXACT(2)) | nearest_half(EXACT(1) * EXACT(3)) << 16);
    GIVES(__hlt(HALF(0), HALF(1)), EXACT(0) < EXACT(1));
    GIVES(bits_as<uint16_t>(hsqrt(HALF(0))), nearest_half(sqrt(EXACT(0))));
    NEAR(float, 4e-3, -2, 2, __half2float(hexp(__float2half(x))), expl(x));
}
