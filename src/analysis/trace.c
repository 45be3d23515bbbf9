#include "analysis/trace.h"

#include <math.h>
#include <string.h>

#include "analysis/findings.h"
#include "analysis/follower.h"
#include "analysis/overview.h"
#include "base/text.h"

#define SHORT_US 10.0       // a launch costs the host about half of this
#define LONGEST_GAP_US 50.0 // a longer wait is the program's own, not the launch's
#define NOTABLE 0.05        // of the GPU's time; less is never a finding

struct durations {
    uint64_t count;
    double least, most, total; // microseconds
};

struct kernel_times {
    struct durations durations;
    double waited;                                  // the GPU's idle time just before its launches
    json_t *start, *device, *stream, *graph;        // of its first launch
    json_t *registers, *shared_bytes, *local_bytes; // the most of any
};

struct analysis {
    const struct selection *selection;
    struct kernel_times *kernels; // one for each entry
    uint64_t origin;              // the earliest time of the run
    double kernel_time;
};

static void add_duration(struct durations *durations, double microseconds) {
    if (!durations->count++ || microseconds < durations->least) durations->least = microseconds;
    durations->most = fmax(durations->most, microseconds);
    durations->total += microseconds;
}

static void put_durations(json_t *item, const struct durations *durations, const char *why_not) {
    json_t *object = document_put(item, "duration_us", json_object());
    double known = durations->count ? 1 : NAN;
    document_put_real(object, "min", durations->least * known);
    document_put_real(object, "max", durations->most * known);
    document_put_real(object, "avg", durations->total / (double)durations->count);
    document_put_real(object, "total", durations->total * known);
    if (!durations->count) document_put_text(object, "reason", why_not);
}

static double since_origin(const struct analysis *analysis, struct rows *row, int column) {
    return row_is_null(row, column)
               ? NAN
               : (double)(int64_t)(row_count(row, column) - analysis->origin) / 1e3;
}

static json_t *count_or_null(struct rows *row, int column) {
    return row_is_null(row, column) ? json_null()
                                    : json_integer((json_int_t)row_count(row, column));
}

static void keep_most(json_t **most, struct rows *row, int column) {
    if (row_is_null(row, column) ||
        (*most && (uint64_t)json_integer_value(*most) >= row_count(row, column)))
        return;
    json_decref(*most);
    *most = count_or_null(row, column);
}

static void add_launches(struct analysis *analysis) {
    enum {
        BEGUN = FOLLOWER_FIRST_COLUMN,
        ENDED,
        ON_DEVICE,
        IN_STREAM,
        GRAPH,
        REGISTERS,
        SHARED,
        LOCAL
    };
    struct rows *row = run_query(
        analysis->selection->run,
        "SELECT process, launch, start, end, device, stream, graph, registers, shared_bytes,"
        " local_bytes FROM timings ORDER BY process, launch",
        "");
    struct follower timings = {.rows = row};
    double busy_until = -INFINITY;
    uint64_t process = 0;
    for (struct run_launch launch = {0}; selection_next_launch(analysis->selection, &launch);) {
        if (!follower_next(&timings, &launch)) continue;
        if (launch.process != process) busy_until = -INFINITY;
        process = launch.process;
        struct kernel_times *times = &analysis->kernels[launch.entry->index];
        double start = since_origin(analysis, row, BEGUN), end = since_origin(analysis, row, ENDED);
        if (!times->start) {
            times->start = isnan(start) ? json_null() : json_real(start);
            times->device = count_or_null(row, ON_DEVICE);
            times->stream = count_or_null(row, IN_STREAM);
            times->graph = count_or_null(row, GRAPH);
        }
        keep_most(&times->registers, row, REGISTERS);
        keep_most(&times->shared_bytes, row, SHARED);
        keep_most(&times->local_bytes, row, LOCAL);
        if (!(end >= start)) continue;
        add_duration(&times->durations,
                     (double)(row_count(row, ENDED) - row_count(row, BEGUN)) / 1e3);
        analysis->kernel_time += end - start;
        if (start > busy_until && start - busy_until < LONGEST_GAP_US)
            times->waited += start - busy_until;
        busy_until = fmax(busy_until, end);
    }
}

static json_t *find_faults(const struct analysis *analysis, const struct entry *entry) {
    const struct kernel_times *times = &analysis->kernels[entry->index];
    const struct durations *durations = &times->durations;
    json_t *findings = json_array();
    double mean = durations->total / (double)durations->count,
           notable = NOTABLE * analysis->kernel_time;
    if (durations->count >= 20 && mean < SHORT_US && times->waited > durations->total / 2 &&
        times->waited > notable)
        document_append(
            findings,
            finding_format(
                &(struct finding){
                    .kind = "short-launches",
                    .cost = json_real(times->waited),
                    .unit = "us",
                    .advice = "the host cannot launch as fast as these end: fuse them with their "
                              "neighbours, give each more work, or replay them as a graph"},
                "the GPU waits for its launches: %s take %.1f us each, after %.1f us of idling",
                GROUPED(durations->count), mean, times->waited / (double)durations->count));
    uint64_t local_bytes = (uint64_t)json_integer_value(times->local_bytes);
    if (local_bytes && durations->total > notable)
        document_append(
            findings,
            finding_format(
                &(struct finding){.kind = "local-memory",
                                  .cost = json_real(durations->total),
                                  .unit = "us",
                                  .advice = "that is spills, or arrays with varying indices: "
                                            "`kernhone memory` names the lines that use it"},
                "it keeps data in local memory: %s bytes for each thread", GROUPED(local_bytes)));
    return findings;
}

static void put_known(json_t *item, const char *key, json_t *value) {
    document_put(item, key, value ? json_incref(value) : json_null());
}

