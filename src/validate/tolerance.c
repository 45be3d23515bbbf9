// Works out an array's tolerances from the reference's values.
#include <float.h>
#include <math.h>

#include "validate/window.h"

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
// Varied inputs show mistakes as large as the values themselves, and may round worse than the
// program's.
#define VARIED_LENIENCY 4

enum { EXPONENT_COUNT = 2048, COARSEST = 2 * EXPONENT_COUNT, LEAST_KINDS = 24 };

// The median of a large array is taken from a sample. The step is a prime, so it follows no row.
enum { SAMPLED_BYTES = 4 << 20, SAMPLING_STEP = 61 };

// Of one field's finite values that are not zero.
struct magnitudes {
    uint64_t by_exponent[EXPONENT_COUNT];
    uint64_t leads[EXPONENT_COUNT]; // a bit for each way in which a fraction starts
    double largest;
    int fineness;   // COARSEST less the exponent of the lowest bit that any has set
    uint64_t kinds; // a bit for the hash of each
};

SPECIALISED void survey_floats(enum scalar scalar, unsigned bytes, const struct walk *walk,
                               uint64_t every, struct magnitudes *magnitudes) {
    double largest = magnitudes->largest;
    uint64_t kinds = magnitudes->kinds;
    int fineness = magnitudes->fineness;
    for (uint64_t number = 0; number < walk->count; number += every) {
        int64_t at = walk->first - walk->begin + (int64_t)(number * walk->stride);
        double size = fabs(float_value(scalar, bits_at(window_buffers.expected, at, bytes)));
        uint64_t bits = bits_at(&size, 0, 8), exponent = bits >> 52;
        magnitudes->by_exponent[exponent]++;
        magnitudes->leads[exponent] |= 1ull << (bits >> 46 & 63);
        if (!exponent || exponent == EXPONENT_COUNT - 1) continue;
        int own = COARSEST - ((int)exponent - 1075 + __builtin_ctzll(bits | 1ull << 52));
        fineness = MOST(fineness, own);
        largest = MOST(largest, size);
        kinds |= 1ull << (bits * 0x9e3779b97f4a7c15u >> 58);
    }
    magnitudes->largest = largest;
    magnitudes->fineness = fineness;
    magnitudes->kinds = kinds;
}

static void survey_walk(const struct walk *walk, uint64_t every, struct magnitudes *magnitudes) {
    enum scalar scalar = walk->field->scalar;
    if (scalar == SCALAR_HALF) survey_floats(SCALAR_HALF, 2, walk, every, magnitudes);
    if (scalar == SCALAR_BFLOAT16) survey_floats(SCALAR_BFLOAT16, 2, walk, every, magnitudes);
    if (scalar == SCALAR_FLOAT) survey_floats(SCALAR_FLOAT, 4, walk, every, magnitudes);
    if (scalar == SCALAR_DOUBLE) survey_floats(SCALAR_DOUBLE, 8, walk, every, magnitudes);
    for (uint64_t at = 0; !scalar_is_float(scalar) && !magnitudes->largest && at < walk->count;
         at++)
        magnitudes->largest = bits_at(window_buffers.expected,
                                      walk->first - walk->begin + (int64_t)(at * walk->stride),
                                      scalars[scalar].bytes) != 0;
}

// The scalars of which some byte counts.
static uint64_t count_scalars(const struct walk *walk) {
    if (window_buffers.all_count) return walk->count;
    const uint8_t *mask = (const uint8_t *)window_buffers.mask + (walk->first - walk->begin);
    uint64_t count = 0, last = scalars[walk->field->scalar].bytes - 1u;
    for (uint64_t at = 0; at < walk->count * walk->stride; at += walk->stride)
        count += (mask[at] | mask[at + last]) != 0;
    return count;
}

