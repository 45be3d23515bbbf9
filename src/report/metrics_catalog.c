#include "report/metrics_catalog.h"

#include "base/array.h"

static void add_list(struct text *text, const json_t *item, const char *key) {
    DOCUMENT_EACH (word, item, key)
        text_format(text, "%s%s", word_at ? ", " : "", json_string_value(word));
}

static void write_row(const struct page *page, const json_t *row) {
    const char *formula = document_get_text(row, "formula"), *note = document_get_text(row, "note");
    struct text text = {0};
    text_format(&text, "%s%s%s", document_get_text(row, "name"), formula ? " = " : ": ",
                formula ? formula : note);
    page_paragraph(page, STYLE_PLAIN, "    ", "%s", text_string(&text));
    text_clear(&text);
    if (document_get_flag(row, "fallback")) text_add(&text, "if a file lacks the counters above");
    if (document_get_size(row, "chips")) text_add(&text, text.length ? ", on " : "on ");
    add_list(&text, row, "chips");
    if (formula && note) text_format(&text, "%s%s", text.length ? "; " : "", note);
    if (text.length) page_paragraph(page, STYLE_FAINT, "        ", "%s", text_string(&text));
    text_free(&text);
}

static void write_explanation(const struct page *page, const json_t *metric) {
    static const char *const titles[][2] = {
        {"nvidia", "On NVIDIA"}, {"amd", "On AMD"}, {"emulator", "In the emulator"}};
    page_paragraph(page, STYLE_STRONG, "", "%s (%s)", document_get_text(metric, "name"),
                   document_get_text(metric, "unit"));
    page_paragraph(page, STYLE_PLAIN, "  ", "%s", document_get_text(metric, "meaning"));
    struct text names = {0};
    add_list(&names, metric, "profiles");
    if (names.length) page_paragraph(page, STYLE_FAINT, "  profiles: ", "%s", text_string(&names));
    text_free(&names);
    const json_t *formulas = json_object_get(metric, "formulas");
    for (size_t at = 0; at < COUNT_OF(titles); at++) {
        if (!json_object_get(formulas, titles[at][0])) continue;
        page_paragraph(page, STYLE_STRONG, "", "\n  %s", titles[at][1]);
        DOCUMENT_EACH (row, formulas, titles[at][0]) write_row(page, row);
        if (!document_get_size(formulas, titles[at][0]))
            page_paragraph(page, STYLE_FAINT, "    ", "it cannot be had");
    }
}

static void write_list(const struct page *page, const json_t *document) {
    char lead[64];
    struct text text = {0};
    page_paragraph(page, STYLE_STRONG, "", "Metrics, for --metrics and --explain");
    DOCUMENT_EACH (metric, document, "catalog") {
        snprintf(lead, sizeof lead, "  %-34s", document_get_text(metric, "name"));
        text_clear(&text);
        add_list(&text, metric, "platforms");
        page_paragraph(page, STYLE_PLAIN, lead, "%s (%s; %s)", document_get_text(metric, "meaning"),
                       document_get_text(metric, "unit"), text_string(&text));
    }
    text_free(&text);
    page_paragraph(page, STYLE_STRONG, "", "\nProfiles, for --profile");
    DOCUMENT_EACH (profile, document, "profiles") {
        snprintf(lead, sizeof lead, "  %-34s", document_get_text(profile, "name"));
        page_paragraph(page, STYLE_PLAIN, lead, "%s", document_get_text(profile, "meaning"));
    }
}

static void write_text(const struct page *page, const json_t *document) {
    if (!json_object_get(json_array_get(json_object_get(document, "catalog"), 0), "formulas")) {
        write_list(page, document);
        return;
    }
    DOCUMENT_EACH (metric, document, "catalog") {
        if (metric_at) fputc('\n', page->file);
        write_explanation(page, metric);
    }
}

static const struct csv_column columns[] = {
    {"name", 1, NULL},     {"unit", 1, NULL},  {"meaning", 1, NULL},
    {"profiles", 1, NULL}, {"chips", 1, NULL}, {0},
};

const struct view metrics_catalog_view = {.text = write_text, .csv = {{"catalog"}, columns}};
