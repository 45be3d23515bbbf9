// How often each instruction runs, from CUPTI's patching of machine code. The patches would distort
// samples, so the two are never taken in one run. Yet sampling is set up here, and never started:
// without it, CUPTI 13.0 counts only the first kernel.
#include <cupti_sass_metrics.h>

#include "base/arena.h"
#include "collect/cupti/collector.h"

enum { WAVES, LANES, METRIC_COUNT };

struct executions {
    CUpti_SassMetrics_Config metrics[METRIC_COUNT];
    void *sampling;
    bool has_others; // launches that were not selected have run since the counts were last read
};

static bool open_executions(struct context *context, struct error *error) {
    static const char *const names[METRIC_COUNT] = {"smsp__sass_inst_executed",
                                                    "smsp__sass_thread_inst_executed"};
    const char *chip = cupti_start_profiler((int)context->gpu.index, error);
    if (!chip) return false;
    struct executions *executions = context->own = calloc(1, sizeof *executions);
    if (!executions) return FAIL_NO_MEMORY(error);
    CUptiResult result = CUPTI_SUCCESS;
    for (int at = 0; at < METRIC_COUNT && !result; at++) {
        CUpti_SassMetrics_GetProperties_Params found = {
            SIZED(CUpti_SassMetrics_GetProperties_Params), .pChipName = chip,
            .pMetricName = names[at]};
        result = cuptiSassMetricsGetProperties(&found);
        executions->metrics[at] = (CUpti_SassMetrics_Config){
            found.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    if (!result)
        result = cuptiSassMetricsSetConfig(
            &PARAMETERS(CUpti_SassMetricsSetConfig_Params, .numOfMetricConfig = METRIC_COUNT,
                        .pConfigs = executions->metrics, .deviceIndex = context->gpu.index));
    if (!result)
        result = cuptiSassMetricsEnable(&PARAMETERS(
            CUpti_SassMetricsEnable_Params, .ctx = context->handle, .enableLazyPatching = 1));
    bool opened = cupti_check(result, "this GPU's instructions cannot be counted", error) &&
                  sampling_measure.open(context, error);
    executions->sampling = context->own;
    context->own = executions;
    if (!opened) free(executions);
    return opened;
}

static void close_executions(struct context *context) {
    struct executions *executions = context->own;
    cuptiSassMetricsDisable(&PARAMETERS(CUpti_SassMetricsDisable_Params, .ctx = context->handle));
    context->own = executions->sampling;
    sampling_measure.close(context);
    free(executions);
}

// CUPTI gives a row for each instruction and metric, in any order.
static int compare_rows(const void *left, const void *right) {
    const CUpti_SassMetrics_Data *a = left, *b = right;
    if (a->cubinCrc != b->cubinCrc) return COMPARE(a->cubinCrc, b->cubinCrc);
    if (a->functionIndex != b->functionIndex) return COMPARE(a->functionIndex, b->functionIndex);
    return COMPARE(a->pcOffset, b->pcOffset);
}

static void record_rows(const struct executions *executions, struct call *call,
                        CUpti_SassMetrics_Data *rows, size_t count, size_t instances,
                        struct execution_record *records) {
    qsort(rows, count, sizeof *rows, compare_rows);
    const struct kernel_launch *last = NULL;
    size_t kept = 0;
    for (const CUpti_SassMetrics_Data *row = rows, *end; row < rows + count; row = end) {
        uint64_t sums[METRIC_COUNT] = {0};
        for (end = row; end < rows + count && compare_rows(row, end) == 0; end++)
            for (const CUpti_SassMetrics_InstanceValue *value = end->pInstanceValues;
                 value < end->pInstanceValues + instances; value++)
                sums[value->metricId == executions->metrics[LANES].metricId ? LANES : WAVES] +=
                    value->value;
        const struct kernel_launch *kernel =
            row->functionName ? call_launch_of(call, row->functionName) : NULL;
        if (!kernel || !sums[WAVES]) continue;
        if (last && kernel != last) timeline_executions(recorder, &last->launch, records, kept);
        if (kernel != last) kept = 0;
        last = kernel;
        records[kept++] = (struct execution_record){
            timeline_instruction(recorder, &kernel->launch, code_with_checksum(row->cubinCrc),
                                 row->functionName, row->pcOffset),
            sums[WAVES], sums[LANES]};
    }
    if (last) timeline_executions(recorder, &last->launch, records, kept);
}

static CUptiResult read_counts(struct context *context, struct call *call, struct arena *arena) {
    CUpti_SassMetricsGetDataProperties_Params size = {
        SIZED(CUpti_SassMetricsGetDataProperties_Params), .ctx = context->handle};
    CUptiResult result = cuptiSassMetricsGetDataProperties(&size);
    size_t count = size.numOfPatchedInstructionRecords, instances = size.numOfInstances;
    if (result || !count) return result ? result : CUPTI_ERROR_NOT_SUPPORTED;
    CUpti_SassMetrics_Data *rows = ARENA_NEW(arena, CUpti_SassMetrics_Data, count);
    CUpti_SassMetrics_InstanceValue *values =
        ARENA_NEW(arena, CUpti_SassMetrics_InstanceValue, count * instances);
    struct execution_record *records = ARENA_NEW(arena, struct execution_record, count);
    if (!rows || !values || !records) return CUPTI_ERROR_OUT_OF_MEMORY;
    for (size_t at = 0; at < count; at++)
        rows[at] = (CUpti_SassMetrics_Data){.structSize = sizeof *rows,
                                            .pInstanceValues = values + at * instances};
    result = cuptiSassMetricsFlushData(
        &PARAMETERS(CUpti_SassMetricsFlushData_Params, .ctx = context->handle,
                    .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
                    .pMetricsData = rows));
    if (!result) record_rows(context->own, call, rows, count, instances, records);
    return result;
}

static void before_launch(struct context *context, struct call *call) {
    struct executions *executions = context->own;
    struct arena arena = {0};
    if (call->selected.count && executions->has_others && driver.cuCtxSynchronize() == CUDA_SUCCESS)
        read_counts(context, &(struct call){0}, &arena);
    executions->has_others = !call->selected.count;
    arena_release(&arena);
}

static void after_launch(struct context *context, struct call *call, bool launched) {
    if (!launched || !call->selected.count) return;
    struct arena arena = {0};
    struct error error;
    if (driver.cuCtxSynchronize() != CUDA_SUCCESS)
        call_abandon(call, "its counts could not be read back; a kernel may have faulted");
    else if (!cupti_check(read_counts(context, call, &arena),
                          "its instructions could not be counted", &error))
        call_abandon(call, error.message);
    ARRAY_EACH (kernel, &call->selected) recorder_end_launch(recorder, &kernel->launch, NULL, 0);
    arena_release(&arena);
}

const struct measure executions_measure = {true, open_executions, before_launch, after_launch,
                                           close_executions};
