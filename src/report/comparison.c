#include "report/comparison.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/run_text.h"
#include "report/views.h"

enum { MOST_KERNELS = 20, MOST_LINES = 6, MOST_FINDINGS = 10, LABEL_COLUMNS = 50 };

static bool is(const json_t *item, const char *key, const char *wanted) {
    const char *text = document_get_text(item, key);
    return text && strcmp(text, wanted) == 0;
}

bool comparison_has_changed(const json_t *item) {
    return !is(item, "status", "same");
}

const json_t *comparison_main_measure(const json_t *document, const json_t *item) {
    return json_object_get(json_object_get(item, "measures"),
                           document_get_text(document, "main_measure"));
}

bool comparison_has_moved(const json_t *line) {
    uint64_t before = document_get_count(line, "before_line"),
             after = document_get_count(line, "line");
    return before && after && before != after;
}

void comparison_add_place(struct text *text, const json_t *line, size_t columns) {
    json_t *before = json_pack("{sOsO}", "file", json_object_get(line, "before_file"), "line",
                               json_object_get(line, "before_line"));
    const json_t *place = document_get_count(line, "line") ? line : before;
    if (document_get_count(place, "line")) page_add_short_place(text, place, columns);
    json_decref(before);
}

void comparison_add_launch(struct text *text, const json_t *kernel) {
    if (json_object_get(kernel, "kernel_launch"))
        text_format(text, "its launch %" PRIu64 ", ", document_get_count(kernel, "kernel_launch"));
}

void comparison_add_change(struct text *text, const json_t *measure) {
    double before = document_get_real(measure, "before"),
           after = document_get_real(measure, "after");
    double percent = 100 * (after - before) / fabs(before), size = fabs(percent);
    if (!document_get_text(measure, "verdict"))
        text_add(text, "-");
    else if (before == after)
        text_add(text, "same");
    else if (!before || !after)
        text_add(text, after ? "new" : "gone");
    else if (percent >= 99.5)
        text_format(text, "%sx", IN_UNIT(after / before, NULL));
    else
        text_format(text, "%+.*f%%",
                    size < 0.095 || size > 99.9 ? 3
                    : size < 9.5 || size > 99   ? 1
                                                : 0,
                    percent);
}

const char *comparison_format(char *buffer, const json_t *measure, const char *side) {
    const json_t *value = json_object_get(measure, side);
    return json_is_number(value) ? format_in_unit(buffer, json_number_value(value),
                                                  document_get_text(measure, "unit"))
                                 : "unknown";
}

static enum style style_of(const json_t *item, const char *key) {
    return is(item, key, "worse") ? STYLE_BAD : is(item, key, "better") ? STYLE_GOOD : STYLE_PLAIN;
}

static const char *noun_of(const json_t *document, uint64_t count) {
    if (is(document, "subject", "hotspots")) return count == 1 ? "function" : "functions";
    if (json_object_get(json_array_get(json_object_get(document, "kernels"), 0), "kernel_launch"))
        return count == 1 ? "launch" : "launches";
    return count == 1 ? "kernel" : "kernels";
}

static void add_main_change(struct text *text, const json_t *measure) {
    const char *label = document_get_text(measure, "label");
    double before = document_get_real(measure, "before"),
           after = document_get_real(measure, "after");
    text_format(text, "%c%s ", toupper((unsigned char)*label), label + 1);
    if (before == after) {
        text_format(text, "stayed at %s; ", IN_MEASURE(measure, "after"));
        return;
    }
    text_format(text, "%s from %s to %s (", after < before ? "fell" : "rose",
                IN_MEASURE(measure, "before"), IN_MEASURE(measure, "after"));
    if (is(measure, "verdict", "same"))
        text_add(text, "within the noise");
    else
        comparison_add_change(text, measure);
    text_add(text, "); ");
}

static void write_verdict(const struct page *page, const json_t *document) {
    const json_t *measure = comparison_main_measure(document, document);
    uint64_t count = document_get_count(document, "kernel_count");
    struct text text = {0};
    if (document_get_text(measure, "verdict")) add_main_change(&text, measure);
    text_format(&text, "%s of %s %s changed (",
                GROUPED(document_get_count(document, "changed_count")), GROUPED(count),
                noun_of(document, count));
    run_text_add_origin(&text, document);
    page_paragraph(page, STYLE_STRONG, "", "%s).", text_string(&text));
    text_free(&text);
    for (const char *const *side = (const char *const[]){"before", "after", NULL}; *side; side++) {
        const json_t *run = json_object_get(document, *side);
        const char *program = document_get_text(run, "program"),
                   *id = document_get_text(run, "run_id");
        page_paragraph(page, STYLE_FAINT, **side == 'b' ? "  before: " : "  after:  ", "%s%s%s%s",
                       program ? program : "", id ? " (run " : "", id ? id : "", id ? ")" : "");
    }
}

static void write_measure(const struct page *page, const char *label, const json_t *measure) {
    struct text row = {0}, change = {0};
    comparison_add_change(&change, measure);
    text_add(&row, "  ");
    page_add_cell(&row, label, LABEL_COLUMNS);
    text_format(&row, "%17s -> %-17s %9s", IN_MEASURE(measure, "before"),
                IN_MEASURE(measure, "after"), text_string(&change));
    page_row(page, style_of(measure, "verdict"), &row);
    text_free(&change);
}

