#include "collect/cupti/counter_groups.h"

#include <cupti_profiler_host.h>
#include <string.h>

#include "collect/cupti/driver.h"

static void unconfigure(struct counter_group *group) {
    if (group->evaluator)
        cuptiProfilerHostDeinitialize(
            &PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = group->evaluator));
    free(group->config);
    group->evaluator = NULL;
    group->config = NULL;
    group->passes = 0;
}

// Gives the number of passes, or 0 if the chip cannot read these counters.
static size_t configure(struct counter_group *group, const char *chip) {
    unconfigure(group);
    CUpti_Profiler_Host_Initialize_Params host = {
        SIZED(CUpti_Profiler_Host_Initialize_Params),
        .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip};
    if (cuptiProfilerHostInitialize(&host)) return 0;
    group->evaluator = host.pHostObject;
    CUpti_Profiler_Host_GetConfigImageSize_Params size = {
        SIZED(CUpti_Profiler_Host_GetConfigImageSize_Params), .pHostObject = group->evaluator};
    if (cuptiProfilerHostConfigAddMetrics(&PARAMETERS(
            CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = group->evaluator,
            .ppMetricNames = group->names.items, .numMetrics = group->names.count)) ||
        cuptiProfilerHostGetConfigImageSize(&size) ||
        !(group->config = malloc(size.configImageSize)))
        return 0;
    group->config_size = size.configImageSize;
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
        SIZED(CUpti_Profiler_Host_GetNumOfPasses_Params), .configImageSize = group->config_size,
        .pConfigImage = group->config};
    if (cuptiProfilerHostGetConfigImage(
            &PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = group->evaluator,
                        .configImageSize = group->config_size, .pConfigImage = group->config)) ||
        cuptiProfilerHostGetNumOfPasses(&passes))
        return 0;
    return group->passes = passes.numOfPasses;
}

static void free_group(struct counter_group *group) {
    unconfigure(group);
    ARRAY_FREE(&group->names);
}

static size_t passes_alone(const char *chip, const char *name) {
    struct counter_group group = {0};
    size_t passes = ARRAY_PUSH(&group.names, name) ? configure(&group, chip) : 0;
    free_group(&group);
    return passes;
}

// Into the first group that still takes one pass with it.
static bool place(struct counter_groups *groups, const char *chip, const char *name) {
    for (size_t at = 0; at < MOST_GROUPS; at++) {
        struct counter_group *group = &groups->items[at];
        if (!ARRAY_PUSH(&group->names, name)) return false;
        if (at == groups->count) return ++groups->count;
        if (configure(group, chip) == 1) return true;
        group->names.count--;
    }
    return false;
}

// Takes the counters that the chip lacks out of `all`. Gives the most passes that one needs alone.
static size_t keep_known(struct counter_groups *groups, struct counter_group *all,
                         const char *chip) {
    size_t kept = 0, most = 0;
    ARRAY_EACH (name, &all->names) {
        size_t passes = passes_alone(chip, *name);
        if (passes)
            all->names.items[kept++] = *name;
        else
            text_format(&groups->unknown, "%s%s", groups->unknown.length ? ", " : "", *name);
        if (passes > most) most = passes;
    }
    all->names.count = kept;
    return most;
}

bool counter_groups_make(struct counter_groups *groups, const char *chip, const char *names,
                         bool together, struct error *error) {
    struct counter_group all = {0};
    char *rest = arena_string(&groups->arena, names);
    bool fits = rest;
    for (const char *name; fits && (name = strsep(&rest, ","));)
        fits = ARRAY_PUSH(&all.names, name);
    if (fits && configure(&all, chip) != 1) together |= keep_known(groups, &all, chip) > 1;
    if (together || all.passes == 1) {
        groups->items[groups->count++] = all;
    } else {
        ARRAY_EACH (name, &all.names) fits = fits && place(groups, chip, *name);
        free_group(&all);
    }
    for (struct counter_group *group = groups->items; group < groups->items + groups->count;
         group++) {
        group->first = groups->names.count;
        ARRAY_EACH (name, &group->names) fits = fits && ARRAY_PUSH(&groups->names, *name);
        fits = fits && configure(group, chip);
    }
    return (fits && groups->names.count) ||
           FAIL(error, "CUPTI cannot read these counters on %s", chip);
}

void counter_groups_free(struct counter_groups *groups) {
    for (size_t at = 0; at < groups->count; at++) free_group(&groups->items[at]);
    ARRAY_FREE(&groups->names);
    text_free(&groups->unknown);
    arena_release(&groups->arena);
}
