#include "collect/timeline.h"

#include <math.h>
#include <string.h>

#include "collect/recorder_state.h"

void timeline_launch(struct recorder *recorder, const struct launch *launch,
                     struct timing_record timing) {
    timing.launch = launch->record.number;
    recorder_write(recorder, RECORD_TIMING, &timing, sizeof timing, NULL);
}

void timeline_copy(struct recorder *recorder, const struct moment *moment, const char *kind,
                   const struct copy_record *copy) {
    struct moment now = moment ? (struct moment){0} : recorder_moment(recorder);
    if (!moment) moment = &now;
    if (moment->admits)
        recorder_write(recorder, RECORD_COPY, copy, sizeof *copy,
                       STRINGS(kind, or_empty(moment->ranges)));
    free(now.ranges);
}

static struct text begin_record(const struct launch *launch) {
    struct launch_key key = {launch->record.number, launch->record.kernel,
                             launch->record.kernel_number};
    struct text record = {0};
    text_add_bytes(&record, &key, sizeof key);
    return record;
}

static void add_string(struct text *record, const char *string) {
    text_add_bytes(record, string, strlen(string) + 1);
}

static void end_record(struct recorder *recorder, enum record_type type, struct text *record) {
    if (record->failed)
        recorder_fault(recorder, "out of memory");
    else
        recorder_write(recorder, type, record->bytes, record->length, NULL);
    text_free(record);
}

void timeline_counters(struct recorder *recorder, const struct launch *launch, const char *method,
                       const char *const *names, const double *values, size_t count) {
    struct text record = begin_record(launch);
    add_string(&record, method);
    for (size_t at = 0; at < count; at++) {
        if (!isfinite(values[at])) continue;
        text_add_bytes(&record, &values[at], sizeof *values);
        add_string(&record, names[at]);
    }
    end_record(recorder, RECORD_COUNTERS, &record);
}

uint64_t timeline_instruction(struct recorder *recorder, const struct launch *launch, uint64_t code,
                              const char *function, uint64_t offset) {
    struct instruction_record record = {
        .kernel = launch->record.kernel, .code = code, .offset = offset};
    record.id = instruction_id(record.kernel, code, function, offset);
    if (recorder)
        recorder_define(recorder, RECORD_INSTRUCTION, record.id, &record, sizeof record,
                        STRINGS(function));
    return record.id;
}

void recorder_end_with_code(struct recorder *recorder, struct launch *launch, uint64_t code,
                            const char *function) {
    if (!code) {
        recorder_abandon_launch(recorder, launch, "its code could not be had");
        return;
    }
    timeline_instruction(recorder, launch, code, function, 0);
    recorder_end_launch(recorder, launch, NULL, 0);
}

void timeline_stalls(struct recorder *recorder, const struct launch *launch,
                     const struct stall *stalls, size_t count) {
    struct text record = begin_record(launch);
    for (size_t at = 0; at < count; at++) {
        text_add_bytes(&record, &stalls[at].record, sizeof stalls[at].record);
        add_string(&record, stalls[at].reason);
    }
    end_record(recorder, RECORD_STALLS, &record);
}

void timeline_executions(struct recorder *recorder, const struct launch *launch,
                         const struct execution_record *executions, size_t count) {
    struct text record = begin_record(launch);
    text_add_bytes(&record, executions, count * sizeof *executions);
    end_record(recorder, RECORD_EXECUTIONS, &record);
}
