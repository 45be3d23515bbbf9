// What limits a kernel, and where it lies on the roofline.
#ifndef KERNHONE_ANALYSIS_METRICS_VERDICT_H
#define KERNHONE_ANALYSIS_METRICS_VERDICT_H

#include "analysis/metrics_formula.h"
#include "base/document.h"

// The metrics, terms and inputs that these are drawn from.
enum clue {
    CLUE_NANOSECONDS,
    CLUE_DEVICE_MEMORY,
    CLUE_L2,
    CLUE_ISSUE,
    CLUE_TENSOR,
    CLUE_OCCUPANCY,
    CLUE_OCCUPANCY_LIMIT,
    CLUE_ACTIVE,
    CLUE_BLOCKS,
    CLUE_MULTIPROCESSORS,
    // These are recorded unless they alone would make the recording slow.
    CLUE_L1,
    CLUE_FP64,
    // These are recorded for the roofline.
    CLUE_FLOPS,
    CLUE_BYTES,
    CLUE_PEAK_GFLOPS,
    CLUE_PEAK_BANDWIDTH,
    // This sharpens the advice if it happens to be recorded.
    CLUE_CONFLICTS,
    CLUE_COUNT,
};

extern const char *const clue_names[CLUE_COUNT];

// Of one entry. Times and counts are means over its launches; in rates, long launches weigh more.
struct clues {
    double of[CLUE_COUNT];           // NAN where unknown
    const char *reasons[CLUE_COUNT]; // why it is
    uint64_t launches;
};

// Puts `verdict` in the kernel's item, and appends it to the findings if there is one.
void verdict_put(json_t *item, json_t *findings, const struct clues *clues);

// Puts `roofline` in the kernel's item.
void roofline_put(json_t *item, const struct clues *clues);

#endif
