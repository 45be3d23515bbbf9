#include <inttypes.h>

#include "report/items.h"
#include "report/run_text.h"
#include "report/views.h"

enum { MOST_SITES = 8, PLACE_COLUMNS = 28 };

static void add_verdict(struct text *text, const json_t *document) {
    uint64_t requests = document_get_count(document, "requests");
    if (document_get_count(document, "left_out"))
        text_format(text, "Logged %s of", GROUPED(document_get_count(document, "logged")));
    else
        text_add(text, "Logged all");
    text_format(text, " %s request%s of ", GROUPED(requests), plural(requests));
    run_text_add_kernel_count(text, document);
}

static void write_site(const struct page *page, const json_t *site) {
    struct text row = {0}, cell = {0};
    page_add_short_place(&cell, site, PLACE_COLUMNS);
    text_add(&row, "  ");
    page_add_cell(&row, text_string(&cell), PLACE_COLUMNS);
    text_clear(&cell);
    text_format(&cell, "%s %s", document_get_text(site, "space"),
                document_get_text(site, "access"));
    text_format(&row, " %-13s %14s", text_string(&cell),
                GROUPED(document_get_count(site, "logged")));
    if (document_get_count(site, "logged"))
        text_format(&row, "  0x%" PRIx64 " to 0x%" PRIx64,
                    document_get_count(site, "lowest_address"),
                    document_get_count(site, "highest_address"));
    page_row(page, STYLE_PLAIN, &row);
    text_free(&cell);
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    (void)document;
    struct text remark = {0};
    uint64_t left_out = document_get_count(kernel, "left_out");
    run_text_add_launches(&remark, kernel);
    text_format(&remark, ", %s logged", GROUPED(document_get_count(kernel, "logged")));
    if (left_out) text_format(&remark, ", %s left out", GROUPED(left_out));
    page_heading(page, document_get_text(kernel, "name"), left_out ? STYLE_BAD : STYLE_PLAIN, "%s",
                 text_string(&remark));
    text_free(&remark);
    json_t *sites = largest_first(json_object_get(kernel, "sites"), "requests", NULL);
    size_t at = 0, count = json_array_size(sites);
    for (; at < count && (page->shows_all || at < MOST_SITES); at++)
        write_site(page, json_array_get(sites, at));
    run_text_rest(page, "  ", count - at);
    json_decref(sites);
}

static void write_results(const struct page *page, const json_t *handler) {
    json_t *results = json_object_get(handler, "results"), *value;
    const char *name;
    if (json_object_size(results))
        page_paragraph(page, STYLE_STRONG, "", "\nFrom %s", document_get_text(handler, "path"));
    json_object_foreach (results, name, value) {
        if (json_is_number(value))
            page_paragraph(page, STYLE_PLAIN, "  ", "%s: %.15g", name, json_number_value(value));
        else
            page_paragraph(page, STYLE_PLAIN, "  ", "%s: %s", name,
                           json_is_string(value) ? json_string_value(value) : "not known");
    }
}

static void write_ending(const struct page *page, const json_t *document) {
    DOCUMENT_EACH (handler, document, "handlers") write_results(page, handler);
    page_paragraph(page, STYLE_FAINT, "",
                   "\nFor the log itself: kernhone report --format csv, or --format jsonl.");
}

static void write_text(const struct page *page, const json_t *document) {
    run_text_write(page, document, &(struct run_text){add_verdict, write_kernel, write_ending});
}

const struct view addresses_view = {.text = write_text, .has_log = true};