static void write_line(const struct page *page, const json_t *document, const json_t *line) {
    const char *source = document_get_text(line, "source"), *what = document_get_text(line, "what");
    struct text label = {0}, row = {0};
    comparison_add_place(&label, line, 26);
    if (comparison_has_moved(line))
        text_format(&label, " (was %" PRIu64 ")", document_get_count(line, "before_line"));
    if (what) text_format(&label, "%s%s", label.length ? " " : "", what);
    write_measure(page, label.length ? text_string(&label) : "unknown line",
                  comparison_main_measure(document, line));
    text_clear(&label);
    if (source) {
        text_add(&label, source + strspn(source, " \t"));
        for (char *tab = label.bytes; tab && (tab = strchr(tab, '\t'));) *tab = ' ';
        text_add(&row, "      ");
        page_add_cell(&row, text_string(&label), PAGE_COLUMNS - 6);
        page_row(page, STYLE_FAINT, &row);
    }
    text_free(&label);
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    const char *name = document_get_text(kernel, "name"),
               *before = document_get_text(kernel, "before_name"), *key;
    struct text text = {0};
    comparison_add_launch(&text, kernel);
    fputc('\n', page->file);
    page_heading(page, name, style_of(kernel, "status"), "%s%s", text_string(&text),
                 document_get_text(kernel, "status"));
    text_clear(&text);
    if (before && strcmp(before, name) != 0) {
        page_add_name(&text, before, PAGE_COLUMNS - 6);
        page_paragraph(page, STYLE_FAINT, "  ", "was %s", text_string(&text));
    }
    text_free(&text);
    json_t *measure;
    json_object_foreach (json_object_get(kernel, "measures"), key, measure)
        if (!is(measure, "verdict", "same"))
            write_measure(page, document_get_text(measure, "label"), measure);
    size_t count = 0, shown = 0;
    DOCUMENT_EACH (line, kernel, "lines") {
        if (!comparison_has_changed(line) || (count++ >= MOST_LINES && !page->shows_all)) continue;
        write_line(page, document, line);
        shown++;
    }
    run_text_rest(page, "  ", count - shown);
}

static void write_kernels(const struct page *page, const json_t *document) {
    size_t shown = 0;
    DOCUMENT_EACH (kernel, document, "kernels") {
        if (!comparison_has_changed(kernel) || (shown == MOST_KERNELS && !page->shows_all))
            continue;
        write_kernel(page, document, kernel);
        shown++;
    }
    uint64_t left_out = document_get_count(document, "changed_count") - shown;
    if (left_out) fputc('\n', page->file);
    run_text_rest(page, "", left_out);
}

static void write_fixed(const struct page *page, const json_t *finding) {
    struct text place = {0};
    if (document_get_count(finding, "line")) {
        page_add_place(page, &place, finding);
        text_add(&place, ": ");
    }
    const char *message = document_get_text(finding, "message"), *detail = strstr(message, ": ");
    page_paragraph(page, STYLE_GOOD, "  ", "%s%.*s", text_string(&place),
                   (int)(detail ? (size_t)(detail - message) : strlen(message)), message);
    text_free(&place);
}

static void write_findings(const struct page *page, const json_t *document, const char *key,
                           const char *title) {
    const json_t *findings = json_object_get(document, key), *before = NULL;
    size_t at = 0, count = json_array_size(findings);
    if (count) page_paragraph(page, STYLE_STRONG, "", "\n%s", title);
    for (; at < count && (page->shows_all || at < MOST_FINDINGS); at++) {
        const json_t *finding = json_array_get(findings, at),
                     *kernel = json_object_get(finding, "kernel");
        struct text name = {0};
        if (json_is_string(kernel) && !json_equal(kernel, before)) {
            page_add_name(&name, json_string_value(kernel), PAGE_COLUMNS - 6);
            page_paragraph(page, STYLE_FAINT, "  ", "in %s:", text_string(&name));
        }
        text_free(&name);
        before = kernel;
        uint64_t column = document_get_count(finding, "column");
        if (json_object_get(finding, "status"))
            run_text_finding(page, finding, column ? column - 1 : 0);
        else
            write_fixed(page, finding);
    }
    run_text_rest(page, "  ", count - at);
}

static void write_text(const struct page *page, const json_t *document) {
    write_verdict(page, document);
    write_kernels(page, document);
    write_findings(page, document, "fixed", "Fixed");
    write_findings(page, document, "findings", "New or worse");
    run_text_closing(page, document);
}

// A kernel's own rows come first, and have no line.
static json_t *arrange_rows(const json_t *document) {
    json_t *arranged = json_copy((json_t *)document), *kernels = json_array();
    DOCUMENT_EACH (kernel, document, "kernels") {
        json_t *copy = document_append(kernels, json_copy((json_t *)kernel)), *lines = json_array();
        document_append(lines, json_pack("{sOsO}", "status", json_object_get(kernel, "status"),
                                         "measures", json_object_get(kernel, "measures")));
        json_array_extend(lines, json_object_get(kernel, "lines"));
        document_put(copy, "lines", lines);
    }
    document_put(arranged, "kernels", kernels);
    return arranged;
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},
    {"before_kernel", 1, "before_name"},
    {"kernel_launch", 1, NULL},
    {"file", 2, NULL},
    {"line", 2, NULL},
    {"before_file", 2, NULL},
    {"before_line", 2, NULL},
    {"what", 2, NULL},
    {"status", 2, NULL},
    {"measure", 3, ""},
    {"before", 3, NULL},
    {"after", 3, NULL},
    {"ratio", 3, NULL},
    {"unit", 3, NULL},
    {"verdict", 3, NULL},
    {"partial", 0, NULL},
    {0},
};

const struct view comparison_view = {
    .text = write_text,
    .csv = {{"kernels", "lines", "measures"}, columns},
    .arrange_rows = arrange_rows,
};
