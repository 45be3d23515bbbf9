// The text and CSV of `metrics`.
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "report/run_text.h"
#include "report/views.h"

// How much is shown without --top.
enum { MOST_KERNELS = 20, MOST_COUNTERS = 20 };
enum { LABEL_COLUMNS = 22, VALUE_COLUMNS = 26 };

static bool is(const char *string, const char *other) {
    return string && strcmp(string, other) == 0;
}

// Three figures, or all before the point.
static void add_figures(struct text *text, double number) {
    double size = fabs(number);
    if (size >= 99.95 && size < 1e18)
        text_format(text, "%s%s", number < 0 ? "-" : "", GROUPED((uint64_t)llround(size)));
    else if (size >= 0.01 && size < 1e18)
        text_format(text, "%.*f", size >= 9.995 ? 1 : 2, number);
    else
        text_format(text, "%.2g", number);
}

static void add_scaled(struct text *text, double number, const char *const *units) {
    for (; fabs(number) >= 999.5 && units[1]; units++) number /= 1000;
    add_figures(text, number);
    text_format(text, " %s", *units);
}

static void add_time(struct text *text, double microseconds) {
    add_scaled(text, microseconds, (const char *const[]){"us", "ms", "s", NULL});
}

static void add_value(struct text *text, double number, const char *unit) {
    if (is(unit, "Percent")) {
        text_format(text, "%.1f%%", number);
    } else if (is(unit, "Bytes")) {
        add_scaled(text, number, (const char *const[]){"bytes", "kB", "MB", "GB", "TB", NULL});
    } else {
        add_figures(text, number);
        if (is(unit, "Conflicts per Access"))
            text_add(text, " per access");
        else if (unit && !is(unit, "Count") && !is(unit, "FLOPS"))
            text_format(text, " %s", is(unit, "Cycles") ? "cycles" : unit);
    }
}

static bool is_known(const json_t *summary) {
    return json_is_number(json_object_get(summary, "avg"));
}

static const char *label_of(const json_t *document, const char *name) {
    const char *label = document_get_text(json_object_get(document, "labels"), name);
    return label ? label : name;
}

// Two on a line, but a counter's long name takes a line alone. Gives how many it wrote.
static size_t write_values(const struct page *page, const json_t *document, const json_t *values,
                           size_t most) {
    struct text line = {0}, cell = {0};
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)values, name, value) {
        if (!is_known(value) || count++ >= most) continue;
        const char *label = label_of(document, name);
        text_clear(&cell);
        text_format(&cell, "%-*s ", LABEL_COLUMNS - 1, label);
        add_value(&cell, document_get_real(value, "avg"), document_get_text(value, "unit"));
        if (document_get_flag(value, "impossible")) text_add(&cell, " (impossible)");
        if (line.length > LABEL_COLUMNS + VALUE_COLUMNS ||
            (line.length && cell.length > LABEL_COLUMNS + VALUE_COLUMNS)) {
            page_paragraph(page, STYLE_PLAIN, "    ", "%s", text_string(&line));
            text_clear(&line);
        }
        int gap = line.length ? LABEL_COLUMNS + VALUE_COLUMNS - (int)line.length : 0;
        text_format(&line, "%*s%s", gap, "", text_string(&cell));
    }
    if (line.length) page_paragraph(page, STYLE_PLAIN, "    ", "%s", text_string(&line));
    if (count > most)
        page_paragraph(page, STYLE_FAINT, "    ", "and %s more; --top 0 shows all",
                       GROUPED(count - most));
    text_free(&line);
    text_free(&cell);
    return count;
}

