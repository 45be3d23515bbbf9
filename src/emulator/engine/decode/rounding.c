#include "emulator/engine/decode/rounding.h"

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

// A number as `digits` times two to the `scale`.
struct number {
    bool negative, infinite;
    uint64_t digits;
    int scale;
};

// The number in units of its last place, which lies `dropped` digits up.
static uint64_t rounded_units(struct number number, int dropped, enum rounding rounding) {
    if (dropped <= 0) return number.digits << -dropped;
    const uint64_t half = (uint64_t)1 << 63;
    uint64_t units = dropped < 64 ? number.digits >> dropped : 0;
    uint64_t rest = dropped <= 64 ? number.digits << (64 - dropped) : 1;
    if (rounding == ROUND_NEAREST) return units + (rest > half - (units & 1));
    if (rounding == ROUND_AWAY) return units + (rest >= half);
    return units + (rest && rounding == (number.negative ? ROUND_DOWN : ROUND_UP));
}

static uint64_t sign_of(unsigned format) {
    return (uint64_t)1 << (layouts[format].exponent + layouts[format].fraction);
}

static uint64_t round_number(struct number number, uint32_t job) {
    unsigned format = job & 0xff, fraction = layouts[format].fraction;
    enum rounding rounding = job >> 8 & 0xff;
    // E4M3 has no infinity, and uses its last exponent for numbers too.
    uint64_t beyond = sign_of(format) - (format == FORMAT_E4M3 ? 1 : (uint64_t)1 << fraction);
    uint64_t bits = number.infinite ? beyond : 0;
    if (number.digits && !number.infinite) {
        int lowest = 2 - (1 << (layouts[format].exponent - 1));
        int exponent = number.scale + 63 - __builtin_clzll(number.digits);
        if (exponent < lowest) exponent = lowest;
        bits = ((uint64_t)(exponent - lowest) << fraction) +
               rounded_units(number, exponent - (int)fraction - number.scale, rounding);
    }
    bool inward =
        rounding == ROUND_TO_ZERO || rounding == (number.negative ? ROUND_UP : ROUND_DOWN);
    if (bits >= beyond) bits = beyond - (job & ROUNDING_SATURATES || (inward && !number.infinite));
    return (bits | (number.negative ? sign_of(format) : 0)) << layouts[format].padding;
}

uint64_t round_double(const uint64_t sources[4], uint32_t immediate) {
    const uint64_t leading = (uint64_t)1 << 52;
    uint64_t fraction = sources[0] % leading;
    int exponent = (int)(sources[0] >> 52 & 0x7ff);
    if (exponent == 0x7ff && fraction)
        return (sign_of(immediate & 0xff) - 1) << layouts[immediate & 0xff].padding;
    return round_number((struct number){.negative = sources[0] >> 63,
                                        .infinite = exponent == 0x7ff,
                                        .digits = exponent ? leading + fraction : 2 * fraction,
                                        .scale = exponent - 1075},
                        immediate);
}

uint64_t round_signed(const uint64_t sources[4], uint32_t immediate) {
    bool negative = sources[0] >> 63;
    return round_number(
        (struct number){.negative = negative, .digits = negative ? -sources[0] : sources[0]},
        immediate);
}

uint64_t round_unsigned(const uint64_t sources[4], uint32_t immediate) {
    return round_number((struct number){.digits = sources[0]}, immediate);
}

uint64_t widen_byte_float(const uint64_t sources[4], uint32_t immediate) {
    uint32_t byte = sources[0] & 0xff, magnitude = byte & 0x7f;
    if (immediate == FORMAT_E5M2) return magnitude > 0x7c ? 0x7fff : byte << 8;
    if (magnitude == 0x7f) return 0x7fff;
    float value = f32_from_f16((byte & 0x80) << 8 | magnitude << 7) * 0x1p8f;
    return f16_from_f32(bits_of_f32(value));
}
