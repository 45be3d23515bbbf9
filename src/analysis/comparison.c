// Kernels are paired first, then each pair's lines and findings. An absent side is NULL throughout.
#include "analysis/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/line_match.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/text.h"

enum { BEFORE, AFTER, SIDES };
#define SAMPLE_DEVIATIONS 3      // counts of samples that differ by fewer are taken to be the same
#define MEASURED_COST_NOISE 0.25 // a finding whose cost is a time is worse only beyond this

struct comparison {
    const struct measures *measures;
    const char *main_measure;
    const json_t *documents[SIDES];
    struct sources sources[SIDES];
    json_t *findings, *fixed;
};

typedef const json_t *const sides[SIDES];

static bool is(const json_t *item, const char *key, const char *wanted) {
    const char *text = document_get_text(item, key);
    return text && strcmp(text, wanted) == 0;
}

static const char *text_or_empty(const json_t *item, const char *key) {
    return document_get_text(item, key) ? document_get_text(item, key) : "";
}

static void add_value(json_t *values, const char *name, const json_t *part) {
    const json_t *sum = json_object_get(values, name);
    if (json_is_integer(part) && !json_is_real(sum))
        document_put_count(values, name,
                           (uint64_t)json_integer_value(sum) + (uint64_t)json_integer_value(part));
    else
        document_put_real(values, name, json_number_value(sum) + json_number_value(part));
}

// Measures ---------------------------------------------------------------------------------------

static bool is_noise(const struct measure *measure, sides values, double before, double after) {
    double few = document_get_real(values[BEFORE], "samples"),
           more = document_get_real(values[AFTER], "samples");
    double noise = measure->noise;
    if (noise && few + more > 0) noise = fmax(noise, 2 * SAMPLE_DEVIATIONS / sqrt(few + more));
    return 2 * fabs(after - before) <= noise * (fabs(before) + fabs(after));
}

static void put_measure(json_t *list, const struct measure *measure, sides values) {
    const json_t *given[] = {json_object_get(values[BEFORE], measure->name),
                             json_object_get(values[AFTER], measure->name)};
    if (!json_is_number(given[BEFORE]) && !json_is_number(given[AFTER])) return;
    json_t *item = document_put(list, measure->name, json_object());
    document_put_text(item, "label", measure->label);
    document_put_text(item, "unit", measure->unit);
    bool is_known = true;
    for (int side = BEFORE; side < SIDES; side++) {
        json_t *value = json_is_number(given[side])         ? json_incref((json_t *)given[side])
                        : !values[side] && measure->adds_up ? json_integer(0)
                                                            : json_null();
        is_known &= json_is_number(value);
        document_put(item, side == BEFORE ? "before" : "after", value);
    }
    double before = json_number_value(given[BEFORE]), after = json_number_value(given[AFTER]);
    document_put_real(item, "ratio", is_known ? after / before : NAN);
    document_put_text(item, "verdict",
                      !is_known                                   ? NULL
                      : is_noise(measure, values, before, after)  ? "same"
                      : !measure->better                          ? "changed"
                      : (after > before) == (measure->better > 0) ? "better"
                                                                  : "worse");
}

static json_t *put_measures(json_t *item, const struct comparison *comparison, sides values) {
    json_t *list = document_put(item, "measures", json_object()), *value;
    for (const struct measure *measure = comparison->measures->list; measure->name; measure++)
        put_measure(list, measure, values);
    const char *name;
    for (int side = BEFORE; side < SIDES; side++) {
        json_object_foreach ((json_t *)values[side], name, value) {
            if (json_object_get(list, name) || strcmp(name, "samples") == 0) continue;
            struct measure measure =
                measures_find(comparison->measures, comparison->documents[side], name);
            put_measure(list, &measure, values);
        }
    }
    return list;
}

// The main measure decides; where that has stayed, the next that has not.
static void put_changes(json_t *item, const struct comparison *comparison, sides owners) {
    sides values = {json_object_get(owners[BEFORE], "values"),
                    json_object_get(owners[AFTER], "values")};
    document_put_text(item, "status", "same");
    const char *name, *status = NULL;
    json_t *list = put_measures(item, comparison, values), *measure;
    json_object_foreach (list, name, measure)
        if (!status && !is(measure, "verdict", "same"))
            status = document_get_text(measure, "verdict");
    // A few samples more or less do not make a line new.
    if ((status || !comparison->measures->is_sampled) && (!owners[BEFORE] || !owners[AFTER]))
        status = owners[AFTER] ? "added" : "removed";
    if (status) document_put_text(item, "status", status);
}

