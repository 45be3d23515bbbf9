#include "validate/staging.h"

#include <math.h>
#include <string.h>

// In a sum of more than this many inputs, a few at each end are made to weigh as much as they would
// among so many. Otherwise a lost tail would hide within the tolerance.
enum { WEIGHED_INPUTS = 64, EDGE_SCALARS = 4, ONE_FLIPPED_IN = 8 };

static struct {
    uint8_t staged[WINDOW_BYTES], marks[WINDOW_BYTES], other[WINDOW_BYTES], allowed[WINDOW_BYTES];
} buffers;

// A window of one of the side's memories.
struct window {
    const struct staging *staging;
    uint32_t memory;
    int64_t at, end;
};

// The part of a window that some of an array's bytes cover.
struct overlap {
    struct bounds bounds; // in the array
    size_t at, size;      // in the window
    int64_t original;     // in the reference's memory
};

static bool find_overlap(const struct window *window, const struct pair *pair, struct bounds bounds,
                         struct overlap *overlap) {
    if (!pair->is_found || pair->memory != window->memory) return false;
    bounds.begin = MOST(bounds.begin, window->at - pair->origin);
    bounds.end = LEAST(bounds.end, window->end - pair->origin);
    *overlap = (struct overlap){
        bounds, (size_t)(bounds.begin + pair->origin - window->at),
        (size_t)(bounds.end - bounds.begin),
        array_origin(window->staging->pairing->expectation->launch, pair->array) + bounds.begin};
    return bounds.begin < bounds.end;
}

// Reads the reference's marks, and its bytes from `blob` if that is given.
static bool read_reference(const struct expectation *expectation, const struct array *array,
                           const struct overlap *overlap, const struct blob *blob,
                           struct error *error) {
    return blob_read(&expectation->marks[array->memory], overlap->original, buffers.marks,
                     overlap->size, error) &&
           (!blob || blob_read(blob, overlap->original, buffers.other, overlap->size, error));
}

// Pointers stay the side's own.
static void take_inputs(const struct expectation *expectation, const struct array *array,
                        const struct overlap *overlap) {
    uint8_t *staged = buffers.staged + overlap->at;
    uint64_t word, address = array->pointer + (uint64_t)overlap->bounds.begin;
    for (size_t at = -address % 8; array->has_children && at + 8 <= overlap->size; at += 8) {
        memcpy(&word, buffers.other + at, sizeof word);
        if (capture_find_memory(expectation->launch, word) ||
            capture_find_memory(expectation->launch, word - 1))
            memcpy(buffers.other + at, staged + at, sizeof word);
    }
    for (size_t at = 0; at < overlap->size; at++)
        staged[at] = buffers.marks[at] & MARK_READ ? buffers.other[at] : staged[at];
}

struct change {
    uint64_t halvings;
    bool starts_at_one, flips;
};

// Divides by a power of two, which is exact. Nothing becomes subnormal, and what is not normal
// stays.
static inline __attribute__((always_inline)) void
shrink(uint8_t *value, unsigned bytes, unsigned fraction_bits, struct change change) {
    uint64_t bits = 0, all_ones = (1ull << (8 * bytes - 1 - fraction_bits)) - 1;
    memcpy(&bits, value, bytes);
    if (change.starts_at_one) bits = all_ones / 2 << fraction_bits;
    uint64_t exponent = bits >> fraction_bits & all_ones;
    if (!exponent || exponent == all_ones) return;
    bits -= LEAST(change.halvings, exponent - 1) << fraction_bits;
    bits ^= (uint64_t)change.flips << (8 * bytes - 1);
    memcpy(value, &bits, bytes);
}