// Values of nearly one size count once. They are likely a marker, such as the -1e9 of a mask, and
// tell nothing of how the others round.
static uint64_t weight_of(const struct magnitudes *magnitudes, int exponent) {
    uint64_t leads = magnitudes->leads[exponent];
    return leads && leads >> __builtin_ctzll(leads) <= 3 ? 1 : magnitudes->by_exponent[exponent];
}

// The power of two at or below the median; 0 if there are no values.
static double median_of(const struct magnitudes *magnitudes) {
    uint64_t total = 0, seen = 0;
    for (int at = 1; at < EXPONENT_COUNT - 1; at++) total += weight_of(magnitudes, at);
    for (int at = 1; total && at < EXPONENT_COUNT - 1; at++)
        if (2 * (seen += weight_of(magnitudes, at)) >= total) return ldexp(1, at - 1023);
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
    if (leniency->is_for_varied)
        rtol = fmax(rtol * VARIED_LENIENCY, given.rtol);
    else if (given.rtol >= 0)
        rtol = given.rtol;
    double scale = median_of(magnitudes) * (given.rtol < 0 ? fmax(leniency->atol_growth, 1) : 1);
    double atol = rtol ? fmax(rtol * scale, defaults[scalar].floor) : 0;
    if (leniency->is_for_varied) return (struct tolerance){fmax(atol, given.atol), rtol};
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

// Looks at one in `every` of the floating-point values.
static bool survey_some(const struct extent *extent, const struct source *expected, uint64_t every,
                        struct magnitudes *magnitudes, struct survey *survey, struct error *error) {
    memset(magnitudes, 0, extent->layout->field_count * sizeof *magnitudes);
    survey->elements = 0;
    for (struct window window = window_before_first(extent); window_next(&window);) {
        if (!window_read_mask(&window, error) ||
            !window_read(expected, &window, window_buffers.expected, error))
            return false;
        for (struct walk walk = window_walk(&window); walk_next(&walk);) {
            survey->elements += count_scalars(&walk);
            survey_walk(&walk, every, &magnitudes[walk.field - extent->layout->fields]);
        }
    }
    return true;
}

// True if what it concludes must hold of every value, and not just of most.
static bool conclude(const struct layout *layout, const struct magnitudes *magnitudes,
                     const struct leniency *leniency, struct survey *survey) {
    bool needs_all = false;
    survey->is_zero = survey->zeros_pass = survey->is_finite = true;
    for (size_t at = 0; at < layout->field_count; at++) {
        enum scalar scalar = layout->fields[at].scalar;
        const struct magnitudes *own = &magnitudes[at];
        struct tolerance tolerance = survey->tolerances[at] = tolerance_for(scalar, own, leniency);
        bool is_finite = !own->by_exponent[EXPONENT_COUNT - 1];
        survey->is_finite &= is_finite;
        survey->is_zero &= is_finite && own->largest == 0;
        survey->zeros_pass &=
            is_finite && own->largest <= tolerance.atol + tolerance.rtol * own->largest;
        needs_all |= scalar_is_float(scalar) && (!own->largest || exact_step(scalar, own));
    }
    return needs_all || survey->zeros_pass;
}

bool compare_survey(const struct extent *extent, const struct source *expected,
                    const struct leniency *leniency, struct arena *arena, struct survey *survey,
                    struct error *error) {
    const struct layout *layout = extent->layout;
    *survey =
        (struct survey){.tolerances = ARENA_NEW(arena, struct tolerance, layout->field_count + 1)};
    struct magnitudes *magnitudes = calloc(layout->field_count + 1, sizeof *magnitudes);
    uint64_t every = extent->end - extent->begin > SAMPLED_BYTES ? SAMPLING_STEP : 1;
    bool done = ((survey->tolerances && magnitudes) || FAIL_NO_MEMORY(error)) &&
                survey_some(extent, expected, every, magnitudes, survey, error);
    if (done && conclude(layout, magnitudes, leniency, survey) && every > 1 &&
        (done = survey_some(extent, expected, 1, magnitudes, survey, error)))
        conclude(layout, magnitudes, leniency, survey);
    free(magnitudes);
    return done;
}