static void write_roofline(const struct page *page, const json_t *roofline) {
    if (!json_is_number(json_object_get(roofline, "gflops"))) return;
    struct text text = {0};
    add_value(&text, document_get_real(roofline, "gflops"), "GFLOP/s");
    text_format(&text, " is %.0f%% of the %s roof, which is ",
                document_get_real(roofline, "percent_of_roof"),
                document_get_text(roofline, "roof"));
    add_value(&text, document_get_real(roofline, "roof_gflops"), "GFLOP/s");
    if (json_is_number(json_object_get(roofline, "intensity"))) {
        text_add(&text, " at ");
        add_value(&text, document_get_real(roofline, "intensity"), "FLOPs/Byte");
    }
    page_paragraph(page, STYLE_PLAIN, "    roofline: ", "%s", text_string(&text));
    text_free(&text);
}

static void write_heading(const struct page *page, const json_t *kernel) {
    const json_t *duration = json_object_get(kernel, "duration_us");
    struct text text = {0};
    run_text_add_launches(&text, kernel);
    if (is_known(duration)) {
        text_add(&text, ", ");
        add_time(&text, document_get_real(duration, "avg"));
        if (document_get_count(kernel, "launches") > 1) text_add(&text, " each");
    }
    const char *method = document_get_text(kernel, "method");
    if (is(method, "first-pass") || is(method, "spread") || is(method, "replay"))
        text_format(&text, ", %s", method);
    page_heading(page, document_get_text(kernel, "name"), STYLE_STRONG, "%s", text_string(&text));
    text_free(&text);
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel,
                         const json_t *findings, json_t *advice_given) {
    fputc('\n', page->file);
    write_heading(page, kernel);
    const json_t *verdict = json_object_get(kernel, "verdict");
    const char *advice = document_get_text(verdict, "advice");
    if (advice) {
        page_paragraph(page, STYLE_BAD, "  ", "%s", document_get_text(verdict, "message"));
        if (!json_object_get(advice_given, advice))
            page_paragraph(page, STYLE_ADVICE, "  = ", "%s", advice);
        document_put(advice_given, advice, json_null());
    }
    if (!write_values(page, document, json_object_get(kernel, "metrics"), SIZE_MAX))
        write_values(page, document, json_object_get(kernel, "counters"),
                     page->shows_all ? SIZE_MAX : MOST_COUNTERS);
    write_roofline(page, json_object_get(kernel, "roofline"));
    for (size_t at = 0; at < json_array_size(findings); at++) {
        const json_t *finding = json_array_get(findings, at);
        if (is(document_get_text(finding, "kind"), "impossible-value"))
            page_paragraph(page, STYLE_BAD, "  ", "%s; %s", document_get_text(finding, "message"),
                           document_get_text(finding, "advice"));
    }
}

static void write_summary(const struct page *page, const json_t *document) {
    static const char *const bounds[] = {"memory", "compute", "latency", "launches"};
    size_t count = document_get_size(document, "kernels");
    bool by_launch =
        json_object_get(json_array_get(json_object_get(document, "kernels"), 0), "launch");
    struct text text = {0};
    text_format(&text, "%s %s%s", GROUPED(count), by_launch ? "launch" : "kernel",
                by_launch && count > 1 ? "es" : plural(count));
    for (size_t at = 0, listed = 0; at < COUNT_OF(bounds); at++) {
        size_t bound = 0;
        DOCUMENT_EACH (kernel, document, "kernels")
            bound += is(document_get_text(json_object_get(kernel, "verdict"), "bound"), bounds[at]);
        if (!bound) continue;
        text_format(&text, listed ? ", %s by %s" : ": %s bound by %s", GROUPED(bound), bounds[at]);
        listed++;
    }
    text_add(&text, " (");
    run_text_add_origin(&text, document);
    page_paragraph(page, STYLE_STRONG, "", "%s).", text_string(&text));
    text_free(&text);
}

static void note_unknown(json_t *by_reason, const json_t *value, const char *label) {
    const char *reason = document_get_text(value, "reason");
    if (!reason) return;
    // Missing counters would each take a line of their own.
    if (starts_with(reason, "the counter ")) reason = "the counters were not recorded";
    json_t *labels = json_object_get(by_reason, reason);
    if (!labels) labels = document_put(by_reason, reason, json_object());
    document_put(labels, label, json_null());
}

