// Hardware counters, from CUPTI's range profiler, which makes one range of each launch.
//
// Reading the ranges out takes some 15 ms and changing the counters far more, but a launch under an
// unchanged set little. So one group of counters stays on for a stretch of launches. When
// there are several, the next comes on once a kernel returns that has already given the present one
// and has never given them all. A loop of many kernels thus changes about once for each round.
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "collect/cupti/collector.h"
#include "collect/cupti/counter_groups.h"
#include "collect/cupti/eviction.h"
#include "collect/ranges.h"

enum { STRETCH_SECONDS = 10, IDLE_LAUNCHES = 64 };

// Launches of one kernel in one shape.
struct likeness {
    uint64_t asked, read; // a bit for each group, in this round
    bool was_whole, was_read;
    double values[];
};

struct range {
    struct launch launch;
    struct likeness *like; // NULL for a launch that was not selected
};

struct counters {
    struct counter_groups groups;
    size_t group; // that is on, or will be
    struct map likenesses;
    struct eviction eviction; // open if each launch is to find the caches cold

    CUpti_RangeProfiler_Object *profiler;
    bool is_on; // a stretch has begun
    uint8_t *image;
    size_t image_size;
    ARRAY(struct range) ranges;
    uint64_t last_due;
    size_t idle;  // launches since the last selected one
    bool pending; // the call that is under way has the last range
};

static bool replays(const struct counters *counters) {
    return counters->groups.items[0].passes > 1;
}

// Enabling the profiler takes 0.2 s and over a millisecond for each range that it has room for.
static uint32_t stretch_launches(const struct counters *counters) {
    if (counters->eviction.kernel) return 4;
    return counters->groups.count > 1 ? 128 : 512;
}

static uint64_t all_groups(const struct counters *counters) {
    return UINT64_MAX >> (64 - counters->groups.count);
}

static CUptiResult start_profiler(struct counters *counters) {
    struct counter_group *group = &counters->groups.items[counters->group];
    CUpti_RangeProfiler_Object *profiler = counters->profiler;
    CUpti_RangeProfiler_GetCounterDataSize_Params size = {
        SIZED(CUpti_RangeProfiler_GetCounterDataSize_Params),
        .pRangeProfilerObject = profiler,
        .pMetricNames = group->names.items,
        .numMetrics = group->names.count,
        .maxNumOfRanges = stretch_launches(counters),
        .maxNumRangeTreeNodes = stretch_launches(counters)};
    CUptiResult result = cuptiRangeProfilerGetCounterDataSize(&size);
    if (result) return result;
    free(counters->image);
    counters->image = calloc(1, counters->image_size = size.counterDataSize);
    if (!counters->image) return CUPTI_ERROR_OUT_OF_MEMORY;
    result = cuptiRangeProfilerCounterDataImageInitialize(&PARAMETERS(
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = profiler,
        .counterDataSize = counters->image_size, .pCounterData = counters->image));
    if (result) return result;
    result = cuptiRangeProfilerSetConfig(
        &PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, .pRangeProfilerObject = profiler,
                    .configSize = group->config_size, .pConfig = group->config,
                    .counterDataImageSize = counters->image_size,
                    .pCounterDataImage = counters->image, .range = CUPTI_AutoRange,
                    .replayMode = replays(counters) ? CUPTI_KernelReplay : CUPTI_UserReplay,
                    .maxRangesPerPass = stretch_launches(counters), .numNestingLevels = 1,
                    .minNestingLevel = 1, .targetNestingLevel = 1));
    return result ? result
                  : cuptiRangeProfilerStart(&PARAMETERS(CUpti_RangeProfiler_Start_Params,
                                                        .pRangeProfilerObject = profiler));
}

static CUptiResult enable_profiler(struct counters *counters, CUcontext context) {
    CUpti_RangeProfiler_Enable_Params enable = {SIZED(CUpti_RangeProfiler_Enable_Params),
                                                .ctx = context};
    CUptiResult result = counters->profiler ? CUPTI_SUCCESS : cuptiRangeProfilerEnable(&enable);
    if (!counters->profiler && !result) counters->profiler = enable.pRangeProfilerObject;
    return result;
}

