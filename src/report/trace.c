#include <inttypes.h>
#include <string.h>

#include "report/numbers.h"
#include "report/run_text.h"
#include "report/views.h"

enum { MOST_KERNELS = 30, MOST_EVENTS = 200 };

#define IN_TIME(object, key)                                                                       \
    (json_is_number(json_object_get(object, key)) ? IN_UNIT(document_get_real(object, key), "us")  \
                                                  : "-")

static const char *or_dash(char buffer[32], const json_t *count) {
    return json_is_integer(count) ? group_digits(buffer, (uint64_t)json_integer_value(count)) : "-";
}
#define COUNT_IN(object, key) or_dash((char[32]){0}, json_object_get(object, key))

static void add_title(struct text *row, const json_t *item, size_t columns) {
    struct text title = {0};
    if (document_get_text(item, "name"))
        page_add_name(&title, document_get_text(item, "name"), columns - 1);
    else if (json_is_integer(json_object_get(item, "bytes")))
        text_format(&title, "[%s, %s]", document_get_text(item, "kind"),
                    IN_BYTES(document_get_count(item, "bytes")));
    else
        text_format(&title, "[%s]", document_get_text(item, "kind"));
    page_add_cell(row, text_string(&title), columns);
    text_free(&title);
}

#define SUMMARY "%9s%10s%10s%10s%10s%6s%5s"

static void write_summary(const struct page *page, const json_t *item) {
    const json_t *durations = json_object_get(item, "duration_us");
    char percent[16] = "";
    if (json_is_number(json_object_get(item, "percent")))
        snprintf(percent, sizeof percent, "%.0f%%", document_get_real(item, "percent"));
    bool is_kernel = json_object_get(item, "name");
    struct text row = {0};
    add_title(&row, item, 38);
    text_format(&row, SUMMARY, COUNT_IN(item, is_kernel ? "launches" : "copies"),
                IN_TIME(durations, "total"), IN_TIME(durations, "avg"), IN_TIME(durations, "min"),
                IN_TIME(durations, "max"), percent, is_kernel ? COUNT_IN(item, "registers") : "");
    page_row(page, STYLE_PLAIN, &row);
}

static void write_summaries(const struct page *page, const json_t *document) {
    page_paragraph(page, STYLE_FAINT, "", "%-38s" SUMMARY, "kernel", "launches", "total", "mean",
                   "least", "most", "share", "regs");
    size_t shown = 0;
    DOCUMENT_EACH (kernel, document, "kernels")
        if (page->shows_all || shown < MOST_KERNELS) {
            write_summary(page, kernel);
            shown++;
        }
    run_text_rest(page, "", document_get_count(document, "kernel_count") - shown);
    DOCUMENT_EACH (copy, document, "copies") write_summary(page, copy);
}

static void add_shape(struct text *text, const json_t *sizes) {
    size_t count = json_array_size(sizes);
    while (count > 1 && json_integer_value(json_array_get(sizes, count - 1)) == 1) count--;
    for (size_t at = 0; at < count; at++)
        text_format(text, "%s%lld", at ? "x" : "",
                    (long long)json_integer_value(json_array_get(sizes, at)));
}

#define EVENT "%10s%10s%7s%5s  "

static void write_event(const struct page *page, const json_t *item) {
    struct text row = {0}, shape = {0};
    const json_t *ranges = json_object_get(item, "ranges");
    const char *range = json_string_value(json_array_get(ranges, json_array_size(ranges) - 1));
    add_shape(&shape, json_object_get(item, "grid"));
    if (shape.length) text_add(&shape, " of ");
    add_shape(&shape, json_object_get(item, "block"));
    text_format(&row, EVENT, IN_TIME(item, "start_us"),
                IN_TIME(json_object_get(item, "duration_us"), "total"), COUNT_IN(item, "stream"),
                json_object_get(item, "name") ? COUNT_IN(item, "registers") : "");
    add_title(&row, item, 32);
    page_add_cell(&row, text_string(&shape), 19);
    page_add_cell(&row, range ? range : "", 13);
    page_row(page, STYLE_PLAIN, &row);
    text_free(&shape);
}

// Each list is in the order of its calls, and the two are merged by time.
static void write_events(const struct page *page, const json_t *document) {
    const json_t *kernels = json_object_get(document, "kernels"),
                 *copies = json_object_get(document, "copies");
    page_paragraph(page, STYLE_FAINT, "", EVENT "%-32s%-19s%s", "start", "time", "stream", "regs",
                   "kernel", "blocks of threads", "range");
    size_t launched = 0, copied = 0, all = json_array_size(kernels) + json_array_size(copies);
    while (launched + copied < all && (page->shows_all || launched + copied < MOST_EVENTS)) {
        const json_t *kernel = json_array_get(kernels, launched),
                     *copy = json_array_get(copies, copied);
        bool takes_copy = !kernel || (copy && document_get_real(copy, "start_us") <
                                                  document_get_real(kernel, "start_us"));
        write_event(page, takes_copy ? copy : kernel);
        ++*(takes_copy ? &copied : &launched);
    }
    run_text_rest(page, "", all - launched - copied);
}

static void write_verdict(const struct page *page, const json_t *document) {
    struct text verdict = {0};
    run_text_add_kernel_count(&verdict, document);
    const json_t *first = json_array_get(json_object_get(document, "kernels"), 0);
    const char *reason = document_get_text(json_object_get(first, "duration_us"), "reason");
    if (json_is_number(json_object_get(document, "kernel_time_us")))
        text_format(&verdict, " took %s, and copies %s (", IN_TIME(document, "kernel_time_us"),
                    IN_TIME(document, "copy_time_us"));
    else
        text_format(&verdict, " ran; %s (", reason ? reason : "no time is known");
    run_text_add_origin(&verdict, document);
    page_paragraph(page, STYLE_STRONG, "", "%s).", text_string(&verdict));
    fputc('\n', page->file);
    text_free(&verdict);
}

static void write_text(const struct page *page, const json_t *document) {
    const json_t *first = json_array_get(json_object_get(document, "kernels"), 0);
    if (!first) {
        run_text_nothing_selected(page, document);
    } else {
        write_verdict(page, document);
        (json_object_get(first, "launch") ? write_events : write_summaries)(page, document);
    }
    DOCUMENT_EACH (finding, document, "findings") {
        if (finding_at == 5 && !page->shows_all) break;
        struct text name = {0};
        if (document_get_text(finding, "kernel"))
            page_add_name(&name, document_get_text(finding, "kernel"), 50);
        page_paragraph(page, STYLE_BAD, "", "\n%s%s%s", text_string(&name), name.length ? ": " : "",
                       document_get_text(finding, "message"));
        page_paragraph(page, STYLE_ADVICE, "  = ", "%s", document_get_text(finding, "advice"));
        text_free(&name);
    }
    run_text_closing(page, document);
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},
    {"launch", 1, NULL},
    {"launches", 1, NULL},
    {"start_us", 1, NULL},
    {"total_us", 1, "duration_us.total"},
    {"avg_us", 1, "duration_us.avg"},
    {"min_us", 1, "duration_us.min"},
    {"max_us", 1, "duration_us.max"},
    {"stream", 1, NULL},
    {"grid", 1, NULL},
    {"block", 1, NULL},
    {"registers", 1, NULL},
    {"shared_bytes", 1, NULL},
    {"local_bytes", 1, NULL},
    {"ranges", 1, NULL},
    {"origin", 0, NULL},
    {"partial", 0, NULL},
    {0},
};

const struct view trace_view = {
    .text = write_text, .csv = {{"kernels"}, columns}, .has_timeline = true};