struct weighed {
    json_t *item;
    double weight;
    size_t order;
};

static int heaviest_first(const void *left, const void *right) {
    const struct weighed *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->order, b->order);
}

static double weigh(const struct comparison *comparison, const json_t *item) {
    if (json_object_get(item, "cost"))
        return document_get_real(json_object_get(item, "cost"), "value") -
               document_get_real(item, "before_cost");
    const json_t *measure =
        json_object_get(json_object_get(item, "measures"), comparison->main_measure);
    return is(item, "status", "same")
               ? -1
               : fabs(document_get_real(measure, "after") - document_get_real(measure, "before"));
}

// Puts the largest changes first, of kernels, lines or findings.
static void rank(const struct comparison *comparison, json_t *list) {
    ARRAY(struct weighed) all = {0};
    if (!ARRAY_RESERVE(&all, json_array_size(list))) {
        run_mark_out_of_memory(comparison->sources[AFTER].run);
        return;
    }
    for (json_t *item; (item = json_array_get(list, all.count)); all.count++)
        all.items[all.count] =
            (struct weighed){json_incref(item), weigh(comparison, item), all.count};
    ARRAY_SORT(&all, heaviest_first);
    for (size_t at = 0; at < all.count; at++) json_array_set_new(list, at, all.items[at].item);
    ARRAY_FREE(&all);
}

// Lines and findings -----------------------------------------------------------------------------

static int in_source_order(const void *left, const void *right) {
    const json_t *a = ((const struct weighed *)left)->item,
                 *b = ((const struct weighed *)right)->item;
    int order = strcmp(text_or_empty(a, "file"), text_or_empty(b, "file"));
    if (!order) order = COMPARE(document_get_count(a, "line"), document_get_count(b, "line"));
    return order ? order : strcmp(text_or_empty(a, "what"), text_or_empty(b, "what"));
}

static int in_firm_order(const void *left, const void *right) {
    int order = in_source_order(left, right);
    return order ? order : heaviest_first(left, right);
}

struct line_list {
    ARRAY(struct weighed) items;
    ARRAY(struct matched_line) lines;
};

// Columns shift with any edit, so all of one kind on a line are summed, into the first.
static bool list_lines(struct line_list *list, const json_t *kernel, const char *key) {
    DOCUMENT_EACH (line, kernel, key)
        if (!ARRAY_PUSH(&list->items, (struct weighed){.item = (json_t *)line, .order = line_at}))
            return false;
    ARRAY_SORT(&list->items, in_firm_order);
    ARRAY_EACH (next, &list->items) {
        struct weighed *kept = list->items.items + list->lines.count;
        if (list->lines.count && !in_source_order(kept - 1, next)) {
            const char *name;
            json_t *value;
            json_object_foreach (json_object_get(next->item, "values"), name, value)
                add_value(json_object_get(kept[-1].item, "values"), name, value);
            continue;
        }
        *kept = *next;
        struct matched_line line = {document_get_text(kept->item, "file"),
                                    document_get_count(kept->item, "line"),
                                    text_or_empty(kept->item, "what"), NO_PARTNER};
        if (!ARRAY_PUSH(&list->lines, line)) return false;
    }
    return true;
}

typedef void pair_visitor(struct comparison *comparison, sides pair, json_t *kernel);

static void pair_lines(struct comparison *comparison, sides kernels, const char *key,
                       pair_visitor *visit, json_t *item) {
    struct line_list lists[SIDES] = {0};
    struct match_side match[SIDES];
    bool fits = true;
    for (int side = BEFORE; side < SIDES; side++) {
        fits &= list_lines(&lists[side], kernels[side], key);
        match[side] = (struct match_side){&comparison->sources[side], lists[side].lines.items,
                                          lists[side].lines.count};
    }
    fits = fits && lines_match(&match[BEFORE], &match[AFTER], !comparison->measures->is_sampled);
    for (size_t at = 0; fits && at < match[AFTER].count; at++) {
        size_t partner = match[AFTER].lines[at].partner;
        const json_t *before =
            partner < match[BEFORE].count ? lists[BEFORE].items.items[partner].item : NULL;
        visit(comparison, (sides){before, lists[AFTER].items.items[at].item}, item);
    }
    for (size_t at = 0; fits && at < match[BEFORE].count; at++)
        if (match[BEFORE].lines[at].partner == NO_PARTNER)
            visit(comparison, (sides){lists[BEFORE].items.items[at].item, NULL}, item);
    if (!fits) run_mark_out_of_memory(comparison->sources[AFTER].run);
    for (int side = BEFORE; side < SIDES; side++) {
        ARRAY_FREE(&lists[side].items);
        ARRAY_FREE(&lists[side].lines);
    }
}