static void write_unknown(const struct page *page, const json_t *document) {
    json_t *by_reason = json_object(), *value;
    const char *key;
    DOCUMENT_EACH (kernel, document, "kernels") {
        note_unknown(by_reason, json_object_get(kernel, "duration_us"), "time");
        note_unknown(by_reason, json_object_get(kernel, "verdict"), "verdict");
        note_unknown(by_reason, json_object_get(kernel, "roofline"), "roofline");
        json_object_foreach (json_object_get(kernel, "metrics"), key, value)
            note_unknown(by_reason, value, label_of(document, key));
    }
    if (json_object_size(by_reason))
        page_paragraph(page, STYLE_PLAIN, "", "\nWhere a value is not shown:");
    json_object_foreach (by_reason, key, value) {
        struct text labels = {0};
        for (void *item = json_object_iter(value); item; item = json_object_iter_next(value, item))
            text_format(&labels, "%s%s", labels.length ? ", " : "", json_object_iter_key(item));
        page_paragraph(page, STYLE_FAINT, "  - ", "%s: %s", text_string(&labels), key);
        text_free(&labels);
    }
    json_decref(by_reason);
}

static void write_methods(const struct page *page, const json_t *document) {
    static const struct {
        const char *method, *words;
    } methods[] = {
        {"single-pass", "in one pass, with no replay"},
        {"first-pass", "only in part: the first of several passes, at the first launch"},
        {"spread", "a pass at a time, spread over like launches"},
        {"replay", "by running the same launches again for each pass"},
    };
    size_t all = document_get_size(document, "kernels");
    for (size_t at = 0, written = 0; at < COUNT_OF(methods); at++) {
        size_t count = 0;
        DOCUMENT_EACH (kernel, document, "kernels")
            count += is(document_get_text(kernel, "method"), methods[at].method);
        if (count && !written++) fputc('\n', page->file);
        if (count == all)
            page_paragraph(page, STYLE_FAINT, "", "Counters were read %s.", methods[at].words);
        else if (count)
            page_paragraph(page, STYLE_FAINT, "", "For %s of these, counters were read %s.",
                           GROUPED(count), methods[at].words);
    }
}

static void write_text(const struct page *page, const json_t *document) {
    if (!document_get_size(document, "kernels")) {
        run_text_nothing_selected(page, document);
        run_text_closing(page, document);
        return;
    }
    write_summary(page, document);
    json_t *findings = run_text_findings_by_kernel(document), *advice_given = json_object();
    size_t shown = 0;
    DOCUMENT_EACH (kernel, document, "kernels") {
        if (shown == MOST_KERNELS && !page->shows_all) break;
        write_kernel(page, document, kernel, json_array_get(findings, shown++), advice_given);
    }
    uint64_t left_out = document_get_count(document, "kernel_count") - shown;
    if (left_out)
        page_paragraph(page, STYLE_FAINT, "", "\nand %s more; --top 0 shows all",
                       GROUPED(left_out));
    json_decref(findings);
    json_decref(advice_given);
    write_unknown(page, document);
    write_methods(page, document);
    run_text_closing(page, document);
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},
    {"launch", 1, NULL},
    {"launches", 1, NULL},
    {"duration_us", 1, "duration_us.avg"},
    {"bound", 1, "verdict.bound"},
    {"metric", 2, ""},
    {"avg", 2, NULL},
    {"min", 2, NULL},
    {"max", 2, NULL},
    {"unit", 2, NULL},
    {"reason", 2, NULL},
    {"impossible", 2, NULL},
    {"method", 1, NULL},
    {"origin", 0, NULL},
    {"arch", 1, NULL},
    {"partial", 0, NULL},
    {0},
};

const struct view metrics_view = {.text = write_text, .csv = {{"kernels", "metrics"}, columns}};
