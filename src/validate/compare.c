// Bytes that do not count are zeroed on both sides, so the loops over values need no mask.
#include "validate/compare.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define SPECIALISED static inline __attribute__((always_inline))

// The default tolerance is relative to each value and, for sums that cancel, to the median of its
// array. The 16-bit types allow a few steps of their own precision, as their sums are taken in
// float. The others also allow for rounding that piles up in long sums. `floor` is what underflow
// may lose.
static const struct {
    double rtol, floor;
    bool grows;
} defaults[SCALAR_COUNT] = {
    [SCALAR_HALF] = {4e-3, 0x1p-24, false},
    [SCALAR_BFLOAT16] = {2e-2, FLT_MIN, false},
    [SCALAR_FLOAT] = {5e-5, FLT_MIN, true},
    [SCALAR_DOUBLE] = {1e-11, DBL_MIN, true},
};
#define SHORT_SUM 4096.0 // longer ones get the root of how much longer they are
#define MOST_GROWTH 64.0

enum { EXPONENT_COUNT = 2048, COARSEST = 2 * EXPONENT_COUNT, LEAST_KINDS = 24 };

static struct {
    uint64_t mask[WINDOW_BYTES / 8], expected[WINDOW_BYTES / 8], actual[WINDOW_BYTES / 8];
} buffers;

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

double scalar_value(enum scalar scalar, uint64_t bits) {
    if (scalar_is_float(scalar)) return float_value(scalar, bits);
    unsigned spare = 64 - 8u * scalars[scalar].bytes;
    return scalars[scalar].is_signed ? (double)((int64_t)(bits << spare) >> spare) : (double)bits;
}

// Windows ----------------------------------------------------------------------------------------

// A window starts with an element, unless one is larger than it.
struct window {
    const struct extent *extent;
    int64_t at;
    size_t size, words;
};

static struct window before_first_window(const struct extent *extent) {
    int64_t size = (int64_t)extent->layout->size;
    return (struct window){extent, floor_divide(extent->begin, extent->layout->size) * size, 0, 0};
}

static bool next_window(struct window *window) {
    const struct extent *extent = window->extent;
    uint64_t size = extent->layout->size,
             step = size < WINDOW_BYTES ? WINDOW_BYTES / size * size : WINDOW_BYTES;
    for (window->at += (int64_t)window->size; window->at < extent->end;
         window->at += (int64_t)step) {
        uint64_t left = (uint64_t)(extent->end - window->at);
        window->size = LEAST(step, (left + size - 1) / size * size);
        window->words = (window->size + 7) / 8;
        if (!extent->marks.blob ||
            !blob_is_blank(extent->marks.blob, extent->marks.origin + window->at, window->size))
            return true;
    }
    return false;
}

static bool read_source(const struct source *source, const struct window *window, uint64_t *buffer,
                        struct error *error) {
    int64_t at = source->origin + window->at;
    return source->blob
               ? blob_read(source->blob, at, buffer, window->size, error)
               : replayer_read(source->replayer, source->memory, at, buffer, window->size, error);
}

static bool read_mask(const struct window *window, struct error *error) {
    const struct extent *extent = window->extent;
    if (!extent->marks.blob)
        memset(buffers.mask, 0xff, window->size);
    else if (!read_source(&extent->marks, window, buffers.mask, error))
        return false;
    int shift = extent->wanted == MARK_WRITTEN;
    for (size_t at = 0; at < window->words; at++)
        buffers.mask[at] = (buffers.mask[at] >> shift & 0x0101010101010101u) * 0xff;
    size_t whole = 8 * window->words, end = LEAST(window->size, (size_t)(extent->end - window->at));
    if (window->at < extent->begin)
        memset(buffers.mask, 0, LEAST(whole, (size_t)(extent->begin - window->at)));
    memset((char *)buffers.mask + end, 0, whole - end);
    return true;
}

static bool read_masked(const struct source *source, const struct window *window, uint64_t *buffer,
                        struct error *error) {
    if (!read_source(source, window, buffer, error)) return false;
    for (size_t at = 0; at < window->words; at++) buffer[at] &= buffers.mask[at];
    return true;
}

