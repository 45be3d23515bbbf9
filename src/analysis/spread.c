#include "analysis/spread.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/measures.h"
#include "analysis/overview.h"
#include "base/hash.h"
#include "base/text.h"

// A rank that did not run a kernel counts as 0.
struct extent {
    json_t *name;
    double least, most, sum;
    uint64_t least_rank, most_rank;
    size_t ranks_seen;
};

struct spread {
    const struct selection *selection;
    analyser *analyse;
    const struct measures *measures;
    const struct measure *measure;
    ARRAY(uint64_t) ranks;
    struct map by_name;
    ARRAY(struct extent *) kernels;
    struct arena arena;
};

static const struct measure cpu_samples = {"samples", "samples", NULL, -1, 0, true};

static void note_value(struct extent *extent, uint64_t rank, double value) {
    if (!extent->ranks_seen || value < extent->least)
        extent->least = value, extent->least_rank = rank;
    if (!extent->ranks_seen || value > extent->most) extent->most = value, extent->most_rank = rank;
    extent->sum += value;
    extent->ranks_seen++;
}

static void catch_up(const struct spread *spread, struct extent *extent, size_t ranks) {
    while (extent->ranks_seen < ranks)
        note_value(extent, spread->ranks.items[extent->ranks_seen], 0);
}

static json_t *reduce(const struct spread *spread, const json_t *document) {
    json_t *kernels = json_array();
    spread->measures->reduce(document, kernels);
    return kernels;
}

// The first that adds up and is known: the emulator has no times, so there it is launches.
static const struct measure *choose_measure(const struct spread *spread, const json_t *document) {
    json_t *kernels = reduce(spread, document);
    const json_t *values = json_object_get(json_array_get(kernels, 0), "values");
    const struct measure *measure = spread->measures->list;
    while (measure->name && !(measure->adds_up && json_object_get(values, measure->name)))
        measure++;
    json_decref(kernels);
    return measure->name ? measure : NULL;
}

static struct extent *find_kernel(struct spread *spread, const json_t *kernel) {
    uint64_t key = hash_string(0, document_get_text(kernel, "name"));
    struct extent *extent = map_get(&spread->by_name, key);
    if (extent) return extent;
    if (!(extent = ARENA_NEW(&spread->arena, struct extent, 1)) ||
        !map_put(&spread->by_name, key, extent) || !ARRAY_PUSH(&spread->kernels, extent))
        return NULL;
    extent->name = json_incref(json_object_get(kernel, "name"));
    return extent;
}

static double add_kernels(struct spread *spread, size_t place) {
    struct question question = *spread->selection->question;
    question.rank = &spread->ranks.items[place];
    question.top = 0;
    question.per_launch = false;
    question.wants_outline = true;
    question.handlers = NULL;
    struct selection selection;
    selection_make(&selection, spread->selection->run, &question);
    json_t *document = spread->analyse(&selection), *kernels = reduce(spread, document), *kernel;
    // One name may be several kernels, as on two kinds of chip.
    json_t *sums = json_object();
    double total = 0;
    size_t at;
    json_array_foreach (kernels, at, kernel) {
        const char *name = document_get_text(kernel, "name");
        double value = document_get_real(json_object_get(kernel, "values"), spread->measure->name);
        document_put_real(sums, name, document_get_real(sums, name) + value);
        total += value;
    }
    json_array_foreach (kernels, at, kernel) {
        struct extent *extent = find_kernel(spread, kernel);
        if (!extent) run_mark_out_of_memory(selection.run);
        if (!extent || extent->ranks_seen > place) continue;
        catch_up(spread, extent, place);
        note_value(extent, *question.rank,
                   document_get_real(sums, document_get_text(kernel, "name")));
    }
    json_decref(sums);
    json_decref(kernels);
    json_decref(document);
    selection_free(&selection);
    return total;
}

static double count_samples(struct run *run, uint64_t rank) {
    struct rows *row =
        run_query(run, "SELECT total(samples) FROM cpu_threads WHERE rank = ?", "i", rank);
    return rows_next(row) ? row_real(row, 0) : 0;
}

static void put_extent(json_t *item, const struct extent *extent) {
    document_put_real(item, "min", extent->least);
    document_put_real(item, "avg", extent->sum / (double)extent->ranks_seen);
    document_put_real(item, "max", extent->most);
    document_put_count(item, "min_rank", extent->least_rank);
    document_put_count(item, "max_rank", extent->most_rank);
}

