// Reads binary data that cannot be trusted. Past the end all is zeros, and `overran` is set.
#ifndef KERNHONE_BASE_CURSOR_H
#define KERNHONE_BASE_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const unsigned char *next, *end;
    bool overran;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    return (struct cursor){.next = bytes,
                           .end = size ? (const unsigned char *)bytes + size : bytes};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

// A little-endian number of up to 8 bytes.
static inline uint64_t take_fixed(struct cursor *cursor, int bytes) {
    uint64_t value = 0;
    cursor->overran |= (size_t)bytes > cursor_left(cursor);
    for (int at = 0; at < bytes && cursor->next < cursor->end; at++)
        value |= (uint64_t)*cursor->next++ << 8 * at;
    return value;
}

// LEB128.
static inline uint64_t take_varying(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0, byte, shift = 0;
    do {
        byte = take_fixed(cursor, 1);
        if (shift < 64) value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static inline struct cursor take_part(struct cursor *cursor, uint64_t size) {
    struct cursor part = *cursor;
    cursor->overran |= size > cursor_left(cursor);
    if (size < cursor_left(cursor)) part.end = part.next + size;
    cursor->next = part.end;
    return part;
}

static inline const char *take_string(struct cursor *cursor) {
    const unsigned char *string = cursor->next;
    const unsigned char *zero = cursor_left(cursor) ? memchr(string, 0, cursor_left(cursor)) : NULL;
    cursor->overran |= !zero;
    cursor->next = zero ? zero + 1 : cursor->end;
    return zero ? (const char *)string : "";
}

#endif