// Each value is divided by 1, 2, 4 or 8, as a hash of its place says. With signs, a few are
// negated, and an input of zeros gets values.
static void vary_inputs(const struct expectation *expectation, const struct array *array,
                        const struct overlap *overlap) {
    uint64_t salt = (uint64_t)(array - expectation->arrays.list.items) << 48;
    uint64_t inner = expectation->depth >= 4 * WEIGHED_INPUTS
                         ? (uint64_t)log2(expectation->depth / WEIGHED_INPUTS)
                         : 0;
    for (struct walk walk = {.layout = array->layout,
                             .begin = overlap->bounds.begin,
                             .end = overlap->bounds.end};
         walk_next(&walk);) {
        const struct scalar_facts *scalar = &scalars[walk.field->scalar];
        int64_t edge = (int64_t)EDGE_SCALARS * scalar->bytes, place = walk.first;
        for (uint64_t left = scalar->fraction_bits ? walk.count : 0; left--;
             place += (int64_t)walk.stride) {
            size_t at = (size_t)(place - walk.begin);
            if (!(buffers.marks[at] & MARK_READ) || (uint64_t)place & (scalar->bytes - 1u))
                continue;
            uint64_t hash = ((uint64_t)place + salt) * 0x9e3779b97f4a7c15u;
            hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u;
            struct change change = {
                (hash >> 62) + inner, expectation->varies_signs && array->is_blank,
                expectation->varies_signs && (hash >> 40) % ONE_FLIPPED_IN == 0};
            if (inner && (place < array->read.begin + edge || place >= array->read.end - edge))
                change.halvings = change.flips = false;
            uint8_t *value = buffers.staged + overlap->at + at;
            if (scalar->bytes == 2)
                shrink(value, 2, scalar->fraction_bits, change);
            else if (scalar->bytes == 4)
                shrink(value, 4, scalar->fraction_bits, change);
            else
                shrink(value, 8, scalar->fraction_bits, change);
        }
    }
}

static bool stage_pair(const struct window *window, const struct pair *pair, struct error *error) {
    const struct staging *staging = window->staging;
    const struct expectation *expectation = staging->pairing->expectation;
    const struct array *array = pair->array;
    const struct captured_memory *original = &expectation->launch->memories[array->memory];
    struct overlap overlap;
    if (array->is_ignored) return true;
    bool varies = staging->varies && array->is_varied, is_probe = array == staging->probe;
    if ((varies || pair->takes_input) && find_overlap(window, pair, array->read, &overlap)) {
        if (!read_reference(expectation, array, &overlap, &original->before, error)) return false;
        take_inputs(expectation, array, &overlap);
        if (varies) vary_inputs(expectation, array, &overlap);
    }
    if ((is_probe || (staging->poisons && !array->is_unpoisoned)) &&
        find_overlap(window, pair, is_probe ? array->bounds : array->written, &overlap)) {
        if (!read_reference(expectation, array, &overlap, &original->after, error)) return false;
        if (is_probe) memset(buffers.marks, MARK_WRITTEN, overlap.size);
        uint8_t *staged = buffers.staged + overlap.at;
        for (size_t at = 0; at < overlap.size; at++) {
            uint8_t poison = poison_for(buffers.other[at]), own = staged[at];
            staged[at] = buffers.marks[at] == MARK_WRITTEN ? poison : own;
        }
    }
    return true;
}

static bool stage(const struct window *window, struct error *error) {
    const struct pairing *pairing = window->staging->pairing;
    if (!blob_read(&pairing->launch->memories[window->memory].before, window->at, buffers.staged,
                   (size_t)(window->end - window->at), error))
        return false;
    ARRAY_EACH (pair, &pairing->pairs)
        if (pair->memory == window->memory && !stage_pair(window, pair, error)) return false;
    return true;
}

// It starts zeroed but for the staging.
static bool next_window(struct window *window) {
    const struct captured_launch *launch = window->staging->pairing->launch;
    window->at = window->end;
    if (window->memory < launch->memory_count &&
        window->at == (int64_t)launch->memories[window->memory].size)
        window->memory++, window->at = 0;
    if (window->memory == launch->memory_count) return false;
    window->end = LEAST(window->at + WINDOW_BYTES, (int64_t)launch->memories[window->memory].size);
    return true;
}

bool staging_write(const struct staging *staging, struct replayer *replayer, struct error *error) {
    if (!replayer_load(replayer, staging->pairing->launch, error)) return false;
    for (struct window window = {.staging = staging}; next_window(&window);)
        if (!stage(&window, error) ||
            !replayer_write(replayer, window.memory, (uint64_t)window.at, buffers.staged,
                            (size_t)(window.end - window.at), error))
            return false;
    return true;
}

// Strays -----------------------------------------------------------------------------------------

// An update in place may store a value that stays as it was, where the reference skips the store.
enum { MAY_BE_REWRITTEN = 4 };