static struct walk walk_over(const struct window *window) {
    return (struct walk){.layout = window->extent->layout,
                         .begin = window->at,
                         .end = window->at + (int64_t)window->size};
}

// The survey -------------------------------------------------------------------------------------

// Of one field's finite values that are not zero.
struct magnitudes {
    uint64_t by_exponent[EXPONENT_COUNT];
    double largest;
    int fineness;   // COARSEST less the exponent of the lowest bit that any has set
    uint64_t kinds; // a bit for the hash of each
};

SPECIALISED void survey_floats(enum scalar scalar, unsigned bytes, const struct walk *walk,
                               struct magnitudes *magnitudes, struct survey *survey) {
    double largest = magnitudes->largest;
    uint64_t elements = 0, kinds = magnitudes->kinds;
    int fineness = magnitudes->fineness;
    int64_t at = walk->first - walk->begin;
    for (uint64_t left = walk->count; left--; at += (int64_t)walk->stride) {
        elements += bits_at(buffers.mask, at, bytes) != 0;
        double size = fabs(float_value(scalar, bits_at(buffers.expected, at, bytes)));
        uint64_t bits = bits_at(&size, 0, 8), exponent = bits >> 52;
        magnitudes->by_exponent[exponent]++;
        if (isnan(size)) survey->has_nan = true;
        if (!exponent || exponent == EXPONENT_COUNT - 1) continue;
        int own = COARSEST - ((int)exponent - 1075 + __builtin_ctzll(bits | 1ull << 52));
        fineness = MOST(fineness, own);
        largest = MOST(largest, size);
        kinds |= 1ull << (bits * 0x9e3779b97f4a7c15u >> 58);
    }
    magnitudes->largest = largest;
    magnitudes->fineness = fineness;
    magnitudes->kinds = kinds;
    survey->elements += elements;
}

static void survey_walk(const struct walk *walk, struct magnitudes *magnitudes,
                        struct survey *survey) {
    unsigned bytes = scalars[walk->field->scalar].bytes;
    switch (walk->field->scalar) {
    case SCALAR_HALF: survey_floats(SCALAR_HALF, 2, walk, magnitudes, survey); return;
    case SCALAR_BFLOAT16: survey_floats(SCALAR_BFLOAT16, 2, walk, magnitudes, survey); return;
    case SCALAR_FLOAT: survey_floats(SCALAR_FLOAT, 4, walk, magnitudes, survey); return;
    case SCALAR_DOUBLE: survey_floats(SCALAR_DOUBLE, 8, walk, magnitudes, survey); return;
    default: break;
    }
    const uint8_t *mask = (const uint8_t *)buffers.mask + (walk->first - walk->begin);
    const uint8_t *value = (const uint8_t *)buffers.expected + (walk->first - walk->begin);
    uint64_t elements = 0, any = 0;
    for (uint64_t at = 0; at < walk->count * walk->stride; at += walk->stride) {
        elements += (mask[at] | mask[at + bytes - 1]) != 0;
        for (unsigned byte = 0; !any && byte < bytes; byte++) any = value[at + byte];
    }
    survey->elements += elements;
    if (any) magnitudes->largest = 1;
}

// The power of two at or below the median; 0 if there are no values.
static double median_of(const struct magnitudes *magnitudes) {
    uint64_t total = 0, seen = 0;
    for (int at = 1; at < EXPONENT_COUNT - 1; at++) total += magnitudes->by_exponent[at];
    for (int at = 1; total && at < EXPONENT_COUNT - 1; at++)
        if (2 * (seen += magnitudes->by_exponent[at]) >= total) return ldexp(1, at - 1023);
    return 0;
}

// Many different values that are all multiples of one step, with bits to spare, were never rounded:
// they are whole numbers, say. To be a step off is then a mistake, however large they are. Gives 0
// for any others.
static double exact_step(enum scalar scalar, const struct magnitudes *magnitudes) {
    if (__builtin_popcountll(magnitudes->kinds) < LEAST_KINDS) return 0;
    double step = ldexp(1, COARSEST - magnitudes->fineness);
    return magnitudes->largest < ldexp(step, scalars[scalar].fraction_bits) ? step : 0;
}

