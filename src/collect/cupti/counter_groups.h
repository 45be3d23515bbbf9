// Divides counters into groups that the hardware can read in one pass. It needs no GPU.
#ifndef KERNHONE_COLLECT_CUPTI_COUNTER_GROUPS_H
#define KERNHONE_COLLECT_CUPTI_COUNTER_GROUPS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"

enum { MOST_GROUPS = 64 };

struct counter_group {
    ARRAY(const char *) names;
    size_t first; // the place of its first name among those of all groups
    size_t passes;
    struct CUpti_Profiler_Host_Object *evaluator;
    uint8_t *config;
    size_t config_size;
};

struct counter_groups {
    struct arena arena;
    struct counter_group items[MOST_GROUPS];
    size_t count;
    ARRAY(const char *) names; // of all the groups, in order
    struct text unknown;       // those that this chip lacks, with commas
};

// `names` has commas between them. If `together`, or if one counter alone needs several passes,
// there is one group, which may need several. `groups` starts zeroed.
bool counter_groups_make(struct counter_groups *groups, const char *chip, const char *names,
                         bool together, struct error *error);
void counter_groups_free(struct counter_groups *groups);

#endif