static void put_rank(json_t *item, struct run *run, uint64_t rank, double value) {
    document_put_count(item, "rank", rank);
    document_put_text(item, "host", run_fact(run, "host"));
    document_put_real(item, "value", value);
    json_t *processes = document_put(item, "processes", json_array());
    struct rows *rows = run_query(run, "SELECT id, host FROM processes WHERE rank = ?", "i", rank);
    while (rows_next(rows)) {
        document_append(processes, json_integer((json_int_t)row_count(rows, 0)));
        if (row_text(rows, 1)) document_put_text(item, "host", row_text(rows, 1));
    }
}

// What the others wait for is the most less the mean.
static int most_uneven_first(const void *left, const void *right) {
    const struct extent *a = *(struct extent *const *)left, *b = *(struct extent *const *)right;
    double ranks = (double)a->ranks_seen;
    int order = COMPARE(b->most - b->sum / ranks, a->most - a->sum / ranks);
    return order ? order : strcmp(json_string_value(a->name), json_string_value(b->name));
}

static void put_spread(json_t *object, struct spread *spread) {
    struct run *run = spread->selection->run;
    document_put_text(object, "measure", spread->measure->name);
    document_put_text(object, "label", spread->measure->label);
    document_put_text(object, "unit", spread->measure->unit);
    json_t *ranks = json_array();
    struct extent whole = {0};
    for (size_t at = 0; at < spread->ranks.count; at++) {
        uint64_t rank = spread->ranks.items[at];
        double value =
            spread->measure == &cpu_samples ? count_samples(run, rank) : add_kernels(spread, at);
        note_value(&whole, rank, value);
        put_rank(document_append(ranks, json_object()), run, rank, value);
    }
    put_extent(object, &whole);
    document_put(object, "ranks", ranks);

    ARRAY_EACH (kernel, &spread->kernels) catch_up(spread, *kernel, spread->ranks.count);
    ARRAY_SORT(&spread->kernels, most_uneven_first);
    json_t *kernels = document_put(object, "kernels", json_array());
    uint64_t top = spread->selection->question->top;
    ARRAY_EACH (kernel, &spread->kernels) {
        if (!top || json_array_size(kernels) < top) {
            json_t *item = document_append(kernels, json_object());
            document_put(item, "name", json_incref((*kernel)->name));
            put_extent(item, *kernel);
        }
        json_decref((*kernel)->name);
    }
}

static void note_missing(json_t *document, size_t found, uint64_t expected) {
    struct text reason = {0};
    text_format(
        &reason,
        "it has %zu of the job's %" PRIu64 " ranks. The others did no work, or ran on hosts "
        "that Kernhone did not reach: there, put kernhone after the launcher, and merge the runs",
        found, expected);
    overview_add_loss(document, text_string(&reason));
    text_free(&reason);
}

void spread_add(json_t *document, const struct selection *selection, analyser *analyse) {
    const char *command = document_get_text(document, "command");
    struct spread spread = {
        .selection = selection, .analyse = analyse, .measures = measures_of(command)};
    uint64_t expected = 0;
    struct rows *rows = run_query(
        selection->run,
        "SELECT rank, max(rank_count) FROM (SELECT rank, rank_count FROM processes UNION ALL"
        " SELECT rank, rank_count FROM cpu_threads) WHERE rank NOT NULL GROUP BY rank",
        "");
    while (rows_next(rows)) {
        if (!ARRAY_PUSH(&spread.ranks, row_count(rows, 0))) run_mark_out_of_memory(selection->run);
        expected = MOST(expected, row_count(rows, 1));
    }
    if (spread.ranks.count < expected && !run_fact(selection->run, "rank"))
        note_missing(document, spread.ranks.count, expected);
    if (spread.ranks.count > 1 && spread.measures)
        spread.measure =
            json_object_get(document, "threads") ? &cpu_samples : choose_measure(&spread, document);
    if (spread.measure) put_spread(document_put(document, "spread", json_object()), &spread);
    ARRAY_FREE(&spread.ranks);
    ARRAY_FREE(&spread.kernels);
    map_free(&spread.by_name);
    arena_release(&spread.arena);
}
