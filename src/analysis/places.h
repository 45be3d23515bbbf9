// The instructions that one place in the source became (by unrolling, say) are one site in a
// report. Those with no line stay apart, by their offset.
#ifndef KERNHONE_ANALYSIS_PLACES_H
#define KERNHONE_ANALYSIS_PLACES_H

#include "base/document.h"
#include "base/map.h"
#include "run/records.h"
#include "run/run.h"

struct place {
    const char *file, *function;
    uint32_t line, column, offset;
    struct site_kind kind;
};

// Maps the id of each instruction to its place, which lives in the arena. Failures are left in the
// run.
void places_read(struct map *places, struct run *run, struct arena *arena);

// In the order of the source.
int place_compare(const struct place *a, const struct place *b);

// A new item for a kernel's sites[].
json_t *place_describe(const struct place *place);

// The parts of a unit_number.
struct unit {
    uint32_t die, engine, compute_unit;
};

static inline struct unit unit_of(uint32_t number) {
    return (struct unit){number >> 24, number >> 16 & 0xff, number & 0xffff};
}

#endif
