#include "analysis/metrics_catalog.h"

#include "analysis/metrics_inputs.h"

enum { LONGEST_NAME = 128 };

static const struct platform {
    const char *name;
    unsigned families;
} platforms[] = {{"nvidia", FAMILIES_NVIDIA}, {"amd", FAMILIES_AMD}, {"emulator", FAMILY_COUNTED}};

static json_t *list_chips(unsigned families) {
    json_t *chips = json_array();
    for (unsigned family = 1; family <= families; family <<= 1)
        if (families & family) document_append(chips, document_text(family_name(family)));
    return chips;
}

// The chips for which a formula can be followed all the way to its inputs.
static unsigned families_giving(const char *name) {
    unsigned families = 0;
    for (unsigned family = 1; family <= FAMILY_COUNTED; family <<= 1) {
        struct formulas formulas = {.family = family};
        const struct value *value = formulas_add(&formulas, name);
        formulas_evaluate(&formulas);
        if (value->lack != LACK_FORMULA) families |= family;
        formulas_free(&formulas);
    }
    return families;
}

struct explanation {
    json_t *rows;
    json_t *seen; // a set of names
    unsigned families;
};

static json_t *add_row(struct explanation *explanation, const char *name, const char *formula,
                       const char *note) {
    json_t *row = document_append(explanation->rows, json_object());
    document_put_text(row, "name", name);
    document_put_text(row, "formula", formula);
    document_put_text(row, "note", note);
    return row;
}

static void explain(struct explanation *explanation, const char *name) {
    if (json_object_get(explanation->seen, name)) return;
    document_put(explanation->seen, name, json_null());
    if (input_meaning(name)) add_row(explanation, name, NULL, input_meaning(name));
    unsigned wanted = explanation->families, served = 0;
    for (const struct definition *row = NULL; (row = definition_next(name, wanted, row));) {
        unsigned families = row->families & wanted, fresh = families & ~served;
        json_t *item = add_row(explanation, name, row->formula, row->note);
        bool is_fallback = !(fresh & ~(unsigned)FAMILY_OTHER_AMD) && served;
        if (families != wanted)
            document_put(item, "chips", list_chips(is_fallback ? families : fresh));
        if (is_fallback) document_put(item, "fallback", json_true());
        served |= families;
    }
    for (const struct definition *row = NULL; (row = definition_next(name, wanted, row));) {
        const char *text = row->formula ? row->formula : "", *start;
        for (size_t length; (length = formula_next_name(&text, &start));) {
            char used[LONGEST_NAME];
            snprintf(used, sizeof used, "%.*s", (int)length, start);
            explain(explanation, used);
        }
    }
}

static json_t *describe_metric(const struct metric *metric, unsigned families) {
    json_t *item = json_object();
    document_put_text(item, "name", metric->name);
    document_put_text(item, "unit", metric->unit);
    document_put_text(item, "meaning", metric->meaning);
    json_t *names = document_put(item, "profiles", json_array());
    for (const struct profile *profile = profiles; profile->name; profile++)
        if (metric->profiles & profile->bit) document_append(names, document_text(profile->name));
    unsigned giving = families_giving(metric->name);
    document_put(item, "chips", list_chips(giving));
    json_t *where = document_put(item, "platforms", json_array());
    json_t *formulas = families ? document_put(item, "formulas", json_object()) : NULL;
    for (const struct platform *on = platforms; on < platforms + COUNT_OF(platforms); on++) {
        if (on->families & giving) document_append(where, document_text(on->name));
        if (!(on->families & families)) continue;
        struct explanation explanation = {document_put(formulas, on->name, json_array()),
                                          json_object(), on->families & families};
        explain(&explanation, metric->name);
        json_decref(explanation.seen);
    }
    return item;
}

json_t *metrics_catalog(const name_list *names, unsigned families) {
    json_t *document = document_new("metrics");
    json_t *list = document_put(document, "catalog", json_array());
    ARRAY_EACH (name, names) {
        const struct metric *metric = metric_find(*name);
        if (metric) document_append(list, describe_metric(metric, families));
    }
    list = document_put(document, "profiles", json_array());
    for (const struct profile *profile = profiles; profile->name; profile++) {
        json_t *item = document_append(list, json_object());
        document_put_text(item, "name", profile->name);
        document_put_text(item, "meaning", profile->meaning);
        json_t *members = document_put(item, "metrics", json_array());
        for (const struct metric *metric = metrics; metric->name; metric++)
            if (metric_is_in(metric, profile->bit))
                document_append(members, document_text(metric->name));
    }
    return document;
}
