// Samples of the program counter, with the reason why each sampled warp was waiting. Selected
// launches run one at a time, so that each gets its own.
#include <cupti_pcsampling.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "collect/cupti/collector.h"

// Each multiprocessor is sampled once in 1 << PERIOD_SHIFT cycles.
enum { PERIOD_SHIFT = 9, BUFFER_INSTRUCTIONS = 8192, MOST_REASONS = 256 };

#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"

struct sampling {
    struct arena arena;
    const char *reasons[MOST_REASONS]; // by CUPTI's index; NULL for what is no reason of its own
    CUpti_PCSamplingData kept, taken;
    ARRAY(struct stall) stalls;
};

static bool make_buffer(struct sampling *sampling, CUpti_PCSamplingData *buffer, size_t reasons) {
    *buffer = (CUpti_PCSamplingData){
        .size = sizeof *buffer,
        .collectNumPcs = BUFFER_INSTRUCTIONS,
        .pPcData = ARENA_NEW(&sampling->arena, CUpti_PCSamplingPCData, BUFFER_INSTRUCTIONS),
    };
    CUpti_PCSamplingStallReason *all =
        ARENA_NEW(&sampling->arena, CUpti_PCSamplingStallReason, BUFFER_INSTRUCTIONS * reasons);
    for (size_t at = 0; buffer->pPcData && all && at < BUFFER_INSTRUCTIONS; at++)
        buffer->pPcData[at] = (CUpti_PCSamplingPCData){.size = sizeof *buffer->pPcData,
                                                       .stallReason = all + at * reasons};
    return buffer->pPcData && all;
}

// Keeps the indices of the reasons that are wanted, and gives their number.
static size_t name_reasons(struct sampling *sampling, CUcontext context, uint32_t *indices) {
    size_t count = 0, kept = 0;
    char *names[MOST_REASONS];
    cuptiPCSamplingGetNumStallReasons(&(CUpti_PCSamplingGetNumStallReasonsParams){
        .size = CUpti_PCSamplingGetNumStallReasonsParamsSize,
        .ctx = context,
        .numStallReasons = &count});
    if (count > MOST_REASONS) count = MOST_REASONS;
    for (size_t at = 0; at < count; at++)
        if (!(names[at] = ARENA_NEW(&sampling->arena, char, CUPTI_STALL_REASON_STRING_SIZE)))
            return 0;
    if (cuptiPCSamplingGetStallReasons(&(CUpti_PCSamplingGetStallReasonsParams){
            .size = CUpti_PCSamplingGetStallReasonsParamsSize,
            .ctx = context,
            .numStallReasons = count,
            .stallReasonIndex = indices,
            .stallReasons = names}))
        return 0;
    for (size_t at = 0; at < count; at++) {
        // Those that end so are a part of the one that does not.
        if (!starts_with(names[at], REASON_PREFIX) || ends_with(names[at], "_not_issued") ||
            indices[at] >= MOST_REASONS)
            continue;
        const char *reason = names[at] + strlen(REASON_PREFIX);
        sampling->reasons[indices[at]] = strcmp(reason, "selected") == 0 ? "issued" : reason;
        indices[kept++] = indices[at];
    }
    return kept;
}

