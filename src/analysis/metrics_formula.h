// Formulas of the table, compiled for one family of chips and then evaluated for many launches.
#ifndef KERNHONE_ANALYSIS_METRICS_FORMULA_H
#define KERNHONE_ANALYSIS_METRICS_FORMULA_H

#include "analysis/metrics_table.h"
#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

// From the least to the most telling: where two meet in a formula, the later one is reported.
enum lack {
    LACK_NONE,
    LACK_DIVISOR, // it was 0
    LACK_INPUT,   // `what` names it
    LACK_FORMULA, // `what` says why, or is NULL
};

struct value {
    double number;
    enum lack lack;
    const char *what;
};

struct input {
    const char *name;
    bool is_recorded; // a first formula uses it, not only a fallback
    double number;    // NAN while unknown; the caller sets it
};

// Zero all but `family`.
struct formulas {
    enum family family;
    ARRAY(struct input *) inputs;
    bool failed; // memory ran out, or the table is malformed

    struct arena arena;
    struct map inputs_by_name, steps_by_name;
    ARRAY(struct step *) steps;
};

// Compiles a metric, a term or a lone input. Its value is there after each formulas_evaluate, and
// lives as long as the formulas. Never NULL.
const struct value *formulas_add(struct formulas *formulas, const char *name);

// NULL if no formula uses it. AMD's tools name a counter with or without `_sum`; both are found.
struct input *formulas_input(const struct formulas *formulas, const char *name);

void formulas_evaluate(struct formulas *formulas);
void formulas_free(struct formulas *formulas);

// Takes the next name from a formula's text, skipping all else. Gives its length, or 0 at the end.
size_t formula_next_name(const char **text, const char **name);

#endif
