#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "report/run_text.h"
#include "report/views.h"

enum { MOST_ROWS = 6 };
#define LEAST_PERCENT 2.0

static void add_verdict(struct text *text, const json_t *document) {
    const json_t *hottest = NULL;
    DOCUMENT_EACH (kernel, document, "kernels")
        if (document_get_real(kernel, "percent") > document_get_real(hottest, "percent"))
            hottest = kernel;
    run_text_add_kernel_count(text, document);
    if (!hottest) {
        text_add(text, " ran, with no cycles to show");
        return;
    }
    text_add(text, " sampled: ");
    page_add_name(text, document_get_text(hottest, "name"), 36);
    text_format(text, " has %.0f%% of the cycles", document_get_real(hottest, "percent"));
}

static void write_row(const struct page *page, const json_t *item, const char *code,
                      bool names_file) {
    json_t *stalls = json_object_get(item, "stalls");
    const char *reason = json_object_iter_key(json_object_iter(stalls));
    struct text row = {0}, place = {0};
    text_format(&row, "  %5.1f%%%15s  ", document_get_real(item, "percent"),
                json_is_integer(json_object_get(item, "executions"))
                    ? GROUPED(document_get_count(item, "executions"))
                    : "-");
    page_add_cell(&row, reason ? reason : "", 18);
    if (document_get_count(item, "line"))
        text_format(&place, "%" PRIu64, document_get_count(item, "line"));
    else if (json_is_integer(json_object_get(item, "offset")))
        text_format(&place, "0x%04" PRIx64, document_get_count(item, "offset"));
    text_format(&row, "%7s  ", text_string(&place));
    text_clear(&place);
    if (document_get_count(item, "line") && (names_file || !code))
        text_format(
            &place, "%s%s",
            path_name(document_get_text(item, "file") ? document_get_text(item, "file") : ""),
            code ? ": " : "");
    if (code) text_add(&place, code + strspn(code, " \t"));
    page_add_cell(&row, text_string(&place), 48);
    page_row(page, STYLE_PLAIN, &row);
    text_free(&place);
}

static bool has_several_files(const json_t *kernel) {
    const json_t *first = json_array_get(json_object_get(kernel, "lines"), 0);
    DOCUMENT_EACH (line, kernel, "lines")
        if (!json_equal(json_object_get(line, "file"), json_object_get(first, "file"))) return true;
    return false;
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    (void)document;
    struct text launches = {0};
    run_text_add_launches(&launches, kernel);
    bool is_sampled = json_is_number(json_object_get(kernel, "percent"));
    if (is_sampled)
        page_heading(page, document_get_text(kernel, "name"), STYLE_PLAIN,
                     "%s, %.1f%% of all cycles", text_string(&launches),
                     document_get_real(kernel, "percent"));
    else
        page_heading(page, document_get_text(kernel, "name"), STYLE_FAINT, "%s",
                     text_string(&launches));
    text_free(&launches);
    if (!is_sampled) {
        page_paragraph(page, STYLE_FAINT, "  ", "%s", document_get_text(kernel, "reason"));
        return;
    }
    bool by_line = document_get_size(kernel, "lines");
    page_paragraph(page, STYLE_FAINT, "  ", "%6s%15s  %-18s%7s", "cycles", "executions",
                   "mostly stalled by", by_line ? "line" : "offset");
    DOCUMENT_EACH (item, kernel, by_line ? "lines" : "instructions")
        if (page->shows_all ? document_get_real(item, "percent") > 0
                            : item_at < MOST_ROWS &&
                                  (!item_at || document_get_real(item, "percent") >= LEAST_PERCENT))
            write_row(page, item, document_get_text(item, by_line ? "source" : "text"),
                      has_several_files(kernel));
}

static void write_text(const struct page *page, const json_t *document) {
    run_text_write(page, document,
                   &(struct run_text){.add_verdict = add_verdict, .write_kernel = write_kernel});
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},     {"launch", 1, NULL},
    {"file", 2, NULL},         {"line", 2, NULL},
    {"offset", 2, NULL},       {"text", 2, NULL},
    {"cycles", 2, NULL},       {"percent", 2, NULL},
    {"stall_cycles", 2, NULL}, {"samples", 2, NULL},
    {"executions", 2, NULL},   {"active_lanes", 2, NULL},
    {"stalls", 2, NULL},       {"origin", 0, NULL},
    {"partial", 0, NULL},      {0},
};

const struct view lines_view = {.text = write_text, .csv = {{"kernels", "instructions"}, columns}};