static void disable_profiler(struct counters *counters) {
    if (counters->profiler)
        cuptiRangeProfilerDisable(&PARAMETERS(CUpti_RangeProfiler_Disable_Params,
                                              .pRangeProfilerObject = counters->profiler));
    counters->profiler = NULL;
}

static bool begin_stretch(struct counters *counters, CUcontext context, struct error *error) {
    CUptiResult result = enable_profiler(counters, context);
    counters->is_on = cupti_check(result ? result : start_profiler(counters),
                                  "this GPU's counters cannot be read", error);
    return counters->is_on;
}

// Ranges have no names, so they are matched to launches by their order.
static bool read_ranges(struct counters *counters, struct error *error) {
    CUpti_RangeProfiler_GetCounterDataInfo_Params found = {
        SIZED(CUpti_RangeProfiler_GetCounterDataInfo_Params), .pCounterDataImage = counters->image,
        .counterDataImageSize = counters->image_size};
    CUptiResult result = cuptiRangeProfilerStop(
        &PARAMETERS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = counters->profiler));
    if (!result)
        result = cuptiRangeProfilerDecodeData(&PARAMETERS(
            CUpti_RangeProfiler_DecodeData_Params, .pRangeProfilerObject = counters->profiler));
    if (!result) result = cuptiRangeProfilerGetCounterDataInfo(&found);
    return cupti_check(result, "its counters could not be read back; a kernel may have faulted",
                       error) &&
           (found.numTotalRanges == counters->ranges.count ||
            FAIL(error,
                 "CUPTI measured other launches than Kernhone saw, so they cannot be told apart"));
}

static void record_range(struct counters *counters, struct range *range, size_t index) {
    struct counter_groups *groups = &counters->groups;
    struct counter_group *group = &groups->items[counters->group];
    struct likeness *like = range->like;
    if (!cuptiProfilerHostEvaluateToGpuValues(&PARAMETERS(
            CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = group->evaluator,
            .pCounterDataImage = counters->image, .counterDataImageSize = counters->image_size,
            .rangeIndex = index, .ppMetricNames = group->names.items,
            .numMetrics = group->names.count, .pMetricValues = like->values + group->first)))
        like->read |= 1ull << counters->group;
    if (like->read == all_groups(counters)) {
        timeline_counters(recorder, &range->launch,
                          replays(counters)   ? "replay"
                          : groups->count > 1 ? "spread"
                                              : "single-pass",
                          groups->names.items, like->values, groups->names.count);
        like->read = 0;
    } else if (like->read && !like->was_read) {
        // It may never return, and a replay would leave the caches otherwise than the program did.
        timeline_counters(recorder, &range->launch, "first-pass", group->names.items,
                          like->values + group->first, group->names.count);
    }
    like->was_read = true;
    recorder_end_launch(recorder, &range->launch, NULL, 0);
}

static void end_stretch(struct counters *counters) {
    if (!counters->is_on) return;
    struct error error;
    bool read = read_ranges(counters, &error);
    ARRAY_EACH (range, &counters->ranges) {
        if (range->like && read)
            record_range(counters, range, (size_t)(range - counters->ranges.items));
        if (range->like && !read) recorder_abandon_launch(recorder, &range->launch, error.message);
    }
    counters->ranges.count = 0;
    counters->is_on = false;
}

static void close_counters(struct context *context) {
    struct counters *counters = context->own;
    end_stretch(counters);
    disable_profiler(counters);
    eviction_close(&counters->eviction);
    free(counters->image);
    MAP_EACH (entry, &counters->likenesses) free(entry->value);
    map_free(&counters->likenesses);
    ARRAY_FREE(&counters->ranges);
    counter_groups_free(&counters->groups);
    free(counters);
}