static void add_line(struct comparison *comparison, sides pair, json_t *kernel) {
    json_t *item = document_append(json_object_get(kernel, "lines"), json_object());
    int side = pair[AFTER] ? AFTER : BEFORE;
    document_put_text(item, "file", document_get_text(pair[AFTER], "file"));
    document_put_position(item, "line", document_get_count(pair[AFTER], "line"));
    document_put_text(item, "before_file", document_get_text(pair[BEFORE], "file"));
    document_put_position(item, "before_line", document_get_count(pair[BEFORE], "line"));
    document_put_text(item, "what", document_get_text(pair[side], "what"));
    document_put_text(item, "source",
                      sources_line(&comparison->sources[side],
                                   document_get_text(pair[side], "file"),
                                   document_get_count(pair[side], "line")));
    put_changes(item, comparison, pair);
}

// `kernel` is NULL for findings that are about none.
static void add_finding(struct comparison *comparison, sides pair, json_t *kernel) {
    json_t *finding = json_object_get(pair[AFTER] ? pair[AFTER] : pair[BEFORE], "finding");
    json_t *before = json_object_get(json_object_get(pair[BEFORE], "values"), "cost");
    double after = document_get_real(json_object_get(pair[AFTER], "values"), "cost");
    bool is_counted = json_is_integer(before) && !comparison->measures->is_sampled;
    if (pair[BEFORE] && pair[AFTER] &&
        after <= json_number_value(before) * (is_counted ? 1 : 1 + MEASURED_COST_NOISE))
        return;
    json_t *item = document_append(pair[AFTER] ? comparison->findings : comparison->fixed,
                                   json_deep_copy(finding));
    document_put(json_object_get(item, "cost"), "value",
                 json_incref(pair[AFTER]
                                 ? json_object_get(json_object_get(pair[AFTER], "values"), "cost")
                                 : before));
    json_object_del(item, "kernel_index");
    if (!pair[AFTER]) return;
    document_put_text(item, "status", before ? "worse" : "new");
    document_put(item, "before_cost", before ? json_incref(before) : json_null());
    if (kernel) document_put(item, "arch", json_incref(json_object_get(kernel, "arch")));
}

// Gives each finding, in the form of a line, to its kernel or else to `rest`.
static void share_findings(const json_t *document, json_t *kernels, json_t *rest) {
    DOCUMENT_EACH (finding, document, "findings") {
        json_t *owner = json_object_get(finding, "kernel_index")
                            ? json_array_get(kernels, document_get_count(finding, "kernel_index"))
                            : rest;
        if (!json_object_get(owner, "findings")) document_put(owner, "findings", json_array());
        json_t *item = document_append(
            json_object_get(owner, "findings"),
            json_pack("{sOsOsOs{sO}}", "finding", finding, "file", json_object_get(finding, "file"),
                      "line", json_object_get(finding, "line"), "values", "cost",
                      json_object_get(json_object_get(finding, "cost"), "value")));
        document_put_format(item, "what", "%s %s %s %s %" PRIu64, text_or_empty(finding, "kind"),
                            text_or_empty(finding, "space"), text_or_empty(finding, "access"),
                            text_or_empty(finding, "reason"),
                            document_get_count(finding, "allocation"));
    }
}

// Kernels ----------------------------------------------------------------------------------------

// Each way is tried on the kernels that those before it left over.
enum pairing { BY_NAME, WITHOUT_PARAMETERS, WITHOUT_TEMPLATE, LAST_ONE, PAIRINGS };

static uint64_t pairing_key(const json_t *kernel, enum pairing pairing) {
    const char *name = text_or_empty(kernel, "name");
    uint64_t launch[] = {document_get_count(kernel, "process"),
                         document_get_count(kernel, "kernel_launch")};
    uint64_t hash = hash_bytes(0, launch, sizeof launch);
    int depth = 0;
    for (; *name && pairing != LAST_ONE; name++) {
        bool cuts_templates = pairing == WITHOUT_TEMPLATE;
        depth += pairing != BY_NAME && (*name == '(' || (cuts_templates && *name == '<'));
        if (!depth) hash = hash_bytes(hash, name, 1);
        depth -= depth && (*name == ')' || (cuts_templates && *name == '>'));
    }
    return hash;
}

