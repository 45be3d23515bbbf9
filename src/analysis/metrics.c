// Formulas are evaluated for each launch, and their values then summed up for each entry.
#include "analysis/metrics.h"

#include <math.h>
#include <string.h>

#include "analysis/findings.h"
#include "analysis/metrics_choice.h"
#include "analysis/metrics_inputs.h"
#include "analysis/metrics_verdict.h"
#include "analysis/overview.h"
#include "base/hash.h"
#include "base/text.h"

// Counters of one ratio may come from different passes, so a little over 100% is only noise.
#define MOST_POSSIBLE_PERCENT 102.0

struct summary {
    uint64_t count;
    double sum, least, most;
    double timed_sum, nanoseconds; // of the values times their launches' durations; of those
    struct value unknown;          // why, at a launch that had no value
};

struct counter {
    const char *name;
    struct summary summary;
    struct counter *next;
};

// The formulas for one family. Its values, like an entry's summaries, are those of the clues and
// then those of the chosen metrics.
struct sheet {
    struct formulas formulas;
    const struct value **values;
};

struct outcome {
    struct sheet *sheet;
    struct summary *summaries;
    struct last_tally tally;
    struct counter *counters, *last_counter;
    unsigned methods; // a bit for each of `method_names`
    uint64_t counted_launches;
};

// From the cheapest to the dearest.
static const char *const method_names[] = {"counted",    "imported", "single-pass",
                                           "first-pass", "spread",   "replay"};

struct analysis {
    const struct selection *selection;
    struct run *run;
    struct arena arena;
    name_list chosen;
    size_t first_extra;  // of the chosen: from here on, one is shown only where it is known
    struct map sheets;   // by family
    struct map counters; // by entry and name
    struct map unknowns; // JSON that entries share, by unit and reason
    struct input_reader reader;
    struct follower readings;
    struct outcome *outcomes; // of each entry
};

static enum family kernel_family(const struct run_kernel *kernel) {
    bool is_counted = kernel->counted_on && strcmp(kernel->counted_on, "ir") == 0;
    return is_counted ? FAMILY_COUNTED : family_of(kernel->arch_name);
}

// With no choice on record, a run shows what its source can give.
static bool choose(struct analysis *analysis) {
    const char *fact = run_fact(analysis->run, METRICS_FACT);
    analysis->first_extra = SIZE_MAX;
    if (fact) return names_add_words(&analysis->chosen, fact, &analysis->arena);
    const struct selection *selection = analysis->selection;
    const struct run_kernel *first = selection->kernels.count ? selection->kernels.items[0] : NULL;
    bool is_imported = first && first->origin && strcmp(first->origin, "imported") == 0;
    bool is_counted = first && kernel_family(first) == FAMILY_COUNTED;
    for (const struct metric *metric = metrics; metric->name; metric++)
        if ((is_imported || metric_is_in(metric, PROFILE_DEFAULT) ||
             (is_counted && definition_next(metric->name, FAMILY_COUNTED, NULL))) &&
            !ARRAY_PUSH(&analysis->chosen, metric->name))
            return false;
    analysis->first_extra = analysis->chosen.count;
    return names_add_profile(&analysis->chosen, PROFILE_LIMITS);
}

static size_t value_count(const struct analysis *analysis) {
    return CLUE_COUNT + analysis->chosen.count;
}

static struct sheet *sheet_of(struct analysis *analysis, enum family family) {
    struct sheet *sheet = map_get(&analysis->sheets, family);
    if (sheet) return sheet;
    sheet = ARENA_NEW(&analysis->arena, struct sheet, 1);
    const struct value **values =
        ARENA_NEW(&analysis->arena, const struct value *, value_count(analysis));
    if (!sheet || !values || !map_put(&analysis->sheets, family, sheet)) return NULL;
    *sheet = (struct sheet){{.family = family}, values};
    for (size_t at = 0; at < value_count(analysis); at++)
        values[at] = formulas_add(&sheet->formulas, at < CLUE_COUNT
                                                        ? clue_names[at]
                                                        : analysis->chosen.items[at - CLUE_COUNT]);
    return sheet->formulas.failed ? NULL : sheet;
}

