#include "analysis/hotspots.h"

#include <math.h>
#include <string.h>

#include "analysis/hotspots_advice.h"
#include "analysis/hotspots_calls.h"
#include "analysis/overview.h"

#define LEAST_SAMPLED_PART 0.8 // of the CPU time; with less, the reader is told
enum { LEAST_MISSING_SAMPLES = 50 };

static const struct {
    const char *marker, *reason;
} gaps[] = {
    {GAP_TOO_DEEP, "the stack is deeper than the part that a sample copies, so its outer callers "
                   "are missing; --stack-bytes goes up to 65528"},
    {GAP_NO_TABLE, "the stack ends in code with no unwind table and no frame pointer, so its "
                   "outer callers are missing"},
    {GAP_GUESSED, "the stack passes through code with no unwind table; frame pointers were "
                  "followed there, so a caller may be missing"},
    {GAP_FOLDED, "there were so many different stacks that each recursive call is kept once; the "
                 "shares of functions and lines are exact"},
    {GAP_TOO_MANY, "there were so many different stacks that only the innermost frame is kept"},
};

static const struct {
    const char *key;
    enum counter counter;
} rates[] = {
    {"ipc", COUNTER_CYCLES},
    {"cache_mpki", COUNTER_CACHE_MISSES},
    {"branch_mpki", COUNTER_BRANCH_MISSES},
};

static size_t kept(size_t count, uint64_t top) {
    return top && top < count ? top : count;
}

static void put_whole_number(json_t *document, const char *key, double number) {
    bool is_count = number >= 0 && number < 0x1p63;
    document_put(document, key, is_count ? json_integer((json_int_t)number) : json_null());
}

static void put_sampling(json_t *document, const struct cpu_profile *profile) {
    static const char *const facts[] = {"lost_samples", "frequency", "stack_bytes"};
    document_put_count(document, "samples", profile->samples);
    for (size_t at = 0; at < COUNT_OF(facts); at++)
        put_whole_number(document, facts[at], cpu_profile_fact(profile, facts[at]));
    bool sees_kernel = cpu_profile_fact(profile, "kernel_sampled") == 1;
    document_put(document, "kernel_sampled", json_boolean(sees_kernel));
    document_put_real(document, "wall_seconds", profile->wall_seconds);
    document_put_real(document, "cpu_seconds", profile->cpu_seconds);
    document_put_real(document, "system_seconds", profile->system_seconds);

    double due = (profile->cpu_seconds - (sees_kernel ? 0 : profile->system_seconds)) *
                 cpu_profile_fact(profile, "frequency");
    double taken = (double)profile->samples + cpu_profile_fact(profile, "lost_samples");
    if (taken < LEAST_SAMPLED_PART * due && due - taken > LEAST_MISSING_SAMPLES) {
        struct text remark = {0};
        text_format(&remark,
                    "the samples cover only %.0f%% of the CPU time. A thread or process that runs "
                    "for less than one interval may be missed; raise --frequency",
                    100 * taken / due);
        document_append(json_object_get(document, "remarks"), document_text(text_string(&remark)));
        text_free(&remark);
    }
}

static void put_counters(json_t *document, const struct cpu_profile *profile) {
    json_t *counters = document_put(document, "counters", json_object());
    struct spot whole = {0};
    const char *reasons[COUNTER_COUNT];
    for (int counter = 0; counter < COUNTER_COUNT; counter++) {
        struct rows *row =
            run_query(profile->run, "SELECT total, reason FROM cpu_counters WHERE name = ?", "t",
                      counter_name(counter));
        bool has_row = rows_next(row), is_known = has_row && !row_is_null(row, 0);
        const char *reason = has_row ? row_keep(row, 1) : NULL;
        reasons[counter] = is_known ? NULL : reason ? reason : "the run ended before it was read";
        whole.events[counter] = is_known ? row_count(row, 0) : 0;
        whole.event_samples[counter] = is_known ? UINT64_MAX : 0;
        json_t *item = document_put(counters, counter_name(counter), json_object());
        put_whole_number(item, "value", is_known ? (double)whole.events[counter] : NAN);
        if (!is_known) document_put_text(item, "reason", reasons[counter]);
    }
    for (size_t at = 0; at < COUNT_OF(rates); at++) {
        json_t *item = document_put(counters, rates[at].key, json_object());
        double rate = spot_rate(profile, &whole, rates[at].counter);
        const char *reason = reasons[rates[at].counter];
        if (!reason) reason = reasons[COUNTER_INSTRUCTIONS];
        document_put_real(item, "value", rate);
        if (!isfinite(rate))
            document_put_text(item, "reason", reason ? reason : "nothing was counted");
    }
}

