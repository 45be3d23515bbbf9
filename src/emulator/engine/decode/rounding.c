#include "emulator/engine/decode/rounding.h"

#include <math.h>

static const struct {
    unsigned exponent, fraction, padding;
} layouts[] = {
    [FORMAT_F16] = {5, 10, 0},  [FORMAT_BF16] = {8, 7, 0},   [FORMAT_F32] = {8, 23, 0},
    [FORMAT_F64] = {11, 52, 0}, [FORMAT_TF32] = {8, 10, 13}, [FORMAT_E4M3] = {4, 3, 0},
    [FORMAT_E5M2] = {5, 2, 0},
};

unsigned fraction_bits(unsigned format) {
    return layouts[format].fraction;
}

enum opcode rounding_opcode(enum rounding rounding) {
    static const enum opcode opcodes[] = {[ROUND_NEAREST] = OP_ROUND_NEAREST,
                                          [ROUND_TO_ZERO] = OP_ROUND_TO_ZERO,
                                          [ROUND_DOWN] = OP_ROUND_DOWN,
                                          [ROUND_UP] = OP_ROUND_UP,
                                          [ROUND_AWAY] = OP_ROUND_AWAY};
    return opcodes[rounding];
}

// A long double holds any double and any 64-bit integer exactly.
static uint64_t round_number(long double value, uint32_t job) {
    unsigned format = job & 0xff, fraction = layouts[format].fraction;
    enum rounding rounding = job >> 8 & 0xff;
    uint64_t sign = (uint64_t)1 << (layouts[format].exponent + fraction);
    if (isnan(value)) return (sign - 1) << layouts[format].padding;

    // E4M3 has no infinity, and uses its last exponent for numbers too.
    uint64_t beyond = format == FORMAT_E4M3 ? sign - 1 : sign - ((uint64_t)1 << fraction);
    bool negative = signbit(value), outward = rounding == (negative ? ROUND_DOWN : ROUND_UP);
    bool inward = !outward && rounding != ROUND_NEAREST && rounding != ROUND_AWAY;
    uint64_t bits = beyond;
    if (!isinf(value)) {
        int lowest = 2 - (1 << (layouts[format].exponent - 1));
        int exponent = value == 0 || ilogbl(value) < lowest ? lowest : ilogbl(value);
        long double units = ldexpl(fabsl(value), (int)fraction - exponent);
        units = inward                   ? floorl(units)
                : outward                ? ceill(units)
                : rounding == ROUND_AWAY ? roundl(units)
                                         : rintl(units);
        bits = ((uint64_t)(exponent - lowest) << fraction) + (uint64_t)units;
    }
    if (bits >= beyond) bits = beyond - (job & ROUNDING_SATURATES || (inward && !isinf(value)));
    return (bits | (negative ? sign : 0)) << layouts[format].padding;
}

uint64_t round_double(const uint64_t sources[4], uint32_t immediate) {
    return round_number(f64_of_bits(sources[0]), immediate);
}

uint64_t round_signed(const uint64_t sources[4], uint32_t immediate) {
    return round_number((long double)(int64_t)sources[0], immediate);
}

uint64_t round_unsigned(const uint64_t sources[4], uint32_t immediate) {
    return round_number((long double)sources[0], immediate);
}

uint64_t widen_byte_float(const uint64_t sources[4], uint32_t immediate) {
    uint32_t byte = sources[0] & 0xff, magnitude = byte & 0x7f;
    if (immediate == FORMAT_E5M2) return magnitude > 0x7c ? 0x7fff : byte << 8;
    if (magnitude == 0x7f) return 0x7fff;
    float value = f32_from_f16((byte & 0x80) << 8 | magnitude << 7) * 0x1p8f;
    return f16_from_f32(bits_of_f32(value));
}