static struct tolerance tolerance_for(enum scalar scalar, const struct magnitudes *magnitudes,
                                      const struct leniency *leniency) {
    if (!scalar_is_float(scalar)) return (struct tolerance){0, 0};
    double growth =
        defaults[scalar].grows ? fmin(sqrt(fmax(leniency->depth / SHORT_SUM, 1)), MOST_GROWTH) : 1;
    double rtol = defaults[scalar].rtol * growth * leniency->factor;
    struct tolerance given = leniency->given;
    if (given.rtol >= 0) rtol = given.rtol;
    double atol = rtol ? fmax(rtol * median_of(magnitudes), defaults[scalar].floor) : 0;
    double step = given.rtol < 0 && given.atol < 0 && leniency->factor == 1
                      ? exact_step(scalar, magnitudes)
                      : 0;
    if (step) {
        atol = fmin(atol, step / 4);
        rtol = fmin(rtol,
                    fmax(step / 4 / magnitudes->largest, ldexp(2, -scalars[scalar].fraction_bits)));
    }
    return (struct tolerance){given.atol < 0 ? atol : given.atol, rtol};
}

bool compare_survey(const struct extent *extent, const struct source *expected,
                    const struct leniency *leniency, struct arena *arena, struct survey *survey,
                    struct error *error) {
    const struct layout *layout = extent->layout;
    *survey =
        (struct survey){.tolerances = ARENA_NEW(arena, struct tolerance, layout->field_count + 1),
                        .is_zero = true,
                        .zeros_pass = true};
    struct magnitudes *magnitudes = calloc(layout->field_count + 1, sizeof *magnitudes);
    bool done = (survey->tolerances && magnitudes) || FAIL_NO_MEMORY(error);
    for (struct window window = before_first_window(extent); done && next_window(&window);) {
        done = read_mask(&window, error) && read_masked(expected, &window, buffers.expected, error);
        for (struct walk walk = walk_over(&window); done && walk_next(&walk);)
            survey_walk(&walk, &magnitudes[walk.field - layout->fields], survey);
    }
    for (size_t at = 0; done && at < layout->field_count; at++) {
        struct tolerance tolerance = survey->tolerances[at] =
            tolerance_for(layout->fields[at].scalar, &magnitudes[at], leniency);
        bool is_finite = !magnitudes[at].by_exponent[EXPONENT_COUNT - 1];
        survey->is_zero &= is_finite && magnitudes[at].largest == 0;
        survey->zeros_pass &=
            is_finite &&
            magnitudes[at].largest <= tolerance.atol + tolerance.rtol * magnitudes[at].largest;
    }
    free(magnitudes);
    return done;
}

// Comparing --------------------------------------------------------------------------------------

static bool is_poison(const struct sample *sample) {
    for (unsigned byte = 0; byte < scalars[sample->field->scalar].bytes; byte++)
        if ((uint8_t)(sample->actual >> 8 * byte) !=
            poison_for((uint8_t)(sample->expected >> 8 * byte)))
            return false;
    return true;
}

static void note_failure(struct difference *difference, const struct sample *sample) {
    enum scalar scalar = sample->field->scalar;
    double gap =
        fabs(scalar_value(scalar, sample->actual) - scalar_value(scalar, sample->expected));
    if (isnan(gap)) gap = INFINITY;
    if (gap < 1 && !scalar_is_float(scalar)) gap = 1; // a double loses the last bits of 64
    if (!difference->count || sample->offset < difference->first.offset)
        difference->first = *sample;
    if (!difference->count || gap > difference->most)
        difference->worst = *sample, difference->most = gap;
    difference->count++;
    difference->sum += gap;
    difference->unknown += scalar == SCALAR_UNKNOWN;
    difference->poisoned += is_poison(sample);
}