// The kernels that have no partner yet, in an array for each key.
static json_t *group_unpaired(const json_t *kernels, enum pairing pairing) {
    json_t *groups = json_object();
    for (size_t at = 0; at < json_array_size(kernels); at++) {
        json_t *kernel = json_array_get(kernels, at);
        if (json_object_get(kernel, "before") || json_object_get(kernel, "is_taken")) continue;
        char key[20];
        snprintf(key, sizeof key, "%" PRIx64, pairing_key(kernel, pairing));
        if (!json_object_get(groups, key)) document_put(groups, key, json_array());
        document_append(json_object_get(groups, key), json_incref(kernel));
    }
    return groups;
}

// Gives each later kernel its partner under "before". A guess is made only where it is the only
// one.
static void pair_kernels(const struct comparison *comparison, json_t *const kernels[SIDES]) {
    bool are_functions = strcmp(comparison->measures->command, "hotspots") == 0;
    for (enum pairing pairing = BY_NAME; pairing < (are_functions ? LAST_ONE : PAIRINGS);
         pairing++) {
        json_t *old = group_unpaired(kernels[BEFORE], pairing),
               *new = group_unpaired(kernels[AFTER], pairing), *group;
        const char *key;
        json_object_foreach (new, key, group) {
            json_t *others = json_object_get(old, key);
            if (pairing != BY_NAME && (json_array_size(group) != 1 || json_array_size(others) != 1))
                continue;
            for (size_t at = 0; at < json_array_size(group) && at < json_array_size(others); at++) {
                document_put(json_array_get(group, at), "before",
                             json_incref(json_array_get(others, at)));
                document_put(json_array_get(others, at), "is_taken", json_true());
            }
        }
        json_decref(old);
        json_decref(new);
    }
}

static json_t *compare_kernel(struct comparison *comparison, sides pair) {
    const json_t *either = pair[AFTER] ? pair[AFTER] : pair[BEFORE];
    json_t *item = json_object();
    document_put_text(item, "name", text_or_empty(either, "name"));
    document_put_text(item, "before_name", document_get_text(pair[BEFORE], "name"));
    document_put_text(item, "arch", document_get_text(either, "arch"));
    if (json_object_get(either, "kernel_launch"))
        document_put_count(item, "kernel_launch", document_get_count(either, "kernel_launch"));
    put_changes(item, comparison, pair);
    json_t *lines = document_put(item, "lines", json_array());
    pair_lines(comparison, pair, "lines", add_line, item);
    pair_lines(comparison, pair, "findings", add_finding, item);
    rank(comparison, lines);
    if (is(item, "status", "same") && json_array_size(lines) &&
        !is(json_array_get(lines, 0), "status", "same"))
        document_put_text(item, "status", "changed");
    return item;
}

static json_t *compare_kernels(struct comparison *comparison, json_t *const kernels[SIDES]) {
    json_t *list = json_array(), *kernel;
    size_t at;
    pair_kernels(comparison, kernels);
    json_array_foreach (kernels[AFTER], at, kernel)
        document_append(
            list, compare_kernel(comparison, (sides){json_object_get(kernel, "before"), kernel}));
    json_array_foreach (kernels[BEFORE], at, kernel)
        if (!json_object_get(kernel, "is_taken"))
            document_append(list, compare_kernel(comparison, (sides){kernel, NULL}));
    rank(comparison, list);
    return list;
}

// The document -----------------------------------------------------------------------------------

// NULL for a run with no kernel.
static json_t *sum_kernels(const struct measures *measures, const json_t *kernels) {
    json_t *total = json_array_size(kernels) ? json_object() : NULL;
    for (size_t at = 0; at < json_array_size(kernels); at++) {
        const json_t *values = json_object_get(json_array_get(kernels, at), "values");
        if (json_object_get(values, "samples"))
            add_value(total, "samples", json_object_get(values, "samples"));
        for (const struct measure *measure = measures->list; measure->name; measure++)
            if (measure->adds_up && strcmp(measure->name, "samples") != 0 &&
                json_object_get(values, measure->name))
                add_value(total, measure->name, json_object_get(values, measure->name));
    }
    return total;
}

static void add_said(json_t *list, int side, const char *what) {
    struct text said = {0};
    text_format(&said, "in the %s run, %s", side == BEFORE ? "earlier" : "later", what);
    document_append(list, document_text(text_string(&said)));
    text_free(&said);
}