static bool open_counters(struct context *context, struct error *error) {
    const struct order *order = recorder_order(recorder);
    const char *chip = cupti_start_profiler((int)context->gpu.index, error);
    if (!chip) return false;
    struct counters *counters = context->own = calloc(1, sizeof *counters);
    if (!counters) return FAIL_NO_MEMORY(error);
    if (!counter_groups_make(&counters->groups, chip, order->counters, order->replay, error) ||
        (order->cold_caches && !eviction_open(&counters->eviction, error)) ||
        !begin_stretch(counters, context->handle, error)) {
        close_counters(context);
        return false;
    }
    counters->last_due = ranges_now();
    struct text remark = {0};
    text_format(&remark, "%s has no counter %s", chip, text_string(&counters->groups.unknown));
    if (counters->groups.unknown.length) recorder_remark(recorder, text_string(&remark));
    text_free(&remark);
    return true;
}

// NULL for a launch that a second run need not measure, or when memory runs out.
static struct likeness *likeness_of(struct counters *counters, const struct launch *launch) {
    uint64_t id = likeness_id(launch->record.kernel, launch->record.grid, launch->record.block);
    struct likeness *like = map_get(&counters->likenesses, id);
    const char *lacking = recorder_order(recorder)->lacking;
    char word[17];
    snprintf(word, sizeof word, "%016" PRIx64, id);
    if (lacking && (like || !strstr(lacking, word))) return NULL;
    if (like) return like;
    like = calloc(1, sizeof *like + counters->groups.names.count * sizeof *like->values);
    if (like && map_put(&counters->likenesses, id, like)) return like;
    free(like);
    return NULL;
}

// The group that should be on for this launch.
static size_t choose_group(const struct counters *counters, const struct likeness *like,
                           bool is_due) {
    size_t group = counters->group;
    if (!is_due && (!like || like->was_whole || !(like->asked >> group & 1))) return group;
    do group = (group + 1) % counters->groups.count;
    while (like && like->asked >> group & 1);
    return group;
}

static void before_launch(struct context *context, struct call *call) {
    struct counters *counters = context->own;
    struct launch *launch =
        call->selected.count && !call->is_graph ? &call->selected.items->launch : NULL;
    struct likeness *like = launch ? likeness_of(counters, launch) : NULL;
    if (launch && !like) recorder_end_launch(recorder, launch, NULL, 0);
    if (call->is_graph)
        call_abandon(call, "CUPTI cannot read counters inside a graph; run it without graphs");
    counters->idle = like ? 0 : counters->idle + 1;

    bool is_due =
        counters->is_on && ranges_now() - counters->last_due > STRETCH_SECONDS * 1000000000ull;
    if (is_due) counters->last_due = ranges_now();
    size_t group = choose_group(counters, like, is_due);
    bool evicts = like && counters->eviction.kernel;
    if (is_due || evicts || counters->ranges.count == stretch_launches(counters) ||
        group != counters->group || call->is_graph ||
        counters->idle > (replays(counters) ? 0 : IDLE_LAUNCHES))
        end_stretch(counters);
    // A profiler that is given other counters reads some of them as unknown.
    if (group != counters->group) disable_profiler(counters);
    counters->group = group;

    struct error error = {.message = "out of memory"};
    struct range range = {.like = like};
    if (like) range.launch = *launch;
    counters->pending =
        (!evicts || eviction_run(&counters->eviction, &error)) &&
        (counters->is_on || (like && begin_stretch(counters, context->handle, &error))) &&
        ARRAY_PUSH(&counters->ranges, range);
    if (like && !counters->pending) recorder_abandon_launch(recorder, launch, error.message);
    call->selected.count = 0;
}

static void after_launch(struct context *context, struct call *call, bool launched) {
    struct counters *counters = context->own;
    (void)call;
    if (!counters->pending) return;
    struct range *range = &counters->ranges.items[counters->ranges.count - 1];
    counters->ranges.count -= !launched;
    if (!range->like) return;
    if (!launched) {
        recorder_abandon_launch(recorder, &range->launch, "the driver refused the launch");
    } else if ((range->like->asked |= 1ull << counters->group) == all_groups(counters)) {
        range->like->asked = 0;
        range->like->was_whole = true;
    }
}

const struct measure counters_measure = {false, open_counters, before_launch, after_launch,
                                         close_counters};
