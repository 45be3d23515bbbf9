#include "analysis/overview.h"

// The texts of one kind of note about a kernel, or about the run if `kernel` is 0.
static json_t *overview_notes(struct run *run, const char *kind, uint64_t kernel) {
    json_t *texts = json_array();
    struct rows *rows =
        run_query(run, "SELECT text FROM notes WHERE kind = ? AND kernel = ? ORDER BY rowid", "ti",
                  kind, kernel);
    while (rows_next(rows))
        if (!row_is_null(rows, 0)) document_append(texts, document_text(row_text(rows, 0)));
    return texts;
}

static void put_kernel_lists(json_t *document, const struct selection *selection) {
    json_t *unprobed = document_put(document, "unprobed", json_array());
    json_t *left_out = document_put(document, "not_selected", json_array());
    ARRAY_EACH (place, &selection->kernels) {
        const struct run_kernel *kernel = *place;
        json_t *reasons =
            kernel->wanted ? overview_notes(selection->run, NOTE_UNPROBED, kernel->id) : NULL;
        for (size_t at = 0; at < json_array_size(reasons); at++) {
            json_t *item = document_append(unprobed, json_object());
            document_put_text(item, "name", kernel->name);
            document_put(item, "reason", json_incref(json_array_get(reasons, at)));
        }
        if (!kernel->selected && !json_array_size(reasons))
            document_append(left_out, document_text(kernel->name));
        json_decref(reasons);
    }
}

json_t *counted_entry_describe(const struct selection *selection, const struct entry *entry) {
    json_t *item = entry_describe(selection, entry);
    document_put_text(item, "counted_on", entry->kernel->counted_on);
    document_put(item, "uncounted",
                 overview_notes(selection->run, NOTE_UNCOUNTED, entry->kernel->id));
    return item;
}

void overview_add_loss(json_t *document, const char *reason) {
    document_put(document, "partial", json_true());
    document_append(json_object_get(document, "partial_reasons"), document_text(reason));
}

static void put_filters(json_t *document, struct run *run) {
    json_t *filters = document_put(document, "filters", json_object());
    for (int option = 0; option < FILTER_OPTION_COUNT; option++) {
        const char *words = run_fact(run, filter_names[option].option);
        if (words) document_put_text(filters, filter_names[option].option, words);
    }
}

json_t *overview_document(const struct selection *selection, const char *command) {
    struct run *run = selection->run;
    const struct run_kernel *first = selection->entries.count ? selection->entries.items[0]->kernel
                                     : selection->kernels.count ? selection->kernels.items[0]
                                                                : NULL;
    json_t *document = document_new(command);
    document_put_text(document, "run_id", run_fact(run, "id"));
    document_put_text(document, "origin", first ? first->origin : NULL);
    document_put_text(document, "arch", first ? first->arch_name : NULL);
    document_put_text(document, "device", first ? first->device : NULL);
    document_put_text(document, "program", run_fact(run, "program"));
    document_put_text(document, "build_line", run_fact(run, "build_line"));
    put_filters(document, run);
    const char *status = run_fact(run, "program_exit");
    document_put(document, "program_exit",
                 status ? json_integer(strtol(status, NULL, 10)) : json_null());

    json_t *losses = overview_notes(run, NOTE_PARTIAL, 0);
    document_put(document, "partial", json_boolean(json_array_size(losses)));
    document_put(document, "partial_reasons", losses);
    document_put(document, "faults", overview_notes(run, NOTE_FAULT, 0));
    document_put(document, "remarks", overview_notes(run, NOTE_REMARK, 0));
    put_kernel_lists(document, selection);
    return document;
}