static CUptiResult configure(struct sampling *sampling, CUcontext context) {
    uint32_t indices[MOST_REASONS];
    size_t reasons = name_reasons(sampling, context, indices);
    if (!reasons) return CUPTI_ERROR_NOT_SUPPORTED;
    if (!make_buffer(sampling, &sampling->kept, reasons) ||
        !make_buffer(sampling, &sampling->taken, reasons))
        return CUPTI_ERROR_OUT_OF_MEMORY;
#define SETTING(NAME, member, ...)                                                                 \
    {                                                                                              \
        .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##NAME,                         \
        .attributeData.member = {                                                                  \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
    CUpti_PCSamplingConfigurationInfo settings[] = {
        SETTING(SAMPLING_PERIOD, samplingPeriodData, PERIOD_SHIFT),
        SETTING(STALL_REASON, stallReasonData, reasons, indices),
        SETTING(COLLECTION_MODE, collectionModeData,
                CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED),
        SETTING(SAMPLING_DATA_BUFFER, samplingDataBufferData, &sampling->kept),
        SETTING(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
    };
    return cuptiPCSamplingSetConfigurationAttribute(&(CUpti_PCSamplingConfigurationInfoParams){
        .size = CUpti_PCSamplingConfigurationInfoParamsSize,
        .ctx = context,
        .numAttributes = COUNT_OF(settings),
        .pPCSamplingConfigurationInfo = settings});
}

#define IN_CONTEXT(type, context) (&(type){.size = type##Size, .ctx = (context)->handle})

static void close_sampling(struct context *context) {
    struct sampling *sampling = context->own;
    cuptiPCSamplingDisable(IN_CONTEXT(CUpti_PCSamplingDisableParams, context));
    ARRAY_FREE(&sampling->stalls);
    arena_release(&sampling->arena);
    free(sampling);
}

static bool open_sampling(struct context *context, struct error *error) {
    static const char refusal[] = "this GPU's program counter cannot be sampled";
    if (!cupti_start_profiler((int)context->gpu.index, error)) return false;
    if (!(context->own = calloc(1, sizeof(struct sampling)))) return FAIL_NO_MEMORY(error);
    if (cupti_check(cuptiPCSamplingEnable(IN_CONTEXT(CUpti_PCSamplingEnableParams, context)),
                    refusal, error) &&
        cupti_check(configure(context->own, context->handle), refusal, error))
        return true;
    close_sampling(context);
    return false;
}

static void before_launch(struct context *context, struct call *call) {
    struct error error;
    if (call->selected.count &&
        !cupti_check(cuptiPCSamplingStart(IN_CONTEXT(CUpti_PCSamplingStartParams, context)),
                     "sampling would not start", &error))
        call_abandon(call, error.message);
}

static void write_stalls(struct sampling *sampling, const struct kernel_launch *kernel) {
    if (kernel && sampling->stalls.count)
        timeline_stalls(recorder, &kernel->launch, sampling->stalls.items, sampling->stalls.count);
    sampling->stalls.count = 0;
}

static void record_samples(struct sampling *sampling, struct call *call) {
    const struct kernel_launch *last = NULL;
    for (size_t at = 0; at < sampling->taken.totalNumPcs; at++) {
        CUpti_PCSamplingPCData *place = &sampling->taken.pPcData[at];
        const char *function = place->functionName ? place->functionName : "(unnamed)";
        const struct kernel_launch *kernel = call_launch_of(call, function);
        if (kernel != last) write_stalls(sampling, last);
        if (!(last = kernel)) continue;
        uint64_t instruction = timeline_instruction(recorder, &kernel->launch,
                                                    code_with_checksum((uint32_t)place->cubinCrc),
                                                    function, place->pcOffset);
        for (size_t index = 0; index < place->stallReasonCount; index++) {
            uint64_t samples = place->stallReason[index].samples;
            struct stall stall = {
                {instruction, samples, samples << PERIOD_SHIFT},
                sampling
                    ->reasons[place->stallReason[index].pcSamplingStallReasonIndex % MOST_REASONS]};
            if (stall.reason && samples && !ARRAY_PUSH(&sampling->stalls, stall))
                recorder_fault(recorder, "out of memory");
        }
    }
    write_stalls(sampling, last);
}

static void after_launch(struct context *context, struct call *call, bool launched) {
    struct sampling *sampling = context->own;
    if (launched && !call->selected.count) return;
    bool ran = launched && driver.cuCtxSynchronize() == CUDA_SUCCESS;
    cuptiPCSamplingStop(IN_CONTEXT(CUpti_PCSamplingStopParams, context));
    if (!ran) call_abandon(call, "its samples could not be read back; a kernel may have faulted");
    CUpti_PCSamplingGetDataParams wanted = {.size = CUpti_PCSamplingGetDataParamsSize,
                                            .ctx = context->handle,
                                            .pcSamplingData = &sampling->taken};
    while (ran && cuptiPCSamplingGetData(&wanted) == CUPTI_SUCCESS && sampling->taken.totalNumPcs) {
        record_samples(sampling, call);
        if (sampling->taken.droppedSamples || sampling->taken.hardwareBufferFull)
            recorder_remark(recorder,
                            "the GPU dropped some samples, so cycles are too few; shares hold");
    }
    ARRAY_EACH (kernel, &call->selected) recorder_end_launch(recorder, &kernel->launch, NULL, 0);
}

const struct measure sampling_measure = {true, open_sampling, before_launch, after_launch,
                                         close_sampling};
