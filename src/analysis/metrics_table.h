// The one table of metrics: what each means, and its formula on each family of chips.
#ifndef KERNHONE_ANALYSIS_METRICS_TABLE_H
#define KERNHONE_ANALYSIS_METRICS_TABLE_H

#include <stdbool.h>
#include <stddef.h>

// Chips that have the same counters. Each is one bit, so that a formula can serve several.
enum family {
    FAMILY_TURING = 1 << 0,
    FAMILY_A100 = 1 << 1,
    FAMILY_AMPERE = 1 << 2,
    FAMILY_ORIN = 1 << 3,
    FAMILY_ADA = 1 << 4,
    FAMILY_HOPPER = 1 << 5,
    FAMILY_B200 = 1 << 6,
    FAMILY_B300 = 1 << 7,
    FAMILY_THOR = 1 << 8,
    FAMILY_BLACKWELL = 1 << 9,
    FAMILY_GB10 = 1 << 10,
    FAMILY_CDNA1 = 1 << 11,
    FAMILY_CDNA2 = 1 << 12,
    FAMILY_CDNA3 = 1 << 13,
    FAMILY_CDNA4 = 1 << 14,
    FAMILY_RDNA2 = 1 << 15,
    FAMILY_RDNA3 = 1 << 16,
    FAMILY_RDNA4 = 1 << 17,
    FAMILY_OTHER_AMD = 1 << 18, // any other, and files that do not name their chip
    FAMILY_COUNTED = 1 << 19,   // no counters: the emulator's or the probes' counts

    FAMILIES_NVIDIA = FAMILY_CDNA1 - 1,
    FAMILIES_AMD = FAMILY_COUNTED - FAMILY_CDNA1,
    FAMILIES_ALL = 2 * FAMILY_COUNTED - 1,
};

// An NVIDIA chip that is newer than the table is taken for the nearest. `arch` may be NULL.
enum family family_of(const char *arch);
// "sm_90", or "gfx11xx".
const char *family_name(enum family family);

enum profile_bit {
    PROFILE_DEFAULT = 1 << 0, // what the verdict needs, so it is always recorded
    PROFILE_QUICK = 1 << 1,
    PROFILE_MEMORY = 1 << 2,
    PROFILE_BANDWIDTH = 1 << 3,
    PROFILE_CACHE = 1 << 4,
    PROFILE_COMPUTE = 1 << 5, // with it goes the roofline
    PROFILE_LIMITS = 1 << 6,
    PROFILE_ALL = 1 << 7,
};

struct profile {
    const char *name, *meaning;
    enum profile_bit bit;
};

struct metric {
    const char *name, *unit;
    const char *label; // for the text report
    unsigned profiles;
    const char *meaning;
    const char *if_nothing; // why it has no value when its divisor is 0
};

// Both end with a NULL name.
extern const struct profile profiles[];
extern const struct metric metrics[];

const struct metric *metric_find(const char *name);
bool metric_is_in(const struct metric *metric, enum profile_bit profile);

// Whether the name is spelt as vendors spell their counters: dram__bytes.sum, SQ_WAVES.
bool is_counter_name(const char *name);
bool counter_is_nvidias(const char *name);

// Defines a metric, or a term that formulas share. A formula has numbers, + - * /, parentheses,
// min(a, b), max(a, b), floor(a), ceil(a), and names. A name that has no row is an input: a counter
// or one of the launch's facts. Where several rows serve one family, the first is what is recorded,
// and a later one is used for a file that lacks its inputs.
struct definition {
    const char *name;
    unsigned families;
    const char *formula; // NULL if these chips cannot give it
    const char *note;    // how it differs from the meaning, or why it cannot be had; may be NULL
};

// Ends with a NULL name.
extern const struct definition definitions[];

// The next row for this name and family, after `previous` unless that is NULL. NULL after the last.
const struct definition *definition_next(const char *name, unsigned families,
                                         const struct definition *previous);

#endif