static void summary_add(struct summary *summary, double number, double nanoseconds) {
    summary->least = summary->count ? fmin(summary->least, number) : number;
    summary->most = summary->count ? fmax(summary->most, number) : number;
    summary->count++;
    summary->sum += number;
    if (!(nanoseconds > 0)) return;
    summary->timed_sum += number * nanoseconds;
    summary->nanoseconds += nanoseconds;
}

static double mean_of(const struct summary *summary) {
    return summary->count ? summary->sum / (double)summary->count : NAN;
}

static bool add_counter(struct analysis *analysis, size_t entry, const char *name, double number) {
    uint64_t key = hash_string(entry, name);
    struct counter *counter = map_get(&analysis->counters, key);
    if (!counter) {
        struct outcome *outcome = &analysis->outcomes[entry];
        counter = ARENA_NEW(&analysis->arena, struct counter, 1);
        if (!counter || !(counter->name = arena_string(&analysis->arena, name)) ||
            !map_put(&analysis->counters, key, counter))
            return false;
        *(outcome->counters ? &outcome->last_counter->next : &outcome->counters) = counter;
        outcome->last_counter = counter;
    }
    summary_add(&counter->summary, number, NAN);
    return true;
}

// Gives the bits of the methods by which they were read. In the order of names, a tool's own sum
// comes after the importer's sum of the same counter's channels, and replaces it.
static unsigned read_counters(struct analysis *analysis, struct formulas *formulas,
                              const struct run_launch *launch) {
    enum { NAME = FOLLOWER_FIRST_COLUMN, VALUE, METHOD };
    if (!analysis->readings.rows)
        analysis->readings.rows =
            run_query(analysis->run,
                      "SELECT process, launch, name, value, method FROM counters"
                      " ORDER BY process, launch, name",
                      "");
    struct rows *rows = analysis->readings.rows;
    unsigned methods = 0;
    while (follower_next(&analysis->readings, launch)) {
        const char *name = row_text(rows, NAME), *method = row_text(rows, METHOD);
        if (!name || !method) continue;
        struct input *input = is_counter_name(name) ? formulas_input(formulas, name) : NULL;
        if (input) input->number = row_real(rows, VALUE);
        if (!add_counter(analysis, launch->entry->index, name, row_real(rows, VALUE)))
            run_mark_out_of_memory(analysis->run);
        for (size_t at = 0; at < COUNT_OF(method_names); at++)
            if (strcmp(method, method_names[at]) == 0) methods |= 1u << at;
    }
    return methods;
}

static bool add_launch(struct analysis *analysis, const struct run_launch *launch) {
    struct outcome *outcome = &analysis->outcomes[launch->entry->index];
    if (!outcome->summaries) {
        outcome->sheet = sheet_of(analysis, kernel_family(launch->entry->kernel));
        outcome->summaries = ARENA_NEW(&analysis->arena, struct summary, value_count(analysis));
    }
    struct sheet *sheet = outcome->sheet;
    if (!sheet || !outcome->summaries) return false;
    // The summaries of thousands of kernels do not fit in the cache.
    for (size_t at = 0; at < value_count(analysis); at++)
        __builtin_prefetch(&outcome->summaries[at], 1);

    inputs_read(&analysis->reader, &sheet->formulas, launch, &outcome->tally);
    unsigned methods = sheet->formulas.family == FAMILY_COUNTED
                           ? 1
                           : read_counters(analysis, &sheet->formulas, launch);
    outcome->methods |= methods;
    outcome->counted_launches += methods != 0;
    formulas_evaluate(&sheet->formulas);
    for (size_t at = 0; at < value_count(analysis); at++) {
        const struct value *value = sheet->values[at];
        struct summary *summary = &outcome->summaries[at];
        if (!value->lack)
            summary_add(summary, value->number, sheet->values[CLUE_NANOSECONDS]->number);
        else if (methods || !summary->unknown.lack)
            summary->unknown = *value;
    }
    return true;
}

static const char *why_no_formula(struct analysis *analysis, const struct run_kernel *kernel) {
    if (kernel_family(kernel) == FAMILY_COUNTED)
        return "it takes a GPU's counters or timer, and this run only counted";
    if (!kernel->arch_name) return "the run does not name its chip";
    return arena_format(&analysis->arena, "%s has no counters for it", kernel->arch_name);
}