// For all that the plain test of the tolerance does not pass.
static bool passes_anyway(const struct comparison *comparison, double expected, double actual) {
    if (comparison->skips_infinite && !isfinite(expected)) return true;
    return isnan(expected) ? comparison->equal_nan && isnan(actual) : expected == actual;
}

SPECIALISED void compare_scalars(enum scalar scalar, unsigned bytes,
                                 const struct comparison *comparison, const struct walk *walk,
                                 struct difference *difference) {
    struct tolerance tolerance = {0, 0};
    if (comparison->survey)
        tolerance = comparison->survey->tolerances[walk->field - walk->layout->fields];
    uint64_t changed = 0;
    int64_t at = walk->first - walk->begin;
    for (uint64_t left = walk->count; left--; at += (int64_t)walk->stride) {
        uint64_t expected_bits = bits_at(buffers.expected, at, bytes),
                 actual_bits = bits_at(buffers.actual, at, bytes);
        changed |= expected_bits ^ actual_bits;
        if (scalar == SCALAR_UNKNOWN) {
            if (expected_bits == actual_bits) continue;
        } else {
            double expected = float_value(scalar, expected_bits),
                   actual = float_value(scalar, actual_bits);
            // Written so, it is false for NaN and for an infinity on either side.
            if (fabs(actual - expected) - tolerance.rtol * fabs(expected) <= tolerance.atol ||
                passes_anyway(comparison, expected, actual))
                continue;
        }
        note_failure(difference,
                     &(struct sample){walk->begin + at, walk->field, expected_bits, actual_bits});
    }
    difference->is_inexact |= changed != 0;
}

static void compare_walk(const struct comparison *comparison, const struct walk *walk,
                         struct difference *difference) {
#define COMPARE_AS(scalar, bytes) compare_scalars(scalar, bytes, comparison, walk, difference)
    enum scalar scalar = walk->field->scalar;
    if (scalar == SCALAR_HALF)
        COMPARE_AS(SCALAR_HALF, 2);
    else if (scalar == SCALAR_BFLOAT16)
        COMPARE_AS(SCALAR_BFLOAT16, 2);
    else if (scalar == SCALAR_FLOAT)
        COMPARE_AS(SCALAR_FLOAT, 4);
    else if (scalar == SCALAR_DOUBLE)
        COMPARE_AS(SCALAR_DOUBLE, 8);
    else if (scalars[scalar].bytes == 1)
        COMPARE_AS(SCALAR_UNKNOWN, 1);
    else if (scalars[scalar].bytes == 2)
        COMPARE_AS(SCALAR_UNKNOWN, 2);
    else if (scalars[scalar].bytes == 4)
        COMPARE_AS(SCALAR_UNKNOWN, 4);
    else
        COMPARE_AS(SCALAR_UNKNOWN, 8);
}

// The two programs have their arrays at different addresses.
static void reconcile_pointers(const struct comparison *comparison, const struct window *window) {
    for (size_t at = 0; at < window->words; at++)
        if (buffers.expected[at] != buffers.actual[at] && buffers.actual[at] &&
            comparison->translate(comparison->context, buffers.expected[at]) == buffers.actual[at])
            buffers.actual[at] = buffers.expected[at];
}

bool compare_arrays(const struct comparison *comparison, struct difference *difference,
                    struct error *error) {
    *difference = (struct difference){0};
    const struct extent *extent = &comparison->extent;
    bool like_is_enough = comparison->equal_nan || comparison->skips_infinite ||
                          (comparison->survey && !comparison->survey->has_nan);
    for (struct window window = before_first_window(extent); next_window(&window);) {
        if (!read_mask(&window, error) ||
            !read_masked(&comparison->expected, &window, buffers.expected, error) ||
            !read_masked(&comparison->actual, &window, buffers.actual, error))
            return false;
        if (like_is_enough && memcmp(buffers.expected, buffers.actual, window.size) == 0) continue;
        if (comparison->translate && layout_may_hold_pointers(extent->layout))
            reconcile_pointers(comparison, &window);
        for (struct walk walk = walk_over(&window); walk_next(&walk);)
            compare_walk(comparison, &walk, difference);
    }
    return true;
}
