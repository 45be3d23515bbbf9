#include "report/run_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/unicode.h"
#include "report/spread.h"

enum { MOST_NAMES = 20, MOST_KERNELS = 20, MOST_FINDINGS = 5 };

static const char *or_else(const char *string, const char *otherwise) {
    return string ? string : otherwise;
}

void run_text_add_origin(struct text *text, const json_t *document) {
    const char *origin = or_else(document_get_text(document, "origin"), "recorded");
    const char *arch = or_else(document_get_text(document, "arch"), "an unknown chip");
    if (strcmp(origin, "emulated") == 0)
        text_format(text, "emulated as %s", arch);
    else
        text_format(text, "%s on %s", origin, arch);
}

void run_text_add_launches(struct text *text, const json_t *kernel) {
    uint64_t launches = document_get_count(kernel, "launches");
    if (json_object_get(kernel, "launch"))
        text_format(text, "launch %" PRIu64, document_get_count(kernel, "launch"));
    else
        text_format(text, "%s launch%s", GROUPED(launches), launches == 1 ? "" : "es");
}

void run_text_add_kernel_count(struct text *text, const json_t *document) {
    uint64_t count = document_get_count(document, "kernel_count");
    if (json_object_get(json_array_get(json_object_get(document, "kernels"), 0), "launch"))
        text_format(text, "%s launch%s", GROUPED(count), count == 1 ? "" : "es");
    else
        text_format(text, "%s kernel%s", GROUPED(count), plural(count));
}

void run_text_add_filters(struct text *text, const json_t *document) {
    static const char *const options[] = {"--filter-x", "--filter-y", "--filter-z", "--scope",
                                          NULL};
    for (const char *const *option = options; *option; option++) {
        const char *words = document_get_text(json_object_get(document, "filters"), *option);
        size_t shown = words ? unicode_prefix(words, 60) : 0;
        if (words)
            text_format(text, " %s %.*s%s", *option, (int)shown, words, words[shown] ? "..." : "");
    }
}

void run_text_rest(const struct page *page, const char *lead, uint64_t left_out) {
    if (left_out)
        page_paragraph(page, STYLE_FAINT, lead, "and %s more; --top 0 shows all",
                       GROUPED(left_out));
}

// False, after a line about the rest, once a list has grown long.
static bool has_room(const struct page *page, size_t at, size_t count) {
    if (page->shows_all || at < MOST_NAMES) return true;
    run_text_rest(page, "  ", count - at);
    return false;
}

static void write_name(const struct page *page, const char *name) {
    struct text shown = {0};
    page_add_name(&shown, or_else(name, ""), PAGE_COLUMNS - 2);
    fprintf(page->file, "  %s\n", text_string(&shown));
    text_free(&shown);
}

void run_text_nothing_selected(const struct page *page, const json_t *document) {
    size_t count = document_get_size(document, "not_selected");
    if (!count) {
        page_paragraph(page, STYLE_STRONG, "", "No launch was recorded.");
        return;
    }
    page_paragraph(page, STYLE_STRONG, "", "No launch %s. These kernels ran:",
                   document_get_flag(document, "partial") || document_get_size(document, "faults")
                       ? "was recorded to its end"
                       : "matched the filters");
    DOCUMENT_EACH (name, document, "not_selected") {
        if (!has_room(page, name_at, count)) break;
        write_name(page, json_string_value(name));
    }
}

void run_text_finding(const struct page *page, const json_t *finding, size_t at) {
    struct text place = {0};
    if (document_get_count(finding, "line") || json_object_get(finding, "space") ||
        json_object_get(finding, "offset")) {
        page_add_place(page, &place, finding);
        text_add(&place, ": ");
    }
    const char *message = document_get_text(finding, "message"), *detail = strstr(message, ": ");
    page_paragraph(page, STYLE_PLAIN, "  ", "%s%.*s", text_string(&place),
                   (int)(detail ? (size_t)(detail - message) : strlen(message)), message);
    text_free(&place);
    const char *source = document_get_text(finding, "source");
    if (source) page_quote(page, document_get_count(finding, "line"), source, at);
    if (detail) page_paragraph(page, STYLE_PLAIN, "         = ", "%s", detail + 2);
    const json_t *cost = json_object_get(finding, "cost");
    if (json_object_get(finding, "handler"))
        page_paragraph(page, STYLE_PLAIN, "         = ", "%.12g %s",
                       document_get_real(cost, "value"), document_get_text(cost, "unit"));
    const char *advice = document_get_text(finding, "advice");
    if (*advice) page_paragraph(page, STYLE_ADVICE, "         = ", "%s", advice);
}