// Each byte gets the marks that the reference has there, and MARK_WRITTEN if it is scratch.
static bool find_allowed(const struct window *window, struct error *error) {
    const struct pairing *pairing = window->staging->pairing;
    struct overlap overlap;
    memset(buffers.allowed, 0, (size_t)(window->end - window->at));
    ARRAY_EACH (pair, &pairing->pairs) {
        if (!find_overlap(window, pair, pair->array->bounds, &overlap)) continue;
        if (!read_reference(pairing->expectation, pair->array, &overlap, NULL, error)) return false;
        uint8_t *allowed = buffers.allowed + overlap.at;
        uint8_t in_place = pair->array->written_bytes ? MAY_BE_REWRITTEN : 0;
        for (size_t at = 0; at < overlap.size; at++)
            allowed[at] |= buffers.marks[at] | (buffers.marks[at] & MARK_READ ? in_place : 0);
    }
    ARRAY_EACH (own, &pairing->arrays.list) {
        if ((!own->is_scratch && !own->is_ignored) || own->memory != window->memory) continue;
        int64_t origin = array_origin(pairing->launch, own);
        int64_t begin = MOST(origin, window->at),
                end = LEAST(origin + own->bounds.end, window->end);
        if (begin < end)
            memset(buffers.allowed + (begin - window->at), MARK_WRITTEN, (size_t)(end - begin));
    }
    return true;
}

static bool find_strays_in(const struct window *window, struct replayer *replayer, bool was_watched,
                           struct stray *stray, struct error *error) {
    size_t size = (size_t)(window->end - window->at);
    uint8_t everywhere = MARK_WRITTEN;
    if (!find_allowed(window, error)) return false;
    for (size_t at = 0; at < size; at++) everywhere &= buffers.allowed[at];
    if (everywhere || !replayer->placed.items[window->memory].address) return true;
    if (!stage(window, error) ||
        !replayer_read(replayer, window->memory, window->at, buffers.other, size, error))
        return false;
    if (!was_watched)
        memset(buffers.marks, 0, size);
    else if (!replayer_read_marks(replayer, window->memory, (uint64_t)window->at, buffers.marks,
                                  size, error))
        return false;
    uint32_t count = 0;
    for (size_t at = 0; at < size; at++) {
        uint8_t written = (buffers.staged[at] != buffers.other[at] ? MARK_WRITTEN : 0) |
                          (buffers.allowed[at] & MAY_BE_REWRITTEN ? 0 : buffers.marks[at]);
        count += buffers.marks[at] = (written & ~buffers.allowed[at] & MARK_WRITTEN) / MARK_WRITTEN;
    }
    if (count && !stray->bytes) {
        size_t first = (size_t)((uint8_t *)memchr(buffers.marks, 1, size) - buffers.marks);
        stray->address = window->staging->pairing->launch->memories[window->memory].base +
                         (uint64_t)window->at + first;
        stray->hits_input = buffers.allowed[first] & MARK_READ;
    }
    stray->bytes += count;
    return true;
}

bool staging_find_strays(const struct staging *staging, struct replayer *replayer, bool was_watched,
                         struct stray *stray, struct error *error) {
    *stray = (struct stray){0};
    for (struct window window = {.staging = staging}; next_window(&window);)
        if (!find_strays_in(&window, replayer, was_watched, stray, error)) return false;
    return true;
}

static void include(struct stretch *stretch, const struct captured_memory *memory, int64_t origin,
                    struct bounds bounds) {
    int64_t begin = MOST(origin + bounds.begin, 0),
            end = LEAST(origin + bounds.end, (int64_t)memory->size);
    if (begin >= end) return;
    stretch->begin = stretch->end ? LEAST(stretch->begin, (uint64_t)begin) : (uint64_t)begin;
    stretch->end = MOST(stretch->end, (uint64_t)end);
}

bool staging_remember(const struct pairing *pairing, struct replayer *replayer,
                      struct error *error) {
    const struct captured_launch *launch = pairing->launch;
    struct stretch *stretches = calloc(launch->memory_count + 1, sizeof *stretches);
    if (!stretches) return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < launch->memory_count; at++) stretches[at].memory = at;
    ARRAY_EACH (pair, &pairing->pairs)
        if (pair->is_found)
            include(&stretches[pair->memory], &launch->memories[pair->memory], pair->origin,
                    pair->array->written);
    ARRAY_EACH (own, &pairing->arrays.list)
        if (own->is_scratch || own->is_ignored)
            include(&stretches[own->memory], &launch->memories[own->memory],
                    array_origin(launch, own), own->bounds);
    bool done = replayer_remember(replayer, stretches, launch->memory_count, error);
    free(stretches);
    return done;
}