static json_t *describe_kernel(const struct analysis *analysis, const struct entry *entry,
                               const char *why_not) {
    struct kernel_times *times = &analysis->kernels[entry->index];
    json_t *item = entry_describe(analysis->selection, entry);
    put_durations(item, &times->durations, why_not);
    document_put_real(item, "percent",
                      times->durations.count ? 100 * times->durations.total / analysis->kernel_time
                                             : NAN);
    put_known(item, "registers", times->registers);
    put_known(item, "shared_bytes", times->shared_bytes);
    put_known(item, "local_bytes", times->local_bytes);
    if (analysis->selection->question->per_launch) {
        put_known(item, "start_us", times->start);
        put_known(item, "device", times->device);
        put_known(item, "stream", times->stream);
        put_known(item, "graph", times->graph);
    }
    json_t *owned[] = {times->start,     times->device,       times->stream,     times->graph,
                       times->registers, times->shared_bytes, times->local_bytes};
    for (size_t at = 0; at < COUNT_OF(owned); at++) json_decref(owned[at]);
    return item;
}

#define COPY_SUMS                                                                                  \
    "kind, count(*), sum(bytes), count(end - start), min(end - start), max(end - start), "         \
    "total(end - start)"
enum { KIND, COPIES, BYTES, TIMED, LEAST, MOST, TOTAL, START, PROCESS, DEVICE, STREAM, RANGES };

// Gives their total time.
static double put_copies(const struct analysis *analysis, json_t *list, const char *why_not) {
    struct run *run = analysis->selection->run;
    bool singly = analysis->selection->question->per_launch;
    struct rows *row =
        singly ? run_query(run,
                           "SELECT " COPY_SUMS
                           ", start, process, device, stream, ranges FROM copies GROUP BY rowid",
                           "")
               : run_query(run,
                           "SELECT " COPY_SUMS " FROM copies GROUP BY kind ORDER BY 7 DESC, 3 DESC",
                           "");
    double total = 0;
    while (rows_next(row)) {
        struct durations durations = {row_count(row, TIMED), row_real(row, LEAST) / 1e3,
                                      row_real(row, MOST) / 1e3, row_real(row, TOTAL) / 1e3};
        total += durations.total;
        uint64_t top = analysis->selection->question->top;
        if (top && json_array_size(list) == top) continue;
        json_t *item = document_append(list, json_object());
        document_put_text(item, "kind", row_is_null(row, KIND) ? "" : row_text(row, KIND));
        document_put_count(item, "copies", row_count(row, COPIES));
        document_put(item, "bytes", count_or_null(row, BYTES));
        put_durations(item, &durations, why_not);
        if (!singly) continue;
        document_put_real(item, "start_us", since_origin(analysis, row, START));
        document_put_count(item, "process", row_count(row, PROCESS));
        document_put(item, "device", count_or_null(row, DEVICE));
        document_put(item, "stream", count_or_null(row, STREAM));
        document_put(item, "ranges", document_lines(row_text(row, RANGES)));
    }
    return total;
}

// It is about no kernel, and outweighs all of theirs.
static void find_copying(const struct analysis *analysis, json_t *document, double copy_time) {
    if (!analysis->kernel_time || copy_time <= analysis->kernel_time ||
        document_get_size(document, "not_selected"))
        return;
    json_t *findings = json_object_get(document, "findings");
    json_array_insert_new(
        findings, 0,
        finding_format(
            &(struct finding){.kind = "copy-bound",
                              .cost = json_real(copy_time),
                              .unit = "us",
                              .advice = "keep data on the GPU between kernels, copy from pinned "
                                        "memory, and overlap copies with kernels on other streams"},
            "copies take longer than kernels: %.1f times as long",
            copy_time / analysis->kernel_time));
    document_put_count(document, "finding_count",
                       document_get_count(document, "finding_count") + 1);
    if (analysis->selection->question->top)
        json_array_remove(findings, analysis->selection->question->top);
}

static const char *why_untimed(const json_t *document) {
    const char *origin = document_get_text(document, "origin");
    return origin && strcmp(origin, "emulated") == 0 ? "the emulator has no GPU times"
                                                     : "its times were not recorded";
}

json_t *analyse_trace(const struct selection *selection) {
    struct run *run = selection->run;
    json_t *document = overview_document(selection, "trace");
    struct analysis analysis = {selection,
                                calloc(selection->entries.count + 1, sizeof *analysis.kernels),
                                trace_origin(run), 0};
    if (!analysis.kernels) {
        run_mark_out_of_memory(run);
        return document;
    }
    add_launches(&analysis);
    const char *why_not = why_untimed(document);
    struct ranking ranking = {0};
    ARRAY_EACH (entry, &selection->entries) {
        json_t *findings = find_faults(&analysis, *entry);
        ranking_add(&ranking, selection, describe_kernel(&analysis, *entry, why_not), findings,
                    analysis.kernels[(*entry)->index].durations.total);
    }
    json_t *copies = json_array();
    double copy_time = put_copies(&analysis, copies, why_not);
    document_put_real(document, "kernel_time_us",
                      analysis.kernel_time ? analysis.kernel_time : NAN);
    document_put_real(document, "copy_time_us",
                      copy_time || analysis.kernel_time ? copy_time : NAN);
    ranking_finish(&ranking, selection, document);
    find_copying(&analysis, document, copy_time);
    document_put(document, "copies", copies);
    free(analysis.kernels);
    return document;
}

uint64_t trace_origin(struct run *run) {
    struct rows *row =
        run_query(run,
                  "SELECT min(start) FROM (SELECT min(start) AS start FROM timings UNION ALL"
                  " SELECT min(start) FROM copies UNION ALL SELECT min(start) FROM spans)",
                  "");
    return rows_next(row) ? row_count(row, 0) : 0;
}
