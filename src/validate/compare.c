#include "validate/compare.h"

#include <float.h>
#include <math.h>

#include "base/wide.h"
#include "validate/window.h"

double scalar_value(enum scalar scalar, uint64_t bits) {
    if (scalar_is_float(scalar)) return float_value(scalar, bits);
    unsigned spare = 64 - 8u * scalars[scalar].bytes;
    return scalars[scalar].is_signed ? (double)((int64_t)(bits << spare) >> spare) : (double)bits;
}

// Value by value ---------------------------------------------------------------------------------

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
        uint64_t expected_bits = bits_at(window_buffers.expected, at, bytes),
                 actual_bits = bits_at(window_buffers.actual, at, bytes);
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
        if (window_buffers.expected[at] != window_buffers.actual[at] && window_buffers.actual[at] &&
            comparison->translate(comparison->context, window_buffers.expected[at]) ==
                window_buffers.actual[at])
            window_buffers.actual[at] = window_buffers.expected[at];
}

// The quick test ---------------------------------------------------------------------------------

// A half's infinities and NaNs all become NaN.
SPECIALISED float narrow_value(enum scalar scalar, const void *buffer, size_t at) {
    uint32_t bits =
        scalar == SCALAR_FLOAT ? ((const uint32_t *)buffer)[at] : ((const uint16_t *)buffer)[at];
    if (scalar == SCALAR_HALF)
        bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 |
               ((bits & 0x7c00) == 0x7c00 ? 0x7fc00000 : 0);
    if (scalar == SCALAR_BFLOAT16) bits <<= 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return scalar == SCALAR_HALF ? value * 0x1p112f : value;
}

SPECIALISED bool floats_are_near(enum scalar scalar, size_t count, float atol, float rtol) {
    int all = 1;
    for (size_t at = 0; at < count; at++) {
        float expected = narrow_value(scalar, window_buffers.expected, at);
        all &= fabsf(narrow_value(scalar, window_buffers.actual, at) - expected) -
                   rtol * fabsf(expected) <=
               atol;
    }
    return all;
}

// Whether a whole window of one type surely passes. It has no branch, and so is made of vectors.
WIDE_VECTORS static bool all_are_near(enum scalar scalar, size_t words,
                                      struct tolerance tolerance) {
    const double margin = 0.999; // for this test's own rounding
    float atol = (float)(fmin(tolerance.atol, FLT_MAX) * margin),
          rtol = (float)(fmin(tolerance.rtol, 1) * margin);
    if (scalar == SCALAR_HALF) return floats_are_near(SCALAR_HALF, 4 * words, atol, rtol);
    if (scalar == SCALAR_BFLOAT16) return floats_are_near(SCALAR_BFLOAT16, 4 * words, atol, rtol);
    if (scalar == SCALAR_FLOAT) return floats_are_near(SCALAR_FLOAT, 2 * words, atol, rtol);
    const double *expected = (const void *)window_buffers.expected,
                 *actual = (const void *)window_buffers.actual;
    int64_t all = 1;
    for (size_t at = 0; at < words; at++)
        all &=
            fabs(actual[at] - expected[at]) - tolerance.rtol * fabs(expected[at]) <= tolerance.atol
                ? 1
                : 0;
    return all;
}

static bool passes_quickly(const struct comparison *comparison, const struct window *window,
                           struct difference *difference) {
    const struct layout *layout = comparison->extent.layout;
    struct tolerance least = {comparison->survey ? INFINITY : 0, comparison->survey ? INFINITY : 0};
    bool has_floats = false, is_uniform = true;
    for (size_t at = 0; at < layout->field_count; at++) {
        const struct field *field = &layout->fields[at];
        has_floats |= scalar_is_float(field->scalar);
        is_uniform &= field->scalar == layout->fields->scalar &&
                      (field->offset | layout->size) % scalars[field->scalar].bytes == 0;
        if (!comparison->survey) continue;
        least.atol = fmin(least.atol, comparison->survey->tolerances[at].atol);
        least.rtol = fmin(least.rtol, comparison->survey->tolerances[at].rtol);
    }
    bool is_same = memcmp(window_buffers.expected, window_buffers.actual, window->size) == 0;
    if (is_same && (!has_floats || comparison->equal_nan || comparison->skips_infinite))
        return true;
    if (!has_floats || !is_uniform || !all_are_near(layout->fields->scalar, window->words, least))
        return false;
    difference->is_inexact |= !is_same;
    return true;
}

bool compare_arrays(const struct comparison *comparison, struct difference *difference,
                    struct error *error) {
    *difference = (struct difference){0};
    const struct extent *extent = &comparison->extent;
    for (struct window window = window_before_first(extent); window_next(&window);) {
        if (!window_read_mask(&window, error) ||
            !window_read(&comparison->expected, &window, window_buffers.expected, error) ||
            !window_read(&comparison->actual, &window, window_buffers.actual, error))
            return false;
        if (passes_quickly(comparison, &window, difference)) continue;
        if (comparison->translate && layout_may_hold_pointers(extent->layout))
            reconcile_pointers(comparison, &window);
        for (struct walk walk = window_walk(&window); walk_next(&walk);)
            compare_walk(comparison, &walk, difference);
    }
    return true;
}