static const char *why_unknown(struct analysis *analysis, size_t entry, size_t at) {
    const struct outcome *outcome = &analysis->outcomes[entry];
    const struct run_kernel *kernel = analysis->selection->entries.items[entry]->kernel;
    const struct value *unknown = &outcome->summaries[at].unknown;
    const struct metric *metric =
        metric_find(at < CLUE_COUNT ? clue_names[at] : analysis->chosen.items[at - CLUE_COUNT]);
    const char *reason = NULL;
    if (unknown->lack == LACK_FORMULA)
        reason = unknown->what ? unknown->what : why_no_formula(analysis, kernel);
    else if (unknown->lack != LACK_INPUT)
        reason = metric && metric->if_nothing ? metric->if_nothing : "its divisor was 0";
    else if (!is_counter_name(unknown->what))
        reason = input_why_unknown(unknown->what);
    else if (kernel_family(kernel) == FAMILY_COUNTED)
        reason = why_no_formula(analysis, kernel);
    else if (!outcome->counted_launches)
        reason = "no counters were read for it";
    else
        reason = arena_format(&analysis->arena, "the counter %s was not recorded", unknown->what);
    return reason ? reason : "it was not recorded";
}

static json_t *describe_summary(const struct summary *summary, double scale) {
    json_t *item = json_object();
    document_put_real(item, "avg", mean_of(summary) / scale);
    document_put_real(item, "min", summary->count ? summary->least / scale : NAN);
    document_put_real(item, "max", summary->count ? summary->most / scale : NAN);
    return item;
}

static void put_duration(struct analysis *analysis, size_t entry, json_t *item) {
    const struct summary *time = &analysis->outcomes[entry].summaries[CLUE_NANOSECONDS];
    json_t *duration = document_put(item, "duration_us", describe_summary(time, 1000));
    document_put_real(duration, "total", time->count ? time->sum / 1000 : NAN);
    if (!time->count)
        document_put_text(duration, "reason", why_unknown(analysis, entry, CLUE_NANOSECONDS));
    document_put_count(item, "timed_launches", time->count);
}

static void flag_if_impossible(const struct metric *metric, const struct summary *summary,
                               json_t *item, json_t *findings) {
    bool is_share = strcmp(metric->unit, "Percent") == 0;
    bool too_high = is_share && summary->most > MOST_POSSIBLE_PERCENT;
    if (!too_high && summary->least >= 0) return;
    document_put(item, "impossible", json_true());
    double number = too_high ? summary->most : summary->least;
    struct finding finding = {
        .kind = "impossible-value",
        .cost = json_real(too_high ? number - 100 : -number),
        .unit = metric->unit,
        .advice =
            "do not trust it: its counters may come from launches that differed, other work may "
            "have shared the GPU, or a cache may have served what is counted as device memory's",
    };
    document_append(findings, finding_format(&finding, "%s reads %.4g%s, which is impossible",
                                             metric->name, number, is_share ? "%" : ""));
}

static json_t *describe_unknown(struct analysis *analysis, const char *unit, const char *reason) {
    uint64_t key = hash_string(hash_string(0, unit), reason);
    json_t *value = map_get(&analysis->unknowns, key);
    if (value) return json_incref(value);
    value = json_pack("{sn}", "avg");
    document_put_text(value, "unit", unit);
    document_put_text(value, "reason", reason);
    return value && map_put(&analysis->unknowns, key, value) ? json_incref(value) : value;
}

static void put_metrics(struct analysis *analysis, size_t entry, json_t *item, json_t *findings) {
    json_t *values = document_put(item, "metrics", json_object());
    for (size_t at = CLUE_COUNT; at < value_count(analysis); at++) {
        const char *name = analysis->chosen.items[at - CLUE_COUNT];
        const struct summary *summary = &analysis->outcomes[entry].summaries[at];
        const struct metric *metric = metric_find(name);
        if (!metric && !is_counter_name(name)) continue; // a later release's
        if (!summary->count && at - CLUE_COUNT >= analysis->first_extra) continue;
        const char *unit = metric ? metric->unit : "Count";
        if (!summary->count) {
            document_put(values, name,
                         describe_unknown(analysis, unit, why_unknown(analysis, entry, at)));
            continue;
        }
        json_t *value = document_put(values, name, describe_summary(summary, 1));
        document_put_text(value, "unit", unit);
        if (metric) flag_if_impossible(metric, summary, value, findings);
    }
}

