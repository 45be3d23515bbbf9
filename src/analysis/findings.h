// Findings, and the ranking with which every analysis ends.
#ifndef KERNHONE_ANALYSIS_FINDINGS_H
#define KERNHONE_ANALYSIS_FINDINGS_H

#include "analysis/selection.h"

struct finding {
    const char *kind;
    const char *file; // NULL, and `line` 0, where unknown
    uint64_t line;
    json_t *cost; // a number, taken over
    const char *unit, *message, *advice;
};

// The caller may add members of its own.
json_t *finding_describe(const struct finding *finding);

// The same, with a message to format.
json_t *finding_format(const struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

// Zero it, add each entry's item for kernels[], and finish.
struct ranking {
    ARRAY(struct ranked) items; // that may yet be among the --top
    size_t added_count, finding_count;
};

struct ranked {
    json_t *item, *findings;
    double weight; // the heaviest comes first, unless launches are listed in their order
    size_t order;
};

// Takes over `item` and a reference to the array `findings`, which several entries may share. Both
// must be complete, and may be freed at once.
void ranking_add(struct ranking *ranking, const struct selection *selection, json_t *item,
                 json_t *findings, double weight);

// Puts kernels[] and findings[] in the document, worst first and cut to --top, with a count of
// each as it was before the cut. Frees the ranking.
void ranking_finish(struct ranking *ranking, const struct selection *selection, json_t *document);

#endif
