// Reads an array a window at a time, for compare.c and tolerance.c. Bytes that do not count are
// zeroed, so their loops over values need no mask.
#ifndef KERNHONE_VALIDATE_WINDOW_H
#define KERNHONE_VALIDATE_WINDOW_H

#include <string.h>

#include "validate/compare.h"

#define SPECIALISED static inline __attribute__((always_inline))

extern struct window_buffers {
    uint64_t mask[WINDOW_BYTES / 8], expected[WINDOW_BYTES / 8], actual[WINDOW_BYTES / 8];
    bool all_count; // the mask is all ones
} window_buffers;

// It starts with an element, unless one is larger than it.
struct window {
    const struct extent *extent;
    int64_t at;
    size_t size, words;
};

struct window window_before_first(const struct extent *extent);
// It passes over windows with no marks.
bool window_next(struct window *window);
// The mask comes first.
bool window_read_mask(const struct window *window, struct error *error);
bool window_read(const struct source *source, const struct window *window, uint64_t *buffer,
                 struct error *error);
struct walk window_walk(const struct window *window);

SPECIALISED uint64_t bits_at(const void *buffer, int64_t at, unsigned bytes) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)buffer + at, bytes);
    return bits;
}

SPECIALISED double float_value(enum scalar scalar, uint64_t bits) {
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)(scalar == SCALAR_BFLOAT16 ? bits << 16 : bits)};
    if (scalar != SCALAR_HALF) return scalar == SCALAR_DOUBLE ? wide.value : narrow.value;
    uint64_t exponent = bits >> 10 & 31, sign = (bits & 0x8000) << 48;
    if (!exponent) return (sign ? -0x1p-24 : 0x1p-24) * (double)(int)(bits & 1023);
    wide.bits = sign | (exponent == 31 ? 2047 : exponent + 1008) << 52 | (bits & 1023) << 42;
    return wide.value;
}

#endif
