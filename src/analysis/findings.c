#include "analysis/findings.h"

#include <stdarg.h>
#include <stdio.h>

json_t *finding_describe(const struct finding *finding) {
    json_t *item = json_object();
    document_put_text(item, "kind", finding->kind);
    document_put_text(item, "kernel", NULL);
    document_put_text(item, "file", finding->file);
    document_put_position(item, "line", finding->line);
    json_t *cost = document_put(item, "cost", json_object());
    document_put(cost, "value", finding->cost);
    document_put_text(cost, "unit", finding->unit);
    document_put_text(item, "message", finding->message);
    document_put_text(item, "advice", finding->advice);
    return item;
}

json_t *finding_format(const struct finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    json_t *item = finding_describe(finding);
    document_put(item, "message", length < 0 ? NULL : document_text(message));
    if (length >= 0) free(message);
    return item;
}

static int in_order(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return COMPARE(a->order, b->order);
}

static int heaviest_first(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : in_order(left, right);
}

static void keep_heaviest(struct ranking *ranking, const struct question *question) {
    ARRAY_SORT(&ranking->items, heaviest_first);
    while (question->top && ranking->items.count > question->top) {
        struct ranked *last = &ranking->items.items[--ranking->items.count];
        json_decref(last->item);
        json_decref(last->findings);
    }
}

void ranking_add(struct ranking *ranking, const struct selection *selection, json_t *item,
                 json_t *findings, double weight) {
    struct ranked ranked = {item, findings, weight, ranking->added_count++};
    ranking->finding_count += json_array_size(findings);
    if (!ARRAY_PUSH(&ranking->items, ranked)) {
        json_decref(item);
        json_decref(findings);
        run_mark_out_of_memory(selection->run);
    }
    // Cutting on the way keeps memory to the size of the answer, however large the run.
    const struct question *question = selection->question;
    if (question->top && ranking->items.count / 2 >= question->top)
        keep_heaviest(ranking, question);
}

static void rank_findings(struct ranking *findings, const struct selection *selection,
                          const struct ranked *kernel, size_t kernel_index) {
    json_t *launch = json_object_get(kernel->item, "launch");
    for (size_t at = 0; at < json_array_size(kernel->findings); at++) {
        json_t *finding = json_copy(json_array_get(kernel->findings, at));
        document_put(finding, "kernel", json_incref(json_object_get(kernel->item, "name")));
        document_put_count(finding, "kernel_index", kernel_index);
        if (launch) document_put(finding, "launch", json_incref(launch));
        ranking_add(findings, selection, finding, NULL,
                    document_get_real(json_object_get(finding, "cost"), "value"));
    }
}

static void put_items(json_t *document, const char *key, struct ranking *ranking) {
    json_t *list = document_put(document, key, json_array());
    ARRAY_EACH (ranked, &ranking->items) {
        document_append(list, ranked->item);
        json_decref(ranked->findings);
    }
    ARRAY_FREE(&ranking->items);
}

void ranking_finish(struct ranking *ranking, const struct selection *selection, json_t *document) {
    document_put_count(document, "kernel_count", ranking->added_count);
    document_put_count(document, "finding_count", ranking->finding_count);

    keep_heaviest(ranking, selection->question);
    if (selection->question->per_launch) ARRAY_SORT(&ranking->items, in_order);
    struct ranking findings = {0};
    for (size_t at = 0; at < ranking->items.count; at++)
        rank_findings(&findings, selection, &ranking->items.items[at], at);
    keep_heaviest(&findings, selection->question);
    put_items(document, "findings", &findings);
    put_items(document, "kernels", ranking);
}