static void put_run(json_t *document, const json_t *run, int side) {
    static const char *const keys[] = {"run_id",  "origin",     "arch",         "device",
                                       "program", "build_line", "program_exit", "filters"};
    json_t *own = document_put(document, side == BEFORE ? "before" : "after", json_object());
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        document_put(own, keys[at], json_incref(json_object_get(run, keys[at])));
        document_put(document, keys[at], json_incref(json_object_get(run, keys[at])));
    }
    if (document_get_flag(run, "partial")) document_put(document, "partial", json_true());
    for (const char *const *key =
             (const char *const[]){"partial_reasons", "faults", "remarks", NULL};
         *key; key++)
        DOCUMENT_EACH (text, run, *key)
            add_said(json_object_get(document, *key), side, json_string_value(text));
    json_array_extend(json_object_get(document, "unprobed"), json_object_get(run, "unprobed"));
    if (document_get_count(run, "program_exit"))
        add_said(json_object_get(document, "remarks"), side, "the program failed");
}

static json_t *describe_runs(const struct comparison *comparison) {
    static const struct {
        const char *key, *remark;
    } conditions[] = {
        {"arch", "the runs are for different chips, whose numbers may differ for the same code"},
        {"origin",
         "the runs' numbers have different origins, so they may differ for the same code"},
        {"filters", "the runs were recorded under different filters"},
    };
    json_t *document = document_new("compare");
    document_put_text(document, "subject", comparison->measures->command);
    json_object_update_new(document,
                           json_pack("{sbs[]s[]s[]s[]s[]}", "partial", 0, "partial_reasons",
                                     "faults", "remarks", "unprobed", "not_selected"));
    for (int side = BEFORE; side < SIDES; side++)
        put_run(document, comparison->documents[side], side);
    for (size_t at = 0; at < COUNT_OF(conditions); at++)
        if (!json_equal(json_object_get(comparison->documents[BEFORE], conditions[at].key),
                        json_object_get(comparison->documents[AFTER], conditions[at].key)))
            document_append(json_object_get(document, "remarks"),
                            document_text(conditions[at].remark));
    return document;
}

static void put_list(json_t *document, const char *key, const char *count_key, json_t *list,
                     uint64_t top) {
    document_put_count(document, count_key, json_array_size(list));
    while (top && json_array_size(list) > top) json_array_remove(list, json_array_size(list) - 1);
    document_put(document, key, list);
}

json_t *analyse_comparison(const struct measures *measures, struct compared_run before,
                           struct compared_run after, uint64_t top) {
    struct comparison comparison = {measures,
                                    measures->list->name,
                                    {before.document, after.document},
                                    {{.run = before.run}, {.run = after.run}},
                                    json_array(),
                                    json_array()};
    json_t *document = describe_runs(&comparison), *kernels[SIDES], *rest[SIDES], *totals[SIDES];
    for (int side = BEFORE; side < SIDES; side++) {
        measures->reduce(comparison.documents[side], kernels[side] = json_array());
        share_findings(comparison.documents[side], kernels[side], rest[side] = json_object());
        totals[side] = sum_kernels(measures, kernels[side]);
    }
    // The emulator has no times, and some samples have no cycles; then the next measure leads.
    void *first_known = json_object_iter(
        put_measures(document, &comparison, (sides){totals[BEFORE], totals[AFTER]}));
    if (first_known) comparison.main_measure = json_object_iter_key(first_known);
    document_put_text(document, "main_measure", comparison.main_measure);
    json_t *compared = compare_kernels(&comparison, kernels);
    pair_lines(&comparison, (sides){rest[BEFORE], rest[AFTER]}, "findings", add_finding, NULL);
    rank(&comparison, comparison.findings);
    rank(&comparison, comparison.fixed);
    size_t changed = 0;
    while (changed < json_array_size(compared) &&
           !is(json_array_get(compared, changed), "status", "same"))
        changed++;
    document_put_count(document, "changed_count", changed);
    put_list(document, "findings", "finding_count", comparison.findings, top);
    put_list(document, "fixed", "fixed_count", comparison.fixed, top);
    put_list(document, "kernels", "kernel_count", compared, top);
    for (int side = BEFORE; side < SIDES; side++) {
        json_decref(kernels[side]);
        json_decref(rest[side]);
        json_decref(totals[side]);
        sources_free(&comparison.sources[side]);
    }
    return document;
}