json_t *run_text_findings_by_kernel(const json_t *document) {
    json_t *lists = json_array();
    for (size_t at = 0; at < document_get_size(document, "kernels"); at++)
        document_append(lists, json_array());
    DOCUMENT_EACH (finding, document, "findings")
        document_append(json_array_get(lists, document_get_count(finding, "kernel_index")),
                        json_incref((json_t *)finding));
    return lists;
}

static void write_unprobed(const struct page *page, const json_t *document) {
    const char *last_reason = NULL;
    DOCUMENT_EACH (kernel, document, "unprobed") {
        if (!has_room(page, kernel_at, document_get_size(document, "unprobed"))) break;
        const char *reason = document_get_text(kernel, "reason");
        if (!last_reason || strcmp(reason, last_reason) != 0) {
            fputc('\n', page->file);
            page_paragraph(page, STYLE_BAD, "", "Some launches were not counted: %s.", reason);
        }
        write_name(page, document_get_text(kernel, "name"));
        last_reason = reason;
    }
}

void run_text_closing(const struct page *page, const json_t *document) {
    spread_text(page, document);
    write_unprobed(page, document);
    struct text filters = {0};
    run_text_add_filters(&filters, document);
    if (document_get_size(document, "partial_reasons") || document_get_size(document, "remarks") ||
        filters.length)
        fputc('\n', page->file);
    if (filters.length)
        page_paragraph(page, STYLE_PLAIN, "Note: ", "the counts cover only%s.",
                       text_string(&filters));
    text_free(&filters);
    DOCUMENT_EACH (reason, document, "partial_reasons") {
        if (!has_room(page, reason_at, document_get_size(document, "partial_reasons"))) break;
        page_paragraph(page, STYLE_BAD, "", "This run is partial: %s.", json_string_value(reason));
    }
    DOCUMENT_EACH (remark, document, "remarks")
        page_paragraph(page, STYLE_PLAIN, "Note: ", "%s.", json_string_value(remark));
}

static void write_findings(const struct page *page, const json_t *findings) {
    size_t at = 0, count = json_array_size(findings);
    for (; at < count && (page->shows_all || at < MOST_FINDINGS); at++) {
        const json_t *finding = json_array_get(findings, at);
        uint64_t column = document_get_count(finding, "column");
        if (!at) fputc('\n', page->file);
        run_text_finding(page, finding, column ? column - 1 : 0);
    }
    run_text_rest(page, "  ", count - at);
}

static void write_kernels(const struct page *page, const json_t *document,
                          const struct run_text *parts) {
    json_t *findings = run_text_findings_by_kernel(document);
    size_t shown = 0;
    DOCUMENT_EACH (kernel, document, "kernels") {
        if (shown == MOST_KERNELS && !page->shows_all) break;
        fputc('\n', page->file);
        parts->write_kernel(page, document, kernel);
        DOCUMENT_EACH (what, kernel, "uncounted")
            page_paragraph(page, STYLE_FAINT, "  ", "not counted: %s", json_string_value(what));
        write_findings(page, json_array_get(findings, shown++));
    }
    uint64_t left_out = document_get_count(document, "kernel_count") - shown;
    if (left_out) fputc('\n', page->file);
    run_text_rest(page, "", left_out);
    json_decref(findings);
}

void run_text_write(const struct page *page, const json_t *document, const struct run_text *parts) {
    if (document_get_size(document, "kernels")) {
        struct text verdict = {0};
        parts->add_verdict(&verdict, document);
        text_add(&verdict, " (");
        run_text_add_origin(&verdict, document);
        page_paragraph(page, STYLE_STRONG, "", "%s).", text_string(&verdict));
        text_free(&verdict);
        write_kernels(page, document, parts);
        if (parts->write_ending) parts->write_ending(page, document);
    } else {
        run_text_nothing_selected(page, document);
    }
    run_text_closing(page, document);
}
