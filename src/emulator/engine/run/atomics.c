#include <math.h>

#include "emulator/engine/run/worker.h"

static int64_t as_signed(uint64_t value, unsigned bytes) {
    return (int64_t)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

static uint64_t after_arrival(uint64_t barrier) {
    if (barrier % ARRIVAL_DROPS) return barrier;
    return (barrier ^ (uint64_t)1 << 63) + (barrier & INT64_MAX) / ARRIVAL_DROPS;
}

uint64_t combine(enum combination combination, unsigned bytes, uint64_t old, uint64_t value) {
    switch (combination) {
    case COMBINE_ADD: return old + value;
    case COMBINE_SUBTRACT: return old - value;
    case COMBINE_AND: return old & value;
    case COMBINE_NAND: return ~(old & value);
    case COMBINE_OR: return old | value;
    case COMBINE_XOR: return old ^ value;
    case COMBINE_MINIMUM: return value < old ? value : old;
    case COMBINE_MAXIMUM: return value > old ? value : old;
    case COMBINE_MINIMUM_SIGNED:
        return as_signed(value, bytes) < as_signed(old, bytes) ? value : old;
    case COMBINE_MAXIMUM_SIGNED:
        return as_signed(value, bytes) > as_signed(old, bytes) ? value : old;
    case COMBINE_INCREMENT: return old >= value ? 0 : old + 1;
    case COMBINE_DECREMENT: return old == 0 || old > value ? value : old - 1;
    case COMBINE_SUBTRACT_IF_ABLE: return old >= value ? old - value : old;
    case COMBINE_SUBTRACT_SATURATED: return old >= value ? old - value : 0;
    case COMBINE_ARRIVE: return after_arrival(old - value);
    default: return value;
    }
}

static double float_value(enum float_format format, uint64_t bits) {
    switch (format) {
    case FORMAT_F16: return f32_from_f16((uint32_t)bits);
    case FORMAT_BF16: return f32_of_bits((uint32_t)bits << 16);
    case FORMAT_F32: return f32_of_bits((uint32_t)bits);
    default: return f64_of_bits(bits);
    }
}

// A double has more than twice the digits of the others, so a sum that passes through it is right.
static uint64_t float_bits(enum float_format format, double value) {
    switch (format) {
    case FORMAT_F16: return f16_from_f32(round_to_odd(value));
    case FORMAT_BF16: return bf16_from_f32(round_to_odd(value));
    case FORMAT_F32: return bits_of_f32((float)value);
    default: return bits_of_f64(value);
    }
}

static uint64_t combine_floats(const struct access_site *site, uint64_t old, uint64_t value) {
    unsigned width = format_bits(site->format);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 8u * site->bytes && shift < 64; shift += width) {
        double left = float_value(site->format, old >> shift);
        double right = float_value(site->format, value >> shift);
        double both = site->combination == COMBINE_FLOAT_ADD        ? left + right
                      : site->combination == COMBINE_FLOAT_SUBTRACT ? left - right
                      : site->combination == COMBINE_FLOAT_MINIMUM  ? fmin(left, right)
                                                                    : fmax(left, right);
        result |= float_bits(site->format, both) << shift;
    }
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define UPDATE(type)                                                                               \
    do {                                                                                           \
        type seen = __atomic_load_n((type *)memory, __ATOMIC_RELAXED);                             \
        while (contended &&                                                                        \
               !__atomic_compare_exchange_n((type *)memory, &seen,                                 \
                                            (type)new_value(site, seen, value, expected), true,    \
                                            __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {                 \
        }                                                                                          \
        if (!contended) *(type *)memory = (type)new_value(site, seen, value, expected);            \
        old = seen;                                                                                \
    } while (false)
// NOLINTEND(bugprone-macro-parentheses)

static inline uint64_t new_value(const struct access_site *site, uint64_t old, uint64_t value,
                                 uint64_t expected) {
    if (site->combination == COMBINE_COMPARE_EXCHANGE) return old == expected ? value : old;
    if (site->combination >= COMBINE_FLOAT_ADD) return combine_floats(site, old, value);
    return combine(site->combination, site->bytes, old, value);
}

void atomic_apply(struct warp *warp, const struct instruction *instruction, unsigned lane,
                  void *memory, bool contended) {
    const struct access_site *site = &warp->worker->grid->program->sites[instruction->immediate];
    uint64_t value = read_lane(warp, instruction->operands[2], lane), old;
    uint64_t expected = read_lane(warp, instruction->operands[3], lane);
    switch (site->bytes) {
    case 1: UPDATE(uint8_t); break;
    case 2: UPDATE(uint16_t); break;
    case 4: UPDATE(uint32_t); break;
    default: UPDATE(uint64_t); break;
    }
    write_lane(warp, instruction->operands[1], lane, old);
}
