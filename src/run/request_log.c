#include "run/request_log.h"

#include <endian.h>
#include <string.h>

#include "model/cost.h"

enum { LONGEST_NUMBER = 10 };

static unsigned char *put(unsigned char *next, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *next++ = (unsigned char)(number | 0x80);
    *next++ = (unsigned char)number;
    return next;
}

// Small differences of either sign become small numbers.
static uint64_t fold(uint64_t difference) {
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unfold(uint64_t number) {
    return number >> 1 ^ -(number & 1);
}

void request_encode(struct request_coder *coder, const struct logged_request *request,
                    struct text *chunk) {
    unsigned char bytes[(8 + MAX_LANES) * (LONGEST_NUMBER + 1)], *next = bytes;
    uint64_t site = htole64(request->site), step = 0, repeats = 0;
    next = mempcpy(next, &site, sizeof site);
    next = put(next, request->lane_mask);
    next = put(next, fold(request->time - coder->time));
    for (int axis = 0; axis < 3; axis++) next = put(next, request->block[axis]);
    next = put(next, request->wave);
    next = put(next, (uint32_t)(request->unit + 1));
    EACH_LANE (lane, request->lane_mask) {
        uint64_t own = request->addresses[lane] - coder->address;
        if (repeats && own != step) {
            next = put(put(next, fold(step)), repeats);
            repeats = 0;
        }
        step = own;
        repeats++;
        coder->address = request->addresses[lane];
    }
    if (repeats) next = put(put(next, fold(step)), repeats);
    coder->time = request->time;
    text_add_bytes(chunk, bytes, (size_t)(next - bytes));
}

struct cursor {
    const unsigned char *next, *end;
    bool overran;
};

static uint64_t take(struct cursor *cursor) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        number |= (uint64_t)(*cursor->next & 0x7f) << shift;
        if (*cursor->next++ < 0x80) return number;
    }
    cursor->overran = true;
    return 0;
}

bool request_decode(struct request_coder *coder, const unsigned char **next,
                    const unsigned char *end, struct logged_request *request) {
    if (end - *next < (ptrdiff_t)sizeof request->site) return false;
    memcpy(&request->site, *next, sizeof request->site);
    request->site = le64toh(request->site);
    struct cursor cursor = {*next + sizeof request->site, end, false};
    request->lane_mask = take(&cursor);
    request->time = coder->time += unfold(take(&cursor));
    for (int axis = 0; axis < 3; axis++) request->block[axis] = (uint32_t)take(&cursor);
    request->wave = (uint32_t)take(&cursor);
    request->unit = (uint32_t)take(&cursor) - 1;
    uint64_t step = 0, repeats = 0;
    EACH_LANE (lane, request->lane_mask) {
        if (!repeats) {
            step = unfold(take(&cursor));
            if (!(repeats = take(&cursor))) return false;
        }
        repeats--;
        request->addresses[lane] = coder->address += step;
    }
    *next = cursor.next;
    return !cursor.overran && !repeats;
}
