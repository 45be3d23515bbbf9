// The operations whose result in a lane depends only on that lane's operands, as one table.
//
// A row gives a name, the types of the result and of the sources `a`, `b` and `c`, and a C
// expression, which may also use `lane` and the instruction's `immediate`. The compiler turns each
// into vector instructions. Inactive lanes hold anything and are computed too, so no row may trap.
// Where a GPU and C differ, as in long shifts and conversions out of range, rows follow the GPU.
#ifndef KERNHONE_EMULATOR_ENGINE_LANEWISE_H
#define KERNHONE_EMULATOR_ENGINE_LANEWISE_H

#include <stdint.h>

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

// A row for 32 bits, and after it its twin for 64. In the expression, `bits` is that number.
#define UNSIGNED_ROWS(ROW, name, expression)                                                       \
    ROW(name, u32, u32, u32, u32, expression) ROW(name##_WIDE, u64, u64, u64, u64, expression)
#define SIGNED_ROWS(ROW, name, expression)                                                         \
    ROW(name, s32, s32, s32, s32, expression) ROW(name##_WIDE, s64, s64, s64, s64, expression)
#define FLOAT_ROWS(ROW, name, expression)                                                          \
    ROW(name, f32, f32, f32, f32, expression) ROW(name##_WIDE, f64, f64, f64, f64, expression)
#define FUNCTION_ROWS(ROW, name, function, arguments)                                              \
    ROW(name, f32, f32, f32, f32, __builtin_##function##f arguments)                               \
    ROW(name##_WIDE, f64, f64, f64, f64, __builtin_##function arguments)
#define TEST_ROWS(ROW, name, kind, expression)                                                     \
    ROW(name, u32, kind##32, kind##32, u32, expression)                                            \
    ROW(name##_WIDE, u32, kind##64, kind##64, u32, expression)

#define SATURATED(type, low, high, highest)                                                        \
    (a >= (high) ? (highest) : (type)(a > (low) ? a : a == a ? (low) : 0))

// clang-format off
#define TWIN_OPERATIONS(ROW)                                                                       \
    UNSIGNED_ROWS(ROW, MOVE, a)                                                                    \
    UNSIGNED_ROWS(ROW, ADD, a + b)                                                                 \
    UNSIGNED_ROWS(ROW, SUBTRACT, a - b)                                                            \
    UNSIGNED_ROWS(ROW, MULTIPLY, a * b)                                                            \
    UNSIGNED_ROWS(ROW, ADD_SHIFTED, a + (b << immediate))                                          \
    UNSIGNED_ROWS(ROW, AND, a & b)                                                                 \
    UNSIGNED_ROWS(ROW, OR, a | b)                                                                  \
    UNSIGNED_ROWS(ROW, XOR, a ^ b)                                                                 \
    UNSIGNED_ROWS(ROW, SHIFT_LEFT, b < bits ? a << (b & (bits - 1)) : 0)                           \
    UNSIGNED_ROWS(ROW, SHIFT_RIGHT, b < bits ? a >> (b & (bits - 1)) : 0)                          \
    ROW(SHIFT_RIGHT_SIGNED, s32, s32, u32, u32, a >> (b < 31 ? b : 31))                            \
    ROW(SHIFT_RIGHT_SIGNED_WIDE, s64, s64, u64, u64, a >> (b < 63 ? b : 63))                       \
    UNSIGNED_ROWS(ROW, MINIMUM, a < b ? a : b)                                                     \
    UNSIGNED_ROWS(ROW, MAXIMUM, a > b ? a : b)                                                     \
    SIGNED_ROWS(ROW, MINIMUM_SIGNED, a < b ? a : b)                                                \
    SIGNED_ROWS(ROW, MAXIMUM_SIGNED, a > b ? a : b)                                                \
    ROW(EXTEND_SIGN, s32, u32, u32, u32, (s32)(a << immediate) >> immediate)                       \
    ROW(EXTEND_SIGN_WIDE, s64, u64, u64, u64, (s64)(a << immediate) >> immediate)                  \
    ROW(DIVIDE, u32, u32, u32, u32, (u32)((f64)a / (f64)(b | !b)) | -(u32)!b)                      \
    ROW(DIVIDE_WIDE, u64, u64, u64, u64, b ? a / b : UINT64_MAX)                                   \
    ROW(DIVIDE_SIGNED, s32, s32, s32, s32, divide_signed(a, b))                                    \
    ROW(DIVIDE_SIGNED_WIDE, s64, s64, s64, s64, !b ? -1 : b == -1 ? (s64)-(u64)a : a / b)          \
    ROW(MULTIPLY_HIGH, u32, u32, u32, u32, (u64)a * b >> 32)                                       \
    ROW(MULTIPLY_HIGH_WIDE, u64, u64, u64, u64, (unsigned __int128)a * b >> 64)                    \
    ROW(MULTIPLY_HIGH_SIGNED, s32, s32, s32, s32, (s64)a * b >> 32)                                \
    ROW(MULTIPLY_HIGH_SIGNED_WIDE, s64, s64, s64, s64, (__int128)a * b >> 64)                      \
    UNSIGNED_ROWS(ROW, COUNT_ONES, __builtin_popcountll(a))                                        \
    UNSIGNED_ROWS(ROW, LEADING_ZEROS, a ? __builtin_clzll(a) - (64 - bits) : bits)                 \
    ROW(SELECT, u32, u32, u32, u32, c ? a : b)                                                     \
    ROW(SELECT_WIDE, u64, u64, u64, u32, c ? a : b)                                                \
    TEST_ROWS(ROW, EQUAL, u, a == b)                                                               \
    TEST_ROWS(ROW, UNEQUAL, u, a != b)                                                             \
    TEST_ROWS(ROW, LESS, u, a < b)                                                                 \
    TEST_ROWS(ROW, AT_MOST, u, a <= b)                                                             \
    TEST_ROWS(ROW, LESS_SIGNED, s, a < b)                                                          \
    TEST_ROWS(ROW, AT_MOST_SIGNED, s, a <= b)                                                      \
    TEST_ROWS(ROW, FLOAT_EQUAL, f, a == b)                                                         \
    TEST_ROWS(ROW, FLOAT_UNEQUAL, f, (a < b) | (a > b))                                            \
    TEST_ROWS(ROW, FLOAT_LESS, f, a < b)                                                           \
    TEST_ROWS(ROW, FLOAT_AT_MOST, f, a <= b)                                                       \
    TEST_ROWS(ROW, FLOAT_ORDERED, f, (a == a) & (b == b))                                          \
    FLOAT_ROWS(ROW, FLOAT_ADD, a + b)                                                              \
    FLOAT_ROWS(ROW, FLOAT_SUBTRACT, a - b)                                                         \
    FLOAT_ROWS(ROW, FLOAT_MULTIPLY, a * b)                                                         \
    FLOAT_ROWS(ROW, FLOAT_DIVIDE, a / b)                                                           \
    ROW(FLOAT_MINIMUM, u32, f32, f32, f32, MINIMUM_BITS(bits_of_f32))                              \
    ROW(FLOAT_MINIMUM_WIDE, u64, f64, f64, f64, MINIMUM_BITS(bits_of_f64))                         \
    ROW(FLOAT_MAXIMUM, u32, f32, f32, f32, MAXIMUM_BITS(bits_of_f32))                              \
    ROW(FLOAT_MAXIMUM_WIDE, u64, f64, f64, f64, MAXIMUM_BITS(bits_of_f64))                         \
    FLOAT_ROWS(ROW, FLOAT_SATURATE, a > 1 ? 1 : a > 0 ? a : 0)                                     \
    FUNCTION_ROWS(ROW, FUSED_MULTIPLY_ADD, fma, (a, b, c))                                         \
    FUNCTION_ROWS(ROW, SQUARE_ROOT, sqrt, (a))                                                     \
    FUNCTION_ROWS(ROW, ROUND_NEAREST, rint, (a))                                                   \
    FUNCTION_ROWS(ROW, ROUND_TO_ZERO, trunc, (a))                                                  \
    FUNCTION_ROWS(ROW, ROUND_DOWN, floor, (a))                                                     \
    FUNCTION_ROWS(ROW, ROUND_UP, ceil, (a))                                                        \
    FUNCTION_ROWS(ROW, ROUND_AWAY, round, (a))                                                     \
    ROW(FLUSH_SUBNORMAL, u32, u32, u32, u32, a & 0x7f800000 ? a : a & 0x80000000)                  \
    ROW(FLUSH_SUBNORMAL_WIDE, u64, u64, u64, u64, a << 1 >> 53 ? a : a >> 63 << 63)                \
    ROW(FLOAT_TO_S32, s32, f32, u32, u32, SATURATED(s32, -0x1p31f, 0x1p31f, INT32_MAX))            \
    ROW(FLOAT_TO_S32_WIDE, s32, f64, u32, u32, SATURATED(s32, -0x1p31, 0x1p31, INT32_MAX))         \
    ROW(FLOAT_TO_U32, u32, f32, u32, u32, SATURATED(u32, 0.0f, 0x1p32f, UINT32_MAX))               \
    ROW(FLOAT_TO_U32_WIDE, u32, f64, u32, u32, SATURATED(u32, 0.0, 0x1p32, UINT32_MAX))            \
    ROW(SIGNED_TO_F32, f32, s32, u32, u32, a)                                                      \
    ROW(SIGNED_TO_F32_WIDE, f32, s64, u32, u32, a)                                                 \
    ROW(UNSIGNED_TO_F32, f32, u32, u32, u32, a)                                                    \
    ROW(UNSIGNED_TO_F32_WIDE, f32, u64, u32, u32, a)                                               \
    ROW(SIGNED_TO_F64, f64, s32, u32, u32, a)                                                      \
    ROW(SIGNED_TO_F64_WIDE, f64, s64, u32, u32, a)                                                 \
    ROW(UNSIGNED_TO_F64, f64, u32, u32, u32, a)                                                    \
    ROW(UNSIGNED_TO_F64_WIDE, f64, u64, u32, u32, a)

#define SINGLE_OPERATIONS(ROW)                                                                     \
    ROW(TRUNCATE, u32, u64, u32, u32, a)                                                           \
    ROW(WIDEN, u64, u32, u32, u32, a)                                                              \
    ROW(WIDEN_SIGNED, s64, s32, u32, u32, a)                                                       \
    ROW(INDEX, u64, u64, u32, u32, a + ((u64)b << immediate))                                      \
    ROW(INDEX_SIGNED, u64, u64, s32, u32, a + ((u64)(s64)b << immediate))                          \
    ROW(TO_GENERIC, u64, u32, u64, u32, a ? a + b : 0)                                             \
    ROW(F32_TO_F64, f64, f32, u32, u32, a)                                                         \
    ROW(F64_TO_F32, f32, f64, u32, u32, a)                                                         \
    ROW(F64_TO_S64, s64, f64, u32, u32, SATURATED(s64, -0x1p63, 0x1p63, INT64_MAX))                \
    ROW(F64_TO_U64, u64, f64, u32, u32, SATURATED(u64, 0.0, 0x1p64, UINT64_MAX))                   \
    ROW(F64_TO_ODD_F32, u32, f64, u32, u32, round_to_odd(a))                                       \
    ROW(ODD_MULTIPLY_ADD, u32, f32, f32, f32, multiply_add_to_odd(a, b, c))                        \
    ROW(F16_TO_F32, f32, u32, u32, u32, f32_from_f16(a))                                           \
    ROW(F32_TO_F16, u32, u32, u32, u32, f16_from_f32(a))                                           \
    ROW(F32_TO_BF16, u32, u32, u32, u32, bf16_from_f32(a))                                         \
    ROW(SHORT_EXP2, f32, f32, f64, u32, short_exp2(a * b))                                         \
    ROW(SHORT_LOG2, f32, f32, f64, u32, short_log2(a) * b)                                         \
    ROW(SHUFFLE_UP_LANE, u32, u32, u32, u32, shuffle_up_lane(lane, a, b))                          \
    ROW(SHUFFLE_DOWN_LANE, u32, u32, u32, u32, shuffle_lane(lane, lane + (a & 31), b))             \
    ROW(SHUFFLE_XOR_LANE, u32, u32, u32, u32, shuffle_lane(lane, lane ^ (a & 31), b))              \
    ROW(SHUFFLE_INDEX_LANE, u32, u32, u32, u32, shuffle_index_lane(lane, a, b))
// clang-format on

#define LANEWISE_OPERATIONS(ROW) TWIN_OPERATIONS(ROW) SINGLE_OPERATIONS(ROW)

// A NaN loses to a number, and -0 is less than +0.
#define MINIMUM_BITS(bits_of) (a == b ? bits_of(a) | bits_of(b) : bits_of(a < b || b != b ? a : b))
#define MAXIMUM_BITS(bits_of) (a == b ? bits_of(a) & bits_of(b) : bits_of(a > b || b != b ? a : b))

#define LANE_FUNCTION static inline __attribute__((always_inline))

#define REINTERPRETATION(name, to, from)                                                           \
    LANE_FUNCTION to name(from value) {                                                            \
        to result;                                                                                 \
        __builtin_memcpy(&result, &value, sizeof result);                                          \
        return result;                                                                             \
    }
REINTERPRETATION(bits_of_f32, u32, f32)
REINTERPRETATION(bits_of_f64, u64, f64)
REINTERPRETATION(f32_of_bits, f32, u32)
REINTERPRETATION(f64_of_bits, f64, u64)

// A double holds the quotient closely enough to truncate, and CPUs divide doubles in vectors.
LANE_FUNCTION s32 divide_signed(s32 dividend, s32 divisor) {
    f64 quotient = (f64)dividend / (f64)(divisor | !divisor);
    return (s32)(quotient < 0x1p31 ? quotient : -0x1p31) | -(s32)!divisor;
}

// Rounds toward zero and sets the last bit if that was inexact. Rounding the result again, to a
// narrower format, gives what one rounding would have.
LANE_FUNCTION u32 round_to_odd(f64 value) {
    f32 nearest = (f32)value;
    u32 overshot = __builtin_fabs((f64)nearest) > __builtin_fabs(value);
    return (bits_of_f32(nearest) - overshot) | ((f64)nearest != value);
}

LANE_FUNCTION u32 multiply_add_to_odd(f32 left, f32 right, f32 addend) {
    f64 product = (f64)left * right, sum = product + addend, carried = sum - product;
    f64 lost = (product - (sum - carried)) + (addend - carried);
    u64 inexact = (lost < 0) | (lost > 0), overshot = inexact & ((lost < 0) != (sum < 0));
    return round_to_odd(f64_of_bits((bits_of_f64(sum) - overshot) | inexact));
}

LANE_FUNCTION f32 f32_from_f16(u32 half) {
    u32 magnitude = half & 0x7fff;
    u32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
    u32 subnormal = bits_of_f32((f32)(s32)magnitude * 0x1p-24f);
    return f32_of_bits((half & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

LANE_FUNCTION u32 f16_from_f32(u32 single) {
    u32 magnitude = single & 0x7fffffff;
    u32 normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    // Beside one half, a float's last place is worth that of a subnormal half.
    u32 subnormal = bits_of_f32(f32_of_bits(magnitude) + 0.5f) - bits_of_f32(0.5f);
    u32 half = magnitude < 113u << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return magnitude > 0x7f800000 ? 0x7fff : (single >> 16 & 0x8000) | half;
}

LANE_FUNCTION u32 bf16_from_f32(u32 single) {
    return (single & 0x7fffffff) > 0x7f800000 ? 0x7fff
                                              : (single + 0x7fff + (single >> 16 & 1)) >> 16;
}

// The commonest functions of all, to some digits more than a float has, and with no branch or
// table.
#define LN2 0.69314718055994531

LANE_FUNCTION f64 short_exp2(f64 power) {
    f64 bounded = power > 200 ? 200 : power < -200 ? -200 : power;
    f64 shifted = bounded + 0x1.8p52; // its last bits are the nearest whole number
    f64 rest = (bounded - (shifted - 0x1.8p52)) * LN2, sum = 1;
#pragma GCC unroll 16
    for (int term = 10; term; term--) sum = 1 + sum * (rest * (1.0 / term));
    return sum * f64_of_bits((bits_of_f64(shifted) + 1023) << 52);
}

LANE_FUNCTION f64 short_log2(f64 value) {
    // The value is split into a power of two and a factor that is as near to one as can be.
    u64 biased = (bits_of_f64(value) + bits_of_f64(1) - bits_of_f64(0.70710678118654752)) >> 52;
    f64 factor = f64_of_bits(bits_of_f64(value) - ((biased - 1023) << 52));
    f64 ratio = (factor - 1) / (factor + 1), sum = 0;
#pragma GCC unroll 16
    for (int term = 15; term > 0; term -= 2) sum = 2 / LN2 / term + sum * (ratio * ratio);
    f64 result = (f64_of_bits(bits_of_f64(0x1p52) + biased) - (0x1p52 + 1023)) + sum * ratio;
    f64 special = value == 0 ? -__builtin_inf() : value < 0 ? __builtin_nan("") : value;
    return value > 0 && value < __builtin_inf() ? result : special;
}

// The lane that PTX's shfl reads. `control` holds a segment mask in its second byte and a clamp in
// its first. A lane whose source is out of range reads itself, and gets this flag.
enum { SHUFFLE_OUT_OF_RANGE = 128 };

LANE_FUNCTION u32 shuffle_bound(u32 lane, u32 control) {
    u32 segment = control >> 8 & 31;
    return (lane & segment) | (control & 31 & ~segment);
}

LANE_FUNCTION u32 shuffle_lane(u32 lane, u32 source, u32 control) {
    return source <= shuffle_bound(lane, control) ? source : lane | SHUFFLE_OUT_OF_RANGE;
}

LANE_FUNCTION u32 shuffle_up_lane(u32 lane, u32 distance, u32 control) {
    s32 source = (s32)(lane - (distance & 31));
    return source >= (s32)shuffle_bound(lane, control) ? (u32)source : lane | SHUFFLE_OUT_OF_RANGE;
}

LANE_FUNCTION u32 shuffle_index_lane(u32 lane, u32 index, u32 control) {
    u32 segment = control >> 8 & 31;
    return shuffle_lane(lane, (lane & segment) | (index & 31 & ~segment), control);
}

#endif