static void put_counters(const struct outcome *outcome, json_t *item) {
    const char *method = NULL;
    for (size_t at = 0; at < COUNT_OF(method_names); at++)
        if (outcome->methods >> at & 1) method = method_names[at];
    document_put_text(item, "method", method);
    document_put_count(item, "counted_launches", outcome->counted_launches);
    json_t *counters = document_put(item, "counters", json_object());
    for (const struct counter *counter = outcome->counters; counter; counter = counter->next)
        if (is_counter_name(counter->name))
            document_put(counters, counter->name, describe_summary(&counter->summary, 1));
}

static struct clues gather_clues(struct analysis *analysis, size_t entry) {
    struct clues clues = {.launches = analysis->selection->entries.items[entry]->launches};
    for (int clue = 0; clue < CLUE_COUNT; clue++) {
        const struct summary *summary = &analysis->outcomes[entry].summaries[clue];
        bool is_amount = clue == CLUE_NANOSECONDS || clue == CLUE_FLOPS || clue == CLUE_BYTES;
        clues.of[clue] = is_amount || !summary->nanoseconds
                             ? mean_of(summary)
                             : summary->timed_sum / summary->nanoseconds;
        if (!summary->count) clues.reasons[clue] = why_unknown(analysis, entry, (size_t)clue);
    }
    return clues;
}

static void rank_entry(struct analysis *analysis, size_t entry, struct ranking *ranking) {
    json_t *item = entry_describe(analysis->selection, analysis->selection->entries.items[entry]);
    json_t *findings = json_array();
    struct clues clues = gather_clues(analysis, entry);
    put_duration(analysis, entry, item);
    verdict_put(item, findings, &clues);
    if (metrics_want_roofline(&analysis->chosen)) roofline_put(item, &clues);
    put_metrics(analysis, entry, item, findings);
    put_counters(&analysis->outcomes[entry], item);
    double nanoseconds = clues.of[CLUE_NANOSECONDS] * (double)clues.launches;
    ranking_add(ranking, analysis->selection, item, findings, isnan(nanoseconds) ? 0 : nanoseconds);
}

static void put_labels(const struct analysis *analysis, json_t *document) {
    json_t *labels = document_put(document, "labels", json_object());
    ARRAY_EACH (name, &analysis->chosen) {
        const struct metric *metric = metric_find(*name);
        if (metric) document_put_text(labels, metric->name, metric->label);
    }
}

static bool read_launches(struct analysis *analysis) {
    size_t count = analysis->selection->entries.count;
    analysis->outcomes = ARENA_NEW(&analysis->arena, struct outcome, count + 1);
    if (!analysis->outcomes || !choose(analysis)) return false;
    for (struct run_launch launch = {0}; selection_next_launch(analysis->selection, &launch);)
        if (!add_launch(analysis, &launch)) return false;
    return true;
}

json_t *analyse_metrics(const struct selection *selection) {
    struct analysis analysis = {
        .selection = selection, .run = selection->run, .reader.run = selection->run};
    json_t *document = overview_document(selection, "metrics");
    struct ranking ranking = {0};
    if (read_launches(&analysis)) {
        for (size_t entry = 0; entry < selection->entries.count; entry++)
            if (analysis.outcomes[entry].summaries) rank_entry(&analysis, entry, &ranking);
    } else {
        run_mark_out_of_memory(analysis.run);
    }
    put_labels(&analysis, document);
    ranking_finish(&ranking, selection, document);

    MAP_EACH (sheet, &analysis.sheets) formulas_free(&((struct sheet *)sheet->value)->formulas);
    map_free(&analysis.sheets);
    MAP_EACH (unknown, &analysis.unknowns) json_decref(unknown->value);
    map_free(&analysis.unknowns);
    map_free(&analysis.counters);
    inputs_free(&analysis.reader);
    ARRAY_FREE(&analysis.chosen);
    arena_release(&analysis.arena);
    return document;
}