static void put_gaps(json_t *document, const struct cpu_profile *profile) {
    json_t *list = document_put(document, "stack_gaps", json_array());
    for (size_t at = 0; at < COUNT_OF(gaps); at++) {
        MAP_EACH (entry, &profile->functions_by_id) {
            const struct spot *gap = entry->value;
            if (!gap->total || !spot_is(gap, FUNCTION_GAP) ||
                strcmp(gap->name, gaps[at].marker) != 0)
                continue;
            json_t *item = document_append(list, json_object());
            document_put_text(item, "marker", gap->name);
            document_put_count(item, "samples", gap->total);
            document_put_real(item, "percent", cpu_profile_percent(profile, gap->total));
            document_put_text(item, "reason", gaps[at].reason);
        }
    }
}

static void put_threads(json_t *document, const struct cpu_profile *profile, uint64_t top) {
    json_t *list = document_put(document, "threads", json_array());
    struct rows *rows = run_query(profile->run,
                                  "SELECT name, process_id, thread_id, samples FROM cpu_threads"
                                  " ORDER BY samples DESC, id",
                                  "");
    while ((!top || json_array_size(list) < top) && rows_next(rows)) {
        json_t *item = document_append(list, json_object());
        document_put_text(item, "name", row_text(rows, 0));
        document_put_position(item, "process_id", row_count(rows, 1));
        document_put_position(item, "thread_id", row_count(rows, 2));
        document_put_count(item, "samples", row_count(rows, 3));
        document_put_real(item, "self_percent", cpu_profile_percent(profile, row_count(rows, 3)));
    }
    rows = run_query(
        profile->run,
        "SELECT count(*), count(DISTINCT process_id || ' ' || ifnull(rank, '')) FROM cpu_threads",
        "");
    if (!rows_next(rows)) return;
    document_put_count(document, "thread_count", row_count(rows, 0));
    document_put_count(document, "process_count", row_count(rows, 1));
}

static json_t *append_spot(json_t *list, const struct cpu_profile *profile,
                           const struct spot *spot) {
    json_t *item = document_append(list, json_object());
    document_put_text(item, "name", spot->name);
    document_put_text(item, "file", spot->file);
    document_put_position(item, "line", spot->line);
    document_put_real(item, "self_percent", cpu_profile_percent(profile, spot->self));
    document_put_real(item, "total_percent", cpu_profile_percent(profile, spot->total));
    document_put_count(item, "self_samples", spot->self);
    document_put_count(item, "total_samples", spot->total);
    return item;
}

static void put_rates(json_t *item, const struct cpu_profile *profile, const struct spot *spot) {
    for (size_t at = 0; at < COUNT_OF(rates); at++)
        document_put_real(item, rates[at].key, spot_rate(profile, spot, rates[at].counter));
}

static void put_functions(json_t *document, const struct cpu_profile *profile, uint64_t top) {
    document_put_count(document, "function_count", profile->functions.count);
    json_t *list = document_put(document, "functions", json_array());
    for (size_t at = 0; at < kept(profile->functions.count, top); at++) {
        const struct spot *function = profile->functions.items[at];
        json_t *item = append_spot(list, profile, function);
        document_put_text(item, "object", function->object);
        put_rates(item, profile, function);
        json_t *inlined = document_put(item, "inlined", json_array());
        for (size_t inner = 0; inner < kept(function->inlined.count, top); inner++)
            append_spot(inlined, profile, function->inlined.items[inner]);
    }
}

static void put_lines(json_t *document, struct cpu_profile *profile, uint64_t top) {
    document_put_count(document, "line_count", profile->lines.count);
    json_t *list = document_put(document, "lines", json_array());
    for (size_t at = 0; at < kept(profile->lines.count, top); at++) {
        const struct spot *line = profile->lines.items[at];
        json_t *item = append_spot(list, profile, line);
        put_rates(item, profile, line);
        document_put_text(item, "source", sources_line(&profile->sources, line->file, line->line));
    }
}

json_t *analyse_hotspots(const struct selection *selection) {
    uint64_t top = selection->question->top;
    struct cpu_profile profile;
    cpu_profile_read(&profile, selection->run);
    json_t *document = overview_document(selection, "hotspots");
    document_put_text(document, "origin", "measured");
    put_sampling(document, &profile);
    put_counters(document, &profile);
    put_gaps(document, &profile);
    put_threads(document, &profile, top);
    put_functions(document, &profile, top);
    put_lines(document, &profile, top);
    hotspots_put_calls(document, &profile, top);
    hotspots_put_findings(document, &profile, top);
    cpu_profile_free(&profile);
    return document;
}
